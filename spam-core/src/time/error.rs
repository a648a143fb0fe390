//! What is wrong with a time.

use std::fmt;

/// Why a text or a number is not a valid [`Time`](crate::Time) or [`Period`](crate::Period).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeError(pub(super) &'static str);

impl TimeError {
    pub(super) const SHAPE: Self = Self(
        "a time is a number of seconds, a fraction like \"1/60\", or has a unit like \"10 ms\" \
         (ps, ns, us, ms, s, min, h, d)",
    );

    pub(super) fn step(positive: bool) -> Self {
        Self(if positive { "a step must be at least one tick, 2.3e-15 s" } else { "a step must be above zero" })
    }

    pub(super) fn too_large() -> Self {
        Self("a time must lie within 1e14 s of zero")
    }
}

impl fmt::Display for TimeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for TimeError {}
