//! A host's reading and writing of packets.

use std::sync::Arc;

use super::host::Host;
use super::interest::Interest;
use super::letter::{Letter, Note};
use super::line::Match;
use super::offset::{Micros, Transits};
use super::peer::Form;
use crate::network::{Fault, Frame, Name, Numbered, Packet, Room, foreign};
use crate::tape::Stamp;

/// The most hosts that one has to do with.
const MOST_PEERS: usize = 4096;

/// Reading.
impl Host {
    /// Takes a packet that has waited here for this long. Says whether it was sound.
    pub(super) fn read(&mut self, bytes: &[u8], waited: Micros) -> bool {
        let letter = match self.protocol.open::<Letter>(bytes) {
            Ok(letter) if letter.is_sound(&self.script, &self.rules.address.me) => letter,
            Err(Fault::Foreign { version, .. }) if !std::mem::replace(&mut self.life.seeking.has_refused, true) => {
                self.news.warnings.push(format!("a host with {} is refused", foreign(version)));
                return false;
            }
            _ => return false,
        };
        let (Letter { from, life, sent, interest, post }, now) = (letter, self.life.now);
        match self.life.peers.get(&from) {
            None if self.life.peers.len() >= MOST_PEERS => return false,
            Some(peer) if peer.life > Some(life) => return false,
            Some(peer) if peer.life.is_some_and(|known| known < life) => self.restart(&from),
            Some(peer) if post.as_ref().is_some_and(|post| peer.line.compare(post) == Match::Newer) => {
                self.restart(&from)
            }
            _ => {}
        }
        let (transit, horizon) = (self.clock() - waited - sent, self.script.micros(self.rules.horizon));
        let peer = self.peer(&from);
        if peer.transits.is_some_and(|known| (transit - known.quickest).abs() > horizon) {
            return false;
        }
        match post.as_ref().map(|post| (peer.line.compare(post), peer.line.is_plausible(post))) {
            Some((Match::Ours, false)) => return false,
            Some((Match::Ours, true)) => peer.heard = now,
            // The answer tells the other that its line is gone. The transit that it reports may be of an earlier life.
            Some(_) => {
                peer.line.owes_letter = true;
                return true;
            }
            // Once there is business, only the line itself shows that the line works.
            None => peer.heard = if peer.is_busy { peer.heard } else { now },
        }
        peer.life = Some(life);
        peer.transits.get_or_insert(Transits::new(transit)).add(transit, post.as_ref().and_then(|post| post.quickest));
        let notes = post.map(|post| peer.line.receive(sent, post)).unwrap_or_default();
        self.hear_interest(&from, interest, sent);
        notes.into_iter().for_each(|note| self.read_note(&from, note));
        true
    }

    fn restart(&mut self, peer: &Name) {
        if self.life.peers[peer].is_busy {
            self.news.warnings.push(format!("`{peer}` has started afresh, or had dropped this host"));
        }
        self.reopen(peer);
    }

    fn hear_interest(&mut self, from: &Name, interest: Interest, sent: Micros) {
        let Some(peer) = self.life.peers.get_mut(from).filter(|peer| peer.interest.1 <= sent) else { return };
        if std::mem::replace(&mut peer.interest, (interest, sent)).0 == peer.interest.0 {
            return;
        }
        let changed = self.life.pilots.all.iter().enumerate().filter(|(_, pilot)| {
            pilot.is_within(&peer.interest.0, &self.script) != pilot.watchers.iter().any(|(watcher, _)| watcher == from)
        });
        peer.unsettled = changed.map(|(place, _)| place).collect();
    }

    fn read_note(&mut self, from: &Name, Numbered { number, frame, event: note }: Numbered<Note>) {
        let peer = self.peer(from);
        match note {
            Note::Piece(stay, avatar, piece) => {
                if let Some(replica) = peer.replica(stay, avatar) {
                    replica.add_piece(frame, piece);
                }
            }
            Note::Event(stay, avatar, input) => {
                if let Some(replica) = peer.replica(stay, avatar) {
                    replica.add_event(Stamp::new(frame, from.clone(), number), input);
                }
            }
            Note::Part(stay) => peer.part(stay),
            Note::Digest(stay, digest) => {
                if let Some(Form::Active(drone)) = peer.drones.get_mut(&stay).map(|replica| &mut replica.form) {
                    drone.hear_digest(frame, digest);
                }
            }
            Note::Doubt(stay, avatar) => {
                let digest =
                    self.life.pilots.place_of(avatar).map(|place| self.life.pilots.all[place].process.digest());
                digest.into_iter().for_each(|digest| self.send(from, Note::Digest(stay, digest)));
            }
            Note::Order(avatar, input) => self.order(avatar, input),
            Note::ToOwner(place, message) => self.hear_as_owner(place, from, message),
            Note::ToHolder(place, message) => self.hear_as_holder(place, message),
        }
    }
}

