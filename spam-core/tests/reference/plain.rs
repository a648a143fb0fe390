//! The evaluator of the paper's §4.1 and §4.2, one token at a time. It compiles no schedule: a read that cannot be
//! answered yet is deferred.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use spam_core::{Interval, Moment, Time};

use crate::model::{Actuator, CYCLE, Event, LATTICE, Model, Node, Resolver, STOP, Weight, saw};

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
    phantom: bool,
    pub(crate) lagged: Cell<bool>,
    /// The manual does not say what lags in these loops of variables: one through a sampling link, one through a delay
    /// at the start, and one through both a delay and a read at the commit.
    undefined: Cell<bool>,
    /// Where a short delay in a loop has gone over from the past to its forecast. That jump has no mark.
    pub(crate) unmarked_jumps: Vec<Moment>,
    /// A delay was read exactly at such a jump, where its polynomials may give either side.
    read_unmarked_jump: Cell<bool>,
    pub(crate) looped_event: bool,
    pub(crate) delayed_event: bool,
    pub(crate) mapped_event: bool,
    /// An event came while its link was closed.
    pub(crate) gated_event: bool,
    /// An event started a step in the middle of a cycle.
    pub(crate) cutting_event: bool,
    /// An event waited for a point of its receiver's grid.
    pub(crate) waiting_event: bool,
}

impl Seen {
    /// Whether the manual fixes the result, so that the two evaluators must agree.
    pub(crate) fn is_comparable(&self) -> bool {
        !(self.phantom || self.undefined.get() || self.read_unmarked_jump.get())
    }
}

/// What a delay may read of an earlier cycle.
struct PastCycle {
    end: i64,
    committed: Vec<f64>,
    emitted: Vec<Vec<Token>>,
}

#[derive(Clone, Default)]
struct RelayState {
    /// The end of each step so far, and the output from then on.
    outputs: Vec<(i64, f64)>,
    /// Not yet delivered.
    received: Vec<Event>,
    /// Since the start.
    sent: Vec<Event>,
}

