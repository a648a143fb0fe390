//! The entry points for the targets in `fuzz/`. It exists only under `cargo fuzz`.

use std::path::Path;

use spam_core::Simulation;

use crate::inputs::InputLog;
pub use crate::play::converse;
use crate::report::Report;

/// Reads an input log, and makes its first inputs in a simulation.
pub fn replay(path: &Path, simulation: impl FnOnce() -> Simulation) -> Result<(), Report> {
    let (mut log, mut simulation) = (InputLog::read(path)?, simulation());
    log.check(&simulation)?;
    log.answer_for(&mut simulation);
    (0..20).try_for_each(|_| log.script.apply_due(&mut simulation).and(simulation.cycle()).map(drop)).ok();
    Ok(())
}
