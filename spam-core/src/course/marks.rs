//! Where a course is not smooth.

use serde::{Deserialize, Serialize};

use crate::time::{Interval, Time};

/// A discontinuity of a course or of one of its derivatives. A variable-step agent ends a step on each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "discontinuity", alias = "breakpoint")]
pub enum Mark {
    /// The value changes at once. No forecast reaches across it.
    Jump,
    /// The value is continuous, but one of its derivatives is not.
    Corner,
}

/// Which derivative jumps at a mark. Each integration makes it one higher, until it no longer
/// matters; else a mark would go round a loop with a delay for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Order(pub(crate) u8);

/// How smooth a course is at one instant: a [`Mark`], or something milder that solvers heed too. The least smooth comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Smoothness(pub(crate) u8);

impl From<Mark> for Smoothness {
    fn from(mark: Mark) -> Self {
        Self(Order::from(mark).0)
    }
}

impl Order {
    pub(crate) const JUMP: Self = Self(0);
    pub(crate) const CORNER: Self = Self(1);
    /// No derivative jumps, but the course is about to change quickly.
    pub(crate) const APPROACH: Self = Self(5);
    /// No mark at all.
    pub(crate) const SMOOTH: Self = Self(8);

    pub(crate) fn integrated(self) -> Self {
        Self(self.0.saturating_add(1)).min(Self::SMOOTH)
    }
}

impl Default for Order {
    fn default() -> Self {
        Self::SMOOTH
    }
}

impl From<Mark> for Order {
    fn from(mark: Mark) -> Self {
        if mark == Mark::Jump { Self::JUMP } else { Self::CORNER }
    }
}

/// The marks of one course, in order of time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Marks(pub(super) Vec<(Time, Order)>);

impl Marks {
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Removes the last mark, if it is this one.
    pub(crate) fn remove_last(&mut self, mark: (Time, Order)) {
        self.0.pop_if(|last| *last == mark);
    }

    pub(crate) fn insert(&mut self, time: Time, order: impl Into<Order>) {
        let (place, order) = (self.0.partition_point(|&(marked, _)| marked <= time), order.into());
        if order < Order::SMOOTH && self.0[..place].last() != Some(&(time, order)) {
            self.0.insert(place, (time, order));
        }
    }

    /// Adds marks in any order, for [`normalise`](Self::normalise) to sort.
    pub(crate) fn gather(&mut self, marks: impl IntoIterator<Item = (Time, Order)>) {
        self.0.extend(marks);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Time, Order)> {
        self.0.iter().copied()
    }

    /// Keeps the sharpest mark of each instant in `interval`.
    pub(crate) fn normalise(&mut self, interval: Interval) {
        self.0.retain(|&(time, order)| interval.contains(time) && order < Order::SMOOTH);
        self.0.sort_unstable();
        self.0.dedup_by_key(|&mut (time, _)| time);
    }

    pub(crate) fn within(&self, interval: Interval) -> impl Iterator<Item = (Time, Order)> {
        let from = self.0.partition_point(|&(marked, _)| marked < interval.start());
        self.0[from..].iter().copied().take_while(move |&(marked, _)| marked < interval.end())
    }

    pub(crate) fn after(&self, time: Time) -> impl Iterator<Item = (Time, Order)> {
        self.within(Interval::new(time + Time::TICK, Time::FOREVER))
    }

    pub(crate) fn at(&self, time: Time) -> Order {
        self.within(Interval::new(time, time + Time::TICK)).map(|(_, order)| order).min().unwrap_or_default()
    }

    /// The parts of `whole` between marks.
    pub(crate) fn smooth_parts(&self, whole: Interval) -> impl Iterator<Item = Interval> {
        let ends = self.after(whole.start()).map(|(time, _)| time).take_while(move |&time| time < whole.end());
        ends.chain([whole.end()])
            .scan(whole.start(), |start, end| Some(Interval::new(std::mem::replace(start, end), end)))
    }
}

/// Whether a course was smooth on its way to a settled instant.
///
/// This is derived from marks, not from values: in a loop the values on the two sides of an instant always differ a
/// little.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Discontinuity {
    /// Whether it jumped in the cycle or at its end.
    pub(crate) jumped: bool,
    /// Its mark at the instant itself.
    pub(crate) now: Order,
}

impl Discontinuity {
    pub(crate) fn jump_if(jumps_now: bool) -> Self {
        Self { jumped: jumps_now, now: if jumps_now { Order::JUMP } else { Order::SMOOTH } }
    }

    /// From the marks up to and including `now`.
    pub(crate) fn of(marks: impl Iterator<Item = (Time, Order)>, now: Time) -> Self {
        let each =
            |(time, order)| Self { jumped: order == Order::JUMP, now: if time == now { order } else { Order::SMOOTH } };
        marks.take_while(|&(time, _)| time <= now).map(each).fold(Self::default(), Self::and)
    }

    pub(crate) fn is_smooth(self) -> bool {
        !self.jumped && self.now == Order::SMOOTH
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self { jumped: self.jumped | other.jumped, now: self.now.min(other.now) }
    }
}
