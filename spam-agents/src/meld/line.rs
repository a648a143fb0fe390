//! A reliable stream of notes each way between two hosts.
//!
//! Each end has an id. A host that gives a line up starts a new end, and the other, on seeing that, gives
//! up all that it had by the old one. So both always agree on which drones and copies there are.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::letter::{LineId, Note, Post};
use super::offset::Micros;
use crate::network::{Frame, Inbox, Numbered, Outbox};

/// How many notes are sent again in one frame, at most.
const REPEATS: usize = 512;

/// How many runs of notes after a missing one are acknowledged in a letter.
const RUNS: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Line {
    pub(super) mine: LineId,
    theirs: Option<LineId>,
    outbox: Outbox<Note>,
    inbox: Inbox,
    /// Notes that wait for an earlier one, by number.
    waiting: BTreeMap<u64, Numbered<Note>>,
    /// When the other sent the latest letter that has come, by its clock.
    heard: Option<Micros>,
    /// When this host sent the latest letter that the other has had.
    pub(super) answered: Option<Micros>,
    /// Whether the other waits for an acknowledgement.
    pub(super) owes_letter: bool,
}

/// How a letter stands to a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Match {
    Ours,
    /// The other host has started a new end.
    Newer,
    /// It is from an older end, or to one.
    Older,
}

impl Line {
    pub(super) fn new(mine: LineId, now: Frame) -> Self {
        let (theirs, inbox, waiting, heard, answered, owes_letter) = Default::default();
        Self { mine, theirs, outbox: Outbox::new(now), inbox, waiting, heard, answered, owes_letter }
    }

    pub(super) fn compare(&self, post: &Post) -> Match {
        match self.theirs {
            Some(theirs) if post.mine > theirs => Match::Newer,
            theirs if theirs.is_none_or(|it| it == post.mine) && post.yours.is_none_or(|it| it == self.mine) => {
                Match::Ours
            }
            _ => Match::Older,
        }
    }

    /// Has a note sent in frame `now`.
    pub(super) fn send(&mut self, note: Note, now: Frame) {
        self.outbox.close(now);
        self.outbox.push(note);
    }

    /// The notes that the other may lack.
    pub(super) fn unacknowledged(&self) -> impl ExactSizeIterator<Item = &Note> {
        self.outbox.from(0).map(|numbered| &numbered.event)
    }

    /// Every note of the other's that is before this frame has come.
    pub(super) fn through(&self) -> Frame {
        self.inbox.through
    }

    pub(super) fn is_plausible(&self, post: &Post) -> bool {
        post.promise.first == 1
            && post.lacks <= self.outbox.promise().next
            && self.inbox.is_plausible(post.promise, &post.notes)
    }

    /// Takes a post that is [ours](Match::Ours) and plausible, and gives the notes that count now.
    pub(super) fn receive(&mut self, sent: Micros, mut post: Post) -> Vec<Numbered<Note>> {
        (self.theirs, self.heard, self.answered) =
            (Some(post.mine), self.heard.max(Some(sent)), self.answered.max(post.heard));
        self.owes_letter |= !post.notes.is_empty() || post.is_measuring;
        post.has
            .into_iter()
            .chain([Range { start: 0, end: post.lacks }])
            .for_each(|numbers| self.outbox.forget(numbers));
        self.inbox.receive(post.promise, &mut post.notes);
        let is_urgent = |note: &Numbered<Note>| matches!(note.event, Note::Piece(..) | Note::Event(..));
        let (mut due, rest): (Vec<_>, Vec<_>) = post.notes.into_iter().partition(is_urgent);
        self.waiting.extend(rest.into_iter().map(|note| (note.number, note)));
        let later = self.waiting.split_off(&self.inbox.next);
        due.extend(std::mem::replace(&mut self.waiting, later).into_values());
        due
    }

    /// The notes to send at the end of frame `now`: new ones, and those that have waited for `patience` frames.
    pub(super) fn due(&mut self, patience: Frame, now: Frame) -> Vec<Numbered<Note>> {
        self.outbox.close(now + 1);
        self.outbox.due(0, patience, REPEATS, now)
    }

    /// With no notes.
    pub(super) fn post(&self, quickest: Option<Micros>, is_measuring: bool) -> Post {
        let (lacks, promise) = (self.inbox.next, self.outbox.promise());
        Post {
            mine: self.mine,
            yours: self.theirs,
            heard: self.heard,
            quickest,
            is_measuring,
            lacks,
            has: self.inbox.runs(RUNS),
            promise,
            notes: Vec::new(),
        }
    }
}
