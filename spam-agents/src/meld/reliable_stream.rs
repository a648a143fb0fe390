//! A reliable stream of items in each direction between two hosts.
//!
//! Each end has an id. A host that abandons a channel starts a new end, and the other host then drops all that it got
//! through the old channel. So both always agree on which drones and copies exist.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::message::{ChannelId, Item, Segment};
use super::offset::Micros;
use crate::network::{Frame, Inbox, Numbered, Outbox};

/// How many items are sent again in one frame, at most.
const MAX_RESENDS: usize = 512;

/// How many runs of items after a missing one are acknowledged in a message.
const MAX_RANGES: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ReliableStream {
    pub(super) mine: ChannelId,
    theirs: Option<ChannelId>,
    outbox: Outbox<Item>,
    inbox: Inbox,
    /// Items that wait for an earlier one, by number.
    waiting: BTreeMap<u64, Numbered<Item>>,
    /// When the latest message that has arrived was sent, by the peer's clock.
    heard: Option<Micros>,
    /// When this host sent the latest message that the peer has acknowledged.
    pub(super) answered: Option<Micros>,
    /// Whether the peer waits for an acknowledgement.
    pub(super) owes_message: bool,
}

/// Which channel a segment belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Match {
    Ours,
    /// The other host has started a new end.
    Newer,
    /// It is from an older end, or to one.
    Older,
}

impl ReliableStream {
    pub(super) fn new(mine: ChannelId, now: Frame) -> Self {
        Self {
            mine,
            theirs: None,
            outbox: Outbox::new(now),
            inbox: Inbox::default(),
            waiting: BTreeMap::new(),
            heard: None,
            answered: None,
            owes_message: false,
        }
    }

    pub(super) fn compare(&self, segment: &Segment) -> Match {
        match self.theirs {
            Some(theirs) if segment.mine > theirs => Match::Newer,
            theirs if theirs.is_none_or(|it| it == segment.mine) && segment.yours.is_none_or(|it| it == self.mine) => {
                Match::Ours
            }
            _ => Match::Older,
        }
    }

    /// Queues an item to be sent in frame `now`.
    pub(super) fn send(&mut self, item: Item, now: Frame) {
        self.outbox.advance_watermark(now);
        self.outbox.push(item);
    }

    /// The items that the peer may lack.
    pub(super) fn unacknowledged(&self) -> impl ExactSizeIterator<Item = &Item> {
        self.outbox.iter_from(0).map(|numbered| &numbered.event)
    }

    /// All the peer's items before this frame have arrived.
    pub(super) fn complete_before(&self) -> Frame {
        self.inbox.complete_before
    }

    pub(super) fn is_plausible(&self, segment: &Segment) -> bool {
        segment.watermark.first == 1
            && segment.first_missing <= self.outbox.watermark().next
            && self.inbox.is_plausible(segment.watermark, &segment.items)
    }

    /// Takes a plausible segment of [this channel](Match::Ours), and returns the items to handle now.
    pub(super) fn receive(&mut self, sent: Micros, mut segment: Segment) -> Vec<Numbered<Item>> {
        (self.theirs, self.heard, self.answered) =
            (Some(segment.mine), self.heard.max(Some(sent)), self.answered.max(segment.heard));
        self.owes_message |= !segment.items.is_empty() || segment.is_measuring;
        segment
            .has
            .into_iter()
            .chain([Range { start: 0, end: segment.first_missing }])
            .for_each(|numbers| self.outbox.forget(numbers));
        self.inbox.receive(segment.watermark, &mut segment.items);
        let is_urgent = |item: &Numbered<Item>| matches!(item.event, Item::Piece(..) | Item::Event(..));
        let (mut due, rest): (Vec<_>, Vec<_>) = segment.items.into_iter().partition(is_urgent);
        self.waiting.extend(rest.into_iter().map(|item| (item.number, item)));
        let later = self.waiting.split_off(&self.inbox.next);
        due.extend(std::mem::replace(&mut self.waiting, later).into_values());
        due
    }

    /// The items to send at the end of frame `now`: new ones, and those that have waited for `resend_after` frames.
    pub(super) fn due(&mut self, resend_after: Frame, now: Frame) -> Vec<Numbered<Item>> {
        self.outbox.advance_watermark(now + 1);
        self.outbox.due(0, resend_after, MAX_RESENDS, now)
    }

    /// A segment with the acknowledgements and no items.
    pub(super) fn segment(&self, quickest: Option<Micros>, is_measuring: bool) -> Segment {
        let (first_missing, watermark) = (self.inbox.next, self.outbox.watermark());
        Segment {
            mine: self.mine,
            yours: self.theirs,
            heard: self.heard,
            quickest,
            is_measuring,
            first_missing,
            has: self.inbox.runs(MAX_RANGES),
            watermark,
            items: Vec::new(),
        }
    }
}
