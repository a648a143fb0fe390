//! Rings, chains and fans of equal small agents, which the compiler may step directly, and what reads and writes them.

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use spam_core::*;

use crate::agents::{Saw, Slot, period};
use crate::model::{CYCLE, STOP};

/// What a unit does in a step besides advancing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Extra {
    Nothing,
    /// Ends some steps early, unless they are fixed.
    EndsEarly,
    /// Jumps at the start of some steps.
    Jumps,
}

/// A lag of the sum of `u` and `w`.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Unit {
    step: Option<i64>,
    continuous: bool,
    /// Whether the output `y` follows `u` at once. If not, there is no `y`.
    feeds_through: bool,
    extra: Extra,
    u: f64,
    w: f64,
    x: Port<f64>,
    y: f64,
    steps: u32,
}

impl Unit {
    fn random(rng: &mut Rng) -> Self {
        Self {
            step: rng.choice([None, None, Some(CYCLE), Some(CYCLE), Some(CYCLE / 2), Some(CYCLE / 5)]).unwrap(),
            continuous: rng.bool(),
            feeds_through: rng.u8(..4) == 0,
            extra: [Extra::EndsEarly, Extra::Jumps].get(rng.usize(..8)).copied().unwrap_or(Extra::Nothing),
            u: 0.0,
            w: 0.0,
            x: Port::new(0.0),
            y: 0.0,
            steps: 0,
        }
    }

    fn follow(&mut self) {
        self.y = 0.5 * self.x.value + 0.25 * self.u;
    }
}

impl Agent for Unit {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |unit| &mut unit.u);
        d.input("w", |unit| &mut unit.w).resets();
        let shape = |output: Terms<'_>| {
            if self.continuous {
                output.continuous()
            } else {
                output.held()
            };
        };
        match self.extra {
            Extra::Jumps => shape(d.output("x", |unit| &mut unit.x)),
            _ => shape(d.output("x", |unit| &mut unit.x.value)),
        }
        if self.feeds_through {
            shape(d.output("y", |unit| &mut unit.y).follows(["u"]));
            d.on_settle(|unit, _| {
                unit.follow();
                Ok(())
            });
        }
        if let Some(step) = self.step {
            d.fixed_step(period(step));
        }
        d.rewind_by_clone();
        d.save_by_serde();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.steps += 1;
        match (self.extra, self.steps % 3) {
            (Extra::EndsEarly, 0) => step.end_at(step.start() + Time::from_millis(13)),
            (Extra::Jumps, 0) => {
                self.x.value = 0.3 - 0.5 * self.x.value;
                step.jump(&self.x)?;
            }
            _ => {}
        }
        self.x.value += 3.0 * step.seconds() * (self.u + self.w - self.x.value);
        self.follow();
        Ok(())
    }
}

/// Integrates its input by Simpson's rule, so its bits show the input's course and where each step was cut.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Integrator {
    u: Port<f64>,
    x: Port<f64>,
}

impl Agent for Integrator {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |integrator| &mut integrator.u);
        d.output("x", |integrator| &mut integrator.x);
        d.variable_step();
        d.rewind_by_clone();
        d.save_by_serde();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let (interval, x, h) = (step.interval(), self.x.value, step.seconds());
        let [a, b, c] = [0.0, 0.5, 1.0].map(|fraction| step.read(&self.u, interval.at(fraction)));
        let (a, b, c) = (a?, b?, c?);
        let course = |s: f64| x + h * s * (a + s * ((4.0 * b - 3.0 * a - c) / 2.0 + s * (a - 2.0 * b + c) * 2.0 / 3.0));
        self.x.value += h * (a + 4.0 * b + c) / 6.0;
        step.trace(&self.x, interval, course)
    }
}

/// A graph, and what is known of it.
pub(crate) struct Regular {
    pub(crate) graph: Graph,
    /// The actuators of reals.
    pub(crate) actuators: Vec<String>,
    /// Which of the [`CASES`] it has.
    pub(crate) cases: Vec<&'static str>,
}

pub(crate) const CASES: [&str; 17] = [
    "ring",
    "chain",
    "fan",
    "no pace",
    "one step",
    "several steps",
    "held",
    "continuous",
    "feedthrough",
    "end_at",
    "jump",
    "plain links",
    "maps",
    "odd member",
    "curve",
    "delay",
    "variable step",
];

