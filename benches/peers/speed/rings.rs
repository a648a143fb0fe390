//! A ring of units. In each step of 1 ms a unit does `x += 0.001 * (u - x)`, where `u` is its predecessor's `x` at the step's start.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use nexosim::model::Model;
use nexosim::ports::{EventSource, Output};
use nexosim::simulation::{Mailbox, SimInit};
use nexosim::time::MonotonicTime;
use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Clock, Declare, Graph, Link, Period, Simulation, Step};

use crate::child;
use crate::measure::{Contender, Outcome, Target, build, cycling, race, row, stepping};
use crate::plot::Curve;

const STEP: f64 = 0.001;
const SIZES: [usize; 5] = [10, 100, 1000, 10_000, 100_000];

/// About as many steps of a unit make a round. Of many short rounds, some escape a shared machine's noise.
const ROUND: usize = 200_000;

fn first(unit: usize) -> f64 {
    (unit % 7) as f64 + unit as f64 / 1024.0
}

trait Unit {
    fn step(&mut self, u: f64) -> f64;
}

struct Lag {
    u: f64,
    x: f64,
}

impl Unit for Lag {
    fn step(&mut self, u: f64) -> f64 {
        self.x += STEP * (u - self.x);
        self.x
    }
}

impl Agent for Lag {
    fn declare(&self, d: &mut Declare<Self>) {
        d.input("u", |lag| &mut lag.u);
        d.output("x", |lag| &mut lag.x);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.x += step.seconds() * (self.u - self.x);
        Ok(())
    }
}

/// The floor: a loop over boxed units, with two buffers.
pub struct Plain {
    units: Vec<Box<dyn Unit>>,
    pub values: Vec<f64>,
    next: Vec<f64>,
}

impl Plain {
    pub fn new(size: usize) -> Self {
        let values: Vec<_> = (0..size).map(first).collect();
        let units = values.iter().map(|&x| black_box(Box::new(Lag { u: 0.0, x }) as Box<dyn Unit>)).collect();
        Self { units, next: values.clone(), values }
    }

    pub fn step(&mut self) {
        let mut before = self.values[self.values.len() - 1];
        for ((unit, next), &own) in self.units.iter_mut().zip(&mut self.next).zip(&self.values) {
            *next = unit.step(std::mem::replace(&mut before, own));
        }
        std::mem::swap(&mut self.values, &mut self.next);
    }
}

fn plain(mut ring: Plain, steps: usize) -> Contender<'static> {
    Box::new(move || {
        let step = || {
            ring.step();
            Ok(())
        };
        Ok((stepping(steps, step)?, ring.values.clone()))
    })
}

pub fn in_rust(size: usize) -> Outcome<Simulation> {
    let mut graph = Graph::new(Clock::new(Period::hertz(1000)));
    for unit in 0..size {
        graph.agent(format!("a{unit}"), Lag { u: 0.0, x: first(unit) });
        graph.link(Link::new(format!("a{}.x", (unit + size - 1) % size), format!("a{unit}.u")));
    }
    Ok(graph.build()?)
}

