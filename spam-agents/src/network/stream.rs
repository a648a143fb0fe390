//! One host's events, as the others come to have them: all of them, each once, in any order.
//!
//! Events are numbered from 1, and their frames never go back. With them goes a promise: that there
//! will be no further event before some frame. That is what lets a reader know that it has everything.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Frame;

/// How far past a missing event the later ones are kept.
const WINDOW: u64 = 1 << 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Numbered<E> {
    pub(crate) number: u64,
    pub(crate) frame: Frame,
    pub(crate) event: E,
}

/// The sender's events have the numbers from `first` up to `next`, and no later one will be before `through`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Promise {
    pub(crate) first: u64,
    pub(crate) next: u64,
    pub(crate) through: Frame,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outbox<E> {
    promise: Promise,
    /// Each with the frame in which it was last sent.
    kept: VecDeque<(Numbered<E>, Option<Frame>)>,
}

impl<E: Clone> Outbox<E> {
    pub(crate) fn new(through: Frame) -> Self {
        Self { promise: Promise { first: 1, next: 1, through }, kept: VecDeque::new() }
    }

    pub(crate) fn promise(&self) -> Promise {
        self.promise
    }

    /// Promises that no further event will be before `frame`.
    pub(crate) fn close(&mut self, frame: Frame) {
        self.promise.through = self.promise.through.max(frame);
    }

    /// Adds an event in the first frame that is still open.
    pub(crate) fn push(&mut self, event: E) -> Numbered<E> {
        let numbered = Numbered { number: self.promise.next, frame: self.promise.through, event };
        self.promise.next += 1;
        self.kept.push_back((numbered.clone(), None));
        numbered
    }

    /// Those that are kept, from this number on.
    pub(crate) fn from(&self, number: u64) -> impl ExactSizeIterator<Item = &Numbered<E>> {
        self.kept.range(self.place_of(number)..).map(|(numbered, _)| numbered)
    }

    /// Marks as sent, and gives, the events that never were, and the first `most` from `unacknowledged` on
    /// that have waited for `patience` frames.
    pub(crate) fn due(&mut self, unacknowledged: u64, patience: Frame, most: usize, now: Frame) -> Vec<Numbered<E>> {
        let (mut due, mut repeats) = (Vec::new(), 0..most);
        let first = self.place_of(unacknowledged).min(self.kept.partition_point(|(_, sent)| sent.is_some()));
        for (numbered, sent) in self.kept.range_mut(first..) {
            if sent.is_none_or(|sent| sent + patience <= now && repeats.next().is_some()) {
                *sent = Some(now);
                due.push(numbered.clone());
            }
        }
        due
    }

    pub(crate) fn has_unsent(&self) -> bool {
        self.kept.back().is_some_and(|(_, sent)| sent.is_none())
    }

    pub(crate) fn forget_before(&mut self, frame: Frame) {
        self.kept.drain(..self.kept.partition_point(|(numbered, _)| numbered.frame < frame));
    }

    /// For a stream with one reader, which has those of these numbers.
    pub(crate) fn forget(&mut self, numbers: Range<u64>) {
        self.kept.drain(self.place_of(numbers.start)..self.place_of(numbers.end.max(numbers.start)));
    }

    /// Starts a stream for other readers, which has only the events from `frame` on.
    pub(crate) fn restart(&mut self, frame: Frame) {
        self.forget_before(frame);
        self.promise.first = self.kept.front().map_or(self.promise.next, |(numbered, _)| numbered.number);
        self.kept.iter_mut().for_each(|(_, sent)| *sent = None);
    }

    fn place_of(&self, number: u64) -> usize {
        self.kept.partition_point(|(numbered, _)| numbered.number < number)
    }
}

/// How much of a stream a reader has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Inbox {
    /// The number of the first event that is missing.
    pub(crate) next: u64,
    /// It has every event before this frame.
    pub(crate) through: Frame,
    /// The frames of those that have come after the missing one, by number.
    ahead: BTreeMap<u64, Frame>,
}

impl Inbox {
    pub(crate) fn new(through: Frame) -> Self {
        Self { through, ..Self::default() }
    }

    /// Of a reader that has all that is promised.
    pub(crate) fn having(promise: Promise) -> Self {
        Self { next: promise.next, ..Self::new(promise.through) }
    }

    /// The first few runs of numbers that it has after a missing one.
    pub(crate) fn runs(&self, most: usize) -> Vec<Range<u64>> {
        let mut runs = Vec::<Range<u64>>::new();
        for &number in self.ahead.keys() {
            match (runs.len() < most, runs.last_mut()) {
                (_, Some(run)) if run.end == number => run.end += 1,
                (true, _) => runs.push(number..number + 1),
                (false, _) => break,
            }
        }
        runs
    }

    /// Whether these could come from a sender that keeps its promises.
    pub(crate) fn is_plausible<E>(&self, promise: Promise, events: &[Numbered<E>]) -> bool {
        let is_kept = |event: &Numbered<E>| event.number < self.next || event.frame >= self.through;
        let is_promised = |event: &Numbered<E>| (promise.first..promise.next).contains(&event.number);
        promise.first <= promise.next
            && promise.next < u64::MAX / 2
            && events.iter().all(|event| is_kept(event) && is_promised(event) && event.frame <= promise.through)
    }

    /// Notes what has come, and keeps in `events` only those that are new.
    pub(crate) fn receive<E>(&mut self, promise: Promise, events: &mut Vec<Numbered<E>>) {
        self.next = self.next.max(promise.first);
        let wanted = self.next..self.next + WINDOW;
        events.retain(|event| wanted.contains(&event.number) && self.ahead.insert(event.number, event.frame).is_none());
        while let Some(frame) = self.ahead.remove(&self.next) {
            (self.next, self.through) = (self.next + 1, self.through.max(frame));
        }
        if self.next >= promise.next {
            self.through = self.through.max(promise.through);
        }
    }
}
