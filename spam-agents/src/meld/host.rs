//! One host in one frame: read, share, serve the watchers, run the pilots, run the drones, write.
//!
//! `post` has the reading and the writing of packets, `sharing` the shared variables, `piloting` the work of
//! the pilots, and `watching` that of the drones.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::AgentError;

use super::drone::Lead;
use super::interest::Interest;
use super::letter::{LineId, Note};
use super::offset::Micros;
use super::peer::Peer;
use super::pilots::{Pilot, Pilots};
use super::process::{Engine, Input};
use super::script::{AvatarId, Script};
use super::settings::Rules;
use super::variables::Sharing;
use crate::network::{Frame, Name, Packet, Protocol};

pub(super) struct Host {
    pub(super) script: Arc<Script>,
    pub(super) rules: Rules,
    pub(super) protocol: Protocol,
    pub(super) engine: Engine,
    pub(super) life: Life,
    pub(super) news: News,
}

/// All that a host knows. A crash loses it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Life {
    /// Greater than that of any earlier life, and of any line in one.
    pub(super) id: u64,
    /// The frame that is being run, or is next, by its own clock.
    pub(super) now: Frame,
    pub(super) pilots: Pilots,
    pub(super) peers: BTreeMap<Name, Peer>,
    pub(super) interest: Interest,
    pub(super) seeking: Seeking,
    pub(super) sharing: Sharing,
}

/// When a host next asks for what it watches. It asks often after a change, and then ever more rarely.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Seeking {
    pub(super) next: Frame,
    pub(super) gap: Frame,
    pub(super) has_refused: bool,
}

/// What one frame has brought.
#[derive(Default)]
pub(super) struct News {
    pub(super) packets: Vec<Packet>,
    pub(super) warnings: Vec<String>,
    pub(super) events: i64,
    pub(super) checkpoints: i64,
    pub(super) warps: i64,
    pub(super) repairs: i64,
}

impl Life {
    /// Whether one that was saved could be of this cast. A host that is not running has no variables.
    pub(super) fn fits(&self, script: &Script) -> bool {
        let is_watched_by_peers = |pilot: &Pilot| pilot.watchers.iter().all(|(name, _)| self.peers.contains_key(name));
        self.pilots.fit(script)
            && self.pilots.all.iter().all(is_watched_by_peers)
            && self.peers.values().all(|peer| peer.fits(script, self.pilots.all.len()))
            && [0, script.shared.len()].contains(&self.sharing.variables.len())
    }
}

impl Host {
    /// Starts with nothing but the cast, as a new process would. A host that `is_late` may have run before.
    pub(super) fn boot(&mut self, id: u64, is_late: bool) -> Result<(), AgentError> {
        let (pilots, now) = (Pilots::start(&self.script, &self.rules, &mut self.engine)?, self.rules.clock_start);
        let sharing = Sharing::new(&self.script, &self.rules, if is_late { now + self.rules.horizon + 1 } else { now });
        self.life = Life { id, now, pilots, sharing, ..Life::default() };
        Ok(())
    }

    /// What its clock reads at the start of this frame.
    pub(super) fn clock(&self) -> Micros {
        self.script.micros(self.life.now)
    }

    /// A new one has no business yet.
    pub(super) fn peer(&mut self, name: &Name) -> &mut Peer {
        let Life { id, now, peers, .. } = &mut self.life;
        peers.entry(name.clone()).or_insert_with(|| Peer::new(*id + (*now - self.rules.clock_start), *now))
    }

    pub(super) fn send(&mut self, to: &Name, note: Note) {
        let now = self.life.now;
        self.peer(to).line.send(note, now);
    }

    /// Puts an event in an avatar's queue. Only its pilot can give that a frame, so it may have to go there first.
    pub(super) fn order(&mut self, avatar: AvatarId, input: Input) {
        match (self.life.pilots.place_of(avatar), self.script.role_of(avatar)) {
            (Some(place), _) => self.life.pilots.all[place].queue.push(input),
            (None, Some(role)) => self.send(&role.pilot.clone(), Note::Order(avatar, input)),
            (None, None) => {}
        }
    }

    /// For after the packets have been [read](Self::read) and the inputs [ordered](Self::order).
    pub(super) fn run(&mut self) -> Result<(), AgentError> {
        self.share();
        self.serve_watchers();
        self.life.pilots.perceive(&self.script, &mut self.engine)?;
        self.run_pilots()?;
        // A pilot has run the frames that it has promised, whatever the estimate says.
        self.run_drones(|frame, through| Lead { frame: frame.max(through), through });
        self.write();
        self.life.now += 1;
        Ok(())
    }

    /// Ends all business with a host, and starts a new end of the line, which tells that host to do so too.
    pub(super) fn reopen(&mut self, name: &Name) {
        let Some(old) = self.drop_peer(name) else { return };
        let line = &mut self.peer(name).line;
        (line.mine, line.owes_letter) = (line.mine.max(old + 1), true);
    }

    /// Gives the id that the line had. Changes of inputs that may not have arrived go on a new one.
    pub(super) fn drop_peer(&mut self, name: &Name) -> Option<LineId> {
        let peer = self.life.peers.remove(name)?;
        if peer.watched > 0 {
            self.life.pilots.all.iter_mut().for_each(|pilot| pilot.watchers.retain(|(watcher, _)| watcher != name));
        }
        let mut held = BTreeMap::new();
        for note in peer.line.unacknowledged() {
            let Note::Order(avatar, input) = note else { continue };
            let kind = self.script.kind_of(*avatar);
            if kind.pulses.contains(&input.slot) {
                let (avatar, trigger) = (self.script.name_of(*avatar), &kind.body.names[input.slot]);
                self.news.warnings.push(format!("`{avatar}.{trigger}` may not have reached `{name}`"));
            } else {
                held.insert((*avatar, input.slot), note.clone());
            }
        }
        held.into_values().for_each(|note| self.send(name, note));
        self.stop_sharing_with(name);
        Some(peer.line.mine)
    }
}
