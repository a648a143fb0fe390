//! Reliable delivery of one host's events: all of them, each once, in any order.
//!
//! Events are numbered from 1, and their frames never decrease. A watermark travels with them: no further event will be
//! before its frame. So a reader can tell when it has every event of a frame.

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

/// The sender's events are numbered `first..next`, and no later event will be before the frame `complete_before`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Watermark {
    pub(crate) first: u64,
    pub(crate) next: u64,
    pub(crate) complete_before: Frame,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outbox<E> {
    watermark: Watermark,
    /// Each with the frame in which it was last sent.
    kept: VecDeque<(Numbered<E>, Option<Frame>)>,
}

impl<E: Clone> Outbox<E> {
    pub(crate) fn new(complete_before: Frame) -> Self {
        Self { watermark: Watermark { first: 1, next: 1, complete_before }, kept: VecDeque::new() }
    }

    pub(crate) fn watermark(&self) -> Watermark {
        self.watermark
    }

    /// Promises that no further event will be before `frame`.
    pub(crate) fn advance_watermark(&mut self, frame: Frame) {
        self.watermark.complete_before = self.watermark.complete_before.max(frame);
    }

    /// Adds an event in the first frame that is still open.
    pub(crate) fn push(&mut self, event: E) -> Numbered<E> {
        let numbered = Numbered { number: self.watermark.next, frame: self.watermark.complete_before, event };
        self.watermark.next += 1;
        self.kept.push_back((numbered.clone(), None));
        numbered
    }

    /// The kept events from this number on.
    pub(crate) fn iter_from(&self, number: u64) -> impl ExactSizeIterator<Item = &Numbered<E>> {
        self.kept.range(self.index_of(number)..).map(|(numbered, _)| numbered)
    }

    /// Returns the events to send now, and marks them as sent: all new events, and up to `most` from the number
    /// `unacknowledged` on that were last sent at least `resend_after` frames ago.
    pub(crate) fn due(
        &mut self,
        unacknowledged: u64,
        resend_after: Frame,
        most: usize,
        now: Frame,
    ) -> Vec<Numbered<E>> {
        let (mut due, mut resends) = (Vec::new(), 0);
        let first = self.index_of(unacknowledged).min(self.kept.partition_point(|(_, sent)| sent.is_some()));
        for (numbered, sent) in self.kept.range_mut(first..) {
            if sent.is_none_or(|sent| sent + resend_after <= now && resends < most) {
                resends += usize::from(sent.is_some());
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

    /// Drops the events with these numbers, which the stream's only reader has acknowledged.
    pub(crate) fn forget(&mut self, numbers: Range<u64>) {
        self.kept.drain(self.index_of(numbers.start)..self.index_of(numbers.end.max(numbers.start)));
    }

    /// Restarts the stream for new readers, with only the events from `frame` on.
    pub(crate) fn restart(&mut self, frame: Frame) {
        self.forget_before(frame);
        self.watermark.first = self.kept.front().map_or(self.watermark.next, |(numbered, _)| numbered.number);
        self.kept.iter_mut().for_each(|(_, sent)| *sent = None);
    }

    fn index_of(&self, number: u64) -> usize {
        self.kept.partition_point(|(numbered, _)| numbered.number < number)
    }
}

/// How much of a stream a reader has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Inbox {
    /// The number of the first event that is missing.
    pub(crate) next: u64,
    /// The reader has every event before this frame.
    pub(crate) complete_before: Frame,
    /// By number: the frames of the events that have arrived after the missing one.
    ahead: BTreeMap<u64, Frame>,
}

impl Inbox {
    pub(crate) fn new(complete_before: Frame) -> Self {
        Self { complete_before, ..Self::default() }
    }

    /// The inbox of a reader that has every event so far.
    pub(crate) fn caught_up(watermark: Watermark) -> Self {
        Self { next: watermark.next, ..Self::new(watermark.complete_before) }
    }

    /// Up to `most` ranges of numbers that have arrived after a missing event, for selective acknowledgement.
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

    /// Whether `events` are consistent with this watermark and with the earlier ones.
    pub(crate) fn is_plausible<E>(&self, watermark: Watermark, events: &[Numbered<E>]) -> bool {
        let is_kept = |event: &Numbered<E>| event.number < self.next || event.frame >= self.complete_before;
        let is_announced = |event: &Numbered<E>| (watermark.first..watermark.next).contains(&event.number);
        watermark.first <= watermark.next
            && watermark.next < u64::MAX / 2
            && events
                .iter()
                .all(|event| is_kept(event) && is_announced(event) && event.frame <= watermark.complete_before)
    }

    /// Records what has arrived, and removes duplicates from `events`.
    pub(crate) fn receive<E>(&mut self, watermark: Watermark, events: &mut Vec<Numbered<E>>) {
        self.next = self.next.max(watermark.first);
        let wanted = self.next..self.next + WINDOW;
        events.retain(|event| wanted.contains(&event.number) && self.ahead.insert(event.number, event.frame).is_none());
        while let Some(frame) = self.ahead.remove(&self.next) {
            (self.next, self.complete_before) = (self.next + 1, self.complete_before.max(frame));
        }
        if self.next >= watermark.next {
            self.complete_before = self.complete_before.max(watermark.complete_before);
        }
    }
}
