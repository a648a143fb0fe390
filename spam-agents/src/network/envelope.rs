//! The form of a packet's bytes.
//!
//! Two bytes name the protocol and one its version. Then come a byte of flags, the world's identity, the
//! message in postcard, and a checksum of all that. Only the message may change from version to version.

use std::collections::BTreeSet;
use std::iter::Peekable;

use serde::Serialize;
use serde::de::DeserializeOwned;
use spam_core::{AgentError, Simulation};

use super::{Card, Packet};

const HEAD: usize = 8;
const CHECKSUM: usize = 4;

pub(crate) fn digest(bytes: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot(bytes)
}

/// Tells a world that is at its start from others, and from itself under another version of SPAM.
pub(crate) fn identity(world: &mut Simulation) -> Result<u32, AgentError> {
    let first = match world.unable_to_save().count() {
        0 if world.saves_opaquely() => postcard::to_stdvec(&world.digests()?)?,
        0 => world.save()?,
        _ => Vec::new(),
    };
    Ok(digest(&postcard::to_stdvec(&(env!("CARGO_PKG_VERSION"), world.clock().step(), first, world.edition()))?) as u32)
}

/// The bytes that this takes in a message. What cannot be written fits in none.
pub(crate) fn size_of(part: &impl Serialize) -> usize {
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
    /// The [`identities`](Self::identities) in its checkpoint, which packets that were under way still have.
    pub(crate) inherited: BTreeSet<u32>,
}

/// Why a packet is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// It is damaged, or not of this protocol.
    Malformed,
    /// It is sound, but of another `version`, or with none, of another world.
    Foreign { version: Option<u8>, is_established: bool },
}

/// What a [foreign](Fault::Foreign) host has.
pub(crate) fn foreign(version: Option<u8>) -> String {
    version
        .map_or("another world, or another version of SPAM".into(), |version| format!("packets of version {version}"))
}

/// The bytes that a packet still has for the lists in its message.
pub(crate) struct Room(usize);

impl Room {
    /// Beside a message whose lists are empty. The length of each of those may come to take a second byte.
    pub(crate) fn beside(message: &impl Serialize, lists: usize) -> Self {
        Self(Packet::LARGEST - HEAD - CHECKSUM - size_of(message) - lists)
    }

    /// Takes the next of the `items` for as long as they fit, and `belong` in this packet.
    pub(crate) fn fill<T: Serialize>(
        &mut self,
        items: &mut Peekable<impl Iterator<Item = T>>,
        belong: impl Fn(&T) -> bool,
    ) -> Vec<T> {
        let mut fits = |item: &T| belong(item) && self.0.checked_sub(size_of(item)).map(|rest| self.0 = rest).is_some();
        std::iter::from_fn(|| items.next_if(&mut fits)).collect()
    }
}

impl Protocol {
    pub(crate) fn new(name: [u8; 2], version: u8) -> Self {
        Self { name, version, world: 0, inherited: BTreeSet::new() }
    }

    /// All that it takes for its world's: one for each version of SPAM that the run has been under.
    pub(crate) fn identities(&self) -> BTreeSet<u32> {
        self.inherited.iter().copied().chain([self.world]).collect()
    }

    pub(crate) fn card(&self, group: &str) -> Card {
        let ([a, b], [c, d, e, f]) = (self.name, self.world.to_le_bytes());
        Card::new(group, u64::from_le_bytes([a, b, self.version, 0, c, d, e, f]))
    }

    /// The flag says whether the sender has been running for long enough that a newcomer must yield to it.
    pub(crate) fn seal(&self, is_established: bool, message: &impl Serialize) -> Vec<u8> {
        let head = [&self.name[..], &[self.version, is_established.into()], &self.world.to_le_bytes()].concat();
        let mut bytes = postcard::to_extend(message, head).expect("what has a size can be written");
        debug_assert!(bytes.len() + CHECKSUM <= Packet::LARGEST);
        bytes.extend(checksum(&bytes));
        bytes
    }

    pub(crate) fn open<M: DeserializeOwned>(&self, bytes: &[u8]) -> Result<M, Fault> {
        let sealed = bytes.split_last_chunk().filter(|(sealed, sum)| checksum(sealed) == **sum);
        let (&[a, b, version, flags, ref world @ ..], message) =
            sealed.and_then(|(sealed, _)| sealed.split_first_chunk::<HEAD>()).ok_or(Fault::Malformed)?;
        let world = u32::from_le_bytes(*world);
        let foreign = |version| Err(Fault::Foreign { version, is_established: flags & 1 == 1 });
        match postcard::take_from_bytes(message) {
            _ if [a, b] != self.name => Err(Fault::Malformed),
            _ if version != self.version => foreign(Some(version)),
            _ if world != self.world && !self.inherited.contains(&world) => foreign(None),
            Ok((message, [])) => Ok(message),
            _ => Err(Fault::Malformed),
        }
    }
}

fn checksum(bytes: &[u8]) -> [u8; CHECKSUM] {
    (digest(bytes) as u32).to_le_bytes()
}
