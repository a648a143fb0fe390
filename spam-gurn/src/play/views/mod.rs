//! What goes into a page's frame: a section for each view that it has open.

mod curve;
mod export;
mod frame;
mod graph;
mod inspector;
mod plots;
mod properties;
mod setting;
mod sources;
mod timeline;
mod why;

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;
use spam_agents::Button;

use super::authoring::palette;
use super::catalogue::find;
use super::draft::Draft;
use super::earlier_runs::EarlierRuns;
use super::open_scene::OpenScene;
use super::record::Subject;
use super::request::{Unfolding, Watch};
use super::run::Run;
use super::user_input;
use crate::Registry;
use crate::inputs::Action;
use crate::syntax::Path;
pub(super) use export::Export;
pub(super) use frame::Frame;
use sources::Sources;

/// A page gets no more bytes of a scene's text.
const LONGEST_TEXT: usize = 1 << 20;

/// What the views show besides the open scene.
#[derive(Clone, Copy)]
pub(super) struct Shown<'a> {
    pub(super) playback: &'a Playback,
    pub(super) draft: &'a Draft,
    pub(super) earlier: &'a EarlierRuns,
    pub(super) registry: &'a Registry,
}

/// How the player is playing.
#[derive(Default, Serialize)]
pub(super) struct Playback {
    /// Counts the resets and the loads.
    pub(super) run: u64,
    /// Counts the revisions of the text.
    pub(super) draft: u64,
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
    /// Whether the past of some recording is being filled in.
    filling: bool,
    /// The actuator that needs a resolver.
    unresolved: Option<&'a str>,
    failure: Option<&'a str>,
    /// Those that are open, and whether there has been any.
    overrides: usize,
    has_overridden: bool,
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
    inspector: inspector::Listing,
    timeline: timeline::Lanes,
    /// What the graph that the page was last sent was made for: its unfolding, the selection, the query and the draft.
    graph: Option<(Unfolding, Option<Path>, String, u64)>,
    /// Likewise for the sections that show the text: the selection, whether the text and the palette are open, and the draft.
    text: Option<(Option<Path>, [bool; 2], u64)>,
}

impl Playback {
    /// A number that changes whenever the playback or the run does.
    pub(super) fn version(&self, of_run: u64) -> u64 {
        let mut hasher = DefaultHasher::new();
        let Self { run, draft, playing, speed, behind, warning, waiting, .. } = self;
        (of_run, run, draft, playing, speed.map(f64::to_bits), behind, warning, waiting).hash(&mut hasher);
        hasher.finish()
    }
}

impl Views {
    /// New views with the same watch, for another run.
    pub(super) fn for_new_run(&self) -> Self {
        Self { watch: self.watch.clone(), ..Self::default() }
    }

    /// What must be recorded for these views.
    pub(super) fn subjects(&mut self, OpenScene { run, widgets, .. }: &OpenScene, playback: &Playback) -> Vec<Subject> {
        let mut subjects = plots::subjects(run, &self.watch, playback.playing);
        if let Some(rows) = self.watch.timeline {
            let catalogue = widgets.catalogue(&run.simulation);
            let lanes = self.timeline.list(&run.simulation, catalogue, &self.watch.query);
            subjects.extend(rows.of(lanes).iter().filter_map(|lane| lane.subject(catalogue)));
        }
        subjects
    }

