//! How an agent posts its actuators and opts into abilities.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::callbacks::{Callbacks, Offer};
use super::dynamics::{DifferentialEquations, Dynamics, Evaluation, Exposed, Form, Point, Wanted};
use super::{
    Accessor, Actuator, Field, Formulas, Origin, ReactionGraph, Reals, Recurrence, Role, Start, StepFormulas, Terms,
    TransportDelay,
};
use crate::course::Curve;
use crate::error::AgentError;
use crate::time::{Moment, Period, Time};
use crate::transformer::Transformer;
use crate::value::{Data, Value};

/// How an agent's time is cut into steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Pace {
    #[default]
    Cycle,
    /// Fixed, on the clock's grid. Compiling replaces it with `Fixed`.
    Even,
    /// With a point of its grid, if that is not the clock's start.
    Fixed(Period, Option<Time>),
    Variable,
    Stateless,
}

/// How an agent that steps with the cycle treats its inputs over a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Inputs {
    /// It samples them at the step's start. That is its model, not an approximation.
    #[default]
    Sampled,
    /// It holds them, as an approximation.
    Held,
    Interpolated,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Hook {
    Ready,
    Settle,
    Commit,
}

/// What the core needs to know of an agent's abilities without touching it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Abilities {
    pub(crate) pace: Pace,
    pub(crate) rewinds: bool,
    pub(crate) never_rewinds: bool,
    pub(crate) saves: bool,
    pub(crate) saves_opaquely: bool,
    pub(crate) inputs: Inputs,
    /// See [`Declare::loop_tolerance`].
    pub(crate) loop_tolerance: Option<f64>,
    /// See [`Declare::memoryless`].
    pub(crate) is_memoryless: bool,
    /// In seconds. See [`Declare::finest_output_step`].
    pub(crate) finest_output_step: f64,
    /// In seconds. See [`Declare::recommended_step`].
    pub(crate) recommended_step: Option<f64>,
    /// Whether any input [latches](Terms::latches) or [keeps its impulse](Terms::keeps_impulse).
    pub(crate) keeps_pulses: bool,
    /// Whether nothing in its nested simulation takes steps or samples.
    pub(crate) has_only_equations_inside: bool,
    pub(crate) has_input_ports: bool,
    pub(crate) has_output_ports: bool,
    /// Whether it runs any code between its steps, and so may look at its inputs there.
    pub(crate) has_hooks: bool,
    /// By [`Hook`].
    pub(super) hooks: [bool; 3],
}

impl Abilities {
    pub(crate) fn has(self, hook: Hook) -> bool {
        self.hooks[hook as usize]
    }

    /// Whether a jump or a corner of an input makes its outputs less smooth inside a step.
    pub(crate) fn follows_courses(self) -> bool {
        self.pace == Pace::Variable || (self.pace == Pace::Cycle && self.inputs == Inputs::Interpolated)
    }

    /// Whether it is a sampled system, which reads its inputs only at instants of its own. An agent with no pace is one
    /// only in a loop that is solved `by_default`.
    pub(crate) fn is_sampled(self, by_default: bool) -> bool {
        matches!(self.pace, Pace::Fixed(..))
            || (by_default && self.pace == Pace::Cycle && self.inputs == Inputs::Sampled)
    }

    pub(crate) fn is_sampled_by_default(self) -> bool {
        self.is_sampled(true)
    }
}

/// Collects what [`Agent::declare`](super::Agent::declare) says.
///
/// An agent that says nothing of its pace takes one step per cycle, cut where an input jumps. In a loop, too, that
/// step is taken to be its model.
pub struct Declare<A> {
    pub(crate) actuators: Vec<Actuator>,
    /// The names that each actuator follows.
    pub(super) follows: Vec<Vec<String>>,
    pub(super) callbacks: Callbacks<A>,
    /// The abilities that cannot be derived from the callbacks.
    pub(crate) abilities: Abilities,
    pub(super) faults: Vec<AgentError>,
    pub(super) formulas: Option<Box<Formulas>>,
    /// The same with constants of any type. It is `Some` beforehand if those are wanted.
    pub(super) step_formulas: Option<StepFormulas>,
    pub(crate) exposed: Option<Box<Exposed>>,
    /// See [`Simulation::declare_reactions`](crate::Simulation::declare_reactions).
    pub(crate) inner_graph: Option<Box<ReactionGraph>>,
}

