//! Why a file is no FMU that can be used.

use std::fmt;

/// A cause, with its line if it lies in the model description.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FmuError {
    cause: String,
    line: Option<u32>,
}

impl FmuError {
    pub(super) fn new(cause: impl fmt::Display) -> Self {
        Self { cause: cause.to_string(), line: None }
    }

    pub(super) fn at(line: u32, cause: impl fmt::Display) -> Self {
        Self { line: Some(line), ..Self::new(cause) }
    }
}

impl fmt::Display for FmuError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.iter().try_for_each(|line| write!(f, "modelDescription.xml:{line}: "))?;
        f.write_str(&self.cause)
    }
}

impl std::error::Error for FmuError {}
