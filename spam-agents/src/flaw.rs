//! What is wrong with a description, by its place.

use std::fmt;

use spam_core::Severity;

/// An error or a warning about a part of a description, such as a [`Cast`](crate::meld::Cast).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Flaw {
    /// Whether the description is refused for it.
    pub severity: Severity,
    /// The fields and keys that lead to it, like `kinds.guard.nets.manager.first`.
    pub path: String,
    /// What is wrong.
    pub cause: String,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}", self.path, self.cause)
    }
}

impl Flaw {
    /// A flaw for which the description is refused.
    pub fn error(path: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self { severity: Severity::Error, path: path.to_string(), cause: cause.to_string() }
    }

    /// A flaw with which the description still runs.
    pub fn warning(path: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self { severity: Severity::Warning, ..Self::error(path, cause) }
    }
}
