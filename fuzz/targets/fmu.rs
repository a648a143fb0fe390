//! Any bytes as an FMU's description, which is imported and built. No code is loaded.
#![no_main]

use spam_fuzz::{registry, show};
use spam_gurn::Scene;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("modelDescription.xml"), bytes).unwrap();
    show(&Scene::open(&folder).map_or_else(|report| report, |scene| scene.check(registry())));
});
