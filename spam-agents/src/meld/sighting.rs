//! An avatar as one host has it.

use std::fmt;

use spam_core::{Pose, Value};

use super::checkpoint::DroneStage;
use super::compiled::{AvatarId, CompiledCast};
use super::host::Host;
use super::peer::{Replica, ReplicaState};
use super::pilots::Pilot;
use super::process::Process;
use crate::network::Frame;

/// A pilot or a drone, to look at between cycles.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    compiled: &'a CompiledCast,
    pub(super) avatar: AvatarId,
    is_pilot: bool,
    stage: DroneStage,
    pub(super) body: Option<&'a [Value]>,
    active: Option<(Frame, &'a Process)>,
}

impl<'a> Sighting<'a> {
    /// Like `sheriff`, or `crowd[17]`.
    pub fn name(&self) -> String {
        self.compiled.name_of(self.avatar)
    }

    /// Whether this host controls it.
    pub fn is_pilot(&self) -> bool {
        self.is_pilot
    }

    /// How far it has come in joining.
    pub fn stage(&self) -> DroneStage {
        self.stage
    }

    /// A variable of its pose, or an input, once its physical information is here.
    pub fn get(&self, variable: &str) -> Option<&'a Value> {
        let index = self.compiled.kind_of(self.avatar).body.names[1..].iter().position(|name| name == variable)?;
        self.body?.get(index)
    }

    /// The pose of its [figure](super::Figure) in the world, once its physical information is here.
    pub fn pose(&self) -> Option<Pose> {
        Some(self.compiled.kind_of(self.avatar).figure.as_ref()?.pose(self.body?))
    }

    /// Once it is active: the number of the frame that it runs next, by its pilot's clock.
    pub fn frame(&self) -> Option<u64> {
        self.active.map(|(frame, _)| frame)
    }

    /// Once it is active: a hash of its variables and of its nets' state, but not of its frame.
    pub fn digest(&self) -> Option<u64> {
        self.active.map(|(_, process)| process.digest())
    }

    /// Its action level of detail, where 0 is full.
    pub fn level(&self) -> usize {
        self.active.map_or(0, |(_, process)| process.level)
    }

    /// Once it is active: its dynamic behaviour tree with each net's node, like `manager:shooting(shoot:aim)`.
    pub fn doing(&self) -> Option<String> {
        self.active.map(|(_, process)| process.doing(self.compiled.kind_of(self.avatar)))
    }
}

impl Host {
    /// Its pilots, and then its drones.
    pub(super) fn sightings(&self) -> impl Iterator<Item = Sighting<'_>> {
        let drones = self.state.peers.values().flat_map(|peer| peer.drones.values());
        self.state
            .pilots
            .all
            .iter()
            .map(|pilot| self.of_pilot(pilot))
            .chain(drones.map(|replica| self.of_drone(replica)))
    }

    pub(super) fn sighting(&self, avatar: AvatarId) -> Option<Sighting<'_>> {
        match self.state.pilots.index_of(avatar) {
            Some(index) => Some(self.of_pilot(&self.state.pilots.all[index])),
            None => Some(self.of_drone(self.state.peers.get(&self.compiled.spec_of(avatar)?.pilot)?.find(avatar)?)),
        }
    }

    fn of_pilot<'a>(&'a self, Pilot { id, process, .. }: &'a Pilot) -> Sighting<'a> {
        let (body, active) = (Some(&*process.body), Some((self.state.now, process)));
        Sighting { compiled: &self.compiled, avatar: *id, is_pilot: true, stage: DroneStage::Active, body, active }
    }

    fn of_drone<'a>(&'a self, replica: &'a Replica) -> Sighting<'a> {
        let trajectory = if let ReplicaState::Active(drone) = &replica.form { Some(drone.shown()) } else { None };
        let (body, active) = (replica.body(), trajectory.map(|trajectory| (trajectory.head(), &trajectory.process)));
        Sighting {
            compiled: &self.compiled,
            avatar: replica.avatar,
            is_pilot: false,
            stage: replica.stage(),
            body,
            active,
        }
    }
}

impl fmt::Debug for Sighting<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sighting")
            .field("name", &self.name())
            .field("is_pilot", &self.is_pilot)
            .field("stage", &self.stage)
            .finish_non_exhaustive()
    }
}
