//! Running a scene at a person's pace, and keeping the pages up with it.

#[cfg(feature = "fuzzing")]
pub(super) mod fuzzing;
mod requests;
mod scenes;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::time::{Duration, Instant};

use spam_agents::network::Cue;
use spam_core::{Error, Simulation, Time};

use super::authoring::{Job, Loader, Update};
use super::broadcast::BroadcastSender;
use super::draft::Draft;
use super::earlier_runs::EarlierRuns;
use super::incoming::Incoming;
use super::message::ToPage;
use super::open_scene::OpenScene;
use super::pacer::Pacer;
use super::questions::Questions;
use super::recorded_inputs::RecordedInputs;
use super::request::{Received, Request};
use super::run::Run;
use super::server::PlayerHandle;
use super::tab::Tab;
use super::views::{Export, Playback, Shown};
use crate::files::FileStamps;
use crate::inputs::InputLog;
use crate::report::Report;
use crate::scene::{Built, Registry, SceneSpec};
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
    jobs: Receiver<Job>,
    incoming: Sender<Incoming>,
}

/// The player's state that outlasts a change of scene.
struct Session<'a> {
    settings: Settings<'a>,
    initial: SceneSpec,
    questions: Arc<Questions>,
    broadcaster: BroadcastSender,
    incoming: Receiver<Incoming>,
    requests: Receiver<Received>,
    jobs: Sender<Job>,
    tabs: Vec<Tab>,
    draft: Arc<Draft>,
    /// The change that has led to the present run.
    label: String,
    earlier_runs: EarlierRuns,
    /// The exports whose rows are being filled in, each with the page that has asked for it.
    exports: Vec<(u64, Export)>,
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
        let (job_sender, jobs) = channel();
        let broadcaster = BroadcastSender::default();
        let questions = Arc::new(Questions::new(broadcaster.clone(), settings.interrupted));
        let handle = PlayerHandle {
            broadcast: broadcaster.subscribe(),
            questions: questions.clone(),
            incoming: incoming_sender.clone(),
            requests: request_sender,
            jobs: job_sender.clone(),
        };
        let playback = Playback { playing: !settings.paused, speed: settings.speed, ..Playback::default() };
        let (pacer, tabs, next_frames) = (Pacer::new(Time::ZERO, 0.0), Vec::new(), Instant::now());
        let session = Session {
            settings,
            initial,
            questions,
            broadcaster,
            incoming,
            requests,
            jobs: job_sender,
            tabs,
            draft: Arc::default(),
            label: "as opened".into(),
            earlier_runs: EarlierRuns::default(),
            exports: Vec::new(),
            playback,
            pacer,
            has_had_page: false,
            earlier_log: None,
            last_behind: None,
            next_frames,
        };
        (Self { session, jobs, incoming: incoming_sender }, handle)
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
        let Self { mut session, jobs, incoming } = self;
        let (interrupted, loader) = (session.settings.interrupted, session.loader(&built, stamps, incoming));
        std::thread::scope(|scope| {
            let player = Arc::new(());
            let alive = Arc::downgrade(&player);
            // The edits are kept even if the run is stuck in an agent.
            scope.spawn(move || loader.run(&jobs, || alive.strong_count() == 0 || interrupted.load(Ordering::Relaxed)));
            let take = log.as_ref().map(|log| RecordedInputs {
                inputs: log.script.entries().into(),
                answers: log.answers.clone(),
                progress: None,
            });
            let mut open_scene = session.open(built, simulation, take.unwrap_or_default(), Some(0));
            log.iter().for_each(|log| open_scene.run.assume_known(log.end));
            while !interrupted.load(Ordering::Relaxed) {
                open_scene = session.poll(open_scene);
            }
            session.close(&mut open_scene, INTERRUPT_TIMEOUT);
            (session.earlier_log.take().unwrap_or_else(|| session.log(&open_scene)), open_scene.run.failure.is_some())
        })
    }
}

