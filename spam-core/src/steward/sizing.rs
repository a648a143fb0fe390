//! How long a loop's sub-cycles are, or the steps of an agent in an open loop.

use serde::{Deserialize, Serialize};

use crate::time::{Clock, Time};

/// The first sub-cycle after a jump, as a fraction of the cycle or of one second, whichever is shorter.
const FIRST: f64 = 1e-6;
/// The shortest sub-cycle that the tolerance can ask for, in seconds.
const FLOOR: f64 = 1e-13;
/// The shortest sub-cycle once a default tolerance has proved too costly, as a fraction like [`FIRST`].
const RELAXED_FLOOR: f64 = 1e-3;
/// Sub-cycles have stalled after this many in a row that are under a tenth of the first size.
const STALL_LIMIT: u32 = 2_000;

/// It is part of the solvers' memory in a checkpoint, so a change to it needs a new number for their layout.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sizing {
    /// In seconds.
    pub(crate) size: f64,
    /// The size that the previous sub-cycle's error suggested.
    pub(crate) suggested: Option<f64>,
    /// How many sub-cycles in a row have been tiny.
    pub(crate) tiny: u32,
    /// Where the last one ended.
    pub(crate) reached: Option<Time>,
}

impl Sizing {
    /// By default, a cycle with more sub-cycles than this costs too much.
    pub(crate) const MOST_SUB_CYCLES: u32 = 1_000_000;

    /// In seconds.
    pub(crate) fn first_size(clock: &Clock) -> f64 {
        (FIRST * time_scale(clock)).max(100.0 * FLOOR)
    }

    pub(crate) fn is_tiny(size: f64, clock: &Clock) -> bool {
        size < Self::first_size(clock) / 10.0
    }

    /// The shortest sub-cycle that the tolerance can ask for, in seconds.
    pub(crate) fn floor(&self, clock: &Clock) -> f64 {
        if self.has_stalled() { RELAXED_FLOOR * time_scale(clock) } else { FLOOR }
    }

    /// Whether the tolerance has proved too costly. A default tolerance then accepts any error at a coarser floor.
    pub(crate) fn has_stalled(&self) -> bool {
        self.tiny > STALL_LIMIT
    }

    /// Counts a sub-cycle of this `size` towards a stall. A stall lasts until they have grown well past the floor.
    pub(crate) fn count_towards_stall(&mut self, size: f64, is_tiny: bool, is_costly: bool, clock: &Clock) {
        self.tiny = match self.has_stalled() {
            _ if is_costly => STALL_LIMIT + 1,
            true if size < 4.0 * self.floor(clock) => STALL_LIMIT + 1,
            false if is_tiny => self.tiny + 1,
            _ => 0,
        };
    }

    /// Updates the size, given that a sub-cycle of this `length` could have been `factor` times as long.
    pub(crate) fn adjust(&mut self, length: f64, factor: f64) {
        // A very short sub-cycle's error is mostly rounding.
        if length > self.size / 10.0 {
            // An error can pass through zero by chance, so the size grows only after two small errors in a row.
            let ideal = (length * factor).min(f64::MAX);
            let earlier = self.suggested.replace(ideal).unwrap_or(ideal);
            self.size = ideal.min(earlier).clamp(length / 5.0, self.size.max(2.0 * length));
        }
    }
}

fn time_scale(clock: &Clock) -> f64 {
    clock.step().length().as_secs_f64().min(1.0)
}
