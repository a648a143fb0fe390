//! Events in order, and snapshots among them: what timewarp and MELD's drones both replay from.

use std::collections::{VecDeque, vec_deque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::network::Frame;

/// An event's place in the total order: by time, then by host, then by that host's own count.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    pub(crate) frame: Frame,
    pub(crate) host: Arc<str>,
    pub(crate) number: u64,
}

impl Stamp {
    /// At the start of the world's cycle number `frame`.
    pub fn new(frame: u64, host: impl Into<Arc<str>>, number: u64) -> Self {
        Self { frame, host: host.into(), number }
    }

    /// The number of the cycle at whose start it happens.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// Whose it is.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Its host's count.
    pub fn number(&self) -> u64 {
        self.number
    }
}

/// Some of a tape's events, in order.
pub(crate) type Run<'a, E> = vec_deque::Iter<'a, (Stamp, E)>;

/// The events `E` and the snapshots `S` of something that runs in frames. That thing is the caller's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tape<E, S> {
    /// The thing is at the start of this frame, and has not had its events yet.
    head: Frame,
    events: VecDeque<(Stamp, E)>,
    /// In order, and never none. Each is from before its frame's events.
    snapshots: VecDeque<(Frame, S)>,
    /// The first frame whose events have changed since it was run.
    late: Option<Frame>,
}

impl<E, S> Tape<E, S> {
    pub(crate) fn new(head: Frame, snapshot: S) -> Self {
        Self { head, events: VecDeque::new(), snapshots: [(head, snapshot)].into(), late: None }
    }

    pub(crate) fn head(&self) -> Frame {
        self.head
    }

    /// The frame of the oldest snapshot. No event can be before it.
    pub(crate) fn oldest(&self) -> Frame {
        self.snapshots[0].0
    }

    /// The frames of its snapshots.
    pub(crate) fn taken(&self) -> impl Iterator<Item = Frame> {
        self.snapshots.iter().map(|(frame, _)| *frame)
    }

    /// Adds an event, and gives the one of the same stamp that it replaces.
    pub(crate) fn insert(&mut self, stamp: Stamp, event: E) -> Option<E> {
        debug_assert!(stamp.frame >= self.oldest());
        self.doubt(stamp.frame);
        match self.events.binary_search_by(|(known, _)| known.cmp(&stamp)) {
            Ok(place) => return Some(std::mem::replace(&mut self.events[place].1, event)),
            Err(place) => self.events.insert(place, (stamp, event)),
        }
        None
    }

    pub(crate) fn remove(&mut self, stamp: &Stamp) -> Option<E> {
        let place = self.events.binary_search_by(|(known, _)| known.cmp(stamp)).ok()?;
        self.doubt(stamp.frame);
        self.events.remove(place).map(|(_, event)| event)
    }

    /// Has the next replay go back to `frame`, if that has been run.
    pub(crate) fn doubt(&mut self, frame: Frame) {
        self.late = Some(frame.min(self.late.unwrap_or(frame))).filter(|&first| first < self.head);
    }

    /// The first frame that must be run again.
    pub(crate) fn late(&self) -> Option<Frame> {
        self.late
    }

    pub(crate) fn events_from(&self, frame: Frame) -> Run<'_, E> {
        self.events.range(self.events.partition_point(|(stamp, _)| stamp.frame < frame)..)
    }

    pub(crate) fn events_in(&self, frame: Frame) -> Run<'_, E> {
        events_in(&self.events, frame)
    }

    /// The last snapshot that is not after `frame`, or else the oldest.
    pub(crate) fn before(&self, frame: Frame) -> &(Frame, S) {
        &self.snapshots[self.place_before(frame)]
    }

    pub(crate) fn before_mut(&mut self, frame: Frame) -> &mut S {
        let place = self.place_before(frame);
        &mut self.snapshots[place].1
    }

    /// For a thing that has been put back to `start`: `run` gets each frame up to the head with its
    /// events, and the snapshot to take again after it, if there is one.
    pub(crate) fn replay<F>(
        &mut self,
        start: Frame,
        mut run: impl FnMut(Frame, Run<'_, E>, Option<&mut S>) -> Result<(), F>,
    ) -> Result<(), F> {
        self.late = None;
        let mut later = self.snapshots.iter_mut().skip_while(|(taken, _)| *taken <= start).peekable();
        (start..self.head).try_for_each(|frame| {
            let snapshot = later.next_if(|(taken, _)| *taken == frame + 1).map(|(_, snapshot)| snapshot);
            run(frame, events_in(&self.events, frame), snapshot)
        })
    }

    /// Notes that the head's frame has been run, with a snapshot from after it or none.
    pub(crate) fn advance(&mut self, snapshot: Option<S>) {
        self.head += 1;
        self.snapshots.extend(snapshot.map(|snapshot| (self.head, snapshot)));
    }

    /// Makes it as if no frame from this one on had been run.
    pub(crate) fn retreat(&mut self, frame: Frame) {
        self.snapshots.truncate(self.place_before(frame) + 1);
        (self.head, self.late) = (frame, self.late.filter(|&first| first < frame));
    }

    /// Frees what only events before `frame` would need, and gives one of those snapshots.
    pub(crate) fn prune(&mut self, frame: Frame) -> Option<S> {
        let unneeded = self.place_before(frame.min(self.late.unwrap_or(frame)));
        let (_, spare) = self.snapshots.drain(..unneeded).next_back()?;
        let oldest = self.oldest();
        self.events.drain(..self.events.partition_point(|(stamp, _)| stamp.frame < oldest));
        Some(spare)
    }

    fn place_before(&self, frame: Frame) -> usize {
        self.snapshots.partition_point(|(taken, _)| *taken <= frame).saturating_sub(1)
    }
}

/// Whether a saved tape could have `taken` these snapshots, one in each `period` up to its `head`. Then the length
/// of a replay is bounded by the bytes that were saved.
pub(crate) fn is_regular(taken: impl IntoIterator<Item = Frame>, head: Frame, period: Frame) -> bool {
    let mut frames = taken.into_iter().chain([head]).peekable();
    let first = frames.next().filter(|_| frames.peek().is_some());
    let step = |last: Frame, next: Frame| (next.checked_sub(last)? <= period).then_some(next);
    first.and_then(|first| frames.try_fold(first, step)).is_some()
}

fn events_in<E>(events: &VecDeque<(Stamp, E)>, frame: Frame) -> Run<'_, E> {
    let first = events.partition_point(|(stamp, _)| stamp.frame < frame);
    events.range(first..first + events.range(first..).take_while(|(stamp, _)| stamp.frame == frame).count())
}
