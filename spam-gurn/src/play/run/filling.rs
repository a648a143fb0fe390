//! Going through the past again for the recordings that lack it, a little at a time.

use std::time::Instant;

use spam_core::{Error, Time};

use super::Run;

impl Run {
    /// The next stretch of the run that a recording lacks, if it can be gone through again.
    fn gap(&self) -> Option<(Time, Time)> {
        self.history.as_ref().and_then(|_| self.recordings.gap(self.frontier))
    }

    pub(in crate::play) fn is_filling(&self) -> bool {
        self.gap().is_some()
    }

    /// Fills gaps until about the `deadline`, and is then back at the present, as it was.
    pub(in crate::play) fn fill(&mut self, deadline: Instant) {
        if self.is_seeking() || !self.is_filling() {
            return;
        }
        let present = self.time();
        while let Some(gap) = self.gap() {
            if self.go_through(gap.0, gap.1, deadline).is_err() || self.gap() == Some(gap) {
                self.recordings.give_up(gap, self.frontier);
                // A log may end after a conflict that it has no answer for. That question comes when the run gets there.
                if self.questions.take_aborted() {
                    self.questions.withdraw();
                }
            }
            if Instant::now() > deadline {
                break;
            }
        }
        self.return_to(present);
        self.advance(-Time::FOREVER, None);
    }

    /// It always gets past the gap's start, however late that is.
    fn go_through(&mut self, from: Time, to: Time, deadline: Instant) -> Result<(), Error> {
        self.rehearse(from, self.frontier)?;
        let mut now = Instant::now();
        while self.simulation.time() < to
            && (self.simulation.time() <= from || now <= deadline)
            && !self.simulation.is_finished()
        {
            self.cycle(&mut now, Some(deadline).filter(|_| self.simulation.time() >= from))?;
        }
        Ok(())
    }
}
