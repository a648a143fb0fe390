//! Participants with clocks of their own, on a simulated network.

use super::super::id::Id;
use super::*;

const TICK: f64 = 0.005;

struct Participant {
    clock_sync: ClockSync,
    /// Its clock reads `origin + rate * truth`.
    origin: f64,
    rate: f64,
    /// Participants meet if they are on one side. With none, it is asleep or gone.
    side: Option<u8>,
    requests_received: usize,
}

#[derive(Default)]
struct Network {
    truth: f64,
    participants: Vec<Participant>,
    /// Each with its arrival.
    clock_messages: Vec<(f64, ParticipantId, ClockMessage)>,
    rng: fastrand::Rng,
}

impl Participant {
    fn now(&self, truth: f64) -> f64 {
        self.origin + self.rate * truth
    }
}

impl Network {
    fn seeded(seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), ..Self::default() }
    }

    fn add(&mut self, wait_for: usize, side: u8) {
        let (participant, host) = (Id(self.rng.u64(..)), format!("h{}", self.participants.len()).into());
        let info = HostInfo { host, group: "g".into(), world: Id(1), founds: true, participant };
        let (origin, rate) = (600.0 * self.rng.f64(), 1.0 + 2e-4 * (self.rng.f64() - 0.5));
        let mut clock_sync = ClockSync::new(participant, wait_for, 0.0, vec![info]);
        clock_sync.linked = Some(origin + rate * self.truth);
        self.participants.push(Participant { clock_sync, origin, rate, side: Some(side), requests_received: 0 });
    }

    fn run(&mut self, seconds: f64) {
        for _ in 0..(seconds / TICK) as usize {
            self.truth += TICK;
            let token = |it: &Participant| {
                (it.side, (it.clock_sync.discovery.own[0].clone(), it.clock_sync.phase(it.now(self.truth))))
            };
            let tokens: Vec<_> = self.participants.iter().map(token).collect();
            let due: Vec<_> = self.clock_messages.extract_if(.., |(arrival, ..)| *arrival <= self.truth).collect();
            for participant in self.participants.iter_mut().filter(|it| it.side.is_some()) {
                let own = std::mem::take(&mut participant.clock_sync.discovery).own;
                participant.clock_sync.discovery.own = own;
                let near = tokens.iter().filter(|(side, _)| *side == participant.side);
                near.for_each(|(_, token)| participant.clock_sync.discovery.update(token.clone(), true));
                let (now, me) = (participant.now(self.truth), participant.clock_sync.me);
                let mut sent = participant.clock_sync.tick(now, now);
                for (arrival, _, message) in due.iter().filter(|(_, to, _)| *to == me) {
                    participant.requests_received += usize::from(matches!(message, ClockMessage::Request { .. }));
                    sent.extend(participant.clock_sync.receive(message.clone(), participant.now(*arrival), now));
                }
                let posted =
                    sent.into_iter().map(|(to, message)| (self.truth + 0.01 + 0.004 * self.rng.f64(), to, message));
                self.clock_messages.extend(posted);
            }
        }
    }

    /// The time of those that are awake, which must agree on it.
    #[track_caller]
    fn time(&self) -> f64 {
        let awake = self.participants.iter().filter(|it| it.side.is_some());
        let read = |it: &Participant| {
            it.clock_sync.base.as_ref().map(|base| (base.id, base.estimate.time(it.now(self.truth))))
        };
        let times: Vec<_> = awake.map(read).collect::<Option<_>>().expect("all have a base");
        assert!(times.iter().all(|(id, time)| *id == times[0].0 && (time - times[0].1).abs() < 5e-3), "{times:?}");
        times[0].1
    }
}

#[test]
fn time_starts_when_the_most_demanding_participant_is_content_and_all_are_founders() {
    for seed in 0..10 {
        let mut network = Network::seeded(seed);
        for wait_for in [1, 2] {
            network.add(wait_for, 0);
        }
        network.run(3.0);
        let reasons: Vec<_> = network.participants.iter().map(|it| it.clock_sync.reason(it.now(3.0))).collect();
        assert_eq!(reasons, ["`h1`, which is waiting itself", "1 more peer, besides `h0`"]);
        network.add(1, 0);
        network.run(1.0);
        assert!((network.time() - (1.0 - GATHERING - HEAD_START)).abs() < 0.02);
        assert!(network.participants.iter().all(|it| it.clock_sync.base.as_ref().unwrap().founding.hosts.len() == 3));
    }
}

#[test]
fn no_participant_serves_more_than_two_and_time_outlives_its_founder() {
    let mut network = Network::seeded(1);
    for _ in 0..9 {
        network.add(0, 0);
        network.run(1.5);
    }
    network.run(7.0);
    network.participants.iter_mut().for_each(|it| it.requests_received = 0);
    network.run(10.0);
    assert!(network.participants.iter().all(|it| it.requests_received <= 33), "a first child answers the root as well");
    let before = network.time();
    network.participants[0].side = None;
    network.run(10.0);
    assert!((network.time() - before - 10.0).abs() < 0.01);
}

#[test]
fn where_two_bases_meet_the_older_wins_and_a_tie_is_broken() {
    for (seed, lead) in (0..12).zip([5.0, 0.7, 0.5, 0.3, 0.1, 0.0].into_iter().cycle()) {
        let mut network = Network::seeded(seed);
        network.add(0, 0);
        network.run(lead);
        (0..3).for_each(|_| network.add(0, 1));
        network.run(3.0);
        network.participants[0].side = Some(1);
        network.run(4.0);
        let behind = network.truth - LISTENING - HEAD_START - network.time();
        assert!(behind < if lead > TIE { 0.02 } else { TIE + 0.02 }, "{behind} for {lead}");
    }
}

#[test]
fn a_founder_that_has_slept_catches_up_and_holds_nobody_back() {
    let mut network = Network::seeded(3);
    for _ in 0..3 {
        network.add(0, 0);
        network.run(3.0);
    }
    let before = network.time();
    network.participants[0].side = None;
    network.run(20.0);
    (network.participants[0].side, network.participants[0].origin) = (Some(0), network.participants[0].origin - 20.0);
    network.run(5.0);
    assert!((network.time() - before - 25.0).abs() < 0.02);
}

#[test]
fn a_participant_that_returns_joins_the_running_time_whatever_it_would_wait_for() {
    let mut network = Network::seeded(3);
    (0..3).for_each(|_| network.add(2, 0));
    network.run(2.0);
    let before = network.time();
    network.participants.truncate(1);
    network.add(2, 0);
    network.run(1.0);
    assert!((network.time() - before - 1.0).abs() < 0.02);
}
