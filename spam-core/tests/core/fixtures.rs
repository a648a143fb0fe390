//! Small agents for the tests, and shorthands.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use spam_core::*;

pub(crate) fn ms(milliseconds: i64) -> Time {
    Time::from_millis(milliseconds)
}

pub(crate) fn every(milliseconds: i64) -> Period {
    ms(milliseconds).try_into().unwrap()
}

pub(crate) fn window(from: i64, to: i64) -> Interval {
    Interval::new(ms(from), ms(to))
}

/// A graph with cycles of this many milliseconds, the agent `t`, and the node `cycle`.
pub(crate) fn graph_with_cycle(cycle: i64) -> Graph {
    let mut graph = Graph::new(Clock::new(every(cycle)));
    graph.agent("t", Watch);
    graph.node("cycle", Node::starter());
    graph
}

pub(crate) fn link(from: &str, to: &str, map: &str) -> Link {
    Link::new(from, to).map(Formula::parse(map, &["x"]).unwrap())
}

/// An actuator at the start and after each of `cycles` cycles.
pub(crate) fn rows(simulation: &mut Simulation, actuator: &str, cycles: usize) -> Vec<f64> {
    let mut rows = vec![simulation.get(actuator).unwrap()];
    for _ in 0..cycles {
        assert!(simulation.cycle().unwrap());
        rows.push(simulation.get(actuator).unwrap());
    }
    rows
}

pub(crate) fn value_at(graph: Graph, actuator: &str, milliseconds: i64) -> f64 {
    let mut simulation = graph.build().unwrap();
    simulation.advance_to(ms(milliseconds)).unwrap();
    simulation.get(actuator).unwrap()
}

pub(crate) fn refusal(graph: Graph) -> String {
    graph.build().unwrap_err().to_string()
}

#[track_caller]
pub(crate) fn assert_near(got: &[f64], expected: &[f64]) {
    assert!(
        got.len() == expected.len() && got.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9),
        "{got:?} is not {expected:?}"
    );
}

#[track_caller]
pub(crate) fn assert_says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}

/// What an agent has noted, for the test to look at.
#[derive(Clone)]
pub(crate) struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Log<T> {
    pub(crate) fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub(crate) fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Its `x` keeps what is written.
pub(crate) struct Var(pub(crate) Value);

pub(crate) fn var(value: impl Data) -> Var {
    Var(value.to_value())
}

impl Agent for Var {
    fn declare(&self, d: &mut Declare<Self>) {
        d.variable("x", self.0.clone());
        d.stateless();
    }
}

/// Its `x` is the time in seconds.
pub(crate) struct Watch;

impl Curve for Watch {
    fn value(&self, moment: Moment) -> Value {
        Value::Real(moment.time().as_secs_f64())
    }

    fn next_mark(&self, _: Time) -> Option<(Time, Mark)> {
        None
    }
}

impl Agent for Watch {
    fn declare(&self, d: &mut Declare<Self>) {
        d.curve("x", Watch);
        d.stateless();
    }
}

/// `x` is the integral of `u` by Euler's method, on a grid of its own or with the cycle.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Euler {
    pub(crate) u: f64,
    pub(crate) x: f64,
    pub(crate) step: Option<Period>,
    pub(crate) continuous: bool,
    #[serde(skip)]
    pub(crate) steps: Option<Log<Interval>>,
}

impl Agent for Euler {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |euler| &mut euler.u);
        let output = d.output("x", |euler| &mut euler.x);
        if self.continuous {
            output.continuous();
        }
        self.step.into_iter().for_each(|step| d.fixed_step(step));
        d.rewind_by_clone();
        d.save_by_serde();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.x += self.u * step.seconds();
        self.steps.iter().for_each(|log| log.push(step.interval()));
        Ok(())
    }
}

/// `x` is the integral of the course of `u`. It takes steps of 37 ms by Simpson's rule, which is exact for a cubic.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Simpson {
    u: Port<f64>,
    x: Port<f64>,
    #[serde(skip)]
    pub(crate) steps: Option<Log<Interval>>,
}

impl Simpson {
    pub(crate) fn logging(steps: &Log<Interval>) -> Self {
        Self { steps: Some(steps.clone()), ..Self::default() }
    }
}

impl Agent for Simpson {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |simpson| &mut simpson.u).resets();
        d.output("x", |simpson| &mut simpson.x);
        d.variable_step();
        d.save_by_serde();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        step.end_at(step.start() + ms(37));
        let (part, mut samples) = (step.interval(), [self.x.value; 8]);
        for (sample, fraction) in samples.iter_mut().zip(Step::TRACED) {
            for (weight, share) in [(1.0, 0.0), (4.0, 0.5), (1.0, 1.0)] {
                *sample += weight * step.read(&self.u, part.at(share * fraction))? * fraction * part.seconds() / 6.0;
            }
        }
        self.x.value = samples[7];
        self.steps.iter().for_each(|log| log.push(part));
        step.trace_samples(&self.x, part, samples)
    }
}

/// `y` follows `u` at once, and `z` follows nothing.
#[derive(Default)]
pub(crate) struct Double {
    u: f64,
    y: f64,
    z: f64,
}

impl Agent for Double {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |double| &mut double.u);
        d.output("y", |double| &mut double.y).follows(["u"]);
        d.output("z", |double| &mut double.z);
        d.on_settle(|double, _| {
            double.y = 2.0 * double.u;
            Ok(())
        });
    }
}

/// Notes what it is shown at each commit.
#[derive(Default)]
pub(crate) struct Screen {
    pub(crate) u: f64,
    pub(crate) shown: Log<(Time, f64)>,
}

impl Agent for Screen {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |screen| &mut screen.u);
        d.stateless();
        d.on_commit(|screen, time| {
            screen.shown.push((time, screen.u));
            Ok(())
        });
    }
}

/// Passes each event on, `wait` later and one higher, and notes when it got it.
#[derive(Clone, Default)]
pub(crate) struct Relay {
    pub(crate) inbox: Events<i64>,
    pub(crate) outbox: Events<i64>,
    pub(crate) wait: Time,
    pub(crate) step: Option<Period>,
    pub(crate) delayed: bool,
    pub(crate) prompt: bool,
    /// The start of the step, the timestamp and the value.
    pub(crate) got: Option<Log<(Time, Time, i64)>>,
}

impl Agent for Relay {
    fn declare(&self, d: &mut Declare<Self>) {
        let input = d.input("in", |relay| &mut relay.inbox);
        if self.prompt {
            input.prompt();
        }
        let output = d.output("out", |relay| &mut relay.outbox);
        if self.delayed {
            output.delayed();
        }
        self.step.into_iter().for_each(|step| d.fixed_step(step));
        d.rewind_by_clone();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        for event in self.inbox.iter() {
            self.got.iter().for_each(|log| log.push((step.start(), event.time, event.value)));
            self.outbox.push(event.time + self.wait, event.value + 1);
        }
        Ok(())
    }
}
