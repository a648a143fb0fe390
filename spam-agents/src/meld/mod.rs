//! Avatars that run as pilots on one host and as drones on others, by Shi, Badler and Greenwald's MELD.
//!
//! A [`Cast`] says what there is. Each kind of avatar has a [`Behaviour`], made of [`PatNet`]s. A [`Meld`] agent
//! is one host: it runs the pilots that the cast gives it, and a drone of each avatar that it watches.
//!
//! ```
//! use spam_agents::meld::{Avatar, Behaviour, Cast, Next, NetNode, PatNet};
//! use spam_agents::network::connect;
//! use spam_agents::{Meld, MeldSettings, SimulatedNetwork};
//! use spam_core::{Clock, Graph, Period, Time};
//!
//! let walk = NetNode::new(Next::Random(vec!["walk".into(), "rest".into()])).each("x", "x + speed * dt");
//! let rest = NetNode::new(Next::To("walk".into())).lasts(Time::from_millis(200));
//! let manager = PatNet::new("walk").node("walk", walk).node("rest", rest);
//! let walker = Behaviour::default().pose("x", 0.0).input("speed", 1.0).net("manager", manager);
//! let cast = Cast::new(Period::hertz(30)).kind("walker", walker).avatar("ann", Avatar::new("walker", "a"));
//!
//! let mut graph = Graph::new(Clock::new(Period::hertz(30)));
//! graph.agent("net", SimulatedNetwork::default().hosts(["a", "b"]).latency(Time::from_millis(80)));
//! for name in ["a", "b"] {
//!     graph.agent(name, Meld::new(name, &cast, MeldSettings::default()));
//!     connect(&mut graph, name, "net");
//! }
//!
//! let mut simulation = graph.build()?;
//! simulation.advance_to(Time::from_secs(1))?;
//! simulation.write(simulation.handle("a.ann.speed")?, 3.0)?;
//! simulation.advance_to(Time::from_secs(2))?;
//! assert_eq!(simulation.get::<f64>("b.ann.x")?, simulation.get::<f64>("a.ann.x")?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cast;
mod checkpoint;
mod coherence;
mod compiled;
mod crowds;
mod drawing;
mod drone;
mod host;
mod interest;
mod lifecycle;
mod message;
mod offset;
mod peer;
mod piloting;
mod pilots;
mod ports;
mod process;
mod reliable_stream;
mod settings;
mod sharing;
mod sighting;
mod trajectory;
mod transport;
mod variables;
mod watching;

use std::fmt;

use spam_core::names::suggest;
use spam_core::{Agent, AgentError, Data, Declare, Severity, Step, Time};

use crate::network::{self, digest};
use crate::{Flaw, saved};
pub use cast::{
    Avatar, Behaviour, Cast, Expression, Figure, Level, Mapping, Monitor, NetNode, Next, PatNet, Sense, Shared, Update,
};
pub use checkpoint::DroneStage;
use compiled::CompiledCast;
use crowds::Views;
use host::{FrameOutput, Host, HostState};
use ports::Ports;
use process::Input;
pub use settings::{MeldSettings, Region};
pub use sighting::Sighting;

/// One host of a [`Cast`]. See [the module](self) for an example.
///
/// Each avatar that is not in a crowd has actuators: its pose as `NAME.VARIABLE`, and its inputs and triggers, which any host can write.
#[must_use]
pub struct Meld {
    settings: MeldSettings,
    flaws: Vec<Flaw>,
    host: Host,
    ports: Ports,
    views: Views,
    /// When the scene started.
    start: Time,
    /// When its latest frame started.
    last_step: Time,
}

impl Meld {
    /// The host `name`.
    pub fn new(name: &str, cast: &Cast, settings: MeldSettings) -> Self {
        let (compiled, mut flaws) = CompiledCast::compile(cast);
        flaws.retain(|flaw| flaw.severity == Severity::Error);
        let (config, ports) = (settings.config(name, compiled.clock), Ports::new(&compiled, &settings));
        let views = Views::new(&compiled, &settings.crowds);
        let (protocol, engine) = (message::protocol(), Default::default());
        let host = Host {
            compiled: compiled.into(),
            config,
            protocol,
            engine,
            state: HostState::default(),
            output: FrameOutput::default(),
        };
        Self { settings, flaws, host, ports, views, start: Time::ZERO, last_step: Time::ZERO }.edition(0)
    }

    /// Tells this world from others with an equal cast but other Rust code. Only hosts of one edition talk to each
    /// other.
    #[doc(alias = "model version")]
    pub fn edition(mut self, edition: u64) -> Self {
        let identity =
            [env!("CARGO_PKG_VERSION").as_bytes(), &self.host.compiled.digest.to_le_bytes(), &edition.to_le_bytes()];
        self.host.protocol.world = digest(&identity.concat()) as u32;
        self
    }

