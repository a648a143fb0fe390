//! Compares the compiled evaluator with a plain one, and with itself, on seeded random graphs.

mod agents;
mod build;
mod demand;
mod model;
mod open_loops;
mod plain;
mod regular;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use model::{Actuator, CYCLE, Model, Node};
use plain::Plain;
use spam_core::Loops;

const SEEDS: u64 = 2000;

/// For a model that delays a slope, which is kept as polynomials to 1e-12. Sums and loops carry that error on.
const TOLERANCE: f64 = 1e-10;

/// The value of every actuator, except those of events, at every settled instant.
type Rows = Vec<Vec<f64>>;

fn plain_rows(model: &Model) -> (Rows, Plain<'_>) {
    let mut plain = Plain::new(model);
    let mut rows = vec![plain.committed.clone()];
    while plain.cycle() {
        rows.push(plain.committed.clone());
    }
    (rows, plain)
}

fn compiled_rows(model: &Model, shuffle: u64, threads: usize) -> Result<Rows, Box<dyn std::error::Error>> {
    let (mut graph, names) = build::graph(model, shuffle);
    graph.loops(Loops::Forecast);
    let mut simulation = graph.build()?;
    // By this stopwatch every stage takes a second, so all that can go to the threads does.
    let readings = AtomicU64::new(0);
    simulation.set_threads(threads, move || Duration::from_secs(readings.fetch_add(1, Ordering::Relaxed)))?;
    let mut rows = Rows::new();
    loop {
        rows.push(names.iter().map(|name| simulation.get(name)).collect::<Result<_, _>>()?);
        if !simulation.cycle()? {
            return Ok(rows);
        }
    }
}

/// Where the compiled evaluator first differs from the `expected` rows.
fn difference(model: &Model, seed: u64, expected: &Rows, is_exact: bool) -> Option<String> {
    let agree =
        |a: f64, b: f64| a.to_bits() == b.to_bits() || !is_exact && (a - b).abs() <= TOLERANCE * (1.0 + b.abs());
    [(0, 1), (1, 2), (2, 2)].into_iter().find_map(|(shuffle, threads)| {
        let rows = match compiled_rows(model, 3 * seed + shuffle, threads) {
            Ok(rows) => rows,
            Err(error) => return Some(error.to_string()),
        };
        assert_eq!(rows.len(), expected.len(), "seed {seed}");
        rows.iter().zip(expected).enumerate().find_map(|(index, (row, expected))| {
            let at = row.iter().zip(expected).position(|(&a, &b)| !agree(a, b))?;
            Some(format!("row {index}, actuator {at}: {} is not {}", row[at], expected[at]))
        })
    })
}

/// The cases that make a graph worth comparing on, and whether this one has each.
fn cases(model: &Model, plain: &Plain<'_>, is_exact: bool) -> Vec<(&'static str, bool)> {
    let seen = &plain.seen;
    let recalls = |wanted: fn(Actuator, i64, Option<i64>) -> bool| {
        model.nodes.iter().any(
            |&node| matches!(node, Node::Recall { actuator, delay, every } if wanted(model.actuators[actuator], delay, every)),
        )
    };
    let delays_a_written_slot = model.nodes.iter().any(|&node| {
        let Node::Recall { actuator: read, delay: 1.., .. } = node else { return false };
        model.nodes.iter().any(|&node| matches!(node, Node::Sink { actuator, .. } if actuator == read))
    });
    vec![
        ("a deferred read", seen.deferred),
        ("a forecast", seen.forecast),
        ("no loop", !seen.forecast),
        ("an algebraic loop", seen.lagged.get()),
        ("a delay under a cycle", recalls(|_, delay, _| 0 < delay && delay < CYCLE)),
        ("a delay of a cycle", recalls(|_, delay, _| delay == CYCLE)),
        ("a delay over a cycle", recalls(|_, delay, _| delay > CYCLE)),
        ("a delay of a written variable or input", delays_a_written_slot),
        ("a delay of a relay's output", recalls(|read, delay, _| delay > 0 && matches!(read, Actuator::Relay(_)))),
        ("a delay of a held course", is_exact && recalls(|_, delay, _| delay > 0)),
        ("a delay of a slope", !is_exact),
        ("a delay in a loop", !seen.unmarked_jumps.is_empty()),
        ("a delayed link", model.links.iter().any(|&first| matches!(model.nodes[first], Node::Recall { .. }))),
        ("sampling", recalls(|_, delay, every| delay == 0 && every.is_some())),
        ("delayed sampling", recalls(|_, delay, every| delay > 0 && every.is_some())),
        ("an event in a loop", seen.looped_event),
        ("a delayed event", seen.delayed_event),
        ("a mapped event", seen.mapped_event),
        ("an event at a closed link", seen.gated_event),
        ("an event that cuts a step", seen.cutting_event),
        ("an event that waits for a grid", seen.waiting_event),
    ]
}

#[test]
fn the_compiled_evaluator_gives_the_plain_one_s_bits() {
    let (mut counts, mut compared, mut failures) = (BTreeMap::<_, u64>::new(), 0, Vec::new());
    for seed in 0..SEEDS {
        let model = Model::random(seed);
        let (expected, plain) = plain_rows(&model);
        if !plain.seen.is_comparable() {
            continue;
        }
        let is_exact = !plain.has_delayed_a_slope();
        for (case, is_covered) in cases(&model, &plain, is_exact) {
            *counts.entry(case).or_default() += u64::from(is_covered);
        }
        compared += 1;
        failures.extend(difference(&model, seed, &expected, is_exact).map(|difference| (seed, difference, model)));
    }
    if let Some((seed, difference, model)) = failures.iter().min_by_key(|(_, _, model)| model.nodes.len()) {
        let seeds: Vec<_> = failures.iter().map(|(seed, ..)| seed).collect();
        panic!("seeds {seeds:?} differ. The smallest is {seed}, in {difference}\n{model}");
    }
    assert!(compared > SEEDS * 3 / 4 && counts.values().all(|&count| count > SEEDS / 80), "{compared}: {counts:#?}");
}
