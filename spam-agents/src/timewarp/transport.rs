//! A host's reading and writing of packets.

use std::mem::discriminant;

use spam_core::AgentError;

use super::action::Action;
use super::host::Host;
use super::membership::Relation;
use super::message::{Body, Message, Status};
use super::report::Report;
use super::settings::Delivery;
use super::state::Delay;
use super::view::ViewId;
use crate::network::{ByteBudget, Frame, MAX_NAME_BYTES, Name, Numbered, Packet, PacketError, Stamp, foreign};
use crate::reckoning::EntityState;

/// How many events are sent again in one frame, at most.
const MAX_RESENDS: usize = 256;

/// Reading.
impl Host {
    /// Handles one packet, and returns whether it was valid.
    pub(super) fn read(&mut self, bytes: &[u8], now: Frame) -> Result<bool, AgentError> {
        let Message { from, sent, body } = match self.protocol.decode::<Message>(bytes) {
            Ok(message) if message.from.len() > MAX_NAME_BYTES || message.from == self.config.address.me => {
                return Ok(false);
            }
            Ok(message) if !message.is_timely(now, self.config.horizon) => {
                self.report_once(Report::Untimely { host: message.from.to_string() });
                return Ok(false);
            }
            Ok(message) if message.is_valid(now, self.config.horizon) => message,
            Err(PacketError::Foreign { version, is_established }) => {
                return self.refuse(version, is_established).map(|()| false);
            }
            _ => return Ok(false),
        };
        match body {
            Body::Status(status) => return self.read_status(&from, sent, status, now),
            Body::View(view) => {
                self.state.membership.on_view(&from, view).map_or(Ok(()), |view| self.install(view, now))?
            }
            Body::JoinRequest(request) => self.read_join_request(&from, &request, now)?,
            Body::Chunk(chunk) => return self.read_chunk(&from, sent, chunk, now),
            Body::ObserverAck(view, first_missing) => self.serve_observer(&from, view, &first_missing, now),
            Body::DigestQuery(query) => {
                let reply = self.state.digests.reply(query);
                if let Some(reply) = reply {
                    self.send(Some(&from), Body::DigestReply(reply), now);
                }
            }
            Body::DigestReply(reply) => {
                if let Some((frame, index)) = self.state.digests.take(&from, reply) {
                    let agent = self.timeline.world().agents().nth(index).unwrap_or_default().into();
                    self.output.reports.push(Report::Differs {
                        host: from.to_string(),
                        time: self.time_of(frame),
                        agent,
                    });
                }
            }
        }
        Ok(true)
    }

    /// Handles a packet of another world or version. A host that has met no peer yet fails, and any other only reports
    /// it.
    fn refuse(&mut self, version: Option<u8>, is_established: bool) -> Result<(), AgentError> {
        let membership = &self.state.membership;
        if is_established && membership.is_alone() && (!membership.chain.is_established() || self.state.confirmed == 0)
        {
            let (group, theirs) = (&self.config.address.group, foreign(version));
            return Err(AgentError::new(format_args!("it cannot join the group `{group}`, whose hosts have {theirs}")));
        }
        self.report_once(Report::Refused { version });
        Ok(())
    }

    /// Makes a report unless one of its kind has been made, for faults that can come with every packet.
    pub(super) fn report_once(&mut self, report: Report) {
        let reported = &mut self.state.sending.reported;
        if reported.iter().all(|made| discriminant(made) != discriminant(&report)) {
            reported.push(report.clone());
            self.output.reports.push(report);
        }
    }

    fn read_status(&mut self, from: &Name, sent: Frame, mut status: Status, now: Frame) -> Result<bool, AgentError> {
        let Self { timeline, reckoner, rights, state, .. } = self;
        let fits = |Numbered { number, frame, event }: &Numbered<Action>| {
            *number > 0
                && *frame <= status.watermark.complete_before
                && *event != Action::Leave
                && timeline.admits(*frame, event)
                && rights.allow(from, event)
        };
        let peer = state.membership.peers.get(from).filter(|_| status.view == state.membership.chain.id);
        if !status.events.iter().all(fits)
            || peer.is_some_and(|peer| !peer.inbox.is_plausible(status.watermark, &status.events))
        {
            return Ok(false);
        }
        let relation = state.membership.on_status(from, sent, &status, now);
        state.sending.owes_view |= relation == Relation::Behind;
        let Some(peer) = state.membership.peers.get_mut(from).filter(|_| relation == Relation::Member) else {
            return Ok(true);
        };
        peer.inbox.receive(status.watermark, &mut status.events);
        for Numbered { number, frame, event } in status.events {
            timeline.insert(Stamp::new(frame, from.clone(), number), event)?;
        }
        // Hosts may reckon differently, and still share their events.
        status.states.retain(|state| reckoner.admits(from, state, sent));
        for state in status.states {
            reckoner.receive(state);
        }
        if let Some(digest) = status.digest {
            state.digests.compare(from, digest);
        }
        let sample = now.saturating_sub(sent) as f64;
        state.delays.entry(from.clone()).or_insert(Delay::new(sample)).add(sample);
        Ok(true)
    }

