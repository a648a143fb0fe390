//! A host's work for its pilots: bringing watchers in, and running a frame.

use spam_core::AgentError;

use super::checkpoint::Piece;
use super::host::{Host, Life};
use super::letter::Note;

/// No more checkpoints are begun for a watcher while it lacks this many notes, or in one frame.
const MOST_UNACKNOWLEDGED: usize = 8192;
const MOST_CHECKPOINTS: usize = 256;

impl Host {
    /// The five steps of a checkpoint, for each pilot that has entered a watcher's interests.
    pub(super) fn serve_watchers(&mut self) {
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

    pub(super) fn run_pilots(&mut self) -> Result<(), AgentError> {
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
}
