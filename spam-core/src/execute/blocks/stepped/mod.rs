//! The stepped block: one general step, for any agent.

mod threads;
mod track;
mod view;

use crate::agent::DynAgent;
use crate::error::{AgentError, Error, guarded};
use crate::execute::context::Context;
use crate::execute::stack::SHALLOW;
use crate::execute::state::{Instance, Progress, Reader, Signals, State, Stopwatch};
use crate::plan::AgentId;
use crate::time::Time;
use threads::Threads;
pub(super) use track::{StepEnd, extend_track, jump_at_step_start};
pub(super) use view::Taken;
use view::View;

#[derive(Default)]
pub(super) struct SteppedBlock {
    threads: Option<Threads>,
}

impl SteppedBlock {
    /// Takes the `agents` of a stage through `cx.part`. None of them reads what another writes, and they come in order of their ids.
    #[inline]
    pub(super) fn advance(
        &mut self,
        state: &mut State,
        cx: &Context<'_>,
        stage: u32,
        agents: impl Iterator<Item = AgentId>,
    ) -> Result<(), Error> {
        match self.threads.as_mut().filter(|_| cx.schedule.depth <= SHALLOW) {
            Some(threads) => threads.advance(state, cx, stage as usize, agents),
            None => advance_in_turn(state, cx, agents),
        }
    }

    pub(super) fn set_threads(&mut self, count: usize, stopwatch: Stopwatch) -> Result<(), Error> {
        self.threads = (count > 1).then(|| Threads::new(count, stopwatch)).transpose()?;
        Ok(())
    }

    /// The longest time per agent on threads since the last call, in seconds.
    pub(super) fn take_heaviest(&mut self) -> f64 {
        self.threads.as_mut().map_or(0.0, |threads| std::mem::take(&mut threads.heaviest))
    }

    /// If there are threads, the stopwatch that decides where they pay.
    pub(super) fn stopwatch(&self) -> Option<&Stopwatch> {
        self.threads.as_ref().map(Threads::stopwatch)
    }
}

/// All are advanced even after a failure, as they would be on threads. If `cx.part` is empty, they only settle there.
pub(super) fn advance_in_turn(
    state: &mut State,
    cx: &Context<'_>,
    agents: impl Iterator<Item = AgentId>,
) -> Result<(), Error> {
    let mut outcome = Ok(());
    for id in agents {
        outcome = outcome.and(with_view(state, cx, id, |view, agent| view.take_steps(agent)));
    }
    outcome
}

/// Records a step that an agent has taken in a direct block.
pub(super) fn end_step(state: &mut State, cx: &Context<'_>, id: AgentId, taken: Taken) -> Result<(), Error> {
    with_view(state, cx, id, |view, agent| view.end_step(agent, taken))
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
    let outcome = guarded(|| work(&mut View::new(plan, reader, progress, &mut instance.log), &mut *instance.agent));
    instance.outputs_dirty = true;
    if let Some((stopwatch, began)) = stopwatch.zip(began) {
        instance.log.details.time += stopwatch().saturating_sub(began);
    }
    outcome.map_err(|cause| plan.blame(cause, progress.reached))
}

/// Returns an agent's `progress` to the signals, and notes its jumps, warnings and requests.
fn put_back(state: &mut State, cx: &Context<'_>, id: AgentId, progress: Progress) {
    let details = &mut state.agents.instances[id].log.details;
    details.note_jumps(&progress.tracks, cx.now());
    state.agents.has_requests |= progress.ends_run.is_some() || details.has_warnings();
    state.signals.progress[id] = progress;
}