/// Actuators.
impl<A: 'static> Declare<A> {
    pub(super) fn new() -> Self {
        Self {
            actuators: Vec::new(),
            follows: Vec::new(),
            callbacks: Callbacks::default(),
            abilities: Abilities::default(),
            faults: Vec::new(),
            formulas: None,
            step_formulas: None,
            exposed: None,
            inner_graph: None,
        }
    }

    /// A field that the graph writes. What it holds now is its declared value.
    pub fn input<F: Field>(
        &mut self,
        name: impl Into<String>,
        field: impl Fn(&mut A) -> &mut F + Send + 'static,
    ) -> Terms<'_> {
        self.field(name.into(), Role::Input, Origin::Steward, field)
    }

    /// A field that the agent writes.
    pub fn output<F: Field>(
        &mut self,
        name: impl Into<String>,
        field: impl Fn(&mut A) -> &mut F + Send + 'static,
    ) -> Terms<'_> {
        self.field(name.into(), Role::Output, Origin::Track, field)
    }

    /// A field that the agent advances, but that the graph overwrites while a writer is open.
    pub fn state<F: Field>(
        &mut self,
        name: impl Into<String>,
        field: impl Fn(&mut A) -> &mut F + Send + 'static,
    ) -> Terms<'_> {
        self.field(name.into(), Role::State, Origin::Track, field)
    }

    /// A value that lives in its steward alone: what is written to it can be read at once.
    pub fn variable(&mut self, name: impl Into<String>, initial: impl Data) -> Terms<'_> {
        self.post(Actuator::new(name.into(), Role::State, Origin::Steward, initial.to_value()), None)
    }

    /// An output that can be answered for any time.
    pub fn curve(&mut self, name: impl Into<String>, curve: impl Curve) -> Terms<'_> {
        let initial = curve.value(Moment::at(Time::ZERO));
        self.post(Actuator::new(name.into(), Role::Output, Origin::Curve(Arc::new(curve)), initial), None)
    }

    /// An output that is a pure function of actuators declared before it, computed when it is read.
    pub fn derived<S: Into<String>>(
        &mut self,
        name: impl Into<String>,
        from: impl IntoIterator<Item = S>,
        function: impl Transformer,
    ) -> Terms<'_> {
        let origin = Origin::Derived(Arc::new(function));
        self.post(Actuator::new(name.into(), Role::Output, origin, Value::Flag(false)), None).follows(from)
    }

    /// Refuses a parameter, by its path: see [`AgentError::parameter`]. The graph will not build.
    pub fn refuse(&mut self, parameter: impl Into<String>, cause: impl fmt::Display) {
        self.faults.push(AgentError::parameter(parameter, cause));
    }

    fn field<F: Field, G: Fn(&mut A) -> &mut F + Send + 'static>(
        &mut self,
        name: String,
        role: Role,
        origin: Origin,
        field: G,
    ) -> Terms<'_> {
        let terms = self.post(Actuator::new(name, role, origin, Value::Flag(false)), Some(Box::new(field)));
        terms.actuator.accessor = const { size_of::<G>() == 0 }.then_some(TypeId::of::<G>());
        terms
    }

    fn post(&mut self, mut actuator: Actuator, field: Option<Box<dyn Accessor<A>>>) -> Terms<'_> {
        actuator.profile.has_field = field.is_some();
        self.callbacks.fields.push(field);
        let position = self.actuators.len();
        self.actuators.push(actuator);
        self.follows.push(Vec::new());
        Terms { actuator: &mut self.actuators[position].profile, follows: &mut self.follows[position] }
    }
}

/// Pace.
impl<A> Declare<A> {
    /// The agent keeps its own grid, anchored at the clock's start. No step is ever cut, so one
    /// may end past the cycle; its result does not show early.
    pub fn fixed_step(&mut self, step: Period) {
        self.abilities.pace = Pace::Fixed(step, None);
    }

    /// Like [`fixed_step`](Self::fixed_step), on the grid that has a point at `anchor`. The first step may be short.
    pub fn fixed_step_through(&mut self, step: Period, anchor: Time) {
        self.abilities.pace = Pace::Fixed(step, Some(anchor));
    }

    /// Like [`fixed_step`](Self::fixed_step), with the length of the clock's cycle, whatever that is.
    pub fn even_step(&mut self) {
        self.abilities.pace = Pace::Even;
    }

