//! Taking an agent through a cycle, in steps of its own.

use super::board::Progress;
use super::read::Reader;
use super::runner::{Runner, Stopwatch};
use super::stride::Remains;
use super::view::View;
use super::{AgentWork, Context, Evaluator};
use crate::agent::{Body, Hook, Log, Span, Step};
use crate::error::{AgentError, Error, guarded};
use crate::plan::{AgentId, AgentPlan, Schedule};
use crate::time::{Interval, Time};

impl Evaluator {
    /// Agents in one stage read nothing that another of them writes, so the order does not matter.
    ///
    /// All are advanced even after a failure, as they would be on threads.
    #[inline(always)]
    pub(super) fn advance_in_turn(
        &mut self,
        cx: &Context<'_>,
        schedule: &Schedule,
        agents: &mut impl Iterator<Item = AgentId>,
    ) -> Result<(), Error> {
        let mut failure = None;
        while let Some((id, remains)) = self.stride_on(cx, schedule, agents) {
            failure = failure.or(self.advance_one(cx, schedule, id, remains).err());
        }
        failure.map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn advance_one(
        &mut self,
        cx: &Context<'_>,
        schedule: &Schedule,
        id: AgentId,
        remains: Option<Remains>,
    ) -> Result<(), Error> {
        let mut progress = std::mem::take(&mut self.board.progress[id]);
        let view = View::new(id, Reader::new(cx, schedule, &self.board, &mut self.scratch));
        let outcome = self.runners[id].advance(view, &mut progress, remains, self.stopwatch.as_ref());
        self.note_progress(cx, id, progress);
        outcome
    }

    /// Tells the rest of the cycle what an agent has left behind.
    pub(super) fn note_progress(&mut self, cx: &Context<'_>, id: AgentId, progress: Progress) {
        let (agent, runner) = (&cx.plan.agents[id], &mut self.runners[id]);
        runner.log.notes.see_jumps(&progress.tracks, cx.now());
        self.has_requests |= progress.ends_run.is_some() || runner.log.notes.has_warnings();
        runner.is_rough = false;
        for &position in &agent.positions.tracked {
            let is_bare = progress.tracks[position].is_bare();
            self.board.is_steady[agent.actuator(position)] = is_bare;
            runner.is_rough |= !is_bare;
        }
        self.board.progress[id] = progress;
    }
}

impl Runner {
    pub(super) fn new(body: Box<dyn Body>, agent: &AgentPlan) -> Self {
        Self {
            body,
            log: Log::default(),
            started: false,
            stale: true,
            touched: true,
            is_rough: false,
            advances: agent.advances(),
            settles: agent.advances() && agent.abilities.has(Hook::Settle),
        }
    }

    pub(super) fn work(&self) -> AgentWork {
        AgentWork { time: self.log.notes.time, steps: self.log.steps, rewinds: self.log.notes.rewinds }
    }

    /// Takes the agent through the view's part of the cycle, after the `remains` of a stride if one was tried.
    /// If that part is empty, it only settles there.
    #[inline(always)]
    pub(super) fn advance(
        &mut self,
        mut view: View<'_>,
        progress: &mut Progress,
        remains: Option<Remains>,
        stopwatch: Option<&Stopwatch>,
    ) -> Result<(), Error> {
        let began = stopwatch.map(|stopwatch| stopwatch());
        let outcome = guarded(|| {
            let remains = remains.unwrap_or_else(|| self.stride(&mut view, progress));
            self.finish_stride(&mut view, progress, remains)?;
            self.take_steps(&mut view, progress)
        });
        self.stale = true;
        if let Some((stopwatch, began)) = stopwatch.zip(began) {
            self.log.notes.time += stopwatch().saturating_sub(began);
        }
        outcome.map_err(|cause| view.agent.blame(cause, progress.reached))
    }

    fn take_steps(&mut self, view: &mut View<'_>, progress: &mut Progress) -> Result<(), AgentError> {
        let (part, clock) = (view.reader.cx.part, &view.reader.cx.plan.clock);
        if part.is_empty() && progress.reached == part.start() {
            view.settle(&mut *self.body, progress)?;
        }
        while progress.reached < part.end() {
            let (start, grid) = (progress.reached, view.agent.grid(clock));
            let interval =
                Interval::new(start, grid.map_or_else(|| view.next_cut(progress), |grid| grid.cell(start).end()));
            view.is_ahead = interval.end() > view.reader.cx.now();
            view.begin(&mut *self.body, progress)?;
            let whole = grid.filter(|grid| start > clock.start() || grid.has_point(start));
            let seconds = whole.map_or_else(|| interval.seconds(), |grid| grid.period.length().as_secs_f64());
            let (span, first) = (Span { interval, start: None, seconds }, view.agent.first.index());
            let mut step = Step::new(&span, grid.is_some(), (view, first), &mut progress.tracks, &mut self.log.notes);
            self.body.advance(&mut step)?;
            let Step { interval, is_cut, ends_run, count, .. } = step;
            self.log.steps += count.max(1);
            self.end_step(view, progress, (interval, is_cut), ends_run)?;
        }
        Ok(())
    }

    /// Enters a step that the agent has taken, and perhaps cut.
    pub(super) fn end_step(
        &mut self,
        view: &mut View<'_>,
        progress: &mut Progress,
        (step, is_cut): (Interval, bool),
        ends_run: bool,
    ) -> Result<(), AgentError> {
        if ends_run {
            progress.ends_run.get_or_insert_with(|| Box::new(step.end()));
        }
        self.log.notes.end_step(step.end());
        view.finish(&mut *self.body, &mut progress.tracks, step, is_cut)?;
        progress.reached = step.end();
        Ok(())
    }

    /// Has it compute what follows its inputs, unless it has done so since they changed.
    #[inline(always)]
    pub(super) fn refresh(&mut self, now: Time) -> Result<(), AgentError> {
        if self.settles && std::mem::take(&mut self.stale) { self.body.call(Hook::Settle, now) } else { Ok(()) }
    }
}

impl AgentPlan {
    #[cold]
    pub(super) fn blame(&self, cause: AgentError, time: Time) -> Error {
        cause.blame(format_args!("agent `{}`", self.name), time)
    }
}
