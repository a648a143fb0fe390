//! What hosts say to each other. The order of fields and variants is the packets' format.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::checkpoint::Piece;
use super::coherence::{ToHolder, ToOwner};
use super::interest::{Interest, MOST_GROUPS};
use super::offset::Micros;
use super::process::Input;
use super::script::{AvatarId, Script};
use crate::network::{Frame, LONGEST_NAME, Name, Numbered, Promise, Protocol};

/// Numbers the times that an avatar has entered a watcher's interests, over one line.
pub(super) type Stay = u64;

/// Tells a line from the earlier ones of the same two hosts, and is greater.
pub(super) type LineId = u64;

/// No clock reads more than this, so no sum of readings overflows.
const LATEST: Micros = 1 << 58;

pub(super) fn protocol() -> Protocol {
    Protocol::new(*b"ML", 1)
}

/// With no `post` it goes to all who have avatars under a topic, and is a request to join.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Letter {
    pub(super) from: Name,
    /// Grows each time that the host starts.
    pub(super) life: u64,
    pub(super) sent: Micros,
    pub(super) interest: Interest,
    pub(super) post: Option<Post>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Post {
    /// The sender's end of the line, and the other as far as it knows.
    pub(super) mine: LineId,
    pub(super) yours: Option<LineId>,
    /// When the latest letter that it has had over this line was sent.
    pub(super) heard: Option<Micros>,
    /// The quickest transit that it has seen, and whether it wants a letter in each frame to better that.
    pub(super) quickest: Option<Micros>,
    pub(super) is_measuring: bool,
    /// The number of the first note that it lacks, and some later ones that it has.
    pub(super) lacks: u64,
    pub(super) has: Vec<Range<u64>>,
    pub(super) promise: Promise,
    pub(super) notes: Vec<Numbered<Note>>,
}

/// Pieces and events count as they come, and the rest in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Note {
    /// Of the avatar at the start of the note's frame.
    Piece(Stay, AvatarId, Piece),
    /// The pilot has applied it in the note's frame.
    Event(Stay, AvatarId, Input),
    /// The avatar has left the watcher's interests.
    Part(Stay),
    /// From a drone that has been at a coarser level.
    Doubt(Stay, AvatarId),
    /// Of the avatar at the start of the note's frame.
    Digest(Stay, u64),
    /// From another host, for the pilot to put in its queue.
    Order(AvatarId, Input),
    /// Each with the place of its shared variable.
    ToOwner(usize, ToOwner),
    ToHolder(usize, ToHolder),
}

impl Letter {
    /// Whether the host that it names could have sent it to the host `me`.
    pub(super) fn is_sound(&self, script: &Script, me: &Name) -> bool {
        let is_reading = |micros: Micros| (-LATEST..LATEST).contains(&micros);
        let is_sound = |post: &Post| {
            // The frames that it has run are those up to the one in which it is sent.
            let frames = (self.sent as f64 / script.frame_micros()).round() as Frame + 1;
            post.promise.through == frames
                && post.mine.max(post.lacks) < u64::MAX / 2
                && post.heard.into_iter().chain(post.quickest).all(is_reading)
                && post.notes.iter().all(|note| note.event.is_sound(script, [&self.from, me]))
        };
        self.from.len() <= LONGEST_NAME
            && self.from != *me
            && (0..LATEST).contains(&self.sent)
            && self.interest.groups.len() <= MOST_GROUPS
            && self.post.as_ref().is_none_or(is_sound)
    }
}

impl Note {
    fn is_sound(&self, script: &Script, [from, to]: [&Name; 2]) -> bool {
        let piloted = |avatar, host: &Name| {
            script.role_of(avatar).filter(|it| it.pilot == *host).map(|it| &script.kinds[it.kind])
        };
        let owned = |place: usize, host: &Name| script.shared.get(place).filter(|variable| variable.owner == *host);
        match self {
            Self::Piece(_, avatar, piece) => piloted(*avatar, from).is_some_and(|kind| piece.fits(kind)),
            Self::Event(_, avatar, input) => {
                piloted(*avatar, from).is_some_and(|kind| input.fits(kind, 1..kind.width()))
            }
            Self::Order(avatar, input) => {
                piloted(*avatar, to).is_some_and(|kind| input.fits(kind, kind.inputs.clone()))
            }
            Self::Doubt(_, avatar) => piloted(*avatar, to).is_some(),
            Self::Part(_) | Self::Digest(..) => true,
            Self::ToOwner(place, message) => owned(*place, to).is_some_and(|variable| variable.takes(message.value())),
            Self::ToHolder(place, message) => {
                owned(*place, from).is_some_and(|variable| variable.takes(message.value()))
            }
        }
    }

    /// Notes of one rank share packets, so the pieces of one checkpoint never do.
    pub(super) fn rank(&self) -> usize {
        if let Self::Piece(.., piece) = self { 1 + piece.rank() } else { 0 }
    }
}
