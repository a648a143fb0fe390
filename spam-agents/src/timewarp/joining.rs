//! Both ends of a join. Coming late, returning after a crash and giving way are all the same thing.
//!
//! A host asks a sponsor, which has the members admit it and then sends it a [`Welcome`] in chunks.
//! It keeps its own view and world until the last chunk is there, so a join that breaks off costs nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spam_core::{AgentError, Simulation};

use super::action::Action;
use super::history::{History, Log, Parting};
use super::host::Host;
use super::letter::{Ask, Body};
use super::life::{Asking, Offer};
use super::membership::{Lineage, Membership};
use super::outcomes::{Effect, Outcomes};
use super::report::Report;
use super::view::MOST_MEMBERS;
use crate::network::{Assembly, Chunk, Frame, Inbox, Name, Parcel};
use crate::tape::Stamp;

/// How many hosts one sponsor serves at a time.
const OFFERS: usize = 32;

#[derive(Serialize, Deserialize)]
pub(super) struct Welcome {
    ticket: Frame,
    lineage: Lineage,
    inboxes: BTreeMap<Name, Inbox>,
    confirmed: Frame,
    history: History,
    effects: Log<Effect>,
    /// The world at a confirmed frame, and all events from there on.
    checkpoint: Vec<u8>,
    events: Vec<(Stamp, Action)>,
}

/// The sponsor.
impl Host {
    pub(super) fn read_ask(&mut self, from: &Name, ask: &Ask, now: Frame) -> Result<(), AgentError> {
        let (life, am_sponsor) = (&mut self.life, ask.sponsor == self.rules.address.me);
        let is_admitted = ask.is_observer || life.membership.hear_ask(from, ask.ticket, am_sponsor, now);
        // Room is kept for those whom the members are waiting for.
        let is_full = ask.is_observer && life.offers.len() >= OFFERS && !life.offers.contains_key(from);
        let members = &life.membership.view().members;
        if am_sponsor && !is_admitted && members.len() == MOST_MEMBERS && !members.contains_key(from) {
            self.complain(Report::Full { host: from.to_string() });
            return Ok(());
        }
        if !(is_admitted && am_sponsor && life.membership.is_member()) || is_full {
            return Ok(());
        }
        let offer = match life.offers.remove(from).filter(|offer| offer.ticket == ask.ticket) {
            Some(offer) => Offer { asked: now, ..offer },
            None => {
                let parcel = Parcel::new(postcard::to_stdvec(&self.welcome(ask.ticket)?)?);
                self.news.reports.extend(parcel.is_none().then(|| Report::TooLarge { host: from.to_string() }));
                Offer { ticket: ask.ticket, asked: now, parcel }
            }
        };
        let chunks = offer.parcel.iter().flat_map(|parcel| parcel.chunks(&ask.chunks));
        chunks.for_each(|chunk| self.post(Some(from), Body::Chunk(chunk), now));
        self.life.offers.insert(from.clone(), offer);
        Ok(())
    }

    fn welcome(&mut self, ticket: Frame) -> Result<Welcome, AgentError> {
        let Self { rules, timeline, life, .. } = self;
        let peers = life.membership.peers.iter().map(|(name, peer)| (name.clone(), peer.inbox.clone()));
        Ok(Welcome {
            ticket,
            lineage: life.membership.lineage.clone(),
            inboxes: peers.chain([(rules.address.me.clone(), Inbox::having(life.outbox.promise()))]).collect(),
            confirmed: life.confirmed,
            history: life.history.clone(),
            effects: life.effects.log.clone(),
            checkpoint: timeline.visit(0, Simulation::save)?,
            events: timeline.events(0..).map(|(stamp, action)| (stamp.clone(), action.clone())).collect(),
        })
    }
}

/// The one that joins.
impl Host {
    /// For each heartbeat.
    pub(super) fn ask(&mut self, now: Frame) {
        self.life.offers.retain(|_, offer| offer.asked + self.rules.horizon >= now);
        let Some(sponsor) = self.life.membership.sponsor().cloned() else {
            self.life.asking = None;
            return;
        };
        // The ticket must differ from any that this host has had, and the last may be of this very frame.
        let is_fresh = self.life.membership.view().members.get(&self.rules.address.me) != Some(&now);
        if is_fresh || self.life.asking.is_some() {
            let Asking { ticket, assembly, round_trip } =
                self.life.asking.get_or_insert(Asking { ticket: now, assembly: Assembly::default(), round_trip: 0 });
            let chunks = assembly.wanted(now, *round_trip);
            let ask = Ask { sponsor, ticket: *ticket, is_observer: self.rules.is_observer, chunks };
            self.post(None, Body::Ask(ask), now);
        }
    }

    /// Says whether the chunk, and the welcome that it may complete, were sound.
    pub(super) fn read_chunk(
        &mut self,
        from: &Name,
        sent: Frame,
        chunk: Chunk,
        now: Frame,
    ) -> Result<bool, AgentError> {
        let Some(asking) = self.life.asking.as_mut().filter(|_| self.life.membership.sponsor() == Some(from)) else {
            return Ok(true);
        };
        asking.round_trip = 2 * now.saturating_sub(sent) + 1;
        let (ticket, Some(bytes)) = (asking.ticket, asking.assembly.add(chunk)) else { return Ok(true) };
        let welcome = postcard::from_bytes(&bytes).ok().filter(|welcome| self.is_meant(welcome, ticket, now));
        welcome.map_or(Ok(false), |welcome| self.take_over(from, welcome, now).map(|()| true))
    }

