//! How to make a scene again: its file, and what the command line has changed in it.

use std::path::PathBuf;

use spam_core::Simulation;

use super::assemble::Origins;
use super::parsed::Scene;
use super::registry::Registry;
use crate::files::{FileStamps, examples};
use crate::import::ImportFormat;
use crate::report::Report;

#[derive(Clone, Debug, Default)]
pub(crate) struct SceneSpec {
    pub(crate) path: PathBuf,
    /// What stands for the file at that path: it has been edited, or there is none.
    pub(crate) text: Option<String>,
    /// The table that drives an FMU.
    pub(crate) input: Option<PathBuf>,
    pub(crate) assignments: Vec<String>,
    /// Whether it is for the page, which draws courses.
    pub(crate) is_watched: bool,
}

/// Of so many actuators, the page can draw what happens inside a cycle.
const COURSES: usize = 512;

/// A scene that has been built.
pub(crate) struct Built {
    pub(crate) spec: SceneSpec,
    pub(crate) scene: Scene,
    pub(crate) edition: u64,
    /// Its warnings and notes.
    pub(crate) report: Report,
    pub(crate) origins: Origins,
}

impl SceneSpec {
    /// One of the [`examples`], by its file name. The pendulum has no stop.
    pub(crate) fn example(name: &str) -> Self {
        let assignments = (name == "pendulum.ron").then(|| "clock.stop=inf".into()).into_iter().collect();
        Self { path: examples::path(name).into(), assignments, is_watched: true, ..Self::default() }
    }

    pub(crate) fn open(&self) -> Result<Scene, Report> {
        let mut scene = match &self.text {
            Some(text) => Scene::parse(self.path.display().to_string(), text)?,
            None => Scene::open_with(&self.path, self.input.as_deref())?,
        };
        if self.text.is_some() && ImportFormat::of(&self.path) == Some(ImportFormat::Fmu) {
            scene.fmu_agent = scene.root.section("agents").first().and_then(|agent| agent.name()).map(Into::into);
        }
        self.assignments.iter().try_for_each(|assignment| scene.set(assignment))?;
        Ok(scene)
    }

    /// Gives the stamps of the files that were read too, even if the build fails.
    pub(crate) fn build(&self, registry: &Registry) -> (Result<(Built, Simulation), Report>, FileStamps) {
        FileStamps::collect(|| self.build_scene(self.open()?, registry))
    }

    /// The same from the `scene` that it has opened.
    pub(crate) fn build_scene(&self, scene: Scene, registry: &Registry) -> Result<(Built, Simulation), Report> {
        let (simulation, report, origins) = scene.assemble_outermost(registry, |graph| {
            scene.record_by_default(graph);
            graph.keep_courses(if self.is_watched { COURSES } else { 0 });
        })?;
        Ok((Built { spec: self.clone(), scene, edition: simulation.edition(), report, origins }, simulation))
    }

    /// The same scene with absolute paths, so that it opens from any folder.
    pub(crate) fn with_absolute_paths(&self) -> Self {
        let anchor = |path: &PathBuf| std::path::absolute(path).ok().filter(|it| it.exists()).unwrap_or(path.clone());
        Self { path: anchor(&self.path), input: self.input.as_ref().map(anchor), ..self.clone() }
    }
}

impl Scene {
    /// Actuators as a command line names them: perhaps several with commas between, and for an FMU by a variable's name alone.
    pub(crate) fn full_names(&self, given: &[String]) -> Vec<String> {
        let each = given.iter().flat_map(|names| names.split(|letter| letter == ',' && !names.contains('[')));
        each.map(str::trim).filter(|name| !name.is_empty()).map(|name| self.full_name(name)).collect()
    }

    pub(crate) fn spec(&self) -> SceneSpec {
        let assignments = self.sources[1..].iter().map(|source| source.text.clone());
        match self.file.clone() {
            Some(path) => SceneSpec { path, assignments: assignments.collect(), ..SceneSpec::default() },
            None => SceneSpec { path: self.name().into(), text: Some(self.to_ron(&|_| None)), ..SceneSpec::default() },
        }
    }
}
