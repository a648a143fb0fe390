//! One step of a member of a direct block in one call: its inputs are loaded, it advances, and its outputs are stored.
//!
//! This is compiled for each type of agent. So a small agent's code is inlined, and its [`Step`] is never built.

use super::callbacks::Callbacks;
use super::{Agent, Environment, Span, Step};
use crate::error::AgentError;
use crate::time::Time;
use crate::value::Value;

/// An actuator's position in its agent, and the slot of the block that holds its value.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub(crate) position: u32,
    pub(crate) slot: u32,
}

/// One member's bindings. States are among the outputs.
#[derive(Clone, Copy)]
pub(crate) struct PortLayout<'a> {
    pub(crate) inputs: &'a [Binding],
    pub(crate) outputs: &'a [Binding],
}

/// What all members have in common in one step.
pub(crate) struct DirectStep<'a> {
    pub(crate) span: Span,
    /// By slot: the values at the step's start, whether a writer gives them, and the values at its end.
    pub(crate) values: &'a [Value],
    pub(crate) is_written: &'a [bool],
    pub(crate) next: &'a mut [Value],
    /// The end of the last [irregular](StepOutcome::Irregular) step.
    pub(crate) ended_at: Time,
    pub(crate) ends_run: bool,
}

/// As wide as an error, so that the result comes back in registers.
#[derive(Clone, Copy, PartialEq)]
#[repr(usize)]
pub(crate) enum StepOutcome {
    Stored,
    /// The outputs are stored, but not all are finite reals, so they have yet to be checked.
    Unchecked,
    /// The agent has done more than change its outputs, and those are not stored.
    Irregular,
}

impl DirectStep<'_> {
    #[inline(always)]
    pub(super) fn take<A: Agent>(
        &mut self,
        agent: &mut A,
        callbacks: &Callbacks<A>,
        ports: PortLayout<'_>,
        environment: &mut dyn Environment,
    ) -> Result<StepOutcome, AgentError> {
        let fields = &callbacks.fields[..];
        let accessor = |position: usize| fields[position].as_deref().expect("the actuator has a field");
        for input in ports.inputs {
            let (position, slot) = (input.position as usize, input.slot as usize);
            accessor(position).load(agent, position, Some(&self.values[slot]), self.is_written[slot]);
        }
        let mut step = Step::new(&self.span, environment);
        agent.advance(&mut step)?;
        if !step.is_regular() {
            (self.ended_at, self.ends_run) = (step.end(), step.ends_run);
            return Ok(StepOutcome::Irregular);
        }
        let mut are_valid = true;
        for output in ports.outputs {
            let position = output.position as usize;
            are_valid &= accessor(position).store(agent, position, &mut self.next[output.slot as usize]);
        }
        Ok(if are_valid { StepOutcome::Stored } else { StepOutcome::Unchecked })
    }
}
