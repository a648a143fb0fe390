//! Differential equations: their parameters and actuators.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use spam_core::{Agent, AgentError, AnyAgent, Constants, Declare, Definition, Integrator, Period, Step, Time};

use super::compiled::RATE;
use super::model::{Model, OdeState};
use super::written::Definitions;
use super::{Equations, Reaction, Trigger};
use crate::{AgentSpec, saved};

/// How an [`Ode`] is integrated.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub enum OdeSolver {
    /// With a variable step, by Dormand–Prince while the equations are not stiff and by Radau while they are.
    #[non_exhaustive]
    Adaptive {
        /// The relative error allowed in one step.
        #[serde(default = "default_tolerance")]
        tolerance: f64,
    },
    /// Always by [`Integrator::DormandPrince`].
    #[non_exhaustive]
    DormandPrince {
        /// The relative error allowed in one step.
        #[serde(default = "default_tolerance")]
        tolerance: f64,
    },
    /// Always by [`Integrator::Radau`].
    #[non_exhaustive]
    Radau {
        /// The relative error allowed in one step.
        #[serde(default = "default_tolerance")]
        tolerance: f64,
    },
    /// Euler's method on a grid. Outputs are straight lines, and events are seen at the ends of steps.
    #[non_exhaustive]
    Euler {
        /// The grid's.
        step: Period,
    },
}

fn default_tolerance() -> f64 {
    1e-9
}

impl OdeSolver {
    /// [`Adaptive`](Self::Adaptive), with this tolerance.
    pub fn adaptive(tolerance: f64) -> Self {
        Self::Adaptive { tolerance }
    }

    /// [`DormandPrince`](Self::DormandPrince), with this tolerance.
    pub fn dormand_prince(tolerance: f64) -> Self {
        Self::DormandPrince { tolerance }
    }

    /// [`Radau`](Self::Radau), with this tolerance.
    pub fn radau(tolerance: f64) -> Self {
        Self::Radau { tolerance }
    }

    /// [`Euler`](Self::Euler), with this step.
    pub fn euler(step: Period) -> Self {
        Self::Euler { step }
    }
}

impl Default for OdeSolver {
    fn default() -> Self {
        Self::adaptive(default_tolerance())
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
#[serde(from = "OdeSpec")]
pub struct Ode {
    solver: OdeSolver,
    model: Model,
    /// The run's first instant.
    start: Time,
}

/// An [`Ode`] as a scene writes it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OdeSpec {
    params: BTreeMap<String, Definition>,
    inputs: BTreeMap<String, Definition>,
    states: BTreeMap<String, WrittenState>,
    outputs: BTreeMap<String, String>,
    events: BTreeMap<String, Trigger>,
    on: BTreeMap<String, Reaction>,
    solver: OdeSolver,
    units: BTreeMap<String, String>,
    nominals: BTreeMap<String, f64>,
    ranges: BTreeMap<String, (f64, f64)>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenState {
    #[serde(default)]
    start: Definition,
    rate: String,
}

impl OdeSpec {
    fn complete(self, constants: &Arc<Constants>, name: &str) -> Ode {
        let Self { params, inputs, states, outputs, events, on, solver, units, nominals, ranges } = self;
        let states = states.into_iter().map(|(name, state)| (name, state.start.numeric(), state.rate)).collect();
        let rest = Equations { outputs, events, reactions: on, units, nominals, ranges, ..Equations::default() };
        Ode::new(&Definitions { params, inputs, states }.complete(rest, constants, name), solver)
    }
}

impl From<OdeSpec> for Ode {
    fn from(spec: OdeSpec) -> Self {
        spec.complete(&Arc::default(), "")
    }
}

impl AgentSpec for OdeSpec {
    fn build(self, constants: &Arc<Constants>, name: &str) -> Result<AnyAgent, AgentError> {
        Ok(self.complete(constants, name).into())
    }
}

impl Ode {
    /// Mistakes in the equations are reported when the graph is built.
    pub fn new(equations: &Equations, solver: OdeSolver) -> Self {
        let (compiled, slots) = equations.compile(RATE);
        Self { solver, model: Model::new(compiled, slots), start: Time::ZERO }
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
            if compiled.samples[slot].ty().rate().is_none() {
                d.refuse(
                    format!("states.{}.start", compiled.names[slot]),
                    "a state must be a real, a vector, a matrix or a rotation",
                );
                is_valid = false;
            }
        }
        if let OdeSolver::Adaptive { tolerance }
        | OdeSolver::DormandPrince { tolerance }
        | OdeSolver::Radau { tolerance } = self.solver
            && !(1e-15..1.0).contains(&tolerance)
        {
            d.refuse("solver.tolerance", "it must be at least 1e-15 and below 1");
            is_valid = false;
        }
        is_valid
    }

    fn declare_continuous(&self, d: &mut Declare<Self>, tolerance: f64, method: Option<Integrator>) {
        let Model { compiled, slots, .. } = &self.model;
        let dynamics =
            d.differential_equations(&compiled.differential, &slots[compiled.outputs.end..]).tolerance(tolerance);
        let dynamics = method.into_iter().fold(dynamics, |dynamics, method| dynamics.integrator(method));
        if self.model.has_events() {
            dynamics.on_restart(|ode, restart| ode.model.restart(restart));
        }
    }

    fn declare_euler(&self, d: &mut Declare<Self>, step: Period) {
        let Model { compiled, slots, .. } = &self.model;
        d.fixed_step(step);
        compiled.declare_recurrence(slots, d);
        if !compiled.outputs.is_empty() {
            d.on_settle(|ode, time| ode.model.settle(time));
        }
        if !compiled.events.is_empty() {
            d.on_start(|ode, start| {
                ode.start = start.time();
                Ok(())
            });
        }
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
        match self.solver {
            OdeSolver::Adaptive { tolerance } => self.declare_continuous(d, tolerance, None),
            OdeSolver::DormandPrince { tolerance } => {
                self.declare_continuous(d, tolerance, Some(Integrator::DormandPrince))
            }
            OdeSolver::Radau { tolerance } => self.declare_continuous(d, tolerance, Some(Integrator::Radau)),
            OdeSolver::Euler { step } => self.declare_euler(d, step),
        }
        for (index, event) in compiled.events.iter().enumerate() {
            d.output(&event.name, move |ode| &mut ode.model.current.events[index].sent);
        }
        compiled.declare_reactions(d, |ode| &mut ode.model.received);
        d.rewind_with(
            |ode| Ok(ode.model.current.clone()),
            |ode, current| {
                ode.model.current.clone_from(current);
                Ok(())
            },
        );
        d.save_with(|ode| Ok(postcard::to_stdvec(&ode.model.current)?), Self::load);
    }

    /// One of Euler's steps. The outputs have been settled, if there are any.
    #[inline]
    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.model.load(self.model.compiled.states.end);
        if self.model.has_events() {
            self.model.sample_events(step, step.start() == self.start)?;
        }
        self.model.euler(step)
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
