//! What hosts send to each other. The order of fields and variants is the packets' format.

use serde::{Deserialize, Serialize};

use super::action::Action;
use super::digests::{DigestQuery, DigestReply};
use super::view::{MAX_MEMBERS, Proposal, Seniority, View, ViewId};
use crate::network::{Chunk, Frame, Name, Numbered, Protocol, Watermark};
use crate::reckoning::EntityState;

/// The most bytes of an event, so that one fits beside any status.
pub(super) const MAX_EVENT_BYTES: usize = 700;

pub(super) fn protocol() -> Protocol {
    Protocol::new(*b"TW", 1)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Message {
    pub(super) from: Name,
    pub(super) sent: Frame,
    pub(super) body: Body,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Body {
    /// From a member to all, on each heartbeat and with each event.
    Status(Status),
    /// The current view, for members that are still in its parent.
    View(View),
    JoinRequest(JoinRequest),
    /// A piece of the [`StateTransfer`](super::joining::StateTransfer) that was requested.
    Chunk(Chunk),
    /// From an observer: for each member, the number of the first event that it lacks.
    ObserverAck(ViewId, Vec<u64>),
    DigestQuery(DigestQuery),
    DigestReply(DigestReply),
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
    pub(super) first_missing: Vec<u64>,
    /// The latest digest of the sender's confirmed world, with its frame.
    pub(super) digest: Option<(Frame, u64)>,
    pub(super) watermark: Watermark,
    pub(super) states: Vec<EntityState>,
    pub(super) events: Vec<Numbered<Action>>,
}

/// A host asks another, its sponsor, to be let in and to be sent the world.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct JoinRequest {
    pub(super) sponsor: Name,
    pub(super) incarnation: Frame,
    pub(super) is_observer: bool,
    pub(super) chunks: Vec<u32>,
}

impl Message {
    /// Whether the message is neither stale nor from far in the future.
    pub(super) fn is_timely(&self, now: Frame, horizon: Frame) -> bool {
        let promised = if let Body::Status(status) = &self.body { status.watermark.complete_before } else { 0 };
        (now.saturating_sub(horizon)..=now + horizon).contains(&self.sent) && promised <= self.sent + 2 * horizon
    }

    /// Whether the fields of a timely message are within their limits.
    pub(super) fn is_valid(&self, now: Frame, horizon: Frame) -> bool {
        match &self.body {
            Body::Status(Status { proposal, complete, first_missing, .. }) => {
                proposal.is_valid(now + horizon) && first_missing.len() <= MAX_MEMBERS && *complete <= self.sent + 1
            }
            Body::View(view) => view.is_valid(now + horizon),
            Body::JoinRequest(request) => request.incarnation <= self.sent,
            Body::Chunk(chunk) => chunk.is_valid(),
            Body::ObserverAck(..) | Body::DigestQuery(_) | Body::DigestReply(_) => true,
        }
    }
}
