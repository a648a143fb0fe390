//! Taking an agent through a whole cycle in one stride.
//!
//! The settled instant has loaded its inputs. If their sources have not jumped since, there is nothing to do before
//! its step. Afterwards its outputs' tracks are still [bare](Track::is_bare), so all that is left is to take their values.

use super::advance::{Runner, Span};
use super::board::Progress;
use super::read::Reader;
use super::view::{View, take_value};
use super::{Context, Evaluator};
use crate::course::Track;
use crate::error::{AgentError, Error, guarded};
use crate::plan::{AgentId, Schedule, Strider};
use crate::time::{Clock, Interval};

/// A cycle as one step, worked out once for all agents.
#[derive(Clone, Copy)]
pub(super) struct Strides {
    free: Span,
    /// For those on the clock's own grid, unless the cycle is only a part of a cell.
    on_grid: Option<Span>,
}

impl Strides {
    pub(super) fn of(interval: Interval, clock: &Clock) -> Self {
        let free = Span { interval, start: Some(interval.start().as_secs_f64()), seconds: interval.seconds() };
        let is_cell = clock.grid(clock.step()).cell(interval.start()) == interval;
        Self { free, on_grid: is_cell.then(|| Span { seconds: clock.step().length().as_secs_f64(), ..free }) }
    }
}

impl Evaluator {
    /// Says whether that has taken the agent through the cycle. If not, it has not begun, or has cut its step short.
    #[inline(always)]
    pub(super) fn stride(&mut self, cx: &Context<'_>, schedule: &Schedule, id: AgentId) -> Result<bool, Error> {
        let Self { board, runners, scratch, has_requests, .. } = self;
        let (agent, runner) = (&cx.plan.agents[id], &mut runners[id]);
        let (Some(strider), Some(strides)) = (&agent.strider, cx.strides) else { return Ok(false) };
        let span = if strider.has_grid { strides.on_grid.as_ref() } else { Some(&strides.free) };
        let is_ready = !board.progress[id].has_news
            && strider.sources.iter().all(|&source| board.is_bare[source])
            && strider
                .curves
                .iter()
                .all(|&curve| board.caches[curve].marks.after(cx.interval.start()).next().is_none());
        let Some(span) = span.filter(|_| is_ready) else { return Ok(false) };

        // Only through a port can a step reach its tracks.
        let mut lent = strider.has_ports.then(|| std::mem::take(&mut board.progress[id].tracks));
        let mut view = View { agent, reader: Reader { cx, schedule, board, scratch }, is_ahead: false };
        let Runner { body, notes, .. } = runner;
        let stepped = guarded(|| {
            if strider.has_held {
                view.load_held(&mut **body, false);
            }
            let mut step = span.step(strider.has_grid, &mut view, lent.as_deref_mut().unwrap_or_default(), notes);
            body.advance(&mut step)?;
            let (is_usual, count) = (!step.is_cut && !step.ends_run, step.count);
            Ok((count, (!is_usual).then_some((step.interval, step.ends_run))))
        });
        let progress = &mut board.progress[id];
        let is_bare = lent.is_none_or(|tracks| {
            progress.tracks = tracks;
            strider.outputs.iter().all(|&position| progress.tracks[position].is_bare())
        });
        let (count, unusual) = stepped.map_err(|cause| agent.blame(cause, span.interval.start()))?;
        (runner.work.steps, runner.stale) = (runner.work.steps + count.max(1), true);
        *has_requests |= !runner.notes.warnings.is_empty();
        if unusual.is_some() || !is_bare {
            return self.stumble(cx, schedule, id, unusual.unwrap_or((span.interval, false)));
        }
        take_all(cx, (id, strider), runner, &mut progress.tracks).map_err(|cause| agent.blame(cause, cx.now()))?;
        (progress.reached, board.is_bare[id]) = (cx.now(), true);
        Ok(true)
    }

    /// Finishes a stride in which the agent has done more than change its outputs.
    #[cold]
    fn stumble(
        &mut self,
        cx: &Context<'_>,
        schedule: &Schedule,
        id: AgentId,
        (taken, ends_run): (Interval, bool),
    ) -> Result<bool, Error> {
        let (agent, mut progress) = (&cx.plan.agents[id], std::mem::take(&mut self.board.progress[id]));
        let mut view =
            View { agent, reader: Reader::new(cx, schedule, &self.board, &mut self.scratch), is_ahead: false };
        let finished =
            guarded(|| view.finish(&mut *self.runners[id].body, &mut progress.tracks, taken, taken != cx.interval));
        self.runners[id].notes.end_step(taken.end());
        let ends_run = progress.ends_run.or(ends_run.then_some(taken.end()));
        self.board.progress[id] = Progress { reached: taken.end(), ends_run, ..progress };
        self.note_progress(cx, id);
        finished.map(|()| taken == cx.interval).map_err(|cause| agent.blame(cause, taken.start()))
    }
}

#[inline(always)]
fn take_all(
    cx: &Context<'_>,
    (id, strider): (AgentId, &Strider),
    runner: &mut Runner,
    tracks: &mut [Track],
) -> Result<(), AgentError> {
    guarded(|| {
        for &position in &strider.outputs {
            let actuator = || &cx.plan.stewards[cx.plan.agents[id].actuator(position)].actuator;
            take_value(&mut *runner.body, position, actuator, &mut tracks[position].latest)?;
        }
        Ok(())
    })
}
