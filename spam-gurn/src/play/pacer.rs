//! From the wall clock to simulated time.

use std::time::Instant;

use spam_core::Time;

/// A simulated time that was due at a wall time, and the rate at which it runs on.
#[derive(Clone, Copy)]
pub(super) struct Pacer {
    wall: Instant,
    time: Time,
    /// Zero while paused.
    rate: f64,
}

impl Pacer {
    pub(super) fn new(time: Time, rate: f64) -> Self {
        Self { wall: Instant::now(), time, rate }
    }

    /// The simulated time that is due at `wall`.
    pub(super) fn due(&self, wall: Instant) -> Time {
        self.time.after(wall.saturating_duration_since(self.wall).as_secs_f64() * self.rate)
    }

    /// Goes on from what is due now, at another rate.
    pub(super) fn set_rate(&mut self, rate: f64) {
        *self = Self::new(self.due(Instant::now()), rate);
    }
}
