//! What a host has confirmed, so that it can say what it loses when it gives way.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use spam_core::sorting::CollectOrdered;

use super::action::Action;
use crate::network::{Frame, Stamp};

const MAX_ENTRIES: usize = 10_000;

/// The latest entries, in order of frames.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Log<T> {
    pub(super) entries: VecDeque<(Frame, T)>,
    /// No entry from this frame on has been dropped.
    pub(super) floor: Frame,
}

pub(super) type History = Log<(Stamp, Action)>;

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), floor: 0 }
    }
}

impl<T> Log<T> {
    pub(super) fn push(&mut self, frame: Frame, entry: T) {
        if self.entries.len() == MAX_ENTRIES {
            self.floor = self.entries.pop_front().map_or(self.floor, |(frame, _)| frame + 1);
        }
        self.entries.push_back((frame, entry));
    }
}

/// How one side's history differs from that of the side to which it gives way.
pub(super) struct Divergence<'a> {
    accepted: BTreeMap<&'a Stamp, &'a Action>,
    /// The histories cannot be compared before this frame.
    pub(super) floor: Frame,
    /// The first frame in which the histories' events differ, if any.
    pub(super) frame: Option<Frame>,
    /// Whether the difference may have begun before `floor`.
    pub(super) is_older: bool,
}

impl<'a> Divergence<'a> {
    /// `own` is confirmed up to the frame `confirmed`. `pending` are the other side's unconfirmed events.
    pub(super) fn of(own: &History, confirmed: Frame, theirs: &'a History, pending: &'a [(Stamp, Action)]) -> Self {
        let floor = own.floor.max(theirs.floor);
        let all = theirs.entries.iter().map(|(_, event)| event).chain(pending);
        let accepted: BTreeMap<_, _> =
            all.filter(|(stamp, _)| stamp.frame >= floor).map(|(a, b)| (a, b)).collect_ordered();
        let mut own = own.entries.iter().filter(|(frame, _)| *frame >= floor).map(|(_, (a, b))| (a, b));
        let mut theirs = accepted.iter().map(|(a, b)| (*a, *b)).take_while(|(stamp, _)| stamp.frame < confirmed);
        let pairs = std::iter::from_fn(|| Some([own.next(), theirs.next()]).filter(|pair| *pair != [None; 2]));
        let first = pairs.enumerate().find(|(_, [own, theirs])| own != theirs);
        let frame = first.and_then(|(_, pair)| pair.into_iter().flatten().map(|(stamp, _)| stamp.frame).min());
        let is_older = floor > 0 && (first.is_some_and(|(shared, _)| shared == 0) || confirmed < floor);
        Self { accepted, floor, frame, is_older }
    }

    pub(super) fn loses(&self, stamp: &Stamp, action: &Action) -> bool {
        *action != Action::Leave && self.accepted.get(stamp) != Some(&action)
    }
}
