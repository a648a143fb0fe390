//! Systems of FMUs, as SSP 1.0 and 2.0 and the Open Simulation Platform describe them.
//!
//! A [`System`] is flat. Nested systems are gone, each chain of connections is one, and all parameter bindings have
//! been applied.

mod bindings;
mod flatten;
mod osp;
mod source;
mod structure;
mod transform;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use spam_core::Value;

use super::{Experiment, FmuError, FmuFile, ParamValue};

/// FMUs, and what flows between them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct System {
    /// Its name.
    pub name: String,
    /// The standard has only a start and a stop. The step is from the annotations of libcosim or OMSimulator.
    pub experiment: Experiment,
    /// In the order of the file.
    pub components: Vec<Component>,
    /// The inputs and outputs of the outermost system that are connected.
    pub connectors: Vec<Connector>,
    /// In the order of their ends.
    pub connections: Vec<Connection>,
    /// What the standard says to pass over, but may be a mistake.
    pub warnings: Vec<String>,
    /// All that it was read from: descriptions, parameter sets, mappings and FMUs. An archive stands for what is in it.
    pub files: BTreeSet<PathBuf>,
}

/// One instance of an FMU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Component {
    /// With those of the systems around it, like `drive.motor`.
    pub name: String,
    /// It starts as the system's own path does, and may lead into that archive.
    pub path: PathBuf,
    /// What is there.
    pub file: FmuFile,
    /// In the units of their connectors, or else of their variables.
    pub params: BTreeMap<String, ParamValue>,
    /// Its own step in seconds, from libcosim's annotation.
    pub step: Option<f64>,
    /// Whether the system asks for it to run in a process of its own.
    pub own_process: bool,
    /// The actuators of its output connectors. A `*` stands for the elements of an array.
    pub outputs: Vec<String>,
}

/// A value that the outermost system takes or gives, or that a function in it gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Connector {
    /// Its name.
    pub name: String,
    /// Its first value, which shows its type.
    pub value: Value,
    /// Its unit.
    pub unit: Option<String>,
    /// Whether the system gives it.
    pub is_output: bool,
    /// False for an input with no value bound to it. What that is connected to keeps its own.
    pub has_value: bool,
    /// Whether it is the sum of all that is connected to it.
    pub is_sum: bool,
}

/// From where a value comes to where it ends up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Connection {
    /// The source.
    pub from: End,
    /// The destination.
    pub to: End,
    /// Whether the units of the two ends are to be converted, as a link does by default. If not, the map has all there is to do.
    pub converts: bool,
    /// A [formula](spam_core::Formula) of `x`.
    pub map: Option<String>,
}

/// One end of a [`Connection`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum End {
    /// An actuator of the component at this index. A `*` stands for the elements of an array.
    Component(usize, String),
    /// The connector at this index.
    Connector(usize),
}

impl System {
    /// Reads an `.ssp` archive, the folder that one unpacks to, or an `.ssd` file; or an `OspSystemStructure.xml`, or a folder with only
    /// that. What is not supported is refused by name.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FmuError> {
        let path = path.as_ref();
        if let Some(structure) = osp::structure_at(path).filter(|_| !path.join(source::DEFAULT).exists()) {
            return osp::read(&structure);
        }
        let is_description = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("ssd"));
        let description = if is_description { path.into() } else { path.join(source::DEFAULT) };
        structure::Structure::read(&description)?.flatten()
    }

    fn note_file(&mut self, path: &Path) {
        self.files.insert(path.ancestors().find(|outer| outer.is_file()).unwrap_or(path).into());
    }
}
