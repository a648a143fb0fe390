//! What a checkpoint notes of the rows before it, so that a resume can tell its own file from another run's.

use crate::syntax::extend_digest;

/// A digest of consecutive lines of CSV, each with its line end.
#[derive(Clone, Copy)]
pub(super) struct RowDigest {
    header: u64,
    /// The times of the first row and the last, in seconds.
    span: [f64; 2],
    rows: u64,
}

impl RowDigest {
    /// Of no rows yet.
    pub(super) fn new(header: &[u8]) -> Self {
        Self { header: extend_digest(0, header), span: [f64::INFINITY, f64::NEG_INFINITY], rows: 0 }
    }

    pub(super) fn add(&mut self, seconds: f64, line: &[u8]) {
        self.span = [self.span[0].min(seconds), seconds];
        self.rows = extend_digest(self.rows, line);
    }

    pub(super) fn covers(self, seconds: f64) -> bool {
        (self.span[0]..=self.span[1]).contains(&seconds)
    }

    pub(super) fn ends_before(self, seconds: f64) -> bool {
        self.span[1] < seconds
    }

    pub(super) fn is_empty(self) -> bool {
        self.span[0] > self.span[1]
    }

    /// Whether both are of the same columns over the same time, and have other rows.
    pub(super) fn contradicts(self, other: Self) -> bool {
        (self.header, self.span) == (other.header, other.span) && self.rows != other.rows
    }

    pub(super) fn from_note(note: &[u8]) -> Option<Self> {
        let (&[header, first, last, rows], []) = note.as_chunks() else { return None };
        let [header, rows] = [header, rows].map(u64::from_le_bytes);
        Some(Self { header, span: [first, last].map(f64::from_le_bytes), rows })
    }

    pub(super) fn to_note(self) -> Vec<u8> {
        let [first, last] = self.span.map(f64::to_bits);
        [self.header, first, last, self.rows].map(u64::to_le_bytes).concat()
    }
}
