//! Without the feature. No scene then has a conductor, so its callers need no conditions of their own.

use std::time::Duration;

use spam_core::{AgentError, Simulation, Time};

pub(crate) enum Conductor {}

#[expect(dead_code, reason = "only a conductor gives one")]
pub(crate) enum Cue {
    Wait(String),
    RunTo(Time),
}

impl Conductor {
    pub(crate) fn of(_: &mut Simulation) -> Result<Option<Self>, AgentError> {
        Ok(None)
    }

    pub(crate) fn cue(&mut self, _: &mut Simulation) -> Result<Cue, AgentError> {
        match *self {}
    }

    pub(crate) fn finish(&mut self, _: &mut Simulation, _: Duration) -> Result<(), AgentError> {
        match *self {}
    }

    pub(crate) fn take_warnings(&mut self) -> std::iter::Empty<String> {
        match *self {}
    }
}

pub(crate) fn is_in(_: &Simulation) -> bool {
    false
}
