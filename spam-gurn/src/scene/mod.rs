//! Scene files.

mod assemble;
mod format;
mod set;
mod text;

use std::path::Path;
use std::sync::Arc;

use spam_core::{Graph, Simulation};

use crate::registry::Registry;
use crate::report::{Report, Source};
use crate::syntax::{Item, parse};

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
    sources: Vec<Arc<Source>>,
    root: Item,
}

impl Scene {
    /// Reads a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Report> {
        Self::parse(path.as_ref().display().to_string(), text::read(path.as_ref())?)
    }

    /// Parses a scene that messages call `name`.
    pub fn parse(name: impl Into<String>, text: impl Into<String>) -> Result<Self, Report> {
        let mut text = text.into();
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        if !text.contains('\n') {
            text = text.replace('\r', "\n");
        }
        let sources = vec![Arc::new(Source { name: name.into(), text })];
        let root = parse(&sources[0].text, 0, 0).map_err(|remark| Report::new(&sources, vec![remark]))?;
        Ok(Self { sources, root })
    }

    /// The path or the name that it was given.
    pub fn name(&self) -> &str {
        &self.sources[0].name
    }

    /// Overrides a part, as `--set` does: `clock.step=0.01`, or `p.gravity=1.62`.
    /// A field that does not exist is found out when the scene is built.
    pub fn set(&mut self, assignment: &str) -> Result<(), Report> {
        self.sources.push(Arc::new(Source { name: "--set".into(), text: assignment.into() }));
        set::apply(&mut self.root, assignment, self.sources.len() - 1)
            .map_err(|remark| Report::new(&self.sources, vec![remark]))
    }

    /// Makes the simulation, or reports all the errors.
    pub fn build(&self, registry: &Registry) -> Result<Simulation, Report> {
        self.check(registry).map(|(simulation, _)| simulation)
    }

    /// Like [`build`](Self::build), and reports the warnings and notes as well.
    pub fn check(&self, registry: &Registry) -> Result<(Simulation, Report), Report> {
        self.check_with(registry, |_| {})
    }

    /// Like [`check`](Self::check), after `extend` has added parts that are made in Rust.
    pub fn check_with(
        &self,
        registry: &Registry,
        extend: impl FnOnce(&mut Graph),
    ) -> Result<(Simulation, Report), Report> {
        let (simulation, remarks) = assemble::build(self, registry, extend);
        let report = Report::new(&self.sources, remarks);
        match simulation {
            Some(simulation) => Ok((simulation, report)),
            None => Err(report),
        }
    }
}
