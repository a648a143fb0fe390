//! Differential equations at an instant, and over one of Euler's steps.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Call, Events, Formula, Port, Rotation, Step, Time, Transformer, Value};

use super::compiled::Compiled;
use super::occurrences::Occurrences;
use crate::saved::SolverStep;

/// All that changes during a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct OdeState {
    /// By slot.
    pub(super) ports: Vec<Port<Value>>,
    pub(super) events: Vec<Occurrences>,
    unused: SolverStep,
}

pub(super) struct Model {
    pub(super) compiled: Arc<Compiled>,
    pub(super) current: OdeState,
    /// What formulas see.
    pub(super) slots: Vec<Value>,
    /// A buffer, by event.
    pub(super) conditions: Vec<bool>,
    /// By reaction.
    pub(super) received: Box<[Events<Value>]>,
    pub(super) has_been_late: bool,
}

impl Model {
    pub(super) fn new(compiled: Arc<Compiled>, slots: Vec<Value>) -> Self {
        let ports = slots[..compiled.outputs.end].iter().cloned().map(Port::new).collect();
        let current =
            OdeState { ports, events: vec![Occurrences::default(); compiled.events.len()], ..OdeState::default() };
        let received = vec![Events::default(); compiled.reactions.len()].into();
        Self { compiled, current, slots, conditions: Vec::new(), received, has_been_late: false }
    }

    /// Whether it has any of its own, or reacts to others'.
    #[inline]
    pub(super) fn has_events(&self) -> bool {
        !(self.current.events.is_empty() && self.received.is_empty())
    }

    /// Computes the outputs from the ports of the inputs and the states.
    pub(super) fn settle(&mut self, time: Time) -> Result<(), AgentError> {
        self.load(self.compiled.states.end);
        self.publish(time)
    }

    /// Copies so many ports to their slots.
    #[inline]
    pub(super) fn load(&mut self, count: usize) {
        self.slots[..count].iter_mut().zip(&self.current.ports).for_each(|(slot, port)| slot.clone_from(&port.value));
    }

    /// Copies these slots to their ports.
    pub(super) fn store(&mut self, slots: Range<usize>) {
        self.current.ports[slots.clone()]
            .iter_mut()
            .zip(&self.slots[slots])
            .for_each(|(port, slot)| port.value.clone_from(slot));
    }

    /// Computes the outputs from the slots, and copies states and outputs to their ports.
    pub(super) fn publish(&mut self, time: Time) -> Result<(), AgentError> {
        self.compiled.evaluate(&mut self.slots, time, Time::ZERO)?;
        self.store(self.compiled.inputs.end..self.compiled.outputs.end);
        Ok(())
    }

    pub(super) fn apply(&self, formula: &Formula, time: Time) -> Result<Value, AgentError> {
        formula.apply(&Call::new(&self.slots, time, Time::ZERO))
    }

    /// The slots must be those of the step's start.
    #[inline]
    pub(super) fn euler(&mut self, step: &Step<'_>) -> Result<(), AgentError> {
        let (call, seconds) = (Call::new(&self.slots, step.start(), Time::ZERO), step.seconds());
        for (port, formula) in self.current.ports[self.compiled.states.clone()].iter_mut().zip(&self.compiled.changes) {
            // To move the rate out of its result would take as long as all the rest.
            match formula.apply(&call) {
                Ok(_) if port.is_written() => {}
                Ok(ref rate) if matches!(port.value, Value::Rotation(_)) => {
                    let turn = Rotation::from_vector(rate.get::<[f64; 3]>().unwrap_or_default().map(|it| it * seconds));
                    port.value =
                        Value::Rotation(Rotation::from_wxyz(*(turn * port.value.get().unwrap_or_default()).wxyz()));
                }
                Ok(ref rate) => {
                    let states = port.value.components_mut().iter_mut();
                    states.zip(rate.components()).for_each(|(y, rate)| *y += seconds * rate);
                }
                Err(cause) => return Err(cause),
            }
        }
        if self.compiled.outputs.is_empty() { Ok(()) } else { self.settle(step.end()) }
    }
}
