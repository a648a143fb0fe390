//! Idle parts sleep, unread values are not computed, and plain agents take direct steps. That must change no bit.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;
use spam_core::*;

use crate::fixtures::*;

/// `x` rises, and jumps back after each `period`. `y` may be derived from it. It counts how often it is asked.
#[derive(Clone)]
struct Saw {
    period: Time,
    has_y: bool,
    asked: Arc<AtomicU64>,
}

impl Curve for Saw {
    fn value(&self, moment: Moment) -> Value {
        self.asked.fetch_add(1, Ordering::Relaxed);
        let past = moment.time().modulo(self.period).unwrap();
        Value::Real(if moment.has_reached(moment.time() - past) { past } else { self.period }.as_secs_f64())
    }

    fn next_mark(&self, after: Time) -> Option<(Time, Mark)> {
        Some((after - after.modulo(self.period)? + self.period, Mark::Jump))
    }
}

impl Agent for Saw {
    fn declare(&self, d: &mut Declare<Self>) {
        d.curve("x", self.clone());
        if self.has_y {
            d.derived("y", ["x"], Formula::parse("x * x + t", &["x"]).unwrap());
        }
        d.stateless();
    }
}

/// `x` is a state that decays towards `u`, and `y` may follow both at once.
#[derive(Clone, Default)]
struct Leak {
    u: f64,
    x: Port<f64>,
    y: f64,
    step: Option<Period>,
    follows: bool,
}

impl Agent for Leak {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |leak| &mut leak.u);
        d.state("x", |leak| &mut leak.x);
        d.output("y", |leak| &mut leak.y).follows(if self.follows { &["u", "x"][..] } else { &[] }.iter().copied());
        if self.follows {
            d.on_settle(|leak, _| {
                leak.y = 0.3 * leak.u + leak.x.value;
                Ok(())
            });
        }
        self.step.into_iter().for_each(|step| d.fixed_step(step));
        d.rewind_by_clone();
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        if !self.x.is_written() {
            self.x.value += step.seconds() * (self.u - self.x.value);
        }
        self.y = 0.3 * self.u + self.x.value;
        Ok(())
    }
}

/// A random graph, and the names of its actuators.
struct World {
    graph: Graph,
    readable: Vec<String>,
    writable: Vec<String>,
    shown: Log<(Time, f64)>,
    got: Log<(Time, Time, i64)>,
}

fn pick<T: Clone>(rng: &mut Rng, among: &[T]) -> T {
    among[rng.usize(..among.len())].clone()
}

fn some_step(rng: &mut Rng) -> Option<Period> {
    pick(rng, &[None, None, Some(100), Some(70), Some(400), Some(530), Some(1000)]).map(every)
}

fn some_window(rng: &mut Rng) -> Interval {
    let (from, grain) = (rng.i64(-2..30), pick(rng, &[100, 100, 70]));
    window(grain * from, grain * (from + rng.i64(1..12)))
}

impl World {
    fn new(rng: &mut Rng) -> Self {
        let mut this = Self {
            graph: graph_with_cycle(100),
            readable: Vec::new(),
            writable: Vec::new(),
            shown: Log::default(),
            got: Log::default(),
        };
        this.add("screen", Screen { u: 0.0, shown: this.shown.clone() }.into(), &["u"], &[]);
        (0..rng.usize(2..7)).for_each(|index| this.add_any(rng, &format!("a{index}")));
        this.writable.clone().iter().for_each(|input| this.write_to(rng, input));
        for (name, other) in [("ping", "pong"), ("pong", "ping")] {
            let (wait, step, got) = (ms(rng.i64(1..900)), some_step(rng), Some(this.got.clone()));
            this.graph.agent(name, Relay { wait, step, got: got.filter(|_| name == "ping"), ..Relay::default() });
            let link = Link::new(format!("{name}.out"), format!("{other}.in"));
            this.graph.link(if rng.bool() { link.during(some_window(rng)) } else { link });
        }
        this
    }

    fn add_any(&mut self, rng: &mut Rng, name: &str) {
        let step = some_step(rng);
        match rng.u8(..7) {
            0 => {
                let (period, has_y) = (ms(pick(rng, &[300, 730, 9000])), rng.bool());
                self.add(
                    name,
                    Saw { period, has_y, asked: Arc::default() }.into(),
                    &[],
                    if has_y { &["x", "y"] } else { &["x"] },
                );
            }
            1 => self.add(name, var(rng.f64()).into(), &["x"], &[]),
            2 => self.add(name, Simpson::default().into(), &["u"], &["x"]),
            3 | 4 => {
                let leak = Leak { x: Port::new(rng.f64()), step, follows: rng.bool(), ..Leak::default() };
                self.add(name, leak.into(), &["u", "x"], &["y"]);
            }
            _ => {
                let euler = Euler { u: 0.2, x: rng.f64(), step, continuous: rng.bool(), steps: None };
                self.add(name, euler.into(), &["u"], &["x"]);
            }
        }
    }

