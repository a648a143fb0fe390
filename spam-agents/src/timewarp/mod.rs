//! One world, shared between hosts by Mauve's timewarp.
//!
//! Each [`Timewarp`] host runs its own copy of the world. What is written to a host becomes [`Action`]s, which all hosts
//! apply in the order of their [`Stamp`]s. A host says in [`Report`]s who comes and goes, and what is lost.
//! A [`Timeline`] is the warp alone, for an application that brings its own network.
//!
//! ```
//! use spam_agents::network::connect;
//! use spam_agents::{SimulatedNetwork, Timewarp, TimewarpSettings, Variable};
//! use spam_core::{Clock, Graph, Period, Time};
//!
//! let clock = Clock::new(Period::hertz(100));
//! let mut graph = Graph::new(clock);
//! graph.agent("net", SimulatedNetwork::default().hosts(["a", "b"]).latency(Time::from_millis(80)));
//! for name in ["a", "b"] {
//!     let mut world = Graph::new(clock);
//!     world.agent("score", Variable::new(0.0));
//!     let mut settings = TimewarpSettings::default();
//!     settings.founders = ["a".into(), "b".into()].into();
//!     graph.agent(name, Timewarp::new(name, world.build()?, settings));
//!     connect(&mut graph, name, "net");
//! }
//!
//! let mut simulation = graph.build()?;
//! simulation.write(simulation.handle("a.score.value")?, 7.0)?;
//! simulation.advance_to(Time::from_secs(1))?;
//! assert_eq!(simulation.get::<f64>("b.confirmed.score.value")?, 7.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod action;
mod check;
mod digests;
mod effects;
mod history;
mod host;
mod joining;
mod lifecycle;
mod membership;
mod message;
mod ports;
mod report;
mod results;
mod rights;
mod saved;
mod settings;
mod smoothing;
mod state;
mod timeline;
mod transport;
mod view;

use std::fmt;

use spam_core::{Agent, AgentError, Declare, Role, Simulation, Step, Time};

use crate::mirror::{Mirrors, Writes};
pub use crate::network::replay::Stamp;
use crate::network::{self, Frame, identity};
use crate::reckoning::Reckoner;
pub use action::Action;
use check::Checker;
use host::{FrameOutput, Host};
use ports::Ports;
pub use report::{Happening, Report};
use results::FrameResults;
use rights::Rights;
pub use settings::{Delivery, TimewarpSettings};
use smoothing::Smoothed;
use state::HostState;
pub use timeline::Timeline;

/// One host of a shared world. Its actuators are the world's, as it predicts them, and again under `confirmed.`.
///
/// What is written to them becomes events, which all hosts apply in one order. An event that comes
/// late takes the world back to a snapshot, and what it can reach is run again. See [the module](self) for an example.
pub struct Timewarp {
    settings: TimewarpSettings,
    host: Host,
    /// A checkpoint of the world before its first frame. The host restarts from it after a crash.
    origin: Vec<u8>,
    mirrors: Mirrors,
    ports: Ports,
    smoothed: Vec<Smoothed>,
    /// Each bad name among the settings, by its path.
    faults: Vec<(String, String)>,
}

impl Timewarp {
    /// The host `name` of a `world`, whose agents must all be able to save, and whose clock must have no stop.
    pub fn new(name: &str, mut world: Simulation, settings: TimewarpSettings) -> Self {
        world.nest();
        let (mut mirrors, config) = (Mirrors::of(&world), settings.config(name, world.clock()));
        let (rights, mut faults) = Rights::new(settings.inputs.as_ref(), &world);
        let others = mirrors.all.iter_mut().enumerate().filter(|(place, _)| !rights.may_write(name, *place));
        others.for_each(|(_, mirror)| mirror.role = Role::Output);
        let (smoothed, unfit) = smoothing::select(&settings, &world);
        faults.extend(unfit.into_iter().map(|(index, cause)| (format!("smooth.{index}"), cause)));
        let handles = smoothed.iter().filter_map(|it| it.handle(&world)).collect();
        let reckoner = Reckoner::new(name, &world, settings.reckoning.clone().unwrap_or_default());
        let ports = Ports::new(&mirrors, &reckoner, world.clock().start());
        let host = Host {
            protocol: message::protocol(),
            results: FrameResults::new(&world, 0),
            timeline: Timeline::unstarted(world, config.snapshots),
            reckoner,
            rights,
            smoothed: handles,
            checker: (settings.check > 0).then(|| Checker::new(settings.check.into())),
            state: HostState::new(&config, 0),
            output: FrameOutput::default(),
            config,
        };
        Self { settings, host, origin: Vec::new(), mirrors, ports, smoothed, faults }
    }

    /// The world as it is predicted.
    pub fn world(&self) -> &Simulation {
        self.host.timeline.world()
    }

    /// The confirmed events of all hosts, in order. The last 10,000 are kept.
    pub fn history(&self) -> impl Iterator<Item = (&Stamp, &Action)> {
        self.host.state.history.entries.iter().map(|(_, (stamp, action))| (stamp, action))
    }

