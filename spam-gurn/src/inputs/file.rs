//! An input log as a file.

use std::fmt::{self, Write};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use spam_core::{AgentError, Clock, Role, Simulation, Time, Value};

use super::{Action, Answer, ConflictId, Input, Script, set_answerer};
use crate::files::{examples, read_text};
use crate::format::{VERSION, check_version, wrong_root_name};
use crate::report::{Diagnostic, Report, Source, Span};
use crate::scene::{Built, SceneSpec};
use crate::syntax::{Decoder, Item, parse};

/// All that it takes to repeat a run.
pub(crate) struct InputLog {
    pub(crate) spec: SceneSpec,
    pub(crate) edition: u64,
    /// How far the run had come.
    pub(crate) end: Time,
    pub(crate) script: Script,
    pub(crate) answers: Vec<Answer>,
    /// Of a log that was read: its text, and its tree.
    origin: Option<([Arc<Source>; 1], Item)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "format")]
    _format: u32,
    scene: String,
    input: Option<String>,
    #[serde(default)]
    set: Vec<String>,
    edition: String,
    end: Time,
    #[serde(default)]
    inputs: Vec<Entry>,
    #[serde(default)]
    answers: Vec<Answer>,
}

/// What a scene cannot write with every bit has `bytes` in place of a `value`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
enum Entry {
    Override { at: Time, actuator: String, value: Option<Value>, bytes: Option<String> },
    Release { at: Time, actuator: String },
    Send { at: Time, actuator: String, time: Time, value: Option<Value>, bytes: Option<String> },
}

impl InputLog {
    pub(crate) fn new(built: &Built, end: Time, script: Script, answers: Vec<Answer>) -> Self {
        Self { spec: built.spec.with_absolute_paths(), edition: built.edition, end, script, answers, origin: None }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Report> {
        let sources = [Arc::new(Source::file(path.display().to_string(), read_text(path)?))];
        let root = parse(&sources[0].text, 0, 0).map_err(|diagnostic| Report::new(&sources, vec![diagnostic]))?;
        let log = Self::decode(Decoder::new(&sources), &root).map_err(|it| Report::new(&sources, it))?;
        Ok(Self { origin: Some((sources, root)), ..log })
    }

    fn decode(decoder: Decoder<'_>, root: &Item) -> Result<Self, Vec<Diagnostic>> {
        let refuse =
            |path: &str, cause: &dyn fmt::Display| vec![Diagnostic::error(cause).at(root.nearest(path).head())];
        if root.name() != Some("InputLog") {
            return Err(vec![wrong_root_name(root, "InputLog")]);
        }
        check_version(decoder, root, "log", VERSION).map_err(|diagnostic| vec![diagnostic])?;
        let decoded = decoder.decode::<Written>(root);
        let written = decoded.value.filter(|_| decoded.errors.is_empty()).ok_or(decoded.errors)?;
        let edition = u64::from_str_radix(&written.edition, 16)
            .map_err(|_| refuse("edition", &"it must be 16 hexadecimal digits"))?;
        if let Some(index) = written.answers.iter().position(|answer| !answer.is_valid()) {
            let cause = "it needs a weight of zero or more for each writer, and one above zero";
            return Err(refuse(&format!("answers.{index}"), &cause));
        }
        let entry = |(index, entry)| Entry::read(entry).map_err(|cause| refuse(&format!("inputs.{index}"), &cause));
        let entries = written.inputs.into_iter().enumerate().map(entry).collect::<Result<_, _>>()?;
        let beside = |path: String| match examples::text(path.as_ref()) {
            Some(_) => path.into(),
            None => decoder.path(Span::default(), &path),
        };
        let spec = SceneSpec {
            path: beside(written.scene),
            input: written.input.map(beside),
            assignments: written.set,
            ..SceneSpec::default()
        };
        let (end, answers) = (written.end, written.answers);
        Ok(Self { spec, edition, end, script: Script::new(entries), answers, origin: None })
    }

    /// Refuses a simulation that cannot have these inputs.
    pub(crate) fn check(&self, simulation: &Simulation) -> Result<(), Report> {
        let Some((sources, root)) = &self.origin else { return Ok(()) };
        let (clock, mut last) = (simulation.clock(), -Time::FOREVER);
        let refuse =
            |path: &str, cause| Report::new(sources, vec![Diagnostic::error(cause).at(root.nearest(path).head())]);
        for (index, (time, input)) in self.script.entries.iter().enumerate() {
            let fault = match *time {
                time if time < last => Some("the inputs must be in order of time".into()),
                time if time > self.end => Some("it comes after the log's `end`".into()),
                time => off_grid(clock, time).or_else(|| invalid_input(simulation, input)),
            };
            fault.map_or(Ok(()), |cause| Err(refuse(&format!("inputs.{index}"), cause)))?;
            last = *time;
        }
        off_grid(clock, self.end).map_or(Ok(()), |cause| Err(refuse("end", cause)))
    }

    /// Answers the simulation's conflicts from the log, where no person can be asked.
    pub(crate) fn answer_for(&self, simulation: &mut Simulation) {
        let answers = self.answers.clone();
        set_answerer(simulation, move |conflict_id, _| {
            let writers = || conflict_id.writers.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
            let unanswered = || format!("{} write it, its resolver is `Ask`, and the log has no answer", writers());
            Answer::find(&answers, &conflict_id).ok_or_else(|| AgentError::new(unanswered()))
        });
    }
}

/// What lies past the stop is never reached, and a stop may be anywhere.
fn off_grid(clock: Clock, time: Time) -> Option<String> {
    let is_edge = clock.cycle_at(time).is_some_and(|number| clock.cycle_start(number) == time);
    let fits = is_edge || clock.stop().is_some_and(|stop| stop <= time);
    (!fits).then(|| format!("no cycle of the scene starts at {time}; its `clock` is not that of the logged run"))
}

/// Why a simulation cannot have an input.
pub(crate) fn invalid_input(simulation: &Simulation, Input { actuator: name, action }: &Input) -> Option<String> {
    let actuator = match simulation.handle::<Value>(name).and_then(|handle| simulation.describe(handle)) {
        Ok((_, actuator)) => actuator,
        Err(unknown) => return Some(unknown.to_string()),
    };
    match action {
        Action::Send(..) if !actuator.carries_events() || actuator.role() != Role::Input => {
            Some(format!("`{name}` is not an input of events"))
        }
        Action::Override(_) if actuator.carries_events() => Some(format!("`{name}` carries events, which are sent")),
        Action::Override(value) | Action::Send(_, value) if !value.is(actuator.ty()) || !value.is_finite() => {
            Some(format!("`{name}` takes a finite value of type {}", actuator.ty()))
        }
        _ => None,
    }
}

impl Entry {
    fn read(self) -> Result<(Time, Input), &'static str> {
        let value = |value: Option<Value>, bytes: Option<String>| match (value, bytes) {
            (Some(value), None) => Ok(value),
            (None, Some(digits)) => {
                let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok().filter(|it| it.len() == 2)?, 16).ok();
                let bytes = digits.as_bytes().chunks(2).map(byte).collect::<Option<Vec<_>>>();
                bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()).ok_or("its `bytes` are damaged")
            }
            _ => Err("it needs either a `value` or `bytes`"),
        };
        let (at, actuator, action) = match self {
            Self::Override { at, actuator, value: plain, bytes } => {
                (at, actuator, Action::Override(value(plain, bytes)?))
            }
            Self::Release { at, actuator } => (at, actuator, Action::Release),
            Self::Send { at, actuator, time, value: plain, bytes } => {
                (at, actuator, Action::Send(time, value(plain, bytes)?))
            }
        };
        Ok((at, Input { actuator, action }))
    }
}

