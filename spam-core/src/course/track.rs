//! An agent's dense output: the recorded course of one of its actuators.

use super::MOST_PIECES;
use super::event::Queue;
use super::marks::{Marks, Order};
use crate::error::AgentError;
use crate::numeric::NODES;
use crate::storage::{Sparse, blank, clone_by_field};
use crate::time::{Interval, Moment, Time};
use crate::value::Value;

/// The weights of the barycentric formula at the [`NODES`].
const WEIGHTS: [f64; 8] = [0.5, -1.0, 1.0, -1.0, 1.0, -1.0, 1.0, -0.5];

/// One actuator's course from the start of the cycle up to the time that its agent has reached.
///
/// It is a copy, so readers never touch the agent, and agents need not be `Sync`.
#[derive(Debug, Default)]
pub(crate) struct Track {
    /// The value where the pieces end.
    pub(crate) latest: Value,
    dense: Sparse<DenseOutput>,
}

clone_by_field!(Track { latest, dense });

/// What a track has besides one value.
#[derive(Debug, Default)]
struct DenseOutput {
    /// In order. Each owns the next run of `samples`: 1 is held, 2 are a line, 8 a polynomial.
    pieces: Vec<Piece>,
    marks: Marks,
    samples: Vec<Value>,
    /// For an output, events not yet passed on. For an input, events not yet delivered.
    events: Queue,
}

clone_by_field!(DenseOutput { pieces, samples, marks, events });
blank!(DenseOutput);

#[derive(Clone, Debug)]
struct Piece {
    interval: Interval,
    samples: std::ops::Range<usize>,
}

/// A track's extent at one time, to rewind to.
pub(crate) struct Bookmark {
    pieces: usize,
    marks: usize,
    latest: Value,
    events: Queue,
}

impl Track {
    pub(crate) fn new(latest: Value) -> Self {
        Self { latest, dense: Sparse::default() }
    }

    pub(crate) fn value(&self, moment: Moment) -> Value {
        let unfinished = self.dense.pieces.partition_point(|piece| moment.has_reached(piece.interval.end()));
        let Some(piece) = self.dense.pieces.get(unfinished) else { return self.latest.clone() };
        let fraction = || piece.interval.fraction(moment.time()).max(0.0);
        match &self.dense.samples[piece.samples.clone()] {
            [held] => held.clone(),
            [from, to] => from.lerp(to, fraction()),
            samples => polynomial(samples, fraction()),
        }
    }

    pub(crate) fn marks(&self) -> &Marks {
        &self.dense.marks
    }

    pub(crate) fn mark(&mut self, time: Time, order: impl Into<Order>) {
        self.dense.marks.insert(time, order);
    }

    pub(crate) fn events(&self) -> &Queue {
        &self.dense.events
    }

    pub(crate) fn events_mut(&mut self) -> &mut Queue {
        &mut self.dense.events
    }

