//! How long a loop's sub-cycles are.

use crate::time::Time;

#[derive(Clone, Copy, Debug, Default)]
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
