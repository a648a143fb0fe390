//! A source reads an actuator over each of its input's intervals.

use serde::Deserialize;

use super::channel::Payload;
use super::rule::{At, Firing, Operands, Pulled, Rule, Settled, Typing};
use crate::agent::Role;
use crate::course::Discontinuity;
use crate::error::AgentError;
use crate::value::{Type, Value};

/// What a source gives for each interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Read {
    /// The actuator's value at the start of the interval, held.
    #[default]
    Start,
    /// Its whole course.
    #[doc(alias = "trajectory", alias = "dense output")]
    Course,
}

#[derive(Clone)]
pub(crate) struct Source(pub(crate) Read);

impl Rule for Source {
    fn kind(&self) -> &'static str {
        "source"
    }

    fn label(&self) -> String {
        if self.0 == Read::Start { "start" } else { "course" }.into()
    }

    fn output(&self, typing: &Typing<'_>) -> Result<(Type, Payload), AgentError> {
        typing.require_intervals()?;
        read_as(typing, if self.0 == Read::Start { Payload::Held } else { Payload::Course })
    }

    fn is_instantaneous(&self, _: Payload) -> bool {
        self.0 == Read::Course
    }

    fn mark(&self, firing: &mut Firing<'_, '_>) {
        firing.out.marks.gather(firing.actuator_marks.into_iter().flat_map(|marks| marks.within(firing.part)));
    }

    fn value(&self, at: &At<'_>, operands: &mut dyn Operands) -> Pulled {
        operands.actuator(at.moment).map(Some)
    }

    fn discontinuity(&self, settled: &Settled<'_>, _: Option<&Value>) -> Discontinuity {
        (settled.input)(0).discontinuity.and(settled.actuator)
    }
}

/// The output type of a node that reads its actuator: this `payload`, unless the actuator carries events.
pub(super) fn read_as(typing: &Typing<'_>, payload: Payload) -> Result<(Type, Payload), AgentError> {
    let read = typing.actuator();
    match read.carries_events() {
        true if read.role() != Role::Output => Err(AgentError::new("events can only be read from an output")),
        true => Ok((read.ty().clone(), Payload::Events)),
        false => Ok((read.ty().clone(), payload)),
    }
}
