//! Optional actuators for which the graph has no use. No cycle looks at them.

use super::{ActuatorId, Plan};
use crate::agent::{Origin, Role};

pub(super) fn find(plan: &mut Plan) {
    let mut is_read = vec![plan.reads_everything; plan.stewards.len()];
    let derived = ActuatorId::all(plan.stewards.len())
        .filter(|&id| matches!(plan.stewards[id].actuator.origin, Origin::Derived(_)))
        .flat_map(|id| plan.followed(id));
    let tapped = plan.nodes.iter().filter_map(|node| node.tap());
    tapped.chain(derived).chain(plan.recorded.iter().chain(&plan.stops).copied()).for_each(|id| is_read[id] = true);
    for (steward, is_read) in plan.stewards.iter_mut().zip(is_read).filter(|(steward, _)| steward.actuator.is_optional)
    {
        steward.is_unused = match steward.actuator.role {
            Role::Output => !is_read,
            _ => steward.writers.is_empty() && steward.held.is_some(),
        };
    }
}
