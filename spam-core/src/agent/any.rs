//! An agent whose type is erased.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;

use super::callbacks::{Callbacks, Offer};
use super::dynamics::{Evaluation, Exposed, Restart};
use super::exposure::complete_equations;
use super::{
    Abilities, Access, Actuator, Agent, Declare, DirectStep, Environment, Formulas, Hook, Origin, Pace, PortLayout,
    Pulses, Role, Start, Step, StepOutcome,
};

use super::StepFormulas;
use crate::error::{AgentError, guarded};
use crate::names::suggest;
use crate::time::Time;
use crate::value::{Value, check};

/// An agent of any type, with what it has declared. Make one with `into()`.
pub struct AnyAgent {
    pub(crate) agent: Box<dyn DynAgent>,
    pub(crate) formulas: Option<Box<Formulas>>,
    pub(crate) exposed: Option<Box<Exposed>>,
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
    fn from(mut agent: A) -> Self {
        let mut d = Declare::new();
        let declared = guarded(|| {
            agent.declare(&mut d);
            complete(&mut d, &mut agent)?;
            complete_equations(&mut d, &mut agent)
        });
        // After a refused parameter, other faults are only its consequences.
        if d.faults.is_empty() {
            d.faults.extend(declared.err());
        }
        let Declare { actuators, callbacks, abilities, faults, formulas, exposed, .. } = d;
        let exposed = exposed.filter(|_| faults.is_empty());
        let formulas =
            formulas.filter(|it| matches!(abilities.pace, Pace::Fixed(..) | Pace::Even) && it.fit(&actuators));
        // A copy has no spare capacity. Shrinking in place would fragment the heap, with a small hole beside each
        // agent.
        let actuators = actuators.to_vec();
        let saves = abilities.pace == Pace::Stateless || callbacks.saver().is_some();
        let hooks = callbacks.hooks.as_ref().map(|it| it.timed.each_ref().map(Option::is_some)).unwrap_or_default();
        let has_hooks = hooks.contains(&true) || callbacks.hooks.as_ref().is_some_and(|it| it.fetch.is_some());
        let rewinds = (saves || callbacks.rewinder().is_some()) && !abilities.never_rewinds;
        let keeps_pulses = matches!(abilities.pace, Pace::Fixed(..) | Pace::Even)
            && actuators.iter().any(|it| it.pulses() != Pulses::Missed);
        let abilities = Abilities { saves, hooks, has_hooks, rewinds, keeps_pulses, ..abilities };
        let type_name = std::any::type_name::<A>();
        Self { agent: Box::new(Typed { agent, callbacks }), formulas, exposed, actuators, abilities, faults, type_name }
    }
}

/// Fills in what needs the whole declaration: the fields' types, and the positions that each actuator follows.
fn complete<A>(d: &mut Declare<A>, agent: &mut A) -> Result<(), AgentError> {
    let mut positions = HashMap::new();
    for (position, (actuator, field)) in d.actuators.iter_mut().zip(&d.callbacks.fields).enumerate() {
        let Actuator { initial, profile } = actuator;
        if positions.insert(profile.name.clone(), position).is_some() {
            return Err(AgentError::new(format_args!("it declares `{}` twice", profile.name)));
        }
        if let Some(field) = field.as_ref().map(|field| field.get(agent, position)) {
            let profile = &mut **profile;
            field.store(initial);
            if let Some(sample) = profile.sample.take().filter(|_| field.carries_events()) {
                *initial = sample;
            }
            profile.is_proxy = profile.role == Role::State && field.takes_claims();
            (profile.ty, profile.events, profile.has_field) = (initial.ty(), field.carries_events(), true);
            d.abilities.has_input_ports |= field.has_course() && profile.role != Role::Output;
            d.abilities.has_output_ports |= field.has_course() && profile.role != Role::Input;
            profile.continuous |= field.has_course() && profile.ty.is_continuous() && !profile.is_held;
        }
    }
    for (position, names) in d.follows.iter().enumerate() {
        let find = |name: &String| {
            let help = || suggest(name, d.actuators.iter().map(Actuator::name)).unwrap_or_default();
            positions.get(name).copied().ok_or_else(|| format!("follows `{name}`, which is not declared; {}", help()))
        };
        let follows = names.iter().map(find).collect::<Result<_, _>>();
        let completed = follows.and_then(|follows| relate(&mut d.actuators, position, follows));
        completed.map_err(|cause| AgentError::new(format_args!("its `{}` {cause}", d.actuators[position].name())))?;
    }
    Ok(())
}

