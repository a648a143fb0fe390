//! One host in one frame: read, share, serve the watchers, run the pilots, run the drones, write.
//!
//! `post` has the reading and the writing of packets, and `sharing` has the shared variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use spam_core::AgentError;

use super::checkpoint::Piece;
use super::drone::Lead;
use super::interest::Interest;
use super::letter::{LineId, Note};
use super::offset::Micros;
use super::peer::Peer;
use super::pilots::{Pilot, Pilots, Signal, blame};
use super::post::Seeking;
use super::process::{Engine, Input};
use super::script::{AvatarId, Script};
use super::settings::Rules;
use super::sharing::Sharing;
use super::track::Rig;
use crate::network::{Frame, Name, Packet, Protocol};

/// No more checkpoints are begun for a watcher while it lacks this many notes, or in one frame.
const MOST_UNACKNOWLEDGED: usize = 8192;
const MOST_CHECKPOINTS: usize = 256;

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

/// What one frame has brought.
#[derive(Default)]
pub(super) struct News {
    pub(super) packets: Vec<Packet>,
    pub(super) warnings: Vec<String>,
    pub(super) events: i64,
    pub(super) checkpoints: i64,
    pub(super) replays: i64,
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
        let (pilots, now) = (Pilots::start(&self.script, &self.rules, &mut self.engine)?, self.rules.offset);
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
        peers.entry(name.clone()).or_insert_with(|| Peer::new(*id + (*now - self.rules.offset), *now))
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

    /// The five steps of a checkpoint, for each pilot that has entered a watcher's interests.
    fn serve_watchers(&mut self) {
        let Life { pilots, peers, now, .. } = &mut self.life;
        for (name, peer) in peers {
            let mut room = MOST_CHECKPOINTS;
            while room > 0 && peer.line.unacknowledged().len() < MOST_UNACKNOWLEDGED {
                let Some(pilot) = peer.unsettled.pop_first().map(|place| &mut pilots.all[place]) else { break };
                let is_wanted = pilot.is_within(&peer.interest.0, &self.script);
                match (pilot.watchers.iter().position(|(watcher, _)| watcher == name), is_wanted) {
                    // 1. It is in the interest group already.
                    (Some(_), true) | (None, false) => {}
                    (None, true) => {
                        (peer.stays, peer.watched, room) = (peer.stays + 1, peer.watched + 1, room - 1);
                        // 2 to 4. The physical information, the dynamic behaviour tree, and each active net.
                        for piece in Piece::all(&pilot.process) {
                            peer.line.send(Note::Piece(peer.stays, pilot.id, piece), *now);
                        }
                        // 5. It hears of every event from here on.
                        pilot.watchers.reserve_exact(1);
                        pilot.watchers.push((name.clone(), peer.stays));
                        self.news.checkpoints += 1;
                    }
                    (Some(place), false) => {
                        peer.line.send(Note::Part(pilot.watchers.swap_remove(place).1), *now);
                        peer.watched -= 1;
                    }
                }
            }
        }
    }

    fn run_pilots(&mut self) -> Result<(), AgentError> {
        let Self { script, engine, life: Life { pilots, peers, now, .. }, news, .. } = self;
        for place in 0..pilots.all.len() {
            let pilot = &pilots.all[place];
            for input in &pilot.queue {
                news.events += 1;
                for (watcher, stay) in &pilot.watchers {
                    let line = &mut peers.get_mut(watcher).expect("a watcher is a peer").line;
                    line.send(Note::Event(*stay, pilot.id, input.clone()), *now);
                }
            }
            if pilots.step(script, place, engine)? {
                let with_regions = peers.values_mut().filter(|peer| peer.interest.0.region.is_some());
                with_regions.for_each(|peer| _ = peer.unsettled.insert(place));
            }
            if !engine.signals.is_empty() {
                // A promise lets the watchers confirm the signal, so they get one at once.
                for (watcher, _) in &pilots.all[place].watchers {
                    peers.get_mut(watcher).into_iter().for_each(|peer| peer.line.owes_letter = true);
                }
            }
        }
        Ok(())
    }

    /// A drone may fail where its pilot has not, on a prediction that is wrong. Then its host joins afresh.
    ///
    /// `lead` gets the frame that a pilot is estimated to run now, and the one before which all its events are here.
    pub(super) fn run_drones(&mut self, mut lead: impl FnMut(Frame, Frame) -> Lead) {
        let Self { script, rules, engine, life: Life { pilots, peers, now, .. }, news, .. } = self;
        let mut failures = Vec::new();
        for (name, Peer { line, transits, drones, .. }) in peers {
            let Some(offset) = transits.and_then(|transits| transits.offset()) else { continue };
            let frame = now.saturating_add_signed((offset as f64 / script.frame_micros()).round() as i64);
            let lead = lead(frame, line.through());
            let ticked = drones.iter_mut().try_for_each(|(&stay, replica)| {
                let from = replica.avatar;
                let Some(drone) = replica.activate().map_err(|cause| blame(script, from, cause))? else {
                    return Ok(());
                };
                let rig = &mut Rig { script, kind: script.kind_of(from), engine };
                let deeds = drone.tick(rig, rules, lead).map_err(|cause| blame(script, from, cause))?;
                (news.replays, news.repairs) =
                    (news.replays + i64::from(deeds.has_replayed), news.repairs + i64::from(deeds.is_mended));
                deeds.wants_digest.then(|| line.send(Note::Doubt(stay, from), *now));
                drone.tell(lead.through, |emission, is_confirmed| {
                    let (signal, pose) = (emission.signal, emission.pose.clone());
                    pilots.signals.push(Signal { from, signal, pose, is_confirmed: Some(is_confirmed) });
                });
                Ok::<_, AgentError>(())
            });
            failures.extend(ticked.err().map(|cause| (name.clone(), cause)));
        }
        for (name, cause) in failures {
            self.news.warnings.push(format!("it joins `{name}` again, since a drone has failed: {cause}"));
            self.reopen(&name);
        }
    }

    /// Gives up all business with a host, and starts a new end of the line, which tells that host to do so too.
    pub(super) fn reopen(&mut self, name: &Name) {
        let Some(old) = self.give_up(name) else { return };
        let line = &mut self.peer(name).line;
        (line.mine, line.owes_letter) = (line.mine.max(old + 1), true);
    }

    /// Gives the id that the line had. Changes of inputs that may not have arrived go on a new one.
    pub(super) fn give_up(&mut self, name: &Name) -> Option<LineId> {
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
