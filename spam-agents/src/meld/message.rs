//! What hosts send to each other. The order of fields and variants is the packets' format.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::checkpoint::Piece;
use super::coherence::{ToHolder, ToOwner};
use super::compiled::{AvatarId, CompiledCast};
use super::interest::{Interest, MAX_GROUPS};
use super::offset::Micros;
use super::process::Input;
use crate::network::{Frame, MAX_NAME_BYTES, Name, Numbered, Protocol, Watermark};

/// Counts, for one channel, each time that an avatar enters the watcher's interests.
pub(super) type SubscriptionId = u64;

/// Grows with each new channel between the same two hosts.
pub(super) type ChannelId = u64;

/// No clock reads more than this, so no sum of readings overflows.
const MAX_MICROS: Micros = 1 << 58;

pub(super) fn protocol() -> Protocol {
    Protocol::new(*b"ML", 1)
}

/// A message with no segment is a request to join. It goes to all hosts that have avatars under a topic.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Message {
    pub(super) from: Name,
    /// Grows each time that the host starts.
    pub(super) incarnation: u64,
    pub(super) sent: Micros,
    pub(super) interest: Interest,
    pub(super) segment: Option<Segment>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Segment {
    /// The ids of the sender's end of the channel, and of the receiver's end as far as the sender knows.
    pub(super) mine: ChannelId,
    pub(super) yours: Option<ChannelId>,
    /// When the latest message that the sender has received on this channel was sent.
    pub(super) heard: Option<Micros>,
    /// The quickest transit that the sender has seen, and whether it wants a message in each frame to improve on it.
    pub(super) quickest: Option<Micros>,
    pub(super) is_measuring: bool,
    /// The number of the first item that the sender lacks, and ranges of later items that it has.
    pub(super) first_missing: u64,
    pub(super) has: Vec<Range<u64>>,
    pub(super) watermark: Watermark,
    pub(super) items: Vec<Numbered<Item>>,
}

/// Pieces and events are handled as they arrive, and all other items in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Item {
    /// A piece of the avatar's checkpoint, as of the start of the item's frame.
    Piece(SubscriptionId, AvatarId, Piece),
    /// An event that the pilot has applied in the item's frame.
    Event(SubscriptionId, AvatarId, Input),
    /// The avatar has left the watcher's interests.
    Unsubscribe(SubscriptionId),
    /// A drone that has been at a coarser level asks for its pilot's digest.
    DigestRequest(SubscriptionId, AvatarId),
    /// The avatar's digest at the start of the item's frame.
    Digest(SubscriptionId, u64),
    /// From another host, for the pilot to put in its queue.
    Order(AvatarId, Input),
    /// Each with the index of its shared variable.
    ToOwner(usize, ToOwner),
    ToHolder(usize, ToHolder),
}

impl Message {
    /// Whether the host that it names could have sent it to the host `me`.
    pub(super) fn is_valid(&self, compiled: &CompiledCast, me: &Name) -> bool {
        let is_reading = |micros: Micros| (-MAX_MICROS..MAX_MICROS).contains(&micros);
        let is_valid = |segment: &Segment| {
            // The sender has run all frames up to and including the one in which it sent this.
            let frames = (self.sent as f64 / compiled.frame_micros()).round() as Frame + 1;
            segment.watermark.complete_before == frames
                && segment.mine.max(segment.first_missing) < u64::MAX / 2
                && segment.heard.into_iter().chain(segment.quickest).all(is_reading)
                && segment.items.iter().all(|item| item.event.is_valid(compiled, &self.from, me))
        };
        self.from.len() <= MAX_NAME_BYTES
            && self.from != *me
            && (0..MAX_MICROS).contains(&self.sent)
            && self.interest.groups.len() <= MAX_GROUPS
            && self.segment.as_ref().is_none_or(is_valid)
    }
}

impl Item {
    fn is_valid(&self, compiled: &CompiledCast, from: &Name, to: &Name) -> bool {
        let piloted = |avatar, host: &Name| {
            compiled.spec_of(avatar).filter(|it| it.pilot == *host).map(|it| &compiled.kinds[it.kind])
        };
        let owned = |index: usize, host: &Name| compiled.shared.get(index).filter(|variable| variable.owner == *host);
        match self {
            Self::Piece(_, avatar, piece) => piloted(*avatar, from).is_some_and(|kind| piece.fits(kind)),
            Self::Event(_, avatar, input) => {
                piloted(*avatar, from).is_some_and(|kind| input.fits(kind, 1..kind.width()))
            }
            Self::Order(avatar, input) => {
                piloted(*avatar, to).is_some_and(|kind| input.fits(kind, kind.inputs.clone()))
            }
            Self::DigestRequest(_, avatar) => piloted(*avatar, to).is_some(),
            Self::Unsubscribe(_) | Self::Digest(..) => true,
            Self::ToOwner(index, message) => owned(*index, to).is_some_and(|variable| variable.takes(message.value())),
            Self::ToHolder(index, message) => {
                owned(*index, from).is_some_and(|variable| variable.takes(message.value()))
            }
        }
    }

    /// Only items of one rank share a packet, so the pieces of one checkpoint travel separately.
    pub(super) fn rank(&self) -> usize {
        if let Self::Piece(.., piece) = self { 1 + piece.rank() } else { 0 }
    }
}
