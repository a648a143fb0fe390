//! The station's thread: it makes Zenoh's state follow the desk's, and sends what lies there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use ::zenoh::liveliness::LivelinessToken;
use ::zenoh::pubsub::{Publisher, Subscriber};
use ::zenoh::qos::{CongestionControl, Priority};
use ::zenoh::sample::{Locality, Sample, SampleKind};
use ::zenoh::{Result, Session, Wait};

use super::dialling::is_linked;
use super::id::StationId;
use super::keys::{self, Topic};
use super::muster::Note;
use super::office::{Desk, Mail, Office, wall_clock};
use super::roster::{Phase, Seat};
use crate::network::Packet;

/// How often the muster is looked at when nothing has changed, in seconds.
const TICK: f64 = 0.02;

/// A declared topic has a short name on the wire, and is not sent at all where nobody wants it.
const MOST_PUBLISHERS: usize = 4096;

pub(super) struct Courier<'a> {
    id: StationId,
    session: &'a Session,
    office: &'a Arc<Office>,
    is_linked: bool,
    next_tick: f64,
    /// What the tokens say, and the time base that the subscribers and the publishers are on.
    phase: Option<Phase>,
    base: Option<StationId>,
    tokens: Vec<LivelinessToken>,
    subscribers: BTreeMap<Topic, Subscriber<()>>,
    publishers: HashMap<Topic, Publisher<'static>>,
}

/// What is taken from the desk in one round.
#[derive(Default)]
struct Round {
    /// If it has changed.
    phase: Option<(Phase, Vec<Seat>)>,
    subscriptions: Option<BTreeSet<Topic>>,
    notes: Vec<(StationId, Note)>,
    mails: Vec<Mail>,
    is_last: bool,
}

impl<'a> Courier<'a> {
    pub(super) fn new(id: StationId, session: &'a Session, office: &'a Arc<Office>, listens: bool) -> Self {
        let (phase, base, tokens, subscribers, publishers) = Default::default();
        Self { id, session, office, is_linked: listens, next_tick: 0.0, phase, base, tokens, subscribers, publishers }
    }

    /// With valid keys, Zenoh fails a call only once its session has closed.
    pub(super) fn run(mut self) {
        while let Ok(false) = self.round() {}
        self.session.close().wait().ok();
    }

    /// Says whether it was the last.
    fn round(&mut self) -> Result<bool> {
        self.is_linked = self.is_linked || is_linked(self.session);
        let Round { phase, subscriptions, notes, mails, is_last } = self.wait_for_work();
        for (station, note) in notes {
            let put = self.session.put(keys::clock(station), postcard::to_stdvec(&note)?);
            put.congestion_control(CongestionControl::Drop).priority(Priority::InteractiveHigh).express(true).wait()?;
        }
        phase.into_iter().try_for_each(|(phase, seats)| self.announce(phase, &seats))?;
        if let Some(base) = self.base {
            subscriptions.into_iter().try_for_each(|wanted| self.subscribe(base, wanted))?;
            mails.into_iter().try_for_each(|mail| self.publish(base, mail))?;
        }
        Ok(is_last)
    }

    fn wait_for_work(&mut self) -> Round {
        let is_idle = |it: &mut Desk| it.outbox.is_empty() && it.notes.is_empty() && !it.has_news && !it.is_closing;
        let rest = Duration::from_secs_f64((self.next_tick - self.office.now()).max(0.0));
        let waited = self.office.bell.wait_timeout_while(self.office.desk(), rest, is_idle);
        let (desk, now) = (&mut *waited.unwrap_or_else(PoisonError::into_inner).0, self.office.now());
        let mut round = Round { mails: desk.outbox.take_all(), is_last: desk.is_closing, ..Round::default() };
        let (mut has_news, notes) = (std::mem::take(&mut desk.has_news), desk.notes.take_all());
        if !has_news && notes.is_empty() && now < self.next_tick {
            return round;
        }
        self.next_tick = now + TICK;
        let Some(muster) = &mut desk.muster else { return round };
        muster.linked = muster.linked.or(self.is_linked.then_some(now));
        round.notes.extend(notes.into_iter().filter_map(|(arrival, note)| muster.hear(note, arrival, now)));
        round.notes.extend(muster.tick(now, wall_clock()));
        let phase = muster.phase(now);
        round.phase = (self.phase != Some(phase)).then(|| (phase, muster.roster.own.clone()));
        desk.gauges.peers = muster.roster.peers().len() as i64;
        if let Some(base) = &muster.base {
            desk.gauges.offset = wall_clock() - base.charter.epoch - base.estimate.time(self.office.now());
            desk.gauges.drift = 1.0 / (1.0 + base.estimate.drift()) - 1.0;
            desk.gauges.round_trip = base.estimate.round_trip;
            has_news |= self.base != Some(base.id);
        }
        round.subscriptions = has_news.then(|| desk.subscriptions.clone());
        round
    }

