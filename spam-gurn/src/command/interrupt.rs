//! Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub(super) const STATUS: u8 = 130;

/// How long the cycle that is under way gets to end by itself.
const GRACE: Duration = Duration::from_secs(2);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on, an interrupt only sets a flag. If the process has not ended soon after that, an
/// agent is stuck: `rescue` then saves what it can, and the process is ended.
pub(super) fn watch(rescue: impl Fn() + Send + 'static) -> &'static AtomicBool {
    let handler = move || {
        INTERRUPTED.store(true, Ordering::Relaxed);
        std::thread::sleep(GRACE);
        rescue();
        spam_agents::fmi::remove_temporary_folders();
        std::process::exit(STATUS.into());
    };
    // This fails only in a program that has a handler of its own, which then stays.
    ctrlc::set_handler(handler).ok();
    &INTERRUPTED
}