    /// An agent that steps with the cycle does not hold its inputs, but follows at least the straight line between
    /// their values at a step's ends. So steps end at corners too, and a loop is solved in far fewer sub-cycles.
    pub fn interpolate_inputs(&mut self) {
        self.abilities.inputs = Inputs::Interpolated;
    }

    /// The agent stands for a continuous model, and holding its inputs over a step only approximates that.
    ///
    /// If it steps with the cycle, a loop shortens its steps and gives it each input's value at the middle of the step.
    /// If it has a fixed step, the run measures how far the held values are off, and warns.
    pub fn hold_inputs(&mut self) {
        self.abilities.inputs = Inputs::Held;
    }

    /// By default, a loop through this agent is solved to no tighter a tolerance than this, since its own results are
    /// no better.
    ///
    /// If it also holds or interpolates its inputs, its steps are shortened outside a loop too: until the inputs, and the outputs
    /// that others read between its steps, are this accurate.
    pub fn loop_tolerance(&mut self, tolerance: f64) {
        if !(1e-15..1.0).contains(&tolerance) {
            self.faults.push(AgentError::new("its tolerance for loops must be at least 1e-15 and below 1"));
        }
        self.abilities.loop_tolerance = Some(tolerance);
    }

    /// Sets the shortest step, in seconds, that SPAM takes outside a loop to keep this agent's outputs accurate.
    pub fn finest_output_step(&mut self, seconds: f64) {
        self.abilities.finest_output_step = seconds;
    }

    /// Sets the longest step, in seconds, over which its outputs can be interpolated. By default, it takes none longer while they
    /// are read between its steps, unless that makes over 1,000 in a cycle. So a pulse that is as long is seen, however flat they were.
    pub fn recommended_step(&mut self, seconds: f64) {
        self.abilities.recommended_step = Some(seconds);
    }

    /// Promises that its outputs depend only on the time and its present inputs, so that holding those leaves no lasting error.
    pub fn memoryless(&mut self) {
        self.abilities.is_memoryless = true;
    }

