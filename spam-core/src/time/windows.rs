//! The times at which a node can be open, as known when the graph is built.

use std::sync::Arc;

use super::{Interval, Moment, Time};
use crate::sorting::SharedSort;

/// Intervals in order, none touching the next.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Windows(
    /// None stands for all time, which is by far the commonest.
    Option<Arc<[Interval]>>,
);

impl Default for Windows {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl Windows {
    pub(crate) fn of(interval: Interval) -> Self {
        Self::new(&[interval])
    }

    fn new(windows: &[Interval]) -> Self {
        Self((windows != [Interval::ALWAYS]).then(|| windows.into()))
    }

    #[inline]
    fn all(&self) -> &[Interval] {
        self.0.as_deref().unwrap_or(&[Interval::ALWAYS])
    }

    pub(crate) fn union<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut windows: Vec<_> = all.into_iter().flat_map(Self::iter).collect();
        windows.shared_sort();
        windows.dedup_by(|next, kept| {
            let touches = next.start() <= kept.end();
            if touches {
                *kept = Interval::new(kept.start(), kept.end().max(next.end()));
            }
            touches
        });
        Self::new(&windows)
    }

    pub(crate) fn clip(&self, other: &Self) -> Self {
        if other.0.is_none() {
            return self.clone();
        }
        Self::new(&self.iter().flat_map(|a| other.iter().filter_map(move |b| a.clip(b))).collect::<Vec<_>>())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Interval> {
        self.all().iter().copied()
    }

    /// The window that is open at `moment`.
    pub(crate) fn around(&self, moment: Moment) -> Option<Interval> {
        let first_unfinished = self.all().partition_point(|window| moment.has_reached(window.end()));
        self.all().get(first_unfinished).copied().filter(|window| window.covers(moment))
    }

    pub(crate) fn is_open(&self, time: Time) -> bool {
        self.0.is_none() || self.around(Moment::at(time)).is_some()
    }

    /// The first opening or closing after `time`.
    pub(crate) fn next_change(&self, time: Time) -> Option<Time> {
        let next = self.all().get(self.all().partition_point(|window| window.end() <= time))?;
        Some(if next.start() > time { next.start() } else { next.end() })
    }

    /// Whether a window opens or closes after `from`, up to and including `to`.
    pub(crate) fn change_between(&self, from: Time, to: Time) -> bool {
        self.next_change(from).is_some_and(|change| change <= to)
    }

    /// The last such opening or closing.
    pub(crate) fn last_change(&self, from: Time, to: Time) -> Option<Time> {
        let last = self.all()[..self.all().partition_point(|window| window.start() <= to)].last()?;
        Some(if last.end() <= to { last.end() } else { last.start() }).filter(|&change| change > from)
    }

    pub(crate) fn meet(&self, interval: Interval) -> bool {
        self.is_open(interval.start()) || self.change_between(interval.start(), interval.end() - Time::TICK)
    }

    /// The first time from `time` on at which a window is open or closes.
    pub(crate) fn next_touch(&self, time: Time) -> Time {
        let next = self.all().get(self.all().partition_point(|window| window.end() < time));
        next.map_or(Time::FOREVER, |window| window.start().max(time))
    }

    pub(crate) fn cover(&self, interval: Interval) -> bool {
        self.around(Moment::at(interval.start())).is_some_and(|window| window.end() >= interval.end())
    }
}
