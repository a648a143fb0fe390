//! From what a person does on a page to inputs of the run.

use std::collections::BTreeSet;

use spam_agents::Button;
use spam_agents::controls::Operation;
use spam_core::sorting::CollectOrdered;
use spam_core::{Actuator, Editor, Time, Value};

use super::catalogue::find;
use super::operated::Operated;
use super::run::Run;
use crate::controls::Event;
use crate::inputs::{Action, Input};

type Outcome = Result<(), String>;

/// The drags and presses that one page has under way. They end when the page closes.
#[derive(Default)]
pub(super) struct UserInput {
    dragged: BTreeSet<String>,
    /// The momentary buttons that are down.
    held: BTreeSet<String>,
    /// The events that would end what it has begun with agents' controls.
    endings: Vec<Event>,
}

impl UserInput {
    pub(super) fn drag(&mut self, run: &mut Run, writes: Vec<(String, Value)>) -> Outcome {
        writes.into_iter().try_for_each(|(actuator, value)| {
            self.dragged.insert(actuator.clone());
            make(run, Input { actuator, action: Action::Override(value) })
        })
    }

    pub(super) fn drop(&mut self, run: &mut Run) -> Outcome {
        std::mem::take(&mut self.dragged).into_iter().try_for_each(|actuator| release(run, actuator))
    }

    pub(super) fn hold(&mut self, run: &mut Run, button: String, is_down: bool, time: Time) -> Outcome {
        let is_momentary = run.simulation.agent(&button).is_ok_and(Button::is_momentary);
        let has_changed =
            is_momentary && if is_down { self.held.insert(button.clone()) } else { self.held.remove(&button) };
        if has_changed { send(run, format!("{button}.press"), Value::Flag(is_down), time) } else { Ok(()) }
    }

    /// Sends an agent the event for an `operation`, with the timestamp `time`.
    pub(super) fn operate(&mut self, run: &mut Run, agent: &Operated, operation: &Operation, time: Time) -> Outcome {
        let Some(event) = agent.event(&run.simulation, operation) else { return Ok(()) };
        let ending = operation.end().and_then(|end| agent.event(&run.simulation, &end));
        self.endings.retain(|known| *known != event && Some(known) != ending.as_ref());
        self.endings.extend(ending);
        send(run, event.0, event.1, time)
    }

    pub(super) fn release_held(mut self, run: &mut Run) -> Outcome {
        let ended = self.endings.drain(..).try_for_each(|(actuator, value)| send(run, actuator, value, run.time()));
        let lifted = self.held.clone().into_iter().try_for_each(|button| self.hold(run, button, false, run.time()));
        ended.and(lifted).and(self.drop(run))
    }
}

/// Overrides an actuator with a value that is made for it, or sends that as an event of `time`.
pub(super) fn edit(
    run: &mut Run,
    name: String,
    time: Time,
    value: impl FnOnce(&Actuator) -> Result<Value, String>,
) -> Outcome {
    let described = run.simulation.handle::<Value>(&name).and_then(|handle| run.simulation.describe(handle));
    let actuator = described.map_err(|unknown| unknown.to_string())?.1;
    let value = value(actuator).map_err(|cause| format!("`{name}`: {cause}"))?;
    match actuator.carries_events() {
        true => send(run, name, value, time),
        false => make(run, Input { actuator: name, action: Action::Override(value) }),
    }
}

pub(super) fn choice(actuator: &Actuator, place: usize) -> Result<Value, String> {
    let choices = if let Some(Editor::Choice(choices)) = actuator.editor() { &choices[..] } else { &[] };
    choices.get(place).map(|(_, value)| value.clone()).ok_or_else(|| "it has no such choice".into())
}

/// Ends an override. If there is none, this makes no input, so the inputs that lie ahead stay.
pub(super) fn release(run: &mut Run, actuator: String) -> Outcome {
    match find(&run.simulation, &actuator) {
        Some(handle) if run.simulation.is_overridden(handle) => make(run, Input { actuator, action: Action::Release }),
        _ => Ok(()),
    }
}

pub(super) fn overridden(run: &Run) -> BTreeSet<&str> {
    let written = run.script.past().iter().filter(|(_, input)| matches!(input.action, Action::Override(_)));
    let mut names: BTreeSet<_> = written.map(|(_, input)| input.actuator.as_str()).collect_ordered();
    names.retain(|name| find(&run.simulation, name).is_some_and(|handle| run.simulation.is_overridden(handle)));
    names
}

pub(super) fn cut(run: &mut Run) -> Outcome {
    let forgotten = run.cut()?;
    send_endings(run, forgotten)
}

/// Events keep their order, though the pacer may have been set back.
fn send(run: &mut Run, actuator: String, value: Value, time: Time) -> Outcome {
    let last = run
        .script
        .past()
        .iter()
        .rev()
        .find_map(|(_, it)| if let Action::Send(time, _) = it.action { Some(time) } else { None });
    let time = time.max(run.time()).max(last.unwrap_or(time));
    make(run, Input { actuator, action: Action::Send(time, value) })
}

fn make(run: &mut Run, input: Input) -> Outcome {
    if matches!(input.action, Action::Send(..)) {
        cut(run)?;
    }
    let forgotten = run.input(input)?;
    send_endings(run, forgotten)
}

/// A future that is forgotten may have held the end of a press or a drag. Without it, a key would stay down.
fn send_endings(run: &mut Run, forgotten: Vec<(Time, Input)>) -> Outcome {
    let mut ended = Vec::new();
    for (_, Input { actuator, action }) in forgotten {
        let Action::Send(_, value) = action else { continue };
        let event = (actuator, value);
        if run.endings.contains(&event) && !ended.contains(&event) {
            ended.push(event.clone());
            send(run, event.0, event.1, run.time())?;
        }
    }
    Ok(())
}
