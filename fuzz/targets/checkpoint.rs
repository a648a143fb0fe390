//! A checkpoint that is changed and given a sound checksum is refused, or runs on, or fails with an error.
#![no_main]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use spam_fuzz::{checksum, edit, path, registry, scene};
use spam_gurn::Scene;

static SAVED: LazyLock<[(Scene, Vec<u8>); 3]> = LazyLock::new(|| {
    // The core turns an agent's panic into an error, so only one that gets out counts.
    std::panic::set_hook(Box::new(|panic| PANIC.set(panic.to_string())));
    let read = |name| std::fs::read(path(&format!("tests/formats/1/{name}.checkpoint"))).unwrap();
    ["agents", "loops", "hosts"].map(|name| (scene(&format!("tests/formats/1/{name}.ron")), read(name)))
});

thread_local!(static PANIC: std::cell::Cell<String> = const { std::cell::Cell::new(String::new()) });

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, edits)) = input.split_first() else { return };
    let (scene, saved) = &SAVED[usize::from(choice) % SAVED.len()];
    let (mut simulation, mut bytes) = (scene.build(registry()).unwrap(), saved[..saved.len() - 8].to_vec());
    assert!(simulation.read_checkpoint(edits).is_err());
    edit(&mut bytes, edits);
    bytes.extend(checksum(&bytes));
    let resume = || {
        simulation.restore(&simulation.read_checkpoint(&bytes)?)?;
        (0..3).try_for_each(|_| simulation.cycle().map(drop))?;
        simulation.save()
    };
    if catch_unwind(AssertUnwindSafe(resume)).is_err() {
        eprintln!("{}", PANIC.take());
        std::process::abort();
    }
});
