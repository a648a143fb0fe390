//! How an agent exposes its differential equations, so that they are integrated together with those that it is linked to.

use std::fmt;
use std::sync::Arc;

use super::field::Port;
use crate::error::AgentError;
use crate::formula::Formula;
use crate::integrate::Integrator;
use crate::time::Time;
use crate::value::Value;

/// The error allowed in one step, unless the agent says otherwise.
const DEFAULT_TOLERANCE: f64 = 1e-9;

/// Differential equations as formulas: see [`Declare::differential_equations`](super::Declare::differential_equations).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DifferentialEquations {
    /// Each with the position of its actuator.
    pub(crate) states: Vec<(usize, Formula)>,
    pub(crate) outputs: Vec<(usize, Formula)>,
    /// Each with its name.
    pub(crate) conditions: Vec<(String, Formula)>,
}

impl DifferentialEquations {
    /// Adds the state at this `position` among the agent's actuators, with the formula of its rate. That of a rotation is
    /// its angular velocity about the fixed axes.
    pub fn state(mut self, position: usize, rate: Formula) -> Self {
        self.states.push((position, rate));
        self
    }

    /// Adds the output at this `position` among the agent's actuators.
    pub fn output(mut self, position: usize, formula: Formula) -> Self {
        self.outputs.push((position, formula));
        self
    }

    /// Adds a flag. Wherever it changes, the solver stops and the agent [restarts](Dynamics::on_restart).
    pub fn condition(mut self, name: impl Into<String>, formula: Formula) -> Self {
        self.conditions.push((name.into(), formula));
        self
    }
}

/// Where an agent's equations are evaluated. That may be ahead of the run, or at a point that the solver then rejects.
#[derive(Clone, Copy, Debug)]
pub struct Point<'a> {
    pub(crate) seconds: f64,
    pub(crate) step_size: f64,
    /// Each with the position of its actuator.
    pub(crate) slopes: &'a [(usize, [f64; 2])],
    pub(crate) precedes_restart: bool,
}

impl Point<'_> {
    /// The time.
    #[inline]
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The step that the solver would take next, in seconds.
    pub fn step_size(&self) -> f64 {
        self.step_size
    }

    /// Whether the run has settled here, and the solver will [restart](Dynamics::on_restart) here before it goes on. Code that
    /// cannot give its outputs for new inputs without an event may then have that event early.
    pub fn precedes_restart(&self) -> bool {
        self.precedes_restart
    }

    /// The first and the second derivative of what is written to an actuator that was declared
    /// [with its slopes](super::Terms::with_slopes).
    pub fn slopes(&self, port: &Port<f64>) -> [f64; 2] {
        self.slopes.iter().find(|(position, _)| Some(*position) == port.position).map_or([0.0; 2], |it| it.1)
    }
}

/// An instant at which the solver has stopped, and an agent may change its states.
#[derive(Debug)]
pub struct Restart<'a> {
    pub(crate) point: Point<'a>,
    pub(crate) time: Time,
    pub(crate) is_first: bool,
    pub(crate) is_release: bool,
    pub(crate) conditions: &'a [bool],
    pub(crate) requests: &'a mut Requests,
}

/// What an agent asks for at a restart.
#[derive(Debug, Default)]
pub(crate) struct Requests {
    pub(crate) next: Option<Time>,
    pub(crate) has_jumped: bool,
    pub(crate) ends_run: bool,
    pub(crate) warnings: Vec<String>,
}

impl Restart<'_> {
    /// The instant.
    pub fn time(&self) -> Time {
        self.time
    }

    /// The same, as the equations see it.
    pub fn point(&self) -> &Point<'_> {
        &self.point
    }

    /// Whether this is the first call of the run.
    pub fn is_first(&self) -> bool {
        self.is_first
    }

    /// Whether this call only shows code a write from outside that is about to be [released](crate::Simulation::release). The
    /// solver restarts afterwards, at the same instant.
    pub fn is_release(&self) -> bool {
        self.is_release
    }

    /// Whether each of its [conditions](DifferentialEquations::condition) holds, or each of its switching functions is above zero.
    pub fn conditions(&self) -> &[bool] {
        self.conditions
    }

    /// Asks for a restart at a later `time`. Each call of the agent cancels the request before.
    pub fn restart_at(&mut self, time: Time) {
        if time > self.time {
            self.requests.next = Some(self.requests.next.map_or(time, |next| next.min(time)));
        }
    }

    /// Says that its outputs or its rates may have jumped, by something other than its states and its switches.
    pub fn jump(&mut self) {
        self.requests.has_jumped = true;
    }

    /// Asks for the run to end, after the cycle in which this instant falls.
    pub fn end_run(&mut self) {
        self.requests.ends_run = true;
    }

    /// Reports a [warning](crate::Simulation::take_warnings) under the agent's name.
    pub fn warn(&mut self, text: impl fmt::Display) {
        self.requests.warnings.push(text.to_string());
    }
}

