//! The course that an agent has left behind in one of its actuators.

use serde::{Deserialize, Serialize};

use super::{Marks, PIECES, Queue};
use crate::error::AgentError;
use crate::storage::{Sparse, blank, clone_by_field, kept_apart};
use crate::time::{Interval, Moment, Time};
use crate::value::{Type, Value};

/// Where a traced piece is sampled: the Chebyshev–Lobatto points of the unit interval.
/// Eight of them carry a polynomial of degree 7, a Dormand–Prince 8(5,3) step, without loss.
pub(crate) const NODES: [f64; 8] = [
    0.0,
    0.049_515_566_048_790_434,
    0.188_255_099_070_633_23,
    0.388_739_533_021_842_8,
    0.611_260_466_978_157_2,
    0.811_744_900_929_366_7,
    0.950_484_433_951_209_6,
    1.0,
];

/// The weights of the barycentric formula at those points.
const WEIGHTS: [f64; 8] = [0.5, -1.0, 1.0, -1.0, 1.0, -1.0, 1.0, -0.5];

/// One actuator's course from the start of the cycle up to the time that its agent has reached.
///
/// It is a copy, so readers never touch the agent, and agents need not be `Sync`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Track {
    /// The value where the pieces end.
    pub(crate) latest: Value,
    trail: Sparse<Trail>,
}

clone_by_field!(Track { latest, trail });
kept_apart!(Track, trail: Trail);

/// What a track has besides one value.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trail {
    /// In order. Each owns the next run of `samples`: 1 is held, 2 are a line, 8 a polynomial.
    pieces: Vec<Piece>,
    pub(crate) marks: Marks,
    samples: Vec<Value>,
    /// For an output, events not yet passed on. For an input, events not yet delivered.
    pub(crate) events: Queue,
}

clone_by_field!(Trail { pieces, samples, marks, events });
blank!(Trail);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Piece {
    interval: Interval,
    samples: std::ops::Range<usize>,
}

/// A track's extent at one time, to go back to.
pub(crate) struct Bookmark {
    pieces: usize,
    marks: usize,
    latest: Value,
    events: Queue,
}

impl Track {
    pub(crate) fn new(latest: Value) -> Self {
        Self { latest, trail: Sparse::default() }
    }

    pub(crate) fn value(&self, moment: Moment) -> Value {
        let unfinished = self.pieces.partition_point(|piece| moment.has_reached(piece.interval.end()));
        let Some(piece) = self.pieces.get(unfinished) else { return self.latest.clone() };
        let fraction = || piece.interval.fraction(moment.time()).max(0.0);
        match &self.samples[piece.samples.clone()] {
            [held] => held.clone(),
            [from, to] => from.lerp(to, fraction()),
            samples => polynomial(samples, fraction()),
        }
    }

    /// Whether it has no pieces and no marks. Unless marks are watched, an output that has then been taken through a
    /// cycle has taken one step, from its committed value to its latest.
    #[inline]
    pub(crate) fn is_bare(&self) -> bool {
        self.trail.get().is_none_or(|trail| trail.pieces.is_empty() && trail.marks.0.is_empty())
    }

    /// Whether it has one value until its pieces end.
    pub(crate) fn is_flat(&self) -> bool {
        self.samples.len() <= 1
    }

    /// The first that has not been retired.
    pub(crate) fn next_mark(&self) -> Time {
        self.marks.0.first().map_or(Time::FOREVER, |&(time, _)| time)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.pieces.len().max(self.marks.0.len()) > PIECES
    }

    /// The time up to which there are pieces.
    pub(crate) fn end(&self) -> Option<Time> {
        self.pieces.last().map(|piece| piece.interval.end())
    }

    /// Holds the latest value over `interval`, or draws a line from it `to` another.
    pub(crate) fn extend(&mut self, interval: Interval, to: Option<&Value>) {
        let Trail { pieces, samples, .. } = &mut *self.trail;
        let first = samples.len();
        samples.extend([&self.latest].into_iter().chain(to).cloned());
        pieces.push(Piece { interval, samples: first..samples.len() });
    }

