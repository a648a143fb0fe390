//! The instants at which agents that watch a pose look at it, whatever the cycle.

use spam_core::{Period, Step, Time};

pub(super) fn period() -> Time {
    Period::hertz(120).length()
}

/// Ends a step at the grid's next point at the latest, and says whether it ends there.
pub(super) fn cut(step: &mut Step<'_>) -> bool {
    let next = step.start() - step.start().modulo(period()).unwrap_or_default() + period();
    step.end_at(next);
    step.end() == next
}
