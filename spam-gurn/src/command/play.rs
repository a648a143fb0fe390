//! `spam play`, and `spam` alone.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use super::scene_args::Opened;
use super::supervised::Runner;
use super::{Failure, Threads, interrupt};
use crate::files::{OutputFile, clear_stale_parts};
use crate::play::{Player, SPEEDS, Settings, listen, serve};
use crate::scene::Registry;
use crate::terminal::print_report;

#[derive(Args)]
#[group(id = "page")]
pub(super) struct Options {
    /// Listen on this port of the loopback address [default: 7726, or any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the page's address, and open no browser
    #[arg(long)]
    no_open: bool,
    /// Start paused
    #[arg(long)]
    paused: bool,
    /// Simulated seconds to a second, or `max`
    #[arg(long, value_name = "X", default_value = "1", value_parser = speed)]
    speed: f64,
    /// The memory for scrubbing, in MiB; 0 turns it off
    #[arg(long, value_name = "MIB", default_value_t = 256)]
    history: u32,
    /// At the end, write the inputs of the last run that had any to this file, for --replay
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
}

pub(super) fn play(
    Opened { built, mut simulation, stamps, log }: Opened,
    registry: &Registry,
    options: &Options,
) -> Result<(), Failure> {
    let interrupted = interrupt::install(&Runner::default(), false, || {});
    spam_agents::fmi::isolate_by_default(true);
    // What an agent finds at fault in the scene as it starts is refused here, as by `spam run`.
    simulation.start().or_else(super::refuse_parameter)?;
    let listener = listen(options.port)?;
    let log_file = options.log.as_deref().map(|path| OutputFile::to_replace(path, &stamps)).transpose()?;
    log_file.iter().for_each(|file| clear_stale_parts(file.name(), &stamps));
    let settings = Settings {
        registry,
        prepare: &|simulation| options.threads.give_to(simulation),
        print_report: &print_report,
        speed: Some(options.speed).filter(|speed| speed.is_finite()),
        paused: options.paused,
        budget: usize::try_from(u64::from(options.history) << 20).unwrap_or(usize::MAX),
        interrupted,
    };
    let (player, handle) = Player::new(settings, built.spec.clone());
    let server = serve(listener, handle, &registry.editors)
        .map_err(|cause| Failure::Failed(format!("cannot serve the page: {cause}")))?;
    writeln!(io::stdout(), "{}", server.address)?;
    writeln!(io::stderr(), "Playing {} at that address. Ctrl-C ends it.", built.scene.name()).ok();
    if !options.no_open && has_screen() {
        let address = server.launch_address.clone();
        // The address is printed, so a browser that fails to open needs no message.
        std::thread::spawn(move || match std::env::var("BROWSER").ok().filter(|name| !name.is_empty()) {
            Some(browser) => open::with(&address, browser).or_else(|_| open::that(&address)),
            None => open::that(&address),
        });
    }
    let (log, has_failed) = player.run(built, simulation, stamps, log);
    log_file.iter().try_for_each(|file| file.replace(log.to_string().as_bytes()))?;
    if has_failed { Err(Failure::Failed("the run had failed".into())) } else { Ok(()) }
}

fn speed(text: &str) -> Result<f64, String> {
    let speed = if text == "max" { Some(f64::INFINITY) } else { text.parse().ok().filter(|it| SPEEDS.contains(it)) };
    speed.ok_or_else(|| format!("it must be `max`, or from {} to {}", SPEEDS.start(), SPEEDS.end()))
}

/// With no screen, a text browser would take over the terminal.
fn has_screen() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(any(windows, target_os = "macos"))
        || ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME"].into_iter().any(is_set)
}
