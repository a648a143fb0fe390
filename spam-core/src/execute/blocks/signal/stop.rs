//! Finding the instant at which the run ends.

use crate::course::locate;
use crate::error::Error;
use crate::execute::context::Context;
use crate::execute::state::{Reader, State};
use crate::plan::ActuatorId;
use crate::time::{Moment, Time};
use crate::value::Value;

/// The first instant strictly inside the cycle at which a stop condition is met. The cycle's end is checked when it is
/// settled.
pub(crate) fn find_stop(state: &mut State, cx: &Context<'_>) -> Result<Option<Time>, Error> {
    let mut first = None;
    for &id in cx.plan.stops.iter().filter(|_| cx.may_stop) {
        first = first.into_iter().chain(first_met(&mut state.reader(cx), id)?).min();
    }
    // The cycle's start is already committed, so what has happened just after it ends the run a tick later.
    Ok(first.map(|time| time.max(cx.interval.start() + Time::TICK)).filter(|&time| time < cx.now()))
}

fn first_met(reader: &mut Reader<'_>, id: ActuatorId) -> Result<Option<Time>, Error> {
    let (cx, cache) = (reader.cx, &reader.signals.caches[id].course);
    if cx.plan.stewards[id].actuator.carries_events() {
        return Ok(cache.events.iter().next().map(|event| event.time));
    }
    let mut first = None;
    for part in cache.marks.smooth_parts(cx.interval) {
        locate(part, &mut |time| reader.actuator(id, Moment::at(time)), &mut |time, value: &Value| {
            first = first.or((*value == Value::Flag(true)).then_some(time));
            Ok(())
        })?;
        if first.is_some() {
            break;
        }
    }
    Ok(first)
}
