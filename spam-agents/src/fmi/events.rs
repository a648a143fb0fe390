//! An FMU's event mode, for both interfaces.

use spam_core::Time;

use super::FmuError;
use super::error::FmuResult;
use super::session::{Mode, ROUNDS, Session};

impl Session {
    pub(super) fn enter_event(&mut self) -> FmuResult<()> {
        if self.phase.mode == Mode::Step {
            self.instance.enter_event_mode()?;
        }
        self.phase.mode = Mode::Event { is_due: true };
        Ok(())
    }

    /// Updates the discrete states until they stand still, if they are due.
    pub(super) fn resolve(&mut self) -> FmuResult<()> {
        for _ in 0..ROUNDS {
            if self.phase.mode != (Mode::Event { is_due: true }) {
                return Ok(());
            }
            self.fire_clocks()?;
            let updated = self.instance.update_discrete_states()?;
            self.follow_intervals()?;
            self.progress.announced = updated.next_event;
            self.phase.next_event = updated.next_event.and_then(|time| Time::from_secs_f64(time * self.time_unit).ok());
            let is_due = updated.needs_another || self.next_firing().is_some_and(|firing| firing <= self.progress.now);
            self.phase.mode = if updated.terminates { Mode::Ended } else { Mode::Event { is_due } };
        }
        Err(FmuError::new(format_args!("its discrete states still change after {ROUNDS} rounds of one event")))
    }

    pub(super) fn leave_event(&mut self) -> FmuResult<()> {
        self.resolve()?;
        self.uses.changing.take(&self.instance, &mut self.bindings)?;
        if self.phase.mode != Mode::Ended {
            self.instance.leave_event_mode()?;
            self.phase.mode = Mode::Step;
        }
        Ok(())
    }

    /// The next time event or firing.
    pub(super) fn next_stop(&self) -> Option<Time> {
        self.phase.next_event.into_iter().chain(self.next_firing()).min()
    }
}
