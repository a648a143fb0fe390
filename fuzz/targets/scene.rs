//! Any text as a scene, beside the examples so that it can name their files. It is built, and not run.
#![no_main]

use spam_fuzz::{path, registry, show};
use spam_gurn::Scene;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // No path may lead out of that folder.
    if text.contains("\"/") || text.contains("..") || text.contains('\\') && text.contains("file") {
        return;
    }
    let (text, assignment) = text.split_once("\n--set ").map_or((text, None), |(text, set)| (text, Some(set)));
    let scene = Scene::parse(path("examples/fuzz.ron").to_string_lossy(), text).and_then(|mut scene| {
        assignment.filter(|it| !it.contains('/')).map_or(Ok(()), |assignment| scene.set(assignment))?;
        Ok(scene)
    });
    show(&scene.map_or_else(|report| report, |scene| scene.check(registry())));
});