    /// Each piece with its samples: 1 is held, 2 are a line, 8 a polynomial.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = (Interval, &[Value])> {
        self.dense.pieces.iter().map(|piece| (piece.interval, &self.dense.samples[piece.samples.clone()]))
    }

    /// Whether its last piece is a straight line, which does not show how the true course bends.
    pub(crate) fn ends_in_line(&self) -> bool {
        self.dense.pieces.last().is_some_and(|piece| piece.samples.len() == 2)
    }

    /// Sets a value that has changed with no step. If `jump` is given, any change is marked as a jump at that time.
    pub(crate) fn replace_latest(&mut self, value: Value, jump: Option<Time>) {
        if let Some(time) = jump.filter(|_| value != self.latest) {
            self.mark(time, Order::JUMP);
        }
        self.latest = value;
    }

    /// Whether it has one value until its pieces end.
    pub(crate) fn is_flat(&self) -> bool {
        self.dense.samples.len() <= 1
    }

    /// The time of the first mark that has not been retired.
    pub(crate) fn next_mark(&self) -> Time {
        self.dense.marks.0.first().map_or(Time::FOREVER, |&(time, _)| time)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.dense.pieces.len().max(self.dense.marks.0.len()) > MOST_PIECES
    }

    /// The time up to which there are pieces.
    pub(crate) fn end(&self) -> Option<Time> {
        self.dense.pieces.last().map(|piece| piece.interval.end())
    }

    /// Holds the latest value over `interval`, or draws a line from it `to` another.
    pub(crate) fn extend(&mut self, interval: Interval, to: Option<&Value>) {
        let DenseOutput { pieces, samples, .. } = &mut *self.dense;
        let first = samples.len();
        samples.push(self.latest.clone());
        if let Some(to) = to {
            samples.push(to.clone());
        }
        pieces.push(Piece { interval, samples: first..samples.len() });
    }

    /// Adds a piece by its samples. Those of a polynomial are its values at the [`NODES`].
    pub(crate) fn trace(
        &mut self,
        interval: Interval,
        samples: impl Iterator<Item = Result<Value, AgentError>>,
    ) -> Result<(), AgentError> {
        let dense = &mut *self.dense;
        let first = dense.samples.len();
        for sample in samples {
            dense.samples.push(sample?);
        }
        dense.pieces.push(Piece { interval, samples: first..dense.samples.len() });
        Ok(())
    }

    pub(crate) fn restart(&mut self, latest: Value) {
        self.retire(Time::FOREVER);
        self.dense.events.clear();
        self.latest = latest;
    }

    pub(crate) fn bookmark(&self) -> Bookmark {
        Bookmark {
            pieces: self.dense.pieces.len(),
            marks: self.dense.marks.0.len(),
            latest: self.latest.clone(),
            events: self.dense.events.clone(),
        }
    }

    pub(crate) fn return_to(&mut self, bookmark: &Bookmark) {
        self.truncate(bookmark.pieces);
        self.dense.marks.0.truncate(bookmark.marks);
        self.latest.clone_from(&bookmark.latest);
        self.dense.events.clone_from(&bookmark.events);
    }

    pub(crate) fn drop_last(&mut self) {
        self.truncate(self.dense.pieces.len().saturating_sub(1));
    }

    /// Drops the pieces that are not over by `time`.
    pub(crate) fn drop_after(&mut self, time: Time) {
        self.truncate(self.dense.pieces.partition_point(|piece| piece.interval.end() <= time));
    }

    fn truncate(&mut self, pieces: usize) {
        let Some(dense) = self.dense.get_mut() else { return };
        dense.pieces.truncate(pieces);
        dense.samples.truncate(dense.pieces.last().map_or(0, |piece| piece.samples.end));
    }

    /// Adds what `other` has over `interval`, `shift` later, without its marks. This track must end where that starts.
    pub(crate) fn append(&mut self, other: &Self, interval: Interval, shift: Time) {
        let first = other.dense.pieces.partition_point(|piece| piece.interval.end() <= interval.start());
        for piece in &other.dense.pieces[first..] {
            let Some(part) = piece.interval.clip(interval) else { break };
            let samples = &other.dense.samples[piece.samples.clone()];
            let DenseOutput { pieces, samples: own, .. } = &mut *self.dense;
            let (first, at) = (own.len(), |fraction| other.value(part.moment(fraction)));
            match samples.len() {
                count if count == 1 || part == piece.interval => own.extend_from_slice(samples),
                2 => own.extend([0.0, 1.0].map(at)),
                _ => own.extend(NODES.map(at)),
            }
            pieces.push(Piece { interval: part.shifted(shift), samples: first..own.len() });
        }
        self.latest = other.value(Moment::before(interval.end()));
    }

    /// Lengthens its last piece over `interval`, if that piece ends there and holds this `value`. Returns whether it has.
    ///
    /// Neither a bookmark nor [`drop_after`](Self::drop_after) can undo that.
    pub(crate) fn prolong(&mut self, interval: Interval, value: &Value) -> bool {
        let Some(DenseOutput { pieces, samples, .. }) = self.dense.get_mut() else { return false };
        let Some(last) = pieces.last_mut().filter(|last| last.interval.end() == interval.start()) else { return false };
        let is_held = matches!(&samples[last.samples.clone()], [own] if own.is_identical(value));
        if is_held {
            last.interval = Interval::new(last.interval.start(), interval.end());
        }
        is_held
    }

    /// Whether its pieces leave no gap in `interval`.
    pub(crate) fn covers(&self, interval: Interval) -> bool {
        let first = self.dense.pieces.partition_point(|piece| piece.interval.end() <= interval.start());
        let mut parts = self.dense.pieces[first..].iter().map_while(|piece| piece.interval.clip(interval));
        parts.try_fold(interval.start(), |end, part| (part.start() == end).then_some(part.end()))
            == Some(interval.end())
    }

    /// Like [`retire`](Self::retire), but only when that frees half the pieces, so that a long history is not moved in
    /// each cycle.
    pub(crate) fn retire_in_bulk(&mut self, time: Time) {
        if self.dense.pieces.get(self.dense.pieces.len() / 2).is_none_or(|middle| middle.interval.end() <= time) {
            self.retire(time);
        }
    }

    /// Forgets what was over by `time`.
    pub(crate) fn retire(&mut self, time: Time) {
        let Some(DenseOutput { pieces, samples, marks, .. }) = self.dense.get_mut() else { return };
        marks.0.retain(|&(marked, _)| marked > time);
        pieces.retain(|piece| piece.interval.end() > time);
        let unused = pieces.first().map_or(samples.len(), |piece| piece.samples.start);
        samples.drain(..unused);
        for piece in pieces {
            piece.samples = piece.samples.start - unused..piece.samples.end - unused;
        }
    }
}

pub(crate) fn polynomial(samples: &[Value], fraction: f64) -> Value {
    if let Some(node) = NODES.iter().position(|&node| node == fraction) {
        return samples[node].clone();
    }
    let shares: [f64; 8] = std::array::from_fn(|node| WEIGHTS[node] / (fraction - NODES[node]));
    let total: f64 = shares.iter().sum();
    // The middle sample is the base, since for rotations it is nearest to all the others.
    samples[3].shifted(samples.iter().zip(shares).map(|(sample, share)| (sample, share / total)))
}