    /// The new tokens come before the old ones go, so that no host seems to leave.
    fn announce(&mut self, phase: Phase, seats: &[Seat]) -> Result<()> {
        if self.phase.replace(phase).is_none() {
            self.listen(seats)?;
        }
        if let Phase::Running { base, .. } = phase
            && self.base.replace(base) != Some(base)
        {
            (self.subscribers, self.publishers) = Default::default();
        }
        let tokens = seats.iter().map(|seat| self.session.liveliness().declare_token(keys::token(seat, phase)).wait());
        self.tokens = tokens.collect::<Result<_>>()?;
        Ok(())
    }

    /// For notes about the time, and for the tokens of its hosts' groups.
    fn listen(&self, seats: &[Seat]) -> Result<()> {
        let office = self.office.clone();
        let hear = move |sample: Sample| {
            let (arrival, bytes) = (office.now(), sample.payload().to_bytes());
            if let Ok(note) = postcard::from_bytes(&bytes) {
                office.post(|desk| desk.notes.push((arrival, note), bytes.len()));
            }
        };
        self.session.declare_subscriber(keys::clock(self.id)).callback(hear).background().wait()?;
        for group in seats.iter().map(|seat| &seat.group).collect::<BTreeSet<_>>() {
            let office = self.office.clone();
            let see = move |sample: Sample| {
                let Some(token) = keys::parse_token(sample.key_expr()) else { return };
                office.post(|desk| {
                    desk.muster
                        .iter_mut()
                        .for_each(|it| it.roster.note(token.clone(), sample.kind() == SampleKind::Put));
                    desk.has_news = true;
                });
            };
            let subscriber = self.session.liveliness().declare_subscriber(keys::tokens_of(group));
            subscriber.history(true).callback(see).background().wait()?;
        }
        Ok(())
    }

    fn subscribe(&mut self, base: StationId, mut wanted: BTreeSet<Topic>) -> Result<()> {
        self.subscribers.retain(|topic, _| wanted.remove(topic));
        for topic in wanted {
            let (office, (world, name)) = (self.office.clone(), topic.clone());
            let receive = move |sample: Sample| {
                let packet = Packet::new(name.clone(), &*sample.payload().to_bytes());
                let (size, desk) = (packet.bytes().len(), &mut *office.desk());
                desk.gauges.received += 1;
                desk.inbox.push((office.now(), (world, packet)), size);
            };
            let subscriber = self.session.declare_subscriber(keys::packets(&topic, base));
            self.subscribers.insert(topic, subscriber.allowed_origin(Locality::Remote).callback(receive).wait()?);
        }
        Ok(())
    }

    fn publish(&mut self, base: StationId, (world, packet): Mail) -> Result<()> {
        let topic = (world, packet.topic().into());
        if !self.publishers.contains_key(&topic) {
            if self.publishers.len() == MOST_PUBLISHERS {
                self.publishers.clear();
            }
            let publisher = self.session.declare_publisher(keys::packets(&topic, base));
            let publisher = publisher.congestion_control(CongestionControl::Drop).allowed_destination(Locality::Remote);
            self.publishers.insert(topic.clone(), publisher.wait()?);
        }
        self.publishers[&topic].put(packet.bytes()).wait()
    }
}
