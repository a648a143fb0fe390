//! Leaving out what nothing demands changes no bit. Nor do rewinding and resuming.

use fastrand::Rng;
use spam_core::*;

use crate::model::{CYCLE, Model};
use crate::regular::{CASES, Regular};
use crate::{build, open_loops};

const SEEDS: u64 = 300;

/// What an application does.
#[derive(Clone, Debug)]
enum Action {
    Cycle,
    /// By these milliseconds, mostly to the middle of a cycle.
    Advance(i64),
    /// Every actuator. Some instants are not read, since a read may bring up to date what a cycle has left out.
    Read,
    Write(Write),
    Release(Outsider, String),
    /// Takes a snapshot, writes, runs these milliseconds, and restores it.
    Rewind(Write, i64),
    /// Runs these milliseconds, and then replays the subset that the write affects, with that write at its start.
    Replay(Write, i64),
    /// Saves, and goes on in a new simulation.
    Resume,
}

#[derive(Clone, Debug)]
struct Write {
    writer: Outsider,
    actuator: String,
    value: f64,
}

impl Write {
    fn random(rng: &mut Rng, actuators: &[String]) -> Self {
        let actuator = rng.choice(actuators).unwrap().clone();
        let is_output = actuator.ends_with(['x', 'y']);
        let writer = if is_output || rng.u8(..3) == 0 { Outsider::Override } else { Outsider::Application };
        Self { writer, actuator, value: rng.f64() }
    }

    fn apply(&self, simulation: &mut Simulation) -> Result<(), Error> {
        simulation.write_as(&self.writer, simulation.handle(&self.actuator)?, self.value)
    }
}

/// A quarter of the scripts only run and read.
fn script(seed: u64, actuators: &[String]) -> Vec<Action> {
    let (mut rng, mut open, mut script) = (Rng::with_seed(!seed), Vec::new(), Vec::new());
    let kinds = if rng.u8(..4) == 0 { 6 } else { 16 };
    for _ in 0..20 {
        let (write, length) = (Write::random(&mut rng, actuators), rng.choice([30, CYCLE, 145, 2 * CYCLE]).unwrap());
        script.push(match rng.u8(..kinds) {
            6 | 7 => Action::Advance(rng.i64(1..CYCLE)),
            8 | 9 => {
                open.push(Action::Release(write.writer.clone(), write.actuator.clone()));
                Action::Write(write)
            }
            10..=12 if !open.is_empty() => open.swap_remove(rng.usize(..open.len())),
            13 => Action::Rewind(write, length),
            14 => Action::Replay(write, length),
            15 => Action::Resume,
            _ => Action::Cycle,
        });
        script.extend((rng.u8(..3) > 0).then_some(Action::Read));
    }
    script.push(Action::Read);
    script
}

/// All that was read, with the reals as their shortest exact digits, and the failure that ended the run, if any.
#[derive(Default)]
struct Trace {
    lines: Vec<String>,
    has_failed: bool,
}

impl Trace {
    fn of<'a>(build: impl Fn() -> Simulation, script: impl IntoIterator<Item = &'a Action>) -> Self {
        let (mut simulation, mut trace) = (build(), Self::default());
        if let Err(failure) = script.into_iter().try_for_each(|action| trace.act(action, &mut simulation, &build)) {
            trace.lines.push(failure.to_string());
            trace.has_failed = true;
        }
        trace
    }

    fn act(
        &mut self,
        action: &Action,
        simulation: &mut Simulation,
        build: impl Fn() -> Simulation,
    ) -> Result<(), Error> {
        let now = simulation.time();
        let after = |&milliseconds: &i64| now + Time::from_millis(milliseconds);
        match action {
            Action::Cycle => simulation.cycle().map(drop),
            Action::Advance(length) => simulation.advance_to(after(length)),
            Action::Read => simulation.actuators().collect::<Vec<_>>().into_iter().try_for_each(|handle| {
                let value = simulation.read(handle)?;
                self.lines.push(format!("{} at {now} is {value:?}", simulation.describe(handle)?.0));
                Ok(())
            }),
            Action::Write(write) => write.apply(simulation),
            Action::Release(writer, actuator) => simulation.release(writer, simulation.handle::<f64>(actuator)?),
            Action::Rewind(write, length) => {
                let snapshot = simulation.snapshot()?;
                write.apply(simulation)?;
                // A failure is undone too.
                simulation.advance_to(after(length)).ok();
                simulation.restore(&snapshot)
            }
            Action::Replay(write, length) => {
                let (snapshot, subset) = (simulation.snapshot()?, simulation.subset(write.actuator.split('.').next())?);
                simulation.advance_to(after(length))?;
                simulation.replay(&snapshot, &subset)?;
                write.apply(simulation)?;
                simulation.advance_to(after(length))
            }
            Action::Resume => {
                let checkpoint = simulation.save()?;
                *simulation = build();
                simulation.restore(&simulation.read_checkpoint(&checkpoint)?)
            }
        }
    }

    fn difference(&self, other: &Self) -> Option<String> {
        let differing = self.lines.iter().zip(&other.lines).find(|(a, b)| a != b);
        let ends = (self.lines.len() != other.lines.len()).then(|| "one run ends early".to_string());
        differing.map(|(a, b)| format!("{a}, against {b}")).or(ends)
    }
}

