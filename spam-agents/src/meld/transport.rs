//! A host's reading and writing of packets.

use std::sync::Arc;

use spam_core::sorting::{CollectOrdered, SharedSort};

use super::coherence::Version;
use super::host::Host;
use super::interest::Interest;
use super::message::{Item, Message};
use super::offset::{Micros, Transits};
use super::peer::ReplicaState;
use super::reliable_stream::Match;
use crate::network::{ByteBudget, Frame, Name, Numbered, Packet, PacketError, Stamp, foreign};

/// The most peers that one host keeps.
const MAX_PEERS: usize = 4096;

/// Reading.
impl Host {
    /// Handles a packet that arrived `waited` microseconds ago. Returns whether it was valid.
    pub(super) fn read(&mut self, bytes: &[u8], waited: Micros) -> bool {
        let message = match self.protocol.decode::<Message>(bytes) {
            Ok(message) if message.is_valid(&self.compiled, &self.config.address.me) => message,
            Err(PacketError::Foreign { version, .. }) if !self.state.join_timer.has_refused => {
                self.state.join_timer.has_refused = true;
                self.output.warnings.push(format!("a host with {} is refused", foreign(version)));
                return false;
            }
            _ => return false,
        };
        let (Message { from, incarnation, sent, interest, segment }, now) = (message, self.state.now);
        match self.state.peers.get(&from) {
            None if self.state.peers.len() >= MAX_PEERS => return false,
            Some(peer) if peer.incarnation > Some(incarnation) => return false,
            Some(peer) if peer.incarnation.is_some_and(|known| known < incarnation) => self.restart(&from),
            Some(peer) if segment.as_ref().is_some_and(|segment| peer.channel.compare(segment) == Match::Newer) => {
                self.restart(&from)
            }
            _ => {}
        }
        let (transit, horizon) = (self.clock() - waited - sent, self.compiled.micros(self.config.horizon));
        let peer = self.peer(&from);
        if peer.transits.is_some_and(|known| (transit - known.quickest).abs() > horizon) {
            return false;
        }
        match segment.as_ref().map(|segment| (peer.channel.compare(segment), peer.channel.is_plausible(segment))) {
            Some((Match::Ours, false)) => return false,
            Some((Match::Ours, true)) => peer.heard = now,
            // The answer tells the peer that its channel is gone. The transit that it reports may be of an earlier
            // incarnation.
            Some(_) => {
                peer.channel.owes_message = true;
                return true;
            }
            // While the channel is in use, a broadcast request does not show that the channel works.
            None => peer.heard = if peer.is_in_use { peer.heard } else { now },
        }
        peer.incarnation = Some(incarnation);
        peer.transits
            .get_or_insert(Transits::new(transit))
            .add(transit, segment.as_ref().and_then(|segment| segment.quickest));
        let items = segment.map(|segment| peer.channel.receive(sent, segment)).unwrap_or_default();
        self.on_interest(&from, interest, sent);
        for item in items {
            self.read_item(&from, incarnation, item);
        }
        true
    }

    fn restart(&mut self, peer: &Name) {
        if self.state.peers[peer].is_in_use {
            self.output.warnings.push(format!("`{peer}` has started afresh, or had dropped this host"));
        }
        self.reset_channel(peer);
    }

    fn on_interest(&mut self, from: &Name, interest: Interest, sent: Micros) {
        let Some(peer) = self.state.peers.get_mut(from).filter(|peer| peer.interest.1 <= sent) else { return };
        let is_unchanged = peer.interest.0 == interest;
        peer.interest = (interest, sent);
        if is_unchanged {
            return;
        }
        let changed = self.state.pilots.all.iter().enumerate().filter(|(_, pilot)| {
            pilot.is_within(&peer.interest.0, &self.compiled)
                != pilot.watchers.iter().any(|(watcher, _)| watcher == from)
        });
        peer.to_review = changed.map(|(index, _)| index).collect_ordered();
    }

    fn read_item(&mut self, from: &Name, incarnation: u64, Numbered { number, frame, event: item }: Numbered<Item>) {
        let peer = self.peer(from);
        match item {
            Item::Piece(subscription, avatar, piece) => {
                if let Some(replica) = peer.replica(subscription, avatar) {
                    replica.add_piece(frame, piece);
                }
            }
            Item::Event(subscription, avatar, input) => {
                if let Some(replica) = peer.replica(subscription, avatar) {
                    replica.add_event(Stamp::new(frame, from.clone(), number), input);
                }
            }
            Item::Unsubscribe(subscription) => peer.unsubscribe(subscription),
            Item::Digest(subscription, digest) => {
                if let Some(ReplicaState::Active(drone)) =
                    peer.drones.get_mut(&subscription).map(|replica| &mut replica.form)
                {
                    drone.on_digest(frame, digest);
                }
            }
            Item::DigestRequest(subscription, avatar) => {
                let digest =
                    self.state.pilots.index_of(avatar).map(|index| self.state.pilots.all[index].process.digest());
                if let Some(digest) = digest {
                    self.send(from, Item::Digest(subscription, digest));
                }
            }
            Item::Order(avatar, input) => self.order(avatar, input),
            Item::ToOwner(index, message) => self.on_owner_message(index, from, message),
            Item::ToHolder(index, message) => {
                self.on_holder_message(index, Version { incarnation, frame, is_held: true }, message)
            }
        }
    }
}

