//! A button for a person to press.

use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Declare, Events, Period, Port, Step, Time};

use crate::saved;

/// A flag that each press raises for a moment, or toggles, or holds up until it is released. It knows no screen: presses are events of its input `press`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Button {
    label: String,
    key: Option<char>,
    toggles: bool,
    momentary: bool,
    holds: Time,
    script: Vec<Time>,
    #[serde(skip)]
    state: State,
    /// How many times the flag of a momentary button has yet to turn over.
    #[serde(skip)]
    pending: u64,
    /// How long the flag must keep a value for all its readers to see that.
    #[serde(skip)]
    shortest: Time,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct State {
    press: Events<bool>,
    value: Port<bool>,
    /// When the flag falls again, unless the button toggles. For a momentary one, when it may next turn over.
    until: Option<Time>,
}

impl Default for Button {
    fn default() -> Self {
        Self {
            label: String::new(),
            key: None,
            toggles: false,
            momentary: false,
            holds: Time::from_millis(100),
            script: Vec::new(),
            state: State::default(),
            pending: 0,
            shortest: Time::default(),
        }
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

    /// Whether its flag is up for as long as it is held. An event `true` then presses it, and `false` releases it.
    pub fn momentary(self, momentary: bool) -> Self {
        Self { momentary, ..self }
    }

    /// How long a press keeps the flag up, in place of 0.1 s. It has no effect on a button that toggles or is momentary.
    pub fn holds(self, holds: Time) -> Self {
        Self { holds, ..self }
    }

    /// Has it pressed at these times with no person. A momentary one is pressed and released in turn.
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

    /// Whether it is [momentary](Self::momentary).
    pub fn is_momentary(&self) -> bool {
        self.momentary
    }

    /// Whether its flag is up.
    pub fn is_lit(&self) -> bool {
        self.state.value.value
    }
}

impl Button {
    /// Each press and each release turns the flag over in its turn, once the value before has been seen.
    fn follow_presses(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let (now, State { press, value, until }) = (step.start(), &mut self.state);
        let scripted =
            self.script.iter().enumerate().filter(|&(_, &time)| time == now).map(|(index, _)| index % 2 == 0);
        for is_pressed in scripted.chain(press.iter().map(|event| event.value)) {
            let is_held = value.value ^ (self.pending % 2 == 1);
            self.pending = self.pending.saturating_add(u64::from(is_pressed != is_held));
        }
        if self.pending > 0 && until.is_none_or(|until| until <= now) {
            (value.value, self.pending, *until) = (!value.value, self.pending - 1, Some(now + self.shortest));
        }
        step.jump(value)?;
        self.script.iter().chain(until.as_ref().filter(|_| self.pending > 0)).for_each(|&time| step.end_at(time));
        Ok(())
    }
}

impl Agent for Button {
    fn declare(&self, d: &mut Declare<Self>) {
        if !(Time::ZERO < self.holds && self.holds < Time::FOREVER) {
            d.refuse("holds", "it must be above zero, and finite");
        }
        if self.toggles && self.momentary {
            d.refuse("momentary", "a button cannot both toggle and be momentary");
        }
        d.input("press", |button| &mut button.state.press).prompt().acts_at_once();
        d.output("value", |button| &mut button.state.value);
        d.rewind_by_clone();
        d.on_start(|button, start| {
            let sampled = start.longest_sampling_step("value").map_or(Time::ZERO, Period::length);
            button.shortest = if button.momentary { sampled.max(start.cycle().length()) } else { sampled };
            Ok(())
        });
        if !self.momentary {
            return d.save_part(|button| &mut button.state);
        }
        d.save_with(
            |button| Ok(postcard::to_stdvec(&(&button.state, button.pending))?),
            |button, bytes| saved::read(bytes).map(|saved| (button.state, button.pending) = saved),
        );
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        if self.momentary {
            return self.follow_presses(step);
        }
        let (now, State { press, value, until }) = (step.start(), &mut self.state);
        let presses = press.iter().len() + self.script.iter().filter(|&&time| time == now).count();
        if self.toggles {
            value.value ^= presses % 2 == 1;
        } else if presses > 0 {
            (value.value, *until) = (true, Some(now + self.holds.max(self.shortest)));
        }
        step.jump(value)?;
        self.script.iter().chain(&*until).for_each(|&time| step.end_at(time));
        value.value &= until.take_if(|until| *until <= step.end()).is_none();
        Ok(())
    }
}
