//! Finding the agents in no loop that need sub-cycles all the same, since they only approximate inputs that move.

use std::collections::HashSet;

use crate::agent::{Origin, Pace};
use crate::node::{Op, Payload, Transform};
use crate::plan::{ActuatorId, Plan};
use crate::steward::Loops;

/// An agent that names a tolerance for its inputs, as an FMU does, follows an input whose course is exact inside a cycle.
pub(super) fn find(plan: &mut Plan) {
    if plan.policy != Loops::Auto {
        return;
    }
    for id in plan.agent_ids() {
        let (agent, abilities) = (&plan.agents[id], plan.agents[id].abilities());
        let approximates = abilities.pace == Pace::Cycle && !abilities.is_sampled(true);
        if !approximates || abilities.loop_tolerance.is_none() || agent.is_in_loop {
            continue;
        }
        let is_input = |&input: &ActuatorId| {
            let actuator = &plan.stewards[input].actuator;
            actuator.is_loaded()
                && !actuator.is_delayed()
                && !actuator.carries_events()
                && actuator.ty().is_continuous()
        };
        if let Some(input) = agent.actuators().filter(is_input).find(|&input| has_exact_course(plan, input)) {
            plan.agents[id].followed_input = Some(input);
            plan.agents[id].solved_by_default = Some(true);
        }
    }
}

/// Whether a curve, a solver or a formula of the time writes an input. An agent that steps with the cycle or on a grid
/// gives only straight lines between its steps, so following those would gain nothing certain.
fn has_exact_course(plan: &Plan, input: ActuatorId) -> bool {
    let (mut unvisited, mut seen) = (plan.stewards[input].writers.clone(), HashSet::new());
    while let Some(id) = unvisited.pop() {
        let node = &plan.nodes[id];
        if node.is_broken || node.payload != Payload::Course || node.every().is_some() || !seen.insert(id) {
            continue;
        }
        if matches!(&*node.op, Op::Transform(Transform(f)) if f.reads_time()) {
            return true;
        }
        unvisited.extend_from_slice(&node.inputs);
        let Some(source) = node.source() else { continue };
        let steward = &plan.stewards[source];
        let is_solved = plan.owner(source).is_some_and(|agent| agent.abilities().pace == Pace::Variable);
        match steward.actuator.origin() {
            _ if steward.shows_committed() => {}
            Origin::Curve(_) => return true,
            Origin::Track | Origin::Derived(_) if is_solved => return true,
            _ => unvisited.extend_from_slice(&steward.writers),
        }
    }
    false
}
