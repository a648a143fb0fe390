//! The end of a cycle: what has to outlast it is taken from its channels.

use super::SignalBlock;
use super::stewards::last_write_before;
use crate::course::Event;
use crate::error::Error;
use crate::execute::context::Context;
use crate::execute::state::{Arrival, Signals, State};
use crate::node::{Memory, Payload};
use crate::plan::{ActuatorId, NodeId};
use crate::program::EndOp;
use crate::steward::StewardState;
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

impl SignalBlock {
    pub(crate) fn end_cycle(&mut self, state: &mut State, cx: &Context<'_>, ops: &[EndOp]) -> Result<(), Error> {
        self.samples.clear();
        let mut kept = 0;
        for &op in ops {
            match op {
                EndOp::LateSink(sink) => hand_over(state, cx, sink)?,
                EndOp::Keep(id) => kept += usize::from(self.keep(state, cx, id, kept)?),
                EndOp::Record(node) => self.record(state, cx, node)?,
                EndOp::Previous(id) => note_previous(&mut state.signals, cx, id)?,
                EndOp::Count(id) => count_events(&mut state.signals, cx, id),
            }
        }
        // Computing one of these values may read another, so none is stored until all are computed.
        self.samples.drain(..).for_each(|(node, sample)| state.signals.nodes[node].memory.past_mut().held = sample);
        self.kept[..kept].iter_mut().for_each(|(id, last)| state.signals.stewards[*id].adopt(last));
        Ok(())
    }

    /// Buffers a steward's last write of the cycle in `self.kept[place]`. Returns whether there was one.
    fn keep(&mut self, state: &mut State, cx: &Context<'_>, id: ActuatorId, place: usize) -> Result<bool, Error> {
        let mut reader = state.reader(cx);
        let closings = &reader.signals.caches[id].course.closings;
        let passed = closings.partition_point(|closing| closing.time <= cx.now());
        // A stop may have ended the cycle before some of the closings that were found.
        let open = if passed < closings.len() { last_write_before(&mut reader, id, cx.now())? } else { None };
        let Some(last) = open.or(closings[..passed].last().map(|closing| closing.last)) else { return Ok(false) };
        let writes = reader.writes(id, last)?;
        if place == self.kept.len() {
            self.kept.push((id, StewardState::default()));
        }
        self.kept[place].0 = id;
        Ok(writes.commit(&mut self.kept[place].1, &mut state.scratch.claims, last.time()))
    }

    /// Adds `cx.sub_cycle` of the source's course to a delay's history, or takes a sampler's last value.
    pub(crate) fn record(&mut self, state: &mut State, cx: &Context<'_>, id: NodeId) -> Result<(), Error> {
        let (node, clock) = (&cx.plan.nodes[id], &cx.plan.clock);
        let recall = node.recall().expect("only such a node records");
        if recall.delay == Time::ZERO {
            self.samples.extend(state.reader(cx).node(id, Moment::before(cx.now()))?.map(|sample| (id, sample)));
            return Ok(());
        }
        // A loop may yet take its sub-cycle back.
        if cx.solving.is_none() && prolong_constant(&mut state.signals, cx, id) {
            return Ok(());
        }
        let past = &state.signals.nodes[id].memory.past().track;
        let unrecorded =
            Interval::new(past.end().unwrap_or(clock.start()).max(cx.sub_cycle.start()), cx.sub_cycle.end());
        // The course may be read through this very node, so it is copied elsewhere first.
        self.track.restart(past.latest.clone());
        if node.payload != Payload::Events && !unrecorded.is_empty() {
            state.reader(cx).copy_course(node.read(), unrecorded, &mut self.track)?;
        }
        let Signals { nodes, caches, .. } = &mut state.signals;
        let past = nodes[id].memory.past_mut();
        if self.track.end().is_some() {
            past.track.append(&self.track, unrecorded, Time::ZERO);
            self.track.marks().iter().for_each(|(time, order)| past.track.mark(time, order));
        }
        if cx.solving.is_none() {
            let events = caches[node.read()].course.events.iter().filter(|_| node.payload == Payload::Events);
            events.for_each(|event| past.track.events_mut().insert(recall.delayed(event)));
            recall.retire(past, cx.interval, clock);
        }
        Ok(())
    }
}

