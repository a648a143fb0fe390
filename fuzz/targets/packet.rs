//! Packets that are changed and given a sound checksum make no host panic.
#![no_main]

use std::cell::RefCell;

use spam_fuzz::{checksum, edit, registry, scene};
use spam_gurn::agents::network::{Packet, Request};
use spam_gurn::core::{Simulation, Snapshot};

/// For each protocol, a host and those whose packets it gets.
const TALKS: [(&str, &str); 6] =
    [("a", "c"), ("c", "a"), ("b", "a"), ("pilot", "drone"), ("drone", "pilot"), ("far", "near")];

struct Stage {
    simulation: Simulation,
    /// After each cycle: the state, and for each talk the packets that were sent.
    moments: Vec<(Snapshot, [Vec<Vec<u8>>; 6])>,
}

thread_local!(static STAGE: RefCell<Stage> = {
    let (mut simulation, mut moments) = (scene("tests/formats/1/hosts.ron").build(registry()).unwrap(), Vec::new());
    while simulation.cycle().unwrap() {
        let sent = TALKS.map(|(_, from)| {
            let requests = simulation.events(simulation.handle(&format!("{from}.send")).unwrap()).unwrap();
            requests.filter_map(|it| if let Request::Publish(it) = it.value { Some(it.bytes().to_vec()) } else { None }).collect()
        });
        moments.push((simulation.snapshot().unwrap(), sent));
    }
    RefCell::new(Stage { simulation, moments })
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| STAGE.with_borrow_mut(|Stage { simulation, moments }| {
    let [moment, talk, edits @ ..] = input else { return };
    let ((snapshot, sent), talk) = (&moments[usize::from(*moment) % moments.len()], usize::from(*talk) % TALKS.len());
    if sent[talk].is_empty() {
        return;
    }
    simulation.restore(snapshot).unwrap();
    let receiver = simulation.handle(&format!("{}.receive", TALKS[talk].0)).unwrap();
    for packet in &sent[talk] {
        let mut bytes = packet[..packet.len() - 4].to_vec();
        edit(&mut bytes, edits);
        bytes.extend(&checksum(&bytes)[..4]);
        for bytes in [&bytes, edits] {
            simulation.send(receiver, simulation.time(), Packet::new("", bytes)).unwrap();
        }
    }
    // A newcomer fails when it hears of another version, and a world may fail of the values that it is sent.
    (0..4).try_for_each(|_| simulation.cycle().map(drop)).ok();
}));
