//! FMI 3's clocks. Each is an actuator that carries events, and SPAM fires those that have an interval.

use serde::{Deserialize, Serialize};
use spam_core::{Declare, Events, Time};

use super::error::FmuResult;
use super::timing::Timing;
use super::{Causality, FmuError, FmuVariable};

pub(super) struct Clock {
    pub(super) name: String,
    about: String,
    pub(super) reference: u32,
    pub(super) is_input: bool,
    pub(super) timing: Option<Timing>,
    /// The bindings of the variables that belong to it.
    pub(super) inputs: Vec<usize>,
    pub(super) outputs: Vec<usize>,
    pub(super) state: ClockState,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ClockState {
    pub(super) events: Events<bool>,
    /// When SPAM is to fire it, and when it last has.
    pub(super) next: Option<Time>,
    pub(super) last: Option<Time>,
    pub(super) interval: Option<Time>,
    /// How many of the firings that the graph has delivered are still to come.
    pub(super) triggers: usize,
}

impl Clock {
    pub(super) fn new(variable: &FmuVariable, inputs: Vec<usize>, outputs: Vec<usize>) -> Self {
        Self {
            name: variable.name.clone(),
            about: variable.about.clone(),
            reference: variable.reference,
            is_input: variable.causality == Causality::Input,
            timing: variable.timing.as_deref().cloned(),
            inputs,
            outputs,
            state: ClockState::default(),
        }
    }

    /// Whether the graph fires it. The firings of any other can be read.
    pub(super) fn is_triggered(&self) -> bool {
        self.is_input && self.timing.is_none()
    }

    pub(super) fn declare<A: 'static>(&self, d: &mut Declare<A>, of: impl Fn(&mut A) -> &mut Self + Send + 'static) {
        let terms = match self.is_triggered() {
            true => d.input(&self.name, move |agent| &mut of(agent).state.events).prompt().acts_at_once(),
            false => d.output(&self.name, move |agent| &mut of(agent).state.events),
        };
        if !self.about.is_empty() {
            terms.about(&self.about);
        }
    }

    pub(super) fn time(&self, seconds: f64, is_period: bool) -> FmuResult<Time> {
        let time =
            Time::from_secs_f64(seconds).ok().filter(|&time| time > Time::ZERO || (time == Time::ZERO && !is_period));
        time.ok_or_else(|| FmuError::new(format_args!("its clock `{}` cannot fire after {seconds} s", self.name)))
    }
}