    /// Gives a shortcut for a whole step of an agent that [holds its inputs](Self::hold_inputs). It may be called in place of
    /// the separate calls where all the actuators in use are reals, and must leave the agent just as those would:
    ///
    /// 1. load the [`held`](Reals::held) inputs, [settle](Self::on_settle) and [advance](super::Agent::advance);
    /// 2. load the [`last`](Reals::last) inputs and settle again, unless there are none or it has [ended the run](Reals::end_run_at);
    /// 3. read the [`outputs`](Reals::outputs).
    ///
    /// It may instead do nothing and return `false`. The step is then taken by the separate calls.
    /// It gets only numbers, so it does not suit an agent that asks whether an input [is written](super::Port::is_written).
    pub fn step_reals(&mut self, shortcut: fn(&mut A, &mut Reals<'_>) -> Result<bool, AgentError>) {
        self.callbacks.step_reals = Some(shortcut);
    }

    /// Promises that a fixed step and [`on_settle`](Self::on_settle) do just what these formulas say, and that the
    /// actuators' fields are all the agent's state. The formulas' variables are the actuators in order, and then the `constants`.
    ///
    /// Agents that share one `recurrence` of reals are then stepped together, column by column. Their fields are brought up to date
    /// for a snapshot, a checkpoint or [`agent_mut`](crate::Simulation::agent_mut), and may be stale otherwise.
    pub fn recurrence(&mut self, recurrence: &Arc<Recurrence>, constants: &[Value]) {
        if let Some(wanted) = &mut self.step_formulas {
            *wanted = StepFormulas {
                recurrence: recurrence.clone(),
                first_constant: self.actuators.len(),
                constants: constants.into(),
                delay: None,
            };
        }
        let constants: Option<_> = constants.iter().map(Value::get).collect();
        self.formulas = constants.map(|constants| Box::new(Formulas { recurrence: recurrence.clone(), constants }));
    }

    /// Promises that an `output` is an `input` of the same type, at present `by` this much later. A [linear
    /// model](crate::Simulation::linearize) can then lead through the agent. Both must have been declared.
    pub fn transport_delay(&mut self, input: &str, output: &str, by: Time) {
        let [input, output] = [input, output].map(|name| self.actuators.iter().position(|it| it.name() == name));
        match input.zip(output).filter(|&(input, output)| self.actuators[input].ty() == self.actuators[output].ty()) {
            Some((input, output)) => {
                self.step_formulas.iter_mut().for_each(|it| it.delay = Some(TransportDelay { input, output, by }));
            }
            None => self.faults.push(AgentError::new("its transport delay needs two actuators of one type")),
        }
    }

    /// The agent chooses its own steps inside each [`Step`](super::Step), over which all its
    /// inputs are smooth. It reads them at any time, and traces its outputs.
    pub fn variable_step(&mut self) {
        self.abilities.pace = Pace::Variable;
    }

    /// Nothing that the graph can see changes with time. The agent is never advanced, and gets
    /// its inputs only at the commit. It rewinds and saves with no further code.
    pub fn stateless(&mut self) {
        self.abilities.pace = Pace::Stateless;
    }
}

/// Differential equations. An agent that exposes its own is never [advanced](super::Agent::advance): it is integrated
/// together with all such agents that it is linked to.
impl<A: 'static> Declare<A> {
    /// These fields are continuous `states`, and change at these `rates`. Those that are actuators too need nothing more.
    ///
    /// The solver sets the states and the inputs before each call, for any [point](Point) that it tries.
    ///
    /// ```
    /// use spam_core::{Agent, Declare};
    ///
    /// #[derive(Clone)]
    /// struct Cart { mass: f64, force: f64, x: f64, v: f64 }
    ///
    /// impl Agent for Cart {
    ///     fn declare(&self, d: &mut Declare<Self>) {
    ///         d.input("force", |cart| &mut cart.force).resets();
    ///         d.state("x", |cart| &mut cart.x);
    ///         d.state("v", |cart| &mut cart.v);
    ///         d.rates(|cart| [&mut cart.x, &mut cart.v], |cart, _| [cart.v, cart.force / cart.mass]);
    ///         d.rewind_by_clone();
    ///     }
    /// }
    /// ```
    #[doc(alias = "model exchange", alias = "derivatives")]
    pub fn rates<const N: usize>(
        &mut self,
        states: impl Fn(&mut A) -> [&mut f64; N] + Copy + Send + 'static,
        rates: impl Fn(&A, &Point<'_>) -> [f64; N] + Send + 'static,
    ) -> Dynamics<'_, A> {
        let dynamics = self.expose_code();
        dynamics.code.states = Some(Box::new(move |agent, visit| states(agent).into_iter().for_each(visit)));
        dynamics.code.rates = Some(Box::new(move |agent, evaluation: &Evaluation<'_>, results| {
            states(agent).into_iter().zip(&evaluation.states[..N]).for_each(|(field, &state)| *field = state);
            if evaluation.wanted == Wanted::Rates {
                results[..N].copy_from_slice(&rates(agent, &evaluation.point));
            }
            Ok(())
        }));
        dynamics
    }

    /// Like [`rates`](Self::rates), for any fixed number of states. If it fails at a point, the solver tries a shorter step.
    pub fn rates_of_slice(
        &mut self,
        states: impl Fn(&mut A) -> &mut [f64] + Copy + Send + 'static,
        rates: impl Fn(&mut A, &Point<'_>, &mut [f64]) -> Result<(), AgentError> + Send + 'static,
    ) -> Dynamics<'_, A> {
        let dynamics = self.expose_code();
        dynamics.code.states = Some(Box::new(move |agent, visit| states(agent).iter_mut().for_each(visit)));
        dynamics.code.rates = Some(Box::new(move |agent, evaluation: &Evaluation<'_>, results| {
            states(agent).copy_from_slice(evaluation.states);
            if evaluation.wanted == Wanted::Rates { rates(agent, &evaluation.point, results) } else { Ok(()) }
        }));
        dynamics
    }

    /// Like [`rates_of_slice`](Self::rates_of_slice), for states that are reals and vectors. The rates are those of their components, in order.
    pub fn rates_of_values(
        &mut self,
        states: impl Fn(&mut A) -> &mut [Value] + Copy + Send + 'static,
        rates: impl Fn(&mut A, &Point<'_>, &mut [f64]) -> Result<(), AgentError> + Send + 'static,
    ) -> Dynamics<'_, A> {
        let dynamics = self.expose_code();
        dynamics.code.states = Some(Box::new(move |agent, visit| {
            states(agent).iter_mut().flat_map(Value::components_mut).for_each(visit)
        }));
        dynamics.code.rates = Some(Box::new(move |agent, evaluation: &Evaluation<'_>, results| {
            let fields = states(agent).iter_mut().flat_map(Value::components_mut);
            fields.zip(evaluation.states).for_each(|(field, &state)| *field = state);
            if evaluation.wanted == Wanted::Rates { rates(agent, &evaluation.point, results) } else { Ok(()) }
        }));
        dynamics
    }

    /// The agent's states and outputs follow these formulas, which gives exact derivatives and proves that no switch is missed.
    /// Their variables are the actuators that have been declared so far, and then the `constants`.
    ///
    /// Its fields are brought up to date for a restart, a snapshot, a checkpoint or [`agent_mut`](crate::Simulation::agent_mut),
    /// and may be stale otherwise.
    pub fn differential_equations(
        &mut self,
        equations: &Arc<DifferentialEquations>,
        constants: &[Value],
    ) -> Dynamics<'_, A> {
        let (equations, first_constant) = (equations.clone(), self.actuators.len());
        self.expose(Form::Formulas { equations, first_constant, constants: constants.into() })
    }

    fn expose_code(&mut self) -> Dynamics<'_, A> {
        self.expose(Form::Code { state_count: 0, switch_count: 0, indicator_count: 0, actuators: Vec::new() })
    }

    fn expose(&mut self, form: Form) -> Dynamics<'_, A> {
        self.abilities.pace = Pace::Variable;
        let code = self.callbacks.hooks_mut().equations.insert(Box::default());
        Dynamics { exposed: self.exposed.insert(Box::new(Exposed::new(form))), code }
    }
}

