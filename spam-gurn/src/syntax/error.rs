//! Serde's errors, in the scene's words.

use std::fmt;

use serde::de::{self, Expected, Unexpected};
use spam_core::names::suggest;

use super::Entry;
use crate::report::{Diagnostic, Span};

pub(super) const DECIMAL_POINT: &str = "numbers take a decimal point, not a comma";

#[derive(Debug)]
pub(super) struct DecodeError(pub(super) Box<Details>);

#[derive(Debug)]
pub(super) struct Details {
    pub(super) diagnostic: Diagnostic,
    pub(super) missing: Option<&'static str>,
    /// The innermost entry around the fault that can be left out.
    pub(super) entry_to_skip: Option<Span>,
    /// Whether the error comes only from skipping an entry, and so is not reported.
    pub(super) is_consequence: bool,
}

pub(crate) fn unknown_field<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Diagnostic {
    Diagnostic::error(format_args!("there is no field `{name}` here")).with_help(suggest(name, known))
}

impl From<Diagnostic> for DecodeError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(Box::new(Details { diagnostic, missing: None, entry_to_skip: None, is_consequence: false }))
    }
}

impl DecodeError {
    pub(super) fn within(mut self, entry: &Entry) -> Self {
        self.0.entry_to_skip.get_or_insert(entry.head());
        self
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.diagnostic.finding.message())
    }
}

impl std::error::Error for DecodeError {}

impl de::Error for DecodeError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Diagnostic::error(message).into()
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::custom(format_args!("expected {expected}, found {found}"))
    }

    fn invalid_length(found: usize, expected: &dyn Expected) -> Self {
        Self::custom(format_args!("expected {expected}, found {found} values"))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Diagnostic::error(format_args!("`{name}` is not known here"))
            .with_help(suggest(name, known.iter().copied()))
            .into()
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        unknown_field(name, known.iter().copied()).into()
    }

    fn missing_field(name: &'static str) -> Self {
        let mut error = Self::custom(format_args!("the field `{name}` is missing"));
        error.0.missing = Some(name);
        error
    }
}
