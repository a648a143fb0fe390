//! One event's past, and whether it piles up without end.

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Events, Time};

/// In seconds: a gap that time can hardly resolve.
const LEAST_GAP: f64 = 1e-12;
/// So many of those in a row have no end.
const MOST_LEAST_GAPS: u32 = 10_000;
/// Gaps converge if so many in a row have shrunk, and the next would be under this share of the longest.
const SHRINKING: u32 = 2;
const CONVERGED: f64 = 1e-5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Occurrences {
    pub(super) sent: Events<f64>,
    /// Whether its condition was false when last seen.
    pub(super) is_armed: bool,
    count: u64,
    /// When it last happened, and how long that was after the time before.
    last: Option<(Time, f64)>,
    /// How many times in a row that gap has shrunk, and how many times it was the least.
    shrinking: u32,
    tiny: u32,
    longest: f64,
}

impl Occurrences {
    pub(super) fn happen(&mut self, name: &str, time: Time) -> Result<(), AgentError> {
        let (gap, earlier) =
            self.last.map_or((f64::MAX, f64::MAX), |(last, earlier)| ((time - last).as_secs_f64(), earlier));
        self.shrinking = if gap < earlier { self.shrinking.saturating_add(1) } else { 0 };
        self.longest = if self.last.is_some() { self.longest.max(gap) } else { 0.0 };
        self.tiny = if gap < LEAST_GAP { self.tiny.saturating_add(1) } else { 0 };
        (self.count, self.last) = (self.count.wrapping_add(1), Some((time, gap)));
        if (self.shrinking > SHRINKING && 0.0 < gap && gap < LEAST_GAP) || self.tiny > MOST_LEAST_GAPS {
            return Err(self.pile_up(name));
        }
        self.sent.push(time, self.count as f64);
        Ok(())
    }

    /// If its gaps converge: a time by which the next one is long overdue.
    pub(super) fn overdue(&self) -> Option<Time> {
        let ((last, gap), count) = (self.last.filter(|_| self.shrinking >= SHRINKING)?, f64::from(self.shrinking));
        (libm::pow(gap / self.longest, count / (count - 1.0)) < CONVERGED).then(|| last.after(8.0 * gap))
    }

    pub(super) fn pile_up(&self, name: &str) -> AgentError {
        let (last, gap) = self.last.unwrap_or_default();
        AgentError::new(format_args!("its event `{name}` piles up without end: it last came after {gap:.1e} s"))
            .at(last)
    }
}
