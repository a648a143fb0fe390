//! Bytes that are too many for one packet. The receiver asks for the chunks that it lacks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Frame, digest};

const CHUNK: usize = 960;

/// The most chunks in a parcel, and the most that are asked for at once.
const MOST: u32 = (Parcel::LARGEST / CHUNK) as u32 + 1;
const BATCH: usize = 128;

/// What is asked for, and sent, while the receiver does not know the parcel.
const FIRST_FEW: [u32; 4] = [0, 1, 2, 3];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Parcel {
    digest: u64,
    bytes: Vec<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Chunk {
    /// The digest of the whole.
    parcel: u64,
    index: u32,
    count: u32,
    bytes: Vec<u8>,
}

/// A parcel on its way in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Assembly {
    parcel: u64,
    count: u32,
    chunks: BTreeMap<u32, Vec<u8>>,
    /// Requests sweep over the chunks. This is where the next one starts, and when the last one was made.
    cursor: u32,
    asked: Frame,
}

impl Parcel {
    pub(crate) const LARGEST: usize = 16 << 20;

    pub(crate) fn new(bytes: Vec<u8>) -> Option<Self> {
        (bytes.len() <= Self::LARGEST).then(|| Self { digest: digest(&bytes), bytes })
    }

    /// The chunks that are asked for, or the first few if those are of another parcel.
    pub(crate) fn chunks(&self, wanted: &[u32]) -> Vec<Chunk> {
        let count = self.bytes.len().div_ceil(CHUNK) as u32;
        let chunk = |&index: &u32| {
            let bytes = self.bytes.chunks(CHUNK).nth(index as usize)?.to_vec();
            Some(Chunk { parcel: self.digest, index, count, bytes })
        };
        let wanted = if wanted.iter().all(|&index| index < count) { wanted } else { &FIRST_FEW };
        wanted.iter().take(BATCH).filter_map(chunk).collect()
    }
}

impl Chunk {
    pub(crate) fn is_sound(&self) -> bool {
        self.index < self.count && self.count <= MOST && self.bytes.len() <= CHUNK
    }
}

impl Assembly {
    /// Gives the parcel's bytes with its last chunk. A chunk of another parcel starts that one.
    pub(crate) fn add(&mut self, Chunk { parcel, index, count, bytes }: Chunk) -> Option<Vec<u8>> {
        if (parcel, count) != (self.parcel, self.count) {
            *self = Self { parcel, count, ..Self::default() };
        }
        self.chunks.insert(index, bytes);
        let chunks = (self.chunks.len() == count as usize).then(|| std::mem::take(&mut self.chunks))?;
        Some(chunks.into_values().flatten().collect::<Vec<_>>()).filter(|bytes| digest(bytes) == parcel)
    }

    /// The chunks to ask for next. A new sweep waits for a `round_trip`, since what it lacks may be under way.
    pub(crate) fn wanted(&mut self, now: Frame, round_trip: Frame) -> Vec<u32> {
        if self.chunks.is_empty() {
            return FIRST_FEW.into();
        }
        let lacking = |from| (from..self.count).filter(|index| !self.chunks.contains_key(index)).take(BATCH);
        let mut wanted: Vec<_> = lacking(self.cursor).collect();
        if wanted.is_empty() && now >= self.asked + round_trip {
            wanted.extend(lacking(0));
        }
        if let Some(last) = wanted.last() {
            (self.cursor, self.asked) = (last + 1, now);
        }
        wanted
    }
}
