//! What a host keeps for one other host: the channel, the drones of the peer's pilots, and what the peer watches.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Value};

use super::checkpoint::{DroneStage, Piece, Restart};
use super::coherence::ToOwner;
use super::compiled::{AvatarId, CompiledCast};
use super::drone::Drone;
use super::interest::Interest;
use super::message::{ChannelId, Item, SubscriptionId};
use super::offset::{Micros, Transits};
use super::process::Input;
use super::reliable_stream::ReliableStream;
use crate::network::{Frame, Stamp};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Peer {
    pub(super) channel: ReliableStream,
    /// Known from the peer's first message on.
    pub(super) incarnation: Option<u64>,
    pub(super) transits: Option<Transits>,
    /// What the peer watches, and when it said so by its own clock.
    pub(super) interest: (Interest, Micros),
    /// The indices of this host's pilots that may have entered or left the peer's interests.
    pub(super) to_review: BTreeSet<usize>,
    /// How many of this host's pilots the peer watches, and the id of its latest subscription.
    pub(super) watched: usize,
    pub(super) last_subscription: SubscriptionId,
    pub(super) drones: BTreeMap<SubscriptionId, Replica>,
    /// The latest subscription of each avatar that has a drone.
    pub(super) avatars: BTreeMap<AvatarId, SubscriptionId>,
    /// The last frames in which the peer was heard, and was sent to.
    pub(super) heard: Frame,
    pub(super) written: Option<Frame>,
    /// Whether the two hosts shared a drone, a variable or an unacknowledged item in the last frame. If not, they send
    /// no heartbeats.
    pub(super) is_in_use: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Replica {
    pub(super) avatar: AvatarId,
    pub(super) form: ReplicaState,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum ReplicaState {
    Joining(Box<Joining>),
    Active(Box<Drone>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Joining {
    /// The frame of the checkpoint.
    frame: Frame,
    restart: Restart,
    /// The events that have arrived since the checkpoint.
    events: Vec<(Stamp, Input)>,
    /// Whether a host step has passed since its nets were restored.
    has_waited_a_tick: bool,
}

impl Peer {
    /// Whether it has yet to confirm anything but offers of copies, which matter only if it ever comes back.
    pub(super) fn awaits_acknowledgement(&self) -> bool {
        self.channel.unacknowledged().any(|item| !matches!(item, Item::ToOwner(_, ToOwner::Offer(..))))
    }

    pub(super) fn new(channel: ChannelId, now: Frame) -> Self {
        Self {
            channel: ReliableStream::new(channel, now),
            incarnation: None,
            transits: None,
            interest: (Interest::default(), 0),
            to_review: BTreeSet::new(),
            watched: 0,
            last_subscription: 0,
            drones: BTreeMap::new(),
            avatars: BTreeMap::new(),
            heard: now,
            written: None,
            is_in_use: false,
        }
    }

    /// Whether a saved peer suits this cast, at a host with this many pilots.
    pub(super) fn fits(&self, compiled: &CompiledCast, pilots: usize) -> bool {
        let fits = |Replica { avatar, form }: &Replica| {
            compiled.spec_of(*avatar).is_some_and(|spec| match form {
                ReplicaState::Joining(joining) => joining.restart.fits(&compiled.kinds[spec.kind]),
                ReplicaState::Active(drone) => drone.fits(&compiled.kinds[spec.kind]),
            })
        };
        self.to_review.last().is_none_or(|&index| index < pilots) && self.drones.values().all(fits)
    }

    /// The drone of a subscription, which is added if it is new. An avatar's later subscription replaces its earlier
    /// one.
    pub(super) fn replica(&mut self, subscription: SubscriptionId, avatar: AvatarId) -> Option<&mut Replica> {
        let latest = self.avatars.entry(avatar).or_insert(subscription);
        if *latest > subscription {
            return None;
        }
        let earlier = std::mem::replace(latest, subscription);
        if earlier < subscription {
            self.drones.remove(&earlier);
        }
        let replica = self
            .drones
            .entry(subscription)
            .or_insert_with(|| Replica { avatar, form: ReplicaState::Joining(Box::default()) });
        Some(replica).filter(|replica| replica.avatar == avatar)
    }

    pub(super) fn unsubscribe(&mut self, subscription: SubscriptionId) {
        if let Some(replica) = self.drones.remove(&subscription) {
            self.avatars.remove(&replica.avatar);
        }
    }

    pub(super) fn find(&self, avatar: AvatarId) -> Option<&Replica> {
        self.drones.get(self.avatars.get(&avatar)?).filter(|replica| replica.avatar == avatar)
    }
}

impl Replica {
    pub(super) fn add_piece(&mut self, frame: Frame, piece: Piece) {
        if let ReplicaState::Joining(joining) = &mut self.form {
            joining.frame = frame;
            joining.restart.add(piece);
        }
    }

    pub(super) fn add_event(&mut self, stamp: Stamp, input: Input) {
        match &mut self.form {
            ReplicaState::Joining(joining) => joining.events.push((stamp, input)),
            ReplicaState::Active(drone) => drone.insert(stamp, input),
        }
    }

    /// Call this in each host step. Returns the drone if it is active by now.
    pub(super) fn activate(&mut self) -> Result<Option<&mut Drone>, AgentError> {
        if let ReplicaState::Joining(joining) = &mut self.form
            && joining.restart.stage() == DroneStage::NetsRestored
        {
            if !joining.has_waited_a_tick {
                joining.has_waited_a_tick = true;
                return Ok(None);
            }
            let Joining { frame, restart, events, .. } = std::mem::take(&mut **joining);
            let process =
                restart.finish().ok_or(AgentError::new("whose checkpoint's pieces do not belong together"))?;
            self.form = ReplicaState::Active(Box::new(Drone::new(frame, process, events)?));
        }
        Ok(if let ReplicaState::Active(drone) = &mut self.form { Some(drone) } else { None })
    }

    pub(super) fn stage(&self) -> DroneStage {
        if let ReplicaState::Joining(joining) = &self.form { joining.restart.stage() } else { DroneStage::Active }
    }

    /// Its variables, once it has any.
    pub(super) fn body(&self) -> Option<&[Value]> {
        match &self.form {
            ReplicaState::Joining(joining) => joining.restart.body(),
            ReplicaState::Active(drone) => Some(&drone.shown().process.body),
        }
    }
}
