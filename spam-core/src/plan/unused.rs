//! Optional actuators for which the graph has no use. No cycle looks at them.

use super::Plan;
use crate::agent::Role;

pub(super) fn find(plan: &mut Plan) {
    let mut is_read = plan.read_by(|_| true);
    plan.recorded.iter().chain(&plan.stops).for_each(|&id| is_read[id] = true);
    for (steward, is_read) in plan.stewards.iter_mut().zip(is_read).filter(|(steward, _)| steward.actuator.is_optional)
    {
        steward.is_unused = match steward.actuator.role {
            Role::Output => !is_read && !plan.reads_everything,
            _ => steward.writers.is_empty() && steward.held.is_some(),
        };
    }
}
