//! Other tools' files as the text of a scene: an FMU with its default experiment, or a system of SSP or OSP.
//!
//! Running such a file runs that text, so `spam import` shows all that there is to it.

mod fmu;
mod system;

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use spam_agents::fmi::Experiment;
use spam_core::names::is_name;

use crate::format::{FIELDS, VERSION};
use crate::report::Report;

/// With no step given, a run has this many.
const STEPS: f64 = 500.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ImportFormat {
    Fmu,
    System,
}

pub(crate) struct Imported {
    pub(crate) text: String,
    pub(crate) warnings: Vec<String>,
    /// For an FMU, the name of its agent.
    pub(crate) fmu_agent: Option<String>,
}

/// Gathers the text of a scene. Each entry is RON with no comma after it.
struct SceneWriter<'a> {
    /// The folder that paths are written relative to. With none they are absolute.
    folder: Option<&'a Path>,
    names: HashSet<String>,
    agents: Vec<String>,
    links: Vec<String>,
    stewards: Vec<String>,
    record: Vec<String>,
}

impl ImportFormat {
    /// The format of a file by its ending, or of a folder by what is in it.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
            _ if path.join("modelDescription.xml").is_file() => Some(Self::Fmu),
            _ if ["SystemStructure.ssd", "OspSystemStructure.xml"].iter().any(|it| path.join(it).is_file()) => {
                Some(Self::System)
            }
            Some("fmu") => Some(Self::Fmu),
            Some("ssp" | "ssd" | "xml") => Some(Self::System),
            _ => None,
        }
    }

    /// Like [`of`](Self::of), and refuses an `input` table for anything but an FMU.
    pub(crate) fn of_with_input(path: &Path, input: Option<&Path>) -> Result<Option<Self>, Report> {
        match Self::of(path) {
            format if input.is_none() || format == Some(Self::Fmu) => Ok(format),
            _ => Err(Report::plain("--input is only for an FMU", Some("a scene reads a file with a `Table`".into()))),
        }
    }

    /// The scene is to be kept in `folder`, if anywhere. Only an FMU takes an `input` table.
    pub(crate) fn import(self, path: &Path, input: Option<&Path>, folder: Option<&Path>) -> Result<Imported, Report> {
        let writer = SceneWriter {
            folder,
            names: FIELDS.map(String::from).into(),
            agents: Vec::new(),
            links: Vec::new(),
            stewards: Vec::new(),
            record: Vec::new(),
        };
        match self {
            Self::Fmu => fmu::import(writer, path, input),
            Self::System => system::import(writer, path),
        }
    }
}

impl SceneWriter<'_> {
    /// A name that no other part has, as close to `wanted` as a scene allows.
    fn name(&mut self, wanted: &str) -> String {
        let allowed =
            |letter: char| if letter != '/' && is_name(letter.encode_utf8(&mut [0; 4])) { letter } else { '-' };
        let stem: String = if wanted.is_empty() { "unnamed".into() } else { wanted.chars().map(allowed).collect() };
        let mut candidates = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        let name = candidates.find(|name| !self.names.contains(name)).expect("the numbers do not end");
        self.names.insert(name.clone());
        name
    }

    /// A path as the scene is to have it, in quotes.
    fn path(&self, path: &Path) -> String {
        let (path, folder) = (resolve_links(path), self.folder.map(resolve_links));
        let shared =
            folder.iter().flat_map(|it| it.components().zip(path.components())).take_while(|(a, b)| a == b).count();
        let ups = folder.iter().flat_map(|folder| folder.components().skip(shared)).map(|_| Component::ParentDir);
        let relative: PathBuf = ups.chain(path.components().skip(shared)).collect();
        let written = if shared == 0 { path } else { relative };
        format!("{:?}", written.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
    }

    fn finish(self, origin: &Path, experiment: Experiment) -> String {
        let start = experiment.start.unwrap_or(0.0);
        let stop = experiment.stop.unwrap_or(start + 1.0);
        // Rounded, so that it is the decimal number that it looks like.
        let usual = format!("{:.11e}", (stop - start) / STEPS).parse().ok().filter(|step: &f64| *step > 0.0);
        let step = experiment.step.or(usual).unwrap_or(1.0);
        let block = |entries: &[String]| entries.iter().map(|entry| format!("        {entry},\n")).collect::<String>();
        let [agents, links, stewards, record] =
            [&self.agents, &self.links, &self.stewards, &self.record].map(|entries| block(entries));
        let links = if links.is_empty() { links } else { format!("    links: [\n{links}    ],\n") };
        let stewards = if stewards.is_empty() { stewards } else { format!("    stewards: {{\n{stewards}    }},\n") };
        format!(
            "// From {:?}.\nScene(\n    format: {VERSION},\n    clock: (start: {start:?}, stop: {stop:?}, step: {step:?}),\n    \
             agents: {{\n{agents}    }},\n{links}{stewards}    record: [\n{record}    ],\n)\n",
            origin.file_name().unwrap_or_default().to_string_lossy(),
        )
    }
}

/// The absolute path, with links followed as far as the file system has the path.
fn resolve_links(path: &Path) -> PathBuf {
    let path = std::path::absolute(Path::new(".").join(path)).unwrap_or(path.into());
    let known = path.ancestors().find_map(|outer| Some((outer.canonicalize().ok()?, path.strip_prefix(outer).ok()?)));
    known.map_or(path.clone(), |(outer, rest)| outer.components().chain(rest.components()).collect())
}
