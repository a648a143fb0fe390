//! The inputs and outputs of a whole step, as plain numbers.

use std::fmt;

use super::Span;
use crate::time::{Interval, Time};

/// What an agent's [shortcut for a step](super::Declare::step_reals) takes and gives.
///
/// Each list has the actuators that the graph [uses](super::Start::is_used), in the order of their declaration.
pub struct Reals<'a> {
    /// The inputs' values that stand for the whole step.
    pub held: &'a [f64],
    /// The inputs' values at the step's end, if any output [follows](super::Terms::follows) an input.
    pub last: Option<&'a [f64]>,
    /// The outputs' values at the step's end, for the agent to fill in.
    pub outputs: &'a mut [f64],
    pub(crate) span: &'a Span,
    /// Where the agent has ended the run, if it has.
    pub(crate) run_end: Option<Time>,
}

impl Reals<'_> {
    /// The time to advance over.
    #[inline]
    pub fn interval(&self) -> Interval {
        self.span.interval
    }

    /// See [`Step::start_seconds`](super::Step::start_seconds).
    #[inline]
    pub fn start_seconds(&self) -> f64 {
        self.span.start_seconds()
    }

    /// The step's length.
    #[inline]
    pub fn seconds(&self) -> f64 {
        self.span.seconds
    }

    /// See [`Step::end_run_at`](super::Step::end_run_at). Gives the time at which the step now ends.
    pub fn end_run_at(&mut self, time: Time) -> Time {
        let end = self.run_end.unwrap_or(self.interval().end());
        *self.run_end.insert(time.max(self.interval().start() + Time::TICK).min(end))
    }
}

impl fmt::Debug for Reals<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reals").field("interval", &self.span.interval).field("held", &self.held).finish_non_exhaustive()
    }
}
