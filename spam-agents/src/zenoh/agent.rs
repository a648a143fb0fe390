//! The agent: what of the network is inside the simulation.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::{Agent, AgentError, Declare, Step, Time};

use super::id::{StationId, World};
use super::office::Gauges;
use super::settings::ZenohSettings;
use super::station::Station;
use crate::network::{Gateway, Packet, Request, Switchboard};
use crate::saved;

/// A network between processes. It takes the place of a [`SimulatedNetwork`](crate::SimulatedNetwork), and needs a [`Conductor`](crate::network::Conductor).
///
/// It opens its endpoints when it starts, and sends only at the commit. It never waits for the network: what does not
/// fit in its queues is dropped, which the hosts mend as they do any loss.
pub struct Zenoh {
    pub(super) settings: ZenohSettings,
    pub(super) hosts: BTreeSet<String>,
    /// By host. The conductor finds them out.
    worlds: Vec<World>,
    pub(super) board: Switchboard,
    /// What waits for the commit.
    outgoing: Vec<(World, Packet)>,
    pub(super) standing: Standing,
    pub(super) station: Option<Arc<Station>>,
    gauges: Gauges,
}

/// How the hosts here stand with those of other processes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Standing {
    // Append only: a checkpoint holds the index of a variant.
    /// Time has not started, or the simulation is on its way to the present. So what its hosts say is stale.
    #[default]
    Held,
    /// They were saved as they took part on this base, or were on their way from it. Those that took part go on, if time
    /// starts at that instant.
    Resumed {
        run: StationId,
        took_part: bool,
    },
    /// It has not, and so they are on their way to the present with what they have from this base.
    Behind(StationId),
    /// They take part on this base.
    Admitted(StationId),
    Gone,
}

/// Packets that are under way are not in it. To the hosts, they are lost.
#[derive(Serialize, Deserialize)]
struct Saved {
    board: Switchboard,
    standing: Standing,
    gauges: Gauges,
}

impl Zenoh {
    /// It has the actuators `from.HOST` and `to.HOST` for each of the `hosts` in this process.
    pub fn new<S: Into<String>>(hosts: impl IntoIterator<Item = S>, settings: ZenohSettings) -> Self {
        let hosts: BTreeSet<String> = hosts.into_iter().map(Into::into).collect();
        let (worlds, board) = (vec![World::default(); hosts.len()], Switchboard::new(hosts.len()));
        let (outgoing, standing, station, gauges) = Default::default();
        Self { settings, hosts, worlds, board, outgoing, standing, station, gauges }
    }

    /// Says which world each host is of, and takes the station to where a checkpoint has left it.
    pub(super) fn seat(&mut self, station: &Station, worlds: Vec<World>) {
        for (topic, ports) in &self.board.subscribers {
            ports.iter().for_each(|&port| station.set_subscribed((worlds[port], topic.clone()), true));
        }
        (self.worlds, station.office.desk().gauges) = (worlds, Gauges { peers: 0, ..self.gauges });
    }

    /// Takes the hosts' requests, and gives them what has arrived before `end`. Between hosts of this process,
    /// a packet arrives `now`.
    pub(super) fn exchange(&mut self, station: &Station, now: Time, end: Time) {
        for (port, request) in self.board.take_requests() {
            let (world, is_wanted) = (self.worlds[port], matches!(request, Request::Subscribe(_)));
            match request {
                Request::Subscribe(topic) | Request::Unsubscribe(topic) => {
                    self.board.set_subscribed(port, topic.clone(), is_wanted);
                    let is_needed = self.subscribers(world, &topic).next().is_some();
                    station.set_subscribed((world, topic), is_needed);
                }
                Request::Publish(packet) => {
                    let mail = (world, packet);
                    self.deliver(&mail, now, Some(port));
                    self.outgoing
                        .extend((!matches!(self.standing, Standing::Held | Standing::Behind(_))).then_some(mail));
                }
            }
        }
        station.collect(end).iter().for_each(|(arrival, mail)| self.deliver(mail, *arrival, None));
    }

