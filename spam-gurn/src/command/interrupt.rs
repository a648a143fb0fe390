//! What a run does at Ctrl-C.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::supervised::Runner;

pub(super) const STATUS: u8 = 130;

/// How long the cycle that is under way gets to end by itself.
const GRACE: Duration = Duration::from_secs(2);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on, an interrupt only sets a flag.
/// If the process has not ended soon after that, an agent is stuck: `before_exit`
/// then keeps what it can, and the process is ended. A run that `has_to_save` gets until a second interrupt.
pub(super) fn install(
    runner: &Runner,
    has_to_save: bool,
    before_exit: impl Fn() + Send + 'static,
) -> &'static AtomicBool {
    let own = runner.clone();
    let handler = move || {
        if !INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::thread::sleep(GRACE);
            if has_to_save {
                writeln!(io::stderr(), "It saves when this cycle ends. Another Ctrl-C ends it now, unsaved.").ok();
                return;
            }
        }
        before_exit();
        for fmu in spam_agents::fmi::busy_fmus() {
            writeln!(io::stderr(), "error: the code of {fmu} has not returned").ok();
        }
        own.retire();
        spam_agents::fmi::remove_temporary_folders();
        std::process::exit(STATUS.into());
    };
    // With no handler, an interrupt ends the process at once.
    runner.on_interrupt(handler).ok();
    &INTERRUPTED
}
