//! Running a scene at a person's pace, and keeping the pages up with it.

#[cfg(fuzzing)]
pub(super) mod fuzzing;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::time::{Duration, Instant};

use serde_json::json;
use spam_agents::network::Cue;
use spam_agents::pendulum::Gesture;
use spam_core::{Error, Simulation, Time};

use super::arrival::Arrival;
use super::asker::Asker;
use super::bulletin::Board;
use super::loader::Loader;
use super::pacer::Pacer;
use super::request::{Received, Request, SPEEDS};
use super::run::Run;
use super::server::Remote;
use super::stage::{Fittings, Stage};
use super::tab::Tab;
use super::views::{self, Transport};
use super::{hands, json};
use crate::conductor::{HASTE, PATIENCE};
use crate::files::Stamps;
use crate::inputs::{InputLog, Script};
use crate::report::Report;
use crate::scene::Registry;
use crate::scene::{Built, Recipe};
use crate::terminal::warn;

/// The longest that the player sleeps, and the longest that it computes without reading requests.
const NAP: Duration = Duration::from_millis(4);
const SPRINT: Duration = Duration::from_millis(25);

/// While the run needs all its time, the gap between frames is this many times what a frame costs, within `REST`.
const THRIFT: u32 = 50;
const REST: [Duration; 2] = [Duration::from_millis(160), Duration::from_millis(300)];

/// A run counts as behind for this long after it last was, so that the notice does not flicker.
const LINGER: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub(crate) struct Settings<'a> {
    pub(crate) registry: &'a Registry,
    /// Readies each simulation that is built.
    pub(crate) prepare: &'a dyn Fn(&mut Simulation) -> Result<(), Error>,
    pub(crate) complain: &'a dyn Fn(&Report),
    /// None is as fast as it goes.
    pub(crate) speed: Option<f64>,
    pub(crate) paused: bool,
    /// The memory for history, in bytes.
    pub(crate) budget: usize,
    pub(crate) interrupted: &'static AtomicBool,
}

/// A player that has yet to start.
pub(crate) struct Player<'a> {
    desk: Desk<'a>,
    orders: Receiver<Option<String>>,
    arrivals: Sender<Arrival>,
}

/// The player's state that outlasts a change of scene.
struct Desk<'a> {
    settings: Settings<'a>,
    own: Recipe,
    asker: Arc<Asker>,
    board: Board,
    arrivals: Receiver<Arrival>,
    requests: Receiver<Received>,
    tabs: Vec<Tab>,
    transport: Transport,
    pacer: Pacer,
    /// Time starts with the first page.
    is_attended: bool,
    /// The log of the latest earlier run in which the person did anything.
    earlier: Option<InputLog>,
    last_behind: Option<Instant>,
    next_frames: Instant,
}

impl<'a> Player<'a> {
    pub(crate) fn new(settings: Settings<'a>, own: Recipe) -> (Self, Remote) {
        let (incoming_sender, arrivals) = channel();
        let (request_sender, requests) = sync_channel(1024);
        let (open_sender, orders) = sync_channel(16);
        let board = Board::default();
        let asker = Arc::new(Asker::new(board.clone(), settings.interrupted));
        let remote = Remote {
            broadcast: board.subscribe(),
            asker: asker.clone(),
            arrivals: incoming_sender.clone(),
            requests: request_sender,
            orders: open_sender,
        };
        let transport = Transport { playing: !settings.paused, speed: settings.speed, ..Transport::default() };
        let (pacer, tabs, next_frames) = (Pacer::new(Time::ZERO, 0.0), Vec::new(), Instant::now());
        let desk = Desk {
            settings,
            own,
            asker,
            board,
            arrivals,
            requests,
            tabs,
            transport,
            pacer,
            is_attended: false,
            earlier: None,
            last_behind: None,
            next_frames,
        };
        (Self { desk, orders, arrivals: incoming_sender }, remote)
    }

