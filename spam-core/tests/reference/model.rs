//! Random graphs as plain data. Times are in milliseconds.

use std::fmt;
use std::ops::Range;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use spam_core::{Moment, Time};

pub(crate) const CYCLE: i64 = 100;
pub(crate) const STOP: i64 = 750;
/// Every window starts and ends on a multiple of this.
pub(crate) const LATTICE: i64 = 25;
/// The window of a link that is built with none.
pub(crate) const ALWAYS: (i64, i64) = (-10 * STOP, 10 * STOP);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Resolver {
    Sum,
    Blend,
    Priority,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Actuator {
    /// A variable, or the input of the `Filter` or the fixed-step `Relay` that comes next.
    Slot { initial: f64, resets: bool, at_commit: bool, resolver: Resolver },
    /// A saw-tooth between 1 and 2, known for all time.
    Saw { period: i64 },
    /// The output of a fixed-step agent.
    Filter { initial: f64, step: i64, continuous: bool },
    /// The held output of an agent that receives and sends events.
    Relay(Relay),
}

/// An agent whose output depends on which events it gets, and on when it gets them.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Relay {
    /// With none it declares no pace, and has no input but its events.
    pub(crate) step: Option<i64>,
    /// It sends an event at each multiple of this.
    pub(crate) period: i64,
    /// It answers a step's events this long after the step's start.
    pub(crate) wait: i64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub(crate) time: i64,
    pub(crate) value: i64,
}

