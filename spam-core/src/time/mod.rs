//! Exact time: instants, intervals, periods and the clock.

mod clock;
mod error;
mod interval;
mod period;
mod text;
mod windows;

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};

pub use clock::Clock;
pub use error::TimeError;
pub use interval::{Interval, Moment};
pub(crate) use period::Grid;
pub use period::Period;
pub(crate) use windows::Windows;

/// 2¹²·3²·5¹²·7², so that every picosecond and the usual frame and sample rates are exact.
const TICKS_PER_SECOND: i128 = 441_000_000_000_000;

/// The largest time that can be written down: 10¹⁴ s, three million years.
const LIMIT: i128 = TICKS_PER_SECOND * 100_000_000_000_000;

/// An instant, or the distance between two, as a whole number of ticks.
///
/// A tick is 1/(441·10¹²) s. Sums and multiples are exact, so time never drifts.
///
/// ```
/// use spam_core::Time;
///
/// let frame: Time = "1/60".parse()?;
/// assert_eq!(frame * 60, Time::from_secs(1));
/// assert_eq!(Time::from_secs_f64(0.1)? * 3, Time::from_millis(300));
/// # Ok::<(), spam_core::TimeError>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
// Aligned to 16 bytes, an `Option` of it would have a tag that is written in halves and read whole, which stalls the processor.
#[repr(Rust, packed(8))]
pub struct Time(i128);

impl Time {
    /// Zero seconds.
    pub const ZERO: Self = Self(0);
    /// The shortest time there is.
    pub const TICK: Self = Self(1);
    /// Later than any instant of any run. Its negative is earlier than any.
    pub const FOREVER: Self = Self(1 << 120);
    pub(crate) const EARLIEST: Self = Self(-Self::FOREVER.0);

    /// Whole seconds.
    pub const fn from_secs(seconds: i64) -> Self {
        Self(seconds as i128 * TICKS_PER_SECOND)
    }

    /// Whole milliseconds.
    pub const fn from_millis(milliseconds: i64) -> Self {
        Self(milliseconds as i128 * (TICKS_PER_SECOND / 1_000))
    }

    /// Whole nanoseconds.
    pub const fn from_nanos(nanoseconds: i64) -> Self {
        Self(nanoseconds as i128 * (TICKS_PER_SECOND / 1_000_000_000))
    }

    /// Seconds, read by their shortest decimal digits: `1.001` is exactly 1001 ms.
    pub fn from_secs_f64(seconds: f64) -> Result<Self, TimeError> {
        text::from_f64(seconds)
    }

    /// In seconds: how far from this instant a value that is computed for it may belong.
    pub(crate) fn rounding(self) -> f64 {
        1e-14 + 8.0 * f64::EPSILON * self.as_secs_f64().abs()
    }

    /// The instant about `seconds` after this one. Quick, for a solver's steps and stages.
    pub fn after(self, seconds: f64) -> Self {
        let ticks = seconds * TICKS_PER_SECOND as f64;
        if ticks.abs() < 9e18 {
            return Self(self.0 + i128::from((ticks + 0.5f64.copysign(ticks)) as i64));
        }
        Self(self.0 + (ticks as i128).clamp(-Self::FOREVER.0, Self::FOREVER.0))
    }

    /// The `f64` nearest to this time in seconds.
    #[inline]
    pub fn as_secs_f64(self) -> f64 {
        match i64::try_from(self.0) {
            // Both operands are exact, so the division rounds once.
            Ok(ticks) if ticks.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => ticks as f64 / TICKS_PER_SECOND as f64,
            _ => self.long_as_secs_f64(),
        }
    }

    #[inline(never)]
    fn long_as_secs_f64(self) -> f64 {
        let ticks = self.0.unsigned_abs();
        // Divide in integers with bits to spare; a sticky last bit stands for the remainder.
        let shift = ticks.leading_zeros();
        let (scaled, divisor) = (ticks << shift, TICKS_PER_SECOND as u128);
        let quotient = (scaled / divisor) | u128::from(scaled / divisor * divisor != scaled);
        let spare = u64::BITS - ((quotient >> u64::BITS) as u64).leading_zeros();
        let short = (quotient >> spare) as u64 | u64::from(quotient.trailing_zeros() < spare);
        let seconds = libm::scalbn(short as f64, spare as i32 - shift as i32);
        if self.0 < 0 { -seconds } else { seconds }
    }

    /// How far past a whole number of times `length` this is. `None` unless `length` is above zero.
    pub fn modulo(self, length: Self) -> Option<Self> {
        (length.0 > 0).then(|| Self(self.0.rem_euclid(length.0)))
    }

    pub(crate) fn ticks(self) -> i128 {
        self.0
    }

    /// `None` if it is further off than any time that a run works with.
    pub(crate) fn from_ticks(ticks: i128) -> Option<Self> {
        (ticks.unsigned_abs() <= 2 * Self::FOREVER.0.unsigned_abs()).then_some(Self(ticks))
    }

    pub(crate) fn halfway_to(self, other: Self) -> Self {
        Self(self.0.midpoint(other.0))
    }

    /// The ratio of two durations.
    pub(crate) fn over(self, whole: Self) -> f64 {
        // Out of line, or the slow conversion is done ahead of the test.
        #[inline(never)]
        fn wide(ticks: i128) -> f64 {
            ticks as f64
        }
        let float = |ticks: i128| i64::try_from(ticks).map_or_else(|_| wide(ticks), |ticks| ticks as f64);
        float(self.0) / float(whole.0)
    }
}

// The derived `min` and `max` would choose between two addresses, and copy through memory.
impl Ord for Time {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.ticks().cmp(&other.ticks())
    }

    #[inline]
    fn min(self, other: Self) -> Self {
        Self(self.ticks().min(other.ticks()))
    }

    #[inline]
    fn max(self, other: Self) -> Self {
        Self(self.ticks().max(other.ticks()))
    }
}

impl PartialOrd for Time {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Add for Time {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Time {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Neg for Time {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl Mul<i64> for Time {
    type Output = Self;
    /// Saturates at [`Time::FOREVER`].
    fn mul(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(factor.into()).clamp(-Self::FOREVER.0, Self::FOREVER.0))
    }
}
