//! Scene files, and the registry in which they find their kinds.

mod assemble;
mod budget;
mod edition;
mod files;
mod hosting;
mod hosts;
mod parsed;
#[cfg(feature = "command")]
mod recipe;
mod registry;
#[cfg(feature = "command")]
mod sample;
mod set;
mod templates;
mod workshop;

use spam_core::{Graph, Severity, Simulation};

use crate::report::{Remark, Report};
use budget::Budget;
pub use files::Files;
pub use hosting::{Hosting, Networking};
pub use hosts::Reach;
pub use parsed::Scene;
#[cfg(feature = "command")]
pub(crate) use recipe::{Built, Recipe};
pub use registry::{Kind, Registry};
use workshop::{Assembler, Surroundings};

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
        self.assemble(registry, Surroundings::outermost(registry, &Budget::default()), extend)
    }

    /// All that `spam check` finds: the errors, or else the warnings and notes.
    pub fn check(&self, registry: &Registry) -> Report {
        self.build_with(registry, |_| {}).map_or_else(|errors| errors, |(_, remarks)| remarks)
    }

    fn assemble(
        &self,
        registry: &Registry,
        outer: Surroundings<'_>,
        extend: impl FnOnce(&mut Graph),
    ) -> Result<(Simulation, Report), Report> {
        let templates = templates::Templates::expand(&self.root, &self.sources, outer.budget);
        let (simulation, mut remarks) = assemble::build(&self.root, &templates, registry, outer, extend);
        remarks.extend(self.warnings.iter().map(|text| Remark { severity: Severity::Warning, ..Remark::error(text) }));
        let report = Report::new(&templates.sources, remarks);
        match simulation {
            Some(simulation) => Ok((simulation, report)),
            None => Err(report),
        }
    }
}

impl Assembler for Registry {
    fn inner(&self, scene: Scene, outer: Surroundings<'_>) -> Result<(Simulation, Report), Report> {
        scene.nested().assemble(self, outer, Graph::read_everything)
    }
}
