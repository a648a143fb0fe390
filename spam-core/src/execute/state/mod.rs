//! What blocks share: the signals between them, and the agents that they step.

mod active_set;
mod agents;
mod domains;
mod inaccuracy;
mod reader;
mod signals;
mod step_control;
mod writes;

use super::context::Context;
use crate::agent::DynAgent;
use crate::plan::Plan;

pub(super) use active_set::ActiveSet;
pub(crate) use agents::Stopwatch;
pub(super) use agents::{Agents, Instance, read_output, take_output};
pub(super) use domains::node_value;
pub(super) use inaccuracy::{Cause, Inaccuracy};
pub(super) use reader::{NodeOperands, Reader, Scratch};
pub(crate) use signals::{Arrival, Progress};
pub(super) use signals::{Closing, Signals};
pub(crate) use step_control::StepControl;
pub(super) use step_control::{Distance, InputHistory, OutputHistory};
pub(super) use writes::{Writers, Writes, collect_writes, forward};

pub(crate) struct State {
    pub(crate) signals: Signals,
    pub(crate) agents: Agents,
    /// The working space of the calling thread.
    pub(super) scratch: Scratch,
}

impl State {
    pub(super) fn new(plan: &Plan, agents: Vec<Box<dyn DynAgent>>) -> Self {
        Self { signals: Signals::new(plan), agents: Agents::new(agents), scratch: Scratch::default() }
    }

    #[inline]
    pub(super) fn reader<'a>(&'a mut self, cx: &'a Context<'a>) -> Reader<'a> {
        Reader::new(cx, &self.signals, &mut self.scratch)
    }

    /// Says whether a value is now missing, so that the instant has to be settled again.
    pub(super) fn replan(&mut self, plan: &Plan) -> bool {
        self.signals.replan(plan);
        let mut is_missing = false;
        for id in plan.actuator_ids() {
            is_missing |= self.signals.conform(plan, id);
        }
        is_missing
    }
}
