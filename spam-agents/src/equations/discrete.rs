//! Difference equations on a grid.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use spam_core::{Agent, AgentError, Call, Declare, Period, Step, Time, Transformer, Value};

use super::Equations;
use super::compiled::Compiled;
use crate::saved;

/// Samples its inputs on a grid and holds its outputs, as a digital controller does.
///
/// At each point of the grid the outputs follow from the states and the inputs there, and all
/// states then take their next values together. Formulas see the step as `dt`.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Written")]
pub struct Discrete {
    compiled: Arc<Compiled>,
    step: Period,
    slots: Vec<Value>,
    next: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    step: Period,
    #[serde(default)]
    params: BTreeMap<String, Value>,
    #[serde(default)]
    inputs: BTreeMap<String, Value>,
    #[serde(default)]
    states: BTreeMap<String, WrittenState>,
    #[serde(default)]
    outputs: BTreeMap<String, String>,
    #[serde(default)]
    units: BTreeMap<String, String>,
    #[serde(default)]
    ranges: BTreeMap<String, (f64, f64)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenState {
    #[serde(default)]
    start: Value,
    next: String,
}

impl From<Written> for Discrete {
    fn from(Written { step, params, inputs, states, outputs, units, ranges }: Written) -> Self {
        let states = states.into_iter().map(|(name, state)| (name, (state.start, state.next))).collect();
        Self::new(&Equations { params, inputs, states, outputs, units, ranges, ..Equations::default() }, step)
    }
}

impl Discrete {
    /// On a grid of this step.
    pub fn new(equations: &Equations, step: Period) -> Self {
        let (compiled, slots) = equations.compile("next");
        Self { compiled, step, slots, next: Vec::new() }
    }

    /// The parameters' slots come last, and are not saved.
    fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let (mut values, end): (Vec<Value>, _) = (saved::read(bytes)?, self.compiled.outputs.end);
        saved::require(saved::are_like(&values, &self.compiled.samples[..end]))?;
        self.slots[..end].swap_with_slice(&mut values);
        Ok(())
    }

    fn settle(&mut self, time: Time) -> Result<(), AgentError> {
        self.compiled.evaluate(&mut self.slots, (time, self.step.length()))
    }
}

impl Agent for Discrete {
    fn declare(&self, d: &mut Declare<Self>) {
        let compiled = &self.compiled;
        if !compiled.source.events.is_empty() {
            d.refuse("events", "only an `Ode` has events");
        }
        for slot in 0..if compiled.check(d) { compiled.outputs.end } else { 0 } {
            let terms = match &compiled.names[slot] {
                name if compiled.inputs.contains(&slot) => d.input(name, move |this| &mut this.slots[slot]),
                name if compiled.states.contains(&slot) => d.state(name, move |this| &mut this.slots[slot]),
                name => d.output(name, move |this| &mut this.slots[slot]),
            };
            compiled.describe(slot, terms);
        }
        d.fixed_step(self.step);
        compiled.declare_recurrence(&self.slots, d);
        if !compiled.outputs.is_empty() {
            d.on_settle(Self::settle);
        }
        d.rewind_by_clone();
        d.save_with(|this| Ok(postcard::to_stdvec(&this.slots[..this.compiled.outputs.end])?), Self::load);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.next.clear();
        for formula in &self.compiled.changes {
            self.next.push(formula.apply(&Call::new(&self.slots, step.start(), self.step.length()))?);
        }
        self.slots[self.compiled.states.clone()].swap_with_slice(&mut self.next);
        self.settle(step.end())
    }
}
