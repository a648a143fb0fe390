//! Telling a root from a place where a residual has only faded.
//!
//! `x = x + 1 / x` has no solution. But a search for one goes out until the residual is lost in rounding, and seems to succeed.

/// A residual that has fallen by a smaller factor says too little.
const LEAST_FALL: f64 = 100.0;
const BISECTIONS: usize = 60;

/// Whether a search has ended only because its residual fades for ever.
///
/// `residual` gives its magnitude at a share of the way from the search's start to its end, where it has this `rounding` error.
pub(crate) fn has_only_faded(rounding: f64, mut residual: impl FnMut(f64) -> f64) -> bool {
    let (first, least) = (residual(0.0), (2.0 * residual(1.0)).max(rounding));
    let stays_small = first.is_finite() && first > LEAST_FALL * least && residual(2.0) <= 2.0 * least;
    if !stays_small {
        return false;
    }
    // It may also have reached zero for good, as for `x = max(x, 5)`. Then each fall by the same factor takes far less room.
    let high = (first * least).sqrt();
    let [a, b, c] = [high, (high * least).sqrt(), least].map(|level| {
        let halve = |[above, below]: [f64; 2], _| match above.midpoint(below) {
            middle if residual(middle) <= level => [above, middle],
            middle => [middle, below],
        };
        (0..BISECTIONS).fold([0.0, 1.0], halve)[1]
    });
    c - b > 0.5 * (b - a)
}
