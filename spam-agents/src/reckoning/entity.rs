//! Extrapolating entities, and telling when that has gone too far wrong.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::names::suggest;
use spam_core::{AgentError, Clock, Handle, Simulation, Time, Type, Value};

use crate::network::{Frame, encoded_size, frames};
use crate::saved;

/// The most bytes of a state, so that one fits in any packet.
const MAX_STATE_BYTES: usize = 700;

/// Which entities are dead-reckoned, and how closely.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Reckoning {
    /// The same for every host.
    pub entities: Vec<Entity>,
    /// An owner sends a state when its entity is further than this from where the others take it to be.
    pub threshold: f64,
    /// An owner also sends a state this long after the last, in case that was lost.
    pub refresh: Time,
}

/// Something in a world that one host controls, by the names of its actuators.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Entity {
    owner: Arc<str>,
    position: String,
    velocity: Option<String>,
    #[serde(default)]
    also: Vec<String>,
}

/// An entity's position, then its velocity if it has one, then the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct EntityState {
    entity: usize,
    frame: Frame,
    values: Vec<Value>,
}

pub(crate) struct Reckoner {
    me: Arc<str>,
    clock: Clock,
    settings: Reckoning,
    /// By entity, in the order of a state's values.
    handles: Vec<Vec<Handle>>,
    /// By entity: the last that was sent or received.
    pub(crate) states: Vec<EntityState>,
    /// Whether the peers may have missed every state sent so far.
    pub(crate) must_resend: bool,
    faults: Vec<(String, String)>,
}

impl Reckoning {
    /// The host that owns each of the entities.
    pub fn owners(&self) -> impl Iterator<Item = &str> {
        self.entities.iter().map(|entity| &*entity.owner)
    }
}

impl Default for Reckoning {
    fn default() -> Self {
        Self { entities: Vec::new(), threshold: 0.1, refresh: Time::from_secs(1) }
    }
}

impl Entity {
    /// An entity that stays where it was last seen. The position is a real or a vector.
    pub fn new(owner: &str, position: impl Into<String>) -> Self {
        Self { owner: owner.into(), position: position.into(), velocity: None, also: Vec::new() }
    }

    /// Has it go on in a straight line.
    pub fn velocity(self, velocity: impl Into<String>) -> Self {
        Self { velocity: Some(velocity.into()), ..self }
    }

    /// Adds an actuator that is part of its state, and any change of which is sent.
    pub fn also(mut self, actuator: impl Into<String>) -> Self {
        self.also.push(actuator.into());
        self
    }

    /// The entity's actuators, each with the name of the setting that names it.
    fn actuators(&self) -> impl Iterator<Item = (String, &String)> {
        let also = self.also.iter().enumerate().map(|(index, name)| (format!("also.{index}"), name));
        [("position".into(), &self.position)]
            .into_iter()
            .chain(self.velocity.iter().map(|name| ("velocity".into(), name)))
            .chain(also)
    }
}

impl Reckoner {
    pub(crate) fn new(me: &str, world: &Simulation, settings: Reckoning) -> Self {
        let (mut faults, mut handles, mut states) = (Vec::new(), Vec::new(), Vec::new());
        for (index, entity) in settings.entities.iter().enumerate() {
            let (mut found, mut values) = (Vec::new(), Vec::<Value>::new());
            for (field, name) in entity.actuators() {
                match look_up(world, name, (!field.starts_with("also")).then(|| values.first().map(Value::ty))) {
                    Ok((handle, initial)) => {
                        found.push(handle);
                        values.push(initial);
                    }
                    Err(cause) => {
                        faults.push((format!("entities.{index}.{field}"), cause));
                        values.push(Value::default());
                    }
                }
            }
            handles.push(found);
            states.push(EntityState { entity: index, frame: 0, values });
        }
        faults.extend(
            (!(0.0..).contains(&settings.threshold)).then(|| ("threshold".into(), "it must be zero or more".into())),
        );
        faults.extend((settings.refresh <= Time::ZERO).then(|| ("refresh".into(), "it must be above zero".into())));
        Self { me: me.into(), clock: world.clock(), settings, handles, states, must_resend: false, faults }
    }

    /// Each bad parameter by its path, with the cause.
    pub(crate) fn faults(&self) -> impl Iterator<Item = &(String, String)> {
        self.faults.iter()
    }

    /// All hosts have the same world, so they know its first states without a packet.
    pub(crate) fn start(&mut self, world: &mut Simulation) -> Result<(), AgentError> {
        self.states = (0..self.handles.len()).map(|entity| self.actual(world, entity, 0)).collect::<Result<_, _>>()?;
        Ok(())
    }

    pub(crate) fn load(&mut self, states: Vec<EntityState>) -> Result<(), AgentError> {
        let fits = |(new, old): (&EntityState, &EntityState)| {
            new.entity == old.entity && saved::are_like(&new.values, &old.values)
        };
        saved::require(states.len() == self.states.len() && states.iter().zip(&self.states).all(fits))?;
        self.states = states;
        Ok(())
    }

