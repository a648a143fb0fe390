//! What a checkpoint notes of the last row before it, so that a resume can tell its own file from another run's.

use crate::syntax::extend_digest;

/// Each digest is of a line of CSV, with its line end.
#[derive(Clone, Copy)]
pub(super) struct RowDigest {
    header: u64,
    /// The bits of its seconds.
    time: u64,
    row: u64,
}

impl RowDigest {
    pub(super) fn new(header: &[u8], seconds: f64, row: &[u8]) -> Self {
        Self { header: extend_digest(0, header), time: seconds.to_bits(), row: extend_digest(0, row) }
    }

    pub(super) fn from_note(note: &[u8]) -> Option<Self> {
        let (&[header, time, row], []) = note.as_chunks() else { return None };
        let [header, time, row] = [header, time, row].map(u64::from_le_bytes);
        Some(Self { header, time, row })
    }

    pub(super) fn to_note(self) -> Vec<u8> {
        [self.header, self.time, self.row].map(u64::to_le_bytes).concat()
    }

    /// Whether both are of the same columns at the same time, and have other values.
    pub(super) fn contradicts(self, other: Self) -> bool {
        (self.header, self.time) == (other.header, other.time) && self.row != other.row
    }
}
