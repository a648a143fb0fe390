//! An agent whose type is erased.

use std::any::Any;
use std::fmt;
use std::sync::atomic::AtomicUsize;

use super::callbacks::{Callbacks, Offer};
use super::dynamics::{Evaluation, Exposed, Restart};
use super::{
    Abilities, Access, Actuator, Agent, BundleLayout, Declare, DirectStep, Environment, Formulas, Hook, LARGEST_BUNDLE,
    PortLayout, ReactionGraph, Reals, Start, Step, StepFormulas, StepOutcome,
};
use crate::error::{AgentError, guarded};
use crate::time::Time;
use crate::value::Value;

/// An agent of any type, with what it has declared. Make one with `into()`.
pub struct AnyAgent {
    pub(crate) agent: Box<dyn DynAgent>,
    pub(crate) formulas: Option<Box<Formulas>>,
    pub(crate) exposed: Option<Box<Exposed>>,
    pub(crate) inner_graph: Option<Box<ReactionGraph>>,
    pub(crate) actuators: Vec<Actuator>,
    pub(crate) abilities: Abilities,
    pub(crate) faults: Vec<AgentError>,
    pub(crate) type_name: &'static str,
}

impl AnyAgent {
    /// Its actuators, in the order of their declaration.
    pub fn actuators(&self) -> &[Actuator] {
        &self.actuators
    }

    /// Whether it can go into a snapshot.
    pub fn can_rewind(&self) -> bool {
        self.abilities.rewinds
    }

    /// Whether it can go into a checkpoint.
    pub fn can_save(&self) -> bool {
        self.abilities.saves
    }
}

impl<A: Agent> From<A> for AnyAgent {
    fn from(agent: A) -> Self {
        let mut d = Declare::new();
        let declared = guarded(|| {
            agent.declare(&mut d);
            Ok(())
        });
        let Declare { actuators, follows, callbacks, abilities, faults, formulas, exposed, inner_graph, .. } = d;
        let (provided, type_name) = (callbacks.provided(), std::any::type_name::<A>());
        let agent = Box::new(Typed { agent, callbacks });
        Self { agent, formulas, exposed, inner_graph, actuators, abilities, faults, type_name }
            .completed(declared, &follows, &provided)
    }
}

/// An agent's state at one instant.
pub(crate) enum Captured {
    Memory(Box<dyn Any + Send>),
    Bytes(Vec<u8>),
}

