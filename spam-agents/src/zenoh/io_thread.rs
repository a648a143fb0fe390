//! The I/O thread: it makes Zenoh's declarations follow the shared state, and sends the queued packets.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use ::zenoh::liveliness::LivelinessToken;
use ::zenoh::pubsub::{Publisher, Subscriber};
use ::zenoh::qos::{CongestionControl, Priority};
use ::zenoh::sample::{Locality, Sample, SampleKind};
use ::zenoh::{Result, Session, Wait};

use super::clock_sync::ClockMessage;
use super::connect::is_linked;
use super::discovery::{HostInfo, Phase};
use super::id::ParticipantId;
use super::keys::{self, Topic};
use super::shared::{Shared, SharedState, WorldPacket, wall_clock};
use crate::network::Packet;

/// How often the clock sync ticks when nothing has changed, in seconds.
const TICK: f64 = 0.02;

/// A declared topic has a short name on the wire, and is not sent at all where nobody wants it.
const MAX_PUBLISHERS: usize = 4096;

pub(super) struct IoThread<'a> {
    id: ParticipantId,
    session: &'a Session,
    shared: &'a Arc<Shared>,
    is_linked: bool,
    next_tick: f64,
    /// What the tokens say, and the time base that the subscribers and the publishers are on.
    phase: Option<Phase>,
    base: Option<ParticipantId>,
    tokens: Vec<LivelinessToken>,
    subscribers: BTreeMap<Topic, Subscriber<()>>,
    publishers: HashMap<Topic, Publisher<'static>>,
}

/// The work that is taken from the shared state in one round.
#[derive(Default)]
struct Round {
    /// `None` unless the phase has changed.
    phase: Option<(Phase, Vec<HostInfo>)>,
    subscriptions: Option<BTreeSet<Topic>>,
    clock_messages: Vec<(ParticipantId, ClockMessage)>,
    packets: Vec<WorldPacket>,
    is_last: bool,
}

impl<'a> IoThread<'a> {
    pub(super) fn new(id: ParticipantId, session: &'a Session, shared: &'a Arc<Shared>, listens: bool) -> Self {
        Self {
            id,
            session,
            shared,
            is_linked: listens,
            next_tick: 0.0,
            phase: None,
            base: None,
            tokens: Vec::new(),
            subscribers: BTreeMap::new(),
            publishers: HashMap::new(),
        }
    }

    /// With valid keys, Zenoh fails a call only once its session has closed.
    pub(super) fn run(mut self) {
        while let Ok(false) = self.round() {}
        self.session.close().wait().ok();
    }

    /// Returns whether this was the last round.
    fn round(&mut self) -> Result<bool> {
        self.is_linked = self.is_linked || is_linked(self.session);
        let Round { phase, subscriptions, clock_messages, packets, is_last } = self.wait_for_work();
        for (participant, message) in clock_messages {
            let put = self.session.put(keys::clock(participant), postcard::to_stdvec(&message)?);
            put.congestion_control(CongestionControl::Drop).priority(Priority::InteractiveHigh).express(true).wait()?;
        }
        phase.into_iter().try_for_each(|(phase, host_infos)| self.announce(phase, &host_infos))?;
        if let Some(base) = self.base {
            subscriptions.into_iter().try_for_each(|wanted| self.subscribe(base, wanted))?;
            packets.into_iter().try_for_each(|entry| self.publish(base, entry))?;
        }
        Ok(is_last)
    }