/// What the plan knows of an agent's equations.
#[derive(Clone)]
pub(crate) struct Exposed {
    pub(crate) form: Form,
    pub(crate) tolerance: f64,
    pub(crate) method: Option<Integrator>,
    pub(crate) restarts: bool,
    /// Whether it has code for [`Wanted::Progress`], and for [`Wanted::Column`].
    pub(crate) follows_progress: bool,
    pub(crate) has_jacobian: bool,
    /// In seconds.
    pub(crate) longest_step: f64,
}

#[derive(Clone)]
pub(crate) enum Form {
    /// Their variables are the actuators in order, and then the constants.
    Formulas { equations: Arc<DifferentialEquations>, first_constant: usize, constants: Box<[Value]> },
    /// `actuators` has the position of each that is one of the states, with the index of its first component.
    /// The event indicators are the last of the switches.
    Code { state_count: usize, switch_count: usize, indicator_count: usize, actuators: Vec<(usize, usize)> },
    /// The equations of a nested simulation, whose clock has this start.
    Nested { start: Time },
}

impl Exposed {
    pub(crate) fn new(form: Form) -> Self {
        Self {
            form,
            tolerance: DEFAULT_TOLERANCE,
            method: None,
            restarts: false,
            follows_progress: false,
            has_jacobian: false,
            longest_step: f64::MAX,
        }
    }
}

/// What a call of an agent's code computes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Rates,
    Switches,
    /// Its fields.
    Outputs,
    /// The rates' derivatives by the state of this index.
    Column(usize),
    /// The run has got this far. The result is 1 if the solver is to restart.
    Progress,
}

/// One call of an agent's code. Its inputs have been loaded.
pub(crate) struct Evaluation<'a> {
    pub(crate) wanted: Wanted,
    pub(crate) point: Point<'a>,
    pub(crate) states: &'a [f64],
    /// By switch: 1 on its positive side. It may be empty, to leave them as they are.
    pub(crate) sides: &'a [f64],
}

