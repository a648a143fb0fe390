//! When a node or a steward next has work.
//!
//! A value that changes even while its steward sleeps, such as a curve, is not stored. It is computed when it is read.

use crate::agent::Origin;
use crate::course::Order;
use crate::error::guarded;
use crate::execute::context::Context;
use crate::execute::state::Signals;
use crate::plan::{ActuatorId, AgentId, NodeId};
use crate::program::Subject;
use crate::time::Time;

/// The wake time of a subject that cannot sleep.
const BUSY: Time = Time::EARLIEST;

/// By agent: the latest end of a cycle in which it does not step.
type Arrival<'a> = &'a dyn Fn(AgentId) -> Time;

pub(crate) fn next_wake(signals: &Signals, cx: &Context<'_>, subject: Subject, arrival: Arrival<'_>) -> Time {
    match subject {
        Subject::Node(id) => next_opening(cx, id),
        Subject::Writes(id) => next_write(signals, cx, id, arrival),
        Subject::Value(id) => next_change(signals, cx, id, arrival),
        Subject::Course(id) => {
            // A course sleeps until it is next read. While it has readers, it can still sleep until it changes.
            let read =
                cx.plan.stewards[id].demand.gated_reads.as_ref().map_or(BUSY, |reads| reads.next_touch(cx.now()));
            if read > cx.now() || !Subject::Value(id).may_sleep(cx.plan) {
                read
            } else {
                next_change(signals, cx, id, arrival)
            }
        }
        Subject::Steps(_) | Subject::Arrival(_) => BUSY,
    }
}

/// Leaves a subject's state as the skipped operations would have left it.
pub(crate) fn fall_asleep(signals: &mut Signals, cx: &Context<'_>, subject: Subject) {
    match subject {
        Subject::Writes(id) | Subject::Value(id) if cx.plan.stewards[id].demand.alias.is_some() => {
            (signals.stewards[id].mark, signals.caches[id].discontinuity) = Default::default();
        }
        Subject::Value(id) => {
            let steward = &cx.plan.stewards[id];
            if steward.demand.is_lazy || (steward.actuator.is_tracked() && !signals.track(steward).is_flat()) {
                signals.stewards[id].forget();
            }
        }
        Subject::Course(id) => {
            if let Some(cache) = signals.caches[id].course.get_mut() {
                cache.marks.clear();
            }
        }
        _ => {}
    }
}

/// The first time, from this cycle's start on, at which a node is open.
fn next_opening(cx: &Context<'_>, id: NodeId) -> Time {
    cx.plan.nodes[id].windows.next_touch(cx.interval.start())
}

fn next_write(signals: &Signals, cx: &Context<'_>, id: ActuatorId, arrival: Arrival<'_>) -> Time {
    let (steward, state, cache) = (&cx.plan.stewards[id], &signals.stewards[id], &signals.caches[id]);
    let is_smooth = !steward.demand.needs_marks || cache.write_discontinuity.is_smooth();
    let was_unwritten = || is_smooth && cache.course.write_marks.is_empty() && cache.course.closings.is_empty();
    let written = match steward.demand.alias {
        _ if state.is_claimed() => return BUSY,
        Some(_) => Time::FOREVER,
        None if state.written || !was_unwritten() => return BUSY,
        None => signals
            .open_writers(cx, steward)
            .iter()
            .map(|&sink| next_opening(cx, sink))
            .fold(signals.next_opening(steward), Time::min),
    };
    let is_wanted = |&agent: &AgentId| match steward.actuator.is_tracked() {
        // A state's port must be told, at the agent's next step, that nothing writes it any more.
        true => signals.progress[agent].reached != cx.now(),
        false => {
            cx.plan.agents[agent].abilities().has_hooks
                || (steward.demand.needs_marks && steward.demand.alias.is_some())
        }
    };
    let waiting = steward.agent.filter(|_| steward.actuator.is_loaded()).filter(is_wanted);
    waiting.map_or(written, |agent| written.min(arrival(agent)))
}

fn next_change(signals: &Signals, cx: &Context<'_>, id: ActuatorId, arrival: Arrival<'_>) -> Time {
    let (steward, state, cache) = (&cx.plan.stewards[id], &signals.stewards[id], &signals.caches[id]);
    let written = next_write(signals, cx, id, arrival);
    if steward.demand.alias.is_some() || written <= cx.now() {
        return written;
    }
    let is_marked = steward.demand.needs_marks && (state.mark != Order::SMOOTH || !cache.discontinuity.is_smooth());
    let has_events =
        !(cache.course.events.is_empty() && cache.course.counted.is_empty() && state.extra.waiting_events.is_empty())
            || state.extra.events_since_row > 0;
    written.min(match (steward.actuator.origin(), steward.agent) {
        _ if is_marked || has_events || !cache.course.marks.is_empty() => BUSY,
        (Origin::Track, Some(agent)) => {
            let track = signals.track(steward);
            arrival(agent).min(track.next_mark()).min(track.events().next_time())
        }
        (Origin::Curve(curve), _) => {
            guarded(|| Ok(curve.next_mark(cx.now()).map_or(Time::FOREVER, |(time, _)| time))).unwrap_or(BUSY)
        }
        _ => Time::FOREVER,
    })
}
