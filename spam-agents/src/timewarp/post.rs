//! A host's reading and writing of packets.

use std::mem::discriminant;

use spam_core::AgentError;

use super::action::Action;
use super::host::Host;
use super::letter::{Body, Letter, Status};
use super::life::Delay;
use super::membership::Standing;
use super::report::Report;
use super::settings::Delivery;
use super::view::ViewId;
use crate::network::{Fault, Frame, LONGEST_NAME, Name, Numbered, Packet, Room, foreign};
use crate::reckoning::State;
use crate::tape::Stamp;

/// How many events are sent again in one frame, at most.
const REPEATS: usize = 256;

/// Reading.
impl Host {
    /// Says whether the packet was sound.
    pub(super) fn read(&mut self, bytes: &[u8], now: Frame) -> Result<bool, AgentError> {
        let Letter { from, sent, body } = match self.protocol.open::<Letter>(bytes) {
            Ok(letter) if letter.from.len() > LONGEST_NAME || letter.from == self.rules.address.me => return Ok(false),
            Ok(letter) if !letter.is_timely(now, self.rules.horizon) => {
                self.complain(Report::Untimely { host: letter.from.to_string() });
                return Ok(false);
            }
            Ok(letter) if letter.is_sound(now, self.rules.horizon) => letter,
            Err(Fault::Foreign { version, is_established }) => {
                return self.refuse(version, is_established).map(|()| false);
            }
            _ => return Ok(false),
        };
        match body {
            Body::Status(status) => return self.read_status(&from, sent, status, now),
            Body::View(view) => {
                self.life.membership.hear_view(&from, view).map_or(Ok(()), |view| self.install(view, now))?
            }
            Body::Ask(ask) => self.read_ask(&from, &ask, now)?,
            Body::Chunk(chunk) => return self.read_chunk(&from, sent, chunk, now),
            Body::Watch(view, lacks) => self.serve_observer(&from, view, &lacks, now),
            Body::Question(question) => {
                let answer = self.life.digests.answer(question);
                answer.into_iter().for_each(|answer| self.post(Some(&from), Body::Answer(answer), now));
            }
            Body::Answer(answer) => {
                if let Some((frame, place)) = self.life.digests.take(&from, answer) {
                    let agent = self.timeline.world().agents().nth(place).unwrap_or_default().into();
                    self.news.reports.push(Report::Differs {
                        host: from.to_string(),
                        time: self.time_of(frame),
                        agent,
                    });
                }
            }
        }
        Ok(true)
    }

    /// A host that has found nobody of its own kind yet is the one at fault. Any other goes on.
    fn refuse(&mut self, version: Option<u8>, is_established: bool) -> Result<(), AgentError> {
        let membership = &self.life.membership;
        if is_established && membership.is_alone() && (!membership.lineage.is_established() || self.life.confirmed == 0)
        {
            let (group, theirs) = (&self.rules.address.group, foreign(version));
            return Err(AgentError::new(format_args!("it cannot join the group `{group}`, whose hosts have {theirs}")));
        }
        self.complain(Report::Refused { version });
        Ok(())
    }

    /// Reports what may happen with every packet, but only once.
    pub(super) fn complain(&mut self, report: Report) {
        let complaints = &mut self.life.mail.complaints;
        if complaints.iter().all(|made| discriminant(made) != discriminant(&report)) {
            complaints.push(report.clone());
            self.news.reports.push(report);
        }
    }

    fn read_status(&mut self, from: &Name, sent: Frame, mut status: Status, now: Frame) -> Result<bool, AgentError> {
        let Self { timeline, reckoner, life, .. } = self;
        let fits = |Numbered { number, frame, event }: &Numbered<Action>| {
            *number > 0 && *frame <= status.promise.through && *event != Action::Leave && timeline.admits(*frame, event)
        };
        let peer = life.membership.peers.get(from).filter(|_| status.view == life.membership.lineage.id);
        if !status.events.iter().all(fits)
            || peer.is_some_and(|peer| !peer.inbox.is_plausible(status.promise, &status.events))
        {
            return Ok(false);
        }
        let standing = life.membership.hear(from, sent, &status, now);
        life.mail.owes_view |= standing == Standing::Behind;
        let Some(peer) = life.membership.peers.get_mut(from).filter(|_| standing == Standing::Member) else {
            return Ok(true);
        };
        peer.inbox.receive(status.promise, &mut status.events);
        for Numbered { number, frame, event } in status.events {
            timeline.insert(Stamp::new(frame, from.clone(), number), event)?;
        }
        // Hosts may reckon differently, and still share their events.
        status.states.retain(|state| reckoner.admits(from, state, sent));
        status.states.into_iter().for_each(|state| reckoner.receive(state));
        status.digest.into_iter().for_each(|digest| life.digests.compare(from, digest));
        let sample = now.saturating_sub(sent) as f64;
        life.delays.entry(from.clone()).or_insert(Delay::new(sample)).add(sample);
        Ok(true)
    }

