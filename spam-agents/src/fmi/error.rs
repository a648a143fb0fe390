//! Why an FMU or a system of them cannot be used.

use std::fmt;

pub(super) type FmuResult<T> = Result<T, FmuError>;

/// A cause, with its file and line if it lies in a description.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct FmuError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
struct Details {
    cause: String,
    /// Until the file is known.
    line: Option<u32>,
    /// Whether the FMU cannot be loaded, which is a fault of the scene and not of the run.
    is_of_file: bool,
}

impl FmuError {
    #[cold]
    pub(super) fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Details { cause: cause.to_string(), line: None, is_of_file: false }))
    }

    pub(super) fn at(line: u32, cause: impl fmt::Display) -> Self {
        Self(Box::new(Details { cause: cause.to_string(), line: Some(line), is_of_file: false }))
    }

    pub(super) fn of_file(mut self) -> Self {
        self.0.is_of_file = true;
        self
    }

    pub(super) fn is_of_file(&self) -> bool {
        self.0.is_of_file
    }

    /// Names the file that its line is in.
    pub(super) fn within(self, file: impl fmt::Display) -> Self {
        match self.0.line {
            Some(line) => Self::new(format_args!("{file}:{line}: {}", self.0.cause)),
            None => self,
        }
    }
}

impl fmt::Display for FmuError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.cause)
    }
}

impl std::error::Error for FmuError {}
