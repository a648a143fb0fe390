//! One run as a person sees it: it can be changed, and gone through again.
//!
//! The past is the script and the answers, and snapshots are only shortcuts into it. A scrub restores one and
//! rehearses from there. What lies ahead of the present is kept, and played again, until something is changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use spam_agents::network::{Conductor, Cue, conduct};
use spam_core::{Error, Simulation, Time};

use super::history::History;
use super::prompt::Prompt;
use super::record::Recordings;
use crate::inputs::{Answer, Input, Script, set_answerer};

/// A recording that starts late gets as much of the past as can be rehearsed in this time.
const BACKFILL: Duration = Duration::from_millis(250);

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
    /// The wall time that all cycles so far have taken, and their number.
    busy: Duration,
    cycles: u64,
    prompt: Arc<Prompt>,
}

impl Run {
    /// Settles the first instant, which may wait for an answer. The `script` reaches to `frontier`.
    pub(super) fn start(
        mut simulation: Simulation,
        script: Script,
        frontier: Time,
        prompt: Arc<Prompt>,
        budget: usize,
    ) -> Self {
        let answerer = prompt.clone();
        set_answerer(&mut simulation, move |conflict_id, claims| answerer.ask(conflict_id, claims));
        let frontier = frontier.clamp(simulation.time(), simulation.clock().stop().unwrap_or(Time::FOREVER));
        let (recordings, history, lost_history, failure, version, needs_redraw, target, end, busy, cycles) =
            Default::default();
        let mut run = Self {
            simulation,
            script,
            recordings,
            history,
            lost_history,
            frontier,
            failure,
            version,
            needs_redraw,
            conductor: None,
            target,
            end,
            busy,
            cycles,
            prompt,
        };
        run.attempt(|run| {
            run.simulation.settle()?;
            let keeps_history = budget > 0 && run.simulation.unable_to_rewind().next().is_none();
            run.history = keeps_history.then(|| History::new(budget));
            run.keep_history(Duration::ZERO);
            run.recordings.begin(&mut run.simulation);
            run.arrive()
        });
        match conduct(&mut run.simulation) {
            Ok(conductor) => run.conductor = conductor,
            Err(cause) => run.failure = run.failure.take().or(Some(cause.to_string())),
        }
        run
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
        self.prompt.answers()
    }

    pub(super) fn is_seeking(&self) -> bool {
        self.target.is_some()
    }

    pub(super) fn is_finished(&self) -> bool {
        self.end == Some(self.time())
    }

    pub(super) fn can_go_on(&self) -> bool {
        self.failure.is_none() && !self.is_finished() && !self.prompt.is_open() && !self.prompt.has_declined()
    }

    /// Ends a scrub, and then runs the cycles that end by `due`. Says whether it got there before the `deadline`.
    pub(super) fn advance(&mut self, due: Time, deadline: Option<Instant>) -> bool {
        let (clock, mut now) = (self.simulation.clock(), Instant::now());
        let mut may_go_on = self.can_go_on();
        while self.is_seeking() || (may_go_on && !self.is_finished() && clock.cycle_end(self.time()) <= due) {
            if deadline.is_some_and(|deadline| now > deadline) {
                return false;
            }
            may_go_on &= self.attempt(|run| run.cycle(&mut now));
        }
        true
    }

    /// Starts a scrub to the known instant that is nearest to `time`.
    pub(super) fn seek(&mut self, time: Time) {
        let clock = self.simulation.clock();
        let before = clock.cycle_start(clock.cycle_at(time.min(self.frontier)).unwrap_or(0));
        let after = clock.cycle_end(before).min(self.frontier);
        if self.history.is_some() {
            self.prompt.withdraw();
            self.failure = None;
            self.return_to(if time - before <= after - time { before } else { after }, false);
        }
    }

    /// Has the recordings that lack the present made anew, with as much of the past as is cheap.
    pub(super) fn backfill(&mut self) {
        if self.is_seeking() || !self.recordings.lacks(self.time()) {
            return;
        }
        if self.history.is_some() {
            self.return_to(self.time(), true);
        } else {
            self.recordings.restart(&mut self.simulation, self.frontier);
        }
    }

