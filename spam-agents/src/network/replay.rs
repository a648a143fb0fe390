//! Ordered events with snapshots among them. Timewarp hosts and MELD's drones both replay from these.

use std::collections::{VecDeque, vec_deque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Frame;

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

    /// The host that made the event.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The event's number in its host's own sequence.
    pub fn number(&self) -> u64 {
        self.number
    }
}

/// A range of a buffer's events, in order.
pub(crate) type EventRange<'a, E> = vec_deque::Iter<'a, (Stamp, E)>;

/// The events `E` and the snapshots `S` of a model that runs in frames. The caller owns the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReplayBuffer<E, S> {
    /// The model is at the start of this frame, and has not had this frame's events yet.
    head: Frame,
    events: VecDeque<(Stamp, E)>,
    /// In order of frame, and never empty. Each was taken before its frame's events.
    snapshots: VecDeque<(Frame, S)>,
    /// The first frame whose events have changed since it was run.
    late: Option<Frame>,
}

impl<E, S> ReplayBuffer<E, S> {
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

    /// The frames at which the snapshots were taken.
    pub(crate) fn taken(&self) -> impl Iterator<Item = Frame> {
        self.snapshots.iter().map(|(frame, _)| *frame)
    }

    /// Adds an event. Returns the event with the same stamp that it replaces, if any.
    pub(crate) fn insert(&mut self, stamp: Stamp, event: E) -> Option<E> {
        debug_assert!(stamp.frame >= self.oldest());
        self.invalidate(stamp.frame);
        match self.events.binary_search_by(|(known, _)| known.cmp(&stamp)) {
            Ok(index) => return Some(std::mem::replace(&mut self.events[index].1, event)),
            Err(index) => self.events.insert(index, (stamp, event)),
        }
        None
    }

    pub(crate) fn remove(&mut self, stamp: &Stamp) -> Option<E> {
        let index = self.events.binary_search_by(|(known, _)| known.cmp(stamp)).ok()?;
        self.invalidate(stamp.frame);
        self.events.remove(index).map(|(_, event)| event)
    }

    /// Makes the next replay go back to `frame`, unless `frame` has not been run yet.
    pub(crate) fn invalidate(&mut self, frame: Frame) {
        self.late = Some(frame.min(self.late.unwrap_or(frame))).filter(|&first| first < self.head);
    }

    /// The first frame that must be run again.
    pub(crate) fn late(&self) -> Option<Frame> {
        self.late
    }

    pub(crate) fn events_from(&self, frame: Frame) -> EventRange<'_, E> {
        self.events.range(self.events.partition_point(|(stamp, _)| stamp.frame < frame)..)
    }

    pub(crate) fn events_in(&self, frame: Frame) -> EventRange<'_, E> {
        events_in(&self.events, frame)
    }

    /// The last snapshot that is not after `frame`, or else the oldest.
    pub(crate) fn before(&self, frame: Frame) -> &(Frame, S) {
        &self.snapshots[self.index_before(frame)]
    }

    /// That snapshot and all the earlier ones, the latest first.
    pub(crate) fn back_from(&self, frame: Frame) -> impl Iterator<Item = &(Frame, S)> {
        self.snapshots.range(..=self.index_before(frame)).rev()
    }

    pub(crate) fn before_mut(&mut self, frame: Frame) -> &mut S {
        let index = self.index_before(frame);
        &mut self.snapshots[index].1
    }

    /// Replays a model that the caller has restored to `start`. `run` gets each frame up to the head, its events, and
    /// the snapshot to retake after it, if there is one.
    pub(crate) fn replay<F>(
        &mut self,
        start: Frame,
        mut run: impl FnMut(Frame, EventRange<'_, E>, Option<&mut S>) -> Result<(), F>,
    ) -> Result<(), F> {
        self.late = None;
        let mut later = self.snapshots.iter_mut().skip_while(|(taken, _)| *taken <= start).peekable();
        (start..self.head).try_for_each(|frame| {
            let snapshot = later.next_if(|(taken, _)| *taken == frame + 1).map(|(_, snapshot)| snapshot);
            run(frame, events_in(&self.events, frame), snapshot)
        })
    }

    /// Records that the head frame has been run, with the snapshot taken after it, if any.
    pub(crate) fn advance(&mut self, snapshot: Option<S>) {
        self.head += 1;
        self.snapshots.extend(snapshot.map(|snapshot| (self.head, snapshot)));
    }

    /// Moves the head back to `frame`, and drops the later snapshots.
    pub(crate) fn rewind_head(&mut self, frame: Frame) {
        self.snapshots.truncate(self.index_before(frame) + 1);
        (self.head, self.late) = (frame, self.late.filter(|&first| first < frame));
    }

    /// Frees the snapshots and events that no replay from `frame` on needs. Returns one freed snapshot, for reuse.
    pub(crate) fn prune(&mut self, frame: Frame) -> Option<S> {
        let unneeded = self.index_before(frame.min(self.late.unwrap_or(frame)));
        let (_, spare) = self.snapshots.drain(..unneeded).next_back()?;
        let oldest = self.oldest();
        self.events.drain(..self.events.partition_point(|(stamp, _)| stamp.frame < oldest));
        Some(spare)
    }

    fn index_before(&self, frame: Frame) -> usize {
        self.snapshots.partition_point(|(taken, _)| *taken <= frame).saturating_sub(1)
    }
}

/// Whether the frames in `taken` are at most `period` apart, up to `head`. Checking this on load bounds the length of a
/// replay by the size of the checkpoint.
pub(crate) fn has_regular_snapshots(taken: impl IntoIterator<Item = Frame>, head: Frame, period: Frame) -> bool {
    let mut frames = taken.into_iter().chain([head]).peekable();
    let first = frames.next().filter(|_| frames.peek().is_some());
    let step = |last: Frame, next: Frame| (next.checked_sub(last)? <= period).then_some(next);
    first.and_then(|first| frames.try_fold(first, step)).is_some()
}

fn events_in<E>(events: &VecDeque<(Stamp, E)>, frame: Frame) -> EventRange<'_, E> {
    let first = events.partition_point(|(stamp, _)| stamp.frame < frame);
    events.range(first..first + events.range(first..).take_while(|(stamp, _)| stamp.frame == frame).count())
}