    /// Observers get their missing events singly and on request, so that they cannot enlarge the members' packets.
    fn serve_observer(&mut self, observer: &Name, view: ViewId, first_missing: &[u64], now: Frame) {
        let membership = &self.state.membership;
        self.state.sending.owes_view |= view == membership.view().parent;
        let index = membership.view().index_of(&self.config.address.me).filter(|_| view == membership.chain.id);
        let (Some(&first), unacknowledged) = (index.and_then(|index| first_missing.get(index)), self.unacknowledged())
        else {
            return;
        };
        let missed = self.state.outbox.iter_from(first).take_while(|event| event.number < unacknowledged);
        let missed: Vec<_> = missed.take(MAX_RESENDS).cloned().collect();
        if !missed.is_empty() {
            self.send_status(Some(observer), Vec::new(), missed, now);
        }
    }
}

/// Writing.
impl Host {
    pub(super) fn write(&mut self, now: Frame) -> Result<(), AgentError> {
        let (is_member, state) = (self.state.membership.is_member(), &mut self.state);
        let beats = now >= state.sending.next_heartbeat;
        if beats {
            state.sending.next_heartbeat = now + self.config.heartbeat;
            let queries: Vec<_> = state.digests.queries().map(|(peer, query)| (peer.clone(), query)).collect();
            for (peer, query) in queries {
                self.send(Some(&peer), Body::DigestQuery(query), now);
            }
            self.request_join(now);
        }
        if !is_member {
            let watch = Body::ObserverAck(self.state.membership.chain.id, self.state.membership.first_missing());
            if beats {
                self.send(None, watch, now);
            }
            return Ok(());
        }
        let head = self.timeline.head();
        let states = if self.is_dormant() { Vec::new() } else { self.reckoner.due(self.timeline.world_mut(), head)? };
        let (membership, sending) = (&self.state.membership, &mut self.state.sending);
        let current = (membership.chain.id, membership.proposal.clone());
        let has_changed = sending.last_sent != current;
        sending.last_sent = current;
        if (beats || has_changed) && (std::mem::take(&mut sending.owes_view) || membership.is_view_unacknowledged()) {
            self.send(None, Body::View(membership.view().clone()), now);
        }
        if beats || has_changed || !states.is_empty() || self.state.outbox.has_unsent() {
            let round_trip = 2 * self.state.delays.values().map(Delay::upper_estimate).max().unwrap_or(0);
            let resend_after = match self.config.delivery {
                Delivery::Appended => 0,
                Delivery::Reliable => round_trip + 2 * self.config.heartbeat,
            };
            let events = self.state.outbox.due(self.unacknowledged(), resend_after, MAX_RESENDS, now);
            self.send_status(None, states, events, now);
        }
        Ok(())
    }

    /// The number of this host's first event that some member may lack.
    fn unacknowledged(&self) -> u64 {
        let watermark = self.state.outbox.watermark();
        self.state
            .membership
            .peers
            .values()
            .map(|peer| peer.first_missing)
            .fold(watermark.next, u64::min)
            .max(watermark.first)
    }

    /// Sends a status in as many packets as the states and the events need, and at least one.
    pub(super) fn send_status(
        &mut self,
        to: Option<&Name>,
        states: Vec<EntityState>,
        events: Vec<Numbered<Action>>,
        now: Frame,
    ) {
        let (membership, watermark) = (&self.state.membership, self.state.outbox.watermark());
        let bare = Status {
            view: membership.chain.id,
            parent: membership.view().parent,
            seniority: membership.seniority(),
            is_steady: membership.is_steady(),
            proposal: membership.proposal.clone(),
            complete: membership.complete,
            first_missing: membership.first_missing(),
            digest: self.state.digests.latest(),
            watermark,
            states: Vec::new(),
            events: Vec::new(),
        };
        let (mut states, mut events) = (states.into_iter().peekable(), events.into_iter().peekable());
        loop {
            // The header, a byte for the body's variant, and the status.
            let mut budget = ByteBudget::beside(&(&self.config.address.me, now, 0u8, &bare), 2);
            let mut status = bare.clone();
            (status.states, status.events) = (budget.fill(&mut states, |_| true), budget.fill(&mut events, |_| true));
            let is_bare = status.states.is_empty() && status.events.is_empty();
            let is_last = is_bare || (states.peek().is_none() && events.peek().is_none());
            self.send(to, Body::Status(status), now);
            if is_last {
                return;
            }
        }
    }

    /// Sends to one host, or with `None` to the whole group.
    pub(super) fn send(&mut self, to: Option<&Name>, body: Body, now: Frame) {
        let message = Message { from: self.config.address.me.clone(), sent: now, body };
        let bytes = self.protocol.encode(self.state.membership.chain.is_established(), &message);
        let address = &self.config.address;
        let topic = to.map_or_else(|| address.group.clone(), |host| address.topic_of(host));
        self.output.packets.push(Packet::new(topic, bytes));
    }
}
