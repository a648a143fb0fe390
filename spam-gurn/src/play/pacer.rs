//! From the wall clock to simulated time.

use std::time::Instant;

use spam_core::Time;

/// A simulated time that was due at a wall time, and the rate at which it runs on.
#[derive(Clone, Copy)]
pub(super) struct Pacer {
    wall: Instant,
    time: Time,
    /// Zero while paused, and infinite for a run that is not paced.
    rate: f64,
}

impl Pacer {
    pub(super) fn new(time: Time, rate: f64) -> Self {
        Self { wall: Instant::now(), time, rate }
    }

    pub(super) fn is_unpaced(&self) -> bool {
        self.rate.is_infinite()
    }

    /// The simulated time that is due at `wall`.
    pub(super) fn due(&self, wall: Instant) -> Time {
        if self.is_unpaced() {
            return Time::FOREVER;
        }
        self.time.after(wall.saturating_duration_since(self.wall).as_secs_f64() * self.rate)
    }

    /// Keeps its pace, unless that is another `rate` or the run stands still. Then it goes on from `time`.
    pub(super) fn keep(&mut self, time: Time, rate: f64) {
        if rate != self.rate || rate == 0.0 {
            *self = Self::new(time, rate);
        }
    }

    pub(super) fn restart(&mut self, time: Time) {
        *self = Self::new(time, self.rate);
    }
}
