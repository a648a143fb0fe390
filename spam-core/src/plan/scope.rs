//! The parts of a graph that are being run.

use super::{ActuatorId, AgentId, Concern, NodeId, Plan, Rota, Vertex, Work};

/// What belongs to a [`Subset`](super::Subset), each list in order.
pub(crate) struct Scope {
    pub(crate) agents: Vec<AgentId>,
    pub(crate) actuators: Vec<ActuatorId>,
    /// Those that are [working](Plan::working).
    pub(crate) nodes: Vec<NodeId>,
    pub(crate) committers: Rota<Committer>,
}

/// An agent that has a part in a commit: it has effects, gets its inputs then, or may send events then.
#[derive(Clone, Copy)]
pub(crate) struct Committer(pub(crate) AgentId);

impl Committer {
    pub(super) fn of(plan: &Plan, id: AgentId) -> Option<Self> {
        let agent = &plan.agents[id];
        let mut actuators = agent.actuators().map(|id| &plan.stewards[id].actuator);
        let has_part = actuators.any(|it| (it.events && it.is_tracked()) || (it.is_loaded() && !agent.advances()));
        (has_part || agent.has_effects()).then_some(Self(id))
    }
}

impl Work for Committer {
    fn concern(self, plan: &Plan) -> Option<Concern> {
        (!plan.agents[self.0].has_effects()).then_some(Concern::Arrival(self.0))
    }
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