impl Relay {
    /// Takes the output `x` through a step, and gives the events to send. The order of `received` does not matter.
    pub(crate) fn advance(self, x: &mut f64, u: f64, step: Range<i64>, received: &[Event]) -> Vec<Event> {
        let digest = received.iter().map(|event| event.value + 3 * event.time + 7 * step.start).sum::<i64>() % 101;
        *x = 0.5 * *x + 0.3 * u + digest as f64 / 101.0;
        let answer = (!received.is_empty()).then_some(Event { time: step.start + self.wait, value: digest });
        let ticks = step.filter(|time| time % self.period == 0);
        ticks.map(|time| Event { time, value: 1 + i64::from(u > 0.7371) }).chain(answer).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Weight {
    Fixed(f64),
    /// Driven by this saw.
    Of(usize),
}

/// Numbers are indices of nodes or of actuators.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Node {
    Starter,
    Splitter {
        input: usize,
        step: i64,
    },
    Gate {
        input: usize,
        from: i64,
        to: i64,
    },
    LastOf {
        input: usize,
        of: usize,
    },
    Source {
        input: usize,
        actuator: usize,
        course: bool,
    },
    Recall {
        actuator: usize,
        delay: i64,
        every: Option<i64>,
    },
    /// A whole link, from the events of one relay to another's.
    EventLink {
        sender: usize,
        receiver: usize,
        delay: i64,
        window: (i64, i64),
        maps: bool,
    },
    Constant {
        input: usize,
        value: f64,
    },
    Mix {
        a: usize,
        b: usize,
        clocked: bool,
    },
    /// The formula of the paper's Figure 2, whose `carry` comes back round.
    Adder {
        sample: usize,
        carry: usize,
    },
    Or {
        a: usize,
        b: usize,
    },
    Sink {
        input: usize,
        actuator: usize,
        weight: Weight,
    },
}

#[derive(Debug)]
pub(crate) struct Model {
    pub(crate) actuators: Vec<Actuator>,
    pub(crate) nodes: Vec<Node>,
    /// The first of three nodes in a row, that are built as one link: a gate and a source, or a recall and a gate, then a sink.
    pub(crate) links: Vec<usize>,
    has_delays: bool,
}

pub(crate) fn saw(period: i64, moment: Moment) -> f64 {
    let teeth = (1..).take_while(|&tooth| moment.has_reached(Time::from_millis(tooth * period))).count() as i64;
    1.0 + (moment.time() - Time::from_millis(teeth * period)).as_secs_f64() * 1e3 / period as f64
}

impl Node {
    pub(crate) fn inputs(self) -> Vec<usize> {
        match self {
            Self::Starter => vec![],
            Self::Recall { .. } | Self::EventLink { .. } => vec![0],
            Self::Mix { a, b, .. }
            | Self::Or { a, b }
            | Self::Adder { sample: a, carry: b }
            | Self::LastOf { input: a, of: b } => vec![a, b],
            Self::Splitter { input, .. }
            | Self::Gate { input, .. }
            | Self::Source { input, .. }
            | Self::Constant { input, .. }
            | Self::Sink { input, .. } => vec![input],
        }
    }
}

fn window(rng: &mut Rng) -> (i64, i64) {
    let from = LATTICE * rng.i64(-12..20);
    (from, from + LATTICE * rng.i64(1..50))
}

fn link_window(rng: &mut Rng) -> (i64, i64) {
    if rng.u8(..3) == 0 { ALWAYS } else { window(rng) }
}

fn delay(rng: &mut Rng) -> i64 {
    rng.choice([10, 35, 70, CYCLE, 130, 2 * CYCLE, 275]).unwrap()
}

impl Model {
    /// Of four seeds in a row, one gives delays, one events, one both and one neither.
    pub(crate) fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut model = Self {
            actuators: vec![Actuator::Saw { period: rng.i64(60..400) }],
            nodes: vec![Node::Starter],
            links: vec![],
            has_delays: seed & 1 != 0,
        };
        for _ in 0..rng.usize(2..8) {
            model.slot(&mut rng);
            if rng.bool() {
                let step = rng.choice([30, 70, 100, 130]).unwrap();
                model.actuators.push(Actuator::Filter { initial: rng.f64(), step, continuous: rng.bool() });
            }
        }
        if seed & 2 != 0 {
            model.relays(&mut rng);
        }
        let mut values = Vec::new();
        for _ in 0..rng.usize(2..9) {
            let slots =
                (0..model.actuators.len()).filter(|&index| matches!(model.actuators[index], Actuator::Slot { .. }));
            let actuator = rng.choice(slots.collect::<Vec<_>>()).unwrap();
            let input = if rng.u8(..3) == 0 {
                model.links.push(model.nodes.len());
                let (from, to) = link_window(&mut rng);
                if model.has_delays && rng.bool() {
                    let input = model.add(model.recall(&mut rng));
                    model.add(Node::Gate { input, from, to })
                } else {
                    let input = model.add(Node::Gate { input: 0, from, to });
                    model.add(Node::Source { input, actuator: rng.usize(..model.actuators.len()), course: true })
                }
            } else {
                model.value(&mut rng, &mut values, 2)
            };
            model.add(Node::Sink {
                input,
                actuator,
                weight: if rng.u8(..4) == 0 { Weight::Of(0) } else { Weight::Fixed(0.25 + rng.f64()) },
            });
        }
        model
    }

    /// The input of the agent that has this output.
    pub(crate) fn input_of(&self, output: usize) -> Option<usize> {
        let has_input = matches!(
            self.actuators.get(output)?,
            Actuator::Filter { .. } | Actuator::Relay(Relay { step: Some(_), .. })
        );
        has_input.then(|| output - 1)
    }

    fn slot(&mut self, rng: &mut Rng) {
        let resolver = rng.choice([Resolver::Sum, Resolver::Blend, Resolver::Priority]).unwrap();
        let (initial, resets, at_commit) = (rng.f64(), rng.bool(), rng.u8(..8) == 0);
        self.actuators.push(Actuator::Slot { initial, resets, at_commit, resolver });
    }

