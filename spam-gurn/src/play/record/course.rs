//! From an actuator's course to lines that look like it.

use spam_core::inspect::Course;
use spam_core::{Interval, Moment, Time, Value};

use super::Series;

/// No more components of a vector are recorded.
pub(in crate::play) const COMPONENTS: usize = 16;

/// A line misses the course by no more than this share of its range, which is less than a pixel.
const TOLERANCE: f64 = 1e-3;

/// Each component as a number.
pub(super) fn levels(value: &Value, is_unsigned: bool) -> impl Iterator<Item = f64> {
    let single = match *value {
        Value::Integer(bits) => Some(if is_unsigned { bits as u64 as f64 } else { bits as f64 }),
        Value::Flag(flag) => Some(flag.into()),
        _ => None,
    };
    single.into_iter().chain(value.components().iter().take(COMPONENTS).copied())
}

/// One cycle of a course, on its way into a series for each component.
pub(super) struct Tracer<'a> {
    pub(super) course: Course<'a>,
    pub(super) is_unsigned: bool,
    pub(super) series: &'a mut [Series],
}

impl Tracer<'_> {
    /// Adds what lies in a `window`. One that is empty stands for its instant.
    pub(super) fn trace(&mut self, window: Interval) {
        let course = self.course;
        for (piece, is_curved) in course.pieces() {
            if window.is_empty() && piece.contains(window.start()) {
                self.add(window.start(), &course.value(Moment::at(window.start())));
            }
            let Some(piece) = piece.clip(window) else { continue };
            let [first, last] = [Moment::at(piece.start()), Moment::before(piece.end())].map(|it| course.value(it));
            self.add(piece.start(), &first);
            if is_curved {
                let finest = (piece.seconds() / 16.0).min(window.seconds() / 1024.0);
                self.refine(piece, [&first, &last], finest.max(2.0 * Time::TICK.as_secs_f64()));
            }
            self.add(piece.end(), &last);
        }
    }

    /// Adds points inside a `part` of a piece until lines meet it, but none closer than the `finest` seconds.
    fn refine(&mut self, part: Interval, [first, last]: [&Value; 2], finest: f64) {
        let inner = [0.3, 0.7].map(|share| self.course.value(Moment::at(part.at(share))));
        let misses = |(index, series): (usize, &Series)| {
            let [first, early, late, last] = [first, &inner[0], &inner[1], last].map(|it| it.components()[index]);
            let [low, high] = series.extremes_with(&[early, late, last]);
            let miss = (first + 0.3 * (last - first) - early).abs().max((first + 0.7 * (last - first) - late).abs());
            miss > TOLERANCE * (high - low) + 1e-11 * high.abs()
        };
        if part.seconds() > 1.5 * finest && self.series.iter().enumerate().take(first.components().len()).any(misses) {
            let (time, middle) = (part.at(0.5), self.course.value(Moment::at(part.at(0.5))));
            self.refine(Interval::new(part.start(), time), [first, &middle], finest);
            self.add(time, &middle);
            self.refine(Interval::new(time, part.end()), [&middle, last], finest);
        }
    }

    fn add(&mut self, time: Time, value: &Value) {
        let seconds = time.as_secs_f64();
        self.series
            .iter_mut()
            .zip(levels(value, self.is_unsigned))
            .for_each(|(series, level)| series.trace(seconds, level));
    }
}
