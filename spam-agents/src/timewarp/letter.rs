//! What hosts say to each other. The order of fields and variants is the packets' format.

use serde::{Deserialize, Serialize};

use super::action::Action;
use super::digests::{Answer, Question};
use super::view::{MOST_MEMBERS, Proposal, Seniority, View, ViewId};
use crate::network::{Chunk, Frame, Name, Numbered, Promise, Protocol};
use crate::reckoning::State;

/// The most bytes of an event, so that one fits beside any status.
pub(super) const LARGEST_EVENT: usize = 700;

pub(super) fn protocol() -> Protocol {
    Protocol::new(*b"TW", 1)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Letter {
    pub(super) from: Name,
    pub(super) sent: Frame,
    pub(super) body: Body,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Body {
    /// From a member to all, on each heartbeat and with each event.
    Status(Status),
    /// For those who are still in its parent.
    View(View),
    Ask(Ask),
    /// A piece of the [`Welcome`](super::joining::Welcome) that was asked for.
    Chunk(Chunk),
    /// From an observer: for each member, the number of the first event that it lacks.
    Watch(ViewId, Vec<u64>),
    Question(Question),
    Answer(Answer),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Status {
    pub(super) view: ViewId,
    pub(super) parent: ViewId,
    pub(super) seniority: Seniority,
    /// Whether others may give way to this side: it is not changing, and is not giving way itself.
    pub(super) is_steady: bool,
    pub(super) proposal: Proposal,
    /// The sender has all members' events before this frame.
    pub(super) complete: Frame,
    /// For each member, the number of the first event that the sender lacks.
    pub(super) lacks: Vec<u64>,
    /// Of its latest confirmed state that has one.
    pub(super) digest: Option<(Frame, u64)>,
    pub(super) promise: Promise,
    pub(super) states: Vec<State>,
    pub(super) events: Vec<Numbered<Action>>,
}

/// A host asks another, its sponsor, to be let in and to be sent the world.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ask {
    pub(super) sponsor: Name,
    pub(super) ticket: Frame,
    pub(super) is_observer: bool,
    pub(super) chunks: Vec<u32>,
}

impl Letter {
    /// Whether it is neither stale nor from far in the future.
    pub(super) fn is_timely(&self, now: Frame, horizon: Frame) -> bool {
        let promised = if let Body::Status(status) = &self.body { status.promise.through } else { 0 };
        (now.saturating_sub(horizon)..=now + horizon).contains(&self.sent) && promised <= self.sent + 2 * horizon
    }

    /// Whether one that is timely is within its limits.
    pub(super) fn is_sound(&self, now: Frame, horizon: Frame) -> bool {
        match &self.body {
            Body::Status(Status { proposal, complete, lacks, .. }) => {
                proposal.is_sound(now + horizon) && lacks.len() <= MOST_MEMBERS && *complete <= self.sent + 1
            }
            Body::View(view) => view.is_sound(now + horizon),
            Body::Ask(ask) => ask.ticket <= self.sent,
            Body::Chunk(chunk) => chunk.is_sound(),
            Body::Watch(..) | Body::Question(_) | Body::Answer(_) => true,
        }
    }
}
