//! Finding the actuators that are [constant](Constant) in each cycle.

use crate::agent::Origin;
use crate::node::{Op, Read, Source};
use crate::plan::{Constant, NodeId, Plan, StewardPlan};

pub(super) fn find(plan: &mut Plan) {
    let (mut copies, mut found) = (vec![Vec::new(); plan.stewards.len()], Vec::new());
    for (id, steward) in plan.actuator_ids().zip(&plan.stewards).filter(|(_, it)| is_plain(it)) {
        match steward.writers[..] {
            _ if plan.demands_everything && !steward.demand.is_unused => {}
            [] => found.push((id, Constant { source: None, depth: 0 })),
            [sink] => {
                if let Some(at) = plain_source(plan, sink) {
                    copies[plan.nodes[at].read()].push((id, at));
                }
            }
            _ => {}
        }
    }
    while let Some((id, constant)) = found.pop() {
        plan.stewards[id].demand.constant = Some(constant);
        found.extend(
            copies[id].iter().map(|&(copy, at)| (copy, Constant { source: Some(at), depth: constant.depth + 1 })),
        );
    }
}

/// Whether an actuator's value is simply what was last written to it in this graph.
pub(crate) fn is_plain(steward: &StewardPlan) -> bool {
    *steward.actuator.origin() == Origin::Steward
        && steward.settings.resolve.is_none()
        && !(steward.actuator.carries_events() || steward.shows_committed() || steward.outer.is_written)
}

/// The source node of the link that ends in `sink`, if that link is always open and changes nothing.
pub(super) fn plain_source(plan: &Plan, sink: NodeId) -> Option<NodeId> {
    let (sink, source) = (&plan.nodes[sink], plan.nodes[sink].inputs[0]);
    let node = &plan.nodes[source];
    let is_whole =
        matches!(*node.op, Op::Source(Source(Read::Course))) && matches!(*plan.nodes[node.inputs[0]].op, Op::Starter);
    (sink.in_link && node.in_link && is_whole).then_some(source)
}
