//! The arguments that say what to run.

use std::path::PathBuf;

use clap::Args;
use spam_core::Simulation;

use crate::files::{FileStamps, suggest_file};
use crate::inputs::InputLog;
use crate::play::{EMPTY_SCENE, is_free_for_a_scene};
use crate::report::Report;
use crate::scene::{Built, SceneSpec};
use crate::terminal::{print_report, warn};
use crate::{Registry, shared_time};

#[derive(Args)]
pub(super) struct SceneArgs {
    /// The scene's RON file; or an .ssp or .ssd file, or an OspSystemStructure.xml; or an FMU, for its default experiment
    #[arg(required = true)]
    scene: Option<PathBuf>,
    /// For an FMU: drive its inputs from this CSV file
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
}

#[derive(Args)]
pub(super) struct Overrides {
    /// Override a part of the scene, like clock.step=0.01 or p.gravity=1.62
    #[arg(long = "set", value_name = "PATH=VALUE")]
    assignments: Vec<String>,
}

/// A scene, a person's inputs, or both.
#[derive(Args)]
#[command(mut_arg("scene", |scene| scene.required(false).required_unless_present("replay")))]
pub(super) struct RunArgs {
    #[command(flatten)]
    file: SceneArgs,
    /// Repeat the run that this input log was saved from; it names its own scene
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
}

/// A scene that is about to run. Its warnings have been shown.
pub(super) struct Opened {
    pub(super) built: Built,
    pub(super) simulation: Simulation,
    /// All the files that were read to build the scene.
    pub(super) stamps: FileStamps,
    pub(super) log: Option<InputLog>,
}

impl SceneArgs {
    pub(super) fn spec(&self) -> SceneSpec {
        self.over(SceneSpec::default())
    }

    fn over(&self, base: SceneSpec) -> SceneSpec {
        let (path, input) = (self.scene.clone().unwrap_or(base.path), self.input.clone().or(base.input));
        self.overrides.over(SceneSpec { path, input, ..base })
    }
}

impl Overrides {
    pub(super) fn over(&self, mut spec: SceneSpec) -> SceneSpec {
        spec.assignments.extend_from_slice(&self.assignments);
        spec
    }
}

impl RunArgs {
    pub(super) fn replays(&self) -> bool {
        self.replay.is_some()
    }

    pub(super) fn open(&self, registry: &Registry) -> Result<Opened, Report> {
        self.open_over(SceneSpec::default(), registry)
    }

    /// For the page. A scene's file that is not there yet stands for an empty scene.
    pub(super) fn open_to_play(&self, registry: &Registry) -> Result<Opened, Report> {
        let path = self.file.spec().path;
        let is_new = self.replay.is_none() && self.file.input.is_none() && is_free_for_a_scene(&path);
        if is_new {
            let hint = suggest_file(&path).map(|hint| format!(" ({hint})")).unwrap_or_default();
            warn(&format!("there is no {}{hint}, so the page offers to start it", path.display()));
        }
        let unsaved = path.with_extension("unsaved.ron");
        if unsaved.is_file() {
            warn(&format!("{} has edits that were not saved", unsaved.display()));
        }
        self.open_over(
            SceneSpec { text: is_new.then(|| EMPTY_SCENE.into()), is_watched: true, ..SceneSpec::default() },
            registry,
        )
    }

    fn open_over(&self, base: SceneSpec, registry: &Registry) -> Result<Opened, Report> {
        let Some(path) = &self.replay else { return Opened::of(&self.file.over(base), registry) };
        let log = InputLog::read(path)?;
        let mut opened =
            Opened::of(&self.file.over(SceneSpec { is_watched: base.is_watched, ..log.spec.clone() }), registry)?;
        if shared_time::is_shared(&opened.simulation) {
            let cause =
                "a run that shares its time cannot be replayed, since a log does not hold what other processes did";
            return Err(Report::plain(cause, None));
        }
        log.check(&opened.simulation)?;
        if log.edition != opened.built.edition {
            warn(&format!(
                "{} is not the scene that {} was saved from, so the run will differ",
                opened.built.scene.name(),
                path.display()
            ));
        }
        opened.stamps.add(path);
        Ok(Opened { log: Some(log), ..opened })
    }
}

impl Opened {
    pub(super) fn of(spec: &SceneSpec, registry: &Registry) -> Result<Self, Report> {
        let (outcome, stamps) = spec.build(registry);
        let (built, simulation) = outcome?;
        print_report(&built.report.clone().without_notes());
        Ok(Self { built, simulation, stamps, log: None })
    }
}
