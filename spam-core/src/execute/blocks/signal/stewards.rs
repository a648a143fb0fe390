//! A steward's two operations in a cycle: caching what is written, and publishing what can be read.

use std::sync::OnceLock;

use crate::agent::Origin;
use crate::course::{MOST_PIECES, Marks, Order, locate, marks_of};
use crate::error::{AgentError, Error, guarded};
use crate::execute::context::Context;
use crate::execute::state::{Arrival, Closing, Reader, Signals, State};
use crate::plan::ActuatorId;
use crate::program::ReadMode;
use crate::time::{Moment, Time};

/// The writes stay in their channels, unresolved. Only their marks and gaps are gathered. `spare` is working space.
pub(super) fn cache(state: &mut State, cx: &Context<'_>, id: ActuatorId, spare: &mut Marks) -> Result<(), Error> {
    let (steward, signals) = (&cx.plan.stewards[id], &mut state.signals);
    signals.refresh_open_writers(cx, steward);
    if steward.actuator.carries_events() {
        for place in 0..signals.open_writers(cx, steward).len() {
            let sink = signals.open_writers(cx, steward)[place];
            if cx.schedule.read_modes[sink] == ReadMode::Direct {
                signals.post_events(cx, sink, Arrival::OnTime);
            }
        }
        return Ok(());
    }
    let mut marks = std::mem::take(&mut signals.caches[id].course.write_marks);
    marks.clear();
    marks.gather([(cx.interval.start(), signals.stewards[id].mark)]);
    let writers = signals.open_writers(cx, steward);
    // The node that feeds a closed sink may not have fired.
    for &sink in writers.iter().filter(|&&sink| cx.plan.nodes[sink].windows.meet(cx.interval)) {
        let attributes = cx.plan.attributes(steward, sink).map(|attribute| &signals.caches[attribute].course.marks);
        marks.gather(
            attributes
                .chain([&signals.channel(cx.plan.nodes[sink].inputs[0]).marks])
                .flat_map(|it| it.within(cx.sub_cycle)),
        );
    }
    marks.normalise(cx.sub_cycle);
    let is_driven = |attribute: ActuatorId| cx.plan.stewards[attribute].demand.constant.is_none();
    if steward.blends() && writers.iter().flat_map(|&sink| cx.plan.attributes(steward, sink)).any(is_driven) {
        mark_fades(&mut state.reader(cx), id, &mut marks, spare)?;
    }
    if cx.schedule.closes[id] {
        let mut closings = std::mem::take(&mut state.signals.caches[id].course.closings);
        find_closings(&mut state.reader(cx), id, &marks, &mut closings)?;
        state.signals.caches[id].course.closings = closings;
    }
    state.signals.caches[id].course.write_marks = marks;
    Ok(())
}

pub(super) fn publish(signals: &mut Signals, cx: &Context<'_>, id: ActuatorId) -> Result<(), Error> {
    let steward = &cx.plan.stewards[id];
    if steward.actuator.carries_events() {
        if steward.actuator.is_tracked() {
            // The events stay in the track until the cycle's end, since a loop may rewind their sender.
            let mut events = std::mem::take(&mut signals.caches[id].course.events);
            events.clone_from(&signals.stewards[id].extra.waiting_events);
            signals
                .track(steward)
                .events()
                .iter()
                .take_while(|event| event.time < cx.now())
                .for_each(|event| events.insert(event.clone()));
            signals.caches[id].course.events = events;
        }
        return Ok(());
    }
    let mut marks = std::mem::take(&mut signals.caches[id].course.marks);
    marks.clear();
    marks.gather([(cx.interval.start(), signals.stewards[id].mark)]);
    marks.gather(signals.caches[id].course.write_marks.within(cx.sub_cycle).take_while(|_| !steward.is_integrated));
    match steward.actuator.origin() {
        Origin::Steward => {}
        Origin::Track => marks.gather(signals.track(steward).marks().within(cx.sub_cycle)),
        Origin::Derived(_) => {
            marks.gather(cx.plan.followed(id).flat_map(|from| signals.caches[from].course.marks.within(cx.sub_cycle)))
        }
        Origin::Curve(curve) => {
            let found = guarded(|| {
                let mut found = marks_of(&**curve, cx.interval.start(), cx.now());
                marks.gather(found.by_ref().take(MOST_PIECES));
                let excess =
                    || AgentError::new(format_args!("it has more than {MOST_PIECES} jumps and corners in one cycle"));
                found.next().map_or(Ok(()), |_| Err(excess()))
            });
            found.map_err(|cause| steward.blame(cause, cx.interval.start()))?;
        }
    }
    marks.normalise(cx.sub_cycle);
    signals.caches[id].course.marks = marks;
    Ok(())
}