    /// Plays until it is interrupted. Gives the log of the last run that had any input, and whether the run had failed.
    ///
    /// A failure does not end it, so that the page can show the cause.
    pub(crate) fn run(
        self,
        built: Built,
        simulation: Simulation,
        stamps: Stamps,
        log: Option<InputLog>,
    ) -> (InputLog, bool) {
        let Self { mut desk, orders, arrivals } = self;
        let (Settings { registry, interrupted, .. }, asker) = (desk.settings, desk.asker.clone());
        let loader = Loader {
            registry,
            own: desk.own.clone(),
            stamps,
            orders,
            arrivals,
            asker: &asker,
            board: desk.board.clone(),
        };
        std::thread::scope(|scope| {
            let player = Arc::new(());
            let alive = Arc::downgrade(&player);
            scope.spawn(move || loader.run(|| alive.strong_count() == 0));
            let mut stage = desk.open(built, simulation, log, true);
            while !interrupted.load(Ordering::Relaxed) {
                stage = desk.turn(stage);
            }
            desk.close(&mut stage, HASTE);
            (desk.earlier.take().unwrap_or_else(|| desk.log(&stage)), stage.run.failure.is_some())
        })
    }
}

impl Desk<'_> {
    fn open(&mut self, built: Built, mut simulation: Simulation, log: Option<InputLog>, is_new: bool) -> Stage {
        let Settings { registry, budget, prepare, .. } = self.settings;
        let fittings = Fittings::of(&simulation, registry);
        let mut welcome = fittings.welcome(&built, &simulation, &self.own, budget);
        self.board.send_modify(|bulletin| {
            welcome.load = bulletin.scene.load + u64::from(is_new);
            bulletin.scene = welcome;
        });
        self.transport.warning = prepare(&mut simulation).err().map(|error| error.to_string());
        self.asker.begin(log.as_ref().map(|log| log.answers.clone()).unwrap_or_default());
        let (script, frontier) = log.map_or((Script::default(), simulation.time()), |log| (log.script, log.end));
        let run = Run::start(simulation, script, frontier, self.asker.clone(), budget);
        self.tabs.iter_mut().for_each(Tab::forget);
        (self.transport.shared, self.transport.waiting) = (run.conductor.is_some(), None);
        if self.transport.shared {
            (self.transport.playing, self.transport.speed) = (true, Some(1.0));
        }
        (self.transport.run, self.pacer) = (self.transport.run + 1, Pacer::new(run.time(), 0.0));
        self.report_failure(&run, false);
        Stage { built, run, fittings }
    }

    fn close(&mut self, stage: &mut Stage, patience: Duration) {
        stage.run.wind_up(patience);
        let log = Some(self.log(stage)).filter(|log| !(log.script.entries().is_empty() && log.answers.is_empty()));
        self.earlier = log.or(self.earlier.take());
    }

    fn turn(&mut self, mut stage: Stage) -> Stage {
        let is_busy = self.pacer.is_unpaced() || stage.run.is_seeking() || self.transport.behind;
        let first = self.requests.recv_timeout(if is_busy { Duration::ZERO } else { NAP }).ok();
        // In this order, each request finds its tab, and a tab that has closed has said all that it had to.
        let closed: Vec<_> = self.tabs.iter().filter(|tab| tab.is_closed()).map(|tab| tab.id).collect();
        let mut requests =
            first.into_iter().chain(self.requests.try_iter().take(1024)).collect::<Vec<_>>().into_iter().peekable();
        while let Ok(arrival) = self.arrivals.try_recv() {
            match arrival {
                Arrival::Tab(tab) => self.tabs.push(*tab),
                Arrival::Scene(scene) => {
                    let (built, simulation) = *scene;
                    (self.settings.complain)(&built.report.clone().without_notes());
                    self.close(&mut stage, Duration::ZERO);
                    // An FMU may allow only one instance, and a port only one listener.
                    drop(stage);
                    stage = self.open(built, simulation, None, true);
                }
            }
        }
        let had_failed = stage.run.failure.is_some();
        while let Some(Received { tab: id, at: received_at, request }) = requests.next() {
            match (request, requests.peek()) {
                (Request::Seek(_), Some(Received { request: Request::Seek(_), .. })) => {}
                (Request::Reset, _) => stage = self.reset(stage),
                (request, _) => self.hear(&mut stage, id, received_at, request),
            }
        }
        for tab in self.tabs.extract_if(.., |tab| closed.contains(&tab.id)) {
            tab.hands.let_go(&mut stage.run).ok();
        }
        self.keep_up(&mut stage.run);
        self.report_failure(&stage.run, had_failed);
        self.show(&mut stage);
        stage
    }

    /// Builds the scene afresh, which resets agents that cannot rewind too.
    fn reset(&mut self, mut stage: Stage) -> Stage {
        match stage.built.scene.build(self.settings.registry) {
            Ok(simulation) => {
                self.close(&mut stage, Duration::ZERO);
                let Stage { built, run, .. } = stage;
                drop(run);
                self.open(built, simulation, None, false)
            }
            Err(report) => {
                self.board.send_modify(|bulletin| bulletin.trouble = Some(report.to_string()));
                self.asker.begin(self.asker.answers());
                stage
            }
        }
    }

    fn hear(&mut self, stage: &mut Stage, id: u64, received_at: Instant, request: Request) {
        let Some(place) = self.tabs.iter().position(|tab| tab.id == id) else { return };
        if let Err(cause) = self.obey(stage, place, received_at, request) {
            self.tabs[place].tell(json!({"refusal": cause}));
        }
        if !self.transport.playing {
            self.pacer.keep(stage.run.time(), 0.0);
        }
    }

    fn obey(&mut self, stage: &mut Stage, tab: usize, received_at: Instant, request: Request) -> Result<(), String> {
        // The simulation runs just behind the clock, so an event falls at its true place in a cycle to come.
        let (due, clock) = (
            if self.pacer.is_unpaced() { stage.run.time() } else { self.pacer.due(received_at) },
            stage.run.simulation.clock(),
        );
        let (run, playing) = (&mut stage.run, &mut self.transport.playing);
        match request {
            Request::Pause | Request::Speed(_) | Request::Step if run.conductor.is_some() => {
                return Err("This scene shares its time with other processes.".into());
            }
            Request::Play => *playing = true,
            Request::Pause => *playing = false,
            Request::Speed(speed) if speed.is_none_or(|speed| SPEEDS.contains(&speed)) => self.transport.speed = speed,
            Request::Step => {
                run.advance(clock.cycle_end(run.time()), None);
                *playing = false;
            }
            Request::Back | Request::Seek(_) if run.history.is_none() => {
                return Err(format!(
                    "It cannot be scrubbed: {}.",
                    self.board.borrow().scene.no_history.as_deref().unwrap_or("it has not started")
                ));
            }
            Request::Back => {
                run.seek(clock.cycle_start(clock.cycle_at(run.time() - Time::TICK).unwrap_or(0)));
                *playing = false;
            }
            Request::Seek(seconds) => {
                run.seek(Time::ZERO.after(seconds));
                *playing = false;
            }
            Request::Cut => hands::cut(run)?,
            Request::Edit { actuator, value } => hands::edit(run, actuator, due, |it| json::to(&value, it))?,
            Request::Choose { actuator, choice } => hands::edit(run, actuator, due, |it| hands::choice(it, choice))?,
            Request::Release(actuator) => hands::release(run, actuator)?,
            Request::ReleaseAll => {
                let all: Vec<String> = hands::overridden(run).into_iter().map(Into::into).collect();
                all.into_iter().try_for_each(|actuator| hands::release(run, actuator))?;
            }
            Request::Drag { picture, handle, at } => {
                let (display, simulation) = (stage.fittings.displays.get(picture), &run.simulation);
                let writes =
                    display.map(|it| it.drag(simulation, &stage.fittings.catalogue(simulation).outline, &handle, at));
                self.tabs[tab].hands.drag(run, writes.unwrap_or_default())?;
            }
            Request::Drop => self.tabs[tab].hands.drop(run)?,
            Request::Gesture(gesture) if !run.is_finished() => {
                self.tabs[tab].hands.gesture(run, gesture, due)?;
                // These gestures have no effect while the run is paused.
                *playing |= matches!(gesture, Gesture::Grab { .. } | Gesture::Pull { .. } | Gesture::Slide(_));
            }
            Request::SaveLog => self.offer(stage, tab, "inputs.ron", self.log(stage).to_string()),
            Request::Export { actuators, from, to } => {
                self.offer(stage, tab, "csv", views::export(&stage.run, &actuators, from, to));
            }
            _ => {}
        }
        Ok(())
    }

    /// Runs the cycles that are due. What cannot be caught up with is given up, unless the time is shared.
    fn keep_up(&mut self, run: &mut Run) {
        self.is_attended |= !self.tabs.is_empty();
        let is_running = (self.is_attended || self.transport.shared) && self.transport.playing && run.can_go_on();
        let (began, was_seeking) = (Instant::now(), run.is_seeking());
        self.transport.waiting = None;
        match run.cue() {
            Some(Cue::RunTo(due)) => self.pacer = Pacer::new(due, 1.0),
            Some(cue) => self.transport.waiting = if let Cue::Wait(reason) = cue { Some(reason) } else { None },
            None => {
                let speed = self.transport.speed.unwrap_or(f64::INFINITY);
                self.pacer.keep(run.time(), if is_running { speed } else { 0.0 });
            }
        }
        if !run.advance(self.pacer.due(began), Some(began + SPRINT)) {
            self.last_behind = Some(began).filter(|_| !was_seeking && !self.pacer.is_unpaced());
            self.pacer.restart(run.time());
        }
        if is_running && run.is_finished() {
            run.wind_up(PATIENCE);
        }
        self.transport.behind = is_running && self.last_behind.is_some_and(|last| last.elapsed() < LINGER);
        if let Some(cause) = run.lost_history.take() {
            self.board.send_modify(|bulletin| bulletin.scene.no_history = Some(cause));
        }
        for warning in run
            .simulation
            .take_warnings()
            .map(|it| it.to_string())
            .chain(run.conductor.iter_mut().flat_map(|it| it.take_warnings()))
        {
            warn(&warning);
            self.transport.warning = Some(warning);
        }
    }

    fn show(&mut self, stage: &mut Stage) {
        let began = Instant::now();
        if began < self.next_frames {
            return;
        }
        let mut has_new_watch = false;
        for tab in &mut self.tabs {
            has_new_watch |= tab.listen() || tab.views.is_fresh();
        }
        if has_new_watch {
            let subjects = self.tabs.iter_mut().flat_map(|tab| tab.views.subjects(stage)).collect();
            stage.run.recorder.want(subjects);
        }
        stage.run.backfill();
        stage.run.advance(-Time::FOREVER, Some(began + SPRINT));
        stage.redraw();
        let version = self.transport.version(stage.run.version);
        for tab in self.tabs.iter_mut().filter(|tab| tab.wants(version)) {
            tab.show(version, |views, frame| views.compose(stage, &self.transport, frame));
            if self.pacer.is_unpaced() || self.transport.behind {
                self.next_frames = Instant::now() + (began.elapsed() * THRIFT).clamp(REST[0], REST[1]);
            }
        }
    }

    fn report_failure(&self, run: &Run, was_known: bool) {
        run.failure
            .iter()
            .filter(|_| !was_known)
            .for_each(|cause| (self.settings.complain)(&Report::plain(cause, None)));
    }

    fn log(&self, Stage { built, run, .. }: &Stage) -> InputLog {
        InputLog::new(built, run.frontier, run.script.clone(), self.asker.answers())
    }

    /// Hands a page a file to download, named after the scene.
    fn offer(&self, stage: &Stage, tab: usize, ending: &str, text: String) {
        let name = stage.built.recipe.path.with_extension(ending);
        self.tabs[tab].tell(json!({"file": {"name": name.file_name().map(|it| it.to_string_lossy()), "text": text}}));
    }
}
