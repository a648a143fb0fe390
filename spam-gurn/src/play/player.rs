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

use super::broadcast::BroadcastSender;
use super::incoming::Incoming;
use super::loader::Loader;
use super::open_scene::{OpenScene, Widgets};
use super::pacer::Pacer;
use super::prompt::Prompt;
use super::request::{Received, Request, SPEEDS};
use super::run::Run;
use super::server::PlayerHandle;
use super::tab::Tab;
use super::views::{self, Playback};
use super::{json, user_input};
use crate::files::FileStamps;
use crate::inputs::{InputLog, Script};
use crate::report::Report;
use crate::scene::Registry;
use crate::scene::{Built, SceneSpec};
use crate::shared_time::{FINISH_TIMEOUT, INTERRUPT_TIMEOUT};
use crate::terminal::warn;

/// The longest that the player sleeps, and the longest that it computes without reading requests.
const LONGEST_SLEEP: Duration = Duration::from_millis(4);
const TIME_SLICE: Duration = Duration::from_millis(25);

/// While the run needs all its time, the gap between frames is this many times what a frame costs, within `FRAME_GAP`.
const WORK_RATIO: u32 = 50;
const FRAME_GAP: [Duration; 2] = [Duration::from_millis(160), Duration::from_millis(300)];

/// A run counts as behind for this long after it last was, so that the notice does not flicker.
const BEHIND_NOTICE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub(crate) struct Settings<'a> {
    pub(crate) registry: &'a Registry,
    /// Readies each simulation that is built.
    pub(crate) prepare: &'a dyn Fn(&mut Simulation) -> Result<(), Error>,
    pub(crate) print_report: &'a dyn Fn(&Report),
    /// None is as fast as it goes.
    pub(crate) speed: Option<f64>,
    pub(crate) paused: bool,
    /// The memory for history, in bytes.
    pub(crate) budget: usize,
    pub(crate) interrupted: &'static AtomicBool,
}

/// A player that has yet to start.
pub(crate) struct Player<'a> {
    session: Session<'a>,
    open_requests: Receiver<Option<String>>,
    incoming: Sender<Incoming>,
}

/// The player's state that outlasts a change of scene.
struct Session<'a> {
    settings: Settings<'a>,
    initial: SceneSpec,
    prompt: Arc<Prompt>,
    broadcaster: BroadcastSender,
    incoming: Receiver<Incoming>,
    requests: Receiver<Received>,
    tabs: Vec<Tab>,
    playback: Playback,
    pacer: Pacer,
    /// Time starts with the first page.
    has_had_page: bool,
    /// The log of the latest earlier run in which the person did anything.
    earlier_log: Option<InputLog>,
    last_behind: Option<Instant>,
    next_frames: Instant,
}

impl<'a> Player<'a> {
    pub(crate) fn new(settings: Settings<'a>, initial: SceneSpec) -> (Self, PlayerHandle) {
        let (incoming_sender, incoming) = channel();
        let (request_sender, requests) = sync_channel(1024);
        let (open_sender, open_requests) = sync_channel(16);
        let broadcaster = BroadcastSender::default();
        let prompt = Arc::new(Prompt::new(broadcaster.clone(), settings.interrupted));
        let handle = PlayerHandle {
            broadcast: broadcaster.subscribe(),
            prompt: prompt.clone(),
            incoming: incoming_sender.clone(),
            requests: request_sender,
            open_requests: open_sender,
        };
        let playback = Playback { playing: !settings.paused, speed: settings.speed, ..Playback::default() };
        let (pacer, tabs, next_frames) = (Pacer::new(Time::ZERO, 0.0), Vec::new(), Instant::now());
        let session = Session {
            settings,
            initial,
            prompt,
            broadcaster,
            incoming,
            requests,
            tabs,
            playback,
            pacer,
            has_had_page: false,
            earlier_log: None,
            last_behind: None,
            next_frames,
        };
        (Self { session, open_requests, incoming: incoming_sender }, handle)
    }

