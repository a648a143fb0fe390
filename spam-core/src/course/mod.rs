//! Courses: an actuator's values over an interval, with their jumps and corners.

mod event;
mod fit;
mod locate;
mod marks;
mod segment;
mod track;

use crate::time::{Moment, Time};
use crate::value::Value;
pub use event::Event;
pub(crate) use event::Queue;
pub(crate) use fit::fit;
pub(crate) use locate::locate;
pub(crate) use marks::{Discontinuity, Marks, Order};
pub use marks::{Mark, Smoothness};
pub(crate) use segment::{Fit, Samples, Segment, Varying};
pub(crate) use track::{Bookmark, Track, polynomial};

/// The most pieces or marks that one course may have in one cycle, so that a mistake cannot exhaust the memory.
pub(crate) const MOST_PIECES: usize = 1 << 22;

/// A course that is known for all time, such as keyframes. Its readers never wait.
pub trait Curve: Send + Sync + 'static {
    /// The value at `moment`, always of one type.
    fn value(&self, moment: Moment) -> Value;

    /// The first mark that is later than `after`.
    #[doc(alias = "next breakpoint")]
    fn next_mark(&self, after: Time) -> Option<(Time, Mark)>;
}

/// The marks of `curve` after `from`, up to and including `to`.
pub(crate) fn marks_of(curve: &dyn Curve, from: Time, to: Time) -> impl Iterator<Item = (Time, Order)> {
    let next = move |after| curve.next_mark(after).filter(|&(time, _)| after < time && time <= to);
    std::iter::successors(next(from), move |&(time, _)| next(time)).map(|(time, mark)| (time, mark.into()))
}
