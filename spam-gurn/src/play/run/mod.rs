//! One run as a person sees it: it can be changed, and gone through again.
//!
//! The past is the script and the answers, and snapshots are only shortcuts into it. A scrub restores one and
//! rehearses from there. What lies ahead of the present is kept, and played again, until something is changed.

mod filling;
mod inputs;

use std::sync::Arc;
use std::time::{Duration, Instant};

use spam_agents::network::{Conductor, Cue, conduct};
use spam_core::sorting::SharedSort;
use spam_core::{Error, Simulation, Time};

use super::history::{Bookmark, History};
use super::questions::Questions;
use super::record::Recordings;
use super::recorded_inputs::{Progress, RecordedInputs, on_edge};
use crate::controls::Event;
use crate::inputs::{Answer, Input, Script, set_answerer};

pub(super) struct Run {
    pub(super) simulation: Simulation,
    pub(super) script: Script,
    pub(super) recordings: Recordings,
    /// `None` if an agent cannot rewind, or if `--history` is 0.
    pub(super) history: Option<History>,
    /// Why history has been lost, until the pages have been told.
    pub(super) lost_history: Option<String>,
    /// The latest instant that is known.
    pub(super) frontier: Time,
    pub(super) failure: Option<String>,
    /// Goes up whenever anything may have changed.
    pub(super) version: u64,
    /// Whether the displays have missed a change.
    pub(super) needs_redraw: bool,
    /// Present if the run's time is shared with other processes.
    pub(super) conductor: Option<Box<dyn Conductor>>,
    /// Where a scrub is going.
    target: Option<Time>,
    /// Where the run has ended, which a rehearsal may not notice.
    end: Option<Time>,
    /// The last instant that it has settled, with its inputs.
    arrived: Time,
    /// While it catches up with the run before a change: how far that had come.
    goal: Option<Progress>,
    /// The same for as long as it has fallen short of that, by a failure or a question.
    reached_before: Time,
    /// The inputs of earlier runs that this scene cannot have, for a later one that can.
    unfit: Vec<(Time, Input)>,
    /// The others, at the times when they were made, which may be no edges of these cycles.
    as_made: Vec<(Time, Input)>,
    /// The takes as they were before inputs were forgotten, until the loader has them.
    pub(super) forgotten: Vec<RecordedInputs>,
    /// The events that end a press or a drag.
    pub(super) endings: Vec<Event>,
    questions: Arc<Questions>,
}

impl Run {
    /// Settles the first instant, which may wait for an answer. It then [catches up](Self::advance) with the `take`.
    pub(super) fn start(
        mut simulation: Simulation,
        mut take: RecordedInputs,
        questions: Arc<Questions>,
        budget: usize,
    ) -> Self {
        let (answerer, start, unfit) = (questions.clone(), simulation.time(), take.remove_unfit(&simulation));
        let script = Script::new(take.inputs.iter().map(|it| on_edge(it, simulation.clock())).collect());
        set_answerer(&mut simulation, move |conflict_id, claims| answerer.ask(conflict_id, claims));
        questions.begin(take.answers);
        let (recordings, history, lost_history, failure, version, needs_redraw, target, end, forgotten) =
            Default::default();
        let mut run = Self {
            simulation,
            script,
            recordings,
            history,
            lost_history,
            frontier: start,
            failure,
            version,
            needs_redraw,
            conductor: None,
            target,
            end,
            arrived: start,
            goal: take.progress,
            reached_before: take.progress.map_or(start, |it| it.reached),
            unfit,
            as_made: take.inputs,
            forgotten,
            endings: Vec::new(),
            questions,
        };
        run.attempt(|run| {
            run.simulation.settle()?;
            let keeps_history = budget > 0 && run.simulation.unable_to_rewind().next().is_none();
            run.history = keeps_history.then(|| History::new(budget));
            run.keep_history(Duration::ZERO);
            run.recordings.begin(&mut run.simulation, run.history.is_some());
            run.arrive()
        });
        match conduct(&mut run.simulation) {
            Ok(conductor) => run.conductor = conductor,
            Err(cause) => run.failure = run.failure.take().or(Some(cause.to_string())),
        }
        run
    }