/// A delay keeps a constant once, for as long as that has no mark and does not change. Returns whether the cycle is recorded so.
fn prolong_constant(signals: &mut Signals, cx: &Context<'_>, delay: NodeId) -> bool {
    let (source, Signals { nodes, stewards, caches, .. }) = (cx.plan.nodes[delay].read(), signals);
    let is_constant = cx.plan.stewards[source].demand.constant.is_some() && caches[source].course.marks.is_empty();
    let value = stewards[source].committed.get().filter(|_| is_constant);
    value.is_some_and(|value| nodes[delay].memory.past_mut().track.prolong(cx.sub_cycle, value))
}

fn hand_over(state: &mut State, cx: &Context<'_>, sink: NodeId) -> Result<(), Error> {
    let node = &cx.plan.nodes[sink];
    if node.payload == Payload::Events {
        state.signals.post_events(cx, sink, Arrival::Late);
        return Ok(());
    }
    let last = node.windows.is_open(cx.now()).then(|| state.reader(cx).node(node.inputs[0], Moment::before(cx.now())));
    state.signals.nodes[sink].memory = last.transpose()?.flatten().map_or(Memory::Nothing, Memory::LastWrite);
    Ok(())
}

fn note_previous(signals: &mut Signals, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
    if let Some(estimate) = signals.caches[id].course.get_mut().and_then(|cache| cache.estimate.take()) {
        signals.stewards[id].extra.previous = Some(estimate);
    } else if cx.plan.stewards[id].is_wanted(cx.interval.start(), &cx.plan.clock) {
        signals.stewards[id].extra.previous = Some(signals.committed(cx, id)?);
    }
    Ok(())
}

/// Counts the cycle's events. An output's events at the cycle's very end count now, since their effect already shows,
/// but they wait to be read.
fn count_events(signals: &mut Signals, cx: &Context<'_>, id: ActuatorId) {
    let (steward, now) = (&cx.plan.stewards[id], cx.now());
    let last_row = cx.plan.clock.rows_inside_cycles().map(|grid| grid.cell(now - Time::TICK).start());
    let last_row =
        last_row.filter(|&time| time > cx.interval.start() || (time == cx.interval.start() && !cx.follows_commit));
    let mut since_row = signals.events_in_row(cx, id, last_row, now);
    let Signals { caches, stewards, progress, .. } = signals;
    let (cache, state) = (&mut *caches[id].course, &mut stewards[id]);
    if cx.follows_commit {
        cache.counted.clear();
    }
    match steward.owner().filter(|_| steward.actuator.is_tracked()) {
        Some((agent, position)) => {
            cache.events.clear();
            state.extra.waiting_events.clear();
            while let Some(event) = progress[agent].tracks[position].events_mut().pop_by(now) {
                if event.time == now {
                    state.extra.waiting_events.insert(event.clone());
                }
                cache.counted.insert(event);
            }
        }
        None => {
            std::iter::from_fn(|| cache.events.pop_by(cx.last_counted())).for_each(|event| cache.counted.insert(event));
            cache.events.clear();
            while let Some(event) = cache.late.pop_by(cx.last_counted()) {
                cache.counted.insert(event);
                since_row += 1;
            }
            cache.late.clear();
        }
    }
    state.extra.events_since_row = since_row;
    state.set(Value::Integer(cache.counted.iter().len() as i64));
}

/// Adds one more to the events that have been counted, at the cycle's very end.
pub(crate) fn count_event_at_end(signals: &mut Signals, cx: &Context<'_>, id: ActuatorId, event: Event) {
    let (counted, state) = (&mut signals.caches[id].course.counted, &mut signals.stewards[id]);
    if cx.plan.stewards[id].actuator.is_tracked() {
        state.extra.waiting_events.insert(event.clone());
    }
    counted.insert(event);
    state.extra.events_since_row += 1;
    state.set(Value::Integer(counted.iter().len() as i64));
}
