//! A linear model of a run.

use super::Simulation;
use crate::error::Error;
use crate::execute::linearize;
use crate::linear::{LinearModel, Linearization};
use crate::names::list;
use crate::plan::ActuatorId;
use crate::value::Value;

impl Simulation {
    /// The linear model around the settled instant, or around a steady state. This ends the run, since agents are tried at other points.
    ///
    /// The way from the inputs to the outputs may lead through agents that [expose their equations](crate::Declare::rates) or have a
    /// [recurrence](crate::Declare::recurrence), and through links, delays, formulas and loops. Anything else on it is refused by name.
    ///
    /// The graph must [demand everything](crate::Graph::demand_everything), and record the outputs that are optional.
    #[doc(alias = "linearise", alias = "linmod")]
    pub fn linearize(mut self, request: &Linearization) -> Result<LinearModel, Error> {
        let [inputs, outputs] = [&request.inputs, &request.outputs].map(|names| self.find_linear(names));
        let (inputs, outputs, whole) = (inputs?, outputs?, self.whole.clone());
        self.get_ready()?;
        // A nested simulation brings its agents' fields up to date when it is captured.
        for agent in self
            .evaluator
            .state
            .agents
            .instances
            .iter_mut()
            .filter(|it| it.agent.is_offering::<dyn crate::execute::InlinedSimulation>())
        {
            agent.agent.capture(None).ok();
        }
        self.evaluator.blocks.write_back(&mut self.evaluator.state, whole.plan(), whole.scope())?;
        let plan = whole.plan();
        let mut model =
            self.evaluate(|evaluator, cx| linearize(plan, &mut evaluator.state, cx, request, &inputs, &outputs))?;
        let is_in_model = |agent: &str| model.states.iter().any(|it| it.name.split(['.', ' ']).next() == Some(agent));
        for &id in &whole.scope().systems {
            let mut members = plan.systems[id].members.iter().map(|&member| plan.agents[member].name.as_str());
            if self.evaluator.blocks.system(id).is_sliding()
                && let Some(member) = members.find(|member| is_in_model(member))
            {
                return Err(Error::refusal(format_args!(
                    "the system of `{member}` slides along a switch here, as friction that sticks does, so it has no linear model; use `tanh` for `sign`, or another instant"
                )));
            }
        }
        let actuators = plan.agents.iter().filter(|agent| is_in_model(&agent.name)).flat_map(|agent| agent.actuators());
        let events = actuators.map(|id| &plan.stewards[id]).filter(|it| it.actuator.carries_events());
        let names = list(events.map(|it| &*it.name));
        if !names.is_empty() {
            model
                .notes
                .push(format!("the model leaves out what the events of {names} do, so it holds only between them"));
        }
        Ok(model)
    }

    fn find_linear(&self, names: &[String]) -> Result<Vec<ActuatorId>, Error> {
        let mut found = Vec::new();
        for name in names {
            let handle = self.handle::<Value>(name)?;
            let actuator = self.describe(handle)?.1;
            match found.contains(&handle.id) {
                true => return Err(Error::refusal(format_args!("`{name}` is named twice"))),
                false if actuator.ty().is_linear() && !actuator.carries_events() => found.push(handle.id),
                false => {
                    return Err(Error::refusal(format_args!(
                        "`{name}` is not a real, vector or matrix, so a linear model cannot have it"
                    )));
                }
            }
        }
        Ok(found)
    }
}