    /// Whether a welcome answers this host's request, and can be taken with no failure.
    fn is_meant(&self, welcome: &Welcome, ticket: Frame, now: Frame) -> bool {
        let (view, world) = (&welcome.lineage.view, self.timeline.world());
        let oldest = world
            .read_checkpoint(&welcome.checkpoint)
            .ok()
            .and_then(|snapshot| world.clock().cycle_at(snapshot.time()));
        let Some(oldest) = oldest.filter(|&oldest| oldest <= welcome.confirmed) else {
            return false;
        };
        let frames = oldest..=now + 3 * self.rules.horizon;
        welcome.ticket == ticket
            && self.life.membership.may_yield_to(&welcome.lineage)
            && view.members.get(&self.rules.address.me) == Some(&ticket).filter(|_| !self.rules.is_observer)
            && view.is_sound(now)
            && welcome.confirmed <= now
            && welcome.inboxes.values().all(|inbox| frames.contains(&inbox.through))
            && welcome
                .events
                .iter()
                .all(|(stamp, it)| frames.contains(&stamp.frame) && self.timeline.admits(stamp.frame, it))
    }

    fn take_over(&mut self, sponsor: &Name, welcome: Welcome, now: Frame) -> Result<(), AgentError> {
        // A side that is still listening has confirmed nothing, so its events can come along if they are not too old.
        let (me, since) = (self.rules.address.me.clone(), welcome.lineage.view.since);
        let was_established = self.life.membership.lineage.is_established();
        let kept_from = if was_established { Frame::MAX } else { since };
        let losses = self.losses(&welcome, kept_from);
        let has_yielded = was_established && !self.rules.is_observer;
        self.news.must_repeat = was_established || !losses.is_empty();
        self.news.reports.extend(
            (has_yielded || !losses.is_empty() || !self.news.effects.withdrawn.is_empty())
                .then(|| Report::GaveWay { host: sponsor.to_string() }),
        );
        self.news.reports.extend(losses);
        self.news.reports.extend(
            (!self.rules.is_observer).then(|| Report::Joined { host: me.to_string(), time: self.time_of(since) }),
        );

        let Self { rules, timeline, life, .. } = self;
        timeline.load(&welcome.checkpoint)?;
        life.outbox.restart(kept_from);
        life.outbox.close(since);
        let own = life.outbox.from(0).map(|own| (Stamp::new(own.frame, me.clone(), own.number), own.event.clone()));
        welcome.events.into_iter().chain(own).try_for_each(|(stamp, action)| timeline.insert(stamp, action))?;
        life.membership = Membership::new(me, rules.horizon, welcome.lineage, welcome.inboxes, now);
        (life.confirmed, life.history) = (welcome.confirmed, welcome.history);
        (life.asking, life.is_adrift, life.offers, life.digests, life.delays) = Default::default();
        self.outcomes = Outcomes::new(timeline.world(), timeline.head());
        self.news.has_leapt = true;
        Ok(())
    }

    /// All that this host has confirmed or sent, and that the other side does not have. Effects go into the news.
    fn losses(&mut self, welcome: &Welcome, kept_from: Frame) -> Vec<Report> {
        let parting = Parting::of(&self.life.history, self.life.confirmed, &welcome.history, &welcome.events);
        let confirmed = self.life.history.entries.iter().map(|(_, event)| event).chain(&self.life.unsure);
        let (lost, mut kept): (Vec<_>, Vec<_>) = confirmed
            .filter(|(stamp, action)| stamp.frame >= parting.floor && *action != Action::Leave)
            .cloned()
            .partition(|(stamp, action)| parting.loses(stamp, action));
        let mut reports: Vec<_> = lost.iter().map(|(stamp, it)| Report::Lost(self.happening(stamp, it))).collect();
        kept.retain(|(stamp, _)| stamp.frame >= welcome.confirmed);
        kept.shrink_to_fit();
        self.life.unsure = kept;
        for own in self.life.outbox.from(0).filter(|own| (self.life.confirmed..kept_from).contains(&own.frame)) {
            let stamp = Stamp::new(own.frame, self.rules.address.me.clone(), own.number);
            reports.extend(
                parting.loses(&stamp, &own.event).then(|| Report::Rejected(self.happening(&stamp, &own.event))),
            );
        }
        // Up to here both sides have confirmed the same.
        let doubted = parting.frame.unwrap_or(Frame::MAX).min(welcome.confirmed).min(self.life.confirmed);
        let Self { life, news, .. } = self;
        let uncompared = life.effects.take_over(&welcome.effects, welcome.confirmed, doubted, &mut news.effects);
        let floor = uncompared.max(if parting.is_older && life.confirmed > 0 { parting.floor } else { 0 });
        reports.extend((floor > 0).then(|| Report::Forgotten { time: self.time_of(floor) }));
        reports
    }
}
