//! The evaluator of the paper's §4.1 and §4.2, one token at a time. It compiles nothing: it finds
//! out what waits by waiting.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use spam_core::{Interval, Moment, Time};

use crate::model::{Actuator, CYCLE, LATTICE, Model, Node, Resolver, STOP, Weight, saw};

type Course = Rc<dyn Fn(&Plain<'_>, Moment) -> f64>;

#[derive(Clone)]
struct Token {
    from: i64,
    to: i64,
    value: Course,
}

/// Which of the hard cases have come up.
#[derive(Default)]
pub(crate) struct Seen {
    pub(crate) deferred: bool,
    pub(crate) forecast: bool,
    /// A loop of links that are never open at once. The compiled evaluator cuts the cycle, and does better.
    pub(crate) phantom: bool,
    pub(crate) lagged: Cell<bool>,
}

pub(crate) struct Plain<'a> {
    model: &'a Model,
    start: i64,
    end: i64,
    /// By actuator.
    pub(crate) committed: Vec<f64>,
    /// By actuator: a filter's value at each point of its grid that it has reached.
    samples: Vec<Vec<f64>>,
    /// By node, in this cycle.
    emitted: Vec<Vec<Token>>,
    /// Tokens on their way to a node, with the node that they come from.
    travelling: VecDeque<(usize, usize, Token)>,
    /// By node: the tokens that have arrived on each of its two inputs.
    arrived: Vec<[VecDeque<Token>; 2]>,
    /// Sources, with the intervals that they could not answer yet.
    deferred: Vec<(usize, Token)>,
    pub(crate) seen: Seen,
}

fn at(milliseconds: i64) -> Moment {
    Moment::at(Time::from_millis(milliseconds))
}

fn before(milliseconds: i64) -> Moment {
    Moment::before(Time::from_millis(milliseconds))
}

fn held(value: f64) -> Course {
    Rc::new(move |_, _| value)
}

impl Token {
    fn covers(&self, moment: Moment) -> bool {
        moment.has_reached(Time::from_millis(self.from)) && !moment.has_reached(Time::from_millis(self.to))
    }

    fn clipped(&self, from: i64, to: i64) -> Option<Self> {
        Some(Self { from: self.from.max(from), to: self.to.min(to), value: self.value.clone() })
            .filter(|token| token.from < token.to)
    }
}

/// The five steps.
impl<'a> Plain<'a> {
    pub(crate) fn new(model: &'a Model) -> Self {
        let initial = |actuator: &Actuator| match *actuator {
            Actuator::Slot { initial, .. } | Actuator::Filter { initial, .. } => initial,
            Actuator::Saw { .. } => 1.0,
        };
        let committed: Vec<_> = model.actuators.iter().map(initial).collect();
        let (samples, emitted) =
            (committed.iter().map(|&value| vec![value]).collect(), vec![vec![]; model.nodes.len()]);
        let (travelling, arrived, deferred, seen) = Default::default();
        let mut plain =
            Self { model, start: 0, end: 0, committed, samples, emitted, travelling, arrived, deferred, seen };
        plain.commit();
        plain
    }

    pub(crate) fn cycle(&mut self) -> bool {
        if self.end == STOP {
            return false;
        }
        (self.start, self.end) = (self.end, (self.end + CYCLE).min(STOP));
        self.emitted = vec![vec![]; self.model.nodes.len()];
        self.arrived = vec![Default::default(); self.model.nodes.len()];
        self.emit(0, Token { from: self.start, to: self.end, value: held(1.0) });
        loop {
            while let Some((from, node, token)) = self.travelling.pop_front() {
                self.fire(node, from, token);
            }
            let known = self.deferred.iter().position(|&(source, _)| self.awaited(self.read_by(source)).is_empty());
            match known.map(|index| self.deferred.remove(index)) {
                Some((source, token)) => self.answer(source, token),
                None if self.deferred.is_empty() => break,
                None => self.forecast_loops(),
            }
        }
        (0..self.model.actuators.len()).for_each(|actuator| self.advance(actuator));
        self.commit();
        true
    }

    fn emit(&mut self, node: usize, token: Token) {
        for (consumer, _) in
            self.model.nodes.iter().enumerate().filter(|(_, consumer)| consumer.inputs().contains(&node))
        {
            self.travelling.push_back((node, consumer, token.clone()));
        }
        self.emitted[node].push(token);
    }

