//! Courses: an actuator's values over an interval, with their jumps and corners.

mod event;
mod locate;
mod track;

use serde::{Deserialize, Serialize};

use crate::time::{Interval, Moment, Time};
use crate::value::Value;
pub use event::Event;
pub(crate) use event::Queue;
pub(crate) use locate::locate;
pub(crate) use track::{NODES, Track};

/// The most pieces or marks that one course may have in one cycle, so that a mistake cannot exhaust the memory.
pub(crate) const PIECES: usize = 1 << 22;

/// A place where a course is not smooth. A variable-step agent ends a step on each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Mark {
    /// The value changes at once. No forecast reaches across it.
    Jump,
    /// The value is continuous, but one of its derivatives is not.
    Corner,
}

/// A course that is known for all time, such as keyframes. Its readers never wait.
pub trait Curve: Send + Sync + 'static {
    /// The value at `moment`, always of one type.
    fn value(&self, moment: Moment) -> Value;

    /// The first mark that is later than `after`.
    fn next_mark(&self, after: Time) -> Option<(Time, Mark)>;
}

/// The marks of one course in one cycle. After [`tidy`](Self::tidy) they are in order, one to an instant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Marks(Vec<(Time, Mark)>);

impl Marks {
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    pub(crate) fn push(&mut self, time: Time, mark: Mark) {
        self.0.push((time, mark));
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    /// Keeps what lies strictly inside `cycle`, since its edges end every step anyway.
    pub(crate) fn tidy(&mut self, cycle: Interval) {
        self.0.retain(|&(time, _)| cycle.start() < time && time < cycle.end());
        self.0.sort_unstable();
        self.0.dedup_by_key(|&mut (time, _)| time);
    }

    /// The parts of `whole` between marks.
    pub(crate) fn stretches(&self, whole: Interval) -> impl Iterator<Item = Interval> {
        let ends = self.after(whole.start()).map(|(time, _)| time).take_while(move |&time| time < whole.end());
        ends.chain([whole.end()])
            .scan(whole.start(), |start, end| Some(Interval::new(std::mem::replace(start, end), end)))
    }

    pub(crate) fn after(&self, time: Time) -> impl Iterator<Item = (Time, Mark)> {
        self.0[self.0.partition_point(|&(marked, _)| marked <= time)..].iter().copied()
    }
}

/// The marks of `curve` after `from`, up to and with `to`.
pub(crate) fn marks_of(curve: &dyn Curve, from: Time, to: Time) -> impl Iterator<Item = (Time, Mark)> {
    let next = move |after| curve.next_mark(after).filter(|&(time, _)| after < time && time <= to);
    std::iter::successors(next(from), move |&(time, _)| next(time))
}