pub(crate) struct Plain<'a> {
    model: &'a Model,
    start: i64,
    end: i64,
    /// By actuator.
    pub(crate) committed: Vec<f64>,
    /// By actuator: a filter's value at each point of its grid that it has reached.
    samples: Vec<Vec<f64>>,
    /// By actuator.
    relays: Vec<RelayState>,
    past: Vec<PastCycle>,
    /// The values at the start, by actuator.
    first: Vec<f64>,
    /// Event links in a loop, which deliver when all agents have advanced.
    postponed: Vec<usize>,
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
            Actuator::Relay(_) => 0.0,
        };
        let committed: Vec<_> = model.actuators.iter().map(initial).collect();
        let (samples, emitted) =
            (committed.iter().map(|&value| vec![value]).collect(), vec![vec![]; model.nodes.len()]);
        let relays = vec![RelayState { outputs: vec![(0, 0.0)], ..RelayState::default() }; committed.len()];
        let mut plain = Self {
            model,
            start: 0,
            end: 0,
            committed,
            samples,
            relays,
            past: Vec::new(),
            first: Vec::new(),
            postponed: Vec::new(),
            emitted,
            travelling: VecDeque::default(),
            arrived: Vec::new(),
            deferred: Default::default(),
            seen: Seen::default(),
        };
        plain.commit();
        plain.first = plain.committed.clone();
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
        std::mem::take(&mut self.postponed).into_iter().for_each(|link| self.carry_events(link));
        let cycle = PastCycle { end: self.end, committed: self.committed.clone(), emitted: self.emitted.clone() };
        self.commit();
        self.past.push(cycle);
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
            Node::Recall { delay: CYCLE.., .. } => vec![Token { value: self.recalled(node, false), ..token }],
            Node::EventLink { delay: CYCLE.., .. } => return self.carry_events(node),
            Node::Source { .. } | Node::Recall { .. } | Node::EventLink { .. } => {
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
        let course: Course = match self.model.nodes[source] {
            Node::EventLink { .. } => return self.carry_events(source),
            Node::Recall { .. } => self.recalled(source, false),
            _ => Rc::new(move |plain, moment| plain.visible(actuator, moment)),
        };
        let value = if self.is_course(source) { course } else { held(course(self, at(token.from))) };
        self.emit(source, Token { value, ..token });
    }

    fn forecast_loops(&mut self) {
        let waits_for = |source| self.awaited(self.read_by(source));
        let (looped, rest): (Vec<_>, _) =
            self.deferred.iter().cloned().partition(|&(source, _)| returns_to(source, waits_for));
        let is_phantom = looped.iter().any(|&(source, _)| self.is_in_phantom_loop(source));
        self.seen.phantom |= is_phantom;
        assert!(!looped.is_empty(), "everything waits, but nothing for itself");
        // Events go first, since they lose nothing by waiting. That may leave no loop to forecast.
        let is_event_link = |source: &usize| matches!(self.model.nodes[*source], Node::EventLink { .. });
        let links: Vec<_> = looped.iter().map(|&(source, _)| source).filter(is_event_link).collect();
        if !links.is_empty() {
            self.deferred.retain(|(source, _)| !links.contains(source));
            return self.postponed.extend(links);
        }
        (self.deferred, self.seen.forecast) = (rest, true);
        for (source, token) in looped {
            match self.model.nodes[source] {
                Node::Recall { delay, .. } => {
                    self.seen.unmarked_jumps.extend((delay > 0).then(|| at(self.start + delay)));
                    self.emit(source, Token { value: self.recalled(source, true), ..token });
                }
                _ => self.emit(source, Token { value: held(self.committed[self.read_by(source)]), ..token }),
            }
        }
    }

    /// Whether a writer that the source waits for leads back to it in this cycle, but at no single time.
    fn is_in_phantom_loop(&self, source: usize) -> bool {
        let times: Vec<_> = (self.start..self.end).step_by(LATTICE as usize).collect();
        self.awaited_writers(self.read_by(source)).into_iter().any(|writer| {
            let leads_back = |times: &[i64]| {
                returns_to(source, |other| match other == source {
                    true => self.deferred_sources_of(writer, times),
                    false => self.awaited_at(self.read_by(other), times),
                })
            };
            leads_back(&times) && !times.chunks(1).any(leads_back)
        })
    }

    fn advance(&mut self, actuator: usize) {
        self.advance_relay(actuator);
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

/// The point of a grid at or before `moment`.
fn last_point(step: i64, moment: Moment) -> i64 {
    step * (1..).take_while(|&point| moment.has_reached(Time::from_millis(point * step))).count() as i64
}

/// Delays and sampling.
impl Plain<'_> {
    /// The values at the start of the cycle that `moment` is in, and that cycle's tokens.
    fn cycle_at(&self, moment: Moment) -> (&[f64], &[Vec<Token>]) {
        match self.past.iter().find(|cycle| !moment.has_reached(Time::from_millis(cycle.end))) {
            Some(cycle) => (&cycle.committed, &cycle.emitted),
            None => (&self.committed, &self.emitted),
        }
    }

    /// A recall's course in this cycle. If it `is_forecast`, what it reads of this cycle is the committed value.
    fn recalled(&self, node: usize, is_forecast: bool) -> Course {
        let Node::Recall { actuator, delay, every } = self.model.nodes[node] else { unreachable!() };
        let (start, committed) = (self.start, self.committed[actuator]);
        Rc::new(move |plain, moment| {
            let point = every.map(|every| last_point(every, moment));
            let then = point.map_or(moment, at).shifted(Time::from_millis(-delay));
            let is_slot = matches!(plain.model.actuators[actuator], Actuator::Slot { .. });
            if delay > 0 && is_slot && plain.seen.unmarked_jumps.contains(&then) {
                plain.seen.read_unmarked_jump.set(true);
            }
            match point {
                Some(point) if delay == 0 && point % CYCLE == 0 => plain.cycle_at(then).0[actuator],
                Some(point) if delay == 0 && point < start => plain.cached(node, then).unwrap(),
                _ if !then.has_reached(Time::ZERO) => plain.first[actuator],
                _ if is_forecast && then.has_reached(Time::from_millis(start)) => committed,
                _ => plain.visible(actuator, then),
            }
        })
    }

    /// Whether a delay has read a course that is not piecewise constant. All jumps are on whole milliseconds.
    pub(crate) fn has_delayed_a_slope(&self) -> bool {
        self.model.nodes.iter().any(|&node| {
            let Node::Recall { actuator, delay: 1.., .. } = node else { return false };
            (0..STOP).any(|time| self.visible(actuator, at(time)) != self.visible(actuator, before(time + 1)))
        })
    }
}

