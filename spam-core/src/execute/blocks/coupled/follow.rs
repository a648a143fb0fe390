//! Sub-cycles for an agent in no loop. Its inputs are known in advance, so each sub-cycle is sized before it is taken.

use super::solver::{Solver, SubCycle};
use crate::error::Error;
use crate::time::{Interval, Time};

/// A wave can look flat at a sub-cycle's start, middle and end, so this share of the sub-cycle is checked too.
const IRRATIONAL_SHARE: f64 = 0.618_033_988_75;
/// The most by which one sub-cycle may be longer than the one before it.
const GROWTH: f64 = 4.0;

impl Solver<'_> {
    pub(super) fn follow_inputs(&mut self, start: Time) -> Result<SubCycle, Error> {
        let mut size = if self.sizing.reached == Some(start) { self.sizing.size } else { f64::INFINITY };
        let proposed = self.propose(start, size);
        self.prepare(proposed)?;
        let (_, mut sub_cycle) = self.scan_marks(proposed)?;
        let residual = loop {
            let (error, factor) = self.drift(sub_cycle)?;
            let shorter = Interval::new(start, sub_cycle.at(IRRATIONAL_SHARE));
            let error = if error <= 1.0 && !shorter.is_empty() { error.max(self.drift(shorter)?.0) } else { error };
            if error <= 1.0 {
                size = (sub_cycle.seconds() * factor).min(GROWTH * size).min(f64::MAX);
                break error;
            }
            if sub_cycle.seconds() < 2.0 * self.floor() {
                // Unless the floor has been raised, this is a jump that nobody marked, and it is crossed exactly.
                size = if self.is_relaxed() { self.floor() } else { f64::MAX };
                break if self.is_relaxed() { error } else { 0.0 };
            }
            size = sub_cycle.seconds() * (0.8 / error.sqrt()).clamp(0.01, 0.5);
            sub_cycle = Interval::new(start, self.propose(start, size).end().min(sub_cycle.at(0.5)));
        };
        self.sizing.size = size;
        self.advance(sub_cycle)?;
        Ok(SubCycle { end: sub_cycle.end(), passes: 1, residual })
    }
}
