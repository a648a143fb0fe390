//! Shared worlds between processes and machines, over [Zenoh](https://zenoh.io).
//!
//! The [`Zenoh`] agent carries packets. All that needs a wall clock is outside the simulation, in a [`Conductor`].
//!
//! | Module | Job |
//! |---|---|
//! | this one | the agent: from hosts' requests to the station, and back |
//! | `conductor` | holding, pacing and winding up a simulation |
//! | `station`, `courier`, `dialling`, `queue` | this process's session, on threads of its own, behind bounded queues |
//! | `muster`, `roster`, `estimate` | who is there, when time starts, and what time it is; with no I/O |
//! | `keys`, `settings`, `config`, `tls` | key expressions, parameters, Zenoh's configuration, and certificates |

mod conductor;
mod config;
mod courier;
mod dialling;
mod estimate;
mod keys;
mod muster;
mod queue;
mod roster;
mod settings;
mod station;
mod tls;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use spam_core::{Agent, AgentError, Declare, Events, Step, Time};

use crate::network::{Packet, Request};
pub use conductor::{Conductor, Cue};
use keys::{Address, World};
pub use settings::ZenohSettings;
use station::{Gauges, Station};
pub use tls::Credentials;

/// A network between processes. It takes the place of a [`SimulatedNetwork`](crate::SimulatedNetwork), and needs a [`Conductor`].
///
/// It opens its endpoints when it starts, and sends only at the commit. It never waits for the network: what does not
/// fit in its queues is dropped, which the hosts mend as they do any loss.
pub struct Zenoh {
    settings: ZenohSettings,
    /// In order of name.
    ports: Vec<Port>,
    /// By their places.
    subscribers: BTreeMap<Address, BTreeSet<usize>>,
    /// What waits for the commit.
    outgoing: Vec<(World, Packet)>,
    /// Whether the simulation is on its way to the present, so that what its hosts say is stale.
    is_held: bool,
    station: Option<Arc<Station>>,
    gauges: Gauges,
}

#[derive(Default)]
struct Port {
    host: String,
    /// The conductor finds it out.
    world: World,
    from: Events<Request>,
    to: Events<Packet>,
}

impl Zenoh {
    /// It has the actuators `from.HOST` and `to.HOST` for each of the `hosts` in this process.
    pub fn new<S: Into<String>>(hosts: impl IntoIterator<Item = S>, settings: ZenohSettings) -> Self {
        let hosts: BTreeSet<String> = hosts.into_iter().map(Into::into).collect();
        let ports = hosts.into_iter().map(|host| Port { host, ..Port::default() }).collect();
        let (subscribers, outgoing, is_held, station, gauges) = Default::default();
        Self { settings, ports, subscribers, outgoing, is_held, station, gauges }
    }

    /// Takes the hosts' requests, and gives them what has arrived before `end`. Between hosts of this process,
    /// a packet arrives `now`.
    fn exchange(&mut self, station: &Station, now: Time, end: Time) {
        let requests: Vec<_> = self.ports.iter_mut().map(|port| std::mem::take(&mut port.from)).collect();
        let all = || requests.iter().enumerate().flat_map(|(port, own)| own.iter().map(move |it| (port, &it.value)));
        for (port, request) in all() {
            if let Request::Subscribe(topic) | Request::Unsubscribe(topic) = request {
                let address = (self.ports[port].world, topic.clone());
                self.set_subscribed(station, port, address, matches!(request, Request::Subscribe(_)));
            }
        }
        for (port, request) in all() {
            if let Request::Publish(packet) = request {
                let mail = (self.ports[port].world, packet.clone());
                self.deliver(&mail, now, Some(port));
                self.outgoing.extend((!self.is_held).then_some(mail));
            }
        }
        station.collect(end).iter().for_each(|(arrival, mail)| self.deliver(mail, *arrival, None));
    }

    fn set_subscribed(&mut self, station: &Station, port: usize, address: Address, is_wanted: bool) {
        let ports = self.subscribers.entry(address.clone()).or_default();
        let _ = if is_wanted { ports.insert(port) } else { ports.remove(&port) };
        let is_needed = !ports.is_empty();
        if !is_needed {
            self.subscribers.remove(&address);
        }
        station.set_subscribed(address, is_needed);
    }

    fn deliver(&mut self, (world, packet): &(World, Packet), time: Time, sender: Option<usize>) {
        let ports = self.subscribers.get(&(*world, packet.topic().into())).into_iter().flatten();
        ports.filter(|&&port| Some(port) != sender).for_each(|&port| self.ports[port].to.push(time, packet.clone()));
    }

    fn send(&mut self) {
        self.station.iter().for_each(|station| station.send(self.outgoing.drain(..)));
    }
}

impl Agent for Zenoh {
    fn declare(&self, d: &mut Declare<Self>) {
        self.settings.faults().into_iter().for_each(|(field, cause)| d.refuse(field, cause));
        d.output("peers", |net| &mut net.gauges.peers).about("the hosts of its worlds that are in other processes");
        d.output("offset", |net| &mut net.gauges.offset)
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
        for (index, Port { host, .. }) in self.ports.iter().enumerate() {
            d.input(format!("from.{host}"), move |net| &mut net.ports[index].from);
            d.output(format!("to.{host}"), move |net| &mut net.ports[index].to).delayed();
        }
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