impl Regular {
    /// One to three groups, each of which may feed the next.
    pub(crate) fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let graph = Graph::new(Clock::new(period(CYCLE)).until(Time::from_millis(2 * STOP)));
        let mut this = Self { graph, actuators: Vec::new(), cases: Vec::new() };
        let mut feed = None;
        for group in 0..rng.usize(1..4) {
            let outputs = this.group(&mut rng, group, feed);
            let [delayed, integrated, next] = [(); 3].map(|()| rng.choice(&outputs).unwrap().clone());
            if rng.u8(..3) == 0 {
                this.export_to_delay(&mut rng, group, &delayed);
            }
            if rng.u8(..3) == 0 {
                this.graph.agent(format!("sum{group}"), Integrator::default());
                this.graph.link(Link::new(integrated, format!("sum{group}.u")));
                this.actuators.extend(["u", "x"].map(|name| format!("sum{group}.{name}")));
                this.cases.push("variable step");
            }
            feed = rng.bool().then_some(next);
        }
        this
    }

    /// Adds units and their links, and gives the output by which each is linked.
    fn group(&mut self, rng: &mut Rng, group: usize, feed: Option<String>) -> Vec<String> {
        let (size, common) = (rng.usize(2..10), Unit::random(rng));
        let odd = (rng.u8(..4) == 0).then(|| rng.usize(..size));
        self.cases.extend(odd.map(|_| "odd member"));
        let (name, mut outputs) = (|index: usize| format!("g{group}u{index}"), Vec::new());
        for index in 0..size {
            let unit = if odd == Some(index) { Unit::random(rng) } else { common.clone() };
            self.note(&unit);
            outputs.push(format!("{}.{}", name(index), if unit.feeds_through { "y" } else { "x" }));
            let actuators = ["u", "w", "x"].into_iter().chain(unit.feeds_through.then_some("y"));
            self.actuators.extend(actuators.map(|actuator| format!("{}.{actuator}", name(index))));
            self.graph.agent(name(index), Unit { x: Port::new(rng.f64()), ..unit });
        }
        let (shape, share_of_maps) = (rng.choice(["ring", "chain", "fan"]).unwrap(), rng.choice([0, 0, 1, 3]).unwrap());
        let map = rng.choice(["0.1 - 0.9 * x", "x * cos(t)", "min(x, 0.6)"]).unwrap();
        self.cases.extend([shape, if share_of_maps == 0 { "plain links" } else { "maps" }]);
        for index in usize::from(shape != "ring")..size {
            let from = if shape == "fan" { 0 } else { (index + size - 1) % size };
            let link = Link::new(&outputs[from], format!("{}.u", name(index)));
            let maps = rng.u8(..3) < share_of_maps;
            self.graph.link(if maps { link.map(Formula::parse(map, &["x"]).unwrap()) } else { link });
        }
        if let Some(feed) = feed {
            self.graph.link(Link::new(feed, format!("{}.w", name(0))));
        }
        if rng.bool() {
            self.graph.agent(format!("saw{group}"), Saw(rng.choice([70, CYCLE, 230, 4 * CYCLE]).unwrap()));
            self.graph.link(Link::new(format!("saw{group}.x"), format!("{}.w", name(rng.usize(1..size)))));
            self.actuators.push(format!("saw{group}.x"));
            self.cases.push("curve");
        }
        outputs
    }

    fn export_to_delay(&mut self, rng: &mut Rng, group: usize, from: &str) {
        let delay = Time::from_millis(rng.choice([35, CYCLE, 170]).unwrap());
        self.graph.agent(format!("late{group}"), Slot(0.0));
        self.graph.link(Link::new(from, format!("late{group}.u")).delay(delay));
        self.actuators.push(format!("late{group}.u"));
        self.cases.push("delay");
    }

    fn note(&mut self, unit: &Unit) {
        self.cases.push(match unit.step {
            None => "no pace",
            Some(CYCLE) => "one step",
            Some(_) => "several steps",
        });
        self.cases.push(if unit.continuous { "continuous" } else { "held" });
        self.cases.extend(unit.feeds_through.then_some("feedthrough"));
        self.cases.extend((unit.extra == Extra::EndsEarly && unit.step.is_none()).then_some("end_at"));
        self.cases.extend((unit.extra == Extra::Jumps).then_some("jump"));
    }
}
