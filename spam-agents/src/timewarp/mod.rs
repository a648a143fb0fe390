//! One world, shared between hosts by Mauve's timewarp.
//!
//! | Module | Job |
//! |---|---|
//! | this one | the agent: from outer writes to actions, and from the world to outputs |
//! | `host`, `post`, `joining` | one host's frame, its packets, and both ends of a join |
//! | `guest` | its start and its end on a real network |
//! | `timeline`, `outcomes`, `check` | snapshots and warps; what each frame has shown; the checking mode |
//! | `view`, `membership` | who is in, and what is confirmed |
//! | `digests`, `history`, `effects`, `report` | finding differences and losses, and saying so |
//! | `letter`, `settings` | the packets' format, and the parameters |

mod check;
mod digests;
mod effects;
#[cfg(feature = "zenoh")]
mod guest;
mod history;
mod host;
mod joining;
mod letter;
mod membership;
mod outcomes;
mod post;
mod report;
mod settings;
mod timeline;
mod view;

use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Declare, Events, Role, Simulation, Step, Time, Value};

use crate::mirror::{Mirrors, Writes};
use crate::network::{Frame, Socket, identity};
use crate::reckoning::Reckoner;
use crate::tape::Stamp;
use check::Checker;
use host::{Host, Life, News};
use outcomes::Outcomes;
pub use report::{Happening, Report};
pub use settings::{Delivery, TimewarpSettings};
pub use timeline::{Action, Timeline};

/// One host of a shared world. Its actuators are the world's, as it predicts them, and again under `confirmed.`.
///
/// What is written to them becomes events, which all hosts apply in one order. An event that comes
/// late takes the world back to a snapshot, and what it can reach is run again.
///
/// ```
/// use spam_agents::{SimulatedNetwork, Timewarp, TimewarpSettings, Variable, connect};
/// use spam_core::{Clock, Graph, Period, Time};
///
/// let clock = Clock::new(Period::hertz(100));
/// let mut graph = Graph::new(clock);
/// graph.agent("net", SimulatedNetwork::default().hosts(["a", "b"]).latency(Time::from_millis(80), Time::ZERO));
/// for name in ["a", "b"] {
///     let mut world = Graph::new(clock);
///     world.agent("score", Variable::new(0.0));
///     let mut settings = TimewarpSettings::default();
///     settings.founders = ["a".into(), "b".into()].into();
///     graph.agent(name, Timewarp::new(name, world.build()?, settings));
///     connect(&mut graph, name, "net");
/// }
///
/// let mut simulation = graph.build()?;
/// simulation.write(simulation.handle("a.score.value")?, 7.0)?;
/// simulation.advance_to(Time::from_secs(1))?;
/// assert_eq!(simulation.get::<f64>("b.confirmed.score.value")?, 7.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Timewarp {
    settings: TimewarpSettings,
    host: Host,
    /// The world before its first frame, to start from after a crash.
    origin: Vec<u8>,
    mirrors: Mirrors,
    face: Face,
}

/// All that the outer graph sees besides the mirrors.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Face {
    socket: Socket,
    online: bool,
    /// Whether its network has yet to let it start.
    is_held: bool,
    is_running: bool,
    /// By actuator: what the members have been told that this host writes.
    written: Vec<Option<Value>>,
    /// Likewise, what is written while the host waits for a world. It becomes an event if it lasts until then.
    waiting: Vec<Option<Value>>,
    confirmed: Vec<(Value, Events<Value>)>,
    /// By entity.
    reckoned: Vec<Value>,
    reports: Events<Report>,
    confirmed_time: f64,
    lag: f64,
    peers: i64,
    warps: i64,
    warp_depth: i64,
    replayed: i64,
    rejected: i64,
    lost: i64,
    desyncs: i64,
}

/// A checkpoint of a host. Its snapshots and outcomes are made again by running from the oldest.
#[derive(Serialize, Deserialize)]
struct Saved {
    face: Face,
    life: Life,
    states: Vec<crate::reckoning::State>,
    oldest: Vec<u8>,
    events: Vec<(Stamp, Action)>,
    head: Frame,
    unconfirmed: Frame,
}

