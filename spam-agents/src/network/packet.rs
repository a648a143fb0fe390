//! What passes between a host and its network.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::Custom;

/// Bytes for all the other hosts that have subscribed to a topic. It may be late, lost or doubled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packet {
    pub(super) topic: Arc<str>,
    pub(super) bytes: Arc<[u8]>,
}

impl Packet {
    /// A [`Socket`](super::Socket) drops one with more bytes than this, which fit in one datagram on any usual link.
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
    // Append only: a checkpoint holds the index of a variant.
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
