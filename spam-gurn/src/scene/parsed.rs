//! A scene as it is written, before any kind is looked up.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use spam_core::Value;

use super::set;
use crate::files::{FileStamps, read_text};
use crate::import::{ImportFormat, Imported};
use crate::report::{Report, Source};
use crate::syntax::{Decoder, Item, Shape, parse, print};

/// A scene that has been parsed. It can be changed, and built any number of times.
///
/// ```
/// use spam_gurn::{Registry, Scene};
///
/// let mut scene = Scene::parse("ramp.ron", r#"Scene(
///     clock: (stop: 1, step: 0.1),
///     agents: {"ramp": Keyframes(keys: [(0, 0), (2, 10)])},
/// )"#)?;
/// scene.set("clock.stop=2")?;
///
/// let mut simulation = scene.build(&Registry::default())?;
/// while simulation.cycle()? {}
/// assert_eq!(simulation.get::<f64>("ramp.value")?, 10.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scene {
    pub(crate) sources: Vec<Arc<Source>>,
    pub(crate) root: Item,
    /// The warnings from importing it, if it is an FMU or an SSP system, and from nesting it.
    pub(super) warnings: Vec<String>,
    /// If it stands for an FMU, the name of that agent.
    pub(crate) fmu_agent: Option<String>,
    /// Its file, as long as that and the assignments say all of it.
    pub(super) file: Option<PathBuf>,
}

impl Scene {
    /// Reads a file. An SSP system (`.ssp` or `.ssd`) and an FMU stand for the scenes that `spam import` makes of them.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Report> {
        Ok(Self { file: Some(path.as_ref().into()), ..Self::open_with(path.as_ref(), None)? })
    }

    /// Only an FMU can have an `input` table.
    pub(crate) fn open_with(path: &Path, input: Option<&Path>) -> Result<Self, Report> {
        let Some(format) = ImportFormat::of_with_input(path, input)? else {
            return Self::parse(path.display().to_string(), read_text(path)?);
        };
        FileStamps::note(path);
        let Imported { text, warnings, fmu_agent } = format.import(path, input, None)?;
        Ok(Self { warnings, fmu_agent, ..Self::parse(format!("{} (imported)", path.display()), text)? })
    }

    /// Parses a scene that messages call `name`.
    pub fn parse(name: impl Into<String>, text: impl Into<String>) -> Result<Self, Report> {
        let sources = vec![Arc::new(Source::file(name.into(), text.into()))];
        let root = parse(&sources[0].text, 0, 0).map_err(|diagnostic| Report::new(&sources, vec![diagnostic]))?;
        Ok(Self { sources, root, warnings: Vec::new(), fmu_agent: None, file: None })
    }

    /// The path or the name that it was given.
    pub fn name(&self) -> &str {
        &self.sources[0].name
    }

    /// Whether its clock has a `stop_when`.
    pub fn has_stop_condition(&self) -> bool {
        self.root.field("clock").and_then(|clock| clock.field("stop_when")).is_some_and(|it| it.name() != Some("None"))
    }

    /// If it stands for an FMU, the name of that agent. Its variables then go by their own names in assignments and columns.
    pub fn fmu_agent(&self) -> Option<&str> {
        self.fmu_agent.as_deref()
    }

    /// Makes it stand for the FMU that is this `agent`, as the scene did whose [text](Self::to_ron) it has.
    pub fn stand_for_fmu(&mut self, agent: impl Into<String>) {
        self.fmu_agent = Some(agent.into());
    }

    /// An actuator's full name. If the scene stands for an FMU, the name of a variable is enough.
    pub fn full_name(&self, name: &str) -> String {
        let prefix = self.fmu_agent.as_ref().map(|agent| format!("{agent}.")).unwrap_or_default();
        format!("{prefix}{}", name.strip_prefix(&prefix).unwrap_or(name))
    }

    /// Adds `parts` to its lists and maps. They are written as in the file: `(agents: {"v": Variable()}, record: ["v.value"])`.
    pub fn add(&mut self, parts: &str) -> Result<(), Report> {
        self.sources.push(Arc::new(Source { name: "the added parts".into(), text: parts.into(), is_argument: true }));
        self.file = None;
        set::append(&mut self.root, parts, self.sources.len() - 1)
            .map_err(|diagnostic| Report::new(&self.sources, vec![diagnostic]))
    }

    /// Its text, with what has been set and added. Comments and layout are kept.
    ///
    /// `moved` is asked for each text as if that were a path, and can give another to stand in its place.
    pub fn to_ron(&self, moved: &dyn Fn(&Path) -> Option<String>) -> String {
        let decoder = Decoder::new(&self.sources);
        print(&self.root, &self.sources[0].text, &|span, text| moved(&decoder.path(span, text)))
    }

    /// Overrides a part, as `--set` does: `clock.step=0.01`, or `p.gravity=1.62`.
    /// A field that does not exist is found out when the scene is built. For an FMU, a variable's name alone sets that parameter.
    pub fn set(&mut self, assignment: &str) -> Result<(), Report> {
        let first = assignment.split(['.', '=']).next().unwrap_or_default().trim();
        let agent = self.fmu_agent.as_ref().filter(|_| !first.is_empty() && !set::knows(&self.root, first));
        let assignment =
            &*agent.map_or(assignment.into(), |agent| format!("{agent}.params.{}", assignment.trim_start()));
        self.assign(assignment, set::Origin::Parts)
    }

    /// Gives one of the scene's `params` another value, which those that derive from it follow.
    pub fn set_param(&mut self, name: &str, value: &Value) -> Result<(), Report> {
        self.assign(&set::param_assignment(name, value), set::Origin::Fields)
    }

    pub(super) fn assign(&mut self, assignment: &str, origin: set::Origin) -> Result<(), Report> {
        self.sources.push(Arc::new(Source { name: "--set".into(), text: assignment.into(), is_argument: true }));
        set::apply(&mut self.root, assignment, self.sources.len() - 1, origin)
            .map_err(|diagnostic| Report::new(&self.sources, vec![diagnostic]))
    }

    /// Readies it to run inside other scenes, which decide when the run stops and what is recorded.
    pub(super) fn nested(mut self) -> Self {
        if self.has_stop_condition() {
            self.warnings.push(
                "its `stop_when` is ignored inside another scene; give the outer clock the condition, \
                 and this scene `set: [\"clock.stop_when=None\"]`"
                    .into(),
            );
        }
        self.root.retain_fields(|field| field != "record");
        if let Shape::Group(root) = &mut self.root.shape {
            let clocks = root.entries.iter_mut().filter(|entry| entry.name() == Some("clock"));
            clocks.for_each(|clock| {
                clock.value.retain_fields(|field| !matches!(field, "stop" | "stop_when" | "record_every"))
            });
        }
        self
    }
}