/// Callbacks. An error from any of them fails the run, in the agent's name.
impl<A> Declare<A> {
    /// Runs once, before the first instant: the place to open files and load libraries.
    pub fn on_start(&mut self, start: impl Fn(&mut A, &Start<'_>) -> Result<(), AgentError> + Send + 'static) {
        self.callbacks.hooks_mut().start = Some(Box::new(start));
    }

    /// Runs once, when links have brought the inputs their first values. Until then, [`on_settle`](Self::on_settle)
    /// may change any output, so that an agent can take its first state from other agents.
    ///
    /// It does not run if the simulation begins with a restore.
    pub fn on_ready(&mut self, ready: impl Fn(&mut A, Time) -> Result<(), AgentError> + Send + 'static) {
        self.callbacks.hooks_mut().timed[Hook::Ready as usize] = Some(Box::new(ready));
    }

    /// Brings the [optional](Terms::optional) output of this name up to date, which the graph does not use.
    pub fn on_demand(&mut self, fetch: impl Fn(&mut A, &str) -> Result<(), AgentError> + Send + 'static) {
        self.callbacks.hooks_mut().fetch = Some(Box::new(fetch));
    }

    /// Computes the outputs that [follow](Terms::follows) inputs at once. It runs at each settled instant,
    /// and before a step that starts at another. It may run several times there, so it must leave the state as it is.
    pub fn on_settle(&mut self, settle: impl Fn(&mut A, Time) -> Result<(), AgentError> + Send + 'static) {
        self.callbacks.hooks_mut().timed[Hook::Settle as usize] = Some(Box::new(settle));
    }

    /// Runs at the start and after each cycle that succeeded, but not in a
    /// [replay](crate::Simulation::replay): the place for whatever cannot be undone.
    pub fn on_commit(&mut self, commit: impl Fn(&mut A, Time) -> Result<(), AgentError> + Send + 'static) {
        self.callbacks.hooks_mut().timed[Hook::Commit as usize] = Some(Box::new(commit));
    }
}

/// For the application.
impl<A: 'static> Declare<A> {
    /// Lets the application [borrow](crate::Simulation::offered) the agent as an `I`, without knowing its type.
    ///
    /// ```
    /// use spam_core::{Agent, Clock, Declare, Graph, Period};
    ///
    /// trait Refill { fn refill(&mut self); }
    ///
    /// struct Tank { level: f64 }
    ///
    /// impl Refill for Tank {
    ///     fn refill(&mut self) { self.level = 1.0; }
    /// }
    ///
    /// impl Agent for Tank {
    ///     fn declare(&self, d: &mut Declare<Self>) {
    ///         d.output("level", |tank| &mut tank.level);
    ///         d.offer::<dyn Refill>(|tank| tank);
    ///     }
    /// }
    ///
    /// let mut graph = Graph::new(Clock::new(Period::hertz(1)));
    /// graph.agent("tank", Tank { level: 0.0 });
    /// let mut simulation = graph.build()?;
    /// simulation.offered::<dyn Refill>("tank")?.refill();
    /// assert_eq!(simulation.get::<f64>("tank.level")?, 1.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn offer<I: ?Sized + 'static>(&mut self, view: impl Fn(&mut A) -> &mut I + Send + 'static) {
        let offer: Offer<I> = Box::new(move |agent| agent.downcast_mut().map(&view));
        self.callbacks.hooks_mut().offers.push(Box::new(offer));
    }
}

