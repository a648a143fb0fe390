//! A fault in a file.

use std::fmt;

/// Why a file is no [`Table`](super::Table).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableError {
    line: u64,
    cause: String,
}

impl TableError {
    pub(super) fn new(line: u64, cause: impl fmt::Display) -> Self {
        Self { line, cause: cause.to_string() }
    }

    /// The line at fault, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }
}

/// The cause alone.
impl fmt::Display for TableError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for TableError {}
