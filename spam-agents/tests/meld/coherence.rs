//! Shared variables.

use std::collections::BTreeMap;

use fastrand::Rng;
use spam_agents::meld::*;
use spam_agents::network::{Admission, Host, Partition, Turn};
use spam_core::{Interval, Period, Time};

use crate::common::seeds;
use crate::harness::*;

const HOSTS: [&str; 4] = ["owner", "p", "q", "r"];

fn sharing(network: spam_agents::SimulatedNetwork, update: Update) -> Harness {
    let cast = Cast::new(Period::hertz(RATE)).shared("v", Shared::new(0.0, "owner").update(update));
    Harness::new(network, &cast, &HOSTS, |_, it| (it.heartbeat, it.horizon) = (frames(3), Some(frames(40))))
}

#[test]
fn a_lazy_copy_is_invalidated_and_pulled_only_when_it_is_read_and_an_eager_one_is_pushed() {
    for (update, unread) in [(Update::Lazy, (false, 0.0)), (Update::Eager, (true, 2.0))] {
        let mut harness = sharing(net(2), update);
        harness.at(20).write("p.v.read", false).write("q.v.write", 1.0).at(50).write("q.v.write", 2.0).at(80);
        assert_eq!((harness.get("p.v.valid"), harness.real("p.v.value")), unread);
        assert_eq!([harness.real("owner.v.value"), harness.real("r.v.value")], [2.0; 2]);
        assert_eq!(harness.write("p.v.read", true).at(90).real("p.v.value"), 2.0);
    }
}

#[test]
fn a_flushed_copy_is_found_again_through_the_owner_at_its_writer() {
    let mut harness = sharing(net(2), Update::Lazy);
    HOSTS.iter().for_each(|host| _ = harness.write(&format!("{host}.v.read"), *host == "p"));
    assert!(harness.at(20).get::<bool>("p.v.valid"));
    harness.write("p.v.flush", true).at(30).write("q.v.write", 5.0).at(60);
    assert!(harness.get::<bool>("q.v.exclusive") && !harness.get::<bool>("p.v.valid") && harness.count("p.peers") == 0);
    assert_eq!(harness.write("p.v.flush", false).at(80).real("p.v.value"), 5.0);
    assert!(!harness.get::<bool>("q.v.exclusive"));
}

#[test]
fn a_lost_host_leaves_no_variable_locked_and_takes_no_complete_write_with_it() {
    for lost in ["p", "owner"] {
        let mut harness = sharing(net(2), Update::Lazy);
        HOSTS.iter().for_each(|host| _ = harness.write(&format!("{host}.v.read"), false));
        harness.write("p.v.write", 5.0).at(30);
        assert!(harness.get::<bool>("p.v.exclusive") && !harness.get::<bool>("p.v.writing"));
        harness.write(&format!("{lost}.online"), false).write("q.v.add", 1.0).step().write("q.v.add", 0.0);
        harness.at(35).write("owner.online", true).at(130);
        assert_eq!((harness.get("q.v.writing"), harness.real("q.v.value")), (false, 6.0));
    }
}

#[test]
fn an_owner_that_restarts_takes_the_newest_copy() {
    for (update, down_for) in [(Update::Lazy, 5), (Update::Eager, 5), (Update::Lazy, 130), (Update::Eager, 130)] {
        let mut harness = sharing(net(2).loss(0.1), update);
        // `p` and `r` still have the older value, and one of them offers it last.
        harness.write("p.v.write", 9.0).at(60).write("p.v.read", false).write("r.v.read", false);
        harness.write("q.v.write", 5.0).at(120).write("owner.online", false);
        harness.at(120 + down_for).write("owner.online", true).write("p.v.read", true).write("r.v.read", true).at(350);
        assert_eq!(HOSTS.map(|host| harness.real(&format!("{host}.v.value"))), [5.0; 4], "{update:?} {down_for}");
    }
}

/// Tells the owner what a real network's conductor would, and gives its warnings.
fn admit(harness: &mut Harness, admission: Admission) -> Vec<String> {
    let mut turn = Turn::new(harness.0.time(), harness.0.time(), Time::ZERO);
    harness.0.offered::<dyn Host>("owner").unwrap().admit(&admission, &mut turn).unwrap();
    turn.warnings().to_vec()
}

