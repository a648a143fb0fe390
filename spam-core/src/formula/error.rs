//! What is wrong with a formula's text.

use std::fmt;

use crate::error::AgentError;

/// Why a text is not a valid [`Formula`](crate::Formula).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormulaError {
    pub(super) cause: String,
    pub(super) help: Option<String>,
    pub(super) span: std::ops::Range<usize>,
}

impl FormulaError {
    /// The bytes of the text that are at fault.
    pub fn span(&self) -> std::ops::Range<usize> {
        self.span.clone()
    }

    /// What was probably meant.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// The cause and the help as one message.
    pub fn with_help(&self) -> AgentError {
        AgentError::new(self.help().map_or(self.to_string(), |help| format!("{self}; {help}")))
    }
}

impl fmt::Display for FormulaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for FormulaError {}
