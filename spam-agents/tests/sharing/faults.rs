//! Seeded runs with loss, partitions, crashes and joins.
//!
//! `SPAM_SEEDS=0..10000` chooses the seeds, and `SPAM_SEEDS=17` replays one and prints what its hosts say.

use std::collections::BTreeSet;
use std::panic::catch_unwind;

use fastrand::Rng;
use spam_agents::timewarp::{Delivery, Happening, Report};
use spam_agents::*;
use spam_core::{Graph, Time, Value};

use crate::common::seeds;
use crate::harness::*;
use crate::world::{WRITTEN, add_physics};

const NAMES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
const RATE: u32 = 20;

/// One world in this many has a solved loop and a rigid body, which make its run far slower.
const PHYSICS_EVERY: u64 = 50;

/// In milliseconds: until when things go wrong, and by when all must agree again.
const FAULTS_UNTIL: i64 = 16_000;
const LATEST: i64 = 90_000;

#[derive(Clone, Debug, Default)]
struct Role {
    joins: Option<i64>,
    is_observer: bool,
    /// When it is down, which may be for good.
    crash: Option<(i64, i64)>,
    lag: i64,
    follows_delay: bool,
    is_reliable: bool,
}

/// What a host has done and seen since it last started. Every event has a value of its own.
#[derive(Default)]
struct Incarnation {
    started: f64,
    /// Until when it had no world, and what it issued by then.
    joined: f64,
    early: BTreeSet<u64>,
    issued: BTreeSet<u64>,
    confirmed: BTreeSet<u64>,
}

