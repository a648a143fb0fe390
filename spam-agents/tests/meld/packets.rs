//! Bad packets.

use fastrand::Rng;
use spam_agents::meld::*;
use spam_agents::network::{Packet, Request};

use crate::common::resealed;
use crate::harness::*;

/// `b` joins `a`, which has events, and both write a shared variable.
fn busy(seed: u64) -> Harness {
    let behaviour = mixer().level(Level::new(2.0).net("mix", mix(false)));
    let cast = cast_of(behaviour).seed(seed).avatar("x", on("a")).shared("v", Shared::new(0.0, "a"));
    Harness::new(net(5), &cast, &["a", "b"], |_, _| {})
}

/// Runs a frame, and gives what each host has sent in it.
fn work(harness: &mut Harness, frame: i64) -> [Vec<Vec<u8>>; 2] {
    harness
        .write("a.x.push", (frame / 7).min(8) as f64)
        .write("b.x.poke", frame == 30)
        .write("b.v.write", (frame / 9).min(5) as f64)
        .step();
    ["a.send", "b.send"].map(|send| {
        let requests = harness.0.events(harness.0.handle(send).unwrap()).unwrap();
        requests
            .filter_map(|it| if let Request::Publish(packet) = it.value { Some(packet.bytes().to_vec()) } else { None })
            .collect()
    })
}

fn deliver(harness: &mut Harness, host: &str, bytes: Vec<u8>) {
    harness
        .0
        .send(harness.0.handle(&format!("{host}.receive")).unwrap(), harness.0.time(), Packet::new("", bytes))
        .unwrap();
}

#[test]
fn a_damaged_or_foreign_checkpoint_packet_is_refused_and_counted_and_harms_nobody() {
    let (mut harness, mut undisturbed, mut foreign, mut count) = (busy(0), busy(0), busy(1), 0);
    for frame in 0..150 {
        let ([own, _], [others, _], _) =
            (work(&mut harness, frame), work(&mut foreign, frame), work(&mut undisturbed, frame));
        if harness.count("a.checkpoints") == 0 || count > 0 {
            continue;
        }
        assert!(own.len() >= 4 && own.iter().all(|packet| packet.starts_with(b"ML\x01")));
        let damaged = own.iter().flat_map(|packet| {
            let flipped = |place| packet.iter().enumerate().map(|(at, byte)| byte ^ u8::from(at == place)).collect();
            let broken = (0..packet.len()).flat_map(move |place| [packet[..place].to_vec(), flipped(place)]);
            broken.chain([
                resealed(packet, |it| it.push(0)),
                resealed(packet, |it| it[2] = 2),
                resealed(packet, |it| it.resize(2000, 0)),
            ])
        });
        for bytes in damaged.chain(others) {
            ["a", "b"].into_iter().for_each(|host| deliver(&mut harness, host, bytes.clone()));
            count += 1;
        }
    }
    assert_eq!(["a", "b"].map(|host| harness.count(&format!("{host}.packets_dropped"))), [count; 2]);
    assert_eq!(
        ["a.digest", "a.bytes_sent"].map(|it| harness.count(it)),
        ["a.digest", "a.bytes_sent"].map(|it| undisturbed.count(it))
    );
    assert_eq!(harness.0.take_warnings().filter(|it| it.text().contains("is refused")).count(), 2);
    harness.assert_follows("b", &["x"]);
}

#[test]
fn no_packet_with_a_sound_checksum_makes_a_host_fail() {
    for seed in 0..150 {
        let (mut harness, mut rng, mut seen) = (busy(0), Rng::with_seed(seed), [Vec::new(), Vec::new()]);
        for frame in 0..90 {
            for ((sent, seen), to) in work(&mut harness, frame).into_iter().zip(&mut seen).zip(["b", "a"]) {
                seen.extend(sent);
                for packet in seen.iter().rev().take(4) {
                    let byte = [rng.u8(..), rng.u8(..4), 0x7f, 0xff][rng.usize(..4)];
                    let (place, length) = (rng.usize(8..packet.len() - 4), [1, 1, 1, 9][rng.usize(..4)]);
                    deliver(&mut harness, to, resealed(packet, |it| _ = it.splice(place..=place, vec![byte; length])));
                }
            }
        }
        assert!(harness.count("a.packets_dropped") > 0 && harness.count("b.packets_dropped") > 0);
    }
}
