//! The form of a packet's bytes.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 2 | the protocol: `TW`, `DR` or `ML` |
//! | 1 | its version |
//! | 1 | flags. The lowest bit says that a newcomer must yield to the sender |
//! | 4 | the world's identity, little-endian |
//! | the rest | the message, in postcard |
//! | 4 | the low half of the 64-bit XXH3 of all that, little-endian |
//!
//! Only the message may change from version to version.

use std::collections::BTreeSet;
use std::iter::Peekable;

use serde::Serialize;
use serde::de::DeserializeOwned;
use spam_core::sorting::CollectOrdered;
use spam_core::{AgentError, Simulation};

use super::{Card, Packet};

const HEADER: usize = 8;
const CHECKSUM: usize = 4;

pub(crate) fn digest(bytes: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot(bytes)
}

/// A hash of a world at its start. It differs between worlds, and between versions of SPAM.
pub(crate) fn identity(world: &mut Simulation) -> Result<u32, AgentError> {
    let first = match world.unable_to_save().count() {
        0 if world.saves_opaquely() => postcard::to_stdvec(&world.digests()?)?,
        0 => world.save()?,
        _ => Vec::new(),
    };
    Ok(digest(&postcard::to_stdvec(&(env!("CARGO_PKG_VERSION"), world.clock().step(), first, world.edition()))?) as u32)
}

/// The bytes that `part` takes in a message. What cannot be encoded counts as too large for any packet.
pub(crate) fn encoded_size(part: &impl Serialize) -> usize {
    let counter = postcard::ser_flavors::Size::default();
    postcard::serialize_with_flavor(part, counter).unwrap_or(Packet::LARGEST)
}

/// What two hosts must have in common to talk.
#[derive(Clone, Debug)]
pub(crate) struct Protocol {
    name: [u8; 2],
    version: u8,
    /// The world's identity under this version of SPAM. A resumed host sends it too, and so meets those that start afresh.
    pub(crate) world: u32,
    /// The [`identities`](Self::identities) in the host's checkpoint. Packets that were in flight still carry them.
    pub(crate) inherited: BTreeSet<u32>,
}

/// Why a packet is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PacketError {
    /// It is damaged, or not of this protocol.
    Malformed,
    /// It is intact, but of another `version`, or with `None`, of another world.
    Foreign { version: Option<u8>, is_established: bool },
}

/// Says how a [foreign](PacketError::Foreign) host differs, for a message.
pub(crate) fn foreign(version: Option<u8>) -> String {
    version
        .map_or("another world, or another version of SPAM".into(), |version| format!("packets of version {version}"))
}

/// The bytes that a packet still has for the lists in its message.
pub(crate) struct ByteBudget(usize);

impl ByteBudget {
    /// What is left beside a `message` with this many empty `lists`. Each list's length may grow to a second byte.
    pub(crate) fn beside(message: &impl Serialize, lists: usize) -> Self {
        Self(Packet::LARGEST - HEADER - CHECKSUM - encoded_size(message) - lists)
    }

    /// Takes the next of the `items` for as long as they fit, and `belong` in this packet.
    pub(crate) fn fill<T: Serialize>(
        &mut self,
        items: &mut Peekable<impl Iterator<Item = T>>,
        belong: impl Fn(&T) -> bool,
    ) -> Vec<T> {
        let mut taken = Vec::new();
        while let Some(item) = items.peek().filter(|item| belong(item)) {
            let Some(rest) = self.0.checked_sub(encoded_size(item)) else { break };
            self.0 = rest;
            taken.extend(items.next());
        }
        taken
    }
}

impl Protocol {
    pub(crate) fn new(name: [u8; 2], version: u8) -> Self {
        Self { name, version, world: 0, inherited: BTreeSet::new() }
    }

    /// The identities that count as this world: one for each version of SPAM that the run has been resumed under.
    pub(crate) fn identities(&self) -> BTreeSet<u32> {
        self.inherited.iter().copied().chain([self.world]).collect_ordered()
    }

    pub(crate) fn card(&self, group: &str) -> Card {
        let ([a, b], [c, d, e, f]) = (self.name, self.world.to_le_bytes());
        Card::new(group, u64::from_le_bytes([a, b, self.version, 0, c, d, e, f]))
    }

    /// `is_established` says whether the sender has run for so long that a newcomer must give way to it.
    pub(crate) fn encode(&self, is_established: bool, message: &impl Serialize) -> Vec<u8> {
        let head = [&self.name[..], &[self.version, is_established.into()], &self.world.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(message, head).expect("what has a size can be written");
        debug_assert!(bytes.len() + CHECKSUM <= Packet::LARGEST);
        bytes.extend(checksum(&bytes));
        bytes
    }

    pub(crate) fn decode<M: DeserializeOwned>(&self, bytes: &[u8]) -> Result<M, PacketError> {
        let sealed = bytes.split_last_chunk().filter(|(sealed, sum)| checksum(sealed) == **sum);
        let (&[a, b, version, flags, ref world @ ..], message) =
            sealed.and_then(|(sealed, _)| sealed.split_first_chunk::<HEADER>()).ok_or(PacketError::Malformed)?;
        let world = u32::from_le_bytes(*world);
        let foreign = |version| Err(PacketError::Foreign { version, is_established: flags & 1 == 1 });
        match postcard::take_from_bytes(message) {
            _ if [a, b] != self.name => Err(PacketError::Malformed),
            _ if version != self.version => foreign(Some(version)),
            _ if world != self.world && !self.inherited.contains(&world) => foreign(None),
            Ok((message, [])) => Ok(message),
            _ => Err(PacketError::Malformed),
        }
    }
}

fn checksum(bytes: &[u8]) -> [u8; CHECKSUM] {
    (digest(bytes) as u32).to_le_bytes()
}
