//! Bad packets, and long runs.

use fastrand::Rng;
use spam_agents::network::{Packet, Request};
use spam_agents::timewarp::Report;
use spam_agents::*;

use crate::common::resealed;
use crate::harness::*;

/// Three hosts at work, of which `c` joins at 0.5 s and `o` watches.
fn busy() -> Harness {
    let set = |host: &str, settings: &mut TimewarpSettings| {
        (settings.joins, settings.observer) = ((host == "c").then_some(ms(500)), host == "o");
    };
    Harness::new(20, net(60).loss(0.1), &["a", "b", "c", "o"], set, |_, _| {})
}

/// Runs up to a time with an event in each cycle, and gives all that was sent.
fn work(harness: &mut Harness, until: i64) -> Vec<Vec<u8>> {
    let mut sent = Vec::new();
    while harness.simulation.time() < ms(until) {
        harness.write("a.up.last", harness.simulation.time().as_secs_f64());
        harness.send("b.up.poke", 1.0);
        harness.cycle();
        for host in ["a", "c", "o"] {
            let requests =
                harness.simulation.events(harness.simulation.handle(&format!("{host}.send")).unwrap()).unwrap();
            sent.extend(requests.filter_map(|request| match request.value {
                Request::Publish(packet) => Some(packet.bytes().to_vec()),
                _ => None,
            }));
        }
    }
    sent
}

#[test]
fn a_malformed_oversized_stale_or_far_future_packet_is_counted_and_changes_nothing() {
    let (mut harness, mut undisturbed, mut ahead) = (busy(), busy(), busy());
    let (stale, recent) = (work(&mut harness, 1500), work(&mut harness, 5000).pop().unwrap());
    work(&mut ahead, 8500);
    assert!(stale.iter().all(|packet| packet.len() <= Packet::LARGEST && packet.starts_with(b"TW\x01")));
    let flipped = |place| recent.iter().enumerate().map(|(at, byte)| byte ^ u8::from(at == place)).collect();
    let bad = (0..recent.len())
        .flat_map(|place| [recent[..place].to_vec(), flipped(place)])
        .chain([2000, 1].map(|more| resealed(&recent, |bytes| bytes.resize(bytes.len() + more, 0))))
        .chain([resealed(&recent, |bytes| bytes[0] = b'X'), resealed(&recent, |bytes| bytes.truncate(10))])
        .chain(stale)
        .chain(work(&mut ahead, 9000));
    let count = bad.map(|bytes| harness.send("b.receive", Packet::new("", bytes))).count();
    harness.send("b.receive", Packet::new("", resealed(&recent, |_| {})));
    for harness in [&mut harness, &mut undisturbed] {
        work(harness, 6000);
        harness.at(7000).assert_agreement(&["a", "b", "c", "o"]);
    }
    assert_eq!((harness.count("b.packets_dropped"), undisturbed.count("b.packets_dropped")), (count as i64, 0));
    assert!(harness.history("b") == undisturbed.history("b"));
    assert!(matches!(harness.reports("b"), [Report::Joined { .. }, Report::Untimely { .. }]));
    assert_eq!(harness.simulation.take_warnings().count(), 1);
}

#[test]
fn another_version_is_refused_by_the_members_and_fails_a_newcomer() {
    let mut harness = busy();
    let newer = Packet::new("", resealed(&work(&mut harness, 500)[0], |bytes| bytes[2] = 9));
    ["a", "a"].iter().for_each(|host| harness.send(&format!("{host}.receive"), newer.clone()));
    assert!(matches!(harness.at(550).reports("a"), [Report::Refused { version: Some(9), .. }]));

    let mut harness = busy();
    harness.at(500).send("c.receive", newer);
    let failure = harness.simulation.cycle().unwrap_err().to_string();
    assert!(failure.contains("agent `c`") && failure.contains("version 9"), "{failure}");
}

#[test]
fn no_packet_with_a_sound_checksum_makes_a_host_fail() {
    for seed in 0..150 {
        let (mut harness, mut rng) = (busy(), Rng::with_seed(seed));
        for cycle in 1..100 {
            for packet in work(&mut harness, 50 * cycle) {
                let changed = resealed(&packet, |bytes| {
                    let (place, more) = (rng.usize(8..bytes.len()), rng.usize(..9));
                    match rng.u8(..4) {
                        0 => bytes[place] = rng.u8(..),
                        1 => bytes[place] = bytes[place].wrapping_add(rng.u8(..7)).wrapping_sub(3),
                        // A number grows by whole bytes.
                        _ => drop(bytes.splice(place..place, std::iter::repeat_n(0xff, more + 1))),
                    }
                });
                harness
                    .send(&format!("{}.receive", rng.choice(["a", "b", "c", "o"]).unwrap()), Packet::new("", changed));
            }
        }
        assert!(harness.at(12_000).count("b.packets_dropped") > 0);
    }
}

#[test]
fn memory_is_flat_in_a_long_run_with_crashes() {
    let mut harness = busy();
    let mut grown = |from: i64, to: i64| {
        let count = allocation_counter::measure(|| {
            for round in from..to {
                harness.write("c.online", round % 2 == 0);
                work(&mut harness, 10_000 * (round + 1));
                harness.simulation.take_warnings().for_each(drop);
                harness.hosts.values_mut().for_each(Record::clear);
            }
        });
        count.bytes_current
    };
    // The history and the log of effects take 250 s to fill.
    let (first, second) = (grown(0, 31), grown(31, 61));
    assert!(second < first / 100, "{first} bytes, and then {second} more");
}
