//! Where a point has been.

use spam_core::Time;

use super::{Point, Shape};

/// The most points in view, and how many are remembered so that a short scrub back finds its trail again.
const SHOWN: i64 = 600;
const KEPT: i64 = 4 * SHOWN;

/// The last few seconds of a point's way, in bounded memory. Time may go back.
#[derive(Clone, Debug)]
pub(crate) struct Trail {
    seconds: f64,
    /// A ring, each entry with the number of its slice of time.
    slices: Vec<Option<(i64, Point)>>,
    first: Option<i64>,
}

impl Trail {
    /// A trail that shows this many seconds.
    pub(crate) fn new(seconds: f64) -> Self {
        Self { seconds, slices: Vec::new(), first: None }
    }

    /// Notes where the point is at `time`, or that it is hidden. The place for this is a commit.
    pub(crate) fn note(&mut self, time: Time, point: Option<Point>) {
        let slice = self.slice(time);
        self.first.get_or_insert(slice);
        let place = self.place(slice);
        self.slices.resize(self.slices.len().max(place + 1), None);
        self.slices[place] = point.filter(Point::is_finite).map(|point| (slice, point));
    }

    /// The way up to `time`, fading towards its tail.
    pub(crate) fn shape(&self, time: Time) -> Shape {
        let last = self.slice(time);
        let noted = |slice| self.slices.get(self.place(slice)).copied()?.filter(|&(noted, _)| noted == slice);
        Shape::trail((last - SHOWN + 1..=last).filter_map(noted).map(|(_, point)| point))
    }

    fn slice(&self, time: Time) -> i64 {
        (time.as_secs_f64() / self.seconds * SHOWN as f64).round().clamp(-1e18, 1e18) as i64
    }

    fn place(&self, slice: i64) -> usize {
        (slice - self.first.unwrap_or(slice)).rem_euclid(KEPT) as usize
    }
}