    pub(super) fn compose(&mut self, open_scene: &mut OpenScene, shown: Shown<'_>, frame: &mut Frame<'_>) {
        frame.put("status", &Status::of(&open_scene.run, shown));
        self.put_text(open_scene, shown, frame);
        let OpenScene { run, widgets, built } = open_scene;
        if run.is_seeking() {
            return;
        }
        let (watch, answers, sources) = (&self.watch, run.answers(), Sources { built, draft: shown.draft });
        let (catalogue, simulation) = (widgets.catalogue(&run.simulation), &mut run.simulation);
        let axis = watch.axis.at(simulation.time().as_secs_f64(), simulation.clock().start().as_secs_f64());
        let is_lit = |name: &String| simulation.agent(name).is_ok_and(Button::is_lit);
        frame.put("lit", &widgets.buttons.iter().map(is_lit).collect::<Vec<_>>());
        let editors = widgets.operated.iter().flat_map(|agent| agent.editors());
        let pinned: Vec<_> = editors.filter_map(|(name, label)| Some((find(simulation, &name)?, label))).collect();
        let fields = pinned.iter().filter_map(|(it, label)| Some((inspector::Field::of(simulation, *it)?, label)));
        frame.put("pinned", &fields.collect::<Vec<_>>());
        frame.put(
            "pinned_values",
            &pinned.iter().map(|(it, _)| inspector::Reading::of(simulation, *it)).collect::<Vec<_>>(),
        );
        if watch.viewport {
            frame.put("drawings", &widgets.displays.iter().map(|it| it.draw(simulation)).collect::<Vec<_>>());
            frame.put("feedback", &widgets.operated.iter().map(|it| it.feedback(simulation)).collect::<Vec<_>>());
        }
        if let Some(rows) = watch.inspector {
            self.inspector.put(simulation, catalogue, (watch, rows), shown, frame);
        }
        frame.put("why", &watch.picked.as_deref().and_then(|name| why::Why::of(simulation, name, &answers)));
        let wanted =
            watch.graph.clone().map(|it| (it, watch.selected.clone(), watch.query.clone(), shown.playback.draft));
        if let Some((unfolding, ..)) = wanted.as_ref().filter(|_| self.graph != wanted) {
            frame.put("graph", &graph::Graph::of(simulation, catalogue, (watch, unfolding), sources));
            self.graph = wanted;
        }
        if watch.shows_plots {
            frame.put("plots", &plots::Plots::of(run, watch, axis, shown));
        }
        if let Some(rows) = watch.timeline {
            let lanes = self.timeline.list(&run.simulation, catalogue, &watch.query);
            frame.put("timeline", &timeline::Timeline::of(run, catalogue, sources, (lanes, rows), axis));
            frame.put(
                "curve",
                &watch.selected.as_ref().and_then(|path| curve::KeyCurve::of(&run.simulation, sources, path, axis)),
            );
        }
    }

    /// These do not wait for a run that is catching up.
    fn put_text(
        &mut self,
        open_scene: &OpenScene,
        Shown { playback, draft, registry, .. }: Shown<'_>,
        frame: &mut Frame<'_>,
    ) {
        let watch = &self.watch;
        let wanted = Some((watch.selected.clone(), [watch.text, watch.palette], playback.draft));
        if std::mem::replace(&mut self.text, wanted) == self.text {
            return;
        }
        let properties = |path| properties::Properties::of(draft, registry, &open_scene.run.simulation, path);
        frame.put("properties", &watch.selected.as_deref().and_then(properties));
        if watch.text {
            let text = (0..=draft.text.len().min(LONGEST_TEXT))
                .rev()
                .find_map(|end| draft.text.get(..end))
                .unwrap_or_default();
            let line = |at: usize| text.as_bytes().iter().take(at).filter(|&&byte| byte == b'\n').count();
            let faults =
                draft.faults.iter().filter(|it| it.span.source == 0).take(50).map(|it| (line(it.span.start), &it.text));
            let selected =
                watch.selected.as_ref().filter(|path| !path.is_empty()).and_then(|path| draft.root()?.at(path));
            let selected = selected.filter(|it| it.span.source == 0).map(|it| [it.span.start, it.span.end].map(line));
            frame
                .put("text", &Text { text, is_cut: text.len() < draft.text.len(), faults: faults.collect(), selected });
        }
        if let Some(scene) = draft.scene.as_ref().filter(|_| watch.palette) {
            frame.put("palette", &palette(scene, registry));
        }
    }
}

/// Lines count from 0.
#[derive(Serialize)]
struct Text<'a> {
    text: &'a str,
    is_cut: bool,
    faults: Vec<(usize, &'a String)>,
    selected: Option<[usize; 2]>,
}

impl<'a> Status<'a> {
    fn of(run: &'a Run, Shown { playback, draft, .. }: Shown<'a>) -> Self {
        let (inputs, answers, now) = (run.script.entries(), run.answers(), run.time());
        Self {
            playback,
            time: now.as_secs_f64(),
            frontier: run.frontier.as_secs_f64(),
            finished: run.is_finished(),
            seeking: run.is_seeking(),
            filling: run.is_filling(),
            unresolved: draft.unresolved.as_deref(),
            failure: run.failure.as_deref(),
            overrides: user_input::overridden(run).len(),
            has_overridden: inputs.iter().any(|(_, input)| matches!(input.action, Action::Override(_))),
            inputs: inputs.len() + answers.len(),
            ahead: inputs.iter().rev().take_while(|(time, _)| *time > now).count()
                + answers.iter().filter(|answer| answer.to.cycle > now).count(),
            history: run.history.as_ref().map_or(0, |history| history.bytes()),
        }
    }
}