/// Runs each seed's graph through its script in each way, under the default policy and under `Forecast`.
fn assert_same_bits(graph: impl Fn(u64) -> (Graph, Vec<String>)) {
    let mut differences = Vec::new();
    for forecasts in [true, false] {
        let mut failed = Vec::new();
        for seed in 0..SEEDS {
            let build = |demands_everything: bool| {
                let (mut graph, _) = graph(seed);
                if forecasts {
                    graph.loops(Loops::Forecast);
                }
                if demands_everything {
                    graph.demand_everything();
                }
                graph.build().unwrap()
            };
            let script = script(seed, &graph(seed).1);
            let unbroken = script.iter().filter(|action| !matches!(action, Action::Rewind(..) | Action::Resume));
            let least = Trace::of(|| build(false), &script);
            let others = [
                ("all demanded", Trace::of(|| build(true), &script)),
                ("no rewind or resume", Trace::of(|| build(false), unbroken)),
            ];
            // A rewind or a resume reports a failure sooner, so a failed run's last reads need not be there.
            for (way, other) in &others[..if least.has_failed { 1 } else { 2 }] {
                let place = format!("seed {seed}, {}, with {way}", if forecasts { "Forecast" } else { "default" });
                differences.extend(least.difference(other).map(|difference| format!("{place}: {difference}")));
            }
            failed.extend(least.lines.last().filter(|_| least.has_failed).map(|cause| format!("seed {seed}: {cause}")));
        }
        // Some algebraic loops have no solution, which only a policy that solves them can find.
        assert!(failed.len() as u64 <= if forecasts { 0 } else { SEEDS / 4 }, "{failed:#?}");
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn least_demand_gives_the_bits_of_all_on_random_graphs() {
    assert_same_bits(|seed| build::graph(&Model::random(seed), seed));
}

#[test]
fn least_demand_gives_the_bits_of_all_on_rings_chains_and_fans() {
    assert_same_bits(|seed| {
        let Regular { graph, actuators, .. } = Regular::random(seed);
        (graph, actuators)
    });
}

#[test]
fn least_demand_gives_the_bits_of_all_on_open_loops() {
    assert_same_bits(open_loops::random);
    assert!(open_loops::SHORTCUTS.get() > 10 * SEEDS, "{}", open_loops::SHORTCUTS.get());
}

/// Holds a stop condition.
struct Flag;

impl Agent for Flag {
    fn declare(&self, d: &mut Declare<Self>) {
        d.variable("is_set", false);
        d.stateless();
    }
}

#[test]
fn a_stop_inside_a_cycle_leaves_the_bits_that_it_does_with_all_demanded() {
    let regular = |seed| {
        let Regular { graph, actuators, .. } = Regular::random(seed);
        (graph, actuators)
    };
    let (script, mut stopped) = ([Action::Advance(10 * CYCLE), Action::Read], 0);
    for (seed, graph) in (0..SEEDS).flat_map(|seed| [regular, open_loops::random].map(|graph| (seed, graph))) {
        let build = |demands_everything: bool| {
            let (mut graph, actuators) = graph(seed);
            let watched = Rng::with_seed(seed).choice(actuators).unwrap();
            graph.agent("end", Flag);
            let condition = Formula::parse("x > -1e9 && t > 0.437", &["x"]).unwrap();
            graph.link(Link::new(watched, "end.is_set").map(condition));
            graph.stop_when("end.is_set");
            if demands_everything {
                graph.demand_everything();
            }
            graph.build().unwrap()
        };
        let [least, all] = [false, true].map(|everything| Trace::of(|| build(everything), &script));
        assert_eq!(least.difference(&all), None, "seed {seed}");
        stopped += u64::from(
            least.lines.iter().any(|line| line.starts_with("end.is_set at 0.437") && line.ends_with("true)")),
        );
    }
    assert!(stopped > SEEDS);
}

#[test]
fn the_rings_chains_and_fans_cover_each_case() {
    let graphs: Vec<_> = (0..SEEDS).map(Regular::random).collect();
    for case in CASES {
        let count = graphs.iter().filter(|graph| graph.cases.contains(&case)).count() as u64;
        assert!(count > SEEDS / 20, "{case}: {count}");
    }
    let is_bare = |graph: &&Regular| ["delay", "variable step"].iter().all(|case| !graph.cases.contains(case));
    assert!(graphs.iter().filter(is_bare).count() as u64 > SEEDS / 10);
}