    fn fire(&mut self, node: usize, from: usize, token: Token) {
        let emitted: Vec<_> = match self.model.nodes[node] {
            Node::Starter | Node::Or { .. } | Node::Sink { .. } => vec![token],
            Node::Splitter { step, .. } => {
                (0..=STOP / step).filter_map(|cell| token.clipped(cell * step, (cell + 1) * step)).collect()
            }
            Node::Gate { from, to, .. } => token.clipped(from, to).into_iter().collect(),
            Node::LastOf { input, of } => Some(token)
                .into_iter()
                .filter(|token| from == input && self.emitted[of].iter().any(|whole| whole.to == token.to))
                .collect(),
            Node::Constant { value, .. } => vec![Token { value: held(value), ..token }],
            Node::Source { actuator, course: false, .. } if token.from == self.start => {
                vec![Token { value: held(self.committed[actuator]), ..token }]
            }
            Node::Source { .. } => {
                self.seen.deferred |= !self.awaited(self.read_by(node)).is_empty();
                return self.deferred.push((node, token));
            }
            Node::Mix { a, b, clocked } => {
                let mut pairs = Vec::new();
                for side in [a, b].into_iter().enumerate().filter(|&(_, input)| input == from).map(|(side, _)| side) {
                    let others = self.arrived[node][1 - side].iter().cloned();
                    pairs.extend(
                        others.map(|other| if side == 0 { (token.clone(), other) } else { (other, token.clone()) }),
                    );
                    self.arrived[node][side].push_back(token.clone());
                }
                pairs.into_iter().filter_map(|(a, b)| self.mix(node, a, b, clocked)).collect()
            }
            Node::Adder { sample, .. } => {
                self.arrived[node][usize::from(from != sample)].push_back(token);
                if self.arrived[node].iter().any(VecDeque::is_empty) {
                    return;
                }
                let [sample, carry] = self.arrived[node].each_mut().map(|queue| queue.pop_front().unwrap());
                vec![Token { value: held((sample.value)(self, at(0)) + (carry.value)(self, at(0))), ..sample }]
            }
        };
        emitted.into_iter().for_each(|token| self.emit(node, token));
    }

    fn mix(&self, node: usize, a: Token, b: Token, clocked: bool) -> Option<Token> {
        let Token { from, to, .. } = a.clipped(b.from, b.to)?;
        let dt = Time::from_millis(to - from).as_secs_f64();
        let course: Course = Rc::new(move |plain, moment| {
            let mixed = 0.5 * (a.value)(plain, moment) - 0.3 * (b.value)(plain, moment);
            if clocked { mixed + moment.time().as_secs_f64() * dt } else { mixed }
        });
        Some(Token { from, to, value: if self.is_course(node) { course } else { held(course(self, at(from))) } })
    }

    fn answer(&mut self, source: usize, token: Token) {
        let actuator = self.read_by(source);
        self.advance(actuator);
        let course: Course = Rc::new(move |plain, moment| match plain.model.actuators[actuator] {
            Actuator::Slot { at_commit: true, .. } => plain.committed[actuator],
            _ => plain.value(actuator, moment),
        });
        let value = if self.is_course(source) { course } else { held(course(self, at(token.from))) };
        self.emit(source, Token { value, ..token });
    }

    fn forecast_loops(&mut self) {
        let waits_for = |source| self.awaited(self.read_by(source));
        let (looped, rest): (Vec<_>, _) =
            self.deferred.iter().cloned().partition(|&(source, _)| returns_to(source, waits_for));
        let is_real = |source| {
            let mut times = (self.start..self.end).step_by(LATTICE as usize);
            times.any(|time| returns_to(source, |other| self.awaited_at(self.read_by(other), &[time])))
        };
        let is_phantom = !looped.iter().all(|&(source, _)| is_real(source));
        self.seen.phantom |= is_phantom;
        assert!(!looped.is_empty(), "everything waits, but nothing for itself");
        (self.deferred, self.seen.forecast) = (rest, true);
        for (source, token) in looped {
            self.emit(source, Token { value: held(self.committed[self.read_by(source)]), ..token });
        }
    }

