//! What building a graph finds out about it.

use std::fmt;

use super::Part;

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// The graph cannot run.
    Error,
    /// It runs, but probably not as it was meant.
    Warning,
    /// Worth knowing: a resolved conflict, a loop, or something that depends on the cycle's length.
    Note,
}

/// Where in a graph something was found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    part: Option<Part>,
    field: String,
    name: Option<String>,
}

impl Place {
    /// The part, or `None` for the graph's own settings.
    pub fn part(&self) -> Option<Part> {
        self.part
    }

    /// A path with dots within the part, such as `to` or `keys.3`. It is empty for the whole part.
    pub fn field(&self) -> &str {
        &self.field
    }

    /// The name that was not found, if that is the problem.
    pub fn unknown_name(&self) -> Option<&str> {
        self.name.as_deref()
    }
}

/// One error, warning or note about a graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    severity: Severity,
    message: Box<str>,
    help: Option<String>,
    places: Vec<Place>,
    unresolved: Option<Box<str>>,
}

impl Finding {
    /// A finding with no place yet.
    pub fn new(severity: Severity, message: impl fmt::Display) -> Self {
        Self { severity, message: message.to_string().into(), help: None, places: Vec::new(), unresolved: None }
    }

    /// An error with no place yet.
    pub fn error(message: impl fmt::Display) -> Self {
        Self::new(Severity::Error, message)
    }

    /// The same finding, with this severity.
    #[must_use]
    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub(crate) fn at(mut self, part: impl Into<Option<Part>>, field: impl Into<String>) -> Self {
        self.places.push(Place { part: part.into(), field: field.into(), name: None });
        self
    }

    pub(crate) fn seeking(mut self, name: &str) -> Self {
        self.places.iter_mut().for_each(|place| place.name = Some(name.into()));
        self
    }

    /// Adds what to do about it.
    #[must_use]
    pub fn with_help(self, help: Option<impl Into<String>>) -> Self {
        Self { help: help.map(Into::into), ..self }
    }

    pub(crate) fn with_unresolved(self, actuator: &str) -> Self {
        Self { unresolved: Some(actuator.into()), ..self }
    }

    /// If it is a conflict that is not resolved, the actuator whose writers overlap.
    pub fn unresolved(&self) -> Option<&str> {
        self.unresolved.as_deref()
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What was found.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// The places concerned, the chief one first.
    pub fn places(&self) -> &[Place] {
        &self.places
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

/// Every error in a graph that could not be built.
#[derive(Clone)]
pub struct BuildError(pub(crate) Vec<Finding>);

impl BuildError {
    /// The errors. There are none if only a [reserved](super::Graph::reserve) name stood in the way.
    pub fn findings(&self) -> &[Finding] {
        &self.0
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the graph cannot be built")?;
        self.0.iter().try_for_each(|finding| write!(f, "\n- {finding}"))
    }
}

/// The same as `Display`, since this is what `main` prints when it returns the error.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for BuildError {}
