//! What goes into a page's frame: a section for each view that it has open.

mod frame;
mod graph;
mod inspector;
mod plots;
mod timeline;
mod why;

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;
use spam_agents::Button;

use super::catalogue::find;
use super::open_scene::OpenScene;
use super::record::Subject;
use super::request::{MOST_PLOTS, Unfolding, Watch};
use super::user_input;
pub(super) use frame::Frame;
pub(super) use plots::export;

/// How the player is playing.
#[derive(Default, Serialize)]
pub(super) struct Playback {
    /// Counts the resets and the loads.
    pub(super) run: u64,
    pub(super) playing: bool,
    /// None is as fast as it goes.
    pub(super) speed: Option<f64>,
    /// Whether the run cannot keep up with the clock.
    pub(super) behind: bool,
    /// The latest warning from an agent.
    pub(super) warning: Option<String>,
    /// Whether its time is that of other processes too, and what that time waits for.
    pub(super) shared: bool,
    pub(super) waiting: Option<String>,
}

#[derive(Serialize)]
struct Status<'a> {
    #[serde(flatten)]
    playback: &'a Playback,
    time: f64,
    frontier: f64,
    finished: bool,
    seeking: bool,
    failure: Option<&'a str>,
    overrides: usize,
    /// The person's inputs: all of them, and those that lie ahead.
    inputs: usize,
    ahead: usize,
    /// In bytes.
    history: usize,
}

/// One page's watch, and what has been worked out for it.
#[derive(Default)]
pub(super) struct Views {
    pub(super) watch: Watch,
    is_recorded: bool,
    inspector: inspector::Listing,
    timeline: timeline::Lanes,
    /// The unfolding of the graph that the page was last sent.
    unfolding: Option<Unfolding>,
}

impl Playback {
    /// A number that changes whenever the playback or the run does.
    pub(super) fn version(&self, of_run: u64) -> u64 {
        let mut hasher = DefaultHasher::new();
        let Self { run, playing, speed, behind, warning, waiting, .. } = self;
        (of_run, run, playing, speed.map(f64::to_bits), behind, warning, waiting).hash(&mut hasher);
        hasher.finish()
    }
}

impl Views {
    /// New views with the same watch, for another run.
    pub(super) fn for_new_run(&self) -> Self {
        Self { watch: self.watch.clone(), ..Self::default() }
    }

    /// Whether the recordings have yet to be told of these views' subjects.
    pub(super) fn is_fresh(&self) -> bool {
        !self.is_recorded
    }

    /// What must be recorded for these views.
    pub(super) fn subjects(&mut self, OpenScene { run, widgets, .. }: &OpenScene) -> Vec<Subject> {
        self.is_recorded = true;
        let mut subjects: Vec<_> = self.watch.plots.iter().take(MOST_PLOTS).cloned().map(Subject::Value).collect();
        if let Some(rows) = self.watch.timeline {
            let catalogue = widgets.catalogue(&run.simulation);
            let lanes = self.timeline.list(&run.simulation, catalogue, &self.watch.query);
            subjects.extend(rows.of(lanes).iter().filter_map(|lane| lane.subject(catalogue)));
        }
        subjects
    }

    pub(super) fn compose(
        &mut self,
        OpenScene { run, widgets, .. }: &mut OpenScene,
        playback: &Playback,
        frame: &mut Frame<'_>,
    ) {
        let (inputs, answers, now) = (run.script.entries(), run.answers(), run.time());
        let status = Status {
            playback,
            time: run.time().as_secs_f64(),
            frontier: run.frontier.as_secs_f64(),
            finished: run.is_finished(),
            seeking: run.is_seeking(),
            failure: run.failure.as_deref(),
            overrides: user_input::overridden(run).len(),
            inputs: inputs.len() + answers.len(),
            ahead: inputs.iter().rev().take_while(|(time, _)| *time > now).count()
                + answers.iter().filter(|answer| answer.to.cycle > now).count(),
            history: run.history.as_ref().map_or(0, |history| history.bytes()),
        };
        frame.put("status", &status);
        if run.is_seeking() {
            return;
        }
        let (watch, simulation) = (&self.watch, &mut run.simulation);
        let axis = watch.axis.at(simulation.time().as_secs_f64(), simulation.clock().start().as_secs_f64());
        let is_lit = |name: &String| simulation.agent(name).is_ok_and(Button::is_lit);
        frame.put("lit", &widgets.buttons.iter().map(is_lit).collect::<Vec<_>>());
        let slider = widgets.slider.as_deref().and_then(|name| simulation.peek(find(simulation, name)?)?.get::<f64>());
        frame.put("slider", &slider);
        let pinned: Vec<_> = widgets.pinned.iter().filter_map(|name| find(simulation, name)).collect();
        frame.put("pinned", &pinned.iter().filter_map(|&it| inspector::Field::of(simulation, it)).collect::<Vec<_>>());
        frame
            .put("pinned_values", &pinned.iter().map(|&it| inspector::Reading::of(simulation, it)).collect::<Vec<_>>());
        if watch.viewport {
            frame.put("drawings", &widgets.displays.iter().map(|it| it.draw(simulation)).collect::<Vec<_>>());
        }
        if let Some(rows) = watch.inspector {
            self.inspector.put(simulation, widgets.catalogue(simulation), watch, rows, frame);
        }
        frame.put("why", &watch.picked.as_deref().and_then(|name| why::Why::of(simulation, name, &answers)));
        if let Some(unfolding) = watch.graph.as_ref().filter(|_| self.unfolding != watch.graph) {
            frame.put("graph", &graph::Graph::of(simulation, widgets.catalogue(simulation), unfolding));
            self.unfolding = Some(unfolding.clone());
        }
        if watch.shows_plots {
            frame.put("plots", &plots::Plots::of(run, &watch.plots, axis));
        }
        if let Some(rows) = watch.timeline {
            let catalogue = widgets.catalogue(&run.simulation);
            let lanes = self.timeline.list(&run.simulation, catalogue, &watch.query);
            frame.put("timeline", &timeline::Timeline::of(run, catalogue, lanes, rows, axis));
        }
    }
}