    fn add(&mut self, name: &str, agent: AnyAgent, writable: &[&str], outputs: &[&str]) {
        self.graph.agent(name, agent);
        self.writable.extend(writable.iter().map(|it| format!("{name}.{it}")));
        self.readable.extend(writable.iter().chain(outputs).map(|it| format!("{name}.{it}")));
    }

    fn write_to(&mut self, rng: &mut Rng, input: &str) {
        let count = pick(rng, &[0, 0, 1, 1, 1, 1, 1, 2, 11]);
        let is_gated = count > 2 || input.ends_with(".x") || rng.u8(..3) == 0;
        for _ in 0..count {
            let link = Link::new(pick(rng, &self.readable), input);
            let link = match rng.u8(..12) {
                0 | 1 => link.map(Formula::parse("sin(x + t)", &["x"]).unwrap()),
                2 => link.delay(ms(pick(rng, &[30, 250]))),
                3 => link.every(every(450)),
                _ => link,
            };
            self.graph.link(if is_gated { link.during(some_window(rng)) } else { link });
        }
        let settings = match rng.u8(..16) {
            0 => StewardSettings::default().forecast(Forecast::Linear),
            1 if input.ends_with(".u") => StewardSettings::default().unwritten(Unwritten::Reset),
            2 => StewardSettings::default().visible(Visible::AtCommit),
            3 => StewardSettings::default().deliver(Deliver::Last),
            _ => StewardSettings::default(),
        };
        self.graph.steward(
            input,
            if count > 1 { settings.resolve(pick(rng, &[Resolve::Sum, Resolve::Blend])) } else { settings },
        );
    }
}

/// The observations of a run with random outside actions. With `never_sleeps`, nothing sleeps or takes a fast path.
fn observations(seed: u64, never_sleeps: bool) -> Vec<String> {
    let rng = &mut Rng::with_seed(seed);
    let World { mut graph, readable, writable, shown, got } = World::new(rng);
    graph.loops(Loops::Forecast);
    if never_sleeps {
        graph.demand_everything();
    }
    let mut simulation = graph.build().unwrap();

    let (mut earlier, mut seen) = (simulation.snapshot().unwrap(), Vec::new());
    for _ in 0..70 {
        let [any, input] = [&readable, &writable].map(|names| simulation.handle::<f64>(&pick(rng, names)).unwrap());
        let (now, action) = (simulation.time(), rng.u8(..48));
        match action {
            0 => simulation.write_as(&Outsider::Override, any, rng.f64()).unwrap(),
            1..=4 => simulation.release(&Outsider::Override, any).unwrap(),
            5 => simulation.write(input, rng.f64()).unwrap(),
            6..=8 => simulation.release(&Outsider::Application, input).unwrap(),
            9 | 10 => simulation.send(simulation.handle("ping.in").unwrap(), now + ms(rng.i64(-50..500)), 0).unwrap(),
            11 => simulation.advance_to(now + ms(rng.i64(1..150))).unwrap(),
            12 => earlier = simulation.snapshot().unwrap(),
            13 => simulation.restore(&earlier).unwrap(),
            14 => simulation.agent_mut::<Euler>("a0").into_iter().for_each(|euler| euler.x = 0.25),
            15 => {
                simulation.replay(&earlier, &simulation.subset(["a1"]).unwrap()).unwrap();
                simulation.advance_to(now).unwrap();
            }
            _ => {
                if never_sleeps {
                    let present = simulation.snapshot().unwrap();
                    simulation.restore(&present).unwrap();
                }
                assert!(simulation.cycle().unwrap());
            }
        }
        let values = readable.iter().map(|name| format!("{name}: {:?}", simulation.get::<f64>(name).unwrap()));
        let values: Vec<_> = values.collect();
        seen.push(format!("after {action}, at {}: {values:?} {:?} {:?}", simulation.time(), shown.take(), got.take()));
    }
    seen
}

#[test]
fn sleeping_changes_no_bit() {
    for seed in 0..1500 {
        for (index, (sleeping, awake)) in observations(seed, false).iter().zip(observations(seed, true)).enumerate() {
            assert_eq!(*sleeping, awake, "seed {seed}, row {index}");
        }
    }
}

#[test]
fn a_curve_is_not_asked_while_its_readers_sleep() {
    let (mut graph, asked) = (graph_with_cycle(1), Arc::<AtomicU64>::default());
    graph.agent("saw", Saw { period: ms(10_000), has_y: false, asked: asked.clone() });
    graph.agent("slow", Euler { step: Some(every(500)), ..Euler::default() });
    graph.agent("late", var(0.0));
    graph.link(Link::new("saw.x", "slow.u"));
    graph.link(Link::new("saw.x", "late.x").during(window(700, 702)));
    let mut simulation = graph.build().unwrap();
    simulation.advance_to(ms(2000)).unwrap();
    let values = ["slow.x", "late.x", "saw.x"].map(|name| simulation.get(name).unwrap());
    assert_near(&values, &[0.5 * (0.5 + 1.0 + 1.5), 0.702, 2.0]);
    assert!(asked.load(Ordering::Relaxed) < 50, "{asked:?} times in 2,000 cycles");
}
