//! Differential equations at an instant, and over one of Euler's steps.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Call, Formula, Mark, Port, Step, Time, Transformer, Value};

use super::compiled::Compiled;
use super::watch::Occurrences;
use crate::solver::Control;

/// All that changes during a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct OdeState {
    /// By slot.
    pub(super) ports: Vec<Port<Value>>,
    pub(super) events: Vec<Occurrences>,
    pub(super) control: Control,
}

pub(super) struct Model {
    pub(super) compiled: Arc<Compiled>,
    pub(super) current: OdeState,
    /// What formulas see.
    pub(super) slots: Vec<Value>,
    // Buffers for events.
    before: Vec<Value>,
    resets: Vec<(usize, Value)>,
}

impl Model {
    pub(super) fn new(compiled: Arc<Compiled>, slots: Vec<Value>) -> Self {
        let ports = slots[..compiled.outputs.end].iter().cloned().map(Port::new).collect();
        let current =
            OdeState { ports, events: vec![Occurrences::default(); compiled.events.len()], ..OdeState::default() };
        Self { compiled, current, slots, before: Vec::new(), resets: Vec::new() }
    }

    /// Computes the outputs from the ports of the inputs and the states.
    pub(super) fn settle(&mut self, time: Time) -> Result<(), AgentError> {
        self.load();
        self.publish(time)
    }

    /// The outputs have been settled, if there are any.
    #[inline]
    pub(super) fn begin(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.load();
        self.fire_and_mark(step, step.start())
    }

    #[inline]
    fn load(&mut self) {
        let given = self.compiled.states.end;
        self.slots[..given].iter_mut().zip(&self.current.ports).for_each(|(slot, port)| slot.clone_from(&port.value));
    }

    /// Computes the outputs from the slots, and copies states and outputs to their ports.
    pub(super) fn publish(&mut self, time: Time) -> Result<(), AgentError> {
        self.compiled.evaluate(&mut self.slots, (time, Time::ZERO), true)?;
        let own = self.current.ports.iter_mut().zip(&self.slots).skip(self.compiled.inputs.end);
        own.for_each(|(port, slot)| port.value.clone_from(slot));
        Ok(())
    }

    pub(super) fn apply(&self, formula: &Formula, time: Time) -> Result<Value, AgentError> {
        formula.apply(&Call::new(&self.slots, time, Time::ZERO))
    }

    pub(super) fn holds(&self, event: usize, time: Time) -> Result<bool, AgentError> {
        Ok(self.apply(&self.compiled.events[event].when, time)? == Value::Flag(true))
    }

    /// Lets every event happen whose condition has turned true, and those that this brings about. Says whether any did.
    fn fire(&mut self, time: Time) -> Result<bool, AgentError> {
        for round in 0.. {
            let mut has_fired = false;
            self.resets.clear();
            for (index, event) in self.compiled.events.iter().enumerate() {
                let holds = self.holds(index, time)?;
                if std::mem::replace(&mut self.current.events[index].is_armed, !holds) && holds {
                    self.current.events[index].happen(&event.name, time)?;
                    has_fired = true;
                    for (slot, formula) in &event.set {
                        self.resets.push((*slot, self.apply(formula, time)?));
                    }
                } else if holds && !event.set.is_empty() {
                    self.current.events[index].check_still_true(&event.name, time)?;
                }
            }
            if !has_fired {
                return Ok(round > 0);
            }
            self.resets.drain(..).for_each(|(slot, value)| self.slots[slot] = value);
            self.publish(time)?;
        }
        unreachable!("events that go on at one instant pile up")
    }

    /// Lets the events of an instant happen, and says so to readers.
    #[inline]
    pub(super) fn fire_and_mark(&mut self, step: &mut Step<'_>, time: Time) -> Result<(), AgentError> {
        if self.current.events.is_empty() {
            return Ok(());
        }
        self.before.clone_from(&self.slots);
        for slot in if self.fire(time)? { self.compiled.inputs.end..self.compiled.outputs.end } else { 0..0 } {
            let port = &self.current.ports[slot];
            step.mark(port, time, if self.before[slot] == port.value { Mark::Corner } else { Mark::Jump })?;
            if time == step.start() {
                step.jump(port)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn euler(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.begin(step)?;
        let (call, seconds) = (Call::new(&self.slots, step.start(), Time::ZERO), step.seconds());
        for (port, formula) in self.current.ports[self.compiled.states.clone()].iter_mut().zip(&self.compiled.changes) {
            // To move the rate out of its result would take as long as all the rest.
            match formula.apply(&call) {
                Ok(_) if port.is_written() => {}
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
