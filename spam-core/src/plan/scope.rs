//! The parts of a graph that are being run.

use super::{ActuatorId, AgentId, NodeId, Vertex};

/// What belongs to a [`Subset`](super::Subset), each list in order.
pub(crate) struct Scope {
    pub(crate) agents: Vec<AgentId>,
    pub(crate) actuators: Vec<ActuatorId>,
    pub(crate) nodes: Vec<NodeId>,
    /// The agents that have a part in a commit: they have effects, get their inputs then, or may send events then.
    pub(crate) committers: Vec<AgentId>,
}

impl Scope {
    pub(crate) fn contains(&self, vertex: Vertex) -> bool {
        match vertex {
            Vertex::Node(id) => self.nodes.binary_search(&id).is_ok(),
            Vertex::Written(id) | Vertex::Known(id) => self.actuators.binary_search(&id).is_ok(),
            Vertex::Agent(id) => self.agents.binary_search(&id).is_ok(),
        }
    }

    /// Those of `ids` that it contains.
    pub(super) fn pick<I: Copy>(&self, ids: &[I], vertex: impl Fn(I) -> Vertex) -> Vec<I> {
        ids.iter().copied().filter(|&id| self.contains(vertex(id))).collect()
    }

    pub(crate) fn includes(&self, other: &Self) -> bool {
        if self.agents == other.agents && self.actuators == other.actuators {
            return true;
        }
        let agents = other.agents.iter().map(|&id| Vertex::Agent(id));
        let actuators = other.actuators.iter().map(|&id| Vertex::Known(id));
        agents.chain(actuators).all(|vertex| self.contains(vertex))
    }
}