    fn advance(&mut self, actuator: usize) {
        let Actuator::Filter { step, .. } = self.model.actuators[actuator] else { return };
        while let (reached, true) =
            (self.samples[actuator].len() as i64 - 1, (self.samples[actuator].len() as i64 - 1) * step < self.end)
        {
            let (u, x) = (self.value(actuator - 1, at(reached * step)), self.samples[actuator][reached as usize]);
            self.samples[actuator].push(x + 0.3 * (u - x));
        }
    }

    fn commit(&mut self) {
        self.committed = (0..self.model.actuators.len()).map(|actuator| self.settled(actuator)).collect();
    }
}

/// Whether following `next` from `start` ever leads back to it.
fn returns_to(start: usize, next: impl Fn(usize) -> Vec<usize>) -> bool {
    let (mut unvisited, mut seen) = (next(start), Vec::new());
    while let Some(other) = unvisited.pop() {
        if !seen.contains(&other) {
            seen.push(other);
            unvisited.extend(next(other));
        }
    }
    seen.contains(&start)
}

/// Stewards.
impl Plain<'_> {
    fn read_by(&self, source: usize) -> usize {
        let Node::Source { actuator, .. } = self.model.nodes[source] else { unreachable!() };
        actuator
    }

    fn writers(&self, written: usize) -> Vec<usize> {
        let writes =
            |&node: &usize| matches!(self.model.nodes[node], Node::Sink { actuator, .. } if actuator == written);
        (0..self.model.nodes.len()).filter(writes).collect()
    }

    /// The deferred sources that must answer before this actuator's steward knows.
    fn awaited(&self, actuator: usize) -> Vec<usize> {
        self.awaited_at(actuator, &(self.start..self.end).step_by(LATTICE as usize).collect::<Vec<_>>())
    }

    fn awaited_at(&self, actuator: usize, times: &[i64]) -> Vec<usize> {
        let writers = match self.model.actuators[actuator] {
            Actuator::Slot { at_commit: false, .. } => self.writers(actuator),
            Actuator::Filter { .. } => self.writers(actuator - 1),
            _ => vec![],
        };
        let mut sources: Vec<_> = writers.into_iter().flat_map(|sink| self.sources_of(sink, times)).collect();
        sources.retain(|source| self.deferred.iter().any(|(deferred, _)| deferred == source));
        sources
    }

    /// The sources that feed a node by way of nodes that are open at one of these times.
    fn sources_of(&self, node: usize, times: &[i64]) -> Vec<usize> {
        match self.model.nodes[node] {
            _ if !times.iter().any(|&time| self.is_open(node, time)) => vec![],
            Node::Source { .. } => vec![node],
            Node::Adder { sample, .. } => self.sources_of(sample, times),
            other => other.inputs().into_iter().flat_map(|input| self.sources_of(input, times)).collect(),
        }
    }

    fn is_open(&self, node: usize, time: i64) -> bool {
        match self.model.nodes[node] {
            Node::Gate { from, to, .. } if !(from..to).contains(&time) => false,
            Node::Or { a, b } => self.is_open(a, time) || self.is_open(b, time),
            Node::Adder { sample, .. } => self.is_open(sample, time),
            other => other.inputs().into_iter().all(|input| self.is_open(input, time)),
        }
    }

    fn is_course(&self, node: usize) -> bool {
        match self.model.nodes[node] {
            Node::Source { course, .. } => course,
            Node::Adder { .. } | Node::Constant { .. } => false,
            other => other.inputs().into_iter().any(|input| self.is_course(input)),
        }
    }

    fn cached(&self, sink: usize, moment: Moment) -> Option<f64> {
        self.emitted[sink].iter().find(|token| token.covers(moment)).map(|token| (token.value)(self, moment))
    }

    fn resolve(&self, actuator: usize, moment: Moment, write: impl Fn(usize) -> Option<f64>) -> Option<f64> {
        let weight = |sink: usize| match self.model.nodes[sink] {
            Node::Sink { weight: Weight::Fixed(weight), .. } => weight,
            Node::Sink { weight: Weight::Of(saw), .. } => self.value(saw, moment),
            _ => unreachable!(),
        };
        let mut writes: Vec<_> =
            self.writers(actuator).into_iter().filter_map(|sink| Some((weight(sink), write(sink)?))).collect();
        // A sink's priority is its index.
        let (_, highest) = *writes.last()?;
        writes.sort_by(|a, b| a.partial_cmp(b).unwrap());
        let sum: f64 = writes.iter().map(|(weight, value)| weight * value).sum();
        Some(match self.model.actuators[actuator] {
            Actuator::Slot { resolver: Resolver::Sum, .. } => sum,
            Actuator::Slot { resolver: Resolver::Blend, .. } if writes.len() > 1 => {
                sum / writes.iter().map(|(weight, _)| weight).sum::<f64>()
            }
            _ => highest,
        })
    }

    fn value(&self, actuator: usize, moment: Moment) -> f64 {
        match self.model.actuators[actuator] {
            Actuator::Saw { period } => saw(period, moment),
            Actuator::Slot { .. } => self
                .resolve(actuator, moment, |sink| self.cached(sink, moment))
                .unwrap_or_else(|| self.unwritten(actuator, moment)),
            Actuator::Filter { step, continuous, .. } => {
                let cell = (1..).take_while(|&point| moment.has_reached(Time::from_millis(point * step))).count();
                let [from, to] = [cell, cell + 1].map(|point| Time::from_millis(point as i64 * step));
                match (&self.samples[actuator][cell..], Interval::new(from, to).fraction(moment.time())) {
                    (&[_, next, ..], 1.0) if continuous => next,
                    (&[last, next, ..], fraction) if continuous => last + fraction * (next - last),
                    (samples, _) => samples[0],
                }
            }
        }
    }

    fn unwritten(&self, actuator: usize, moment: Moment) -> f64 {
        if let Actuator::Slot { initial, resets: true, .. } = self.model.actuators[actuator] {
            return initial;
        }
        let ends = self.writers(actuator).into_iter().flat_map(|sink| self.emitted[sink].iter().map(|token| token.to));
        let last = ends.filter(|&end| moment.has_reached(Time::from_millis(end))).max();
        last.map_or(self.committed[actuator], |end| self.value(actuator, before(end)))
    }
}

