//! Marking where a node's formula jumps or kinks in this cycle.
//!
//! The inputs are fitted with polynomials, on which a [`Finder`] proves that no switch is missed. Each switch that it finds is
//! then moved to the tick at which the real inputs have it.

use std::collections::HashMap;

use crate::course::{Fit, MOST_PIECES, Order, Samples, Segment, Varying};
use crate::error::Error;
use crate::execute::context::Context;
use crate::execute::state::{Reader, State};
use crate::formula::Switching;
use crate::node::{Channel, Payload};
use crate::plan::NodeId;
use crate::tape::{Courses, Crossing, Finder, Need, NoHost, Slice, Switch, width};
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

/// How closely the inputs are fitted, unless a loop is being solved less closely.
const FIDELITY: f64 = 1e-10;
/// The search for a switch's real tick goes this many times as far in each round.
const WIDENING: i64 = 32;

/// Only code and buffers last from cycle to cycle.
#[derive(Default)]
pub(super) struct Locators(HashMap<NodeId, Locator>);

struct Locator {
    /// The formula on the fitted inputs, and on the real ones.
    fitted: Switching,
    real: Switching,
    varying: Vec<Varying>,
    slice: Slice,
    finder: Finder,
    segment: Segment,
    samples: Samples,
    /// Its marks, pulses and last mark so far.
    found: Channel,
    inputs: Vec<Value>,
}

impl Locators {
    /// Adds to the channel of a node that has fired. Where an input has no value the search ends, since a reader may never get
    /// that far.
    pub(super) fn mark(&mut self, state: &mut State, cx: &Context<'_>, id: NodeId) {
        let (locator, mut reader) = (self.0.entry(id).or_insert_with(|| Locator::new(cx, id)), state.reader(cx));
        let channel = reader.signals.channel(id);
        locator.found.clear();
        let open = channel.intervals().filter_map(|interval| interval.clip(cx.sub_cycle));
        _ = open
            .flat_map(|interval| channel.marks.smooth_parts(interval))
            .try_for_each(|part| locator.search(&mut reader, id, part));

        let channel = &mut state.signals.nodes[id].channel;
        std::mem::swap(&mut channel.pulses, &mut locator.found.pulses);
        channel.last_mark = locator.found.marks.at(cx.now());
        channel.marks.gather(locator.found.marks.iter());
        channel.marks.normalise(cx.sub_cycle);
    }
}

impl Locator {
    fn new(cx: &Context<'_>, id: NodeId) -> Self {
        let (node, mut varying, mut first) = (&cx.plan.nodes[id], Vec::new(), 0);
        let inputs = || node.inputs.iter().map(|&input| &cx.plan.nodes[input]);
        for input in inputs() {
            let fit = if input.ty.is_of_reals() { Fit::Value } else { Fit::Discrete };
            let parts = (first..first + width(&input.ty)).filter(|_| input.payload == Payload::Course);
            varying.extend(parts.map(|index| Varying { index, fit }));
            first += width(&input.ty);
        }
        let formula = node.formula().expect("only a formula has switches");
        let [fitted, real] = [(); 2].map(|()| formula.switching(inputs().map(|input| input.ty.clone())));
        Self {
            segment: Segment::new(fitted.parts().into()),
            fitted,
            real,
            varying,
            slice: Slice::default(),
            finder: Finder::default(),
            samples: Samples::default(),
            found: Channel::default(),
            inputs: Vec::new(),
        }
    }

    /// Searches a part in which the inputs are smooth.
    fn search(&mut self, reader: &mut Reader<'_>, id: NodeId, part: Interval) -> Result<(), Error> {
        let fidelity = reader.cx.solving.map_or(FIDELITY, |method| method.tolerance.max(FIDELITY));
        read_inputs(reader, id, Moment::at(part.start()), &mut self.inputs)?;
        self.fitted.load(&self.inputs, part.start());
        self.segment.begin(self.fitted.parts());
        self.update();
        let (mut time, mut last) = (part.start(), part.start());
        while time < part.end() && self.found.marks.len() < MOST_PIECES {
            let Self { segment, varying, samples, real, inputs, .. } = self;
            segment.fit(Interval::new(time, part.end()), varying, fidelity, samples, |moment, parts| {
                read_inputs(reader, id, moment, inputs)?;
                real.load(inputs, moment.time());
                parts.copy_from_slice(real.parts());
                Ok::<_, Error>(())
            })?;
            while let Some(crossing) = self.next_crossing(time).filter(|_| self.found.marks.len() < MOST_PIECES) {
                last = self.cross(reader, id, crossing, Interval::new(last, part.end()))?;
                time = crossing.time;
            }
            time = self.segment.interval.end();
        }
        Ok(())
    }

