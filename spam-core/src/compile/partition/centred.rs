//! Laying out the inputs and the interpolated outputs of a direct block whose members hold mid-step inputs.

use crate::agent::Binding;
use crate::plan::{
    AgentPlan, CentredInput, CentredMember, CentredPlan, DirectPlan, InputCourse, InterpolatedOutput, Plan,
};
use crate::sorting::SharedSort;
use crate::value::Type;

/// `None` if the members are not in open loops.
pub(super) fn lay_out(plan: &Plan, block: &DirectPlan) -> Option<CentredPlan> {
    let mut centred = CentredPlan { ends_settled: true, ..CentredPlan::default() };
    for single in &block.singles {
        let (agent, ports) = (&plan.agents[single.agent], &single.ports);
        let open_loop = agent.open_loop()?;
        let (first_input, first_output) = (centred.inputs.len(), centred.interpolated.len());
        for &binding in &ports.inputs {
            let steward = &plan.stewards[agent.actuator(binding.position as usize)];
            let course = course(plan, agent, binding);
            // Another member's held output changes just as the step ends.
            centred.ends_settled &= !(course == InputCourse::Constant && steward.demand.slot.is_some());
            let accuracy = steward.is_linked().then(|| open_loop.accuracy_of(steward));
            centred.inputs.push(CentredInput { binding, course, accuracy });
        }
        let interpolated =
            ports.outputs.iter().filter(|it| open_loop.outputs.binary_search(&(it.position as usize)).is_ok());
        centred.interpolated.extend(interpolated.map(|&binding| InterpolatedOutput {
            binding,
            id: agent.actuator(binding.position as usize),
            agent: single.agent,
        }));
        // With no feedthrough, it gets its inputs' last values only when the instant is settled.
        centred.ends_settled &= !(agent.loads_between_steps() && single.following().is_empty());
        let is_real = |it: &Binding| block.samples[it.slot as usize].is(&Type::Real);
        let real_outputs = ports.inputs.iter().chain(&ports.outputs).all(is_real).then(|| {
            let (first, mut outputs) = (centred.real_outputs.len(), ports.outputs.to_vec());
            outputs.shared_sort_by_key(|output| output.position);
            centred.real_outputs.extend(outputs.iter().map(|output| output.slot));
            first..centred.real_outputs.len()
        });
        centred.members.push(CentredMember {
            inputs: first_input..centred.inputs.len(),
            interpolated: first_output..centred.interpolated.len(),
            real_outputs,
            settles: agent.settles(),
        });
    }
    (!centred.members.is_empty()).then_some(centred)
}

fn course(plan: &Plan, agent: &AgentPlan, input: Binding) -> InputCourse {
    let id = agent.actuator(input.position as usize);
    let demand = &plan.stewards[id].demand;
    match demand.alias.filter(|_| demand.slot.is_some()) {
        Some(alias) if plan.stewards[alias.from].actuator.is_continuous() => InputCourse::Line,
        None if demand.constant.is_none() => InputCourse::Imported(id),
        _ => InputCourse::Constant,
    }
}
