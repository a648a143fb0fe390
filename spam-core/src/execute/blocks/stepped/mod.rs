//! The stepped block: one general step, for any agent.

mod open_loop;
mod pulses;
mod track;
mod view;

use crate::agent::{DynAgent, Log};
use crate::error::{AgentError, Error, guarded};
use crate::execute::context::Context;
use crate::execute::state::{Instance, Progress, Reader, Signals, State, Stopwatch};
use crate::plan::AgentId;
use crate::time::Time;

pub(super) use pulses::queue_looped_jumps;
pub(super) use track::{StepEnd, extend_track, jump_at_step_start};
pub(super) use view::Taken;
use view::View;

/// Takes an agent through `cx.sub_cycle`. If that is empty, it only settles there.
#[inline]
pub(super) fn advance(state: &mut State, cx: &Context<'_>, id: AgentId) -> Result<(), Error> {
    with_view(state, cx, id, |view, agent| view.take_steps(agent))
}

/// The same on any thread, for an agent whose `progress` has been moved out of the signals, to be [put back](put_back).
pub(super) fn advance_apart(
    reader: Reader<'_>,
    id: AgentId,
    instance: &mut Instance,
    progress: &mut Progress,
    stopwatch: Option<&Stopwatch>,
) -> Result<(), Error> {
    run(reader, id, instance, progress, stopwatch, |view, agent| view.take_steps(agent))
}

/// Records a step that an agent has taken in a direct block.
pub(super) fn end_step(state: &mut State, cx: &Context<'_>, id: AgentId, taken: Taken) -> Result<(), Error> {
    with_view(state, cx, id, |view, agent| view.end_step(agent, taken, view.plan.controls_its_steps()))
}

/// Notes how accurate such a step has been, if the agent is in an open loop.
pub(super) fn review_step(state: &mut State, cx: &Context<'_>, id: AgentId, taken: Taken) -> Result<(), Error> {
    with_view(state, cx, id, |view, _| view.review_step(taken.interval))
}

/// The latest end of a cycle in which an agent does not step. After that, its outputs need committed values again.
pub(super) fn next_arrival(signals: &Signals, cx: &Context<'_>, id: AgentId) -> Time {
    if cx.plan.agents[id].advances() { signals.progress[id].reached - cx.plan.longest_cycle } else { Time::FOREVER }
}

pub(super) fn next_wake(signals: &Signals, cx: &Context<'_>, id: AgentId) -> Time {
    signals.progress[id].tracks.iter().map(|track| track.next_mark()).fold(next_arrival(signals, cx, id), Time::min)
}

#[inline(always)]
fn with_view(
    state: &mut State,
    cx: &Context<'_>,
    id: AgentId,
    work: impl FnOnce(&mut View<'_, '_>, &mut dyn DynAgent) -> Result<(), AgentError>,
) -> Result<(), Error> {
    let State { signals, agents, scratch } = state;
    let mut progress = std::mem::take(&mut signals.progress[id]);
    let reader = Reader::new(cx, signals, scratch);
    let outcome = run(reader, id, &mut agents.instances[id], &mut progress, agents.stopwatch.as_ref(), work);
    put_back(state, cx, id, progress);
    outcome
}

/// Runs `work` on an agent whose `progress` has been moved out of the signals, so that those can be borrowed for
/// reading.
#[inline(always)]
fn run(
    reader: Reader<'_>,
    id: AgentId,
    instance: &mut Instance,
    progress: &mut Progress,
    stopwatch: Option<&Stopwatch>,
    work: impl FnOnce(&mut View<'_, '_>, &mut dyn DynAgent) -> Result<(), AgentError>,
) -> Result<(), Error> {
    let (plan, began) = (&reader.cx.plan.agents[id], stopwatch.map(|stopwatch| stopwatch()));
    let Instance { agent, log, inaccuracy, .. } = instance;
    let outcome = guarded(|| work(&mut View::new(plan, reader, progress, log, inaccuracy), &mut **agent));
    instance.outputs_dirty = true;
    if let Some((stopwatch, began)) = stopwatch.zip(began) {
        instance.log.details.time += stopwatch().saturating_sub(began);
    }
    outcome.map_err(|cause| plan.blame(cause, progress.reached))
}

/// Returns an agent's `progress` to the signals, and notes its jumps, warnings and requests.
#[inline]
pub(super) fn put_back(state: &mut State, cx: &Context<'_>, id: AgentId, progress: Progress) {
    let Instance { log: Log { details, .. }, inaccuracy, .. } = &mut state.agents.instances[id];
    state.agents.has_inaccuracy |= inaccuracy.get().is_some_and(|it| it.is_due(cx.plan));
    details.note_jumps(&progress.tracks, cx.now());
    state.agents.has_requests |= progress.ends_run.is_some() || details.has_warnings();
    state.signals.progress[id] = progress;
}
