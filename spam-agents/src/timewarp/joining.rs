//! Both ends of a join. Coming late, returning after a crash and giving way all use this one protocol.
//!
//! A host asks a sponsor, which has the members admit it and then sends it a [`StateTransfer`] in chunks. The host
//! keeps its own view and world until the last chunk has come, so a broken join loses nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spam_core::sorting::CollectOrdered;
use spam_core::{AgentError, Simulation};

use super::action::Action;
use super::history::{Divergence, History, Log};
use super::host::Host;
use super::membership::{Membership, ViewChain};
use super::message::{Body, JoinRequest};
use super::report::Report;
use super::results::{Effect, FrameResults};
use super::state::{OutgoingTransfer, PendingJoin};
use super::view::MAX_MEMBERS;
use crate::network::{Blob, Chunk, Frame, Inbox, Name, Reassembly, Stamp};

/// How many hosts one sponsor serves at a time.
const MAX_TRANSFERS: usize = 32;

#[derive(Serialize, Deserialize)]
pub(super) struct StateTransfer {
    incarnation: Frame,
    chain: ViewChain,
    inboxes: BTreeMap<Name, Inbox>,
    confirmed: Frame,
    history: History,
    effects: Log<Effect>,
    /// The world at a confirmed frame, and all events from there on.
    checkpoint: Vec<u8>,
    events: Vec<(Stamp, Action)>,
}

/// The sponsor's end.
impl Host {
    pub(super) fn read_join_request(
        &mut self,
        from: &Name,
        request: &JoinRequest,
        now: Frame,
    ) -> Result<(), AgentError> {
        let (state, am_sponsor) = (&mut self.state, request.sponsor == self.config.address.me);
        let is_admitted =
            request.is_observer || state.membership.on_join_request(from, request.incarnation, am_sponsor, now);
        // Only observers are turned away, since the members wait for a host that they have admitted.
        let is_full =
            request.is_observer && state.transfers.len() >= MAX_TRANSFERS && !state.transfers.contains_key(from);
        let members = &state.membership.view().members;
        if am_sponsor && !is_admitted && members.len() == MAX_MEMBERS && !members.contains_key(from) {
            self.report_once(Report::Full { host: from.to_string() });
            return Ok(());
        }
        if !(is_admitted && am_sponsor && state.membership.is_member()) || is_full {
            return Ok(());
        }
        let outgoing = match state.transfers.remove(from).filter(|outgoing| outgoing.incarnation == request.incarnation)
        {
            Some(outgoing) => OutgoingTransfer { asked: now, ..outgoing },
            None => {
                let blob = Blob::new(postcard::to_stdvec(&self.transfer(request.incarnation)?)?);
                self.output.reports.extend(blob.is_none().then(|| Report::TooLarge { host: from.to_string() }));
                OutgoingTransfer { incarnation: request.incarnation, asked: now, blob }
            }
        };
        let chunks = outgoing.blob.iter().flat_map(|blob| blob.chunks(&request.chunks));
        chunks.for_each(|chunk| self.send(Some(from), Body::Chunk(chunk), now));
        self.state.transfers.insert(from.clone(), outgoing);
        Ok(())
    }

    fn transfer(&mut self, incarnation: Frame) -> Result<StateTransfer, AgentError> {
        let Self { config, timeline, state, .. } = self;
        let peers = state.membership.peers.iter().map(|(name, peer)| (name.clone(), peer.inbox.clone()));
        Ok(StateTransfer {
            incarnation,
            chain: state.membership.chain.clone(),
            inboxes: peers
                .chain([(config.address.me.clone(), Inbox::caught_up(state.outbox.watermark()))])
                .collect_ordered(),
            confirmed: state.confirmed,
            history: state.history.clone(),
            effects: state.effects.log.clone(),
            checkpoint: timeline.with_snapshot(0, Simulation::save)?,
            events: timeline.events(0..).map(|(stamp, action)| (stamp.clone(), action.clone())).collect(),
        })
    }
}

/// The joining host's end.
impl Host {
    /// Sends a join request if the host has a sponsor. Call this on each heartbeat.
    pub(super) fn request_join(&mut self, now: Frame) {
        self.state.transfers.retain(|_, outgoing| outgoing.asked + self.config.horizon >= now);
        let Some(sponsor) = self.state.membership.sponsor().cloned() else {
            self.state.pending_join = None;
            return;
        };
        // The incarnation must differ from all earlier ones of this host, and the last may date from this very frame.
        let is_fresh = self.state.membership.view().members.get(&self.config.address.me) != Some(&now);
        if is_fresh || self.state.pending_join.is_some() {
            let PendingJoin { incarnation, reassembly, round_trip } = self
                .state
                .pending_join
                .get_or_insert(PendingJoin { incarnation: now, reassembly: Reassembly::default(), round_trip: 0 });
            let chunks = reassembly.wanted(now, *round_trip);
            let request =
                JoinRequest { sponsor, incarnation: *incarnation, is_observer: self.config.is_observer, chunks };
            self.send(None, Body::JoinRequest(request), now);
        }
    }