struct Run {
    rng: Rng,
    harness: Harness,
    roles: Vec<Role>,
    incarnations: Vec<Option<Incarnation>>,
    /// With no partition or crash, and loss up to 20%.
    is_calm: bool,
    issued: u64,
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (names, is_calm) = (&NAMES[..rng.usize(2..=8)], seed.is_multiple_of(3));
        let loss = [0.0, 1.0, rng.f64()][rng.usize(..3)] * if is_calm { 0.2 } else { 0.5 };
        let mut network = SimulatedNetwork::default()
            .latency(ms(rng.i64(0..250)))
            .jitter(ms(rng.i64(0..100)))
            .loss(loss)
            .duplicates(rng.f64() / 10.0)
            .reorder(rng.f64() / 10.0)
            .seed(seed);
        for _ in 0..if is_calm { 0 } else { rng.u8(..4) } {
            let (side, from): (Vec<_>, _) =
                (names.iter().copied().filter(|_| rng.bool()).collect(), rng.i64(0..FAULTS_UNTIL));
            // Most can go wrong in one that lasts about a horizon.
            let length = if rng.bool() { rng.i64(2700..3400) } else { rng.i64(0..9000) };
            network = network.partition(cut(&side, from, (from + length).min(FAULTS_UNTIL)));
        }
        let survivor = rng.usize(..names.len());
        let role = |index| Role {
            joins: (rng.u8(..5) == 0 && !(is_calm && index == survivor)).then(|| rng.i64(100..FAULTS_UNTIL)),
            is_observer: index != survivor && rng.u8(..6) == 0,
            crash: (!is_calm && rng.u8(..4) == 0).then(|| rng.i64(0..FAULTS_UNTIL)).map(|from| {
                (
                    from,
                    if index != survivor && rng.u8(..3) == 0 {
                        i64::MAX
                    } else {
                        (from + rng.i64(0..6000)).min(FAULTS_UNTIL)
                    },
                )
            }),
            lag: [0, rng.i64(0..300)][rng.usize(..2)],
            follows_delay: rng.u8(..3) == 0,
            is_reliable: rng.bool(),
        };
        let roles: Vec<_> = (0..names.len()).map(role).collect();
        let (has_founders, snapshots) = (is_calm || rng.u8(..4) > 0, ms(rng.i64(1..600)));
        let set = |name: &str, settings: &mut TimewarpSettings| {
            let role = &roles[NAMES.iter().position(|known| *known == name).unwrap()];
            (settings.joins, settings.observer, settings.lag) = (role.joins.map(ms), role.is_observer, ms(role.lag));
            settings.max_lag = if role.follows_delay { ms(500) } else { Time::ZERO };
            settings.delivery = if role.is_reliable { Delivery::Reliable } else { Delivery::Appended };
            settings.snapshots = snapshots;
            settings.founders.retain(|_| has_founders);
        };
        let change_world = move |_: &str, world: &mut Graph| {
            if seed % PHYSICS_EVERY == 1 {
                add_physics(world, RATE);
            }
        };
        let harness = Harness::new(RATE, network, names, set, change_world);
        Self { rng, harness, incarnations: roles.iter().map(|_| None).collect(), roles, is_calm, issued: 0 }
    }

    fn cycle(&mut self, now: i64) {
        for (index, (role, name)) in self.roles.iter().zip(NAMES).enumerate() {
            let is_down = role.crash.is_some_and(|(from, to)| (from..to).contains(&now));
            self.harness.write(&format!("{name}.online"), !is_down);
            if is_down || role.joins.is_some_and(|joins| now < joins) {
                self.incarnations[index] = None;
                continue;
            }
            let incarnation = self.incarnations[index]
                .get_or_insert(Incarnation { started: now as f64 / 1000.0, ..Incarnation::default() });
            if incarnation.started < now as f64 / 1000.0 {
                let values = self.harness.host(name).history().filter_map(|(_, action)| value_of(action));
                incarnation.confirmed.extend(values.map(|value| value as u64));
            }
            let is_early = incarnation.started > 0.0
                && self.harness.real(&format!("{name}.confirmed_time")) <= incarnation.started;
            if is_early {
                incarnation.joined = now as f64 / 1000.0 + 0.5;
            }
            if now >= FAULTS_UNTIL || role.is_observer || self.rng.u8(..10) > 0 {
                continue;
            }
            let actuator = format!("{name}.{}", self.rng.choice(WRITTEN).unwrap());
            match self.rng.u8(..4) {
                0 => self.harness.release(&actuator),
                kind => {
                    self.issued += 1;
                    incarnation.issued.insert(self.issued);
                    incarnation.early.extend(is_early.then_some(self.issued));
                    let poke = format!("{name}.up.poke");
                    let value = self.issued as f64;
                    if kind == 1 { self.harness.send(&poke, value) } else { self.harness.write(&actuator, value) }
                }
            }
        }
        self.harness.cycle();
    }

    /// Whether all that remain have been one membership that keeps up.
    fn is_whole(&mut self, now: i64) -> bool {
        let remaining =
            || self.roles.iter().zip(NAMES).zip(&self.incarnations).filter(|(_, incarnation)| incarnation.is_some());
        let members = remaining().filter(|((role, _), _)| !role.is_observer).count() as i64;
        remaining().all(|((role, name), _)| {
            self.harness.count(&format!("{name}.peers")) == members - i64::from(!role.is_observer)
                && self.harness.real(&format!("{name}.confirmed_time")) > now as f64 / 1000.0 - 2.5
        })
    }
}

