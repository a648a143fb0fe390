//! What the targets share.

use std::path::{Path, PathBuf};

use spam_gurn::{Registry, Report, Scene};

/// A path in the repository.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(relative)
}

/// The built-in kinds.
pub fn registry() -> &'static Registry {
    static REGISTRY: std::sync::OnceLock<Registry> = std::sync::OnceLock::new();
    REGISTRY.get_or_init(Registry::default)
}

/// Opens a scene of the repository.
pub fn scene(relative: &str) -> Scene {
    Scene::open(path(relative)).unwrap()
}

/// Whatever the input, a message has short lines, and nothing in it that a terminal would obey.
pub fn show(report: &Report) {
    let text = report.to_string();
    let is_error = |line: &&str| !line.starts_with("note") && !line.starts_with("warning");
    assert!(text.lines().filter(is_error).all(|line| line.chars().count() < 1200), "{text}");
    assert!(!text.contains('\u{1b}'), "{text:?}");
}

/// Changes sound bytes as `edits` say, four bytes to an edit. Random bytes would seldom get past a binary format's head.
pub fn edit(bytes: &mut Vec<u8>, edits: &[u8]) {
    for &[low, high, kind, byte] in edits.as_chunks().0 {
        let Some(place) = usize::from(u16::from_le_bytes([low, high])).checked_rem(bytes.len()) else { return };
        match kind % 8 {
            0 => bytes.insert(place, byte),
            1 => drop(bytes.remove(place)),
            2 => bytes[place] = bytes[place].wrapping_add(byte % 4),
            // A long number in place of a short one.
            3 => drop(bytes.splice(place..place, vec![0xff; usize::from(byte % 18)])),
            _ => bytes[place] = byte,
        }
    }
}

/// The checksum of checkpoints and packets.
pub fn checksum(bytes: &[u8]) -> [u8; 8] {
    twox_hash::XxHash3_64::oneshot(bytes).to_le_bytes()
}
