//! What the tests of both protocols use.

/// The packet after a change, with a checksum that fits, as the manual describes it.
pub(crate) fn resealed(packet: &[u8], change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = packet[..packet.len() - 4].to_vec();
    change(&mut bytes);
    bytes.extend((twox_hash::XxHash3_64::oneshot(&bytes) as u32).to_le_bytes());
    bytes
}
