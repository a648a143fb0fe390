//! Random graphs as plain data. Times are in milliseconds.

use fastrand::Rng;
use spam_core::{Moment, Time};

pub(crate) const CYCLE: i64 = 100;
pub(crate) const STOP: i64 = 750;
/// Every window starts and ends on a multiple of this.
pub(crate) const LATTICE: i64 = 25;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Resolver {
    Sum,
    Blend,
    Priority,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Actuator {
    /// A variable, or the input of the `Filter` that comes next.
    Slot { initial: f64, resets: bool, at_commit: bool, resolver: Resolver },
    /// A saw-tooth between 1 and 2, known for all time.
    Saw { period: i64 },
    /// The output of a fixed-step agent.
    Filter { initial: f64, step: i64, continuous: bool },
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
    /// The first of three nodes in a row, a gate, a source and a sink, that are built as one link.
    pub(crate) links: Vec<usize>,
}

pub(crate) fn saw(period: i64, moment: Moment) -> f64 {
    let teeth = (1..).take_while(|&tooth| moment.has_reached(Time::from_millis(tooth * period))).count() as i64;
    1.0 + (moment.time() - Time::from_millis(teeth * period)).as_secs_f64() * 1e3 / period as f64
}

impl Node {
    pub(crate) fn inputs(self) -> Vec<usize> {
        match self {
            Self::Starter => vec![],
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

impl Model {
    pub(crate) fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut model = Self {
            actuators: vec![Actuator::Saw { period: rng.i64(60..400) }],
            nodes: vec![Node::Starter],
            links: vec![],
        };
        for _ in 0..rng.usize(2..8) {
            let resolver = rng.choice([Resolver::Sum, Resolver::Blend, Resolver::Priority]).unwrap();
            model.actuators.push(Actuator::Slot {
                initial: rng.f64(),
                resets: rng.bool(),
                at_commit: rng.u8(..8) == 0,
                resolver,
            });
            if rng.bool() {
                let step = rng.choice([30, 70, 100, 130]).unwrap();
                model.actuators.push(Actuator::Filter { initial: rng.f64(), step, continuous: rng.bool() });
            }
        }
        let mut values = Vec::new();
        for _ in 0..rng.usize(2..9) {
            let slots =
                (0..model.actuators.len()).filter(|&index| matches!(model.actuators[index], Actuator::Slot { .. }));
            let actuator = rng.choice(slots.collect::<Vec<_>>()).unwrap();
            let input = if rng.u8(..3) == 0 {
                model.links.push(model.nodes.len());
                let input = model.gate(&mut rng, 0);
                model.add(Node::Source { input, actuator: rng.usize(..model.actuators.len()), course: true })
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

    fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn gate(&mut self, rng: &mut Rng, input: usize) -> usize {
        let from = LATTICE * rng.i64(-12..20);
        self.add(Node::Gate { input, from, to: from + LATTICE * rng.i64(1..50) })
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