#[test]
fn an_owner_that_is_catching_up_completes_no_write_and_says_so() {
    let mut harness = sharing(net(2), Update::Lazy);
    harness.write("p.v.write", 5.0).at(30);
    // It is saved while it catches up, and so is admitted twice.
    for frame in [60, 90] {
        admit(&mut harness, Admission::Behind);
        assert!(
            harness
                .write("owner.v.add", frame as f64)
                .at(frame)
                .write("owner.v.add", 0.0)
                .get::<bool>("owner.v.writing")
        );
    }
    let warnings = admit(harness.step(), Admission::CaughtUp);
    assert!(warnings.concat().contains("its writes to `v` up to now are not sent"), "{warnings:?}");
    harness.at(250);
    assert_eq!(HOSTS.map(|host| harness.real(&format!("{host}.v.value"))), [5.0; 4]);
}

#[test]
fn an_offer_to_an_owner_that_stays_away_is_not_warned_of_again_and_again() {
    let mut harness = sharing(net(2), Update::Lazy);
    HOSTS.iter().for_each(|host| _ = harness.write(&format!("{host}.v.read"), false));
    harness.write("p.v.write", 5.0).at(30).write("owner.online", false).at(600);
    assert_eq!(harness.0.take_warnings().filter(|it| it.agent() == "p" && it.text().contains("is dropped")).count(), 1);
    assert_eq!(harness.write("owner.online", true).write("q.v.read", true).at(750).real("q.v.value"), 5.0);
}

#[test]
fn an_owner_warns_of_a_newer_copy_that_comes_too_late() {
    let cut = Partition::new(["p"], Interval::new(frames(30), frames(150)));
    let mut harness = sharing(net(2).partition(cut), Update::Lazy);
    HOSTS.iter().for_each(|host| _ = harness.write(&format!("{host}.v.read"), false));
    harness.write("p.v.write", 5.0).at(30).write("owner.online", false).at(35).write("owner.online", true);
    assert_eq!(harness.at(100).write("q.v.write", 7.0).write("p.v.read", true).at(250).real("p.v.value"), 7.0);
    let warnings: Vec<_> = harness.0.take_warnings().collect();
    assert!(warnings.iter().any(|it| it.agent() == "owner" && it.text().contains("`v` was 5.0")), "{warnings:?}");
}

#[test]
fn no_addition_is_lost_when_all_hosts_add_at_once() {
    for update in [Update::Lazy, Update::Eager] {
        let mut harness = sharing(net(1).loss(0.2).duplicates(0.2).reorder(0.2), update);
        HOSTS.iter().zip([1.0, 1e3, 1e6, 1e9]).for_each(|(host, add)| _ = harness.write(&format!("{host}.v.add"), add));
        harness.at(200);
        HOSTS.iter().for_each(|host| _ = harness.write(&format!("{host}.v.add"), 0.0));
        harness.at(400);
        assert_eq!(HOSTS.map(|host| harness.real(&format!("{host}.v.value"))), [200_200_200_200.0; 4]);
    }
}

/// The write of one value and the reads of it, by half frames: an operation of frame f lasts from 2f to 2f + 1.
#[derive(Clone, Copy)]
struct Cluster {
    written: i64,
    first_end: i64,
    last_start: i64,
}

/// Gibbons and Korach's test for a register whose values are all different. From a cluster's first end to
/// its last start, the register must have that value. So no other cluster can lie wholly or partly in there.
fn is_linearizable(clusters: &BTreeMap<u64, Cluster>) -> bool {
    let clash = |a: &Cluster, b: &Cluster| a.first_end < b.last_start && b.first_end < a.last_start;
    let others = |value| clusters.iter().filter(move |(other, _)| *other != value);
    clusters
        .iter()
        .all(|(value, own)| own.written < own.first_end && !others(value).any(|(_, other)| clash(own, other)))
}