    /// Observers are served one by one and on request, so that none can swell the members' packets.
    fn serve_observer(&mut self, observer: &Name, view: ViewId, lacks: &[u64], now: Frame) {
        let membership = &self.life.membership;
        self.life.mail.owes_view |= view == membership.view().parent;
        let place = membership.view().place_of(&self.rules.address.me).filter(|_| view == membership.lineage.id);
        let (Some(&first), unacknowledged) = (place.and_then(|place| lacks.get(place)), self.unacknowledged()) else {
            return;
        };
        let missed = self.life.outbox.from(first).take_while(|event| event.number < unacknowledged);
        let missed: Vec<_> = missed.take(REPEATS).cloned().collect();
        if !missed.is_empty() {
            self.post_status(Some(observer), Vec::new(), missed, now);
        }
    }
}

/// Writing.
impl Host {
    pub(super) fn write(&mut self, now: Frame) -> Result<(), AgentError> {
        let (is_member, life) = (self.life.membership.is_member(), &mut self.life);
        let beats = now >= life.mail.next_heartbeat;
        if beats {
            life.mail.next_heartbeat = now + self.rules.heartbeat;
            let questions: Vec<_> = life.digests.questions().map(|(peer, question)| (peer.clone(), question)).collect();
            questions.into_iter().for_each(|(peer, question)| self.post(Some(&peer), Body::Question(question), now));
            self.ask(now);
        }
        if !is_member {
            let watch = Body::Watch(self.life.membership.lineage.id, self.life.membership.lacks());
            beats.then(|| self.post(None, watch, now));
            return Ok(());
        }
        let head = self.timeline.head();
        let states = if self.is_dormant() { Vec::new() } else { self.reckoner.due(self.timeline.world_mut(), head)? };
        let (membership, mail) = (&self.life.membership, &mut self.life.mail);
        let standing = (membership.lineage.id, membership.proposal.clone());
        let has_changed = std::mem::replace(&mut mail.told, standing) != mail.told;
        if (beats || has_changed) && (std::mem::take(&mut mail.owes_view) || membership.is_news()) {
            self.post(None, Body::View(membership.view().clone()), now);
        }
        if beats || has_changed || !states.is_empty() || self.life.outbox.has_unsent() {
            let round_trip = 2 * self.life.delays.values().map(Delay::usual_most).max().unwrap_or(0);
            let patience = match self.rules.delivery {
                Delivery::Appended => 0,
                Delivery::Reliable => round_trip + 2 * self.rules.heartbeat,
            };
            let events = self.life.outbox.due(self.unacknowledged(), patience, REPEATS, now);
            self.post_status(None, states, events, now);
        }
        Ok(())
    }

    /// The number of this host's first event that some member may lack.
    fn unacknowledged(&self) -> u64 {
        let promise = self.life.outbox.promise();
        self.life.membership.peers.values().map(|peer| peer.lacks).fold(promise.next, u64::min).max(promise.first)
    }

    /// As many packets as the states and the events need, and at least one.
    pub(super) fn post_status(
        &mut self,
        to: Option<&Name>,
        states: Vec<State>,
        events: Vec<Numbered<Action>>,
        now: Frame,
    ) {
        let (membership, promise) = (&self.life.membership, self.life.outbox.promise());
        let bare = Status {
            view: membership.lineage.id,
            parent: membership.view().parent,
            seniority: membership.lineage.seniority(),
            is_steady: membership.is_steady(),
            proposal: membership.proposal.clone(),
            complete: membership.complete,
            lacks: membership.lacks(),
            digest: self.life.digests.latest(),
            promise,
            states: Vec::new(),
            events: Vec::new(),
        };
        let (mut states, mut events) = (states.into_iter().peekable(), events.into_iter().peekable());
        loop {
            // With the letter's head, and the byte that says which body it has.
            let mut room = Room::beside(&(&self.rules.address.me, now, 0u8, &bare), 2);
            let mut status = bare.clone();
            (status.states, status.events) = (room.fill(&mut states, |_| true), room.fill(&mut events, |_| true));
            let is_bare = status.states.is_empty() && status.events.is_empty();
            let is_last = is_bare || (states.peek().is_none() && events.peek().is_none());
            self.post(to, Body::Status(status), now);
            if is_last {
                return;
            }
        }
    }

    /// To one host, or to the whole group.
    pub(super) fn post(&mut self, to: Option<&Name>, body: Body, now: Frame) {
        let letter = Letter { from: self.rules.address.me.clone(), sent: now, body };
        let bytes = self.protocol.seal(self.life.membership.lineage.is_established(), &letter);
        let address = &self.rules.address;
        let topic = to.map_or_else(|| address.group.clone(), |host| address.topic_of(host));
        self.news.packets.push(Packet::new(topic, bytes));
    }
}
