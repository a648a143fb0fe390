//! Taking an agent through a cycle, in steps of its own.

use super::board::Progress;
use super::read::Reader;
use super::threads::{SHALLOW, Stopwatch};
use super::view::View;
use super::{AgentWork, Context, Evaluator};
use crate::agent::{Body, Hook, Notes, Step};
use crate::course::Track;
use crate::error::{AgentError, Error, guarded};
use crate::plan::{AgentId, AgentPlan, Schedule};
use crate::time::{Interval, Time};

/// An agent, and what only it touches.
pub(super) struct Runner {
    pub(super) body: Box<dyn Body>,
    /// Its progress while that is out of the board for another thread to add to, and how that has gone.
    pub(super) lent: Option<Box<(Progress, Result<(), Error>)>>,
    pub(super) work: AgentWork,
    pub(super) started: bool,
    pub(super) notes: Notes,
    /// Whether its inputs or its state have changed since it last settled.
    pub(super) stale: bool,
    /// Whether the application may have changed its fields.
    pub(super) touched: bool,
    // From the plan, so that a settled instant need not look there.
    pub(super) advances: bool,
    pub(super) settles: bool,
}

impl Evaluator {
    /// Agents in one stage read nothing that another of them writes, so the order does not matter.
    #[inline(always)]
    pub(super) fn advance(&mut self, cx: &Context<'_>, schedule: &Schedule, agents: &[AgentId]) -> Result<(), Error> {
        if agents.len() > 1 && self.threads.is_some() && schedule.depth <= SHALLOW {
            return self.advance_on_threads(cx, schedule, agents);
        }
        self.advance_in_turn(cx, schedule, agents)
    }

    /// All are advanced even after a failure, as they would be on threads.
    #[inline(always)]
    fn advance_in_turn(&mut self, cx: &Context<'_>, schedule: &Schedule, agents: &[AgentId]) -> Result<(), Error> {
        let mut failure = None;
        for &id in agents {
            let outcome = match self.stride(cx, schedule, id) {
                Ok(true) => continue,
                Ok(false) => self.advance_one(cx, schedule, id),
                Err(error) => Err(error),
            };
            failure = failure.or(outcome.err());
        }
        failure.map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn advance_one(&mut self, cx: &Context<'_>, schedule: &Schedule, id: AgentId) -> Result<(), Error> {
        let mut progress = std::mem::take(&mut self.board.progress[id]);
        let reader = Reader::new(cx, schedule, &self.board, &mut self.scratch);
        let outcome = self.runners[id].advance(&cx.plan.agents[id], &mut progress, reader, self.stopwatch.as_ref());
        self.board.progress[id] = progress;
        self.note_progress(cx, id);
        outcome
    }

    #[inline(never)]
    fn advance_on_threads(&mut self, cx: &Context<'_>, schedule: &Schedule, agents: &[AgentId]) -> Result<(), Error> {
        let mut threads = self.threads.take().expect("there are threads");
        let outcome = threads.in_turn(agents[0], || self.advance_in_turn(cx, schedule, agents));
        let outcome = outcome.unwrap_or_else(|| {
            let Self { board, runners, stopwatch, .. } = self;
            agents
                .iter()
                .for_each(|&id| runners[id].lent = Some(Box::new((std::mem::take(&mut board.progress[id]), Ok(())))));
            threads.share(cx.plan, agents, runners, |id, runner, scratch| {
                let mut lent = runner.lent.take().expect("it was lent above");
                let reader = Reader::new(cx, schedule, board, scratch);
                lent.1 = runner.advance(&cx.plan.agents[id], &mut lent.0, reader, stopwatch.as_ref());
                runner.lent = Some(lent);
            });
            let mut first_failure = Ok(());
            for &id in agents {
                let outcome;
                (self.board.progress[id], outcome) = *self.runners[id].lent.take().expect("it was lent above");
                self.note_progress(cx, id);
                first_failure = first_failure.and(outcome);
            }
            first_failure
        });
        self.threads = Some(threads);
        outcome
    }

    /// Tells the rest of the cycle what an agent has left behind.
    pub(super) fn note_progress(&mut self, cx: &Context<'_>, id: AgentId) {
        let Progress { tracks, ends_run, .. } = &self.board.progress[id];
        let notes = &mut self.runners[id].notes;
        notes.see_jumps(tracks, cx.now());
        self.has_requests |= ends_run.is_some() || !notes.warnings.is_empty();
        self.board.is_bare[id] =
            cx.plan.agents[id].positions.tracked.iter().all(|&position| tracks[position].is_bare());
    }
}

impl Runner {
    pub(super) fn new(body: Box<dyn Body>, agent: &AgentPlan) -> Self {
        Self {
            body,
            lent: None,
            work: AgentWork::default(),
            started: false,
            notes: Notes::default(),
            stale: true,
            touched: true,
            advances: agent.advances(),
            settles: agent.advances() && agent.abilities.has(Hook::Settle),
        }
    }

