//! Networks, and what hosts need to talk over one.
//!
//! A network is an agent. Each host has two of its actuators: `from.HOST` takes [`Request`]s, and
//! `to.HOST` gives [`Packet`]s. So a host does no I/O and reads no clock. [`connect`] makes those links.
//!
//! A [`SimulatedNetwork`] has seeded faults, and the module `zenoh` has the real one. Any agent can be a host: it declares a
//! [`Socket`]. To be told when to start and to stop between processes, it is a [`Host`] too. A network between
//! processes is a [`Gateway`], whose [`Conductor`] does the telling.
//!
//! ```
//! use spam_agents::network::{Partition, SimulatedNetwork};
//! use spam_core::{Interval, Time};
//!
//! let cut = Partition::new(["a"], Interval::new(Time::from_secs(2), Time::from_secs(6)));
//! let network = SimulatedNetwork::default().hosts(["a", "b"]).latency(Time::from_millis(80)).loss(0.05).partition(cut);
//! ```

mod address;
mod conductor;
mod envelope;
mod faults;
mod frame;
mod host;
mod packet;
mod parcel;
mod presence;
mod simulated;
mod socket;
mod stream;
mod switchboard;

use spam_core::{Graph, Link, Part};

pub(crate) use address::{Address, LONGEST_NAME, Name};
pub use conductor::{Conductor, Cue, Gateway, conduct};
pub(crate) use envelope::{Fault, Protocol, Room, digest, foreign, identity, size_of};
pub(crate) use faults::unmet;
pub(crate) use frame::{Frame, Timing, frames};
pub use host::{Admission, Card, Host, Turn};
pub use packet::{Packet, Request};
pub(crate) use parcel::{Assembly, Chunk, Parcel};
pub(crate) use presence::Presence;
pub use simulated::{Partition, SimulatedNetwork};
pub use socket::Socket;
pub(crate) use stream::{Inbox, Numbered, Outbox, Promise};
pub(crate) use switchboard::Switchboard;

/// Links a host to a network that has actuators for it, and gives the links.
pub fn connect(graph: &mut Graph, host: &str, network: &str) -> impl IntoIterator<Item = Part> + use<> {
    let out = graph.link(Link::new(format!("{host}.send"), format!("{network}.from.{host}")));
    [out, graph.link(Link::new(format!("{network}.to.{host}"), format!("{host}.receive")))]
}