    fn relays(&mut self, rng: &mut Rng) {
        let mut relays = Vec::new();
        for _ in 0..rng.usize(2..5) {
            let step = rng.choice([30, 50, 100, 130]).filter(|_| rng.bool());
            if step.is_some() {
                self.slot(rng);
            }
            let (period, wait) = (rng.choice([45, 100, 175, 310]).unwrap(), rng.choice([0, 0, 15, 100, 160]).unwrap());
            relays.push(self.actuators.len());
            self.actuators.push(Actuator::Relay(Relay { step, period, wait }));
        }
        for _ in 0..rng.usize(1..6) {
            let [sender, receiver] = [(); 2].map(|()| relays[rng.usize(..relays.len())]);
            let delay = if rng.bool() { 0 } else { delay(rng) };
            self.add(Node::EventLink { sender, receiver, delay, window: link_window(rng), maps: rng.bool() });
        }
    }

    fn recall(&self, rng: &mut Rng) -> Node {
        let every = rng.choice([20, 45, CYCLE, 150]).filter(|_| rng.u8(..3) == 0);
        let delay = if every.is_some() && rng.bool() { 0 } else { delay(rng) };
        Node::Recall { actuator: rng.usize(..self.actuators.len()), delay, every }
    }

    fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn gate(&mut self, rng: &mut Rng, input: usize) -> usize {
        let (from, to) = window(rng);
        self.add(Node::Gate { input, from, to })
    }

    fn splitter(&mut self, rng: &mut Rng, input: usize) -> usize {
        self.add(Node::Splitter { input, step: rng.choice([7, 10, 20, 2 * CYCLE]).unwrap() })
    }

    /// A node that gives intervals.
    fn timing(&mut self, rng: &mut Rng) -> usize {
        (0..rng.u8(..3)).fold(0, |input, _| if rng.bool() { self.gate(rng, input) } else { self.splitter(rng, input) })
    }

    /// A node that gives reals: a new one, or now and then one of those made so far.
    fn value(&mut self, rng: &mut Rng, made: &mut Vec<usize>, depth: u8) -> usize {
        let actuator = rng.usize(..self.actuators.len());
        let node = match rng.u8(..if depth == 0 { 6 } else { 11 }) {
            0 if !made.is_empty() => return made[rng.usize(..made.len())],
            0 | 1 => Node::Constant { input: self.timing(rng), value: rng.f64() },
            2 if self.has_delays => self.recall(rng),
            2..=4 => Node::Source { input: self.timing(rng), actuator, course: rng.u8(..3) > 0 },
            5 => {
                let window = self.gate(rng, 0);
                let pieces = self.splitter(rng, window);
                let sample = self.add(Node::Source { input: pieces, actuator, course: false });
                let zero = self.add(Node::Constant { input: window, value: 0.0 });
                let carry = self.add(Node::Or { a: zero, b: self.nodes.len() + 1 });
                Node::LastOf { input: self.add(Node::Adder { sample, carry }), of: window }
            }
            6..=8 => Node::Mix {
                a: self.value(rng, made, depth - 1),
                b: self.value(rng, made, depth - 1),
                clocked: rng.u8(..4) == 0,
            },
            9 => {
                let (switch, [early, late]) =
                    (LATTICE * rng.i64(0..30), [(); 2].map(|()| self.value(rng, made, depth - 1)));
                let a = self.add(Node::Gate { input: early, from: -CYCLE, to: switch });
                Node::Or {
                    a,
                    b: self.add(Node::Gate { input: late, from: switch + LATTICE * rng.i64(0..3), to: 2 * STOP }),
                }
            }
            _ => {
                let input = self.value(rng, made, depth - 1);
                return if rng.bool() { self.gate(rng, input) } else { self.splitter(rng, input) };
            }
        };
        made.push(self.add(node));
        self.nodes.len() - 1
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.actuators.iter().enumerate().try_for_each(|(index, it)| writeln!(f, "actuator {index}: {it:?}"))?;
        self.nodes.iter().enumerate().try_for_each(|(index, it)| writeln!(f, "node {index}: {it:?}"))?;
        write!(f, "links start at the nodes {:?}", self.links)
    }
}
