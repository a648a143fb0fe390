//! Actuators that only the outside can change, and so hold their committed values throughout a cycle.
//!
//! Those are inputs and variables with no writer, and all that plain links copy them to. They need
//! no tokens and no marks in a cycle, and settling passes over them unless something was written.

use super::{ActuatorId, NodeId, Plan, Steward, Vertex};
use crate::agent::Origin;
use crate::graph::{Op, Read};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Held {
    /// The source of the link that writes it, if one does.
    pub(crate) source: Option<NodeId>,
    /// How many links lie between it and an actuator that nothing writes.
    pub(super) depth: usize,
}

pub(super) fn find(plan: &mut Plan) {
    let (mut copies, mut found) = (vec![Vec::new(); plan.stewards.len()], Vec::new());
    for (id, steward) in ActuatorId::all(plan.stewards.len()).zip(&plan.stewards).filter(|(_, it)| is_plain(it)) {
        match steward.writers[..] {
            [] => found.push((id, Held { source: None, depth: 0 })),
            [sink] => plain_source(plan, sink).into_iter().for_each(|at| copies[plan.nodes[at].read()].push((id, at))),
            _ => {}
        }
    }
    while let Some((id, held)) = found.pop() {
        plan.stewards[id].held = Some(held);
        found.extend(copies[id].iter().map(|&(copy, at)| (copy, Held { source: Some(at), depth: held.depth + 1 })));
    }
}

fn is_plain(steward: &Steward) -> bool {
    matches!(steward.actuator.origin, Origin::Steward)
        && steward.settings.resolve.is_none()
        && !(steward.actuator.events || steward.shows_committed())
}

/// The source of a link that is always open and changes nothing.
fn plain_source(plan: &Plan, sink: NodeId) -> Option<NodeId> {
    let (sink, source) = (&plan.nodes[sink], plan.nodes[sink].inputs[0]);
    let node = &plan.nodes[source];
    let is_whole = matches!(node.op, Op::Source(Read::Course)) && matches!(plan.nodes[node.inputs[0]].op, Op::Starter);
    (sink.in_link && node.in_link && is_whole).then_some(source)
}

impl Plan {
    /// By node: whether it is the source of a held actuator, and so has no work.
    pub(super) fn idle_sources(&self) -> Vec<bool> {
        let mut idle = vec![false; self.nodes.len()];
        self.stewards.iter().filter_map(|steward| steward.held?.source).for_each(|source| idle[source] = true);
        idle
    }

    /// Whether a vertex has no work, given the [`idle_sources`](Self::idle_sources).
    pub(super) fn is_idle(&self, vertex: Vertex, idle_sources: &[bool]) -> bool {
        match vertex {
            Vertex::Node(id) => idle_sources[id.index()],
            Vertex::Written(id) => self.stewards[id].held.is_some(),
            Vertex::Known(_) | Vertex::Agent(_) => false,
        }
    }
}
