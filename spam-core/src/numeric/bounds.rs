//! Interval arithmetic.
//!
//! Results are not rounded outwards. They only say where to look: every decision rests on a value at one instant.

use std::ops::{Add, Mul, Neg, Sub};

/// A closed range of reals, with no NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Bounds {
    pub(crate) low: f64,
    pub(crate) high: f64,
}

impl Bounds {
    pub(crate) const ALL: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };
    pub(crate) const ZERO: Self = Self { low: 0.0, high: 0.0 };

    /// From two values in either order. If one is NaN, nothing is known.
    #[inline]
    pub(crate) fn between(a: f64, b: f64) -> Self {
        match a.partial_cmp(&b) {
            Some(std::cmp::Ordering::Greater) => Self { low: b, high: a },
            Some(_) => Self { low: a, high: b },
            None => Self::ALL,
        }
    }

    #[inline]
    pub(crate) fn point(value: f64) -> Self {
        Self::between(value, value)
    }

    #[inline]
    pub(crate) fn around(middle: f64, radius: f64) -> Self {
        Self::between(middle - radius, middle + radius)
    }

    pub(crate) fn width(self) -> f64 {
        self.high - self.low
    }

    pub(crate) fn is_point(self) -> bool {
        self.low == self.high
    }

    pub(crate) fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    pub(crate) fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// What it shares with `other`, or else the nearest end of that.
    pub(crate) fn within(self, other: Self) -> Self {
        let clamp = |value: f64| value.max(other.low).min(other.high);
        Self { low: clamp(self.low), high: clamp(self.high) }
    }

    pub(crate) fn abs(self) -> Self {
        let ends = Self::between(self.low.abs(), self.high.abs());
        if self.contains(0.0) { Self { low: 0.0, ..ends } } else { ends }
    }

    /// Under a function that only rises or only falls.
    #[inline]
    pub(crate) fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::between(function(self.low), function(self.high))
    }

    pub(crate) fn reciprocal(self) -> Self {
        match (self.low, self.high) {
            (0.0, high) if high > 0.0 => Self { low: 1.0 / high, high: f64::INFINITY },
            (low, 0.0) if low < 0.0 => Self { low: f64::NEG_INFINITY, high: 1.0 / low },
            _ if self.contains(0.0) => Self::ALL,
            _ => self.map(f64::recip),
        }
    }

    /// Whether it holds `phase` plus some whole number of periods.
    pub(crate) fn meets(self, phase: f64, period: f64) -> bool {
        phase + period * ((self.low - phase) / period).ceil() <= self.high
    }
}

impl Neg for Bounds {
    type Output = Self;
    #[inline]
    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl Add for Bounds {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self::between(self.low + other.low, self.high + other.high)
    }
}

impl Sub for Bounds {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Bounds {
    type Output = Self;
    #[inline]
    fn mul(self, other: Self) -> Self {
        // An infinite end is a limit, so zero times it is zero.
        let times = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
        let by = |factor: f64| Self::between(times(self.low, factor), times(self.high, factor));
        if other.is_point() { by(other.low) } else { by(other.low).hull(by(other.high)) }
    }
}
