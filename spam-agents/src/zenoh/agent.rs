//! The agent: the part of the network that is inside the simulation.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Declare, Step, Time};

use super::id::{ParticipantId, World};
use super::participant::Participant;
use super::settings::ZenohSettings;
use super::shared::Metrics;
use crate::network::{Broker, Gateway, Packet, Request};
use crate::saved;

/// A network between processes. It takes the place of a [`SimulatedNetwork`](crate::SimulatedNetwork), and needs a [`Conductor`](crate::network::Conductor).
///
/// It opens its endpoints when it starts, and sends only at the commit. It never waits for the network: what does not
/// fit in its queues is dropped, and the hosts recover as from any loss.
pub struct Zenoh {
    pub(super) settings: ZenohSettings,
    pub(super) hosts: BTreeSet<String>,
    /// By host. The conductor fills them in.
    worlds: Vec<World>,
    pub(super) broker: Broker,
    /// The packets that wait for the commit.
    outgoing: Vec<(World, Packet)>,
    pub(super) join_state: JoinState,
    pub(super) participant: Option<Arc<Participant>>,
    metrics: Metrics,
}

/// How far this process's hosts have come in joining those of other processes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum JoinState {
    // Append only: a checkpoint holds the index of a variant.
    /// Time has not started, or the simulation is still catching up with the present. The hosts' packets are stale.
    #[default]
    Held,
    /// The hosts were saved on the time base `run`, either as they took part or as they caught up. Hosts that took part
    /// go on if time starts at the checkpoint's instant.
    Resumed {
        run: ParticipantId,
        took_part: bool,
    },
    /// Time did not start at the checkpoint's instant, so the hosts are catching up with their state from this time
    /// base.
    Behind(ParticipantId),
    /// The hosts take part on this time base.
    Admitted(ParticipantId),
    Gone,
}

/// Packets in flight are not saved. To the hosts, they are lost.
#[derive(Serialize, Deserialize)]
struct Saved {
    broker: Broker,
    join_state: JoinState,
    metrics: Metrics,
}

impl Zenoh {
    /// It has the actuators `from.HOST` and `to.HOST` for each of the `hosts` in this process.
    pub fn new<S: Into<String>>(hosts: impl IntoIterator<Item = S>, settings: ZenohSettings) -> Self {
        let hosts: BTreeSet<String> = hosts.into_iter().map(Into::into).collect();
        let (worlds, broker) = (vec![World::default(); hosts.len()], Broker::new(hosts.len()));
        Self {
            settings,
            hosts,
            worlds,
            broker,
            outgoing: Vec::new(),
            join_state: JoinState::default(),
            participant: None,
            metrics: Metrics::default(),
        }
    }

    /// Records each host's world, and restores the subscriptions and the metrics of a checkpoint.
    pub(super) fn attach(&mut self, participant: &Participant, worlds: Vec<World>) {
        for (topic, ports) in &self.broker.subscribers {
            ports.iter().for_each(|&port| participant.set_subscribed((worlds[port], topic.clone()), true));
        }
        (self.worlds, participant.shared.lock().metrics) = (worlds, Metrics { peers: 0, ..self.metrics });
    }

    /// Takes the hosts' requests, and gives them what has arrived before `end`. Between hosts of this process,
    /// a packet arrives `now`.
    pub(super) fn exchange(&mut self, participant: &Participant, now: Time, end: Time) {
        for (port, request) in self.broker.take_requests() {
            let (world, is_wanted) = (self.worlds[port], matches!(request, Request::Subscribe(_)));
            match request {
                Request::Subscribe(topic) | Request::Unsubscribe(topic) => {
                    self.broker.set_subscribed(port, topic.clone(), is_wanted);
                    let is_needed = self.subscribers(world, &topic).next().is_some();
                    participant.set_subscribed((world, topic), is_needed);
                }
                Request::Publish(packet) => {
                    let entry = (world, packet);
                    self.deliver(&entry, now, Some(port));
                    self.outgoing
                        .extend((!matches!(self.join_state, JoinState::Held | JoinState::Behind(_))).then_some(entry));
                }
            }
        }
        participant.collect(end).iter().for_each(|(arrival, entry)| self.deliver(entry, *arrival, None));
    }