    /// Adds a polynomial, by its values at the [`NODES`].
    pub(crate) fn trace(
        &mut self,
        interval: Interval,
        samples: impl Iterator<Item = Result<Value, AgentError>>,
    ) -> Result<(), AgentError> {
        let trail = &mut *self.trail;
        let first = trail.samples.len();
        for sample in samples {
            trail.samples.push(sample?);
        }
        trail.pieces.push(Piece { interval, samples: first..trail.samples.len() });
        Ok(())
    }

    pub(crate) fn restart(&mut self, latest: Value) {
        self.retire(Time::FOREVER);
        self.events.clear();
        self.latest = latest;
    }

    pub(crate) fn bookmark(&self) -> Bookmark {
        Bookmark {
            pieces: self.pieces.len(),
            marks: self.marks.0.len(),
            latest: self.latest.clone(),
            events: self.events.clone(),
        }
    }

    pub(crate) fn return_to(&mut self, bookmark: &Bookmark) {
        self.truncate(bookmark.pieces);
        self.marks.0.truncate(bookmark.marks);
        self.latest.clone_from(&bookmark.latest);
        self.events.clone_from(&bookmark.events);
    }

    pub(crate) fn drop_last(&mut self) {
        self.truncate(self.pieces.len().saturating_sub(1));
    }

    /// Drops the pieces that are not over by `time`.
    pub(crate) fn drop_after(&mut self, time: Time) {
        self.truncate(self.pieces.partition_point(|piece| piece.interval.end() <= time));
    }

    fn truncate(&mut self, pieces: usize) {
        let Some(trail) = self.trail.get_mut() else { return };
        trail.pieces.truncate(pieces);
        trail.samples.truncate(trail.pieces.last().map_or(0, |piece| piece.samples.end));
    }

    /// Adds the pieces and marks of a track that goes on where this one ends.
    pub(crate) fn append(&mut self, later: &Self) {
        let offset = self.samples.len();
        let moved = |Piece { interval, samples }: &Piece| Piece {
            interval: *interval,
            samples: samples.start + offset..samples.end + offset,
        };
        self.pieces.extend(later.pieces.iter().map(moved));
        self.samples.extend_from_slice(&later.samples);
        later.marks.0.iter().for_each(|&(time, order)| self.marks.insert(time, order));
        self.latest.clone_from(&later.latest);
    }

    /// Like [`retire`](Self::retire), but only once that frees half, so that a long past costs nothing in each cycle.
    pub(crate) fn retire_in_bulk(&mut self, time: Time) {
        if self.pieces.get(self.pieces.len() / 2).is_none_or(|middle| middle.interval.end() <= time) {
            self.retire(time);
        }
    }

    /// Forgets what was over by `time`.
    pub(crate) fn retire(&mut self, time: Time) {
        let Some(Trail { pieces, samples, marks, .. }) = self.trail.get_mut() else { return };
        marks.0.retain(|&(marked, _)| marked > time);
        pieces.retain(|piece| piece.interval.end() > time);
        let unused = pieces.first().map_or(samples.len(), |piece| piece.samples.start);
        samples.drain(..unused);
        for piece in pieces {
            piece.samples = piece.samples.start - unused..piece.samples.end - unused;
        }
    }

    /// Whether a track out of a checkpoint can be read safely.
    pub(crate) fn fits(&self, ty: &Type) -> bool {
        let whole = |piece: &Piece| matches!(self.samples.get(piece.samples.clone()).map(<[_]>::len), Some(1 | 2 | 8));
        let values = self.samples.iter().chain([&self.latest]).chain(self.events.iter().map(|event| &event.value));
        self.pieces.iter().all(whole)
            && self.pieces.is_sorted_by_key(|piece| piece.samples.start)
            && values.into_iter().all(|value| value.is(ty))
    }
}

pub(crate) fn polynomial(samples: &[Value], fraction: f64) -> Value {
    if let Some(node) = NODES.iter().position(|&node| node == fraction) {
        return samples[node].clone();
    }
    let shares: [f64; 8] = std::array::from_fn(|node| WEIGHTS[node] / (fraction - NODES[node]));
    let total: f64 = shares.iter().sum();
    // From the middle, a rotation has the shortest way to every other sample.
    samples[3].shifted(samples.iter().zip(shares).map(|(sample, share)| (sample, share / total)))
}