    /// Takes it for known as far as a log of it says.
    pub(super) fn assume_known(&mut self, end: Time) {
        self.frontier = end.clamp(self.frontier, self.simulation.clock().stop().unwrap_or(Time::FOREVER));
    }

    /// All that another run needs to get where this one is. From one that has failed or ended, it goes as far as it can.
    pub(super) fn take(&self) -> RecordedInputs {
        let (script, clock) = (self.script.entries(), self.simulation.clock());
        let kept = self.as_made.iter().zip(script).take_while(|&(made, own)| on_edge(made, clock) == *own).count();
        let mut inputs = [&self.as_made[..kept], &script[kept..], &self.unfit].concat();
        inputs.shared_sort_by_key(|(time, _)| *time);
        let stop = self.simulation.clock().stop().filter(|_| self.end.is_some());
        let reached = stop.unwrap_or(self.frontier).max(self.reached_before);
        let shown = if self.failure.is_some() || self.is_finished() { reached } else { self.time() };
        RecordedInputs {
            inputs,
            answers: self.answers(),
            progress: Some(self.goal.unwrap_or(Progress { reached, shown })),
        }
    }

    /// What the other processes allow, if it shares its time and can go on.
    pub(super) fn cue(&mut self) -> Option<Cue> {
        let can_go_on = self.can_go_on();
        let cue = self.conductor.as_mut().filter(|_| can_go_on)?.cue(&mut self.simulation);
        if let Err(cause) = &cue {
            self.failure = Some(cause.to_string());
            self.version += 1;
        }
        cue.ok()
    }

    /// Lets the hosts have their last events confirmed, and leave. A second call does nothing.
    pub(super) fn finish_hosts(&mut self, timeout: Duration) {
        let Some(conductor) = self.conductor.as_mut().filter(|_| self.failure.is_none()) else { return };
        self.failure = conductor.finish(&mut self.simulation, timeout).err().map(|cause| cause.to_string());
        self.needs_redraw = true;
        self.attempt(|run| run.simulation.settle().map(|()| run.recordings.amend(&mut run.simulation)));
    }

    /// The present, or where a scrub is going.
    pub(super) fn time(&self) -> Time {
        self.target.unwrap_or(self.simulation.time())
    }

    pub(super) fn answers(&self) -> Vec<Answer> {
        self.questions.answers()
    }

    pub(super) fn is_seeking(&self) -> bool {
        self.target.is_some() || self.goal.is_some()
    }

    /// Stays where it is, if it was catching up.
    pub(super) fn stop_catching_up(&mut self) {
        if self.goal.take().is_some() {
            (self.reached_before, self.version) = (self.frontier, self.version + 1);
        }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.end == Some(self.time())
    }

    pub(super) fn can_go_on(&self) -> bool {
        self.failure.is_none() && !self.is_finished() && !self.questions.is_open() && !self.questions.has_declined()
    }

    /// Catches up, ends a scrub, and then runs the cycles that end by `due`. Says whether it got there before the `deadline`.
    pub(super) fn advance(&mut self, due: Time, deadline: Option<Instant>) -> bool {
        let (clock, mut now) = (self.simulation.clock(), Instant::now());
        let mut may_go_on = self.can_go_on();
        while self.is_seeking() || (may_go_on && !self.is_finished() && clock.cycle_end(self.time()) <= due) {
            if deadline.is_some_and(|deadline| now > deadline) {
                return false;
            }
            let is_there = |goal: &mut Progress| !may_go_on || self.end.is_some() || self.arrived >= goal.reached;
            match self.goal.take_if(|goal| self.target.is_none() && is_there(goal)) {
                Some(goal) if may_go_on && goal.shown < self.time() => self.seek(goal.shown),
                Some(_) => self.version += 1,
                None => may_go_on &= self.attempt(|run| run.cycle(&mut now, None)),
            }
        }
        true
    }

