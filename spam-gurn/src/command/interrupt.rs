//! Ctrl-C.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub(super) const STATUS: u8 = 130;

/// How long the cycle that is under way gets to end by itself.
const GRACE: Duration = Duration::from_secs(2);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on, an interrupt only sets a flag. If the process has not ended soon after that, an agent is stuck: `rescue`
/// then keeps what it can, and the process is ended. One that `has_to_save` is given until a second interrupt.
pub(super) fn watch(has_to_save: bool, rescue: impl Fn() + Send + 'static) -> &'static AtomicBool {
    let handler = move || {
        if !INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::thread::sleep(GRACE);
            if has_to_save {
                writeln!(io::stderr(), "It saves when this cycle ends. Another Ctrl-C ends it now, unsaved.").ok();
                return;
            }
        }
        rescue();
        spam_agents::fmi::remove_temporary_folders();
        std::process::exit(STATUS.into());
    };
    // This fails only in a program that has a handler of its own, which then stays.
    ctrlc::set_handler(handler).ok();
    &INTERRUPTED
}
