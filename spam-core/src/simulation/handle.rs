//! Reading and writing actuators from outside the graph.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::{Simulation, Status};
use crate::agent::{Actuator, Role};
use crate::course::Event;
use crate::error::{Error, guarded};
use crate::execute::Arrival;
use crate::plan::{ActuatorId, StewardPlan, Vertex};
use crate::steward::Outsider;
use crate::time::Time;
use crate::value::{Data, Type, Value, check, checked};

/// An actuator whose name and type have been looked up, for use in every cycle.
///
/// It serves the simulation that made it, and any other that was built from the same graph.
#[derive(Debug)]
pub struct Handle<T = Value> {
    pub(super) id: ActuatorId,
    fingerprint: u64,
    data: PhantomData<fn(T) -> T>,
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.fingerprint) == (other.id, other.fingerprint)
    }
}

impl<T> Eq for Handle<T> {}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.id.index().hash(hasher);
    }
}

/// Actuators.
impl Simulation {
    /// Looks up an actuator, such as `pendulum.angle1`. A `Handle<Value>` fits any.
    pub fn handle<T: Data>(&self, actuator: &str) -> Result<Handle<T>, Error> {
        let id = self
            .plan()
            .find_actuator(actuator)
            .ok_or_else(|| Error::refusal(self.plan().unknown_actuator(actuator)))?;
        let ty = &self.plan().stewards[id].actuator.ty();
        if !matches!(ty, Type::Custom(_)) && T::from_value(&ty.sample()).is_none() {
            return Err(other_type::<T>(actuator, ty));
        }
        Ok(self.handle_of(id))
    }

    /// Every actuator.
    pub fn actuators(&self) -> impl Iterator<Item = Handle> {
        ActuatorId::all(self.plan().stewards.len()).map(|id| self.handle_of(id))
    }

    /// The actuators that the graph [records](crate::Graph::record), in order. A cycle is
    /// committed only if all of them have a value.
    pub fn recorded(&self) -> impl Iterator<Item = Handle> {
        self.plan().recorded.iter().map(|&id| self.handle_of(id))
    }

    /// An actuator's full name and its terms.
    pub fn describe<T>(&self, handle: Handle<T>) -> Result<(&str, &Actuator), Error> {
        self.steward(handle).map(|steward| (&*steward.name, &steward.actuator))
    }

    /// The value at the settled instant. For events, a `Handle<Value>` gives their number in the last cycle.
    ///
    /// An [optional](crate::Terms::optional) output that the graph does not use has none while its agent is in mid-step.
    pub fn read<T: Data>(&mut self, handle: Handle<T>) -> Result<T, Error> {
        let is_on_demand = self.steward(handle)?.is_on_demand();
        self.settle()?;
        let value = match self.evaluator.known_value(self.whole.plan(), handle.id) {
            _ if is_on_demand => self.demand(handle.id)?.get(),
            Some(value) => value.get(),
            None => self.evaluate(|evaluator, cx| evaluator.state.signals.committed(cx, handle.id))?.get(),
        };
        let steward = &self.plan().stewards[handle.id];
        value.ok_or_else(|| other_type::<T>(&steward.name, steward.actuator.ty()))
    }

    /// [`read`](Self::read) into a `value` that exists already, which is quicker where there are many to read.
    #[inline]
    pub fn read_into(&mut self, handle: Handle, value: &mut Value) -> Result<(), Error> {
        let is_known = matches!(self.status, Status::Settled) && !self.steward(handle)?.is_on_demand();
        match is_known.then(|| self.evaluator.known_value(self.whole.plan(), handle.id)).flatten() {
            Some(known) => value.clone_from(known),
            None => *value = self.read(handle)?,
        }
        Ok(())
    }

    /// [`read`](Self::read) by name. It looks the name up on each call.
    pub fn get<T: Data>(&mut self, actuator: &str) -> Result<T, Error> {
        self.read(self.handle(actuator)?)
    }

    /// The events that an output has had in the last cycle, with those of its very end.
    pub fn events<T: Data>(&mut self, handle: Handle<T>) -> Result<impl Iterator<Item = Event<T>>, Error> {
        self.settle()?;
        let steward = self.steward(handle)?;
        if !steward.actuator.carries_events() || steward.actuator.role() != Role::Output {
            return Err(Error::refusal(format_args!("`{}` is not an output of events", steward.name)));
        }
        let events = self.evaluator.state.signals.caches[handle.id].course.counted.iter();
        Ok(events.filter_map(|event| Some(Event { time: event.time, value: event.value.get()? })))
    }

    /// Writes as the [application](Outsider::Application), from this instant until it is released.
    pub fn write<T: Data>(&mut self, handle: Handle<T>, value: T) -> Result<(), Error> {
        self.write_as(&Outsider::Application, handle, value)
    }