/// The settled instant at the end of the cycle.
impl Plain<'_> {
    fn settled(&self, actuator: usize) -> f64 {
        let Actuator::Slot { .. } = self.model.actuators[actuator] else { return self.value(actuator, at(self.end)) };
        let write = |sink| match self.is_open(sink, self.end) {
            true if self.is_live(sink) => Some(self.flow(sink)),
            true => self.cached(sink, before(self.end)),
            false => None,
        };
        self.resolve(actuator, at(self.end), write).unwrap_or_else(|| self.unwritten(actuator, at(self.end)))
    }

    /// Whether a node has a value at an instant, and not only over intervals.
    fn is_live(&self, node: usize) -> bool {
        match self.model.nodes[node] {
            Node::Source { course: false, .. } | Node::LastOf { .. } | Node::Mix { clocked: true, .. } => false,
            other => other.inputs().into_iter().all(|input| self.is_live(input)),
        }
    }

    fn flow(&self, node: usize) -> f64 {
        match self.model.nodes[node] {
            Node::Constant { value, .. } => value,
            Node::Source { actuator, .. } if self.lags(node) => {
                self.seen.lagged.set(true);
                self.committed[actuator]
            }
            Node::Source { actuator, .. } => self.settled(actuator),
            Node::Mix { a, b, .. } => 0.5 * self.flow(a) - 0.3 * self.flow(b),
            Node::Or { a, b } => self.flow(if self.is_open(b, self.end) { b } else { a }),
            other => self.flow(other.inputs()[0]),
        }
    }

    /// Whether a source is in an algebraic loop. One that reads at the commit breaks such a loop for the others.
    fn lags(&self, source: usize) -> bool {
        let reads_late =
            |source| matches!(self.model.actuators[self.read_by(source)], Actuator::Slot { at_commit: true, .. });
        returns_to(source, |other| {
            let writers = self.writers(self.read_by(other)).into_iter().filter(|&sink| self.is_live(sink));
            let sources = writers.flat_map(|sink| self.sources_of(sink, &[self.end]));
            sources.filter(|&next| reads_late(source) || !reads_late(next)).collect()
        })
    }
}
