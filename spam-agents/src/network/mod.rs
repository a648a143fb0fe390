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
mod blob;
mod broker;
mod conductor;
mod envelope;
mod faults;
mod frame;
mod host;
mod packet;
mod presence;
pub(crate) mod replay;
mod simulated;
mod socket;
mod stream;

use spam_core::{Graph, Link, Part};

pub(crate) use address::{Address, MAX_NAME_BYTES, Name};
pub(crate) use blob::{Blob, Chunk, Reassembly};
pub(crate) use broker::Broker;
pub use conductor::{Conductor, Cue, Gateway, conduct};
pub(crate) use envelope::{ByteBudget, PacketError, Protocol, digest, encoded_size, foreign, identity};
pub(crate) use faults::unmet;
pub(crate) use frame::{Frame, Timing, frames};
pub use host::{Admission, Card, Host, Turn};
pub use packet::{Packet, Request};
pub(crate) use presence::Presence;
pub(crate) use replay::Stamp;
pub(crate) use replay::{EventRange, ReplayBuffer, has_regular_snapshots};
pub use simulated::{Partition, SimulatedNetwork};
pub use socket::Socket;
pub(crate) use stream::{Inbox, Numbered, Outbox, Watermark};

/// Links a host to a network that has actuators for it, and gives the links.
pub fn connect(graph: &mut Graph, host: &str, network: &str) -> impl IntoIterator<Item = Part> + use<> {
    let out = graph.link(Link::new(format!("{host}.send"), format!("{network}.from.{host}")));
    [out, graph.link(Link::new(format!("{network}.to.{host}"), format!("{host}.receive")))]
}
