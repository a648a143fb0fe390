//! The agents, in graphs.

mod coupling;
mod equations;
mod input;
mod keyframes;
mod nested;
mod pendulum;
#[cfg(all(feature = "zenoh", unix))]
#[path = "../../../tests/zenoh/ports.rs"]
mod ports;
mod systems;
mod table;
#[cfg(all(feature = "zenoh", unix))]
mod zenoh;

use spam_core::{Clock, Formula, Graph, Interval, Link, Simulation, Time};

fn seconds(seconds: f64) -> Time {
    Time::from_secs_f64(seconds).unwrap()
}

fn window(from: f64, to: f64) -> Interval {
    Interval::new(seconds(from), seconds(to))
}

/// A graph with an agent `any`, from which [`timed`] links start.
fn base_graph(cycle: &str) -> Graph {
    let mut graph = Graph::new(Clock::new(cycle.parse().unwrap()));
    graph.agent("any", spam_agents::Variable::new(0.0));
    graph
}

/// Writes a formula of the time.
fn timed(to: &str, formula: &str) -> Link {
    Link::new("any.value", to).map(Formula::parse(formula, &["x"]).unwrap())
}

fn at<const N: usize>(simulation: &mut Simulation, time: f64, actuators: [&str; N]) -> [f64; N] {
    simulation.advance_to(seconds(time)).unwrap();
    actuators.map(|actuator| simulation.get(actuator).unwrap())
}

#[track_caller]
fn assert_within<const N: usize>(tolerance: f64, got: [f64; N], expected: [f64; N]) {
    assert!(got.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance), "{got:?} is not {expected:?}");
}