    /// Starts a scrub to the known instant that is nearest to `time`.
    pub(super) fn seek(&mut self, time: Time) {
        self.stop_catching_up();
        let clock = self.simulation.clock();
        let before = clock.cycle_start(clock.cycle_at(time.min(self.frontier)).unwrap_or(0));
        let after = clock.cycle_end(before).min(self.frontier);
        if self.history.is_some() {
            self.questions.withdraw();
            self.failure = None;
            self.return_to(if time - before <= after - time { before } else { after });
        }
    }

    /// With a `deadline` that has passed by the cycle's end, filling goes on from there next time.
    fn cycle(&mut self, clock: &mut Instant, deadline: Option<Instant>) -> Result<(), Error> {
        self.questions.allow_abort(self.history.is_some() && self.target.is_none());
        let outcome = self.simulation.cycle().and_then(|_| {
            let began = std::mem::replace(clock, Instant::now());
            self.keep_history(*clock - began);
            let next = self.simulation.clock().cycle_end(self.simulation.time());
            let is_before_present = self.target.is_some_and(|target| target == next && target > self.simulation.time());
            let is_overdue = deadline.is_some_and(|deadline| *clock > deadline);
            let bookmark = is_before_present.then_some(Bookmark::Present).or(is_overdue.then_some(Bookmark::Gap));
            self.history.iter_mut().zip(bookmark).for_each(|(history, it)| history.mark(it, &mut self.simulation));
            self.arrive()
        });
        self.questions.allow_abort(false);
        outcome
    }

    /// An agent that fails to give its state costs only the scrubbing.
    fn keep_history(&mut self, work: Duration) {
        if let Some(Err(error)) = self.history.as_mut().map(|history| history.after(work, &mut self.simulation)) {
            (self.history, self.lost_history) = (None, Some(error.to_string()));
        }
    }

    /// What is due at each instant that the simulation comes to, for the first time or again.
    fn arrive(&mut self) -> Result<(), Error> {
        let now = self.simulation.time();
        self.recordings.sample(&mut self.simulation, self.end == Some(now));
        if self.script.apply_due(&mut self.simulation)? {
            self.recordings.amend(&mut self.simulation);
            self.needs_redraw = true;
        }
        self.end = self.simulation.is_finished().then_some(now).or(self.end);
        (self.arrived, self.frontier, self.version) = (now, self.frontier.max(now), self.version + 1);
        self.target.take_if(|target| *target <= now);
        Ok(())
    }

    /// Restores the nearest snapshot, and leaves the rest of the way to [`advance`](Self::advance).
    fn return_to(&mut self, target: Time) {
        if self.history.is_some() {
            (self.target, self.needs_redraw) = (Some(target), true);
            // The last cycle leaves what only a cycle can: its events, and what each writer wrote.
            self.attempt(|run| run.rehearse(target - Time::TICK, target));
        }
    }

    /// Goes to the last snapshot that is not after `from`. The cycles from there `until` a later instant have no effects.
    fn rehearse(&mut self, from: Time, until: Time) -> Result<(), Error> {
        let Some(history) = &self.history else { return Ok(()) };
        let restored = self.simulation.rehearse(history.before(from), until);
        self.script.return_to(self.simulation.time());
        self.recordings.detach_probes(&mut self.simulation);
        restored.and_then(|()| self.arrive())
    }

    /// Runs `work`, and says whether it succeeded.
    /// If not, the run goes back to its last settled instant where it can, to be looked at.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Error>) -> bool {
        let Err(error) = work(self) else { return true };
        self.version += 1;
        let was_seeking = self.target.take().is_some();
        // The way back from a failure can fail too, as when an FMU has crashed. The first cause is the one to show.
        if !(self.questions.take_aborted() || self.questions.has_declined() || (was_seeking && self.failure.is_some()))
        {
            self.failure = Some(error.to_string());
        }
        if !was_seeking && !self.questions.has_declined() {
            self.return_to(self.arrived);
        }
        false
    }
}
