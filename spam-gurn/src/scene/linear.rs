//! Building a scene for a linear model.

use spam_agents::network::Gateway;
use spam_core::{Linearization, Simulation};

use super::{Registry, Scene};
use crate::report::Report;

impl Scene {
    /// A simulation with no stop that can be [linearised](Simulation::linearize), the request for that, and the warnings.
    ///
    /// With no `outputs`, those are the reals, vectors and matrices that the scene records.
    pub fn build_to_linearize(
        &self,
        registry: &Registry,
        inputs: Vec<String>,
        mut outputs: Vec<String>,
    ) -> Result<(Simulation, Linearization, Report), Report> {
        let mut scene = self.clone();
        scene.set("clock.stop=inf")?;
        let (simulation, report) = scene.build_with(registry, |graph| {
            graph.demand_everything();
            graph.record_outputs_by_default();
            outputs.iter().for_each(|output| _ = graph.record(output));
        })?;
        let refuse = |cause: String| Report::plain(cause, None);
        let is_linear =
            |handle| simulation.describe(handle).is_ok_and(|(_, it)| it.ty().is_linear() && !it.carries_events());
        for name in inputs.iter().chain(&outputs) {
            if !is_linear(simulation.handle(name).map_err(|cause| refuse(cause.to_string()))?) {
                return Err(refuse(format!(
                    "`{name}` is not a real, vector or matrix, so a linear model cannot have it"
                )));
            }
        }
        if outputs.is_empty() {
            let recorded = simulation.recorded().filter(|&handle| is_linear(handle));
            outputs = recorded.filter_map(|handle| Some(simulation.describe(handle).ok()?.0.into())).collect();
        }
        if simulation.offering::<dyn Gateway>().next().is_some() {
            return Err(refuse("a scene that shares its time cannot be linearised".into()));
        }
        if outputs.is_empty() {
            return Err(refuse("the scene records no real, so name the outputs".into()));
        }
        Ok((simulation, Linearization::new(inputs, outputs), report))
    }
}
