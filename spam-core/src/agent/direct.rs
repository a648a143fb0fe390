//! One step of a direct block's member, or of a bundle of them, in one call: inputs are loaded, agents advance, and outputs are stored.
//!
//! This is compiled for each type of agent. So a small agent's code is inlined, and its [`Step`] is never built.

use std::sync::atomic::{AtomicUsize, Ordering};

use smallvec::SmallVec;

use super::callbacks::Callbacks;
use super::field::{Binding, Column, Slots};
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

/// The bindings of members that are of one type, and use the same fields.
#[derive(Clone)]
pub(crate) struct BundleLayout {
    pub(crate) inputs: Box<[Column]>,
    pub(crate) outputs: Box<[Column]>,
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
        let accessor = |binding: Binding| callbacks.accessor(binding.position as usize);
        for &input in &ports.inputs {
            accessor(input).load_slot(agent, input, &self.first);
        }
        if !self.advance(agent, environment)? {
            return Ok(StepOutcome::Irregular);
        }
        let mut are_valid = true;
        for &output in &ports.outputs {
            are_valid &= accessor(output).store(agent, output.position as usize, &mut self.next[output.slot as usize]);
        }
        Ok(StepOutcome::stored(are_valid))
    }

    /// The same column by column, so that the dynamic calls are made once for all the `agents`. The `current` index tells the
    /// `environment` which of them is advancing. After an irregular step it stays there, and no output is stored.
    #[inline(always)]
    pub(super) fn take_bundle<A: Agent>(
        &mut self,
        agents: &mut [Option<&mut A>],
        callbacks: &Callbacks<A>,
        ports: &BundleLayout,
        environment: &mut dyn Environment,
        current: &AtomicUsize,
    ) -> Result<StepOutcome, AgentError> {
        for input in &ports.inputs {
            callbacks.accessor(input.position as usize).load_column(agents, input, &self.first);
        }
        for (index, agent) in agents.iter_mut().map_while(Option::as_deref_mut).enumerate() {
            current.store(index, Ordering::Relaxed);
            if !self.advance(agent, environment)? {
                return Ok(StepOutcome::Irregular);
            }
        }
        let mut are_valid = true;
        for output in &ports.outputs {
            are_valid &= callbacks.accessor(output.position as usize).store_column(agents, output, self.next);
        }
        Ok(StepOutcome::stored(are_valid))
    }

    /// Says whether the step was regular.
    #[inline(always)]
    fn advance(&mut self, agent: &mut impl Agent, environment: &mut dyn Environment) -> Result<bool, AgentError> {
        let mut step = Step::new(&self.span, environment);
        agent.advance(&mut step)?;
        if !step.is_regular() {
            (self.ended_at, self.ends_run) = (step.end(), step.ends_run);
        }
        Ok(step.is_regular())
    }
}

impl StepOutcome {
    #[inline(always)]
    fn stored(are_valid: bool) -> Self {
        if are_valid { Self::Stored } else { Self::Unchecked }
    }
}