    /// Their ports.
    fn subscribers(&self, world: World, topic: &str) -> impl Iterator<Item = usize> {
        self.board.subscribers.get(topic).into_iter().flatten().copied().filter(move |&port| self.worlds[port] == world)
    }

    fn deliver(&mut self, (world, packet): &(World, Packet), time: Time, sender: Option<usize>) {
        let ports: Vec<_> = self.subscribers(*world, packet.topic()).filter(|&port| Some(port) != sender).collect();
        ports.into_iter().for_each(|port| self.board.ports[port].to.push(time, packet.clone()));
    }

    pub(super) fn send(&mut self) {
        self.station.iter().for_each(|station| station.send(self.outgoing.drain(..)));
    }

    fn save(&mut self) -> Result<Vec<u8>, AgentError> {
        let standing = match self.standing {
            Standing::Gone => {
                return Err(AgentError::new(
                    "its hosts have left; a checkpoint is saved before the conductor finishes",
                ));
            }
            Standing::Admitted(run) => Standing::Resumed { run, took_part: true },
            Standing::Behind(run) => Standing::Resumed { run, took_part: false },
            waiting => waiting,
        };
        Ok(postcard::to_stdvec(&Saved { board: self.board.clone(), standing, gauges: self.gauges })?)
    }

    fn load(&mut self, bytes: &[u8]) -> Result<(), AgentError> {
        if self.station.as_ref().is_some_and(|station| station.is_conducted()) {
            return Err(AgentError::new("its time is shared; a checkpoint is restored before the conductor is made"));
        }
        let Saved { board, standing, gauges } = saved::read(bytes)?;
        let counts = [gauges.packets, gauges.bytes, gauges.received, gauges.dropped];
        saved::require(board.fits(self.hosts.len()) && counts.iter().all(|count| (0..i64::MAX / 2).contains(count)))?;
        saved::require(matches!(standing, Standing::Held | Standing::Resumed { .. }))?;
        (self.board, self.standing, self.gauges) = (board, standing, gauges);
        Ok(())
    }
}

impl Agent for Zenoh {
    fn declare(&self, d: &mut Declare<Self>) {
        self.settings.faults().into_iter().for_each(|(field, cause)| d.refuse(field, cause));
        d.output("peers", |net| &mut net.gauges.peers).about("the hosts of its worlds that are in other processes");
        d.output("clock_offset", |net| &mut net.gauges.offset)
            .unit("s")
            .about("by which this machine's clock is ahead of the founder's");
        d.output("drift", |net| &mut net.gauges.drift).about("the fraction by which it runs faster");
        d.output("round_trip", |net| &mut net.gauges.round_trip)
            .unit("s")
            .about("to the process whose clock it follows");
        d.output("packets", |net| &mut net.gauges.packets).about("sent so far");
        d.output("bytes", |net| &mut net.gauges.bytes).about("sent so far");
        d.output("received", |net| &mut net.gauges.received).about("packets that have reached this process");
        d.output("dropped", |net| &mut net.gauges.dropped).about("packets for which its queues had no room");
        Switchboard::declare(&self.hosts, d, |net| &mut net.board);
        d.variable_step();
        d.save_with(Self::save, Self::load);
        d.never_rewind();
        d.offer::<dyn Gateway>(|net| net);
        d.on_start(|net, _| Station::open(&net.settings).map(|station| net.station = Some(station.into())));
        d.on_commit(|net, _| {
            net.send();
            Ok(())
        });
    }

    fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
        let station = self.station.clone().filter(|station| station.is_conducted());
        let station = station.ok_or_else(|| AgentError::new("its simulation must be paced by a `Conductor`"))?;
        self.exchange(&station, step.start(), step.end());
        self.gauges = station.gauges();
        Ok(())
    }
}

impl fmt::Debug for Zenoh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Zenoh").field("hosts", &self.hosts).field("settings", &self.settings).finish_non_exhaustive()
    }
}
