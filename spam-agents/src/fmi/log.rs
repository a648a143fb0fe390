//! What an FMU has to say.

use std::ffi::c_int;
use std::fmt;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;

use super::{Description, Scalar};

/// Of a longer message, an error quotes this many characters.
const QUOTED: usize = 400;

/// What an FMU is asked to log. Many log their errors whatever they are asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Logging {
    /// Nothing.
    Off,
    /// The standard's categories for warnings and worse. An FMU that has none of its own is asked for all.
    #[default]
    Problems,
    /// Everything.
    All,
}

/// One message from an FMU, with its arguments and the names of its variables filled in.
///
/// It displays as it is written to standard error: `tank: warning: [events] it is full`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LogMessage<'a> {
    /// The agent's name.
    pub agent: &'a str,
    /// `info`, `warning`, `discard`, `error` or `fatal`.
    pub status: &'a str,
    /// It may be empty.
    pub category: &'a str,
    /// It may have several lines.
    pub text: &'a str,
}

pub(super) type Listener = Arc<dyn Fn(LogMessage<'_>) + Send + Sync>;

/// One instance's messages.
pub(super) struct Log {
    agent: String,
    description: Arc<Description>,
    listener: Option<Listener>,
    /// The last message that was worse than a warning.
    last_error: Mutex<Option<String>>,
}

impl Logging {
    /// Whether an FMU that declares these categories logs from the start, and those that are switched on afterwards.
    pub(super) fn request(self, declared: &[String]) -> (bool, Vec<&str>) {
        let mut quiet: Vec<_> = declared.iter().map(String::as_str).collect();
        if quiet.iter().any(|category| !category.starts_with("logStatus") && *category != "logAll") {
            quiet.retain(|category| category.starts_with("logStatus"));
        }
        match self {
            Self::Off => (false, Vec::new()),
            Self::Problems => (declared.is_empty(), quiet),
            Self::All => (true, Vec::new()),
        }
    }
}

impl Log {
    pub(super) fn new(agent: &str, description: Arc<Description>, listener: Option<Listener>) -> Self {
        Self { agent: agent.into(), description, listener, last_error: Mutex::default() }
    }

    pub(super) fn agent(&self) -> &str {
        &self.agent
    }

    pub(super) fn take(&self, status: c_int, category: &str, text: &str) {
        let text = self.with_names(text.trim_end());
        let message = LogMessage { agent: &self.agent, status: word(status), category, text: &text };
        self.listener.as_ref().map_or_else(|| print(message), |listener| listener(message));
        if status > 1 {
            *self.last_error.lock().unwrap_or_else(PoisonError::into_inner) = Some(text.chars().take(QUOTED).collect());
        }
    }

    /// For a message whose instance is not known.
    pub(super) fn unattributed(agent: &str, status: c_int, category: &str, text: &str) {
        print(LogMessage {
            agent: if agent.is_empty() { "an FMU" } else { agent },
            status: word(status),
            category,
            text,
        });
    }

    /// Takes the last error message, formatted to end an error's text.
    pub(super) fn reason(&self) -> String {
        let last_error = self.last_error.lock().unwrap_or_else(PoisonError::into_inner).take();
        last_error.map(|last_error| format!(": {last_error}")).unwrap_or_default()
    }

    /// `#r12#` in FMI 2 and `#12#` in FMI 3 stand for a variable, and `##` for `#`.
    fn with_names(&self, mut text: &str) -> String {
        let mut filled = String::new();
        while let Some((before, after)) = text.split_once('#') {
            let known = after.split_once('#').and_then(|(inside, rest)| Some((self.meaning(inside)?, rest)));
            let (meaning, rest) = known.unwrap_or(("#", after));
            filled.extend([before, meaning]);
            text = rest;
        }
        filled + text
    }

    fn meaning(&self, code: &str) -> Option<&str> {
        let digits = code.trim_start_matches(['r', 'i', 'b', 's']);
        let fits = |scalar| match &code[..code.len() - digits.len()] {
            "r" => scalar == Scalar::Float64,
            "i" => matches!(scalar, Scalar::Int32 | Scalar::Enumeration),
            "b" => scalar == Scalar::Boolean,
            "s" => scalar == Scalar::String,
            letters => letters.is_empty(),
        };
        let Ok(reference) = digits.parse::<u32>() else { return code.is_empty().then_some("#") };
        let mut variables = self.description.variables.iter();
        variables.find(|variable| variable.reference == reference && fits(variable.scalar)).map(|it| it.name.as_str())
    }
}

fn word(status: c_int) -> &'static str {
    ["info", "warning", "discard", "error", "fatal"].get(status as usize).unwrap_or(&"info")
}

/// At once, so that a crash loses nothing. With standard error gone, there is nobody left to tell.
fn print(message: LogMessage<'_>) {
    std::io::stderr().write_all(format!("{message}\n").as_bytes()).ok();
}

impl fmt::Display for LogMessage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { agent, status, category, text } = *self;
        // These categories only repeat the status.
        let is_telling = !category.is_empty() && !category.starts_with("logStatus");
        let line =
            format!("{agent}: {status}: {}{text}", if is_telling { format!("[{category}] ") } else { String::new() });
        // Nothing is left in it that a terminal would obey.
        let lines: Vec<_> = line.lines().map(|line| line.replace(char::is_control, " ")).collect();
        f.write_str(&lines.join("\n  "))
    }
}
