//! One step of a member of a direct block in one call: its inputs are loaded, it advances, and its outputs are stored.
//!
//! This is compiled for each type of agent. So a small agent's code is inlined, and its [`Step`] is never built.

use smallvec::SmallVec;

use super::callbacks::Callbacks;
use super::field::{Binding, Slots};
use super::{Agent, Environment, Span, Step};
use crate::error::AgentError;
use crate::time::Time;
use crate::value::Value;

/// One member's bindings. A few are kept inline, so that a large block reads them in order.
#[derive(Clone)]
pub(crate) struct PortLayout {
    pub(crate) inputs: SmallVec<[Binding; 2]>,
    /// Those with direct feedthrough come first. States are among them.
    pub(crate) outputs: SmallVec<[Binding; 2]>,
}

/// What all members have in common in one step.
pub(crate) struct DirectStep<'a> {
    pub(crate) span: Span,
    /// The values at the step's start, and by slot those at its end.
    pub(crate) first: Slots<'a>,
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
        ports: &PortLayout,
        environment: &mut dyn Environment,
    ) -> Result<StepOutcome, AgentError> {
        let fields = &callbacks.fields[..];
        let accessor =
            |binding: Binding| fields[binding.position as usize].as_deref().expect("the actuator has a field");
        for &input in &ports.inputs {
            accessor(input).load_slot(agent, input, &self.first);
        }
        let mut step = Step::new(&self.span, environment);
        agent.advance(&mut step)?;
        if !step.is_regular() {
            (self.ended_at, self.ends_run) = (step.end(), step.ends_run);
            return Ok(StepOutcome::Irregular);
        }
        let mut are_valid = true;
        for &output in &ports.outputs {
            are_valid &= accessor(output).store(agent, output.position as usize, &mut self.next[output.slot as usize]);
        }
        Ok(if are_valid { StepOutcome::Stored } else { StepOutcome::Unchecked })
    }
}