impl Timewarp {
    /// The host `name` of a `world`, whose agents must all be able to save, and whose clock must have no stop.
    pub fn new(name: &str, mut world: Simulation, settings: TimewarpSettings) -> Self {
        world.nest();
        let (mirrors, rules) = (Mirrors::of(&world), settings.rules(name, world.clock()));
        let reckoner = Reckoner::new(name, &world, settings.reckoning.clone().unwrap_or_default());
        let face = Face {
            online: true,
            written: vec![None; mirrors.0.len()],
            waiting: vec![None; mirrors.0.len()],
            confirmed: mirrors.0.iter().map(|mirror| (mirror.proxy.port.value.clone(), Events::default())).collect(),
            reckoned: reckoner.positions(0).collect(),
            confirmed_time: world.clock().start().as_secs_f64(),
            ..Face::default()
        };
        let host = Host {
            protocol: letter::protocol(0),
            outcomes: Outcomes::new(&world, 0),
            timeline: Timeline::unstarted(world, rules.snapshots),
            reckoner,
            checker: (settings.check > 0).then(|| Checker::new(settings.check.into())),
            life: Life::new(&rules, 0),
            news: News::default(),
            rules,
        };
        Self { settings, host, origin: Vec::new(), mirrors, face }
    }

    /// The world as it is predicted.
    pub fn world(&self) -> &Simulation {
        self.host.timeline.looked_at()
    }

    /// The confirmed events of all hosts, in order. The last 10,000 are kept.
    pub fn history(&self) -> impl Iterator<Item = &(Stamp, Action)> {
        self.host.life.history.entries.iter().map(|(_, event)| event)
    }

    fn start(&mut self, time: Time) -> Result<(), AgentError> {
        let start = self.world().clock().start();
        if time > start && self.settings.joins.is_none() {
            return Err(AgentError::new(format_args!(
                "it starts at {time}, after its world at {start}; set the world's `clock.start`, or say when it `joins`"
            )));
        }
        let Host { timeline, reckoner, protocol, .. } = &mut self.host;
        timeline.start()?;
        reckoner.start(timeline.world())?;
        self.origin = timeline.world().save()?;
        protocol.world = identity(timeline.world())?;
        self.face.reckoned = reckoner.positions(0).collect();
        self.mirrors.read(timeline.world())?;
        let values = self.mirrors.0.iter().map(|mirror| &mirror.proxy.port.value);
        self.face.confirmed.iter_mut().zip(values).for_each(|((confirmed, _), value)| confirmed.clone_from(value));
        Ok(())
    }

    /// Starts with nothing but the world's origin, as a new process would.
    fn boot(&mut self, now: Frame, step: &Step<'_>) -> Result<(), AgentError> {
        let host = &mut self.host;
        host.timeline.load(&self.origin)?;
        host.reckoner.start(host.timeline.world())?;
        (host.outcomes, host.life) = (Outcomes::new(host.timeline.looked_at(), 0), Life::new(&host.rules, now));
        host.news.must_repeat = true;
        self.face.waiting.fill(None);
        [None, Some(&host.rules.me)]
            .into_iter()
            .for_each(|to| self.face.socket.subscribe(step.start(), &host.topic(to)));
        Ok(())
    }

    /// Makes events of the writes that have changed, and of the events that have come.
    fn sample(&mut self, now: Frame) -> Result<(), AgentError> {
        if self.host.news.must_repeat {
            self.face.written.fill(None);
        }
        for (place, mirror) in self.mirrors.0.iter().enumerate().filter(|(_, mirror)| mirror.role != Role::Output) {
            for event in mirror.events.iter().flat_map(Events::iter) {
                self.host.act(Action::Send(place, event.time, event.value.clone()), now)?;
            }
            let (value, written) =
                (mirror.proxy.claims().first().map(|claim| claim.value()), &mut self.face.written[place]);
            let waiting = &mut self.face.waiting[place];
            if let Some(gone) = waiting.take().filter(|waiting| Some(waiting) != value) {
                self.host.reject(&Action::Write(place, gone), now - 1);
            }
            if self.host.is_dormant() {
                *waiting = value.cloned();
            } else if value != written.as_ref() {
                *written = value.cloned();
                self.host
                    .act(written.clone().map_or(Action::Release(place), |value| Action::Write(place, value)), now)?;
            }
        }
        Ok(())
    }