impl fmt::Display for InputLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let SceneSpec { path, input, assignments, .. } = &self.spec;
        writeln!(f, "// What a person did in a run. `spam run --replay FILE` repeats it.")?;
        writeln!(f, "InputLog(\n    format: {VERSION},\n    scene: {:?},", path.to_string_lossy())?;
        input.iter().try_for_each(|input| writeln!(f, "    input: {:?},", input.to_string_lossy()))?;
        writeln!(f, "    set: {assignments:?},\n    edition: \"{:016x}\",", self.edition)?;
        writeln!(f, "    end: {},\n    inputs: [", exact(self.end))?;
        for (at, Input { actuator, action }) in &self.script.entries {
            let (verb, rest) = match action {
                Action::Override(value) => ("Override", field(value)),
                Action::Release => ("Release", String::new()),
                Action::Send(time, value) => ("Send", format!(", time: {}{}", exact(*time), field(value))),
            };
            writeln!(f, "        {verb}(at: {}, actuator: {actuator:?}{rest}),", exact(*at))?;
        }
        writeln!(f, "    ],\n    answers: [")?;
        for Answer { to: ConflictId { actuator, cycle, writers, opened }, weights, lasts } in &self.answers {
            let (cycle, opened) = (exact(*cycle), exact(*opened));
            let conflict_id =
                format!("(actuator: {actuator:?}, cycle: {cycle}, writers: {writers:?}, opened: {opened})");
            writeln!(f, "        (to: {conflict_id}, weights: {weights:?}, lasts: {lasts}),")?;
        }
        writeln!(f, "    ],\n)")
    }
}

/// A time as a quoted text that loses no tick.
fn exact(time: Time) -> String {
    serde_json::to_string(&time).expect("a time is written as text")
}

fn field(value: &Value) -> String {
    if !matches!(value, Value::Rotation(_) | Value::Pose(_) | Value::Custom(_)) {
        return format!(", value: {value}");
    }
    let mut text = String::from(", bytes: \"");
    postcard::to_stdvec(value).unwrap_or_default().iter().for_each(|byte| _ = write!(text, "{byte:02x}"));
    text + "\""
}
