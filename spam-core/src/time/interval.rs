//! Stretches of time, and the two sides of an instant.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Time;

/// The half-open stretch of time `[start, end)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Interval(Time, Time);

impl Interval {
    /// All of time.
    pub const ALWAYS: Self = Self(Time(-Time::FOREVER.0), Time::FOREVER);

    /// From `start` up to, but without, `end`.
    pub const fn new(start: Time, end: Time) -> Self {
        Self(start, end)
    }

    /// The first instant inside.
    pub const fn start(self) -> Time {
        self.0
    }

    /// The first instant after.
    pub const fn end(self) -> Time {
        self.1
    }

    /// The length in seconds.
    pub fn seconds(self) -> f64 {
        (self.1 - self.0).as_secs_f64()
    }

    /// Whether no instant lies inside.
    pub fn is_empty(self) -> bool {
        self.1 <= self.0
    }

    /// Whether `time` lies inside.
    pub fn contains(self, time: Time) -> bool {
        self.0 <= time && time < self.1
    }

    /// What both intervals share, if anything.
    pub fn clip(self, other: Self) -> Option<Self> {
        Some(Self(self.0.max(other.0), self.1.min(other.1))).filter(|shared| !shared.is_empty())
    }

    /// How far along `time` is: 0 at the start and 1 at the end.
    pub fn fraction(self, time: Time) -> f64 {
        (time - self.0).over(self.1 - self.0)
    }

    /// The instant that is `fraction` of the way along; exactly the end for 1.
    pub fn at(self, fraction: f64) -> Time {
        if fraction >= 1.0 { self.1 } else { self.0.after(fraction * self.seconds()).min(self.1) }
    }

    /// The moment at a `fraction` of it. At its end, that is the limit from the left.
    pub(crate) fn moment(self, fraction: f64) -> Moment {
        let time = self.at(fraction);
        if time == self.1 { Moment::before(time) } else { Moment::at(time) }
    }

    /// Its start, middle and end, at which a course is sampled to see how far it moves and bends.
    pub(crate) fn sampled_moments(self) -> [Moment; 3] {
        [0.0, 0.5, 1.0].map(|fraction| self.moment(fraction))
    }

    pub(crate) fn shifted(self, offset: Time) -> Self {
        Self(self.0 + offset, self.1 + offset)
    }

    pub(crate) fn covers(self, moment: Moment) -> bool {
        moment.has_reached(self.0) && !moment.has_reached(self.1)
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.0 < -Time::FOREVER.0 / 2, self.1.0 > Time::FOREVER.0 / 2) {
            (true, true) => write!(f, "at all times"),
            (true, false) => write!(f, "until {}", self.1),
            (false, true) => write!(f, "from {} on", self.0),
            (false, false) => write!(f, "from {} to {}", self.0, self.1),
        }
    }
}

/// An instant together with the side from which it is seen.
///
/// A value that jumps at `t` has its new value [`at`](Self::at) `t`, and its old one just
/// [`before`](Self::before).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    time: Time,
    before: bool,
}

impl Moment {
    /// The instant itself.
    pub const fn at(time: Time) -> Self {
        Self { time, before: false }
    }

    /// The limit from the left.
    pub const fn before(time: Time) -> Self {
        Self { time, before: true }
    }

    /// The instant, whichever the side.
    pub const fn time(self) -> Time {
        self.time
    }

    /// The tick that it is seen from.
    pub(crate) fn tick(self) -> Time {
        if self.before { self.time - Time::TICK } else { self.time }
    }

    /// The same side of an instant that is later by `offset`.
    pub fn shifted(self, offset: Time) -> Self {
        Self { time: self.time + offset, ..self }
    }

    /// Whether something that happens at `time` has happened by this moment.
    pub fn has_reached(self, time: Time) -> bool {
        if self.before { time < self.time } else { time <= self.time }
    }
}
