//! Difference equations on a grid.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use spam_core::{
    Agent, AgentError, AnyAgent, Call, Constants, Declare, Definition, Events, Period, Step, Time, Transformer, Value,
};

use super::compiled::Compiled;
use super::written::Definitions;
use super::{Equations, Reaction};
use crate::{AgentSpec, saved};

/// Samples its inputs on a grid and holds its outputs, as a digital controller does.
///
/// At each point of the grid the outputs follow from the states and the inputs there, and all
/// states then take their next values together. Formulas see the step as `dt`.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "DiscreteSpec")]
pub struct Discrete {
    compiled: Arc<Compiled>,
    step: Period,
    slots: Vec<Value>,
    next: Vec<Value>,
    /// By reaction.
    received: Box<[Events<Value>]>,
    has_been_late: bool,
}

/// A [`Discrete`] agent as a scene writes it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DiscreteSpec {
    step: Period,
    #[serde(default)]
    params: BTreeMap<String, Definition>,
    #[serde(default)]
    inputs: BTreeMap<String, Definition>,
    #[serde(default)]
    states: BTreeMap<String, WrittenState>,
    #[serde(default)]
    outputs: BTreeMap<String, String>,
    #[serde(default)]
    on: BTreeMap<String, Reaction>,
    #[serde(default)]
    units: BTreeMap<String, String>,
    #[serde(default)]
    ranges: BTreeMap<String, (f64, f64)>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenState {
    #[serde(default)]
    start: Definition,
    next: String,
}

impl DiscreteSpec {
    fn complete(self, constants: &Arc<Constants>, name: &str) -> Discrete {
        let Self { step, params, inputs, states, outputs, on, units, ranges } = self;
        let states = states.into_iter().map(|(name, state)| (name, state.start, state.next)).collect();
        let rest = Equations { outputs, reactions: on, units, ranges, ..Equations::default() };
        Discrete::new(&Definitions { params, inputs, states }.complete(rest, constants, name), step)
    }
}

impl From<DiscreteSpec> for Discrete {
    fn from(spec: DiscreteSpec) -> Self {
        spec.complete(&Arc::default(), "")
    }
}

impl AgentSpec for DiscreteSpec {
    fn build(self, constants: &Arc<Constants>, name: &str) -> Result<AnyAgent, AgentError> {
        Ok(self.complete(constants, name).into())
    }
}

impl Discrete {
    /// On a grid of this step.
    pub fn new(equations: &Equations, step: Period) -> Self {
        let (compiled, slots) = equations.compile("next");
        let received = vec![Events::default(); compiled.reactions.len()].into();
        Self { compiled, step, slots, next: Vec::new(), received, has_been_late: false }
    }

    /// The parameters' slots come last, and are not saved.
    fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let (mut values, end): (Vec<Value>, _) = (saved::read(bytes)?, self.compiled.outputs.end);
        saved::require(saved::are_like(&values, &self.compiled.samples[..end]))?;
        self.slots[..end].swap_with_slice(&mut values);
        Ok(())
    }

    fn settle(&mut self, time: Time) -> Result<(), AgentError> {
        self.compiled.evaluate(&mut self.slots, time, self.step.length())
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
        compiled.declare_reactions(d, |this| &mut this.received);
        if !compiled.outputs.is_empty() {
            d.on_settle(Self::settle);
        }
        d.rewind_by_clone();
        d.save_with(|this| Ok(postcard::to_stdvec(&this.slots[..this.compiled.outputs.end])?), Self::load);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        if !self.received.is_empty() {
            let lateness = self.compiled.lateness(&self.received, step.start(), self.step.length());
            if let Some(warning) = lateness.filter(|_| !self.has_been_late) {
                self.has_been_late = true;
                step.warn(warning);
            }
            self.compiled.react(&mut self.received, &mut self.slots, step.start(), self.step.length())?;
        }
        self.next.clear();
        for formula in &self.compiled.changes {
            self.next.push(formula.apply(&Call::new(&self.slots, step.start(), self.step.length()))?);
        }
        self.slots[self.compiled.states.clone()].swap_with_slice(&mut self.next);
        self.settle(step.end())
    }
}
