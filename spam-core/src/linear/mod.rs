//! Linear models of a whole graph.
//!
//! The graph comes as one [`CutGraph`] of equations, which is *cut* wherever a value is delayed, sampled or stored. Each cut is a
//! variable, with an equation for what goes into it. [`steady`] solves those, and [`closing`] joins the cuts again, as matrices.

mod closing;
mod cut_graph;
mod model;
mod steady;

use crate::error::Error;
pub(crate) use cut_graph::{CutGraph, Evaluation, Kind, Variable};
pub use model::{LinearModel, Quantity};

/// What to [linearise](crate::Simulation::linearize).
#[derive(Clone, Debug)]
#[must_use]
pub struct Linearization {
    pub(crate) inputs: Vec<String>,
    pub(crate) outputs: Vec<String>,
    is_steady: bool,
    pade_order: usize,
}

impl Linearization {
    /// From these actuators to those. An input is *added* to what its actuator has, so a loop through that stays closed.
    pub fn new<S: Into<String>>(inputs: impl IntoIterator<Item = S>, outputs: impl IntoIterator<Item = S>) -> Self {
        let (inputs, outputs) =
            (inputs.into_iter().map(Into::into).collect(), outputs.into_iter().map(Into::into).collect());
        Self { inputs, outputs, is_steady: false, pade_order: 4 }
    }

    /// Whether a steady state is sought, from the present one and with all sources held. By default it is not.
    #[doc(alias = "trim", alias = "equilibrium")]
    pub fn steady(self, is_steady: bool) -> Self {
        Self { is_steady, ..self }
    }

    /// The order of the Padé approximant of a delay, from 1 to 10, in place of 4.
    pub fn pade_order(self, order: usize) -> Self {
        Self { pade_order: order.clamp(1, 10), ..self }
    }

    /// `evaluate` takes the values of the `system`'s variables.
    pub(crate) fn apply(
        &self,
        system: &CutGraph,
        evaluate: &mut dyn FnMut(&[f64]) -> Result<Evaluation, Error>,
    ) -> Result<LinearModel, Error> {
        let kept = system.between_inputs_and_outputs()?;
        let mut values: Vec<_> = system.variables.iter().map(|it| it.quantity.value).collect();
        let mut notes = if self.is_steady { steady::solve(system, &kept, &mut values, evaluate)? } else { Vec::new() };
        let point = evaluate(&values)?;
        notes.extend(
            point
                .switches
                .iter()
                .map(|what| format!("{what} has a jump or a corner just at this point, which the model leaves out")),
        );
        let mut model = closing::close(system, &kept, &values, &point, self.pade_order, notes)?;
        for input in Vec::from_iter((0..model.inputs.len()).filter(|&input| !model.reaches_an_output(input))) {
            model.notes.push(format!(
                "`{}` moves no output here. An input passes no limit that is reached and no event, and one on a state or an output reaches only its links",
                model.inputs[input].name
            ));
        }
        Ok(model)
    }
}
