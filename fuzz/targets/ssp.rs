//! Any bytes as an SSP system's description, beside two FMUs with no code. It is imported and built.
#![no_main]

use std::sync::LazyLock;

use spam_fuzz::{path, registry, show};
use spam_gurn::Scene;

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    for name in ["axle", "body"] {
        let fmu = folder.path().join(format!("{name}.fmu"));
        std::fs::create_dir(&fmu).unwrap();
        std::fs::copy(path(&format!("examples/fmus/{name}.xml")), fmu.join("modelDescription.xml")).unwrap();
    }
    folder
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // No path may lead out of that folder.
    if bytes.windows(2).any(|pair| matches!(pair, b".." | b"%2" | b"%5" | b"&#")) {
        return;
    }
    let file = FOLDER.path().join("system.ssd");
    std::fs::write(&file, bytes).unwrap();
    show(&Scene::open(file).map_or_else(|report| report, |scene| scene.check(registry())));
});