/// Gives the history. Every host but the owner may crash, and any may be cut off.
fn schedule(seed: u64, update: Update) -> BTreeMap<u64, Cluster> {
    let mut rng = Rng::with_seed(seed);
    let (latency, start) = (rng.i64(0..200), rng.i64(0..300));
    let cut = Partition::new([HOSTS[rng.usize(..4)]], Interval::new(frames(start), frames(start + rng.i64(0..90))));
    let network =
        net(0).latency(Time::from_millis(latency)).jitter(Time::from_millis(latency)).partition(cut).seed(seed);
    let mut harness = sharing(network.loss(rng.f64() * 0.4).duplicates(0.2).reorder(0.2), update);
    let mut clusters = BTreeMap::from([(0, Cluster { written: -2, first_end: -1, last_start: -2 })]);
    let (mut writes, mut online) = ([None::<u64>; 4], [true; 4]);
    for frame in 0..700u32 {
        let (place, is_calm) = (rng.usize(..4), frame >= 400);
        let name = |field| format!("{}.{field}", HOSTS[place]);
        match rng.u8(..24) {
            _ if is_calm => _ = harness.write(&name("v.read"), true).write(&name("v.flush"), false),
            0..6 if writes[place].is_none() && online[place] && !harness.get::<bool>(&name("v.writing")) => {
                harness.write(&name("v.write"), f64::from(frame + 1));
                writes[place] = Some(u64::from(frame + 1));
                clusters.insert(
                    u64::from(frame + 1),
                    Cluster { written: 2 * i64::from(frame), first_end: i64::MAX, last_start: 2 * i64::from(frame) },
                );
            }
            6..9 => _ = harness.write(&name("v.read"), rng.bool()),
            9 | 10 => _ = harness.write(&name("v.flush"), rng.u8(..3) == 0),
            11 if place > 0 => online[place] = rng.u8(..3) > 0,
            _ => {}
        }
        for (place, host) in HOSTS.iter().enumerate() {
            online[place] |= is_calm;
            writes[place].take_if(|_| !online[place]);
            harness.write(&format!("{host}.online"), online[place]);
        }
        let (now, warnings): (_, Vec<_>) =
            (2 * i64::from(frame), harness.step().0.take_warnings().map(|it| it.to_string()).collect());
        assert!(
            HOSTS.iter().filter(|host| harness.get(&format!("{host}.v.exclusive"))).count() <= 1,
            "{seed}: two writers"
        );
        for (place, host) in HOSTS.iter().enumerate() {
            let write = harness.0.handle::<f64>(&format!("{host}.v.write")).unwrap();
            harness.0.release(&spam_core::Outsider::Application, write).unwrap();
            // A write that its host has reported as in doubt may take effect at any time, or never.
            writes[place].take_if(|_| {
                warnings.iter().any(|it| it.starts_with(&format!("agent `{host}`")) && it.contains("may not"))
            });
            if let Some(done) = writes[place].take_if(|_| !harness.get::<bool>(&format!("{host}.v.writing"))) {
                clusters.entry(done).and_modify(|it| it.first_end = it.first_end.min(now + 1));
            }
            if harness.get(&format!("{host}.v.valid")) {
                let read = clusters.get_mut(&(harness.real(&format!("{host}.v.value")) as u64)).unwrap();
                (read.first_end, read.last_start) = (read.first_end.min(now + 1), now);
            }
        }
    }
    let last =
        HOSTS.map(|host| (harness.real(&format!("{host}.v.value")), harness.get::<bool>(&format!("{host}.v.writing"))));
    assert!(last == [(last[0].0, false); 4] && last[0].0 > 0.0, "{seed}: {last:?}");
    clusters
}

#[test]
fn in_seeded_schedules_there_are_never_two_writers_and_a_lazy_history_is_linearizable() {
    // In the last, a host is lost while others are being recalled for it.
    seeds(100).chain([1285]).for_each(|seed| assert!(is_linearizable(&schedule(seed, Update::Lazy)), "{seed}"));
    // An eager copy can be stale, so here the same test must find fault.
    assert!((0..30).filter(|&seed| !is_linearizable(&schedule(seed, Update::Eager))).count() > 15);
}

#[test]
fn a_host_that_writes_in_every_frame_reads_too() {
    for update in [Update::Lazy, Update::Eager] {
        let mut harness = sharing(net(2), update);
        let seen = harness.write("p.v.add", 1.0).at(200).real("p.v.value");
        assert!((170.0..200.0).contains(&seen), "{seen}");
    }
}