    /// Its pilots, and then its drones.
    pub fn avatars(&self) -> impl Iterator<Item = Sighting<'_>> {
        self.host.sightings()
    }

    /// One pilot or drone, by a name like `sheriff` or `crowd[17]`.
    pub fn avatar(&self, name: &str) -> Option<Sighting<'_>> {
        self.host.sighting(self.host.compiled.find(name)?)
    }

    /// Changes an input of any avatar, or raises a trigger. It is for the members of crowds that have no actuators.
    pub fn order(&mut self, avatar: &str, input: &str, value: impl Data) -> Result<(), AgentError> {
        let compiled = &self.host.compiled;
        let id = compiled.find(avatar).ok_or_else(|| AgentError::new(format_args!("there is no avatar `{avatar}`")))?;
        let kind = compiled.kind_of(id);
        let slot = kind.inputs.clone().find(|&slot| kind.body.names[slot] == input);
        let order =
            slot.map(|slot| Input { slot, value: value.to_value() }).filter(|it| it.fits(kind, kind.inputs.clone()));
        match order {
            _ if !self.ports.presence.is_running => Err(AgentError::new("the host is not running")),
            Some(order) => {
                self.host.order(id, order);
                Ok(())
            }
            None => Err(AgentError::new(format_args!("`{avatar}` has no input `{input}` that takes this value"))),
        }
    }

    fn save(&mut self) -> Result<Vec<u8>, AgentError> {
        let Host { protocol, state, .. } = &self.host;
        let saved = postcard::to_stdvec(&(protocol.identities(), &self.ports, state))?;
        Ok(state.sharing.variables.iter().try_fold(saved, |bytes, it| postcard::to_extend(&it.version, bytes))?)
    }

    fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let ((identities, ports, mut state), mut rest): ((_, Ports, HostState), _) = saved::read_part(bytes)?;
        // Earlier formats end here.
        if !rest.is_empty() {
            for variable in &mut state.sharing.variables {
                (variable.version, rest) = saved::read_part(rest)?;
            }
        }
        saved::read::<()>(rest)?;
        saved::require(ports.is_like(&self.ports) && state.fits(&self.host.compiled))?;
        (self.ports, self.host.state, self.host.output) = (ports, state, FrameOutput::default());
        self.host.protocol.inherited = identities;
        self.views.publish(&self.host);
        Ok(())
    }

    fn boot(&mut self, time: Time) -> Result<(), AgentError> {
        let Host { compiled, .. } = &self.host;
        // The incarnation must grow with each restart, so the scene's time stands in for a wall clock.
        self.host.boot(compiled.clock.cycle_at(time - self.start).unwrap_or(0), time > self.start)?;
        self.ports.forget_writes(&self.host.compiled);
        self.ports.presence.socket.subscribe(time, &self.host.config.address.own_topic());
        self.ports.presence.is_running = true;
        Ok(())
    }

    fn is_due(&self, time: Time) -> bool {
        self.ports.presence.may_run() && self.settings.joins.is_none_or(|joins| time >= joins)
    }

    fn publish(&mut self, output: &FrameOutput) {
        self.ports.publish(&self.host, output);
        self.views.publish(&self.host);
    }

    /// Moves the frame's output to the ports, and returns its warnings.
    fn publish_output(&mut self, time: Time) -> Vec<String> {
        let output = std::mem::take(&mut self.host.output);
        self.publish(&output);
        let Self { host, ports, .. } = self;
        for (topic, is_wanted) in host.state.pilots.new_topics.drain(..).filter(|_| !host.config.is_alone) {
            let topic = topic.name(&host.config.address.group);
            if is_wanted {
                ports.presence.socket.subscribe(time, &topic)
            } else {
                ports.presence.socket.unsubscribe(time, &topic)
            }
        }
        for packet in output.packets {
            ports.presence.socket.publish(time, packet);
        }
        output.warnings
    }
}

impl Agent for Meld {
    fn declare(&self, d: &mut Declare<Self>) {
        let compiled = &self.host.compiled;
        self.flaws.iter().for_each(|Flaw { path, cause, .. }| d.refuse(format!("world.{path}"), cause));
        self.settings
            .faults(&self.host.config, compiled.clock)
            .chain(self.ports.interest(compiled).err())
            .for_each(|(it, cause)| d.refuse(it, cause));
        for (index, group) in
            self.settings.watch.iter().flatten().enumerate().filter(|(_, it)| compiled.group(it).is_none())
        {
            let help = suggest(group, compiled.groups.iter().map(String::as_str)).unwrap_or_default();
            d.refuse(format!("watch.{index}"), format_args!("there is no group `{group}`; {help}"));
        }
        self.ports.declare(compiled, d, |this| &mut this.ports);
        self.views.declare(compiled, d, |this| &mut this.views);
        d.fixed_step(compiled.clock.step());
        d.on_start(|this, start| {
            let time = start.time();
            this.start = time;
            if this.is_due(time) {
                this.boot(time)?;
            }
            this.publish(&FrameOutput::default());
            Ok(())
        });
        d.offer::<dyn network::Host>(|this| this);
        d.save_with(Self::save, Self::load);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let time = step.start();
        if !self.is_due(time) {
            (self.ports.presence.is_running, self.host.state) = (false, HostState::default());
            self.publish(&FrameOutput::default());
            return Ok(());
        }
        if !self.ports.presence.is_running {
            self.boot(time)?;
        }
        self.last_step = time;
        self.ports.sample(&mut self.host)?;
        self.ports.read(&mut self.host, time)?;
        self.host.run()?;
        self.publish_output(time).iter().for_each(|warning| step.warn(warning));
        Ok(())
    }
}

impl fmt::Debug for Meld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Meld")
            .field("name", &self.host.config.address.me)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
