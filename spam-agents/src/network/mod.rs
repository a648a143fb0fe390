//! Networks, and what hosts need to talk over one.
//!
//! A network is an agent. Each host has two of its actuators: `from.HOST` takes [`Request`]s, and
//! `to.HOST` gives [`Packet`]s. So a host does no I/O and reads no clock.

mod envelope;
#[cfg(feature = "zenoh")]
pub(crate) mod guest;
mod parcel;
mod simulated;
mod socket;
mod stream;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::{Clock, Custom, Graph, Link, Part, Time};

pub(crate) use envelope::{Fault, Protocol, digest, identity, size_of};
pub(crate) use parcel::{Assembly, Chunk, Parcel};
pub use simulated::{Partition, SimulatedNetwork};
pub(crate) use socket::Socket;
pub(crate) use stream::{Inbox, Numbered, Outbox, Promise};

/// The number of one of a world's cycles, from 0. Hosts tell time by it.
pub(crate) type Frame = u64;

pub(crate) type Name = Arc<str>;

/// The most bytes in a host's name, which is in each of its packets.
pub(crate) const LONGEST_NAME: usize = 40;

/// What is wrong with a host's name and its group: each parameter, with the cause.
pub(crate) fn address_faults(name: &str, group: &str) -> impl Iterator<Item = (&'static str, String)> + use<> {
    let long =
        (name.len() > LONGEST_NAME).then(|| ("", format!("a host's name can have {LONGEST_NAME} bytes at most")));
    long.into_iter().chain(group.contains('/').then(|| ("group", "it cannot have a `/`".into())))
}

/// How many cycles it takes to cover a duration, up to a number at which no sum of them can overflow.
pub(crate) fn frames(clock: Clock, duration: Time) -> Frame {
    let duration = duration.min(Time::from_secs(1 << 40));
    clock.cycle_at(clock.start() + duration - Time::TICK).map_or(0, |last| last.min(1 << 48) + 1)
}

/// Links a host to a network that has actuators for it.
pub fn connect(graph: &mut Graph, host: &str, network: &str) -> [Part; 2] {
    let out = graph.link(Link::new(format!("{host}.send"), format!("{network}.from.{host}")));
    [out, graph.link(Link::new(format!("{network}.to.{host}"), format!("{host}.receive")))]
}

/// Bytes for all the other hosts that have subscribed to a topic. It may be late, lost or doubled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packet {
    topic: Arc<str>,
    bytes: Arc<[u8]>,
}

impl Packet {
    /// No built-in host sends or accepts more bytes than this, which fit in one datagram on any usual link.
    pub const LARGEST: usize = 1200;

    /// These bytes, under this topic.
    pub fn new(topic: impl Into<Arc<str>>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { topic: topic.into(), bytes: bytes.into() }
    }

    /// Whom it is for.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// What it holds.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl Custom for Packet {
    const NAME: &str = "Packet";
}

/// What a host asks of its network.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Request {
    /// To send this.
    Publish(Packet),
    /// To be given the packets of a topic. Asking twice is harmless.
    Subscribe(Arc<str>),
    /// To be given them no more.
    Unsubscribe(Arc<str>),
}

impl Default for Request {
    fn default() -> Self {
        Self::Publish(Packet::default())
    }
}

impl Custom for Request {
    const NAME: &str = "Request";
}
