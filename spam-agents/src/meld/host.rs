//! One host in one frame: read, share, serve the watchers, run the pilots, run the drones, write.
//!
//! `transport` reads and writes the packets, `sharing` handles the shared variables, `piloting` runs the pilots, and
//! `watching` runs the drones.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::AgentError;

use super::compiled::{AvatarId, CompiledCast};
use super::drone::PilotProgress;
use super::interest::Interest;
use super::message::{ChannelId, Item};
use super::offset::Micros;
use super::peer::Peer;
use super::pilots::{Pilot, Pilots};
use super::process::{Engine, Input};
use super::settings::Config;
use super::variables::Sharing;
use crate::network::{Frame, Name, Packet, Protocol};

pub(super) struct Host {
    pub(super) compiled: Arc<CompiledCast>,
    pub(super) config: Config,
    pub(super) protocol: Protocol,
    pub(super) engine: Engine,
    pub(super) state: HostState,
    pub(super) output: FrameOutput,
}

/// All that a host knows. A crash loses it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct HostState {
    /// The incarnation. It is greater than every earlier incarnation of this host, and than their channel ids.
    pub(super) id: u64,
    /// The frame that is being run, or is next, by its own clock.
    pub(super) now: Frame,
    pub(super) pilots: Pilots,
    pub(super) peers: BTreeMap<Name, Peer>,
    pub(super) interest: Interest,
    pub(super) join_timer: JoinTimer,
    pub(super) sharing: Sharing,
}

/// When a host next broadcasts its interests. It does so often after a change, and then ever more rarely.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct JoinTimer {
    pub(super) next: Frame,
    pub(super) gap: Frame,
    pub(super) has_refused: bool,
}

/// What one frame has produced for the host's ports.
#[derive(Default)]
pub(super) struct FrameOutput {
    pub(super) packets: Vec<Packet>,
    pub(super) warnings: Vec<String>,
    pub(super) events: i64,
    pub(super) checkpoints: i64,
    pub(super) warps: i64,
    pub(super) repairs: i64,
}

impl HostState {
    /// Whether a saved state suits this cast. A host that is not running has no shared variables.
    pub(super) fn fits(&self, compiled: &CompiledCast) -> bool {
        let is_watched_by_peers = |pilot: &Pilot| pilot.watchers.iter().all(|(name, _)| self.peers.contains_key(name));
        self.pilots.fit(compiled)
            && self.pilots.all.iter().all(is_watched_by_peers)
            && self.peers.values().all(|peer| peer.fits(compiled, self.pilots.all.len()))
            && [0, compiled.shared.len()].contains(&self.sharing.variables.len())
    }
}

impl Host {
    /// Starts with nothing but the cast, as a new process would. A host that `is_late` may have run before.
    pub(super) fn boot(&mut self, id: u64, is_late: bool) -> Result<(), AgentError> {
        let (pilots, now) = (Pilots::start(&self.compiled, &self.config, &mut self.engine)?, self.config.clock_start);
        let sharing =
            Sharing::new(&self.compiled, &self.config, if is_late { now + self.config.horizon + 1 } else { now });
        self.state = HostState { id, now, pilots, sharing, ..HostState::default() };
        Ok(())
    }

    /// What its clock reads at the start of this frame.
    pub(super) fn clock(&self) -> Micros {
        self.compiled.micros(self.state.now)
    }

    /// The peer of this name, which is added if it is new.
    pub(super) fn peer(&mut self, name: &Name) -> &mut Peer {
        let HostState { id, now, peers, .. } = &mut self.state;
        peers.entry(name.clone()).or_insert_with(|| Peer::new(*id + (*now - self.config.clock_start), *now))
    }

    pub(super) fn send(&mut self, to: &Name, item: Item) {
        let now = self.state.now;
        self.peer(to).channel.send(item, now);
    }

    /// Puts an event in an avatar's queue. Only the pilot can assign its frame, so it is sent there if the pilot is
    /// remote.
    pub(super) fn order(&mut self, avatar: AvatarId, input: Input) {
        match (self.state.pilots.index_of(avatar), self.compiled.spec_of(avatar)) {
            (Some(index), _) => self.state.pilots.all[index].queue.push(input),
            (None, Some(spec)) => self.send(&spec.pilot.clone(), Item::Order(avatar, input)),
            (None, None) => {}
        }
    }

    /// Runs one frame. Call this after the packets have been [read](Self::read) and the inputs [ordered](Self::order).
    pub(super) fn run(&mut self) -> Result<(), AgentError> {
        self.share();
        self.serve_watchers();
        self.state.pilots.perceive(&self.compiled, &mut self.engine)?;
        self.run_pilots()?;
        // A pilot has run every frame before its watermark, whatever the clock's estimate says.
        self.run_drones(|frame, complete_before| PilotProgress { frame: frame.max(complete_before), complete_before });
        self.write();
        self.state.now += 1;
        Ok(())
    }

    /// Drops a peer and opens a new channel to it. The new channel id makes the peer drop this host too.
    pub(super) fn reset_channel(&mut self, name: &Name) {
        let Some(old) = self.drop_peer(name) else { return };
        let channel = &mut self.peer(name).channel;
        (channel.mine, channel.owes_message) = (channel.mine.max(old + 1), true);
    }

    /// Returns the id of the dropped channel. Unacknowledged changes of inputs are sent again on a new channel.
    pub(super) fn drop_peer(&mut self, name: &Name) -> Option<ChannelId> {
        let peer = self.state.peers.remove(name)?;
        if peer.watched > 0 {
            self.state.pilots.all.iter_mut().for_each(|pilot| pilot.watchers.retain(|(watcher, _)| watcher != name));
        }
        let mut held = BTreeMap::new();
        for item in peer.channel.unacknowledged() {
            let Item::Order(avatar, input) = item else { continue };
            let kind = self.compiled.kind_of(*avatar);
            if kind.pulses.contains(&input.slot) {
                let (avatar, trigger) = (self.compiled.name_of(*avatar), &kind.body.names[input.slot]);
                self.output.warnings.push(format!("`{avatar}.{trigger}` may not have reached `{name}`"));
            } else {
                held.insert((*avatar, input.slot), item.clone());
            }
        }
        held.into_values().for_each(|item| self.send(name, item));
        self.stop_sharing_with(name, peer.is_in_use);
        Some(peer.channel.mine)
    }
}
