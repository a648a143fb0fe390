//! Sending a blob that is too large for one packet. The receiver asks for the chunks that it lacks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Frame, digest};

const CHUNK_BYTES: usize = 960;

/// The most chunks in a blob, and the most that are requested at once.
const MAX_CHUNKS: u32 = (Blob::LARGEST / CHUNK_BYTES) as u32 + 1;
const BATCH: usize = 128;

/// The chunks that are requested, and sent, while the receiver does not know the blob's size.
const FIRST_CHUNKS: [u32; 4] = [0, 1, 2, 3];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Blob {
    digest: u64,
    bytes: Vec<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Chunk {
    /// The digest of the whole blob.
    blob: u64,
    index: u32,
    count: u32,
    bytes: Vec<u8>,
}

/// A blob that is being received.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reassembly {
    blob: u64,
    count: u32,
    chunks: BTreeMap<u32, Vec<u8>>,
    /// Requests sweep over the chunks. This is where the next one starts, and when the last one was made.
    cursor: u32,
    asked: Frame,
}

impl Blob {
    pub(crate) const LARGEST: usize = 16 << 20;

    pub(crate) fn new(bytes: Vec<u8>) -> Option<Self> {
        (bytes.len() <= Self::LARGEST).then(|| Self { digest: digest(&bytes), bytes })
    }

    /// The `wanted` chunks, or the first few if the request was for a longer blob.
    pub(crate) fn chunks(&self, wanted: &[u32]) -> Vec<Chunk> {
        let count = self.bytes.len().div_ceil(CHUNK_BYTES) as u32;
        let chunk = |&index: &u32| {
            let bytes = self.bytes.chunks(CHUNK_BYTES).nth(index as usize)?.to_vec();
            Some(Chunk { blob: self.digest, index, count, bytes })
        };
        let wanted = if wanted.iter().all(|&index| index < count) { wanted } else { &FIRST_CHUNKS };
        wanted.iter().take(BATCH).filter_map(chunk).collect()
    }
}

impl Chunk {
    pub(crate) fn is_valid(&self) -> bool {
        self.index < self.count && self.count <= MAX_CHUNKS && self.bytes.len() <= CHUNK_BYTES
    }
}

impl Reassembly {
    /// Returns the blob's bytes once it is complete. A chunk of another blob discards the chunks so far.
    pub(crate) fn add(&mut self, Chunk { blob, index, count, bytes }: Chunk) -> Option<Vec<u8>> {
        if (blob, count) != (self.blob, self.count) {
            *self = Self { blob, count, ..Self::default() };
        }
        self.chunks.insert(index, bytes);
        let chunks = (self.chunks.len() == count as usize).then(|| std::mem::take(&mut self.chunks))?;
        Some(chunks.into_values().flatten().collect::<Vec<_>>()).filter(|bytes| digest(bytes) == blob)
    }

    /// The chunks to request next. A new sweep waits for a `round_trip`, since the missing chunks may be in flight.
    pub(crate) fn wanted(&mut self, now: Frame, round_trip: Frame) -> Vec<u32> {
        if self.chunks.is_empty() {
            return FIRST_CHUNKS.into();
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
