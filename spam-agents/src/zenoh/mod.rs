//! Shared worlds between processes and machines, over [Zenoh](https://zenoh.io).
//!
//! The [`Zenoh`] agent carries packets. All that needs a wall clock is outside the simulation, in a [`Conductor`].
//!
//! 1. Add one `Zenoh` agent, with [`ZenohSettings`] that say where it listens and connects. Beyond loopback, give it [`Credentials`].
//! 2. [Connect](crate::network::connect) this process's hosts to it, as to a simulated network.
//! 3. Run only the cycles that the conductor's [`Cue`] allows, and let it [finish](Conductor::finish).

mod conductor;
mod config;
mod courier;
mod dialling;
mod estimate;
mod id;
mod keys;
mod muster;
mod office;
mod queue;
mod roster;
mod settings;
mod station;
mod tls;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use spam_core::{Agent, AgentError, Declare, Step, Time};

use crate::network::{Packet, Request, Switchboard};
pub use conductor::{Conductor, Cue};
use id::World;
use keys::Topic;
use office::Gauges;
pub use settings::ZenohSettings;
use station::Station;
pub use tls::Credentials;

/// A network between processes. It takes the place of a [`SimulatedNetwork`](crate::SimulatedNetwork), and needs a [`Conductor`].
///
/// It opens its endpoints when it starts, and sends only at the commit. It never waits for the network: what does not
/// fit in its queues is dropped, which the hosts mend as they do any loss.
pub struct Zenoh {
    settings: ZenohSettings,
    hosts: BTreeSet<String>,
    /// By host. The conductor finds them out.
    worlds: Vec<World>,
    board: Switchboard<Topic>,
    /// What waits for the commit.
    outgoing: Vec<(World, Packet)>,
    /// Whether the simulation is on its way to the present, so that what its hosts say is stale.
    is_held: bool,
    station: Option<Arc<Station>>,
    gauges: Gauges,
}

impl Zenoh {
    /// It has the actuators `from.HOST` and `to.HOST` for each of the `hosts` in this process.
    pub fn new<S: Into<String>>(hosts: impl IntoIterator<Item = S>, settings: ZenohSettings) -> Self {
        let hosts: BTreeSet<String> = hosts.into_iter().map(Into::into).collect();
        let (worlds, board) = (vec![World::default(); hosts.len()], Switchboard::new(hosts.len()));
        let (outgoing, is_held, station, gauges) = Default::default();
        Self { settings, hosts, worlds, board, outgoing, is_held, station, gauges }
    }

    /// Takes the hosts' requests, and gives them what has arrived before `end`. Between hosts of this process,
    /// a packet arrives `now`.
    fn exchange(&mut self, station: &Station, now: Time, end: Time) {
        for (port, request) in self.board.take_requests() {
            let (world, is_wanted) = (self.worlds[port], matches!(request, Request::Subscribe(_)));
            match request {
                Request::Subscribe(topic) | Request::Unsubscribe(topic) => {
                    let is_needed = self.board.set_subscribed(port, (world, topic.clone()), is_wanted);
                    station.set_subscribed((world, topic), is_needed);
                }
                Request::Publish(packet) => {
                    let mail = (world, packet);
                    self.deliver(&mail, now, Some(port));
                    self.outgoing.extend((!self.is_held).then_some(mail));
                }
            }
        }
        station.collect(end).iter().for_each(|(arrival, mail)| self.deliver(mail, *arrival, None));
    }

    fn deliver(&mut self, (world, packet): &(World, Packet), time: Time, sender: Option<usize>) {
        let ports = self.board.subscribers.get(&(*world, packet.topic().into())).into_iter().flatten();
        ports
            .filter(|&&port| Some(port) != sender)
            .for_each(|&port| self.board.ports[port].to.push(time, packet.clone()));
    }

    fn send(&mut self) {
        self.station.iter().for_each(|station| station.send(self.outgoing.drain(..)));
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