    fn start(&mut self, time: Time) -> Result<(), AgentError> {
        let start = self.world().clock().start();
        if time > start && self.settings.joins.is_none() {
            return Err(AgentError::new(format_args!(
                "it starts at {time}, after its world at {start}; set the world's `clock.start`, or say when it `joins`"
            )));
        }
        let Host { timeline, reckoner, protocol, rights, .. } = &mut self.host;
        timeline.start()?;
        reckoner.start(timeline.world_mut())?;
        self.origin = timeline.world_mut().save()?;
        protocol.world = identity(timeline.world_mut())? ^ rights.digest();
        self.ports.reckoned = reckoner.positions(0).collect();
        self.mirrors.read(timeline.world_mut())?;
        self.smoothed.iter_mut().for_each(|smoothed| smoothed.follow(&self.mirrors, 0.0));
        let values = self.mirrors.all.iter().map(|mirror| &mirror.proxy.port.value);
        self.ports.confirmed.iter_mut().zip(values).for_each(|((confirmed, _), value)| confirmed.clone_from(value));
        Ok(())
    }

    /// Starts from the world's first state with no memory, as a new process would.
    fn boot(&mut self, now: Frame, step: &Step<'_>) -> Result<(), AgentError> {
        let host = &mut self.host;
        host.timeline.load(&self.origin)?;
        host.reckoner.start(host.timeline.world_mut())?;
        (host.results, host.state) = (FrameResults::new(host.timeline.world(), 0), HostState::new(&host.config, now));
        host.output.must_resend_writes = true;
        self.ports.forget_writes();
        for topic in [host.config.address.group.clone(), host.config.address.own_topic()] {
            self.ports.presence.socket.subscribe(step.start(), &topic);
        }
        Ok(())
    }
}

impl Agent for Timewarp {
    fn declare(&self, d: &mut Declare<Self>) {
        let world = self.world();
        for agent in world.unable_to_save() {
            d.refuse("world", format_args!("its agent `{agent}` cannot save, so the world cannot be shared"));
        }
        if let (None, Some(agent)) = (world.unable_to_save().next(), world.unable_to_rewind().next()) {
            d.refuse("world", format_args!("its agent `{agent}` cannot rewind, so the world cannot be shared"));
        }
        if world.clock().stop().is_some() {
            d.refuse("world", "its clock must have no stop");
        }
        self.settings.faults(&self.host.config, world.clock()).for_each(|(field, cause)| d.refuse(field, cause));
        self.host.reckoner.faults().for_each(|(field, cause)| d.refuse(format!("reckoning.{field}"), cause));
        self.faults.iter().for_each(|(path, cause)| d.refuse(path, cause));
        self.mirrors.declare(world, Writes::Sampled, d, |this| &mut this.mirrors);
        for (index, smoothed) in self.smoothed.iter().enumerate() {
            smoothed.declare(world, d, move |this| &mut this.smoothed[index]);
        }
        Ports::declare(&self.host, d, |this| &mut this.ports);
        d.fixed_step_through(world.clock().step(), world.clock().start());
        d.on_start(|this, start| this.start(start.time()));
        d.on_commit(|this, _| Ok(this.host.timeline.world_mut().commit()?));
        d.offer::<dyn network::Host>(|this| this);
        d.save_with(Self::save, Self::load);
        if world.saves_opaquely() {
            d.saves_opaquely();
        }
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        if self.ports.presence.is_paused() {
            return Ok(());
        }
        let is_on = self.ports.presence.may_run();
        let now = self.world().clock().cycle_at(step.start()).filter(|&now| is_on && now >= self.host.config.joins);
        let was_running = std::mem::replace(&mut self.ports.presence.is_running, now.is_some());
        let Some(now) = now else {
            self.ports.peers = 0;
            return Ok(());
        };
        if !was_running {
            self.boot(now, step)?;
        }
        self.ports.presence.socket.read(|packet, _| self.host.read(packet.bytes(), now))?;
        self.host.agree(now)?;
        self.ports.sample(&mut self.host, &self.mirrors, now)?;
        self.host.run(now, now)?;
        self.smoothed.iter_mut().zip(self.host.output.corrected.drain(..)).for_each(|(it, value)| it.correct(value));
        self.ports.publish_predicted(&mut self.host, &mut self.mirrors, step)?;
        for smoothed in &mut self.smoothed {
            smoothed.follow(&self.mirrors, libm::exp(-step.seconds() / self.settings.smoothing.as_secs_f64()));
        }
        self.host.confirm(now)?;
        self.host.write(now)?;
        if self.host.output.confirmed.iter().any(|(_, result)| result.ends) {
            step.end_run();
        }
        self.ports.publish_output(&mut self.host, step.start()).iter().for_each(|report| step.warn(report));
        Ok(())
    }
}

impl fmt::Debug for Timewarp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timewarp")
            .field("name", &self.host.config.address.me)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