/// Events.
impl Plain<'_> {
    /// Hands over the events that come out of a link's delay in this cycle.
    fn carry_events(&mut self, link: usize) {
        let Node::EventLink { sender, receiver, delay, maps, .. } = self.model.nodes[link] else { unreachable!() };
        for Event { time, value } in self.relays[sender].sent.clone() {
            let time = time + delay;
            if !(self.start..self.end).contains(&time) {
                continue;
            }
            if !self.is_open(link, time) {
                self.seen.gated_event = true;
                continue;
            }
            self.seen.delayed_event |= delay > 0;
            self.seen.mapped_event |= maps;
            self.relays[receiver].received.push(Event { time, value: if maps { 2 * value + time } else { value } });
        }
    }

    fn advance_relay(&mut self, actuator: usize) {
        let Actuator::Relay(rule) = self.model.actuators[actuator] else { return };
        while let Some(&(start, mut x)) = self.relays[actuator].outputs.last().filter(|&&(start, _)| start < self.end) {
            let u = self.model.input_of(actuator).map_or(0.0, |input| self.value(input, at(start)));
            let relay = &mut self.relays[actuator];
            let due: Vec<_> = relay.received.extract_if(.., |event| event.time <= start).collect();
            let next_event = relay.received.iter().map(|event| event.time).fold(self.end, i64::min);
            let end = rule.step.map_or(next_event, |step| start + step);
            let is_late = due.iter().any(|event| event.time < start);
            self.seen.cutting_event |= rule.step.is_none() && end < self.end;
            self.seen.waiting_event |= rule.step.is_some() && is_late;
            self.seen.looped_event |= rule.step.is_none() && is_late;
            relay.sent.extend(rule.advance(&mut x, u, start..end, &due));
            relay.outputs.push((end, x));
        }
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
        match self.model.nodes[source] {
            Node::Source { actuator, .. } | Node::Recall { actuator, .. } => actuator,
            Node::EventLink { sender, .. } => sender,
            _ => unreachable!(),
        }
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
        self.awaited_writers(actuator).into_iter().flat_map(|sink| self.deferred_sources_of(sink, times)).collect()
    }

    /// The sinks and event links that must have written before this actuator's steward knows.
    fn awaited_writers(&self, actuator: usize) -> Vec<usize> {
        match self.model.actuators[actuator] {
            Actuator::Slot { at_commit: false, .. } => self.writers(actuator),
            Actuator::Filter { .. } => self.writers(actuator - 1),
            Actuator::Relay(_) => {
                let links = (0..self.model.nodes.len()).filter(
                    |&node| matches!(self.model.nodes[node], Node::EventLink { receiver, .. } if receiver == actuator),
                );
                self.model.input_of(actuator).into_iter().flat_map(|input| self.writers(input)).chain(links).collect()
            }
            _ => vec![],
        }
    }

    fn deferred_sources_of(&self, sink: usize, times: &[i64]) -> Vec<usize> {
        let mut sources = self.sources_of(sink, times);
        sources.retain(|source| self.deferred.iter().any(|(deferred, _)| deferred == source));
        sources
    }

    /// The sources that feed a node by way of nodes that are open at one of these times.
    fn sources_of(&self, node: usize, times: &[i64]) -> Vec<usize> {
        match self.model.nodes[node] {
            _ if !times.iter().any(|&time| self.is_open(node, time)) => vec![],
            Node::Source { .. } | Node::Recall { .. } | Node::EventLink { .. } => vec![node],
            Node::Adder { sample, .. } => self.sources_of(sample, times),
            other => other.inputs().into_iter().flat_map(|input| self.sources_of(input, times)).collect(),
        }
    }

    fn is_open(&self, node: usize, time: i64) -> bool {
        match self.model.nodes[node] {
            Node::Gate { from, to, .. } | Node::EventLink { window: (from, to), .. } if !(from..to).contains(&time) => {
                false
            }
            Node::Or { a, b } => self.is_open(a, time) || self.is_open(b, time),
            Node::Adder { sample, .. } => self.is_open(sample, time),
            other => other.inputs().into_iter().all(|input| self.is_open(input, time)),
        }
    }

    fn is_course(&self, node: usize) -> bool {
        match self.model.nodes[node] {
            Node::Source { course, .. } => course,
            Node::Recall { .. } => true,
            Node::Adder { .. } | Node::Constant { .. } => false,
            other => other.inputs().into_iter().any(|input| self.is_course(input)),
        }
    }

    fn cached(&self, sink: usize, moment: Moment) -> Option<f64> {
        self.cycle_at(moment).1[sink].iter().find(|token| token.covers(moment)).map(|token| (token.value)(self, moment))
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

    /// What readers get.
    fn visible(&self, actuator: usize, moment: Moment) -> f64 {
        match self.model.actuators[actuator] {
            Actuator::Slot { at_commit: true, .. } => self.cycle_at(moment).0[actuator],
            _ => self.value(actuator, moment),
        }
    }

    fn value(&self, actuator: usize, moment: Moment) -> f64 {
        match self.model.actuators[actuator] {
            Actuator::Relay(_) => {
                let mut outputs = self.relays[actuator].outputs.iter();
                outputs.rfind(|&&(time, _)| moment.has_reached(Time::from_millis(time))).unwrap().1
            }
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
        let (committed, emitted) = self.cycle_at(moment);
        let ends = self.writers(actuator).into_iter().flat_map(|sink| emitted[sink].iter().map(|token| token.to));
        let last = ends.filter(|&end| moment.has_reached(Time::from_millis(end))).max();
        last.map_or(committed[actuator], |end| self.value(actuator, before(end)))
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
            Node::Recall { actuator, .. } if self.reads_the_present(node) && self.is_in_algebraic_loop(node) => {
                self.seen.undefined.set(true);
                self.committed[actuator]
            }
            Node::Recall { actuator, .. } if self.end == 0 => self.settled(actuator),
            Node::Recall { actuator, delay: 0, every: Some(every) } => match self.end % every {
                0 => self.settled(actuator),
                _ => self.cached(node, before(self.end)).unwrap(),
            },
            Node::Recall { .. } => self.recalled(node, false)(self, at(self.end)),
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

    /// Whether a source or a recall can depend at once on its actuator.
    fn reads_the_present(&self, source: usize) -> bool {
        self.end == 0 || !matches!(self.model.nodes[source], Node::Recall { delay: 1.., .. })
    }

    /// The sources on which this one depends at once.
    fn followed_by(&self, source: usize) -> Vec<usize> {
        self.live_sources_of(self.read_by(source)).into_iter().filter(|&next| self.reads_the_present(next)).collect()
    }

    /// The sources and recalls that write an actuator at this instant.
    fn live_sources_of(&self, actuator: usize) -> Vec<usize> {
        let writers = self.writers(actuator).into_iter().filter(|&sink| self.is_live(sink));
        writers.flat_map(|sink| self.sources_of(sink, &[self.end])).collect()
    }

    fn reads_late(&self, source: usize) -> bool {
        matches!(self.model.actuators[self.read_by(source)], Actuator::Slot { at_commit: true, .. })
    }

    fn is_in_algebraic_loop(&self, source: usize) -> bool {
        returns_to(source, |other| self.followed_by(other))
    }

    /// Whether a source is in an algebraic loop. One that reads at the commit breaks such a loop for the others.
    fn lags(&self, source: usize) -> bool {
        returns_to(source, |other| {
            self.followed_by(other)
                .into_iter()
                .filter(|&next| self.reads_late(source) || !self.reads_late(next))
                .collect()
        })
    }
}
