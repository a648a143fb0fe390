//! Scene files, and the registry in which they find their kinds.

mod assemble;
mod budget;
mod edition;
mod files;
mod hosting;
mod hosts;
mod parsed;
mod recipe;
mod registry;
mod set;
mod templates;
mod workshop;

use std::sync::Arc;

use spam_core::{AnyAgent, Graph, Severity, Simulation};

use crate::report::{Remark, Report, Source};
use crate::syntax::{Decoded, Decoder, parse};
use budget::Budget;
pub use files::Files;
pub use hosting::{Hosting, Networking};
pub use hosts::Reach;
pub use parsed::Scene;
pub(crate) use recipe::{Built, Recipe};
pub use registry::{Kind, Registry};
use workshop::{Assembler, Surroundings, Workshop};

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

impl Registry {
    /// An agent that is written as `text`, with no scene around it. None if that is no RON.
    pub(crate) fn make_alone(&self, kind: &Kind, text: String) -> Option<Decoded<AnyAgent>> {
        let (sources, budget) = ([Arc::new(Source::file(String::new(), text))], Budget::default());
        let workshop = Workshop::new(Decoder { sources: &sources }, Surroundings::outermost(self, &budget), &[]);
        Some((kind.make)(&workshop, &parse(&sources[0].text, 0, 0).ok()?))
    }
}