    /// Gives the fitted formula the modes of its leaves, and watches the switches that count under those.
    fn update(&mut self) {
        let frame = &mut self.fitted.frame;
        frame.update_all(&mut NoHost);
        if !self.slice.is_current(frame) {
            let tape = frame.tape.clone();
            self.slice.collect(frame, tape.roots.iter().map(|&root| (root, Need::Value)));
            self.finder.watch(frame, &self.slice.switches, std::iter::empty());
        }
    }

    /// The first crossing on the fitted inputs after `time`. The formula is left there, with its old modes.
    fn next_crossing(&mut self, time: Time) -> Option<Crossing> {
        let (courses, rest) = (
            Courses { imports: self.segment.piece(), ..Courses::default() },
            Interval::new(time, self.segment.interval.end()),
        );
        let crossing = self.finder.first_crossing(&mut self.fitted.frame, &mut NoHost, &courses, rest)?;
        self.fitted.load_courses(&courses, crossing.time);
        Some(crossing)
    }

    /// Marks a crossing whose real tick lies in `room`, and gives that tick.
    fn cross(
        &mut self,
        reader: &mut Reader<'_>,
        id: NodeId,
        crossing: Crossing,
        room: Interval,
    ) -> Result<Time, Error> {
        let tape = self.fitted.frame.tape.clone();
        let (kind, mode, _) = tape.switch(crossing.switch).expect("it is watched");
        let (old_mode, old_value) = (self.fitted.frame.get(mode), self.fitted.value());
        self.update();
        let (has_passed_zero, value) =
            (kind == Switch::Sign && old_mode * self.fitted.frame.get(mode) < 0.0, self.fitted.value());
        let order = match kind.jumps() && value != old_value {
            true => Order::JUMP,
            false if !value.ty().is_of_reals() => Order::SMOOTH,
            false if kind.is_smooth() => Order::APPROACH,
            false => Order::CORNER,
        };
        let pulse = (has_passed_zero && !crossing.is_pole && tape.equalities.contains(&crossing.switch))
            .then(|| self.fitted.value_in_mode(mode, 0.0))
            .filter(|it| *it != value && *it != old_value);
        if order == Order::SMOOTH && pulse.is_none() {
            return Ok(room.start());
        }
        let time = if self.varying.is_empty() || order == Order::APPROACH {
            crossing.time
        } else {
            first_tick(crossing.time, room, |time| {
                read_inputs(
                    reader,
                    id,
                    if time == room.end() { Moment::before(time) } else { Moment::at(time) },
                    &mut self.inputs,
                )?;
                self.real.load(&self.inputs, time);
                self.real.frame.update_all(&mut NoHost);
                Ok(self.real.frame.get(mode) != old_mode)
            })?
        };
        self.note(time, order, pulse, room);
        Ok(time)
    }

    fn note(&mut self, time: Time, order: Order, pulse: Option<Value>, room: Interval) {
        if let Some(value) = pulse {
            let time = time.min(room.end() - Time::TICK);
            self.found.pulses.retain(|&(earlier, _)| earlier < time);
            self.found.pulses.push((time, value));
            for edge in [time, time + Time::TICK] {
                self.found.marks.insert(edge, Order::JUMP);
            }
        } else if order == Order::JUMP {
            // A comparison passes through equality a tick before it changes, which is not a corner of its own.
            self.found.marks.remove_last((time - Time::TICK, Order::CORNER));
            self.found.marks.insert(time, order);
        } else if time > room.start() + Time::TICK {
            self.found.marks.insert(time, order);
        }
    }
}

fn read_inputs(reader: &mut Reader<'_>, id: NodeId, moment: Moment, values: &mut Vec<Value>) -> Result<(), Error> {
    values.clear();
    for &input in &reader.cx.plan.nodes[id].inputs {
        values.push(reader.node(input, moment)?.unwrap_or_else(|| reader.cx.plan.nodes[input].ty.sample()));
    }
    Ok(())
}

/// The tick near `guess` at which something `has_changed`, after the start of `room` and up to its end. If there is none, the guess.
fn first_tick(
    guess: Time,
    room: Interval,
    mut has_changed: impl FnMut(Time) -> Result<bool, Error>,
) -> Result<Time, Error> {
    let (mut near, mut reach) = (guess.max(room.start()), Time::TICK);
    let is_late = has_changed(near)?;
    let far = loop {
        let far = if is_late { (near - reach).max(room.start()) } else { (near + reach).min(room.end()) };
        if far == near {
            return Ok(guess.max(room.start()));
        }
        if has_changed(far)? != is_late {
            break far;
        }
        (near, reach) = (far, reach * WIDENING);
    };
    let (mut before, mut after) = (near.min(far), near.max(far));
    while after - before > Time::TICK {
        let middle = before.halfway_to(after);
        if has_changed(middle)? { after = middle } else { before = middle }
    }
    Ok(after)
}
