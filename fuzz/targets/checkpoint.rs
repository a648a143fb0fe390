//! A checkpoint that is changed and given a sound checksum is refused, or runs on, or fails with an error.
#![no_main]

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use spam_fuzz::{checksum, edit, path, registry, scene};
use spam_gurn::core::Simulation;

/// Each scene with a checkpoint of it, below `tests/formats`.
const STORED: [(&str, &str); 9] = [
    ("1/agents", "1/agents"),
    ("1/loops", "1/loops"),
    ("1/hosts", "1/hosts"),
    ("1/agents", "2/agents"),
    ("1/agents", "3/agents"),
    ("1/loops", "3/loops"),
    ("1/hosts", "3/hosts"),
    ("3/blocks", "3/blocks"),
    ("3/characters", "3/characters"),
];

thread_local! {
    static PANIC: Cell<String> = const { Cell::new(String::new()) };
    static SAVED: RefCell<[(Simulation, Vec<u8>); STORED.len()]> = {
        // The core turns an agent's panic into an error, so only one that gets out counts.
        std::panic::set_hook(Box::new(|panic| PANIC.set(panic.to_string())));
        RefCell::new(STORED.map(|(name, checkpoint)| {
            let simulation = scene(&format!("tests/formats/{name}.ron")).build(registry()).unwrap();
            (simulation, std::fs::read(path(&format!("tests/formats/{checkpoint}.checkpoint"))).unwrap())
        }))
    };
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| SAVED.with_borrow_mut(|all| {
    let Some((&choice, edits)) = input.split_first() else { return };
    let (simulation, saved) = &mut all[usize::from(choice) % STORED.len()];
    let mut bytes = saved[..saved.len() - 8].to_vec();
    assert!(simulation.read_checkpoint(edits).is_err());
    edit(&mut bytes, edits);
    bytes.extend(checksum(&bytes));
    let resume = || {
        simulation.restore(&simulation.read_checkpoint(&bytes)?)?;
        (0..2).try_for_each(|_| simulation.cycle().map(drop))?;
        simulation.save()
    };
    if catch_unwind(AssertUnwindSafe(resume)).is_err() {
        eprintln!("{}", PANIC.take());
        std::process::abort();
    }
}));
