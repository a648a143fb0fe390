//! The times at which a node can be open, as known when the graph is built.

use smallvec::SmallVec;

use super::{Interval, Moment, Time};

/// Intervals in order, none touching the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Windows(SmallVec<[Interval; 1]>);

impl Windows {
    pub(crate) fn of(interval: Interval) -> Self {
        Self([interval].into())
    }

    pub(crate) fn union<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut windows: SmallVec<[_; 1]> = all.into_iter().flat_map(Self::iter).collect();
        windows.sort();
        windows.dedup_by(|next, kept| {
            let touches = next.start() <= kept.end();
            if touches {
                *kept = Interval::new(kept.start(), kept.end().max(next.end()));
            }
            touches
        });
        Self(windows)
    }

    pub(crate) fn clip(&self, other: &Self) -> Self {
        Self(self.iter().flat_map(|a| other.iter().filter_map(move |b| a.clip(b))).collect())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Interval> {
        self.0.iter().copied()
    }

    /// The window that is open at `moment`.
    pub(crate) fn around(&self, moment: Moment) -> Option<Interval> {
        let first_unfinished = self.0.partition_point(|window| moment.has_reached(window.end()));
        self.0.get(first_unfinished).copied().filter(|window| window.covers(moment))
    }

    pub(crate) fn is_open(&self, time: Time) -> bool {
        self.around(Moment::at(time)).is_some()
    }

    /// Whether a window opens or closes after `from`, up to and with `to`.
    pub(crate) fn change_between(&self, from: Time, to: Time) -> bool {
        let next = self.0.get(self.0.partition_point(|window| window.end() <= from));
        next.is_some_and(|window| (if window.start() > from { window.start() } else { window.end() }) <= to)
    }

    /// The last such opening or closing.
    pub(crate) fn last_change(&self, from: Time, to: Time) -> Option<Time> {
        let last = self.0[..self.0.partition_point(|window| window.start() <= to)].last()?;
        Some(if last.end() <= to { last.end() } else { last.start() }).filter(|&change| change > from)
    }

    pub(crate) fn meet(&self, interval: Interval) -> bool {
        self.is_open(interval.start()) || self.change_between(interval.start(), interval.end() - Time::TICK)
    }

    /// The first time from `time` on at which a window is open or closes.
    pub(crate) fn next_touch(&self, time: Time) -> Time {
        let next = self.0.get(self.0.partition_point(|window| window.end() < time));
        next.map_or(Time::FOREVER, |window| window.start().max(time))
    }

    pub(crate) fn cover(&self, interval: Interval) -> bool {
        self.around(Moment::at(interval.start())).is_some_and(|window| window.end() >= interval.end())
    }
}
