//! What the tests of both protocols use.

use spam_core::{Error, Role, Simulation};

use std::ops::Range;

/// Changes a packet's bytes, and gives it a valid checksum in the manual's format.
pub(crate) fn resealed(packet: &[u8], change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = packet[..packet.len() - 4].to_vec();
    change(&mut bytes);
    bytes.extend((twox_hash::XxHash3_64::oneshot(&bytes) as u32).to_le_bytes());
    bytes
}

/// The seeds that `SPAM_SEEDS` chooses, or else the first `count`.
pub(crate) fn seeds(count: u64) -> Range<u64> {
    let Ok(chosen) = std::env::var("SPAM_SEEDS") else { return 0..count };
    let number = |text: &str| text.parse::<u64>().expect("SPAM_SEEDS is like 17 or 0..10000");
    chosen.split_once("..").map_or_else(|| number(&chosen)..number(&chosen) + 1, |(a, b)| number(a)..number(b))
}

pub(crate) fn resume(simulation: &mut Simulation, checkpoint: &[u8]) -> Result<(), Error> {
    simulation.restore(&simulation.read_checkpoint(checkpoint)?)
}

/// Each actuator's name, with the bits of its value or of the events of the last cycle.
pub(crate) fn all_values(simulation: &mut Simulation) -> Vec<(String, Vec<u8>)> {
    let handles: Vec<_> = simulation.actuators().collect();
    let describe = |handle| {
        let (name, actuator) = simulation.describe(handle).unwrap();
        let name = name.to_string();
        let bits = match (actuator.carries_events(), actuator.role()) {
            (false, _) => postcard::to_stdvec(&simulation.read(handle).unwrap()),
            (true, Role::Output) => postcard::to_stdvec(&simulation.events(handle).unwrap().collect::<Vec<_>>()),
            (true, _) => Ok(Vec::new()),
        };
        (name, bits.unwrap())
    };
    handles.into_iter().map(describe).collect()
}