    fn wait_for_work(&mut self) -> Round {
        let is_idle = |it: &mut SharedState| {
            it.outbox.is_empty() && it.clock_messages.is_empty() && !it.is_dirty && !it.is_closing
        };
        let rest = Duration::from_secs_f64((self.next_tick - self.shared.now()).max(0.0));
        let waited = self.shared.wake.wait_timeout_while(self.shared.lock(), rest, is_idle);
        let (state, now) = (&mut *waited.unwrap_or_else(PoisonError::into_inner).0, self.shared.now());
        let mut round = Round { packets: state.outbox.take_all(), is_last: state.is_closing, ..Round::default() };
        let (mut is_dirty, clock_messages) = (std::mem::take(&mut state.is_dirty), state.clock_messages.take_all());
        if !is_dirty && clock_messages.is_empty() && now < self.next_tick {
            return round;
        }
        self.next_tick = now + TICK;
        let Some(clock_sync) = &mut state.clock_sync else { return round };
        clock_sync.linked = clock_sync.linked.or(self.is_linked.then_some(now));
        round.clock_messages.extend(
            clock_messages.into_iter().filter_map(|(arrival, message)| clock_sync.receive(message, arrival, now)),
        );
        round.clock_messages.extend(clock_sync.tick(now, wall_clock()));
        let phase = clock_sync.phase(now);
        round.phase = (self.phase != Some(phase)).then(|| (phase, clock_sync.discovery.own.clone()));
        state.metrics.peers = clock_sync.discovery.peers().len() as i64;
        if let Some(base) = &clock_sync.base {
            state.metrics.offset = wall_clock() - base.founding.epoch - base.estimate.time(self.shared.now());
            state.metrics.drift = 1.0 / (1.0 + base.estimate.drift()) - 1.0;
            state.metrics.round_trip = base.estimate.round_trip;
            is_dirty |= self.base != Some(base.id);
        }
        round.subscriptions = is_dirty.then(|| state.subscriptions.clone());
        round
    }

    /// The new tokens come before the old ones go, so that no host seems to leave.
    fn announce(&mut self, phase: Phase, host_infos: &[HostInfo]) -> Result<()> {
        if self.phase.replace(phase).is_none() {
            self.listen(host_infos)?;
        }
        if let Phase::Running { base, .. } = phase
            && self.base.replace(base) != Some(base)
        {
            (self.subscribers, self.publishers) = Default::default();
        }
        let tokens =
            host_infos.iter().map(|info| self.session.liveliness().declare_token(keys::token(info, phase)).wait());
        self.tokens = tokens.collect::<Result<_>>()?;
        Ok(())
    }

    /// Subscribes to clock messages, and to the tokens of the hosts' groups.
    fn listen(&self, host_infos: &[HostInfo]) -> Result<()> {
        let shared = self.shared.clone();
        let receive = move |sample: Sample| {
            let (arrival, bytes) = (shared.now(), sample.payload().to_bytes());
            if let Ok(message) = postcard::from_bytes(&bytes) {
                shared.update(|state| state.clock_messages.push((arrival, message), bytes.len()));
            }
        };
        self.session.declare_subscriber(keys::clock(self.id)).callback(receive).background().wait()?;
        for group in host_infos.iter().map(|info| &info.group).collect::<BTreeSet<_>>() {
            let shared = self.shared.clone();
            let see = move |sample: Sample| {
                let Some(token) = keys::parse_token(sample.key_expr()) else { return };
                shared.update(|state| {
                    state
                        .clock_sync
                        .iter_mut()
                        .for_each(|it| it.discovery.update(token.clone(), sample.kind() == SampleKind::Put));
                    state.is_dirty = true;
                });
            };
            let subscriber = self.session.liveliness().declare_subscriber(keys::tokens_of(group));
            subscriber.history(true).callback(see).background().wait()?;
        }
        Ok(())
    }

    fn subscribe(&mut self, base: ParticipantId, mut wanted: BTreeSet<Topic>) -> Result<()> {
        self.subscribers.retain(|topic, _| wanted.remove(topic));
        for topic in wanted {
            let (shared, (world, name)) = (self.shared.clone(), topic.clone());
            let receive = move |sample: Sample| {
                let packet = Packet::new(name.clone(), &*sample.payload().to_bytes());
                let (size, state) = (packet.bytes().len(), &mut *shared.lock());
                state.metrics.received += 1;
                state.inbox.push((shared.now(), (world, packet)), size);
            };
            let subscriber = self.session.declare_subscriber(keys::packets(&topic, base));
            self.subscribers.insert(topic, subscriber.allowed_origin(Locality::Remote).callback(receive).wait()?);
        }
        Ok(())
    }

    fn publish(&mut self, base: ParticipantId, (world, packet): WorldPacket) -> Result<()> {
        let topic = (world, packet.topic().into());
        if !self.publishers.contains_key(&topic) {
            if self.publishers.len() == MAX_PUBLISHERS {
                self.publishers.clear();
            }
            let publisher = self.session.declare_publisher(keys::packets(&topic, base));
            let publisher = publisher.congestion_control(CongestionControl::Drop).allowed_destination(Locality::Remote);
            self.publishers.insert(topic.clone(), publisher.wait()?);
        }
        self.publishers[&topic].put(packet.bytes()).wait()
    }
}