/// Finds where the writing stops in this part of the cycle, which can only be at one of its `marks`.
fn find_closings(
    reader: &mut Reader<'_>,
    id: ActuatorId,
    marks: &Marks,
    closings: &mut Vec<Closing>,
) -> Result<(), Error> {
    let (cx, start) = (reader.cx, reader.cx.sub_cycle.start());
    let is_first = start == cx.interval.start();
    closings.retain(|closing| !is_first && closing.time < start);
    let inside = marks.after(start).map(|(time, _)| time);
    for time in (!is_first)
        .then_some(start)
        .into_iter()
        .chain(inside)
        .chain((cx.sub_cycle.end() == cx.now()).then_some(cx.now()))
    {
        if time == cx.now() || !is_written(reader, id, Moment::at(time))? {
            closings.extend(last_write_before(reader, id, time)?.map(|last| Closing {
                time,
                last,
                kept: OnceLock::new(),
            }));
        }
    }
    Ok(())
}

/// Marks a jump wherever a blend's total weight becomes zero or non-zero between two marks.
fn mark_fades(reader: &mut Reader<'_>, id: ActuatorId, marks: &mut Marks, fades: &mut Marks) -> Result<(), Error> {
    let whole = reader.cx.sub_cycle;
    fades.clear();
    for part in marks.smooth_parts(whole).filter(|part| !part.is_empty()) {
        locate(part, &mut |time| is_written(reader, id, Moment::at(time)), &mut |time, _| {
            if time > part.start() {
                fades.insert(time, Order::JUMP);
            }
            Ok(())
        })?;
    }
    marks.gather(fades.within(whole));
    marks.normalise(whole);
    Ok(())
}

/// Whether there is a write, without computing it.
fn is_written(reader: &mut Reader<'_>, id: ActuatorId, moment: Moment) -> Result<bool, Error> {
    let (cx, signals, steward) = (reader.cx, reader.signals, &reader.cx.plan.stewards[id]);
    let mut total = signals.stewards[id].outside_claims().count() as f64;
    for node in signals.open_writers(cx, steward).iter().map(|&sink| &cx.plan.nodes[sink]) {
        if signals.channel(node.inputs[0]).token_at(moment).is_some() {
            total += match node.weight().actuator {
                _ if !steward.blends() => 1.0,
                Some(weight) => reader.actuator(weight, moment)?.get().unwrap_or(0.0),
                None => node.weight().first,
            };
        }
    }
    Ok(total != 0.0)
}

/// The last moment before `time` with a write. A blend whose weight fades to zero at `time` has no left limit, so the
/// tick before is tried too.
pub(super) fn last_write_before(reader: &mut Reader<'_>, id: ActuatorId, time: Time) -> Result<Option<Moment>, Error> {
    let nudged = reader.cx.plan.stewards[id].blends().then_some(Moment::at(time - Time::TICK));
    for moment in [Moment::before(time)].into_iter().chain(nudged) {
        if is_written(reader, id, moment)? {
            return Ok(Some(moment));
        }
    }
    Ok(None)
}
