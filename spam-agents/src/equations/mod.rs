//! Agents that are written as formulas.

mod compiled;
mod discrete;
mod events;
mod model;
mod occurrences;
mod ode;
mod reactions;
mod sharing;
mod written;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Deserialize;
use spam_core::sorting::CollectOrdered;
use spam_core::{Constants, Data, Value};

pub use discrete::{Discrete, DiscreteSpec};
pub use ode::{Ode, OdeSolver, OdeSpec};

/// The parameters, inputs, states and outputs of an [`Ode`] or a [`Discrete`] agent.
///
/// Every formula sees all of these and `t`. Outputs may use each other, but not in a circle.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Equations {
    params: BTreeMap<String, Value>,
    inputs: BTreeMap<String, Value>,
    /// Each with its first value, and the formula of its rate or its next value.
    states: BTreeMap<String, (Value, String)>,
    outputs: BTreeMap<String, String>,
    events: BTreeMap<String, Trigger>,
    reactions: BTreeMap<String, Reaction>,
    units: BTreeMap<String, String>,
    nominals: BTreeMap<String, f64>,
    ranges: BTreeMap<String, (f64, f64)>,
    /// By input: the path of a parameter or a start value that is a formula of its default.
    default_users: BTreeMap<String, String>,
    constants: Option<Arc<Constants>>,
    /// What keeps its random numbers apart from other agents'.
    name: String,
    /// Its values that could not be worked out, each with its path.
    faults: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Reaction {
    /// One of the type that its events carry.
    #[serde(default)]
    value: Value,
    set: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Trigger {
    when: String,
    #[serde(default)]
    set: BTreeMap<String, String>,
    #[serde(default)]
    at_start: Option<bool>,
}

impl Equations {
    /// Adds a constant.
    pub fn param(mut self, name: impl Into<String>, value: impl Data) -> Self {
        self.params.insert(name.into(), value.to_value());
        self
    }

    /// Adds an input, which has this value while nothing writes it.
    pub fn input(mut self, name: impl Into<String>, default: impl Data) -> Self {
        self.inputs.insert(name.into(), default.to_value());
        self
    }

    /// Adds a state. The `formula` gives its rate in an [`Ode`], and its next value in a [`Discrete`] agent.
    pub fn state(mut self, name: impl Into<String>, start: impl Data, formula: impl Into<String>) -> Self {
        self.states.insert(name.into(), (start.to_value(), formula.into()));
        self
    }

    /// Adds an output.
    pub fn output(mut self, name: impl Into<String>, formula: impl Into<String>) -> Self {
        self.outputs.insert(name.into(), formula.into());
        self
    }

    /// Adds an event, which happens where the condition `when` turns true. It `set`s states to
    /// formulas of the values just before, and leaves an output of its name with its number as a real.
    pub fn event<'a>(
        mut self,
        name: impl Into<String>,
        when: impl Into<String>,
        set: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let set = set.into_iter().map(|(state, formula)| (state.into(), formula.into())).collect_ordered();
        self.events.insert(name.into(), Trigger { when: when.into(), set, at_start: None });
        self
    }

    /// Says whether an event that was added `fires` at the start, if its condition is true there. With nothing said it does not, and
    /// the run warns.
    pub fn at_start(mut self, event: &str, fires: bool) -> Self {
        if let Some(trigger) = self.events.get_mut(event) {
            trigger.at_start = Some(fires);
        }
        self
    }

    /// Adds an input of events that carry values like this `sample`. Each `set`s states to formulas, which see its value by its `name`.
    pub fn on<'a>(
        mut self,
        name: impl Into<String>,
        sample: impl Data,
        set: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let set = set.into_iter().map(|(state, formula)| (state.into(), formula.into())).collect_ordered();
        self.reactions.insert(name.into(), Reaction { value: sample.to_value(), set });
        self
    }

    /// Lets the formulas that have been added see these `constants`. The numbers of `random()` follow from their seed and the `name`.
    pub fn constants(self, constants: &Arc<Constants>, name: &str) -> Self {
        // Equal agents share their code, unless their names matter.
        let sets = self.reactions.values().flat_map(|it| it.set.values());
        let mut formulas = self.states.values().map(|it| &it.1).chain(self.outputs.values()).chain(sets);
        let draws = formulas.any(|text| text.contains("random") || text.contains("normal"));
        Self {
            constants: (!constants.is_empty()).then(|| constants.clone()),
            name: if draws { name } else { "" }.into(),
            ..self
        }
    }

    /// Gives an input, a state or an output a unit.
    pub fn unit(mut self, name: impl Into<String>, unit: impl Into<String>) -> Self {
        self.units.insert(name.into(), unit.into());
        self
    }

    /// Gives one its usual size, against which tolerances are taken. A state's otherwise comes from its history.
    pub fn nominal(mut self, name: impl Into<String>, nominal: f64) -> Self {
        self.nominals.insert(name.into(), nominal);
        self
    }

    /// Gives one its usual range, for editors.
    pub fn range(mut self, name: impl Into<String>, range: RangeInclusive<f64>) -> Self {
        self.ranges.insert(name.into(), range.into_inner());
        self
    }
}
