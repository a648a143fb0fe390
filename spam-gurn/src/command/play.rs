//! `spam play`, and `spam` alone.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};

use clap::Args;

use super::{Failure, Threads, build, complain, interrupt, start};
use crate::play::{Player, serve};
use crate::report::Report;
use crate::{Registry, Scene};

/// SPAM on a telephone's keys.
const PORT: u16 = 7726;

#[derive(Args)]
#[group(id = "page")]
pub(super) struct Options {
    /// Listen on this port of the loopback address [default: 7726, or any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the page's address, and open no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    threads: Threads,
}

pub(super) fn play(scene: &Scene, registry: &Registry, options: &Options) -> Result<(), Failure> {
    let mut first = Some(build(scene, registry)?);
    let interrupted = interrupt::watch(|| {});
    first.iter_mut().try_for_each(start)?;
    let make = || {
        let mut simulation =
            first.take().map_or_else(|| scene.build(registry), Ok).map_err(|report| report.to_string())?;
        options.threads.give_to(&mut simulation).map_err(|error| error.to_string())?;
        Ok(simulation)
    };
    let listener = listen(options.port)?;
    let address = format!("http://{}/", listener.local_addr()?);
    let (player, remote) = Player::new(scene.name(), make).map_err(Failure::Failed)?;
    serve(listener, remote).map_err(|cause| Failure::Failed(format!("cannot serve the page: {cause}")))?;
    writeln!(io::stdout(), "{address}")?;
    writeln!(io::stderr(), "Playing {} at that address. Ctrl-C ends it.", scene.name()).ok();
    if !options.no_open && has_screen() {
        // The address is printed, so a browser that fails to open needs no message.
        std::thread::spawn(move || webbrowser::open(&address));
    }
    let failure = player.run(interrupted, |cause| complain(&Report::plain(cause, None)));
    failure.map_or(Ok(()), |_| Err(Failure::Failed("the run had failed".into())))
}

fn listen(port: Option<u16>) -> Result<TcpListener, Report> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    port.map_or_else(|| bind(PORT).or_else(|_| bind(0)), bind).map_err(|cause| {
        let help = "without --port, a free one is taken".into();
        Report::plain(format_args!("cannot listen on port {}: {cause}", port.unwrap_or(PORT)), Some(help))
    })
}

/// With no screen, a text browser would take over the terminal.
fn has_screen() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(any(windows, target_os = "macos"))
        || ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME"].into_iter().any(is_set)
}