    /// The new states of this host's own entities, for a world that is at `frame`.
    pub(crate) fn due(&mut self, world: &mut Simulation, frame: Frame) -> Result<Vec<EntityState>, AgentError> {
        let (mut due, must_resend) = (Vec::new(), std::mem::take(&mut self.must_resend));
        for (index, entity) in self.settings.entities.iter().enumerate().filter(|(_, entity)| entity.owner == self.me) {
            let (actual, last_sent) = (self.actual(world, index, frame)?, &self.states[index]);
            let predicted = self.position(last_sent, frame);
            let squares =
                predicted.components().iter().zip(actual.values[0].components()).map(|(a, b)| (a - b) * (a - b));
            let rest = actual.values.len() - entity.also.len();
            if must_resend
                || squares.sum::<f64>().sqrt() > self.settings.threshold
                || actual.values[rest..] != last_sent.values[rest..]
                || frame >= last_sent.frame + frames(self.clock, self.settings.refresh)
            {
                if encoded_size(&actual) > MAX_STATE_BYTES {
                    let name = &entity.position;
                    return Err(AgentError::new(format_args!(
                        "the state of `{name}` has more than {MAX_STATE_BYTES} bytes"
                    )));
                }
                due.push(actual.clone());
                self.states[index] = actual;
            }
        }
        Ok(due)
    }

    /// Whether a host could have sent this state in frame `sent`.
    pub(crate) fn admits(&self, from: &str, state: &EntityState, sent: Frame) -> bool {
        let Some((entity, known)) = self.settings.entities.get(state.entity).zip(self.states.get(state.entity)) else {
            return false;
        };
        *entity.owner == *from
            && state.frame <= sent + 1
            && saved::are_like(&state.values, &known.values)
            && state.values.iter().all(Value::is_finite)
    }

    /// Stores an [admitted](Self::admits) state, unless a later state is known.
    pub(crate) fn receive(&mut self, state: EntityState) {
        if let Some(known) = self.states.get_mut(state.entity).filter(|known| known.frame < state.frame) {
            *known = state;
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.settings.entities.iter().map(|entity| entity.position.as_str())
    }

    /// Where each entity is taken to be.
    pub(crate) fn positions(&self, frame: Frame) -> impl Iterator<Item = Value> {
        self.states.iter().map(move |state| self.position(state, frame))
    }

    /// What the actuators of the other hosts' entities are taken to be.
    pub(crate) fn predictions(&self, frame: Frame) -> impl Iterator<Item = (Handle, Value)> {
        let others = self.states.iter().filter(|state| self.settings.entities[state.entity].owner != self.me);
        others.flat_map(move |state| {
            let values = [self.position(state, frame)].into_iter().chain(state.values[1..].iter().cloned());
            self.handles[state.entity].iter().copied().zip(values)
        })
    }

    fn position(&self, state: &EntityState, frame: Frame) -> Value {
        let mut position = state.values[0].clone();
        let seconds = (self.clock.cycle_start(frame) - self.clock.cycle_start(state.frame)).as_secs_f64();
        let velocity =
            self.settings.entities[state.entity].velocity.as_ref().map_or(&[][..], |_| state.values[1].components());
        position.components_mut().iter_mut().zip(velocity).for_each(|(x, v)| *x += v * seconds);
        position
    }

    fn actual(&self, world: &mut Simulation, entity: usize, frame: Frame) -> Result<EntityState, AgentError> {
        let values = self.handles[entity].iter().map(|&handle| world.read(handle)).collect::<Result<_, _>>()?;
        Ok(EntityState { entity, frame, values })
    }
}

/// An actuator's handle and declared value. `moves` is `Some` for a position or a velocity, which must be a real or a
/// vector. For a velocity it holds the position's type.
fn look_up(world: &Simulation, name: &str, moves: Option<Option<Type>>) -> Result<(Handle, Value), String> {
    let names: Vec<_> = world.actuators().filter_map(|handle| Some(world.describe(handle).ok()?.0)).collect();
    let handle = world.handle(name).map_err(|_| {
        let help = suggest(name, names.iter().copied()).map(|help| format!("; {help}"));
        format!("the world has no actuator `{name}`{}", help.unwrap_or_default())
    })?;
    let (_, actuator) = world.describe(handle).map_err(|error| error.to_string())?;
    match (moves, actuator.ty()) {
        _ if actuator.carries_events() => Err(format!("`{name}` carries events, and has no state")),
        (Some(Some(wanted)), ty) if wanted != *ty => {
            Err(format!("`{name}` must be of type {wanted}, as the position is"))
        }
        (None, _) | (_, Type::Real | Type::Vector(_)) => Ok((handle, actuator.initial().clone())),
        _ => Err(format!("`{name}` must be a real or a vector")),
    }
}