/// Gives how many hosts gave way.
fn check(seed: u64, is_loud: bool) -> usize {
    let (mut run, mut now, mut whole_since) = (Run::new(seed), 0, 0);
    is_loud.then(|| run.roles.iter().zip(NAMES).for_each(|(role, name)| println!("{name}: {role:?}")));
    while now < FAULTS_UNTIL.max(whole_since) + 7000 {
        assert!(now < LATEST, "the hosts never came together");
        let said: usize = run.harness.hosts.values().map(|host| host.reports.len()).sum();
        run.cycle(now);
        run.harness.simulation.take_warnings().filter(|_| is_loud).for_each(|warning| println!("{warning}"));
        now += 1000 / i64::from(RATE);
        if now >= FAULTS_UNTIL
            && (!run.is_whole(now) || said != run.harness.hosts.values().map(|host| host.reports.len()).sum::<usize>())
        {
            whole_since = now;
        }
    }
    let remaining: Vec<_> = NAMES
        .into_iter()
        .zip(&run.incarnations)
        .filter_map(|(name, incarnation)| Some((name, incarnation.as_ref()?)))
        .collect();
    let plain = run.harness.assert_agreement(&remaining.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    let accepted: BTreeSet<_> = run.harness.values(remaining[0].0).into_iter().map(|(_, value)| value as u64).collect();
    assert!(accepted.iter().all(|value| (1..=run.issued).contains(value)));
    for (name, incarnation) in remaining {
        let record = &run.harness.hosts[name];
        let named = |is_of_kind: fn(&Report) -> Option<&Happening>| -> BTreeSet<_> {
            record
                .reports
                .iter()
                .filter_map(|report| Some(is_of_kind(report)?.value.as_ref()?.get::<f64>()? as u64))
                .collect()
        };
        let lost = named(|report| if let Report::Lost(event) = report { Some(event) } else { None });
        let rejected = named(|report| if let Report::Rejected(event) = report { Some(event) } else { None });
        let withdrawn = named(|report| if let Report::Withdrawn(event) = report { Some(event) } else { None });
        let (unaccepted, unconfirmed) = (&incarnation.issued - &accepted, &incarnation.confirmed - &accepted);
        assert!(unaccepted.is_subset(&(&lost | &rejected)), "{name} was not told of all of {unaccepted:?}");
        assert!(unconfirmed.is_subset(&lost), "{name} has not reported all of {unconfirmed:?}");

        // An effect can come back only with a history that was left, and then it has been withdrawn.
        let times = |value| record.confirmed.iter().filter(|ring| ring.value == value).count();
        let withdrawals = |value| {
            let is_it = |it: &Happening| it.actuator == "down.ring" && it.value == Some(Value::Real(value));
            record.reports.iter().filter(|report| matches!(report, Report::Withdrawn(it) if is_it(it))).count()
        };
        for ring in plain.rings.iter().filter(|ring| ring.time.as_secs_f64() >= incarnation.started) {
            assert_eq!(times(ring.value), 1 + withdrawals(ring.value), "{name} and {ring:?}");
        }
        assert!(record.confirmed.iter().all(|ring| times(ring.value) <= 1 + withdrawals(ring.value)), "{name}");
        let since_start = record.confirmed.iter().filter(|ring| ring.time.as_secs_f64() >= incarnation.started);
        assert!(
            since_start.into_iter().all(|ring| plain.rings.contains(ring) || withdrawn.contains(&(ring.value as u64)))
        );
        if run.is_calm {
            assert!(
                record.reports.iter().all(|report| match report {
                    Report::Rejected(event) => event.time.as_secs_f64() < incarnation.joined,
                    _ => matches!(report, Report::Joined { .. }),
                }),
                "{name}: {:?}",
                record.reports
            );
            assert!(
                unaccepted.is_subset(&incarnation.early)
                    && (incarnation.started > 0.0 || record.confirmed == plain.rings)
            );
        }
    }
    run.harness
        .hosts
        .values()
        .flat_map(|host| &host.reports)
        .filter(|report| matches!(report, Report::GaveWay { .. }))
        .count()
}

#[test]
fn every_remaining_host_ends_with_the_bits_of_one_run_over_the_accepted_events() {
    let seeds = seeds(300);
    let (threads, count) = (std::thread::available_parallelism().map_or(1, usize::from), seeds.clone().count());
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let share = |first| {
            seeds.clone().skip(first).step_by(threads).map(|seed| (seed, catch_unwind(|| check(seed, count == 1)).ok()))
        };
        let workers: Vec<_> = (0..threads).map(share).map(|share| scope.spawn(|| share.collect::<Vec<_>>())).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    let failed: Vec<_> = outcomes.iter().filter(|(_, outcome)| outcome.is_none()).map(|(seed, _)| seed).collect();
    assert!(failed.is_empty(), "these seeds fail, and SPAM_SEEDS=N replays one: {failed:?}");
    let stormy = outcomes.iter().filter(|(_, gave_way)| *gave_way > Some(0)).count();
    println!("in {stormy} of {count} runs, a side gave way");
    assert!(count < 100 || stormy > count / 10, "the runs are too tame");
}