/// Writing.
impl Host {
    pub(super) fn watch(&mut self, interest: Interest) {
        if self.state.interest != interest {
            self.state.interest = interest;
            (self.state.join_timer.next, self.state.join_timer.gap) = (self.state.now, 2);
            self.state.peers.values_mut().for_each(|peer| peer.channel.owes_message |= peer.is_in_use);
        }
    }

    pub(super) fn write(&mut self) {
        let (now, join_timer) = (self.state.now, &mut self.state.join_timer);
        if now >= join_timer.next && !self.config.is_alone {
            (join_timer.next, join_timer.gap) =
                (now + join_timer.gap, (2 * join_timer.gap).min(self.config.horizon / 5).max(1));
            let bytes: Arc<[u8]> = self.protocol.encode(true, &self.message()).into();
            let requests = self
                .state
                .interest
                .topics()
                .map(|topic| Packet::new(topic.name(&self.config.address.group), bytes.clone()));
            self.output.packets.extend(requests);
        }
        for name in self.state.peers.keys().cloned().collect::<Vec<_>>() {
            let shares = self.state.sharing.involves(&self.compiled, &name);
            let horizon = self.config.horizon;
            let peer = self.peer(&name);
            let is_needed = shares || peer.watched > 0 || !peer.drones.is_empty() || peer.awaits_acknowledgement();
            let is_in_use = is_needed || peer.channel.unacknowledged().len() > 0;
            if is_in_use && !peer.is_in_use {
                peer.heard = now;
            }
            peer.is_in_use = is_in_use;
            if now > peer.heard + horizon {
                self.output
                    .warnings
                    .extend(is_needed.then(|| format!("`{name}` is dropped, having been silent for a horizon")));
                self.drop_peer(&name);
            } else {
                self.write_to(&name, None);
            }
        }
    }

    /// Sends as many packets as the items need, or an empty one if a heartbeat or an acknowledgement is due. An item is
    /// resent after `resend_after` frames, or by default after a round trip.
    pub(super) fn write_to(&mut self, name: &Name, resend_after: Option<Frame>) {
        let (now, heartbeat, frame) = (self.state.now, self.config.heartbeat, self.compiled.frame_micros());
        let (widest, peer) = (self.compiled.micros(heartbeat), self.peer(name));
        let round_trip =
            peer.transits.and_then(|it| it.round_trip(widest)).map(|micros| (micros as f64 / frame) as Frame);
        let mut items =
            peer.channel.due(resend_after.unwrap_or(round_trip.map_or(heartbeat, |frames| frames + 4)), now);
        let is_measuring =
            !peer.drones.is_empty() && peer.transits.is_some_and(|transits| transits.needs_samples(frame));
        let beats = peer.is_in_use && peer.written.is_none_or(|written| now >= written + heartbeat);
        if !(std::mem::take(&mut peer.channel.owes_message) || beats || is_measuring || !items.is_empty()) {
            return;
        }
        peer.written = Some(now);
        let segment = peer.channel.segment(peer.transits.map(|transits| transits.quickest), is_measuring);
        let (mut message, topic) =
            (Message { segment: Some(segment), ..self.message() }, self.config.address.topic_of(name));
        items.shared_sort_by_key(|item| item.event.rank());
        let mut items = items.into_iter().peekable();
        loop {
            let (rank, mut budget) = (items.peek().map(|item| item.event.rank()), ByteBudget::beside(&message, 1));
            let segment = message.segment.as_mut().expect("it was given one");
            segment.items = budget.fill(&mut items, |item| Some(item.event.rank()) == rank);
            // Any item fits in a packet with no acknowledged ranges, so the loop ends.
            let is_last = items.peek().is_none() || (segment.items.is_empty() && segment.has.is_empty());
            self.output.packets.push(Packet::new(topic.clone(), self.protocol.encode(true, &message)));
            message.segment.iter_mut().for_each(|segment| (segment.items, segment.has) = Default::default());
            if is_last {
                return;
            }
        }
    }

    fn message(&self) -> Message {
        let (from, interest) = (self.config.address.me.clone(), self.state.interest.clone());
        Message { from, incarnation: self.state.id, sent: self.clock(), interest, segment: None }
    }
}
