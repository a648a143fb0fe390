//! What goes wrong during a run, or seems to.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::time::Time;

/// Why an agent, a transformer or a resolver cannot go on. Any other error converts with `?`.
#[derive(Clone, Debug)]
pub struct AgentError(Box<Details>);

#[derive(Clone, Debug, Default)]
struct Details {
    cause: String,
    parameter: Option<String>,
    subject: Option<Culprit>,
    time: Option<Time>,
    is_of_another_scene: bool,
    /// The error that `cause` is the text of.
    original: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// Who has failed, or is warned of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Culprit {
    Agent(String),
    /// By one way round it.
    Loop(String),
    /// Anything else, as a message calls it.
    Other(String),
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent(name) => write!(f, "agent `{name}`"),
            Self::Loop(name) => write!(f, "the loop {name}"),
            Self::Other(title) => f.write_str(title),
        }
    }
}

impl AgentError {
    /// An error with this cause. The simulation adds the agent's name and the time.
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Details { cause: cause.to_string(), ..Details::default() }))
    }

    /// A bad parameter, by its path: `masses`, or `keys.3` for the fourth key.
    /// A scene reader turns the path into a place in the file.
    pub fn parameter(path: impl Into<String>, cause: impl fmt::Display) -> Self {
        let mut error = Self::new(cause);
        error.0.parameter = Some(path.into());
        error
    }

    /// Says when it happened, more closely than the start of the step.
    pub fn at(mut self, time: Time) -> Self {
        self.0.time.get_or_insert(time);
        self
    }

    /// The path given to [`parameter`](Self::parameter).
    pub fn parameter_path(&self) -> Option<&str> {
        self.0.parameter.as_deref()
    }

    /// The error that this one was converted from, if that is an `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.original.as_deref()?.downcast_ref()
    }

    pub(crate) fn is_blamed(&self) -> bool {
        self.0.subject.is_some()
    }

    /// Adds who failed and when, unless they are set already, so that the innermost failure keeps its name.
    pub(crate) fn blame(mut self, subject: Culprit, time: Time) -> Error {
        self.0.subject.get_or_insert(subject);
        Error(self.at(time).0)
    }
}

impl<E: std::error::Error + Send + Sync + 'static> From<E> for AgentError {
    fn from(error: E) -> Self {
        let cause = error.to_string();
        // What is a bad parameter in an inner simulation is one in the outer too.
        Self(Box::new(match (&error as &dyn Any).downcast_ref::<Error>() {
            Some(inner) => Details { cause, subject: None, time: None, ..(*inner.0).clone() },
            None => Details { cause, original: Some(Arc::new(error)), ..Details::default() },
        }))
    }
}

impl From<AgentError> for Box<dyn std::error::Error + Send + Sync> {
    fn from(error: AgentError) -> Self {
        Box::new(Error(error.0))
    }
}

impl From<AgentError> for Box<dyn std::error::Error> {
    fn from(error: AgentError) -> Self {
        Box::new(Error(error.0))
    }
}

impl fmt::Display for AgentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.cause)
    }
}

/// Why a [`Simulation`](crate::Simulation) failed, or refused a call.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

impl Error {
    pub(crate) fn refusal(cause: impl fmt::Display) -> Self {
        Self(AgentError::new(cause).0)
    }

    /// The refusal of a checkpoint, whose scene differs in `what`.
    pub(crate) fn of_another_scene(what: &str) -> Self {
        let cause = format!("the checkpoint is of another scene: {what}");
        Self(Box::new(Details { cause, is_of_another_scene: true, ..Details::default() }))
    }

    /// Whether a checkpoint was refused because it was saved from another scene, and not because it is damaged.
    pub fn is_of_another_scene(&self) -> bool {
        self.0.is_of_another_scene
    }

    /// The simulated time of a failure. A refused call has none.
    pub fn time(&self) -> Option<Time> {
        self.0.time
    }

    /// The name of the agent that has failed, if it was one.
    pub fn agent(&self) -> Option<&str> {
        match &self.0.subject {
            Some(Culprit::Agent(name)) => Some(name),
            _ => None,
        }
    }

    /// The [parameter](AgentError::parameter) that an agent found to be bad only when it started. The graph was at fault then, and not the run.
    pub fn parameter_path(&self) -> Option<&str> {
        self.0.parameter.as_deref()
    }

    /// The error that an agent failed with, if that is an `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.original.as_deref()?.downcast_ref()
    }

    /// Wraps the error to pass through an agent that was only reading, so that the original name stays.
    pub(crate) fn passed_on(self) -> AgentError {
        AgentError(self.0)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(subject), Some(time)) = (&self.0.subject, self.0.time) {
            write!(f, "{subject} failed at {time}: ")?;
        }
        f.write_str(&self.0.cause)
    }
}

impl std::error::Error for Error {
    /// The original error's own text is part of this one's, so the chain goes on below it.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.original.as_deref()?.source()
    }
}

/// What an agent has [warned](crate::Step::warn) of, or a loop that has missed its tolerance. It displays with the name and the time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    subject: Culprit,
    time: Time,
    text: String,
    is_about_coupling: bool,
}

impl Warning {
    /// A warning of the agent with this name.
    pub fn new(agent: impl Into<String>, time: Time, text: impl Into<String>) -> Self {
        Self { subject: Culprit::Agent(agent.into()), time, text: text.into(), is_about_coupling: false }
    }

    pub(crate) fn of_coupling(subject: Culprit, time: Time, text: String) -> Self {
        Self { subject, time, text, is_about_coupling: true }
    }

    /// Whether it is about a loop or an agent whose steps are too long, which is warned of once.
    /// [`loop_warnings`](crate::Simulation::loop_warnings) has the worst so far.
    pub fn is_about_loop(&self) -> bool {
        self.is_about_coupling
    }

    /// The agent's name, or one way round the loop.
    pub fn agent(&self) -> &str {
        let (Culprit::Agent(name) | Culprit::Loop(name) | Culprit::Other(name)) = &self.subject;
        name
    }

    /// The end of the cycle in which it came up.
    pub fn time(&self) -> Time {
        self.time
    }

    /// The agent's words.
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}: {}", self.subject, self.time, self.text)
    }
}

/// Runs a user's code, and turns a panic into an error.
///
/// Whatever the panic left half done is never seen: a simulation that failed only accepts a restore.
#[inline(always)]
pub(crate) fn guarded<T>(call: impl FnOnce() -> Result<T, AgentError>) -> Result<T, AgentError> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(AgentError::new(format_args!("it panicked: {}", text.unwrap_or("(no message)"))))
    })
}
