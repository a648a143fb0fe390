//! A host's work for its pilots: bringing watchers in, and running a frame.

use spam_core::AgentError;

use super::checkpoint::Piece;
use super::host::{Host, HostState};
use super::message::Item;

/// No checkpoint is started for a watcher while it lacks this many items, or after this many checkpoints in one frame.
const MAX_UNACKNOWLEDGED: usize = 8192;
const MAX_CHECKPOINTS: usize = 256;

impl Host {
    /// The five steps of a checkpoint, for each pilot that has entered a watcher's interests.
    pub(super) fn serve_watchers(&mut self) {
        let HostState { pilots, peers, now, .. } = &mut self.state;
        for (name, peer) in peers {
            let mut budget = MAX_CHECKPOINTS;
            while budget > 0 && peer.channel.unacknowledged().len() < MAX_UNACKNOWLEDGED {
                let Some(pilot) = peer.to_review.pop_first().map(|index| &mut pilots.all[index]) else { break };
                let is_wanted = pilot.is_within(&peer.interest.0, &self.compiled);
                match (pilot.watchers.iter().position(|(watcher, _)| watcher == name), is_wanted) {
                    // 1. It is in the interest group already.
                    (Some(_), true) | (None, false) => {}
                    (None, true) => {
                        (peer.last_subscription, peer.watched, budget) =
                            (peer.last_subscription + 1, peer.watched + 1, budget - 1);
                        // 2 to 4. The physical information, the dynamic behaviour tree, and each active net.
                        for piece in Piece::all(&pilot.process, self.compiled.kind_of(pilot.id)) {
                            peer.channel.send(Item::Piece(peer.last_subscription, pilot.id, piece), *now);
                        }
                        // 5. It hears of every event from here on.
                        pilot.watchers.reserve_exact(1);
                        pilot.watchers.push((name.clone(), peer.last_subscription));
                        self.output.checkpoints += 1;
                    }
                    (Some(index), false) => {
                        peer.channel.send(Item::Unsubscribe(pilot.watchers.swap_remove(index).1), *now);
                        peer.watched -= 1;
                    }
                }
            }
        }
    }

    pub(super) fn run_pilots(&mut self) -> Result<(), AgentError> {
        let Self { compiled, engine, state: HostState { pilots, peers, now, .. }, output, .. } = self;
        for index in 0..pilots.all.len() {
            let pilot = &pilots.all[index];
            for input in &pilot.queue {
                output.events += 1;
                for (watcher, subscription) in &pilot.watchers {
                    let channel = &mut peers.get_mut(watcher).expect("a watcher is a peer").channel;
                    channel.send(Item::Event(*subscription, pilot.id, input.clone()), *now);
                }
            }
            if pilots.step(compiled, index, engine)? {
                let with_regions = peers.values_mut().filter(|peer| peer.interest.0.region.is_some());
                with_regions.for_each(|peer| _ = peer.to_review.insert(index));
            }
            if !engine.signals.is_empty() {
                // The watchers need a new watermark to confirm the signal, so they get a message at once.
                for (watcher, _) in &pilots.all[index].watchers {
                    if let Some(peer) = peers.get_mut(watcher) {
                        peer.channel.owes_message = true;
                    }
                }
            }
        }
        Ok(())
    }
}
