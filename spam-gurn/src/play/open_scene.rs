//! The scene that is open: its run, and what the page has a special use for.

use std::cell::OnceCell;

use spam_agents::Button;
use spam_core::{Simulation, Value};

use super::broadcast::{ButtonInfo, SceneInfo};
use super::catalogue::Catalogue;
use super::displays::Display;
use super::operated::Operated;
use super::record::Recordings;
use super::run::Run;
use crate::controls::Event;
use crate::files::examples;
use crate::scene::{Built, SceneSpec};
use crate::{Registry, shared_time};

/// No more buttons get a place in the header, and no more agents are named in one sentence.
const CONTROLS: usize = 24;
const NAMED: usize = 5;

pub(super) struct OpenScene {
    pub(super) built: Built,
    pub(super) run: Run,
    pub(super) widgets: Widgets,
}

pub(super) struct Widgets {
    pub(super) displays: Vec<Display>,
    /// The agents' names.
    pub(super) buttons: Vec<String>,
    pub(super) operated: Vec<Operated>,
    catalogue: OnceCell<Catalogue>,
}

impl Widgets {
    pub(super) fn of(simulation: &Simulation, registry: &Registry) -> Self {
        let buttons = simulation.agents().filter(|name| simulation.agent::<Button>(name).is_ok());
        Self {
            displays: Display::all(simulation, &registry.displays),
            buttons: buttons.take(CONTROLS).map(Into::into).collect(),
            operated: Operated::all(simulation, &registry.controls),
            catalogue: OnceCell::new(),
        }
    }

    /// The events that end a press or a drag.
    pub(super) fn endings(&self, simulation: &Simulation) -> Vec<Event> {
        let momentary = self.buttons.iter().filter(|name| simulation.agent(name).is_ok_and(Button::is_momentary));
        let released = momentary.map(|name| (format!("{name}.press"), Value::Flag(false)));
        released.chain(self.operated.iter().flat_map(|agent| agent.endings(simulation))).collect()
    }

    /// The catalogue is made when a page first needs it.
    pub(super) fn catalogue(&self, simulation: &Simulation) -> &Catalogue {
        self.catalogue.get_or_init(|| Catalogue::of(simulation))
    }

    /// `own` is the scene on the command line. The count of loads and the document are left to the caller.
    pub(super) fn scene_info(
        &self,
        built: &Built,
        simulation: &Simulation,
        own: &SceneSpec,
        budget: usize,
    ) -> SceneInfo {
        let (clock, unable) = (simulation.clock(), simulation.unable_to_rewind().collect::<Vec<_>>());
        let label = |agent: &String| {
            let button = simulation.agent::<Button>(agent).ok()?;
            let text = if button.label().is_empty() { agent } else { button.label() };
            Some(ButtonInfo {
                agent: agent.clone(),
                text: text.into(),
                key: button.key(),
                momentary: button.is_momentary(),
            })
        };
        let no_history = match unable.split_at(unable.len().min(NAMED)) {
            _ if shared_time::is_shared(simulation) => Some("its time is shared with other processes".into()),
            ([], _) => (budget == 0).then(|| "no history is kept".into()),
            (named, []) => Some(format!("`{}` cannot rewind", named.join("`, `"))),
            (named, rest) => Some(format!("`{}` and {} more cannot rewind", named.join("`, `"), rest.len())),
        };
        let name = |spec: &SceneSpec| spec.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        SceneInfo {
            name: name(&built.spec),
            load: 0,
            document: 0,
            start: clock.start().as_secs_f64(),
            stop: clock.stop().map(|stop| stop.as_secs_f64()),
            step: clock.step().length().as_secs_f64(),
            recorded: Recordings::first_plots(simulation),
            displays: self.displays.len(),
            models: self.displays.iter().flat_map(|display| display.models(simulation)).collect(),
            operated: self.operated.clone(),
            buttons: self.buttons.iter().filter_map(label).collect(),
            no_history,
            warnings: built.report.clone().without_notes().to_string(),
            own: examples::text(&own.path).is_none().then(|| name(own)),
            examples: examples::gallery().collect(),
        }
    }
}

impl OpenScene {
    /// Brings the displays up to a change that no commit has shown them.
    pub(super) fn redraw(&mut self) {
        if !self.run.is_seeking() && std::mem::take(&mut self.run.needs_redraw) {
            let mut agents: Vec<_> = self.widgets.displays.iter().map(Display::outermost).collect();
            agents.dedup();
            // If one fails, the next cycle says so.
            agents.into_iter().try_for_each(|agent| self.run.simulation.redraw(agent)).ok();
        }
    }
}
