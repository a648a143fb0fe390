//! How to make a scene again: its file, and what the command line has changed in it.

use std::path::PathBuf;

use spam_core::Simulation;

use super::parsed::Scene;
use super::registry::Registry;
use crate::files::{FileStamps, examples};
use crate::report::Report;

#[derive(Clone, Debug, Default)]
pub(crate) struct SceneSpec {
    pub(crate) path: PathBuf,
    /// For a scene that has no file at that path.
    pub(crate) text: Option<String>,
    /// The table that drives an FMU.
    pub(crate) input: Option<PathBuf>,
    pub(crate) assignments: Vec<String>,
}

/// A scene that has been built.
pub(crate) struct Built {
    pub(crate) spec: SceneSpec,
    pub(crate) scene: Scene,
    pub(crate) edition: u64,
    /// Its warnings and notes.
    pub(crate) report: Report,
}

impl SceneSpec {
    /// One of the [`examples`], by its file name. The pendulum has no stop.
    pub(crate) fn example(name: &str) -> Self {
        let assignments = (name == "pendulum.ron").then(|| "clock.stop=inf".into()).into_iter().collect();
        Self { path: examples::path(name).into(), assignments, ..Self::default() }
    }

    pub(crate) fn open(&self) -> Result<Scene, Report> {
        let mut scene = match &self.text {
            Some(text) => Scene::parse(self.path.display().to_string(), text)?,
            None => Scene::open_with(&self.path, self.input.as_deref())?,
        };
        self.assignments.iter().try_for_each(|assignment| scene.set(assignment))?;
        Ok(scene)
    }

    /// Gives the stamps of the files that were read too, even if the build fails.
    pub(crate) fn build(&self, registry: &Registry) -> (Result<(Built, Simulation), Report>, FileStamps) {
        FileStamps::collect(|| {
            let scene = self.open()?;
            let (simulation, report) = scene.build_to_record(registry, |_| {})?;
            let edition = simulation.edition();
            Ok((Built { spec: self.clone(), scene, edition, report }, simulation))
        })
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