    fn show_predicted(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let Host { timeline, outcomes, news, .. } = &mut self.host;
        self.mirrors.jump(outcomes.opening.drain(..), step)?;
        self.mirrors.hold_jumps(timeline.looked_at(), step, news.has_leapt || news.replayed > 0)?;
        for (place, event) in outcomes.predicted.drain(..) {
            self.mirrors.0[place].events.get_or_insert_default().push(event.time, event.value);
        }
        timeline.world().take_warnings().for_each(|warning| step.warn(warning));
        self.read_world()
    }

    fn read_world(&mut self) -> Result<(), AgentError> {
        let Host { timeline, reckoner, .. } = &mut self.host;
        self.face.reckoned.iter_mut().zip(reckoner.positions(timeline.head())).for_each(|(old, new)| *old = new);
        self.mirrors.read(timeline.world())
    }

    /// Gives the reports that are warnings.
    fn show_news(&mut self, time: Time) -> Vec<Report> {
        let News { packets, mut reports, confirmed, effects, replayed, .. } = std::mem::take(&mut self.host.news);
        let (face, host) = (&mut self.face, &self.host);
        packets.into_iter().for_each(|packet| face.socket.publish(time, packet));
        for (frame, outcome) in confirmed {
            face.confirmed_time = host.time_of(frame + 1).as_secs_f64();
            face.confirmed.iter_mut().zip(outcome.values).for_each(|((old, _), new)| *old = new);
        }
        effects.fired.into_iter().for_each(|(place, event)| face.confirmed[place].1.push(event.time, event.value));
        reports.extend(effects.withdrawn.into_iter().map(|(place, event)| {
            let (time, actuator, value) = (event.time, host.name_of(Some(place)), Some(event.value));
            Report::Withdrawn(Happening { time, host: None, actuator, value })
        }));
        for report in &reports {
            face.rejected += i64::from(matches!(report, Report::Rejected(_)));
            face.lost += i64::from(matches!(report, Report::Lost(_)));
            face.desyncs += i64::from(matches!(report, Report::Differs { .. }));
            face.reports.push(time, report.clone());
        }
        if replayed > 0 {
            (face.warps, face.warp_depth, face.replayed) =
                (face.warps + 1, replayed as i64, face.replayed + replayed as i64);
        }
        face.peers = host.life.membership.peers.len() as i64;
        face.lag = (host.time_of(host.lag()) - host.time_of(0)).as_secs_f64();
        reports.retain(|report| !matches!(report, Report::Joined(..)));
        reports
    }

    fn save(&mut self) -> Result<Vec<u8>, AgentError> {
        let Host { timeline, life, reckoner, outcomes, .. } = &mut self.host;
        let saved = Saved {
            face: self.face.clone(),
            life: life.clone(),
            states: reckoner.states.clone(),
            oldest: timeline.visit(0, Simulation::save)?,
            events: timeline.events(0..).map(|(stamp, action)| (stamp.clone(), action.clone())).collect(),
            head: timeline.head(),
            unconfirmed: outcomes.first(),
        };
        Ok(postcard::to_stdvec(&saved)?)
    }

    fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        let (saved, Host { timeline, life, reckoner, outcomes, news, .. }): (Saved, _) =
            (postcard::from_bytes(bytes)?, &mut self.host);
        timeline.load(&saved.oldest)?;
        saved.events.into_iter().try_for_each(|(stamp, action)| timeline.insert(stamp, action))?;
        *outcomes = Outcomes::new(timeline.looked_at(), timeline.head());
        (timeline.head()..saved.head).try_for_each(|_| timeline.advance_seen(outcomes))?;
        while outcomes.pop_before(saved.unconfirmed).is_some() {}
        outcomes.predicted.clear();
        outcomes.opening.clear();
        timeline.world().take_warnings().for_each(drop);
        (self.face, *life, reckoner.states, *news) = (saved.face, saved.life, saved.states, News::default());
        self.mirrors.read(timeline.world())
    }

    fn declare_face(&self, d: &mut Declare<Self>) {
        let world = self.world();
        for (place, (name, actuator)) in world.actuators().filter_map(|handle| world.describe(handle).ok()).enumerate()
        {
            let terms = match (format!("confirmed.{name}"), actuator.carries_events(), actuator.role()) {
                (name, false, _) => d.output(name, move |this| &mut this.face.confirmed[place].0),
                (name, true, Role::Output) => d.output(name, move |this| &mut this.face.confirmed[place].1),
                _ => continue,
            };
            terms.like(actuator.initial().clone()).described_as(actuator);
        }
        for (index, name) in self.host.reckoner.names().enumerate() {
            d.output(format!("reckoned.{name}"), move |this| &mut this.face.reckoned[index]);
        }
        d.input("online", |this| &mut this.face.online)
            .resets()
            .about("false is a crash, and true again a fresh start");
        d.output("confirmed_time", |this| &mut this.face.confirmed_time)
            .unit("s")
            .about("of the `confirmed.` actuators");
        d.output("lag", |this| &mut this.face.lag).unit("s").about("the local lag");
        d.output("peers", |this| &mut this.face.peers).about("the other members");
        d.output("warps", |this| &mut this.face.warps).about("so far");
        d.output("warp_depth", |this| &mut this.face.warp_depth).about("the cycles that the last warp replayed");
        d.output("replayed", |this| &mut this.face.replayed).about("the cycles that all warps replayed");
        d.output("rejected", |this| &mut this.face.rejected).about("own events that were not accepted");
        d.output("lost", |this| &mut this.face.lost).about("confirmed events that were lost in giving way");
        d.output("desyncs", |this| &mut this.face.desyncs).about("hosts whose confirmed state has differed");
        d.output("reports", |this| &mut this.face.reports).about("joins, drops, losses and differences");
        Socket::declare(d, |this| &mut this.face.socket);
    }
}

impl Agent for Timewarp {
    fn declare(&self, d: &mut Declare<Self>) {
        let world = self.world();
        for agent in world.unable_to_save() {
            d.refuse("world", format_args!("its agent `{agent}` cannot save, so the world cannot be shared"));
        }
        if world.clock().stop().is_some() {
            d.refuse("world", "its clock must have no stop");
        }
        self.settings.faults(&self.host.rules, world.clock()).for_each(|(field, cause)| d.refuse(field, cause));
        self.host.reckoner.faults().for_each(|(field, cause)| d.refuse(format!("reckoning.{field}"), cause));
        Mirrors::declare(world, Writes::Sampled, d, |this| &mut this.mirrors);
        self.declare_face(d);
        d.fixed_step_through(world.clock().step(), world.clock().start());
        d.on_start(|this, start| this.start(start.time()));
        d.on_commit(|this, _| Ok(this.host.timeline.world().commit()?));
        d.save_with(Self::save, Self::load);
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let is_on = self.face.online && !self.face.is_held;
        let now = self.world().clock().cycle_at(step.start()).filter(|&now| is_on && now >= self.host.rules.joins);
        let was_running = std::mem::replace(&mut self.face.is_running, now.is_some());
        let Some(now) = now else {
            self.face.peers = 0;
            return Ok(());
        };
        if !was_running {
            self.boot(now, step)?;
        }
        self.face.socket.read(|bytes, _| self.host.read(bytes, now))?;
        self.host.agree(now)?;
        self.sample(now)?;
        self.host.run(now, now)?;
        self.show_predicted(step)?;
        self.host.confirm(now)?;
        self.host.write(now)?;
        if self.host.news.confirmed.iter().any(|(_, outcome)| outcome.ends) {
            step.end_run();
        }
        self.show_news(step.start()).iter().for_each(|report| step.warn(report));
        Ok(())
    }
}
