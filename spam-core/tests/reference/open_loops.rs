//! Chains and fans of agents that hold their inputs as an approximation, as FMUs do, and what reads and writes them.

use std::cell::Cell;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use spam_core::*;

use crate::agents::{Filter, Saw, Slot};
use crate::model::CYCLE;

thread_local! {
    /// How many steps lags have taken by their shortcut, which only a direct block calls.
    pub(crate) static SHORTCUTS: Cell<u64> = const { Cell::new(0) };
}

/// A lag of the sum of `u` and `w`, which is exact if those are constant.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Lag {
    rate: f64,
    tolerance: f64,
    /// In seconds.
    finest_step: f64,
    feeds_through: bool,
    /// Whether it ends some of its steps early.
    has_events: bool,
    has_shortcut: bool,
    u: f64,
    w: f64,
    x: f64,
    y: f64,
    /// It changes only between steps.
    steps: f64,
}

impl Lag {
    fn new(rate: f64, tolerance: f64, finest_step: f64) -> Self {
        let (feeds_through, has_events, has_shortcut) = (true, false, true);
        Self {
            rate,
            tolerance,
            finest_step,
            feeds_through,
            has_events,
            has_shortcut,
            u: 0.0,
            w: 0.0,
            x: 1.0,
            y: 0.0,
            steps: 0.0,
        }
    }

    fn follow(&mut self) {
        self.y = 0.5 * self.x + if self.feeds_through { 0.5 * self.u } else { 0.0 };
    }

    fn has_event(&self) -> bool {
        self.has_events && (self.steps + 1.0) % 7.0 == 0.0
    }

    fn relax(&mut self, seconds: f64) {
        self.steps += 1.0;
        self.x += (self.u + self.w - self.x) * -libm::expm1(-self.rate * seconds);
        self.follow();
    }

    fn step_reals(&mut self, reals: &mut Reals<'_>) -> Result<bool, AgentError> {
        if !self.has_shortcut || self.has_event() {
            return Ok(false);
        }
        SHORTCUTS.set(SHORTCUTS.get() + 1);
        [self.u, self.w] = reals.held.try_into()?;
        self.relax(reals.seconds());
        if let Some(last) = reals.last {
            [self.u, self.w] = last.try_into()?;
            self.follow();
        }
        reals.outputs.copy_from_slice(&[self.x, self.steps, self.y]);
        Ok(true)
    }
}

impl Agent for Lag {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |lag| &mut lag.u);
        d.input("w", |lag| &mut lag.w);
        d.output("x", |lag| &mut lag.x).continuous();
        d.output("steps", |lag| &mut lag.steps).held();
        let y = d.output("y", |lag| &mut lag.y).continuous();
        if self.feeds_through {
            y.follows(["u"]);
            d.on_settle(|lag, _| {
                lag.follow();
                Ok(())
            });
        }
        d.hold_inputs();
        d.step_reals(Self::step_reals);
        d.loop_tolerance(self.tolerance);
        d.finest_output_step(self.finest_step);
        d.rewind_by_clone();
        d.save_by_serde();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        if self.has_event() {
            step.end_at(step.interval().at(0.3));
        }
        self.relax(step.seconds());
        Ok(())
    }
}

fn formula(text: &str) -> Formula {
    Formula::parse(text, &["x"]).unwrap()
}

fn graph_with_level() -> Graph {
    let mut graph = Graph::new(Clock::new(crate::agents::period(CYCLE)));
    graph.agent("level", Slot(1.0));
    graph
}

/// A graph, and the actuators that an application may write. In most, one step per cycle is accurate enough at first.
pub(crate) fn random(seed: u64) -> (Graph, Vec<String>) {
    let (mut rng, mut graph) = (Rng::with_seed(seed), graph_with_level());
    graph.agent("saw", Saw(1730));
    let (tolerance, finest_step) = (rng.choice([1e-3, 1e-2, 0.1]).unwrap(), if rng.u8(..4) == 0 { 0.02 } else { 0.1 });
    let (mut written, count) = (vec!["level.u".to_string()], rng.usize(2..7));
    for index in 0..count {
        let mut lag = Lag::new(rng.choice([0.02, 0.2, 2.0]).unwrap(), tolerance, finest_step);
        (lag.feeds_through, lag.has_events) = (rng.bool(), rng.u8(..12) == 0);
        lag.has_shortcut = index % 3 != 1;
        graph.agent(format!("l{index}"), lag);
        for input in ["u", "w"].map(|input| format!("l{index}.{input}")) {
            let earlier = format!("l{}", rng.usize(..index.max(1)));
            let link = match if index == 0 { rng.u8(..4) } else { rng.u8(..24) } {
                0 | 1 => Link::new("level.u", &input).map(formula("x + t * t / 20")),
                2 => Link::new("saw.x", &input).map(formula("2 + x / 10")),
                3 => Link::new("level.u", &input),
                4 => Link::new(format!("{earlier}.y"), &input).map(formula("2 * x")),
                5 => Link::new(format!("{earlier}.steps"), &input),
                6..=9 => continue,
                kind => Link::new(format!("{earlier}.{}", if kind % 2 == 0 { "x" } else { "y" }), &input),
            };
            graph.link(link);
        }
        written.extend(["u", "x"].map(|actuator| format!("l{index}.{actuator}")));
    }
    graph.agent("sampler", Filter { u: 0.0, x: 0.0, step: rng.choice([35, CYCLE]).unwrap(), continuous: false });
    graph.link(Link::new(format!("l{}.y", rng.usize(..count)), "sampler.u"));
    (graph, written)
}

#[test]
fn a_chain_takes_one_step_per_cycle_until_its_input_moves_too_fast_for_that() {
    const RATE: f64 = 0.05;
    let mut graph = graph_with_level();
    for (name, from) in [("first", "level.u"), ("second", "first.x")] {
        graph.agent(name, Lag::new(RATE, 1e-4, 0.1));
        let link = Link::new(from, format!("{name}.u"));
        graph.link(if name == "first" { link.map(formula("x + t / 100 + if(t < 10, 0, sin(tau * t))")) } else { link });
    }
    let mut simulation = graph.build().unwrap();
    // From 1, the lag of the ramp is `1 + (t - (1 - e) / r) / 100`, with `e = exp(-r t)`. That is lagged once more.
    let decay = |t: f64| libm::exp(-RATE * t);
    let first = |t: f64| 1.0 + (t - (1.0 - decay(t)) / RATE) / 100.0;
    let second = |t: f64| 1.0 + (t - 2.0 * (1.0 - decay(t)) / RATE + t * decay(t)) / 100.0;

    simulation.advance_to(Time::from_secs(10)).unwrap();
    let [x, y, steps] = ["first.x", "second.x", "second.steps"].map(|name| simulation.get::<f64>(name).unwrap());
    assert!((x - first(10.0)).abs() < 1e-6 && (y - second(10.0)).abs() < 1e-6, "{x}, {y}");
    assert_eq!((steps, SHORTCUTS.get()), (100.0, 200));

    simulation.advance_to(Time::from_millis(10_500)).unwrap();
    let omega = std::f64::consts::TAU;
    let wave = RATE * omega * (1.0 + decay(0.5)) / (RATE * RATE + omega * omega);
    let [x, steps] = ["first.x", "first.steps"].map(|name| simulation.get::<f64>(name).unwrap());
    assert!((x - first(10.5) - wave).abs() < 1e-6 && steps > 150.0, "{x} after {steps} steps");
}
