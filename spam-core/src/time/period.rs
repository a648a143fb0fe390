//! Periods, and the grids that they span.

use super::{Interval, Time, TimeError};

/// Past this a fraction of a tick is rounded away, so that grid arithmetic cannot overflow.
const LARGEST_DENOMINATOR: i128 = 1_000_000_000;

/// The spacing of a grid: a positive time, kept as a fraction where it is not a whole tick.
///
/// Eleven periods of `"1/11"` make exactly one second, though no single one is exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Period {
    pub(super) ticks: i128,
    pub(super) per: i128,
}

impl Period {
    /// The period of something that happens `rate` times a second.
    ///
    /// # Panics
    /// If `rate` is zero.
    pub fn hertz(rate: u32) -> Self {
        assert!(rate > 0, "a rate of zero has no period");
        Self::from_ratio(super::TICKS_PER_SECOND, rate.into()).expect("longer than a tick")
    }

    /// The nearest [`Time`].
    pub fn length(self) -> Time {
        Time(if self.per == 1 { self.ticks } else { (self.ticks + self.per / 2) / self.per })
    }

    pub(crate) fn is_multiple_of(self, other: Self) -> bool {
        let whole = self.ticks.checked_mul(other.per).zip(other.ticks.checked_mul(self.per));
        whole.is_some_and(|(this, other)| this % other == 0)
    }

    pub(super) fn from_ratio(ticks: i128, per: i128) -> Result<Self, TimeError> {
        if ticks <= 0 || per <= 0 || ticks < per {
            return Err(TimeError::step(ticks > 0));
        }
        if ticks / per > super::LIMIT {
            return Err(TimeError::too_large());
        }
        let (mut divisor, mut rest) = (ticks, per);
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        let exact = Self { ticks: ticks / divisor, per: per / divisor };
        // A numerator past the limit could not be written down either.
        let fits = exact.per <= LARGEST_DENOMINATOR && exact.ticks <= super::LIMIT;
        Ok(if fits { exact } else { Self { ticks: exact.length().0, per: 1 } })
    }
}

impl TryFrom<Time> for Period {
    type Error = TimeError;
    fn try_from(length: Time) -> Result<Self, TimeError> {
        Self::from_ratio(length.0, 1)
    }
}

/// Instants a period apart. Each is computed from its index, so no error builds up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub(crate) anchor: Time,
    pub(crate) period: Period,
}

impl Grid {
    pub(super) fn point(self, index: i128) -> Time {
        let Period { ticks, per } = self.period;
        self.anchor + Time(if per == 1 { index * ticks } else { (index * ticks + per / 2).div_euclid(per) })
    }

    /// The index of the last point that is not after `time`.
    pub(super) fn index(self, time: Time) -> i128 {
        let index = ((time - self.anchor).0 * self.period.per).div_euclid(self.period.ticks);
        // A point that was rounded down lies just ahead of its exact place.
        index + i128::from(self.point(index + 1) <= time)
    }

    /// The cell of the grid in which `time` lies.
    #[inline]
    pub(crate) fn cell(self, time: Time) -> Interval {
        // Most periods are whole ticks, and dividing in 64 bits is several times as quick.
        if let (1, Ok(ticks), Ok(since)) =
            (self.period.per, i64::try_from(self.period.ticks), i64::try_from((time - self.anchor).0))
        {
            let start = time - Time(since.rem_euclid(ticks).into());
            return Interval::new(start, start + Time(ticks.into()));
        }
        self.wide_cell(time)
    }

    #[inline(never)]
    fn wide_cell(self, time: Time) -> Interval {
        let index = self.index(time);
        Interval::new(self.point(index), self.point(index + 1))
    }

    pub(crate) fn has_point(self, time: Time) -> bool {
        self.cell(time).start() == time
    }
}