/// Rewinding and saving.
impl<A: Send + 'static> Declare<A> {
    /// The agent rewinds by being replaced with an earlier clone.
    pub fn rewind_by_clone(&mut self)
    where
        A: Clone,
    {
        let take = |agent: &mut A, old: Option<Box<dyn Any + Send>>| -> Result<Box<dyn Any + Send>, AgentError> {
            let Some(mut old) = old.and_then(|old| old.downcast::<A>().ok()) else {
                return Ok(Box::new(agent.clone()));
            };
            A::clone_from(&mut old, agent);
            Ok(old)
        };
        let put = |agent: &mut A, state: &dyn Any| own(state).map(|earlier| agent.clone_from(earlier));
        let codecs = self.callbacks.codecs_mut();
        codecs.rewind = Some(Box::new((take, put)));
        codecs.is_clone = true;
    }

    /// The agent rewinds to a state of its own choosing.
    pub fn rewind_with<S: Send + 'static>(
        &mut self,
        capture: impl Fn(&mut A) -> Result<S, AgentError> + Send + 'static,
        restore: impl Fn(&mut A, &S) -> Result<(), AgentError> + Send + 'static,
    ) {
        let take = move |agent: &mut A, _| -> Result<Box<dyn Any + Send>, AgentError> { Ok(Box::new(capture(agent)?)) };
        let put = move |agent: &mut A, state: &dyn Any| restore(agent, own(state)?);
        let codecs = self.callbacks.codecs_mut();
        codecs.rewind = Some(Box::new((take, put)));
        codecs.is_clone = false;
    }

    /// The whole agent is saved with serde, in a binary form that keeps every bit.
    /// An agent that saves can rewind too.
    ///
    /// postcard holds no names. So serde's `flatten`, `untagged` and `skip_serializing_if` do not work, and a change to the
    /// fields spoils older checkpoints. An agent that must outlive such changes saves [in its own format](Self::save_with).
    pub fn save_by_serde(&mut self)
    where
        A: Serialize + DeserializeOwned,
    {
        self.save_part(|agent| agent);
    }

    /// Only this part of the agent changes during a run, and it is saved with serde.
    pub fn save_part<S: Serialize + DeserializeOwned>(
        &mut self,
        part: impl Fn(&mut A) -> &mut S + Copy + Send + 'static,
    ) {
        self.save_with(
            move |agent| Ok(postcard::to_stdvec(part(agent))?),
            move |agent, bytes| {
                let Ok((saved, [])) = postcard::take_from_bytes(bytes) else {
                    return Err(AgentError::new("its saved state does not fit its fields"));
                };
                *part(agent) = saved;
                Ok(())
            },
        );
    }

    /// The agent saves itself as bytes of its own format.
    pub fn save_with(
        &mut self,
        save: impl Fn(&mut A) -> Result<Vec<u8>, AgentError> + Send + 'static,
        load: impl Fn(&mut A, &[u8]) -> Result<(), AgentError> + Send + 'static,
    ) {
        self.callbacks.codecs_mut().save = Some(Box::new((move |agent: &mut A, _| save(agent), load)));
    }

    /// The agent cannot rewind although it saves, since others have seen its steps. So it is in no snapshot.
    ///
    /// The application can still restore a checkpoint at any time. If that comes too late, the agent refuses it as it loads.
    pub fn never_rewind(&mut self) {
        self.abilities.never_rewinds = true;
    }

    /// Declares that equal states may be saved as different bytes, as when they hold addresses.
    /// [Digests](crate::Simulation::digests) then use only the actuators' values.
    pub fn saves_opaquely(&mut self) {
        self.abilities.saves_opaquely = true;
    }
}

fn own<S: 'static>(state: &dyn Any) -> Result<&S, AgentError> {
    state.downcast_ref().ok_or_else(|| AgentError::new("the snapshot holds another kind of agent"))
}

impl<A> fmt::Debug for Declare<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Declare").field("actuators", &self.actuators).finish_non_exhaustive()
    }
}
