//! Telling one graph from another, the same way on every platform.

use super::Plan;

/// XXH3. It guards against mistakes and damage, not against an adversary.
pub(crate) fn digest(bytes: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot(bytes)
}

/// Covers the shape of the graph, on which the layout of a checkpoint depends, and not its parameters.
pub(super) fn of(plan: &Plan) -> u64 {
    let lines = [format!("{}\n", plan.clock.start())]
        .into_iter()
        .chain(plan.agents.iter().map(|agent| format!("{}\n", agent.name)))
        .chain(plan.stewards.iter().map(|steward| format!("{} {}\n", steward.name, steward.actuator.ty)))
        .chain(plan.nodes.iter().map(|node| format!("{} {}\n", node.op.kind(), node.name)));
    digest(lines.collect::<String>().as_bytes())
}
