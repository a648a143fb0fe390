//! Noticing that a run has slowed to a crawl.

use crate::time::Time;

/// The pace is taken over this many steps.
const WINDOW: u32 = 4096;
const SLOWDOWN: f64 = 1000.0;
/// So many slow windows in a row are no passing transient.
const LASTING: u32 = 25;
/// This many windows in one cycle are a crawl too, even if it has never been faster.
const LONG_CYCLE: u32 = 500;

/// What has ended a step: an expression's origin, and whether that is a switch or else the rate of a state.
pub(super) type Holdup = (u32, bool);

#[derive(Default)]
pub(super) struct SlowdownDetector {
    /// Where this window has begun, and its steps so far.
    began: Option<Time>,
    steps: u32,
    /// The most seconds that a window has covered.
    best: f64,
    slow_windows: u32,
    /// The end of the cycle of the last window, and how many windows that has had.
    cycle: (Time, u32),
    /// The commonest holdup of this window, by a running vote.
    candidate: Holdup,
    votes: u32,
    has_warned: bool,
}

impl SlowdownDetector {
    /// Counts a step that has reached `time`, in the cycle up to `cycle_end`. Once in a run, it may give what holds the run up,
    /// with the mean length of a step in seconds.
    #[inline]
    pub(super) fn count(&mut self, time: Time, cycle_end: Time, holdup: Holdup) -> Option<(Holdup, f64)> {
        // A switch takes several steps with it, so its vote counts for more.
        let weight = if holdup.1 { 4 } else { 1 };
        (self.candidate, self.votes) = match self.votes {
            votes if holdup == self.candidate => (holdup, votes + weight),
            votes if votes < weight => (holdup, weight - votes),
            votes => (self.candidate, votes - weight),
        };
        let began = *self.began.get_or_insert(time);
        self.steps += 1;
        if self.steps < WINDOW {
            return None;
        }
        let covered = (time - began).as_secs_f64().abs();
        (self.began, self.steps, self.votes, self.best) = (Some(time), 0, 0, self.best.max(covered));
        self.slow_windows = if covered * SLOWDOWN < self.best { self.slow_windows + 1 } else { 0 };
        self.cycle = (cycle_end, if self.cycle.0 == cycle_end { self.cycle.1 + 1 } else { 1 });
        let crawls = self.slow_windows >= LASTING || self.cycle.1 >= LONG_CYCLE;
        if !crawls || self.has_warned {
            return None;
        }
        self.has_warned = true;
        Some((self.candidate, covered / f64::from(WINDOW)))
    }
}
