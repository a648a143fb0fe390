//! What a host knows besides its world.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::action::Action;
use super::digests::Digests;
use super::effects::Effects;
use super::history::History;
use super::membership::{Lineage, Membership};
use super::report::Report;
use super::settings::Rules;
use super::view::{Proposal, ViewId};
use crate::network::{Assembly, Frame, Name, Outbox, Parcel};
use crate::tape::Stamp;

/// A crash loses it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Life {
    pub(super) membership: Membership,
    pub(super) outbox: Outbox<Action>,
    /// The events before this frame are in the history.
    pub(super) confirmed: Frame,
    pub(super) history: History,
    /// Events that it had confirmed before it gave way, and that the other side has but may yet withdraw.
    pub(super) unsure: Vec<(Stamp, Action)>,
    /// The confirmed values of the frames before this one have been shown, or passed over.
    pub(super) shown: Frame,
    pub(super) effects: Effects,
    pub(super) digests: Digests,
    pub(super) asking: Option<Asking>,
    pub(super) offers: BTreeMap<Name, Offer>,
    pub(super) delays: BTreeMap<Name, Delay>,
    pub(super) mail: Mail,
    pub(super) is_adrift: bool,
}

/// A welcome that this host has asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Asking {
    pub(super) ticket: Frame,
    pub(super) assembly: Assembly,
    /// By the last chunk that came.
    pub(super) round_trip: Frame,
}

/// A welcome that another host is fetching. One that is too large has no parcel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Offer {
    pub(super) ticket: Frame,
    pub(super) asked: Frame,
    pub(super) parcel: Option<Parcel>,
}

/// What has been sent lately, and what is owed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Mail {
    pub(super) next_heartbeat: Frame,
    /// What the last status said of the membership. A change goes out at once.
    pub(super) told: (ViewId, Proposal),
    pub(super) owes_view: bool,
    /// The first of each kind.
    pub(super) complaints: Vec<Report>,
}

/// How long a peer's packets take, in frames.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Delay {
    mean: f64,
    deviation: f64,
}

impl Life {
    /// Of a host that starts in frame `now`, and shows nothing from before.
    pub(super) fn new(rules: &Rules, now: Frame) -> Self {
        let is_founder =
            rules.founders.contains(&rules.address.me) || (rules.is_observer && !rules.founders.is_empty());
        let lineage = match now {
            0 if is_founder => Lineage::of_founders(rules.founders.iter().cloned()),
            _ => Lineage::alone(Some(rules.address.me.clone()).filter(|_| !rules.is_observer), now, rules.horizon),
        };
        Self {
            membership: Membership::new(rules.address.me.clone(), rules.horizon, lineage, BTreeMap::new(), now),
            outbox: Outbox::new(now),
            confirmed: 0,
            history: History::default(),
            unsure: Vec::new(),
            shown: now,
            effects: Effects::new(now),
            digests: Digests::default(),
            asking: None,
            offers: BTreeMap::new(),
            delays: BTreeMap::new(),
            mail: Mail::default(),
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

    /// With even jitter, this is its upper end.
    pub(super) fn usual_most(&self) -> Frame {
        (self.mean + 2.0 * self.deviation).round() as Frame
    }
}