impl<'a> Session<'a> {
    fn loader(&self, built: &Built, stamps: FileStamps, incoming: Sender<Incoming>) -> Loader<'a> {
        let tell_player = Box::new(move |update| drop(incoming.send(Incoming::Update(update))));
        Loader::new(
            self.settings.registry,
            built,
            stamps,
            tell_player,
            self.questions.clone(),
            self.broadcaster.clone(),
        )
    }

    fn poll(&mut self, mut open_scene: OpenScene) -> OpenScene {
        let run = &open_scene.run;
        let is_busy = self.pacer.is_unpaced() || run.is_seeking() || run.is_filling() || self.playback.behind;
        let first = self.requests.recv_timeout(if is_busy { Duration::ZERO } else { LONGEST_SLEEP }).ok();
        // In this order, each request finds its tab, and a tab that has closed has said all that it had to.
        let closed: Vec<_> = self.tabs.iter().filter(|tab| tab.is_closed()).map(|tab| tab.id).collect();
        let mut requests =
            first.into_iter().chain(self.requests.try_iter().take(1024)).collect::<Vec<_>>().into_iter().peekable();
        while let Ok(incoming) = self.incoming.try_recv() {
            match incoming {
                Incoming::Tab(tab) => self.tabs.push(*tab),
                Incoming::Update(Update::Draft(draft)) => {
                    (self.draft, self.playback.draft) = (draft, self.playback.draft + 1)
                }
                Incoming::Update(Update::Revised(revised)) => open_scene = self.revise(open_scene, *revised),
            }
        }
        let had_failed = open_scene.run.failure.is_some();
        while let Some(Received { tab: id, at: received_at, request }) = requests.next() {
            match (request, requests.peek()) {
                (Request::Seek(_), Some(Received { request: Request::Seek(_), .. })) => {}
                (Request::Reset, _) => open_scene = self.reset(open_scene),
                (Request::Replay, _) => open_scene = self.replay(open_scene),
                (Request::RunAgain, _) => {
                    let take = open_scene.run.take();
                    open_scene = self.start_again(open_scene, take);
                }
                (request, _) => self.handle_request(&mut open_scene, id, received_at, request),
            }
        }
        for tab in self.tabs.extract_if(.., |tab| closed.contains(&tab.id)) {
            tab.user_input.release_held(&mut open_scene.run).ok();
        }
        for take in std::mem::take(&mut open_scene.run.forgotten) {
            self.offer_undo(take);
        }
        self.run_due_cycles(&mut open_scene.run);
        self.report_failure(&open_scene.run, had_failed);
        self.show(&mut open_scene);
        open_scene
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
                self.pacer.keep(run.time(), if is_running && !was_seeking { speed } else { 0.0 });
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
        self.tabs.iter_mut().for_each(Tab::take_watch);
        let version = self.playback.version(open_scene.run.version);
        if self.tabs.iter().any(|tab| tab.wants(version)) {
            self.want_recordings(open_scene);
        }
        open_scene.run.fill(began + TIME_SLICE);
        open_scene.run.advance(-Time::FOREVER, Some(began + 2 * TIME_SLICE));
        open_scene.redraw();
        self.send_exports(open_scene);
        let (version, composing) = (self.playback.version(open_scene.run.version), Instant::now());
        let shown = Shown {
            playback: &self.playback,
            draft: &self.draft,
            earlier: &self.earlier_runs,
            registry: self.settings.registry,
        };
        for tab in self.tabs.iter_mut().filter(|tab| tab.wants(version)) {
            tab.show(version, |views, frame| views.compose(open_scene, shown, frame));
            if (self.pacer.is_unpaced() || self.playback.behind) && !open_scene.run.is_filling() {
                self.next_frames =
                    Instant::now() + (composing.elapsed() * WORK_RATIO).clamp(FRAME_GAP[0], FRAME_GAP[1]);
            }
        }
    }

    fn want_recordings(&mut self, open_scene: &mut OpenScene) {
        let viewed = self.tabs.iter_mut().flat_map(|tab| tab.views.subjects(open_scene, &self.playback));
        let subjects: Vec<_> = viewed.chain(self.exports.iter().flat_map(|(_, export)| export.subjects())).collect();
        let run = &mut open_scene.run;
        run.recordings.want(&subjects, &mut run.simulation, run.history.is_some());
    }

    fn send_exports(&mut self, open_scene: &OpenScene) {
        let ready: Vec<_> = self.exports.extract_if(.., |(_, export)| export.is_ready(&open_scene.run)).collect();
        for (tab, export) in ready.iter().filter_map(|(id, it)| Some((self.tabs.iter().find(|tab| tab.id == *id)?, it)))
        {
            match export.csv(&open_scene.run) {
                Ok(text) => send_download(open_scene, tab, "csv", text),
                Err(cause) => tab.send(ToPage::Refusal(cause)),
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
        let end = run.script.entries().last().map_or(run.frontier, |(time, _)| run.frontier.max(*time));
        InputLog::new(built, end, run.script.clone(), self.questions.answers())
    }
}

/// Hands a page a file to download, named after the scene.
fn send_download(open_scene: &OpenScene, tab: &Tab, ending: &str, text: String) {
    let name = open_scene.built.spec.path.with_extension(ending);
    tab.send(ToPage::File { name: &name.file_name().unwrap_or_default().to_string_lossy(), text });
}
