//! Why an FMU or a system of them cannot be used.

use std::fmt;

/// A cause, with its file and line if it lies in a description.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FmuError {
    cause: String,
    /// Until the file is known.
    line: Option<u32>,
}

impl FmuError {
    pub(super) fn new(cause: impl fmt::Display) -> Self {
        Self { cause: cause.to_string(), line: None }
    }

    pub(super) fn at(line: u32, cause: impl fmt::Display) -> Self {
        Self { line: Some(line), ..Self::new(cause) }
    }

    /// Names the file that its line is in.
    pub(super) fn within(self, file: impl fmt::Display) -> Self {
        match self.line {
            Some(line) => Self::new(format_args!("{file}:{line}: {}", self.cause)),
            None => self,
        }
    }
}

impl fmt::Display for FmuError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for FmuError {}
