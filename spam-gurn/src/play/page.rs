//! The page, for a program that has other things to do.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::thread::JoinHandle;

use super::player::{Player, Settings};
use super::request::SPEEDS;
use super::server::{listen, serve};
use crate::report::Report;
use crate::scene::SceneSpec;
use crate::terminal::print_report;
use crate::{Registry, Scene};

/// A scene that plays in the browser, as under `spam play`, until this is dropped.
#[derive(Debug)]
pub struct Page {
    address: String,
    launch_address: String,
    is_closed: &'static AtomicBool,
    player: Option<JoinHandle<Result<(), Report>>>,
}

/// How a [`Page`] starts. The defaults are those of `spam play`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PageOptions {
    /// Of the loopback address.
    pub port: Option<u16>,
    /// Whether it starts paused.
    pub paused: bool,
    /// Simulated seconds to a second. It may be infinite.
    pub speed: f64,
    /// The memory for scrubbing, in bytes.
    pub history: usize,
}

impl Default for PageOptions {
    fn default() -> Self {
        Self { port: None, paused: false, speed: 1.0, history: 256 << 20 }
    }
}

impl Page {
    /// Builds the scene, and serves it from threads of its own. It opens no browser.
    pub fn open(scene: &Scene, registry: Registry, options: &PageOptions) -> Result<Self, Report> {
        let PageOptions { port, paused, speed, history } = *options;
        let failed = |cause| Report::plain(format_args!("cannot serve the page: {cause}"), None);
        if speed != f64::INFINITY && !SPEEDS.contains(&speed) {
            let cause = format!("the speed must be infinite, or from {} to {}", SPEEDS.start(), SPEEDS.end());
            return Err(Report::plain(cause, None));
        }
        let (spec, listener) = (SceneSpec { is_watched: true, ..scene.spec() }, listen(port)?);
        let (is_closed, (ready, is_ready)) = (&*Box::leak(Box::default()), channel());
        let play = move || {
            let (outcome, stamps) = spec.build(&registry);
            let (built, simulation) = outcome?;
            let settings = Settings {
                registry: &registry,
                prepare: &|_| Ok(()),
                print_report: &print_report,
                speed: Some(speed).filter(|speed| speed.is_finite()),
                paused,
                budget: history,
                interrupted: is_closed,
            };
            let (player, handle) = Player::new(settings, spec);
            let server = serve(listener, handle, &registry.editors).map_err(failed)?;
            ready.send((server.address.clone(), server.launch_address.clone())).ok();
            player.run(built, simulation, stamps, None);
            Ok(())
        };
        let player =
            std::thread::Builder::new().name("player".into()).stack_size(8 << 20).spawn(play).map_err(failed)?;
        match is_ready.recv() {
            Ok((address, launch_address)) => Ok(Self { address, launch_address, is_closed, player: Some(player) }),
            Err(_) => {
                Err(player.join().ok().and_then(Result::err).unwrap_or(Report::plain("the player panicked", None)))
            }
        }
    }

    /// Like `http://127.0.0.1:7726/SECRET/`. Whoever has it can write files in the scene's folder, and run code.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// One that leads there only once. It is for a browser's command line, which other users can read.
    pub fn launch_address(&self) -> &str {
        &self.launch_address
    }
}

/// It waits for the cycle that is under way.
impl Drop for Page {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Relaxed);
        self.player.take().map(JoinHandle::join);
    }
}
