//! A button for a person to press.

use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Declare, Events, Port, Step, Time};

/// A flag that each press raises for a moment, or toggles. It knows no screen: presses are events of its input `press`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Button {
    label: String,
    key: Option<char>,
    toggles: bool,
    holds: Time,
    script: Vec<Time>,
    #[serde(skip)]
    state: State,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct State {
    press: Events<bool>,
    value: Port<bool>,
    /// When the flag falls again, unless the button toggles.
    until: Option<Time>,
}

impl Default for Button {
    fn default() -> Self {
        let (label, key, toggles, script, state) = Default::default();
        Self { label, key, toggles, holds: Time::from_millis(100), script, state }
    }
}

impl Button {
    /// A button with this label.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    /// Has a key press it too.
    pub fn pressed_by(self, key: char) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Whether each press turns its flag over.
    pub fn toggles(self, toggles: bool) -> Self {
        Self { toggles, ..self }
    }

    /// How long a press keeps the flag up, in place of 0.1 s. It has no effect on a button that toggles.
    pub fn holds(self, holds: Time) -> Self {
        Self { holds, ..self }
    }

    /// Has it pressed at these times with no person.
    pub fn script(self, times: impl IntoIterator<Item = Time>) -> Self {
        Self { script: times.into_iter().collect(), ..self }
    }

    /// The button's label.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The key that presses it.
    pub fn key(&self) -> Option<char> {
        self.key
    }

    /// Whether its flag is up.
    pub fn is_lit(&self) -> bool {
        self.state.value.value
    }
}

impl Agent for Button {
    fn declare(&self, d: &mut Declare<Self>) {
        if !(Time::ZERO < self.holds && self.holds < Time::FOREVER) {
            d.refuse("holds", "it must be above zero, and finite");
        }
        d.input("press", |button| &mut button.state.press);
        d.output("value", |button| &mut button.state.value);
        d.rewind_by_clone();
        d.save_part(|button| &mut button.state);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let (now, State { press, value, until }) = (step.start(), &mut self.state);
        let presses = press.iter().len() + self.script.iter().filter(|&&time| time == now).count();
        if self.toggles {
            value.value ^= presses % 2 == 1;
        } else if presses > 0 {
            (value.value, *until) = (true, Some(now + self.holds));
        }
        step.jump(value)?;
        self.script.iter().chain(&*until).for_each(|&time| step.end_at(time));
        value.value &= until.take_if(|until| *until <= step.end()).is_none();
        Ok(())
    }
}