    /// Writes as any outsider, from this instant until it is released.
    pub fn write_as<T: Data>(&mut self, writer: &Outsider, handle: Handle<T>, value: T) -> Result<(), Error> {
        let (steward, value) = (self.steward(handle)?, value.to_value());
        let fault = match steward.actuator.role() {
            _ if steward.actuator.carries_events() => Some("carries events, which are sent and not written"),
            Role::Output if *writer != Outsider::Override => Some("is an output, which only an override can write"),
            _ => None,
        };
        self.admit(handle, &value, fault)?;
        if self.evaluator.state.signals.stewards[handle.id].write(writer, value, self.time) {
            self.note_write(handle.id);
        }
        self.note_outside_write();
        Ok(())
    }

    /// Ends an outsider's write. What was written has its effect first, so a write and a release
    /// at one instant set a value that is kept, or a state. An agent with a fixed step sees it only on its grid.
    pub fn release<T>(&mut self, writer: &Outsider, handle: Handle<T>) -> Result<(), Error> {
        self.check_in_step(Vertex::Written(handle.id), &self.steward(handle)?.name)?;
        self.settle()?;
        let is_open =
            self.evaluator.state.signals.stewards[handle.id].extra.outside.iter().any(|(open, _)| open == writer);
        if let Some(system) = self.plan().integrator_of(handle.id).filter(|_| is_open) {
            self.evaluate(|evaluator, cx| {
                evaluator.blocks.system(system).take_up(&mut evaluator.state, cx, handle.id)
            })?;
        }
        if self.evaluator.state.signals.stewards[handle.id].release(writer).is_some() {
            self.note_write(handle.id);
            self.note_outside_write();
        }
        Ok(())
    }

    /// Sends an event to an input. One of the past is delivered at once, with its timestamp.
    pub fn send<T: Data>(&mut self, handle: Handle<T>, time: Time, value: T) -> Result<(), Error> {
        let (actuator, value) = (&self.steward(handle)?.actuator, value.to_value());
        self.admit(
            handle,
            &value,
            (!actuator.carries_events() || actuator.role() != Role::Input).then_some("is not an input of events"),
        )?;
        self.evaluator.state.signals.post_event(self.whole.plan(), handle.id, Event { time, value }, Arrival::OnTime);
        self.evaluator.wake(handle.id);
        Ok(())
    }

    /// Asks an agent for an output that is not kept up to date. This leaves no trace in the run.
    pub(super) fn demand(&mut self, id: ActuatorId) -> Result<Value, Error> {
        let (plan, evaluator) = (self.whole.plan(), &mut self.evaluator);
        let StewardPlan { name, actuator, .. } = &plan.stewards[id];
        let (agent, position) = plan.stewards[id].owner().expect("an output has an agent");
        evaluator.blocks.write_back_agent(&mut evaluator.state, plan, agent)?;
        if let Some(value) = evaluator.state.signals.stewards[id].overridden().filter(|_| !actuator.is_proxy()) {
            return Ok(value.clone());
        }
        if plan.agents[agent].advances() && evaluator.state.signals.progress[agent].reached != self.time {
            let cause =
                format!("`{name}` is not used in the graph, and its agent is in mid-step; record it to read it now");
            return Err(Error::refusal(cause));
        }
        let (instance, mut value) = (&mut evaluator.state.agents.instances[agent].agent, actuator.initial.clone());
        let fetched = guarded(|| instance.fetch(actuator.name()).map(|()| instance.field(position).store(&mut value)));
        fetched.and_then(|()| checked(value, actuator.ty())).map_err(|cause| plan.stewards[id].blame(cause, self.time))
    }

    fn admit<T>(&self, handle: Handle<T>, value: &Value, fault: Option<&str>) -> Result<(), Error> {
        let StewardPlan { name, actuator, .. } = self.steward(handle)?;
        self.check_in_step(Vertex::Written(handle.id), name)?;
        fault.map_or(Ok(()), |fault| Err(Error::refusal(format_args!("`{name}` {fault}"))))?;
        check(value, actuator.ty()).map_err(|cause| Error::refusal(format_args!("`{name}` refuses the write: {cause}")))
    }

    fn handle_of<T>(&self, id: ActuatorId) -> Handle<T> {
        Handle { id, fingerprint: self.plan().fingerprint, data: PhantomData }
    }

    #[inline]
    pub(super) fn steward<T>(&self, handle: Handle<T>) -> Result<&StewardPlan, Error> {
        let steward =
            self.plan().stewards.get(handle.id.index()).filter(|_| handle.fingerprint == self.plan().fingerprint);
        steward.ok_or_else(|| Error::refusal("the handle belongs to another graph"))
    }
}

fn other_type<T>(actuator: &str, ty: &Type) -> Error {
    Error::refusal(format_args!("`{actuator}` is of type {ty}, which is not a `{}`", std::any::type_name::<T>()))
}
