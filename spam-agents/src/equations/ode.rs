//! Differential equations: their parameters and actuators.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use spam_core::{Agent, AgentError, Declare, Period, Step, Type, Value};

use super::adaptive::Workspace;
use super::compiled::RATE;
use super::model::{Model, OdeState};
use super::{Equations, Trigger};
use crate::saved;

/// How an [`Ode`] is integrated.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub enum OdeSolver {
    /// Dormand–Prince 8(5,3), with a variable step and dense output. It is not for stiff equations.
    #[non_exhaustive]
    Adaptive {
        /// The error allowed in one step, times `nominal + |value|`.
        tolerance: f64,
    },
    /// Euler's method on a grid. Outputs are straight lines, and events are seen at the ends of steps.
    #[non_exhaustive]
    Euler {
        /// The grid's.
        step: Period,
    },
}

impl OdeSolver {
    /// [`Adaptive`](Self::Adaptive), with this tolerance.
    pub fn adaptive(tolerance: f64) -> Self {
        Self::Adaptive { tolerance }
    }

    /// [`Euler`](Self::Euler), with this step.
    pub fn euler(step: Period) -> Self {
        Self::Euler { step }
    }
}

impl Default for OdeSolver {
    fn default() -> Self {
        Self::adaptive(1e-9)
    }
}

/// Ordinary differential equations, with events that reset states.
///
/// Its inputs, states, outputs and events are its actuators. A state that is written follows that course.
///
/// ```
/// use spam_agents::{Equations, Ode, OdeSolver};
///
/// let ball = Equations::default()
///     .state("h", 1.0, "v")
///     .state("v", 0.0, "-9.81")
///     .event("bounce", "h < 0", [("v", "-0.8 * v")]);
/// let agent = Ode::new(&ball, OdeSolver::default());
/// ```
#[derive(Deserialize)]
#[serde(from = "Written")]
pub struct Ode {
    solver: OdeSolver,
    model: Model,
    /// From the first adaptive step on.
    workspace: Option<Box<Workspace>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    params: BTreeMap<String, Value>,
    inputs: BTreeMap<String, Value>,
    states: BTreeMap<String, WrittenState>,
    outputs: BTreeMap<String, String>,
    events: BTreeMap<String, Trigger>,
    solver: OdeSolver,
    units: BTreeMap<String, String>,
    nominals: BTreeMap<String, f64>,
    ranges: BTreeMap<String, (f64, f64)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenState {
    #[serde(default)]
    start: Value,
    rate: String,
}

impl From<Written> for Ode {
    fn from(Written { params, inputs, states, outputs, events, solver, units, nominals, ranges }: Written) -> Self {
        let states = states.into_iter().map(|(name, state)| (name, (state.start, state.rate))).collect();
        Self::new(&Equations { params, inputs, states, outputs, events, units, nominals, ranges }, solver)
    }
}

impl Ode {
    /// Mistakes in the equations are reported when the graph is built.
    pub fn new(equations: &Equations, solver: OdeSolver) -> Self {
        let (compiled, slots) = equations.compile(RATE);
        Self { solver, model: Model::new(compiled, slots), workspace: None }
    }

    fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let (current, compiled): (OdeState, _) = (saved::read(bytes)?, &self.model.compiled);
        let (values, samples) =
            (current.ports.iter().map(|port| &port.value), &compiled.samples[..compiled.outputs.end]);
        saved::require(saved::are_like(values, samples) && current.events.len() == compiled.events.len())?;
        self.model.current = current;
        Ok(())
    }

    /// Says whether it is valid, and refuses it if not.
    fn check(&self, d: &mut Declare<Self>) -> bool {
        let compiled = &self.model.compiled;
        let mut is_valid = compiled.check(d);
        for slot in compiled.states.clone() {
            if !matches!(compiled.samples[slot].ty(), Type::Real | Type::Vector(_)) {
                d.refuse(format!("states.{}.start", compiled.names[slot]), "a state must be a real or a vector");
                is_valid = false;
            }
        }
        if matches!(self.solver, OdeSolver::Adaptive { tolerance } if !(1e-15..1.0).contains(&tolerance)) {
            d.refuse("solver.tolerance", "it must be at least 1e-15 and below 1");
            is_valid = false;
        }
        is_valid
    }
}

impl Agent for Ode {
    fn declare(&self, d: &mut Declare<Self>) {
        let compiled = &self.model.compiled;
        if !self.check(d) {
            return;
        }
        for slot in 0..compiled.outputs.end {
            let terms = match &compiled.names[slot] {
                name if compiled.inputs.contains(&slot) => d.input(name, move |ode| &mut ode.model.current.ports[slot]),
                name if compiled.states.contains(&slot) => d.state(name, move |ode| &mut ode.model.current.ports[slot]),
                name => d.output(name, move |ode| &mut ode.model.current.ports[slot]),
            };
            compiled.describe(slot, terms);
        }
        for (index, event) in compiled.events.iter().enumerate() {
            d.output(&event.name, move |ode| &mut ode.model.current.events[index].sent);
        }
        match self.solver {
            OdeSolver::Adaptive { .. } => d.variable_step(),
            OdeSolver::Euler { step } => {
                d.fixed_step(step);
                compiled.declare_recurrence(&self.model.slots, d);
            }
        }
        if !compiled.outputs.is_empty() {
            d.on_settle(|ode, time| ode.model.settle(time));
        }
        d.rewind_with(
            |ode| Ok(ode.model.current.clone()),
            |ode, current| {
                ode.model.current.clone_from(current);
                Ok(())
            },
        );
        d.save_with(|ode| Ok(postcard::to_stdvec(&ode.model.current)?), Self::load);
    }

    #[inline]
    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let Self { solver, model, workspace } = self;
        match *solver {
            OdeSolver::Adaptive { tolerance } => {
                workspace.get_or_insert_with(|| Box::new(Workspace::new(model, tolerance))).integrate(model, step)
            }
            OdeSolver::Euler { .. } => model.euler(step),
        }
    }
}

impl fmt::Debug for Ode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ode")
            .field("equations", &self.model.compiled.source)
            .field("solver", &self.solver)
            .finish_non_exhaustive()
    }
}