/// All that the evaluator does to an agent. Callers guard against panics.
pub(crate) trait DynAgent: Any + Send {
    fn as_any(&self) -> &dyn Any;
    /// Asks for its declaration again. A plan keeps these only where they can be stepped in columns.
    fn step_formulas(&self) -> StepFormulas;
    fn as_any_mut(&mut self) -> &mut dyn Any;
    /// Each is an [`Offer`].
    fn offers(&self) -> &[Box<dyn Any + Send>];
    /// The offers, with the agent to apply them to.
    fn with_offers(&mut self) -> (&mut dyn Any, &[Box<dyn Any + Send>]);
    /// The field of an actuator that [has one](Actuator::has_field).
    fn field(&mut self, position: usize) -> &mut dyn Access;
    /// [Loads](Access::load) that field, with fewer dynamic calls.
    fn load(&mut self, position: usize, value: Option<&Value>, written: bool);
    /// [Stores](Access::store) it, likewise, and says whether the value is known to be valid.
    fn store(&mut self, position: usize, slot: &mut Value) -> bool;
    /// See [`DirectStep::take`].
    fn step_directly(
        &mut self,
        step: &mut DirectStep<'_>,
        ports: &PortLayout,
        environment: &mut dyn Environment,
    ) -> Result<StepOutcome, AgentError>;
    /// See [`DirectStep::take_bundle`]. It is the first member, and the `others` must be of its type.
    fn step_bundle(
        &mut self,
        others: &mut [Option<&mut dyn DynAgent>],
        step: &mut DirectStep<'_>,
        ports: &BundleLayout,
        environment: &mut dyn Environment,
        current: &AtomicUsize,
    ) -> Result<StepOutcome, AgentError>;
    /// See [`Declare::step_reals`]. Says whether it has taken the step.
    fn step_reals(&mut self, reals: &mut Reals<'_>) -> Result<bool, AgentError>;
    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError>;
    /// Runs the code of its equations.
    fn evaluate(&mut self, evaluation: &Evaluation<'_>, results: &mut [f64]) -> Result<(), AgentError>;
    /// Visits each state of that code.
    fn visit_states(&mut self, visit: &mut dyn FnMut(&mut f64));
    fn restart(&mut self, restart: &mut Restart<'_>) -> Result<(), AgentError>;
    fn start(&mut self, start: &Start<'_>) -> Result<(), AgentError>;
    fn fetch(&mut self, actuator: &str) -> Result<(), AgentError>;
    fn call(&mut self, hook: Hook, time: Time) -> Result<(), AgentError>;
    /// Captures the agent's state, and may reuse the memory of an `old` one.
    fn capture(&mut self, old: Option<Captured>) -> Result<Captured, AgentError>;
    fn save(&mut self) -> Result<Vec<u8>, AgentError>;
    fn restore(&mut self, state: &Captured) -> Result<(), AgentError>;
    /// The same with no copy, where that can be avoided. The `state` is then good only for its memory.
    fn restore_by_move(&mut self, state: &mut Captured) -> Result<(), AgentError>;
}

impl dyn DynAgent {
    pub(crate) fn is_offering<I: ?Sized + 'static>(&self) -> bool {
        self.offers().iter().any(|offer| offer.is::<Offer<I>>())
    }

    pub(crate) fn offered<I: ?Sized + 'static>(&mut self) -> Option<&mut I> {
        let (agent, offers) = self.with_offers();
        offers.iter().rev().find_map(|offer| offer.downcast_ref::<Offer<I>>())?(agent)
    }
}

struct Typed<A> {
    agent: A,
    callbacks: Callbacks<A>,
}

impl<A: Agent> DynAgent for Typed<A> {
    fn step_formulas(&self) -> StepFormulas {
        let mut d = Declare { step_formulas: Some(StepFormulas::default()), ..Declare::new() };
        self.agent.declare(&mut d);
        d.step_formulas.unwrap_or_default()
    }

    fn as_any(&self) -> &dyn Any {
        &self.agent
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        &mut self.agent
    }

    fn offers(&self) -> &[Box<dyn Any + Send>] {
        self.callbacks.offers()
    }

    fn with_offers(&mut self) -> (&mut dyn Any, &[Box<dyn Any + Send>]) {
        (&mut self.agent, self.callbacks.offers())
    }

    fn field(&mut self, position: usize) -> &mut dyn Access {
        self.callbacks.accessor(position).get(&mut self.agent, position)
    }

    fn load(&mut self, position: usize, value: Option<&Value>, written: bool) {
        self.callbacks.accessor(position).load(&mut self.agent, position, value, written);
    }

    fn store(&mut self, position: usize, slot: &mut Value) -> bool {
        self.callbacks.accessor(position).store(&mut self.agent, position, slot)
    }

    fn step_directly(
        &mut self,
        step: &mut DirectStep<'_>,
        ports: &PortLayout,
        environment: &mut dyn Environment,
    ) -> Result<StepOutcome, AgentError> {
        step.take(&mut self.agent, &self.callbacks, ports, environment)
    }

    fn step_bundle(
        &mut self,
        others: &mut [Option<&mut dyn DynAgent>],
        step: &mut DirectStep<'_>,
        ports: &BundleLayout,
        environment: &mut dyn Environment,
        current: &AtomicUsize,
    ) -> Result<StepOutcome, AgentError> {
        let mut agents = [const { None }; LARGEST_BUNDLE];
        let agents = &mut agents[..=others.len()];
        agents[0] = Some(&mut self.agent);
        for (agent, other) in agents[1..].iter_mut().zip(others) {
            let other = other.take().and_then(|other| (other as &mut dyn Any).downcast_mut::<Self>());
            *agent = Some(&mut other.expect("a bundle is of one type").agent);
        }
        step.take_bundle(agents, &self.callbacks, ports, environment, current)
    }

    fn step_reals(&mut self, reals: &mut Reals<'_>) -> Result<bool, AgentError> {
        self.callbacks.step_reals.map_or(Ok(false), |shortcut| shortcut(&mut self.agent, reals))
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        self.agent.advance(step)
    }

    fn evaluate(&mut self, evaluation: &Evaluation<'_>, results: &mut [f64]) -> Result<(), AgentError> {
        self.callbacks.equations().map_or(Ok(()), |code| code.evaluate(&mut self.agent, evaluation, results))
    }

    fn visit_states(&mut self, visit: &mut dyn FnMut(&mut f64)) {
        self.callbacks
            .equations()
            .and_then(|code| code.states.as_ref())
            .into_iter()
            .for_each(|states| states(&mut self.agent, visit));
    }

    fn restart(&mut self, restart: &mut Restart<'_>) -> Result<(), AgentError> {
        let callback = self.callbacks.equations().and_then(|code| code.restart.as_ref());
        callback.map_or(Ok(()), |callback| callback(&mut self.agent, restart))
    }

    fn start(&mut self, start: &Start<'_>) -> Result<(), AgentError> {
        let callback = self.callbacks.hooks.as_ref().and_then(|hooks| hooks.start.as_ref());
        callback.map_or(Ok(()), |callback| callback(&mut self.agent, start))
    }

    fn fetch(&mut self, actuator: &str) -> Result<(), AgentError> {
        let callback = self.callbacks.hooks.as_ref().and_then(|hooks| hooks.fetch.as_ref());
        callback.map_or(Ok(()), |callback| callback(&mut self.agent, actuator))
    }

    fn call(&mut self, hook: Hook, time: Time) -> Result<(), AgentError> {
        let callback = self.callbacks.hooks.as_ref().and_then(|hooks| hooks.timed[hook as usize].as_ref());
        callback.map_or(Ok(()), |callback| callback(&mut self.agent, time))
    }

    fn capture(&mut self, old: Option<Captured>) -> Result<Captured, AgentError> {
        let old = if let Some(Captured::Memory(old)) = old { Some(old) } else { None };
        match self.callbacks.rewinder() {
            Some(codec) => codec.take(&mut self.agent, old).map(Captured::Memory),
            None => self.save().map(Captured::Bytes),
        }
    }

    fn save(&mut self) -> Result<Vec<u8>, AgentError> {
        self.callbacks.saver().map_or(Ok(Vec::new()), |codec| codec.take(&mut self.agent, None))
    }

    fn restore(&mut self, state: &Captured) -> Result<(), AgentError> {
        match (state, self.callbacks.rewinder(), self.callbacks.saver()) {
            (Captured::Memory(state), Some(codec), _) => codec.put(&mut self.agent, &**state)?,
            (Captured::Bytes(bytes), _, Some(codec)) => codec.put(&mut self.agent, bytes)?,
            _ => {}
        }
        self.bind_fields();
        Ok(())
    }

    fn restore_by_move(&mut self, state: &mut Captured) -> Result<(), AgentError> {
        let earlier = match state {
            Captured::Memory(state) if self.callbacks.rewinds_by_clone() => state.downcast_mut(),
            _ => None,
        };
        let Some(earlier) = earlier else { return self.restore(state) };
        std::mem::swap(&mut self.agent, earlier);
        self.bind_fields();
        Ok(())
    }
}

impl<A> Typed<A> {
    /// Tells the ports their positions again, after the agent has been replaced.
    fn bind_fields(&mut self) {
        for (position, field) in self.callbacks.fields.iter().enumerate() {
            field.iter().for_each(|field| _ = field.get(&mut self.agent, position));
        }
    }
}

impl fmt::Debug for AnyAgent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnyAgent").field("type", &self.type_name).finish_non_exhaustive()
    }
}
