//! A step that is given as formulas, so that equal agents can take it together.

use std::sync::Arc;

use super::Actuator;
use crate::formula::Formula;
use crate::time::Time;
use crate::value::{Type, Value};

/// One fixed step as formulas: see [`Declare::recurrence`](super::Declare::recurrence).
///
/// All states change together, from the values at the step's start. Then the outputs are computed, in the order in
/// which they were added.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Recurrence {
    /// Each with the position of its actuator.
    pub(crate) states: Vec<(usize, Formula)>,
    pub(crate) outputs: Vec<(usize, Formula)>,
    pub(crate) is_euler: bool,
}

impl Recurrence {
    /// A state's formula gives its next value. Formulas see the step as `dt`.
    pub fn difference() -> Self {
        Self::default()
    }

    /// A state's formula gives its rate, for Euler's method. `dt` is zero.
    pub fn euler() -> Self {
        Self { is_euler: true, ..Self::default() }
    }

    /// Adds the state at this `position` among the agent's actuators.
    pub fn state(mut self, position: usize, formula: Formula) -> Self {
        self.states.push((position, formula));
        self
    }

    /// Adds the output at this `position` among the agent's actuators.
    pub fn output(mut self, position: usize, formula: Formula) -> Self {
        self.outputs.push((position, formula));
        self
    }
}

/// What one agent has declared.
#[derive(Clone)]
pub(crate) struct Formulas {
    pub(crate) recurrence: Arc<Recurrence>,
    pub(crate) constants: Box<[f64]>,
}

/// The same for analysis, which takes any types. It is empty if the agent has declared none.
#[derive(Default)]
pub(crate) struct StepFormulas {
    pub(crate) recurrence: Arc<Recurrence>,
    pub(crate) first_constant: usize,
    pub(crate) constants: Box<[Value]>,
    pub(crate) delay: Option<TransportDelay>,
}

/// Between the actuators at two positions.
pub(crate) struct TransportDelay {
    pub(crate) input: usize,
    pub(crate) output: usize,
    pub(crate) by: Time,
}

impl Formulas {
    /// Whether they can be evaluated on columns of reals, and give each state and output of these `actuators` its value.
    pub(super) fn fit(&self, actuators: &[Actuator]) -> bool {
        let Recurrence { states, outputs, .. } = &*self.recurrence;
        let (all, variables) = (|| states.iter().chain(outputs), actuators.len() + self.constants.len());
        let is_own = |position: usize| actuators.get(position).is_some_and(Actuator::is_tracked);
        actuators.iter().all(|it| *it.ty() == Type::Real && it.has_field() && !it.carries_events() && !it.is_optional())
            && actuators.iter().filter(|it| it.is_tracked()).count() == all().count()
            && all()
                .all(|(position, it)| is_own(*position) && it.has_columns() && it.uses().all(|used| used < variables))
            && outputs.iter().all(|(position, it)| it.uses().all(|used| used != *position))
    }
}