    /// Takes the agent through the reader's part of the cycle. If that is empty, it only settles there.
    #[inline(always)]
    fn advance(
        &mut self,
        agent: &AgentPlan,
        progress: &mut Progress,
        reader: Reader<'_>,
        stopwatch: Option<&Stopwatch>,
    ) -> Result<(), Error> {
        let began = stopwatch.map(|stopwatch| stopwatch());
        let mut view = View { agent, reader, is_ahead: false };
        let outcome = guarded(|| self.take_steps(&mut view, progress));
        self.stale = true;
        if let Some((stopwatch, began)) = stopwatch.zip(began) {
            self.work.time += stopwatch().saturating_sub(began);
        }
        outcome.map_err(|cause| agent.blame(cause, progress.reached))
    }

    fn take_steps(&mut self, view: &mut View<'_>, progress: &mut Progress) -> Result<(), AgentError> {
        let (part, clock) = (view.reader.cx.part, &view.reader.cx.plan.clock);
        let grid = view.agent.grid(clock);
        if part.is_empty() && progress.reached == part.start() {
            view.settle(&mut *self.body, progress)?;
        }
        while progress.reached < part.end() {
            let start = progress.reached;
            let interval =
                Interval::new(start, grid.map_or_else(|| view.next_cut(progress), |grid| grid.cell(start).end()));
            view.is_ahead = interval.end() > view.reader.cx.now();
            view.begin(&mut *self.body, progress)?;
            let whole = grid.filter(|grid| start > clock.start() || grid.has_point(start));
            let seconds = whole.map_or_else(|| interval.seconds(), |grid| grid.period.length().as_secs_f64());
            let span = Span { interval, start: None, seconds };
            let mut step = span.step(grid.is_some(), view, &mut progress.tracks, &mut self.notes);
            self.body.advance(&mut step)?;
            let Step { interval, is_cut, ends_run, count, .. } = step;
            progress.ends_run = progress.ends_run.or(ends_run.then_some(interval.end()));
            self.notes.end_step(interval.end());
            view.finish(&mut *self.body, &mut progress.tracks, interval, is_cut)?;
            (progress.reached, self.work.steps) = (interval.end(), self.work.steps + count.max(1));
        }
        Ok(())
    }

    /// Has it compute what follows its inputs, unless it has done so since they changed.
    #[inline(always)]
    pub(super) fn refresh(&mut self, now: Time) -> Result<(), AgentError> {
        if self.settles && std::mem::take(&mut self.stale) { self.body.call(Hook::Settle, now) } else { Ok(()) }
    }
}

/// A step, in ticks and in seconds.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) interval: Interval,
    /// If it has been worked out.
    pub(super) start: Option<f64>,
    pub(super) seconds: f64,
}

impl Span {
    #[inline(always)]
    pub(super) fn step<'a>(
        &self,
        holds_inputs: bool,
        surroundings: &'a mut View<'_>,
        tracks: &'a mut [Track],
        notes: &'a mut Notes,
    ) -> Step<'a> {
        let Self { interval, start: start_seconds, seconds } = *self;
        Step {
            interval,
            start_seconds,
            seconds,
            holds_inputs,
            surroundings,
            tracks,
            notes,
            is_cut: false,
            ends_run: false,
            count: 0,
        }
    }
}

impl AgentPlan {
    #[cold]
    pub(super) fn blame(&self, cause: AgentError, time: Time) -> Error {
        cause.blame(format_args!("agent `{}`", self.name), time)
    }
}
