//! Dead reckoning, the baseline that timewarp improves on (Mauve's §2).
//!
//! Each [`DeadReckoning`] host runs its own copy of a world. A [`Reckoning`] lists the [`Entity`]s in that, each with
//! the host that owns it. The owner sends an entity's state when it strays from a straight line, and the others extrapolate.
//!
//! ```
//! use spam_agents::reckoning::Entity;
//! use spam_agents::{DeadReckoning, DeadReckoningSettings, Variable};
//! use spam_core::{Clock, Graph, Period};
//!
//! let mut world = Graph::new(Clock::new(Period::hertz(60)));
//! world.agent("car", Variable::new(0.0));
//! let mut settings = DeadReckoningSettings::default();
//! settings.reckoning.entities.push(Entity::new("a", "car.value"));
//! let host = DeadReckoning::new("a", world.build()?, settings);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod entity;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Declare, Outsider, Simulation, Step, Time};

use crate::nested::Nested;
use crate::network::{
    Address, Admission, Card, Frame, Host, Packet, PacketError, Protocol, Socket, Turn, frames, identity,
};
use crate::saved;
pub use entity::{Entity, Reckoning};
pub(crate) use entity::{EntityState, Reckoner};

/// A state from further ahead than this is dropped, since it would hide all that follow it.
const MAX_LEAD: Time = Time::from_secs(3);

/// One host of a world that is shared by dead reckoning. Its actuators are the world's.
///
/// What is written to it acts on its own copy at once, and is not sent. It sends the state of an
/// entity that it owns when that strays from a straight line. The other hosts' entities are
/// overridden with their last states, extrapolated. So hosts come to agree on where things are,
/// but not on what has happened.
pub struct DeadReckoning {
    address: Address,
    protocol: Protocol,
    world: Nested,
    reckoner: Reckoner,
    socket: Socket,
    is_subscribed: bool,
}

/// How a [`DeadReckoning`] host behaves.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DeadReckoningSettings {
    /// Hosts share a world if they have the same group, which is their topic on the network.
    #[serde(default)]
    pub group: String,
    /// Its entities, and when their states are sent.
    pub reckoning: Reckoning,
}

#[derive(Serialize, Deserialize)]
struct Message {
    from: Arc<str>,
    sent: Frame,
    state: EntityState,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    identities: BTreeSet<u32>,
    world: Vec<u8>,
    states: Vec<EntityState>,
    socket: Socket,
    is_subscribed: bool,
}

impl DeadReckoning {
    /// The host `name` of a `world`.
    pub fn new(name: &str, mut world: Simulation, settings: DeadReckoningSettings) -> Self {
        world.nest();
        Self {
            address: Address::new(name, &settings.group),
            protocol: Protocol::new(*b"DR", 1),
            reckoner: Reckoner::new(name, &world, settings.reckoning),
            world: Nested::new(world, Time::ZERO),
            socket: Socket::default(),
            is_subscribed: false,
        }
    }

    /// Its copy of the world.
    pub fn world(&self) -> &Simulation {
        self.world.inner()
    }

    fn start(&mut self) -> Result<(), AgentError> {
        self.protocol.world = identity(&mut self.world.inner)?;
        self.reckoner.start(&mut self.world.inner)
    }

    fn save(&mut self) -> Result<Vec<u8>, AgentError> {
        Ok(postcard::to_stdvec(&Saved {
            identities: self.protocol.identities(),
            world: self.world.inner.save()?,
            states: self.reckoner.states.clone(),
            socket: self.socket.clone(),
            is_subscribed: self.is_subscribed,
        })?)
    }

    fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let Saved { identities, world, states, socket, is_subscribed } = saved::read(bytes)?;
        self.reckoner.load(states)?;
        (self.protocol.inherited, self.socket, self.is_subscribed) = (identities, socket, is_subscribed);
        self.world.load(&world)
    }

    fn read(&mut self, now: Frame) -> Result<(), AgentError> {
        let latest = now + frames(self.world.inner.clock(), MAX_LEAD);
        self.socket.read(|packet, _| match self.protocol.decode(packet.bytes()) {
            Ok(Message { from, sent, state }) if sent <= latest && self.reckoner.admits(&from, &state, sent) => {
                self.reckoner.receive(state);
                Ok(true)
            }
            Ok(_) | Err(PacketError::Malformed | PacketError::Foreign { .. }) => Ok(false),
        })
    }

    fn override_remote_entities(&mut self, frame: Frame) -> Result<(), AgentError> {
        let world = &mut self.world.inner;
        Ok(self
            .reckoner
            .predictions(frame)
            .try_for_each(|(handle, value)| world.write_as(&Outsider::Override, handle, value))?)
    }
}

impl Agent for DeadReckoning {
    fn declare(&self, d: &mut Declare<Self>) {
        self.reckoner.faults().for_each(|(field, cause)| d.refuse(format!("reckoning.{field}"), cause));
        self.address.faults().for_each(|(field, cause)| d.refuse(field, cause));
        self.world.declare_in(d, false, |this| &mut this.world);
        d.fixed_step_through(self.world().clock().step(), self.world().clock().start());
        Socket::declare(d, |this| &mut this.socket);
        d.offer::<dyn Host>(|this| this);
        d.on_start(|this, start| this.start().and_then(|()| this.world.start(start)));
        if self.world.inner.unable_to_save().next().is_none() {
            d.save_with(Self::save, Self::load);
        }
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let Some(now) = self.world.inner.clock().cycle_at(step.start()) else { return Ok(()) };
        if !std::mem::replace(&mut self.is_subscribed, true) {
            self.socket.subscribe(step.start(), &self.address.group);
        }
        self.read(now)?;
        self.override_remote_entities(now)?;
        self.world.advance(step)?;
        self.override_remote_entities(now + 1)?;
        for state in self.reckoner.due(&mut self.world.inner, now + 1)? {
            let bytes = self.protocol.encode(true, &Message { from: self.address.me.clone(), sent: now, state });
            self.socket.publish(step.start(), Packet::new(self.address.group.clone(), bytes));
        }
        self.world.read()
    }
}

impl Host for DeadReckoning {
    fn card(&self) -> Card {
        self.protocol.card(&self.address.group)
    }

    fn socket(&mut self) -> &mut Socket {
        &mut self.socket
    }

    /// The host owns its copy of the world, so it keeps the copy and runs it while its process catches up.
    fn admit(&mut self, admission: &Admission, _: &mut Turn) -> Result<(), AgentError> {
        self.reckoner.must_resend = matches!(admission, Admission::Late | Admission::CaughtUp);
        Ok(())
    }
}

impl fmt::Debug for DeadReckoning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeadReckoning")
            .field("name", &self.address.me)
            .field("group", &self.address.group)
            .finish_non_exhaustive()
    }
}
