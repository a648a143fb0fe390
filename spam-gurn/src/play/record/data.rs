//! What a recording holds.

use std::collections::VecDeque;

use spam_core::{Type, Value};

use super::Series;

/// No more of the latest notes are kept.
const NOTES: usize = 256;

/// Of one actuator's rows, with their times.
const MOST_NUMBERS: usize = 1 << 22;

#[derive(Default)]
pub(in crate::play) struct RecordedData {
    pub(in crate::play) series: Vec<Series>,
    /// Whether a course was known only at the ends of some cycle.
    pub(in crate::play) is_coarse: bool,
    /// What the latest events were.
    pub(in crate::play) notes: VecDeque<(f64, Value)>,
    pub(in crate::play) rows: Rows,
}

/// An actuator's value in each row, with none left out.
#[derive(Default)]
pub(in crate::play) struct Rows {
    /// Each row has its time, and then its components.
    numbers: Vec<f64>,
    width: usize,
    /// Whether later rows were too many to be kept.
    pub(in crate::play) is_full: bool,
}

impl RecordedData {
    /// Whether values of this type give any series.
    pub(in crate::play) fn can_hold(ty: &Type) -> bool {
        !matches!(ty, Type::Text | Type::Pose | Type::Custom(_))
    }

    pub(super) fn series(&mut self, index: usize) -> &mut Series {
        self.series.resize_with(self.series.len().max(index + 1), Series::default);
        &mut self.series[index]
    }

    pub(super) fn note(&mut self, time: f64, value: Value) {
        self.series(0).push(time, 0.0);
        self.notes.drain(..self.notes.len().saturating_sub(NOTES - 1));
        self.notes.push_back((time, value));
    }

    /// Adds what was recorded from where this ends.
    pub(super) fn append(&mut self, later: Self) {
        later.series.into_iter().enumerate().for_each(|(index, series)| self.series(index).append(series));
        self.notes.extend(later.notes);
        self.notes.drain(..self.notes.len().saturating_sub(NOTES));
        self.is_coarse |= later.is_coarse;
    }

    /// Forgets what comes after these `seconds`.
    pub(super) fn cut(&mut self, seconds: f64) {
        self.series.iter_mut().for_each(|series| series.cut(seconds));
        self.notes.retain(|&(time, _)| time <= seconds);
        let kept = self.rows.iter().take_while(|row| row[0] <= seconds).count();
        self.rows.numbers.truncate(kept * self.rows.width);
    }
}

impl Rows {
    pub(in crate::play) fn iter(&self) -> impl Iterator<Item = &[f64]> {
        self.numbers.chunks(self.width.max(1))
    }

    /// Adds a row, in place of the last one if that has this `time`.
    pub(super) fn set(&mut self, time: f64, levels: impl Iterator<Item = f64>) {
        let last = self.numbers.len() - self.width.min(self.numbers.len());
        let start = if self.numbers.get(last) == Some(&time) { last } else { self.numbers.len() };
        self.is_full |= start >= MOST_NUMBERS;
        if !self.is_full {
            self.numbers.truncate(start);
            self.numbers.extend([time].into_iter().chain(levels));
            self.width = self.numbers.len() - start;
        }
    }
}
