//! A scene's linear model.

use pyo3::prelude::*;
use spam_gurn::Scene;
use spam_gurn::core::Quantity;

use crate::errors::{SpamError, failed, warnings};
use crate::kinds::Kinds;
use crate::values::time;
use crate::worker;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Request {
    inputs: Vec<String>,
    outputs: Vec<String>,
    at: Option<f64>,
    steady: bool,
    pade: usize,
}

#[derive(IntoPyObject)]
pub(crate) struct Model {
    /// A, B, C and D.
    matrices: [Vec<Vec<f64>>; 4],
    /// The states, the inputs and the outputs, each with its name, its unit and its value.
    quantities: [Vec<(String, Option<String>, f64)>; 3],
    dt: f64,
    warnings: Vec<String>,
}

pub(crate) fn linearize(py: Python<'_>, scene: &Scene, kinds: &Kinds, request: Request) -> PyResult<Model> {
    let Request { inputs, outputs, at, steady, pade } = request;
    let [inputs, outputs] = [inputs, outputs].map(|names| names.iter().map(|name| scene.full_name(name)).collect());
    let built = worker::here(py, &kinds.calls, || Ok(scene.build_to_linearize(&kinds.registry, inputs, outputs)))?;
    let (mut simulation, request, report) = built.map_err(|report| kinds.refusal(py, report))?;
    let (at, mut warnings) = (at.map_or(Ok(simulation.time()), time)?, warnings(report));
    kinds.watch(&mut simulation);
    worker::interruptibly(py, &kinds.calls, None, false, move |poll| {
        while simulation.time() != at {
            if simulation.is_finished() {
                return Err(SpamError::new_err(format!("the run has ended at {}, before {at}", simulation.time())));
            }
            simulation.advance_to(simulation.clock().cycle_end(simulation.time()).min(at)).map_err(failed)?;
            poll()?;
        }
        warnings.extend(simulation.take_warnings().map(|warning| warning.to_string()));
        let model = simulation.linearize(&request.steady(steady).pade_order(pade)).map_err(failed)?;
        let described = |all: Vec<Quantity>| all.into_iter().map(|it| (it.name, it.unit, it.value)).collect();
        Ok(Model {
            matrices: [model.a, model.b, model.c, model.d],
            quantities: [model.states, model.inputs, model.outputs].map(described),
            dt: model.step.map_or(0.0, |step| step.length().as_secs_f64()),
            warnings: [warnings, model.notes].concat(),
        })
    })
}
