//! The solver's main loop.

use super::imports::When;
use super::restart::Known;
use super::run::Run;
use super::trajectory::Cause;
use crate::error::Error;
use crate::time::{Interval, Moment, Time};

impl Run<'_, '_, '_> {
    /// Takes steps, and restarts between them, until the members have got this far.
    #[inline]
    pub(super) fn integrate(&mut self, until: Time) -> Result<(), Error> {
        while self.trajectory.time < until {
            if self.trajectory.time == self.trajectory.valid_until {
                if self.trajectory.pending.is_some() {
                    self.restart(Known::Until(until))?;
                }
                self.step(until)?;
            }
            let end = self.trajectory.valid_until.min(until);
            if !self.work.exports.is_empty() {
                self.trace(Interval::new(self.trajectory.time, end))
                    .inspect_err(|failure| self.reach(failure.time()))?;
            }
            self.trajectory.time = end;
            if self.model.follows_progress {
                self.report_progress()?;
            }
            if self.trajectory.awaits_restart() {
                self.stop();
                if end == until && self.restarts_at_once() {
                    self.restart(Known::Until(end))?;
                }
            }
        }
        (self.work.instant, self.work.is_between_rounds) = (None, false);
        Ok(())
    }

    /// Restarts at the settled end of a cycle, so that the members take the events that wait there.
    pub(super) fn react(&mut self) -> Result<(), Error> {
        if !self.trajectory.awaits_restart() {
            self.stop();
        }
        self.work.instant = None;
        self.restart(Known::Settled)
    }

    /// Whether the solver restarts at the end of the cycle, so that the row there shows what has happened. If only the cycle's
    /// imports have run out, it waits for the next ones.
    fn restarts_at_once(&self) -> bool {
        let trajectory = &*self.trajectory;
        let is_due = trajectory.imports.known_mark.0.min(trajectory.next_request()) == trajectory.time;
        !self.model.imports.needs_cycle || is_due || matches!(trajectory.pending, Some(Cause::Crossing(_)))
    }

    /// Counts the members as having got as far as their tracks have, where one of those has failed at `time`.
    fn reach(&mut self, time: Option<Time>) {
        let ends = self.work.exports.iter().map(|(_, track)| track.end().unwrap_or(self.trajectory.time));
        self.trajectory.time = ends.chain(time).min().unwrap_or(self.trajectory.time).max(self.trajectory.time);
    }

    /// Gives the tracks the direct feedthrough from the imports at the members' time.
    pub(super) fn follow(&mut self, variant: &mut usize) -> Result<(), Error> {
        self.evaluate_instant(When::InCycle(Moment::at(self.trajectory.time)), variant)?;
        for index in 0..self.work.exports.len() {
            let published = &self.model.published[self.work.exports[index].0..][..1];
            self.check_instant(*variant, published, false)?;
            self.variants[*variant]
                .published(&published[0])
                .into_iter()
                .for_each(|value| self.work.exports[index].1.latest = value);
        }
        Ok(())
    }
}
