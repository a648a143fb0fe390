//! Going from one run to the next: of another scene, of another revision, or of the same.

use std::time::Duration;

use spam_core::Simulation;

use super::Session;
use crate::play::authoring::{Job, Revised};
use crate::play::earlier_runs::{EarlierRun, EarlierRuns};
use crate::play::open_scene::{OpenScene, Widgets};
use crate::play::pacer::Pacer;
use crate::play::recorded_inputs::RecordedInputs;
use crate::play::run::Run;
use crate::play::tab::Tab;
use crate::scene::Built;
use crate::shared_time::is_shared;

impl Session<'_> {
    /// Starts a run. It names its `document` if the scene has been loaded anew.
    pub(super) fn open(
        &mut self,
        built: Built,
        mut simulation: Simulation,
        take: RecordedInputs,
        document: Option<u64>,
    ) -> OpenScene {
        let (widgets, budget) = (Widgets::of(&simulation, self.settings.registry), self.settings.budget);
        let mut scene_info = widgets.scene_info(&built, &simulation, &self.initial, budget);
        self.broadcaster.send_modify(|broadcast| {
            scene_info.load = broadcast.scene.load + u64::from(document.is_some());
            scene_info.document = document.unwrap_or(broadcast.scene.document);
            broadcast.scene = scene_info;
        });
        self.playback.warning = (self.settings.prepare)(&mut simulation).err().map(|error| error.to_string());
        // What other processes have done cannot be done again.
        let (take, endings) =
            (if is_shared(&simulation) { RecordedInputs::default() } else { take }, widgets.endings(&simulation));
        let mut run = Run::start(simulation, take, self.questions.clone(), budget);
        run.endings = endings;
        self.tabs.iter_mut().for_each(Tab::reset);
        (self.playback.shared, self.playback.waiting) = (run.conductor.is_some(), None);
        if self.playback.shared {
            (self.playback.playing, self.playback.speed) = (true, Some(1.0));
        }
        (self.playback.run, self.pacer) = (self.playback.run + 1, Pacer::new(run.time(), 0.0));
        self.report_failure(&run, false);
        let mut open_scene = OpenScene { built, run, widgets };
        self.want_recordings(&mut open_scene);
        open_scene
    }

    pub(super) fn close(&mut self, open_scene: &mut OpenScene, timeout: Duration) {
        open_scene.run.finish_hosts(timeout);
        let log = Some(self.log(open_scene)).filter(|log| !(log.script.entries().is_empty() && log.answers.is_empty()));
        self.earlier_log = log.or(self.earlier_log.take());
    }

    pub(super) fn revise(&mut self, mut open_scene: OpenScene, revised: Revised) -> OpenScene {
        let Revised { scene, document, label, is_fresh, adjustments, is_continued } = revised;
        let mut take = open_scene.run.take();
        if is_fresh {
            self.offer_undo(std::mem::take(&mut take));
            (self.earlier_runs, self.exports) = (EarlierRuns::default(), Vec::new());
            (self.playback.playing, self.playback.speed) = (!self.settings.paused, self.settings.speed);
        } else if !is_continued {
            self.keep_curves(&open_scene);
        }
        for adjustment in &adjustments {
            take.adjust(adjustment);
            self.earlier_runs.adjust(adjustment);
        }
        self.label = label;
        let Some((built, simulation)) = scene else { return self.start_again(open_scene, take) };
        if built.report.to_string() != open_scene.built.report.to_string() && !is_continued {
            (self.settings.print_report)(&built.report.clone().without_notes());
        }
        if document == 0 {
            self.initial = built.spec.clone();
        }
        self.close(&mut open_scene, Duration::ZERO);
        // An FMU may allow only one instance, and a port only one listener.
        drop(open_scene);
        self.open(built, simulation, take, Some(document))
    }

    /// Starts with no inputs. Undo brings them back.
    pub(super) fn reset(&mut self, open_scene: OpenScene) -> OpenScene {
        self.offer_undo(open_scene.run.take());
        self.start_again(open_scene, RecordedInputs::default())
    }

    pub(super) fn replay(&mut self, mut open_scene: OpenScene) -> OpenScene {
        let run = &mut open_scene.run;
        let (before, clock) = (run.take(), run.simulation.clock());
        let take = before.clone().for_replay(clock.start(), run.frontier);
        self.playback.playing = true;
        if take.inputs == before.inputs && run.history.is_some() {
            run.seek(clock.start());
            return open_scene;
        }
        if take.inputs != before.inputs {
            self.keep_curves(&open_scene);
            self.offer_undo(before);
        }
        self.start_again(open_scene, take)
    }

    /// Builds the scene afresh, which resets agents that cannot rewind too.
    pub(super) fn start_again(&mut self, mut open_scene: OpenScene, take: RecordedInputs) -> OpenScene {
        match open_scene.built.spec.build_scene(open_scene.built.scene.clone(), self.settings.registry) {
            Ok((built, simulation)) => {
                self.close(&mut open_scene, Duration::ZERO);
                drop(open_scene);
                self.open(built, simulation, take, None)
            }
            Err(report) => {
                self.broadcaster.send_modify(|broadcast| broadcast.load_error = Some(report.to_string()));
                self.questions.begin(self.questions.answers());
                open_scene
            }
        }
    }

    pub(super) fn offer_undo(&self, take: RecordedInputs) {
        if !take.is_empty() && !self.playback.shared {
            self.jobs
                .send(Job::Forgotten { document: self.broadcaster.borrow().scene.document, take: take.into_slot() })
                .ok();
        }
    }

    pub(super) fn curves(&self, run: &Run) -> EarlierRun {
        EarlierRun { label: self.label.clone(), series: run.recordings.courses() }
    }

    /// A run that had not caught up has not been seen, so the one before it stays.
    fn keep_curves(&mut self, OpenScene { run, .. }: &OpenScene) {
        if !run.is_seeking() || self.earlier_runs.previous.is_none() {
            self.earlier_runs.previous = Some(self.curves(run));
        }
    }
}
