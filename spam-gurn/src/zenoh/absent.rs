//! Without the feature. No scene then has a conductor, so its callers need no conditions of their own.

use std::time::Duration;

use spam_core::{AgentError, AnyAgent, Simulation, Time};

use super::Written;
use crate::registry::Workshop;
use crate::report::Remark;
use crate::syntax::Item;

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

    pub(crate) fn warnings(&mut self) -> std::iter::Empty<String> {
        match *self {}
    }
}

pub(crate) fn make(_: &Workshop<'_>, item: &Item, _: Written) -> Result<AnyAgent, Remark> {
    let help =
        "build it with `cargo build --release --features zenoh`, or give spam-gurn that feature in your Cargo.toml";
    Err(Remark::error("this build of spam has no `Zenoh` agent").advise(Some(help)).at(item.head()))
}

pub(crate) fn is_in(_: &Simulation) -> bool {
    false
}
