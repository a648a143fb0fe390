//! Any bytes as an input log of one scene.
#![no_main]

use spam_fuzz::{registry, scene, show};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let simulation = || scene("tests/formats/1/steered.ron").build(registry()).unwrap();
    spam_gurn::fuzzing::replay(file.path(), simulation).unwrap_or_else(|report| show(&report));
});