fn relate(actuators: &mut [Actuator], position: usize, follows: Vec<usize>) -> Result<(), String> {
    let (this, followed) = (&*actuators[position].profile, || follows.iter().map(|&other| &actuators[other]));
    let fault = match &this.origin {
        _ if this.events && this.role == Role::State => "carries events, so it must be an input or an output",
        _ if this.is_optional && (this.events || (this.role == Role::State && !this.is_proxy) || !this.has_field) => {
            "is optional, so it must be an input, an output or a proxy with a field, and carry no events"
        }
        _ if this.pulses != Pulses::Missed && (this.events || this.role == Role::Output) => {
            "keeps pulses, so it must be written, and carry no events"
        }
        _ if this.pulses == Pulses::Integrated && !(this.ty.is_linear() && this.role == Role::Input) => {
            "keeps its impulse, so it must be an input that is a real, a vector or a matrix"
        }
        _ if this.continuous && !this.ty.is_continuous() => "is of a type that cannot be continuous",
        _ if !follows.is_empty() && (this.events || followed().any(Actuator::carries_events)) => "cannot follow events",
        Origin::Derived(_) if follows.iter().any(|&other| other >= position) => "must come after what it derives from",
        Origin::Track if followed().any(|other| !other.is_loaded()) => "can only follow inputs and states",
        Origin::Steward | Origin::Curve(_) if !follows.is_empty() => {
            "is not a field of the agent, so it follows nothing"
        }
        _ => "",
    };
    if !fault.is_empty() {
        return Err(fault.into());
    }
    if let Origin::Derived(function) = &this.origin {
        let types: Vec<_> = followed().map(|other| other.ty().clone()).collect();
        let ty = function.output_type(&types).map_err(|cause| format!("cannot be derived: {cause}"))?;
        let sample = actuators[position].profile.sample.take().filter(|sample| sample.is(&ty));
        (actuators[position].initial, actuators[position].profile.ty) = (sample.unwrap_or_else(|| ty.sample()), ty);
    }
    let this = &mut actuators[position];
    this.profile.follows = follows;
    if this.editor().is_some_and(|editor| !editor.fits(this.ty())) {
        return Err(format!("has an editor that does not fit type {}", this.ty()));
    }
    check(&this.initial, this.ty()).map_err(|cause| format!("cannot start: {cause}"))
}

/// An agent's state at one instant.
pub(crate) enum Captured {
    Memory(Box<dyn Any + Send>),
    Bytes(Vec<u8>),
}

/// All that the evaluator does to an agent. Callers guard against panics.
pub(crate) trait DynAgent: Send {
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
        ports: PortLayout<'_>,
        environment: &mut dyn Environment,
    ) -> Result<StepOutcome, AgentError>;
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
        ports: PortLayout<'_>,
        environment: &mut dyn Environment,
    ) -> Result<StepOutcome, AgentError> {
        step.take(&mut self.agent, &self.callbacks, ports, environment)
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
        for (position, field) in self.callbacks.fields.iter().enumerate() {
            field.iter().for_each(|field| _ = field.get(&mut self.agent, position));
        }
        Ok(())
    }
}

impl fmt::Debug for AnyAgent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnyAgent").field("type", &self.type_name).finish_non_exhaustive()
    }
}
