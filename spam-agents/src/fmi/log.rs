//! What an FMU has to say.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::fmt;
use std::io::Write;
use std::sync::{Arc, Mutex};

use serde::Deserialize;

use super::{Description, Scalar, lock};

/// Of a longer message, an error quotes this many characters.
const QUOTED: usize = 400;
/// With no error message, it quotes this many others.
const UNSHOWN: usize = 3;

/// What is shown of an FMU's log. Many log their errors whatever they are asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Logging {
    /// Nothing.
    Off,
    /// Warnings and worse. The rest is shown only where it may explain a failure.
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
    logging: Logging,
    listener: Option<Listener>,
    recent: Mutex<Recent>,
}

/// What may explain a failure.
#[derive(Default)]
struct Recent {
    /// The last message that was worse than a warning.
    error: Option<String>,
    /// The last that were not shown.
    unshown: VecDeque<String>,
    /// The last error that was shown. A solver may try a point that fails again and again.
    shown: String,
    is_muted: bool,
}

impl Logging {
    /// The categories that are switched on once an FMU that declares these is initialised, unless it goes on logging all.
    pub(super) fn narrowed(self, declared: &[String]) -> Option<Vec<String>> {
        let is_problem =
            |name: &&String| ["warn", "discard", "error", "fatal"].iter().any(|it| name.to_lowercase().contains(it));
        let problems: Vec<_> = declared.iter().filter(is_problem).cloned().collect();
        (self == Self::Problems && !problems.is_empty()).then_some(problems)
    }
}

impl Log {
    pub(super) fn new(
        agent: &str,
        description: Arc<Description>,
        logging: Logging,
        listener: Option<Listener>,
    ) -> Self {
        Self { agent: agent.into(), description, logging, listener, recent: Mutex::default() }
    }

    /// The same, with another listener.
    #[cfg(unix)]
    pub(super) fn redirected(&self, listener: Listener) -> Self {
        Self::new(&self.agent, self.description.clone(), self.logging, Some(listener))
    }

    pub(super) fn agent(&self) -> &str {
        &self.agent
    }

    pub(super) fn take(&self, status: c_int, category: &str, text: &str) {
        let (mut recent, mut is_shown) = (lock(&self.recent), status > 0 || self.logging == Logging::All);
        if recent.is_muted {
            drop(recent);
            if self.logging == Logging::All {
                self.show(word(status), category, text.trim_end());
            }
            return;
        }
        let quoted = || text.trim_end().chars().take(QUOTED).collect();
        if status > 1 {
            recent.error = Some(quoted());
            is_shown = std::mem::replace(&mut recent.shown, text.into()) != text || self.logging == Logging::All;
        } else if !is_shown {
            let excess = (recent.unshown.len() + 1).saturating_sub(UNSHOWN);
            recent.unshown.drain(..excess);
            recent.unshown.push_back(quoted());
        }
        drop(recent);
        if is_shown {
            self.show(word(status), category, &self.with_names(text.trim_end()));
        }
    }

    pub(super) fn show(&self, status: &str, category: &str, text: &str) {
        let message = LogMessage { agent: &self.agent, status, category, text };
        self.listener.as_ref().map_or_else(|| print(message), |listener| listener(message));
    }

    /// While it is muted, messages are shown only if all are wanted, and explain no failure.
    pub(super) fn mute(&self, is_muted: bool) {
        lock(&self.recent).is_muted = is_muted;
    }

    /// For a message whose instance is not known.
    pub(super) fn unattributed(agent: &str, status: c_int, category: &str, text: &str) {
        if status == 0 {
            return;
        }
        print(LogMessage {
            agent: if agent.is_empty() { "an FMU" } else { agent },
            status: word(status),
            category,
            text,
        });
    }

    /// Takes the last error message, or else the last that were not shown, formatted to end an error's text.
    pub(super) fn reason(&self) -> String {
        let mut recent = lock(&self.recent);
        let (error, unshown) = (recent.error.take(), Vec::from(std::mem::take(&mut recent.unshown)));
        let reason = match error {
            Some(error) => format!(": {error}"),
            None if unshown.is_empty() => String::new(),
            None => format!("; it has last logged: {}", unshown.join(" | ")),
        };
        self.with_names(&reason).replace(char::is_control, " ")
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
