//! Scene files, and the registry in which they find their kinds.

mod assemble;
mod budget;
mod context;
#[cfg(feature = "command")]
pub(crate) mod edit;
mod edition;
mod files;
mod hosting;
mod hosts;
mod linear;
mod lookup;
mod params;
mod parsed;
mod registry;
#[cfg(feature = "command")]
mod sample;
mod set;
#[cfg(feature = "command")]
mod spec;
mod templates;
mod units;

use std::path::PathBuf;

use spam_core::{Graph, Simulation};

use crate::files::FileStamps;
use crate::report::{Diagnostic, Report};
use assemble::Origins;
use budget::Budget;
use context::{Assembler, Nesting};
pub use files::Files;
pub use hosting::{Hosting, Networking};
pub use hosts::Reach;
pub(crate) use lookup::LookupSettings;
pub use parsed::Scene;
pub use registry::{Kind, Registry};
pub(crate) use set::param_assignment;
#[cfg(feature = "command")]
pub(crate) use spec::{Built, SceneSpec};
use units::OuterUnits;

/// With its warnings and notes, or else all the errors.
type Assembled = Result<(Simulation, Report, Origins), Report>;

impl Scene {
    /// Makes the simulation, or reports all the errors.
    pub fn build(&self, registry: &Registry) -> Result<Simulation, Report> {
        self.build_with(registry, |_| {}).map(|(simulation, _)| simulation)
    }

    /// Like [`build`](Self::build), after `extend` has added parts that are made in Rust. It gives the warnings and notes too.
    pub fn build_with(
        &self,
        registry: &Registry,
        extend: impl FnOnce(&mut Graph),
    ) -> Result<(Simulation, Report), Report> {
        self.assemble_outermost(registry, extend).map(|(simulation, report, _)| (simulation, report))
    }

    fn assemble_outermost(&self, registry: &Registry, extend: impl FnOnce(&mut Graph)) -> Assembled {
        let (units, mut extend, mut are_units_known) = (OuterUnits::default(), Some(extend), false);
        loop {
            let (count, budget) = (units.count(), Budget::default());
            let built = self.assemble(registry, Nesting::outermost(registry, &budget, &units), |graph| {
                if let Some(extend) = extend.take_if(|_| are_units_known || !units.may_grow()) {
                    extend(graph);
                }
            });
            if are_units_known || !units.may_grow() {
                return built;
            }
            are_units_known = units.count() == count;
        }
    }

    /// Like [`build_with`](Self::build_with), as `spam run` builds it: with no `record`, the agents' outputs are recorded.
    pub fn build_to_record(
        &self,
        registry: &Registry,
        extend: impl FnOnce(&mut Graph),
    ) -> Result<(Simulation, Report), Report> {
        self.build_with(registry, |graph| {
            self.record_by_default(graph);
            extend(graph);
        })
    }

    fn record_by_default(&self, graph: &mut Graph) {
        if self.root.field("record").is_none() {
            graph.record_outputs_by_default();
        }
    }

    /// The sub-graphs that it can use, with their sources: its own, and those of other files.
    #[cfg(feature = "command")]
    pub(crate) fn templates(&self) -> Vec<(String, crate::syntax::Item)> {
        let root = self.root.with_fields(|field| matches!(field, "use" | "subgraphs"));
        let known = templates::Templates::expand(&root, &self.sources, &Budget::default()).known;
        known.into_iter().map(|(name, (_, body))| (name, body)).collect()
    }

    /// The files and folders that building it reads or tries to read, beside its own.
    pub fn files(&self, registry: &Registry) -> Vec<PathBuf> {
        FileStamps::collect(|| self.check(registry)).1.paths().map(PathBuf::from).collect()
    }

    /// All that `spam check` finds: the errors, or else the warnings and notes.
    pub fn check(&self, registry: &Registry) -> Report {
        self.build_with(registry, |_| {}).map_or_else(|errors| errors, |(_, diagnostics)| diagnostics)
    }

    fn assemble(&self, registry: &Registry, outer: Nesting<'_>, extend: impl FnOnce(&mut Graph)) -> Assembled {
        let templates = templates::Templates::expand(&self.root, &self.sources, outer.budget);
        let (simulation, mut diagnostics) = assemble::build(&self.root, &templates, registry, outer, extend);
        diagnostics.extend(self.warnings.iter().map(Diagnostic::warning));
        let report = Report::new(&templates.sources, diagnostics);
        match simulation {
            Some((simulation, origins)) => Ok((simulation, report, origins)),
            None => Err(report),
        }
    }
}

impl Assembler for Registry {
    fn inner(&self, scene: Scene, outer: Nesting<'_>) -> Result<(Simulation, Report), Report> {
        scene.nested().assemble(self, outer, Graph::read_everything).map(|(simulation, report, _)| (simulation, report))
    }
}
