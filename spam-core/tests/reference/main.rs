//! Holds the compiled evaluator to a plain one, on seeded random graphs.

mod build;
mod model;
mod plain;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use model::Model;
use plain::Plain;

const SEEDS: u64 = 600;

/// Every actuator at every settled instant.
type Rows = Vec<Vec<u64>>;

fn plain_rows(model: &Model) -> (Rows, Plain<'_>) {
    let mut plain = Plain::new(model);
    let mut rows = Rows::new();
    loop {
        rows.push(plain.committed.iter().map(|value| value.to_bits()).collect());
        if !plain.cycle() {
            return (rows, plain);
        }
    }
}

fn compiled_rows(model: &Model, shuffle: u64, threads: usize) -> Rows {
    let (graph, names) = build::graph(model, shuffle);
    let mut simulation = graph.build().unwrap();
    // By this stopwatch every stage takes a second, so all that can go to the threads does.
    let readings = AtomicU64::new(0);
    simulation.set_threads(threads, move || Duration::from_secs(readings.fetch_add(1, Ordering::Relaxed))).unwrap();
    let mut rows = Rows::new();
    loop {
        rows.push(names.iter().map(|name| simulation.get::<f64>(name).unwrap().to_bits()).collect());
        if !simulation.cycle().unwrap() {
            return rows;
        }
    }
}

#[test]
fn the_compiled_evaluator_gives_the_plain_one_s_bits() {
    let (mut deferred, mut forecast, mut lagged) = (0, 0, 0);
    for seed in 0..SEEDS {
        let model = Model::random(seed);
        let (expected, plain) = plain_rows(&model);
        if plain.seen.phantom {
            continue;
        }
        for (shuffle, threads) in [(0, 1), (1, 2), (2, 2)] {
            let rows = compiled_rows(&model, 3 * seed + shuffle, threads);
            assert_eq!(rows.len(), expected.len());
            for (index, (row, expected)) in rows.iter().zip(&expected).enumerate() {
                let reals = |row: &[u64]| row.iter().map(|&bits| f64::from_bits(bits)).collect::<Vec<_>>();
                assert!(
                    row == expected,
                    "seed {seed}, row {index}:\n{:?}\n{:?}\n{model:#?}",
                    reals(row),
                    reals(expected)
                );
            }
        }
        deferred += u64::from(plain.seen.deferred);
        forecast += u64::from(plain.seen.forecast);
        lagged += u64::from(plain.seen.lagged.get());
    }
    // The graphs must be worth comparing on.
    assert!(
        deferred > SEEDS / 2 && forecast > SEEDS / 5 && forecast < SEEDS * 9 / 10 && lagged > SEEDS / 20,
        "{deferred} {forecast} {lagged}"
    );
}
