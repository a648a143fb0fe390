//! How large values are, and how far apart.

use super::{Value, lerp};

impl Value {
    /// The largest magnitude among its components.
    #[inline]
    pub(crate) fn magnitude(&self) -> f64 {
        match self {
            Self::Real(real) => real.abs(),
            _ => self.components().iter().fold(0.0, |size, component| size.max(component.abs())),
        }
    }

    /// The largest difference in a component. Discrete values that differ are infinitely far apart.
    #[inline]
    pub(crate) fn distance(&self, other: &Self) -> f64 {
        self.largest_over_components(other, |own, other| (own - other).abs())
    }

    /// Its distance from the value `fraction` of the way from `first` to `last`.
    #[inline(always)]
    pub(crate) fn distance_from_line(&self, first: &Self, last: &Self, fraction: f64) -> f64 {
        #[inline(never)]
        fn of_any_type(own: &Value, first: &Value, last: &Value, fraction: f64) -> f64 {
            first.lerp(last, fraction).distance(own)
        }
        match (self, first, last) {
            (&Self::Real(own), &Self::Real(first), &Self::Real(last)) => (lerp(first, last, fraction) - own).abs(),
            _ => of_any_type(self, first, last, fraction),
        }
    }

    /// The difference from `other`, as a multiple of the `tolerance` at the size of `other` plus `scale`. They agree up to 1.
    #[inline]
    pub(crate) fn disagreement(&self, other: &Self, scale: f64, tolerance: f64) -> f64 {
        self.largest_over_components(other, |own, other| (own - other).abs() / (tolerance * (scale + other.abs())))
    }

    #[inline]
    fn largest_over_components(&self, other: &Self, measure: impl Fn(f64, f64) -> f64) -> f64 {
        if let (&Self::Real(own), &Self::Real(other)) = (self, other) {
            return measure(own, other).max(0.0);
        }
        match self.components() {
            [] if self != other => f64::INFINITY,
            own => own.iter().zip(other.components()).map(|(&own, &other)| measure(own, other)).fold(0.0, f64::max),
        }
    }
}