    /// Plays until it is interrupted. Gives the log of the last run that had any input, and whether the run had failed.
    ///
    /// A failure does not end it, so that the page can show the cause.
    pub(crate) fn run(
        self,
        built: Built,
        simulation: Simulation,
        stamps: FileStamps,
        log: Option<InputLog>,
    ) -> (InputLog, bool) {
        let Self { mut session, open_requests, incoming } = self;
        let (Settings { registry, interrupted, .. }, prompt) = (session.settings, session.prompt.clone());
        let loader = Loader {
            registry,
            initial: session.initial.clone(),
            stamps,
            open_requests,
            incoming,
            prompt: &prompt,
            broadcaster: session.broadcaster.clone(),
        };
        std::thread::scope(|scope| {
            let player = Arc::new(());
            let alive = Arc::downgrade(&player);
            scope.spawn(move || loader.run(|| alive.strong_count() == 0));
            let mut open_scene = session.open(built, simulation, log, true);
            while !interrupted.load(Ordering::Relaxed) {
                open_scene = session.poll(open_scene);
            }
            session.close(&mut open_scene, INTERRUPT_TIMEOUT);
            (session.earlier_log.take().unwrap_or_else(|| session.log(&open_scene)), open_scene.run.failure.is_some())
        })
    }
}