/// Writing.
impl Host {
    pub(super) fn watch(&mut self, interest: Interest) {
        if std::mem::replace(&mut self.life.interest, interest) != self.life.interest {
            (self.life.seeking.next, self.life.seeking.gap) = (self.life.now, 2);
            self.life.peers.values_mut().for_each(|peer| peer.line.owes_letter |= peer.is_busy);
        }
    }

    pub(super) fn write(&mut self) {
        let (now, seeking) = (self.life.now, &mut self.life.seeking);
        if now >= seeking.next && !self.rules.is_alone {
            (seeking.next, seeking.gap) = (now + seeking.gap, (2 * seeking.gap).min(self.rules.horizon / 5).max(1));
            let bytes: Arc<[u8]> = self.protocol.seal(true, &self.letter()).into();
            let requests = self
                .life
                .interest
                .topics()
                .map(|topic| Packet::new(topic.name(&self.rules.address.group), bytes.clone()));
            self.news.packets.extend(requests);
        }
        for name in self.life.peers.keys().cloned().collect::<Vec<_>>() {
            let shares = self.life.sharing.involves(&self.script, &name);
            let horizon = self.rules.horizon;
            let peer = self.peer(&name);
            let is_busy = shares || peer.watched > 0 || !peer.drones.is_empty() || peer.line.unacknowledged().len() > 0;
            if !std::mem::replace(&mut peer.is_busy, is_busy) && is_busy {
                peer.heard = now;
            }
            if now > peer.heard + horizon {
                self.news
                    .warnings
                    .extend(is_busy.then(|| format!("`{name}` is dropped, having been silent for a horizon")));
                self.drop_peer(&name);
            } else {
                self.write_to(&name, None);
            }
        }
    }

    /// As many packets as the notes need, or one with none if that is due. A note is repeated after `patience` frames,
    /// or by default after a round trip.
    pub(super) fn write_to(&mut self, name: &Name, patience: Option<Frame>) {
        let (now, heartbeat, frame) = (self.life.now, self.rules.heartbeat, self.script.frame_micros());
        let (widest, peer) = (self.script.micros(heartbeat), self.peer(name));
        let round_trip =
            peer.transits.and_then(|it| it.round_trip(widest)).map(|micros| (micros as f64 / frame) as Frame);
        let mut notes = peer.line.due(patience.unwrap_or(round_trip.map_or(heartbeat, |frames| frames + 4)), now);
        let is_measuring = !peer.drones.is_empty() && peer.transits.is_some_and(|transits| transits.is_rough(frame));
        let beats = peer.is_busy && peer.written.is_none_or(|written| now >= written + heartbeat);
        if !(std::mem::take(&mut peer.line.owes_letter) || beats || is_measuring || !notes.is_empty()) {
            return;
        }
        peer.written = Some(now);
        let post = peer.line.post(peer.transits.map(|transits| transits.quickest), is_measuring);
        let (mut letter, topic) = (Letter { post: Some(post), ..self.letter() }, self.rules.address.topic_of(name));
        notes.sort_by_key(|note| note.event.rank());
        let mut notes = notes.into_iter().peekable();
        loop {
            let (rank, mut room) = (notes.peek().map(|note| note.event.rank()), Room::beside(&letter, 1));
            let post = letter.post.as_mut().expect("it was given one");
            post.notes = room.fill(&mut notes, |note| Some(note.event.rank()) == rank);
            // With no acknowledged runs beside it, any note fits.
            let is_last = notes.peek().is_none() || (post.notes.is_empty() && post.has.is_empty());
            self.news.packets.push(Packet::new(topic.clone(), self.protocol.seal(true, &letter)));
            letter.post.iter_mut().for_each(|post| (post.notes, post.has) = Default::default());
            if is_last {
                return;
            }
        }
    }

    fn letter(&self) -> Letter {
        let (from, interest) = (self.rules.address.me.clone(), self.life.interest.clone());
        Letter { from, life: self.life.id, sent: self.clock(), interest, post: None }
    }
}