    /// Returns whether the chunk is valid, and so is the transfer that it may complete.
    pub(super) fn read_chunk(
        &mut self,
        from: &Name,
        sent: Frame,
        chunk: Chunk,
        now: Frame,
    ) -> Result<bool, AgentError> {
        let Some(pending_join) =
            self.state.pending_join.as_mut().filter(|_| self.state.membership.sponsor() == Some(from))
        else {
            return Ok(true);
        };
        pending_join.round_trip = 2 * now.saturating_sub(sent) + 1;
        let (incarnation, Some(bytes)) = (pending_join.incarnation, pending_join.reassembly.add(chunk)) else {
            return Ok(true);
        };
        let transfer =
            postcard::from_bytes(&bytes).ok().filter(|transfer| self.accepts_transfer(transfer, incarnation, now));
        transfer.map_or(Ok(false), |transfer| self.take_over(from, transfer, now).map(|()| true))
    }

    /// Whether a transfer answers this host's request, and can be installed without an error.
    fn accepts_transfer(&self, transfer: &StateTransfer, incarnation: Frame, now: Frame) -> bool {
        let (view, world) = (&transfer.chain.view, self.timeline.world());
        let oldest = world
            .read_checkpoint(&transfer.checkpoint)
            .ok()
            .and_then(|snapshot| world.clock().cycle_at(snapshot.time()));
        let Some(oldest) = oldest.filter(|&oldest| oldest <= transfer.confirmed) else {
            return false;
        };
        let frames = oldest..=now + 3 * self.config.horizon;
        transfer.incarnation == incarnation
            && self.state.membership.may_give_way_to(&transfer.chain)
            && view.members.get(&self.config.address.me) == Some(&incarnation).filter(|_| !self.config.is_observer)
            && view.is_valid(now)
            && transfer.confirmed <= now
            && transfer.inboxes.values().all(|inbox| frames.contains(&inbox.complete_before))
            && transfer
                .events
                .iter()
                .all(|(stamp, it)| frames.contains(&stamp.frame) && self.timeline.admits(stamp.frame, it))
    }

    fn take_over(&mut self, sponsor: &Name, transfer: StateTransfer, now: Frame) -> Result<(), AgentError> {
        // A side that is still listening has confirmed nothing, so its recent events can move to the new side.
        let (me, since) = (self.config.address.me.clone(), transfer.chain.view.since);
        let was_established = self.state.membership.chain.is_established();
        let kept_from = if was_established { Frame::MAX } else { since };
        let losses = self.losses(&transfer, kept_from);
        let has_given_way = was_established && !self.config.is_observer;
        self.output.must_resend_writes = was_established || !losses.is_empty();
        self.output.reports.extend(
            (has_given_way || !losses.is_empty() || !self.output.effects.withdrawn.is_empty())
                .then(|| Report::GaveWay { host: sponsor.to_string() }),
        );
        self.output.reports.extend(losses);
        self.output.reports.extend(
            (!self.config.is_observer).then(|| Report::Joined { host: me.to_string(), time: self.time_of(since) }),
        );

        let Self { config, timeline, state, .. } = self;
        timeline.load(&transfer.checkpoint)?;
        state.outbox.restart(kept_from);
        state.outbox.advance_watermark(since);
        let own =
            state.outbox.iter_from(0).map(|own| (Stamp::new(own.frame, me.clone(), own.number), own.event.clone()));
        transfer.events.into_iter().chain(own).try_for_each(|(stamp, action)| timeline.insert(stamp, action))?;
        state.membership = Membership::new(me, config.horizon, transfer.chain, transfer.inboxes, now);
        (state.confirmed, state.history) = (transfer.confirmed, transfer.history);
        (state.pending_join, state.is_adrift, state.transfers, state.digests, state.delays) = Default::default();
        self.results = FrameResults::new(timeline.world(), timeline.head());
        self.output.has_jumped = true;
        Ok(())
    }

    /// Reports each event that this host has confirmed or sent and the other side lacks. Changed effects go to the
    /// frame's output.
    fn losses(&mut self, transfer: &StateTransfer, kept_from: Frame) -> Vec<Report> {
        let divergence = Divergence::of(&self.state.history, self.state.confirmed, &transfer.history, &transfer.events);
        let confirmed = self.state.history.entries.iter().map(|(_, event)| event).chain(&self.state.provisional);
        let (lost, mut kept): (Vec<_>, Vec<_>) = confirmed
            .filter(|(stamp, action)| stamp.frame >= divergence.floor && *action != Action::Leave)
            .cloned()
            .partition(|(stamp, action)| divergence.loses(stamp, action));
        let mut reports: Vec<_> = lost.iter().map(|(stamp, it)| Report::Lost(self.happening(stamp, it))).collect();
        kept.retain(|(stamp, _)| stamp.frame >= transfer.confirmed);
        kept.shrink_to_fit();
        self.state.provisional = kept;
        for own in self.state.outbox.iter_from(0).filter(|own| (self.state.confirmed..kept_from).contains(&own.frame)) {
            let stamp = Stamp::new(own.frame, self.config.address.me.clone(), own.number);
            reports.extend(
                divergence.loses(&stamp, &own.event).then(|| Report::Rejected(self.happening(&stamp, &own.event))),
            );
        }
        // Before this frame, both sides have confirmed the same events.
        let agreed_before = divergence.frame.unwrap_or(Frame::MAX).min(transfer.confirmed).min(self.state.confirmed);
        let Self { state, output, .. } = self;
        let uncompared =
            state.effects.take_over(&transfer.effects, transfer.confirmed, agreed_before, &mut output.effects);
        let floor = uncompared.max(if divergence.is_older && state.confirmed > 0 { divergence.floor } else { 0 });
        reports.extend((floor > 0).then(|| Report::Forgotten { time: self.time_of(floor) }));
        reports
    }
}
