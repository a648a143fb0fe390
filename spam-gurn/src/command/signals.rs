//! The signals that ask a process to end.

use std::io;

#[cfg(unix)]
pub(super) fn on_signal(handler: impl Fn() + Send + 'static) -> io::Result<()> {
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
pub(super) fn on_signal(handler: impl Fn() + Send + 'static) -> io::Result<()> {
    ctrlc::set_handler(handler).map_err(io::Error::other)
}
