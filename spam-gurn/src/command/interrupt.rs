//! Ctrl-C, and the other ways of asking a process to end.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub(super) const STATUS: u8 = 130;

/// How long the cycle that is under way gets to end by itself.
const GRACE: Duration = Duration::from_secs(2);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on, an interrupt only sets a flag.
/// If the process has not ended soon after that, an agent is stuck: `before_exit`
/// then keeps what it can, and the process is ended. A run that `has_to_save` gets until a second interrupt.
pub(super) fn install(has_to_save: bool, before_exit: impl Fn() + Send + 'static) -> &'static AtomicBool {
    let handler = move || {
        if !INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::thread::sleep(GRACE);
            if has_to_save {
                writeln!(io::stderr(), "It saves when this cycle ends. Another Ctrl-C ends it now, unsaved.").ok();
                return;
            }
        }
        before_exit();
        spam_agents::fmi::remove_temporary_folders();
        std::process::exit(STATUS.into());
    };
    // With no handler, an interrupt ends the process at once.
    on_interrupt(handler).ok();
    &INTERRUPTED
}

#[cfg(unix)]
fn on_interrupt(handler: impl Fn() + Send + 'static) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    // `nohup` takes the terminal away and has a hangup ignored, which a handler would undo.
    let hangup = io::IsTerminal::is_terminal(&io::stderr()).then_some(SIGHUP);
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup))?;
    std::thread::Builder::new()
        .name("signals".into())
        .spawn(move || signals.forever().for_each(|_| handler()))
        .map(drop)
}

#[cfg(not(unix))]
fn on_interrupt(handler: impl Fn() + Send + 'static) -> io::Result<()> {
    ctrlc::set_handler(handler).map_err(io::Error::other)
}
