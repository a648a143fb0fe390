//! Finding the inputs that are mere [aliases](Alias) of what their links read.

use super::constants::{is_plain, plain_source};
use crate::plan::{ActuatorId, Alias, Plan};
use crate::steward::Deliver;

pub(super) fn find(plan: &mut Plan) {
    let is_read = plan.read_by(|_| true);
    for id in plan.actuator_ids().filter(|&id| !is_read[id]) {
        plan.stewards[id].demand.alias = alias(plan, id);
    }
}

fn alias(plan: &Plan, id: ActuatorId) -> Option<Alias> {
    let input = &plan.stewards[id];
    let [sink] = input.writers[..] else { return None };
    let node = plain_source(plan, sink)?;
    let from = plan.nodes[node].read();
    let source = &plan.stewards[from];
    let is_delivered = input.actuator.is_loaded() && input.settings.deliver == Deliver::All;
    let agent = plan.owner(id)?;
    // A loop that is solved reads guesses.
    let is_solved = agent.solved_by_default().is_some() || source.looping.keeps_previous;
    // A system reads its imports from their nodes.
    let is_imported =
        agent.system.is_some_and(|system| plan.is_imported(node, |agent| plan.agents[agent].system == Some(system)));
    let is_copy = !is_imported && is_plain(input) && input.demand.constant.is_none() && is_delivered && !is_solved;
    is_copy.then_some(Alias { node, from, has_track: source.is_plain_track() && !source.shows_committed() })
}