    /// Makes a person's input now, and gives the later inputs that it has discarded. If it fails, the run is as it was.
    pub(super) fn input(&mut self, input: Input) -> Result<Vec<(Time, Input)>, String> {
        self.advance(-Time::FOREVER, None);
        self.simulation.settle().map_err(|_| "the run has failed")?;
        self.prompt.withdraw();
        (self.version, self.needs_redraw) = (self.version + 1, true);
        if let Err(error) = input.apply(&mut self.simulation) {
            if self.simulation.settle().is_err() {
                self.failure = self.history.is_none().then(|| error.to_string()).or(self.failure.take());
                self.return_to(self.time(), false);
            }
            return Err(error.to_string());
        }
        let undone = self.cut();
        self.script.push(self.time(), input);
        self.recordings.amend(&mut self.simulation);
        Ok(undone)
    }

    /// Forgets what lies ahead, and gives the inputs that were still to come.
    pub(super) fn cut(&mut self) -> Vec<(Time, Input)> {
        self.advance(-Time::FOREVER, None);
        let now = self.time();
        if self.frontier > now {
            self.history.iter_mut().for_each(|history| history.cut(now));
            self.recordings.cut(&mut self.simulation);
            self.prompt.cut(now);
            (self.frontier, self.end, self.version) = (now, None, self.version + 1);
        }
        self.failure.take_if(|_| self.simulation.settle().is_ok());
        self.script.cut()
    }

    fn cycle(&mut self, clock: &mut Instant) -> Result<(), Error> {
        self.prompt.allow_abort(self.history.is_some() && !self.is_seeking());
        let outcome = self.simulation.cycle();
        self.prompt.allow_abort(false);
        outcome?;
        let began = std::mem::replace(clock, Instant::now());
        self.busy += *clock - began;
        self.cycles += 1;
        self.keep_history(*clock - began);
        self.arrive()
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
        self.recordings.sample(&mut self.simulation);
        if self.script.apply_due(&mut self.simulation)? {
            self.recordings.amend(&mut self.simulation);
            self.needs_redraw = true;
        }
        self.end = self.simulation.is_finished().then_some(now).or(self.end);
        (self.frontier, self.version) = (self.frontier.max(now), self.version + 1);
        self.target.take_if(|target| *target <= now);
        Ok(())
    }

    /// Restores the nearest snapshot, or for a backfill an early one, and leaves the rest of the way to [`advance`](Self::advance).
    fn return_to(&mut self, target: Time, is_backfill: bool) {
        let Some(history) = &self.history else { return };
        let cycles = BACKFILL.as_secs_f64() * self.cycles as f64 / self.busy.as_secs_f64().max(1e-9);
        let earliest = target.after(-cycles * self.simulation.clock().step().length().as_secs_f64());
        let snapshot = match history.earliest(earliest, target) {
            Some(early) if is_backfill => early,
            None if is_backfill => return self.recordings.restart(&mut self.simulation, target),
            // The last cycle leaves what only a cycle can: its events, and what each writer wrote.
            _ => history.before(target - Time::TICK),
        };
        let restored = self.simulation.rehearse(snapshot, target);
        (self.target, self.needs_redraw) = (Some(target), true);
        self.script.return_to(self.simulation.time());
        self.recordings.detach_probes();
        if is_backfill {
            self.recordings.restart(&mut self.simulation, target);
        }
        self.attempt(|run| restored.and_then(|()| run.arrive()));
    }

    /// Runs `work`, and says whether it succeeded.
    /// If not, the run goes back to its last settled instant where it can, to be looked at.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Error>) -> bool {
        let Err(error) = work(self) else { return true };
        self.version += 1;
        let was_seeking = self.target.take().is_some();
        // The way back from a failure can fail too, as when an FMU has crashed. The first cause is the one to show.
        if !(self.prompt.take_aborted() || self.prompt.has_declined() || (was_seeking && self.failure.is_some())) {
            self.failure = Some(error.to_string());
        }
        if !was_seeking && !self.prompt.has_declined() {
            self.return_to(self.simulation.time(), false);
        }
        false
    }
}