    /// The indices of the hosts that subscribe to `topic` in `world`.
    fn subscribers(&self, world: World, topic: &str) -> impl Iterator<Item = usize> {
        self.broker
            .subscribers
            .get(topic)
            .into_iter()
            .flatten()
            .copied()
            .filter(move |&port| self.worlds[port] == world)
    }

    fn deliver(&mut self, (world, packet): &(World, Packet), time: Time, sender: Option<usize>) {
        let ports: Vec<_> = self.subscribers(*world, packet.topic()).filter(|&port| Some(port) != sender).collect();
        for port in ports {
            self.broker.ports[port].to.push(time, packet.clone());
        }
    }

    pub(super) fn send(&mut self) {
        self.participant.iter().for_each(|participant| participant.send(self.outgoing.drain(..)));
    }

    fn save(&mut self) -> Result<Vec<u8>, AgentError> {
        let join_state = match self.join_state {
            JoinState::Gone => {
                return Err(AgentError::new(
                    "its hosts have left; a checkpoint is saved before the conductor finishes",
                ));
            }
            JoinState::Admitted(run) => JoinState::Resumed { run, took_part: true },
            JoinState::Behind(run) => JoinState::Resumed { run, took_part: false },
            waiting => waiting,
        };
        Ok(postcard::to_stdvec(&Saved { broker: self.broker.clone(), join_state, metrics: self.metrics })?)
    }

    fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        if self.participant.as_ref().is_some_and(|participant| participant.is_conducted()) {
            return Err(AgentError::new("its time is shared; a checkpoint is restored before the conductor is made"));
        }
        let Saved { broker, join_state, metrics } = saved::read(bytes)?;
        let counts = [metrics.packets, metrics.bytes, metrics.received, metrics.dropped];
        saved::require(broker.fits(self.hosts.len()) && counts.iter().all(|count| (0..i64::MAX / 2).contains(count)))?;
        saved::require(matches!(join_state, JoinState::Held | JoinState::Resumed { .. }))?;
        (self.broker, self.join_state, self.metrics) = (broker, join_state, metrics);
        Ok(())
    }
}

impl Agent for Zenoh {
    fn declare(&self, d: &mut Declare<Self>) {
        for (field, cause) in self.settings.faults() {
            d.refuse(field, cause);
        }
        d.output("peers", |net| &mut net.metrics.peers).about("the hosts of its worlds that are in other processes");
        d.output("clock_offset", |net| &mut net.metrics.offset)
            .unit("s")
            .about("by which this machine's clock is ahead of the founder's");
        d.output("drift", |net| &mut net.metrics.drift).about("the fraction by which it runs faster");
        d.output("round_trip", |net| &mut net.metrics.round_trip)
            .unit("s")
            .about("to the process whose clock it follows");
        d.output("packets", |net| &mut net.metrics.packets).about("sent so far");
        d.output("bytes", |net| &mut net.metrics.bytes).about("sent so far");
        d.output("received", |net| &mut net.metrics.received).about("packets that have reached this process");
        d.output("dropped", |net| &mut net.metrics.dropped).about("packets for which its queues had no room");
        Broker::declare(&self.hosts, d, |net| &mut net.broker);
        d.variable_step();
        d.save_with(Self::save, Self::load);
        d.never_rewind();
        d.offer::<dyn Gateway>(|net| net);
        d.on_start(|net, _| {
            Participant::open(&net.settings).map(|participant| net.participant = Some(participant.into()))
        });
        d.on_commit(|net, _| {
            net.send();
            Ok(())
        });
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let participant = self.participant.clone().filter(|participant| participant.is_conducted());
        let participant =
            participant.ok_or_else(|| AgentError::new("its simulation must be paced by a `Conductor`"))?;
        self.exchange(&participant, step.start(), step.end());
        self.metrics = participant.metrics();
        Ok(())
    }
}

impl fmt::Debug for Zenoh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Zenoh").field("hosts", &self.hosts).field("settings", &self.settings).finish_non_exhaustive()
    }
}