/// A scene of `Ode` agents, with these further fields.
pub fn in_ron(size: usize, fields: &str) -> String {
    let agent = |unit| {
        let state = format!(r#""x": (start: {:?}, rate: "u - x")"#, first(unit));
        format!("\"a{unit}\": Ode(inputs: {{\"u\": 0}}, states: {{{state}}}, solver: Euler(step: {STEP})),\n")
    };
    let link = |unit| format!("(from: \"a{}.x\", to: \"a{unit}.u\"),\n", (unit + size - 1) % size);
    let (agents, links): (String, String) = ((0..size).map(agent).collect(), (0..size).map(link).collect());
    format!("Scene(clock: (step: {STEP}), {fields} agents: {{\n{agents}}}, links: [\n{links}])")
}

/// The bits of each model's `x`.
static SHOWN: [AtomicU64; SIZES[4]] = [const { AtomicU64::new(0) }; SIZES[4]];

/// A value may come before the tick that it is not yet for, so it goes by its step's parity.
#[derive(Serialize, Deserialize)]
struct LagModel {
    u: [f64; 2],
    x: f64,
    parity: usize,
    unit: usize,
    output: Output<(usize, f64)>,
}

#[Model]
impl LagModel {
    fn input(&mut self, (parity, u): (usize, f64)) {
        self.u[parity] = u;
    }

    async fn tick(&mut self) {
        self.x += STEP * (self.u[self.parity] - self.x);
        self.parity ^= 1;
        SHOWN[self.unit].store(self.x.to_bits(), Ordering::Relaxed);
        self.output.send((self.parity, self.x)).await;
    }
}

/// With one broadcast tick, on one thread.
fn nexosim(size: usize, steps: usize) -> Outcome<Contender<'static>> {
    let mailboxes: Vec<Mailbox<LagModel>> = (0..size).map(|_| Mailbox::new()).collect();
    let addresses: Vec<_> = mailboxes.iter().map(Mailbox::address).collect();
    let mut bench = SimInit::with_num_threads(1);
    let tick =
        addresses.iter().fold(EventSource::new(), |tick, to| tick.connect(LagModel::tick, to)).register(&mut bench);
    for (unit, mailbox) in mailboxes.into_iter().enumerate() {
        let (u, mut output) = ([first((unit + size - 1) % size); 2], Output::default());
        output.connect(LagModel::input, &addresses[(unit + 1) % size]);
        let model = LagModel { u, x: first(unit), parity: 0, unit, output };
        bench = bench.add_model(model, mailbox, &format!("a{unit}"));
    }
    let (mut simulation, period) = (bench.init(MonotonicTime::EPOCH)?, Duration::from_secs_f64(STEP));
    simulation.scheduler().schedule_periodic_event(period, period, &tick, ())?;
    Ok(Box::new(move || {
        let seconds = stepping(steps, || Ok(simulation.step()?))?;
        Ok((seconds, SHOWN[..size].iter().map(|bits| f64::from_bits(bits.load(Ordering::Relaxed))).collect()))
    }))
}

/// Gives the nanoseconds for a step of a unit, against the size.
pub fn speed() -> Outcome<[Curve; 4]> {
    let mut curves = ["plain loop", "Rust agents", "Ode agents", "NeXosim"].map(|name| (name, Vec::new()));
    // These come first, so that their units lie side by side, and not in the holes that the others leave.
    for (size, floor) in SIZES.map(|size| (size, Plain::new(size))) {
        let steps = ROUND / size;
        let mut rings = [in_rust(size)?, build(&in_ron(size, ""))?];
        let [rust, ron] = rings.each_mut().map(|ring| cycling(ring, steps, ("a*.x", size)));
        let times = race(40, 0.0, [plain(floor, steps), rust, ron, nexosim(size, steps)?])?;
        let costs @ [plain, rust, ron, peer] = times.map(|time| 1e9 * time / (steps * size) as f64);
        curves.iter_mut().zip(costs).for_each(|((_, points), cost)| points.push((size as f64, cost)));
        let (of_rust, of_ron, lead) = match size {
            1000 => (Target::AtMost(5.0), Target::AtMost(5.0), Target::AtLeast(20.0)),
            100_000 => (Target::AtMost(12.0), Target::AtMost(10.0), Target::None),
            _ => continue,
        };
        let against = |own: f64, other: f64| format!("{own:.1} ns a step, against {other:.1}");
        let work = format!("A ring of {size} Rust agents");
        row(&work, against(rust, plain), (rust / plain, "times the plain loop"), of_rust);
        row(&work, against(rust, peer), (peer / rust, "times as fast as NeXosim"), lead);
        row(
            &format!("A ring of {size} `Ode` agents"),
            against(ron, plain),
            (ron / plain, "times the plain loop"),
            of_ron,
        );
    }
    Ok(curves)
}

/// For a child. It prints the memory that its process has while the ring runs.
pub fn run_alone(size: usize) -> Outcome {
    unsafe extern "C" {
        /// Has glibc give back what building the ring has freed.
        safe fn malloc_trim(pad: usize) -> i32;
    }
    let mut ring = in_rust(size)?;
    (0..3).try_for_each(|_| ring.cycle().map(drop))?;
    malloc_trim(0);
    println!("{}", child::resident("VmRSS").ok_or("this is not Linux")?);
    Ok(())
}

pub fn memory() -> Outcome {
    let (small, large) = (child::ring(1)?, child::ring(100_000)?);
    let (held, peak) = (large.result()? - small.result()?, large.peak - small.peak);
    let measured =
        format!("{:.0} MiB held, and {:.0} MiB at the peak of building it", held / 1048576.0, peak / 1048576.0);
    row("A ring of 100000 Rust agents", measured, (held / 1e5 / 1024.0, "KiB an agent"), Target::AtMost(1.0));
    Ok(())
}