type Outcome = Result<(), AgentError>;
type Rates<A> = Box<dyn Fn(&mut A, &Evaluation<'_>, &mut [f64]) -> Outcome + Send>;
type Visitor<A> = Box<dyn Fn(&mut A, &mut dyn FnMut(&mut f64)) + Send>;
type Outputs<A> = Box<dyn Fn(&mut A, &Point<'_>) -> Outcome + Send>;
type Vector<A> = Box<dyn Fn(&mut A, &Point<'_>, &mut [f64]) -> Outcome + Send>;
type Column<A> = Box<dyn Fn(&mut A, &Point<'_>, usize, &mut [f64]) -> Outcome + Send>;
type Progress<A> = Box<dyn Fn(&mut A, &Point<'_>) -> Result<bool, AgentError> + Send>;
type Restarter<A> = Box<dyn Fn(&mut A, &mut Restart<'_>) -> Outcome + Send>;
type SwitchingFunction<A> = (Box<dyn Fn(&mut A, bool) + Send>, Box<dyn Fn(&A, &Point<'_>) -> f64 + Send>);

/// The code that an agent has handed over for its equations.
pub(super) struct Code<A> {
    /// Visits each state.
    pub(super) states: Option<Visitor<A>>,
    /// Sets the states, and if they are wanted gives their rates.
    pub(super) rates: Option<Rates<A>>,
    outputs: Option<Outputs<A>>,
    switches: Vec<SwitchingFunction<A>>,
    /// Further switching functions, and how many.
    indicators: Option<(usize, Vector<A>)>,
    column: Option<Column<A>>,
    progress: Option<Progress<A>>,
    pub(super) restart: Option<Restarter<A>>,
}

impl<A> Default for Code<A> {
    fn default() -> Self {
        Self {
            states: None,
            rates: None,
            outputs: None,
            switches: Vec::new(),
            indicators: None,
            column: None,
            progress: None,
            restart: None,
        }
    }
}

impl<A> Code<A> {
    /// How many switching functions it has, and how many of them are event indicators.
    pub(super) fn switch_counts(&self) -> (usize, usize) {
        let indicators = self.indicators.as_ref().map_or(0, |it| it.0);
        (self.switches.len() + indicators, indicators)
    }

    #[inline]
    pub(super) fn evaluate(&self, agent: &mut A, evaluation: &Evaluation<'_>, results: &mut [f64]) -> Outcome {
        self.switches.iter().zip(evaluation.sides).for_each(|((set, _), &side)| set(agent, side == 1.0));
        self.rates.as_ref().map_or(Ok(()), |rates| rates(agent, evaluation, results))?;
        let point = &evaluation.point;
        match evaluation.wanted {
            Wanted::Rates => Ok(()),
            Wanted::Switches => {
                let (own, further) = results.split_at_mut(self.switches.len());
                own.iter_mut().zip(&self.switches).for_each(|(result, (_, function))| *result = function(agent, point));
                self.indicators.as_ref().map_or(Ok(()), |(_, indicators)| indicators(agent, point, further))
            }
            Wanted::Outputs => self.outputs.as_ref().map_or(Ok(()), |outputs| outputs(agent, point)),
            Wanted::Column(state) => self.column.as_ref().map_or(Ok(()), |column| column(agent, point, state, results)),
            Wanted::Progress => {
                results[0] = self.progress.as_ref().map_or(Ok(false), |progress| progress(agent, point))?.into();
                Ok(())
            }
        }
    }
}

/// Further terms of the equations that were just declared.
pub struct Dynamics<'a, A> {
    pub(super) exposed: &'a mut Exposed,
    pub(super) code: &'a mut Code<A>,
}

impl<A> Dynamics<'_, A> {
    /// Computes the outputs from the states and from the inputs that they [follow](super::Terms::follows).
    pub fn outputs(self, outputs: impl Fn(&mut A, &Point<'_>) -> Result<(), AgentError> + Send + 'static) -> Self {
        self.code.outputs = Some(Box::new(outputs));
        self
    }

    /// Adds a switching function. The flag `side` says whether that is above zero, and is frozen during each step, so the
    /// rates and the outputs may branch on it. The solver stops where it changes, and slides where both sides push back.
    #[doc(alias = "event indicator", alias = "zero crossing")]
    pub fn switch(
        self,
        side: impl Fn(&mut A) -> &mut bool + Send + 'static,
        function: impl Fn(&A, &Point<'_>) -> f64 + Send + 'static,
    ) -> Self {
        self.code.switches.push((Box::new(move |agent, is_above| *side(agent) = is_above), Box::new(function)));
        self
    }

    /// Adds `count` switching functions that are computed together. The agent keeps its own branches, and changes them when it
    /// [restarts](Self::on_restart), so it cannot slide.
    pub fn event_indicators(
        self,
        count: usize,
        indicators: impl Fn(&mut A, &Point<'_>, &mut [f64]) -> Result<(), AgentError> + Send + 'static,
    ) -> Self {
        self.code.indicators = Some((count, Box::new(indicators)));
        self
    }

    /// Gives the derivatives of the rates by the state of one index. Where it fails, differences are taken, as they are without it.
    #[doc(alias = "directional derivative")]
    pub fn jacobian(
        self,
        column: impl Fn(&mut A, &Point<'_>, usize, &mut [f64]) -> Result<(), AgentError> + Send + 'static,
    ) -> Self {
        self.code.column = Some(Box::new(column));
        self.exposed.has_jacobian = true;
        self
    }

    /// Runs at the end of each of the solver's steps and of each cycle. No earlier point is evaluated afterwards, unless the run
    /// rewinds. If it gives true, the solver restarts there.
    #[doc(alias = "completed integrator step", alias = "step event")]
    pub fn on_progress(
        self,
        progress: impl Fn(&mut A, &Point<'_>) -> Result<bool, AgentError> + Send + 'static,
    ) -> Self {
        self.code.progress = Some(Box::new(progress));
        self.exposed.follows_progress = true;
        self
    }

    /// Bounds the solver's step, for code that remembers its own past.
    pub fn longest_step(self, seconds: f64) -> Self {
        self.exposed.longest_step = seconds;
        self
    }

    /// Lets the agent change its states and send events where the solver has stopped: at the start, where a switch or a condition
    /// has changed, and where an event has come. An agent whose equations are code is also called wherever an input may have
    /// jumped. It is called again until its switches and conditions stand still.
    #[doc(alias = "event mode", alias = "reinit")]
    pub fn on_restart(
        self,
        restart: impl Fn(&mut A, &mut Restart<'_>) -> Result<(), AgentError> + Send + 'static,
    ) -> Self {
        self.code.restart = Some(Box::new(restart));
        self.exposed.restarts = true;
        self
    }

    /// The relative error allowed in one step, in place of 1e-9. Equations that are integrated together get the tightest of theirs.
    pub fn tolerance(self, tolerance: f64) -> Self {
        self.exposed.tolerance = tolerance;
        self
    }

    /// Names the method, which is otherwise chosen as the run goes. If linked agents name different ones, the implicit one counts.
    pub fn integrator(self, method: Integrator) -> Self {
        self.exposed.method = Some(method);
        self
    }
}

impl<A> fmt::Debug for Dynamics<'_, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dynamics").field("tolerance", &self.exposed.tolerance).finish_non_exhaustive()
    }
}
