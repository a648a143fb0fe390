//! Actuators that only the outside can change, and so hold their committed values throughout a cycle.
//!
//! Those are inputs and variables with no writer, and all that plain links copy them to. They need
//! no tokens and no marks in a cycle, and settling passes over them unless something was written.

use super::steward::Held;
use super::{ActuatorId, NodeId, Plan, Steward, Vertex};
use crate::agent::Origin;
use crate::graph::{Op, Read};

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
        plan.edit_steward(id, |duties| duties.held = Some(held));
        found.extend(copies[id].iter().map(|&(copy, at)| (copy, Held { source: Some(at), depth: held.depth + 1 })));
    }
}

pub(super) fn is_plain(steward: &Steward) -> bool {
    matches!(steward.actuator.origin, Origin::Steward)
        && steward.settings.resolve.is_none()
        && !(steward.actuator.events || steward.shows_committed())
}

/// The source of a link that is always open and changes nothing.
pub(super) fn plain_source(plan: &Plan, sink: NodeId) -> Option<NodeId> {
    let (sink, source) = (&plan.nodes[sink], plan.nodes[sink].inputs[0]);
    let node = &plan.nodes[source];
    let is_whole = matches!(node.op, Op::Source(Read::Course)) && matches!(plan.nodes[node.inputs[0]].op, Op::Starter);
    (sink.in_link && node.in_link && is_whole).then_some(source)
}

/// What held actuators and [wires](super::wires) leave with no work in a cycle.
pub(super) struct Idle<'a> {
    plan: &'a Plan,
    /// By node: whether it is the source of one.
    sources: Vec<bool>,
    /// By actuator: whether any other node reads it.
    is_published: Vec<bool>,
}

impl<'a> Idle<'a> {
    pub(super) fn of(plan: &'a Plan) -> Self {
        let (mut sources, has_track) = (plan.wire_nodes(|_, _| true), plan.wire_nodes(|wire, _| wire.has_track));
        plan.stewards.iter().filter_map(|steward| steward.held?.source).for_each(|source| sources[source] = true);
        Self { plan, sources, is_published: plan.read_by(|node| !has_track[node]) }
    }

    pub(super) fn contains(&self, vertex: Vertex) -> bool {
        let stewards = &self.plan.stewards;
        match vertex {
            Vertex::Node(id) => self.sources[id.index()],
            Vertex::Written(id) => stewards[id].held.is_some() || stewards[id].wire.is_some(),
            Vertex::Known(id) => stewards[id].is_plain_track() && !self.is_published[id.index()],
            Vertex::Agent(_) => false,
        }
    }
}
