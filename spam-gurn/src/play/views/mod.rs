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
mod status;
mod text;
mod timeline;
mod why;

use spam_agents::Button;

use super::authoring::palette;
use super::catalogue::find;
use super::draft::Draft;
use super::earlier_runs::EarlierRuns;
use super::open_scene::OpenScene;
use super::record::Subject;
use super::request::{Unfolding, Watch};
use crate::Registry;
use crate::syntax::Path;
pub(super) use export::Export;
pub(super) use frame::{Frame, Section, Sent};
use sources::Sources;
pub(super) use status::Playback;
use status::Status;
use text::Text;

/// What the views show besides the open scene.
#[derive(Clone, Copy)]
pub(super) struct Shown<'a> {
    pub(super) playback: &'a Playback,
    pub(super) draft: &'a Draft,
    pub(super) earlier: &'a EarlierRuns,
    pub(super) registry: &'a Registry,
}

/// One page's watch, and what has been worked out for it.
#[derive(Default)]
pub(super) struct Views {
    pub(super) watch: Watch,
    inspector: inspector::Listing,
    timeline: timeline::Lanes,
    /// What the graph that the page was last sent was made for.
    graph: Option<GraphKey>,
    /// Likewise for the sections that show the text.
    text: Option<TextKey>,
}

#[derive(PartialEq)]
struct GraphKey {
    unfolding: Unfolding,
    selected: Option<Path>,
    query: String,
    draft: u64,
}

#[derive(PartialEq)]
struct TextKey {
    selected: Option<Path>,
    shows_text: bool,
    shows_palette: bool,
    draft: u64,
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
        frame.put(Section::Status(Status::of(&open_scene.run, shown.playback, shown.draft)));
        self.put_text(open_scene, shown, frame);
        let OpenScene { run, widgets, built } = open_scene;
        if run.is_seeking() {
            return;
        }
        let (watch, answers, sources) = (&self.watch, run.answers(), Sources { built, draft: shown.draft });
        let (catalogue, simulation) = (widgets.catalogue(&run.simulation), &mut run.simulation);
        let axis = watch.axis.at(simulation.time().as_secs_f64(), simulation.clock().start().as_secs_f64());
        let is_lit = |name: &String| simulation.agent(name).is_ok_and(Button::is_lit);
        frame.put(Section::Lit(widgets.buttons.iter().map(is_lit).collect()));
        let editors = widgets.operated.iter().flat_map(|agent| agent.editors());
        let pinned: Vec<_> = editors.filter_map(|(name, label)| Some((find(simulation, &name)?, label))).collect();
        let fields = pinned.iter().filter_map(|(it, label)| Some((inspector::Field::of(simulation, *it)?, &**label)));
        frame.put(Section::Pinned(fields.collect()));
        frame
            .put(Section::PinnedValues(pinned.iter().map(|(it, _)| inspector::Reading::of(simulation, *it)).collect()));
        if watch.viewport {
            frame.put(Section::Drawings(widgets.displays.iter().map(|it| it.draw(simulation)).collect()));
            frame.put(Section::Feedback(widgets.operated.iter().map(|it| it.feedback(simulation)).collect()));
        }
        if let Some(rows) = watch.inspector {
            self.inspector.put(simulation, catalogue, watch, rows, shown, &mut |page, values| {
                frame.put(Section::Rows(page));
                frame.put(Section::Values(values));
            });
        }
        frame.put(Section::Why(watch.picked.as_deref().and_then(|name| why::Why::of(simulation, name, &answers))));
        if let Some(unfolding) = &watch.graph {
            let wanted = Some(GraphKey {
                unfolding: unfolding.clone(),
                selected: watch.selected.clone(),
                query: watch.query.clone(),
                draft: shown.playback.draft,
            });
            if self.graph != wanted {
                frame.put(Section::Graph(graph::Graph::of(simulation, catalogue, watch, unfolding, sources)));
                self.graph = wanted;
            }
        }
        if watch.shows_plots {
            frame.put(Section::Plots(plots::Plots::of(run, watch, axis, shown)));
        }
        if let Some(rows) = watch.timeline {
            let lanes = self.timeline.list(&run.simulation, catalogue, &watch.query);
            frame.put(Section::Timeline(timeline::Timeline::of(run, catalogue, sources, lanes, rows, axis)));
            frame.put(Section::Curve(
                watch.selected.as_ref().and_then(|path| curve::KeyCurve::of(&run.simulation, sources, path, axis)),
            ));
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
        let wanted = Some(TextKey {
            selected: watch.selected.clone(),
            shows_text: watch.text,
            shows_palette: watch.palette,
            draft: playback.draft,
        });
        if self.text == wanted {
            return;
        }
        self.text = wanted;
        let properties = |path| properties::Properties::of(draft, registry, &open_scene.run.simulation, path);
        frame.put(Section::Properties(watch.selected.as_deref().and_then(properties)));
        if watch.text {
            frame.put(Section::Text(Text::of(draft, watch.selected.as_ref())));
        }
        if let Some(scene) = draft.scene.as_ref().filter(|_| watch.palette) {
            frame.put(Section::Palette(palette(scene, registry)));
        }
    }
}
