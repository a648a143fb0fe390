//! What a host knows besides its world.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::action::Action;
use super::digests::Digests;
use super::effects::Effects;
use super::history::History;
use super::membership::{Membership, ViewChain};
use super::report::Report;
use super::settings::Config;
use super::view::{Proposal, ViewId};
use crate::network::{Blob, Frame, Name, Outbox, Reassembly, Stamp};

/// The protocol's state. A crash loses it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct HostState {
    pub(super) membership: Membership,
    pub(super) outbox: Outbox<Action>,
    /// The events before this frame are in the history.
    pub(super) confirmed: Frame,
    pub(super) history: History,
    /// Events that the host confirmed before it gave way. The new side has them too, but has not confirmed them.
    pub(super) provisional: Vec<(Stamp, Action)>,
    /// The confirmed values of all earlier frames have been published, or skipped.
    pub(super) published: Frame,
    pub(super) effects: Effects,
    pub(super) digests: Digests,
    pub(super) pending_join: Option<PendingJoin>,
    pub(super) transfers: BTreeMap<Name, OutgoingTransfer>,
    pub(super) delays: BTreeMap<Name, Delay>,
    pub(super) sending: SendState,
    pub(super) is_adrift: bool,
}

/// A state transfer that this host has requested.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct PendingJoin {
    pub(super) incarnation: Frame,
    pub(super) reassembly: Reassembly,
    /// In frames, estimated from the last chunk.
    pub(super) round_trip: Frame,
}

/// A state transfer that another host is fetching. It has no blob if it is too large to send.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct OutgoingTransfer {
    pub(super) incarnation: Frame,
    pub(super) asked: Frame,
    pub(super) blob: Option<Blob>,
}

/// What has been sent lately, and what is owed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SendState {
    pub(super) next_heartbeat: Frame,
    /// What the last status said of the membership. A change goes out at once.
    pub(super) last_sent: (ViewId, Proposal),
    pub(super) owes_view: bool,
    /// The first report of each kind that is made only once.
    pub(super) reported: Vec<Report>,
}

/// How long a peer's packets take, in frames.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Delay {
    mean: f64,
    deviation: f64,
}

impl HostState {
    /// The state of a host that starts in frame `now`. It publishes nothing of earlier frames.
    pub(super) fn new(config: &Config, now: Frame) -> Self {
        let is_founder =
            config.founders.contains(&config.address.me) || (config.is_observer && !config.founders.is_empty());
        let chain = match now {
            0 if is_founder => ViewChain::of_founders(config.founders.iter().cloned()),
            _ => ViewChain::alone(Some(config.address.me.clone()).filter(|_| !config.is_observer), now, config.horizon),
        };
        Self {
            membership: Membership::new(config.address.me.clone(), config.horizon, chain, BTreeMap::new(), now),
            outbox: Outbox::new(now),
            confirmed: 0,
            history: History::default(),
            provisional: Vec::new(),
            published: now,
            effects: Effects::new(now),
            digests: Digests::default(),
            pending_join: None,
            transfers: BTreeMap::new(),
            delays: BTreeMap::new(),
            sending: SendState::default(),
            is_adrift: false,
        }
    }
}

impl Delay {
    pub(super) fn new(first: f64) -> Self {
        Self { mean: first, deviation: 0.0 }
    }

    pub(super) fn add(&mut self, sample: f64) {
        self.deviation += ((sample - self.mean).abs() - self.deviation) / 16.0;
        self.mean += (sample - self.mean) / 16.0;
    }

    /// Two mean deviations above the mean. With uniform jitter, that is the longest delay.
    pub(super) fn upper_estimate(&self) -> Frame {
        (self.mean + 2.0 * self.deviation).round() as Frame
    }
}