impl Session<'_> {
    fn open(&mut self, built: Built, mut simulation: Simulation, log: Option<InputLog>, is_new: bool) -> OpenScene {
        let Settings { registry, budget, prepare, .. } = self.settings;
        let widgets = Widgets::of(&simulation, registry);
        let mut scene_info = widgets.scene_info(&built, &simulation, &self.initial, budget);
        self.broadcaster.send_modify(|broadcast| {
            scene_info.load = broadcast.scene.load + u64::from(is_new);
            broadcast.scene = scene_info;
        });
        self.playback.warning = prepare(&mut simulation).err().map(|error| error.to_string());
        self.prompt.begin(log.as_ref().map(|log| log.answers.clone()).unwrap_or_default());
        let (script, frontier) = log.map_or((Script::default(), simulation.time()), |log| (log.script, log.end));
        let run = Run::start(simulation, script, frontier, self.prompt.clone(), budget);
        self.tabs.iter_mut().for_each(Tab::reset);
        (self.playback.shared, self.playback.waiting) = (run.conductor.is_some(), None);
        if self.playback.shared {
            (self.playback.playing, self.playback.speed) = (true, Some(1.0));
        }
        (self.playback.run, self.pacer) = (self.playback.run + 1, Pacer::new(run.time(), 0.0));
        self.report_failure(&run, false);
        OpenScene { built, run, widgets }
    }

    fn close(&mut self, open_scene: &mut OpenScene, timeout: Duration) {
        open_scene.run.finish_hosts(timeout);
        let log = Some(self.log(open_scene)).filter(|log| !(log.script.entries().is_empty() && log.answers.is_empty()));
        self.earlier_log = log.or(self.earlier_log.take());
    }

    fn poll(&mut self, mut open_scene: OpenScene) -> OpenScene {
        let is_busy = self.pacer.is_unpaced() || open_scene.run.is_seeking() || self.playback.behind;
        let first = self.requests.recv_timeout(if is_busy { Duration::ZERO } else { LONGEST_SLEEP }).ok();
        // In this order, each request finds its tab, and a tab that has closed has said all that it had to.
        let closed: Vec<_> = self.tabs.iter().filter(|tab| tab.is_closed()).map(|tab| tab.id).collect();
        let mut requests =
            first.into_iter().chain(self.requests.try_iter().take(1024)).collect::<Vec<_>>().into_iter().peekable();
        while let Ok(incoming) = self.incoming.try_recv() {
            match incoming {
                Incoming::Tab(tab) => self.tabs.push(*tab),
                Incoming::Scene(scene) => {
                    let (built, simulation) = *scene;
                    (self.settings.print_report)(&built.report.clone().without_notes());
                    self.close(&mut open_scene, Duration::ZERO);
                    // An FMU may allow only one instance, and a port only one listener.
                    drop(open_scene);
                    open_scene = self.open(built, simulation, None, true);
                }
            }
        }
        let had_failed = open_scene.run.failure.is_some();
        while let Some(Received { tab: id, at: received_at, request }) = requests.next() {
            match (request, requests.peek()) {
                (Request::Seek(_), Some(Received { request: Request::Seek(_), .. })) => {}
                (Request::Reset, _) => open_scene = self.reset(open_scene),
                (request, _) => self.handle_request(&mut open_scene, id, received_at, request),
            }
        }
        for tab in self.tabs.extract_if(.., |tab| closed.contains(&tab.id)) {
            tab.user_input.release_held(&mut open_scene.run).ok();
        }
        self.run_due_cycles(&mut open_scene.run);
        self.report_failure(&open_scene.run, had_failed);
        self.show(&mut open_scene);
        open_scene
    }

    /// Builds the scene afresh, which resets agents that cannot rewind too.
    fn reset(&mut self, mut open_scene: OpenScene) -> OpenScene {
        match open_scene.built.scene.build(self.settings.registry) {
            Ok(simulation) => {
                self.close(&mut open_scene, Duration::ZERO);
                let OpenScene { built, run, .. } = open_scene;
                drop(run);
                self.open(built, simulation, None, false)
            }
            Err(report) => {
                self.broadcaster.send_modify(|broadcast| broadcast.load_error = Some(report.to_string()));
                self.prompt.begin(self.prompt.answers());
                open_scene
            }
        }
    }

    fn handle_request(&mut self, open_scene: &mut OpenScene, id: u64, received_at: Instant, request: Request) {
        let Some(place) = self.tabs.iter().position(|tab| tab.id == id) else { return };
        if let Err(cause) = self.apply_request(open_scene, place, received_at, request) {
            self.tabs[place].send(json!({"refusal": cause}));
        }
        if !self.playback.playing {
            self.pacer.keep(open_scene.run.time(), 0.0);
        }
    }

    fn apply_request(
        &mut self,
        open_scene: &mut OpenScene,
        tab: usize,
        received_at: Instant,
        request: Request,
    ) -> Result<(), String> {
        // The simulation runs just behind the clock, so an event falls at its true place in a cycle to come.
        let (due, clock) = (
            if self.pacer.is_unpaced() { open_scene.run.time() } else { self.pacer.due(received_at) },
            open_scene.run.simulation.clock(),
        );
        let (run, playing) = (&mut open_scene.run, &mut self.playback.playing);
        match request {
            Request::Pause | Request::Speed(_) | Request::Step if run.conductor.is_some() => {
                return Err("This scene shares its time with other processes.".into());
            }
            Request::Play => *playing = true,
            Request::Pause => *playing = false,
            Request::Speed(speed) if speed.is_none_or(|speed| SPEEDS.contains(&speed)) => self.playback.speed = speed,
            Request::Step => {
                run.advance(clock.cycle_end(run.time()), None);
                *playing = false;
            }
            Request::Back | Request::Seek(_) if run.history.is_none() => {
                return Err(format!(
                    "It cannot be scrubbed: {}.",
                    self.broadcaster.borrow().scene.no_history.as_deref().unwrap_or("it has not started")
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
            Request::Cut => user_input::cut(run)?,
            Request::Edit { actuator, value } => user_input::edit(run, actuator, due, |it| json::to(&value, it))?,
            Request::Hold { button, down } => self.tabs[tab].user_input.hold(run, button, down, due)?,
            Request::Choose { actuator, choice } => {
                user_input::edit(run, actuator, due, |it| user_input::choice(it, choice))?
            }
            Request::Release(actuator) => user_input::release(run, actuator)?,
            Request::ReleaseAll => {
                let all: Vec<String> = user_input::overridden(run).into_iter().map(Into::into).collect();
                all.into_iter().try_for_each(|actuator| user_input::release(run, actuator))?;
            }
            Request::Drag { picture, handle, at } => {
                let (display, simulation) = (open_scene.widgets.displays.get(picture), &run.simulation);
                let writes = display
                    .map(|it| it.drag(simulation, &open_scene.widgets.catalogue(simulation).outline, &handle, at));
                self.tabs[tab].user_input.drag(run, writes.unwrap_or_default())?;
            }
            Request::Drop => self.tabs[tab].user_input.drop(run)?,
            Request::Gesture(gesture) if !run.is_finished() => {
                self.tabs[tab].user_input.gesture(run, gesture, due)?;
                // These gestures have no effect while the run is paused.
                *playing |= matches!(gesture, Gesture::Grab { .. } | Gesture::Pull { .. } | Gesture::Slide(_));
            }
            Request::SaveLog => self.send_download(open_scene, tab, "inputs.ron", self.log(open_scene).to_string()),
            Request::Export { actuators, from, to } => {
                self.send_download(open_scene, tab, "csv", views::export(&open_scene.run, &actuators, from, to));
            }
            _ => {}
        }
        Ok(())
    }

    /// Runs the cycles that are due. What cannot be caught up with is given up, unless the time is shared.
    fn run_due_cycles(&mut self, run: &mut Run) {
        self.has_had_page |= !self.tabs.is_empty();
        let is_running = (self.has_had_page || self.playback.shared) && self.playback.playing && run.can_go_on();
        let (began, was_seeking) = (Instant::now(), run.is_seeking());
        self.playback.waiting = None;
        match run.cue() {
            Some(Cue::RunTo(due)) => self.pacer = Pacer::new(due, 1.0),
            Some(cue) => self.playback.waiting = if let Cue::Wait(reason) = cue { Some(reason) } else { None },
            None => {
                let speed = self.playback.speed.unwrap_or(f64::INFINITY);
                self.pacer.keep(run.time(), if is_running { speed } else { 0.0 });
            }
        }
        if !run.advance(self.pacer.due(began), Some(began + TIME_SLICE)) {
            self.last_behind = Some(began).filter(|_| !was_seeking && !self.pacer.is_unpaced());
            self.pacer.restart(run.time());
        }
        if is_running && run.is_finished() {
            run.finish_hosts(FINISH_TIMEOUT);
        }
        self.playback.behind = is_running && self.last_behind.is_some_and(|last| last.elapsed() < BEHIND_NOTICE);
        if let Some(cause) = run.lost_history.take() {
            self.broadcaster.send_modify(|broadcast| broadcast.scene.no_history = Some(cause));
        }
        for warning in run
            .simulation
            .take_warnings()
            .map(|it| it.to_string())
            .chain(run.conductor.iter_mut().flat_map(|it| it.take_warnings()))
        {
            warn(&warning);
            self.playback.warning = Some(warning);
        }
    }

    fn show(&mut self, open_scene: &mut OpenScene) {
        let began = Instant::now();
        if began < self.next_frames {
            return;
        }
        let mut has_new_watch = false;
        for tab in &mut self.tabs {
            has_new_watch |= tab.take_watch() || tab.views.is_fresh();
        }
        if has_new_watch {
            let subjects = self.tabs.iter_mut().flat_map(|tab| tab.views.subjects(open_scene)).collect();
            open_scene.run.recordings.want(subjects);
        }
        open_scene.run.backfill();
        open_scene.run.advance(-Time::FOREVER, Some(began + TIME_SLICE));
        open_scene.redraw();
        let version = self.playback.version(open_scene.run.version);
        for tab in self.tabs.iter_mut().filter(|tab| tab.wants(version)) {
            tab.show(version, |views, frame| views.compose(open_scene, &self.playback, frame));
            if self.pacer.is_unpaced() || self.playback.behind {
                self.next_frames = Instant::now() + (began.elapsed() * WORK_RATIO).clamp(FRAME_GAP[0], FRAME_GAP[1]);
            }
        }
    }

    fn report_failure(&self, run: &Run, was_known: bool) {
        run.failure
            .iter()
            .filter(|_| !was_known)
            .for_each(|cause| (self.settings.print_report)(&Report::plain(cause, None)));
    }

    fn log(&self, OpenScene { built, run, .. }: &OpenScene) -> InputLog {
        InputLog::new(built, run.frontier, run.script.clone(), self.prompt.answers())
    }

    /// Hands a page a file to download, named after the scene.
    fn send_download(&self, open_scene: &OpenScene, tab: usize, ending: &str, text: String) {
        let name = open_scene.built.spec.path.with_extension(ending);
        self.tabs[tab].send(json!({"file": {"name": name.file_name().map(|it| it.to_string_lossy()), "text": text}}));
    }
}
