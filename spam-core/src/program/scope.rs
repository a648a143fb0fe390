//! The parts of a graph that are being run.

use super::operations::Committer;
use super::work_list::WorkList;
use crate::plan::{ActuatorId, AgentId, BlockId, Detail, NodeId, Plan, SystemId, Vertex};
use crate::sorting::SharedSort;

/// What belongs to a [`Subset`](super::Subset), each list in order.
pub(crate) struct Scope {
    pub(crate) agents: Vec<AgentId>,
    pub(crate) actuators: Vec<ActuatorId>,
    nodes: Vec<NodeId>,
    /// The nodes that keep state from one cycle to the next.
    pub(crate) memories: Vec<NodeId>,
    /// The direct blocks that have a member here, each with whether all of them are.
    pub(crate) blocks: Vec<(BlockId, bool)>,
    pub(crate) systems: Vec<SystemId>,
    pub(crate) committers: WorkList<Committer>,
}

impl Scope {
    pub(super) fn new(plan: &Plan, inside: impl Fn(Vertex) -> bool) -> Self {
        let agents: Vec<_> = plan.agent_ids().filter(|&id| inside(Vertex::Agent(id))).collect();
        let nodes: Vec<_> = plan.node_ids().filter(|&id| inside(Vertex::Node(id))).collect();
        let mut blocks: Vec<_> = agents.iter().filter_map(|&id| plan.agents[id].block).collect();
        blocks.shared_sort();
        Self {
            systems: SystemId::all(plan.systems.len())
                .filter(|&id| inside(Vertex::Agent(plan.systems[id].members[0])))
                .collect(),
            committers: WorkList::new(plan, agents.iter().filter_map(|&id| Committer::of(plan, id))),
            actuators: plan.actuator_ids().filter(|&id| inside(Vertex::Written(id))).collect(),
            memories: nodes.iter().copied().filter(|&id| plan.nodes[id].has_memory()).collect(),
            blocks: blocks
                .chunk_by(|a, b| a == b)
                .map(|it| (it[0], it.len() == plan.blocks[it[0]].members.len()))
                .collect(),
            agents,
            nodes,
        }
    }

    pub(crate) fn contains(&self, vertex: Vertex) -> bool {
        match vertex {
            Vertex::Node(id) => self.nodes.binary_search(&id).is_ok(),
            Vertex::Written(id) | Vertex::Known(id) => self.actuators.binary_search(&id).is_ok(),
            Vertex::Agent(id) => self.agents.binary_search(&id).is_ok(),
        }
    }

    /// If a block has a member here: whether all of them are.
    pub(crate) fn has_block(&self, block: BlockId) -> Option<bool> {
        self.blocks.binary_search_by_key(&block, |it| it.0).ok().map(|place| self.blocks[place].1)
    }

    pub(crate) fn includes(&self, other: &Self) -> bool {
        if std::ptr::eq(self, other) || (self.agents == other.agents && self.actuators == other.actuators) {
            return true;
        }
        let agents = other.agents.iter().map(|&id| Vertex::Agent(id));
        let actuators = other.actuators.iter().map(|&id| Vertex::Known(id));
        agents.chain(actuators).all(|vertex| self.contains(vertex))
    }
}

/// The direct blocks whose members need the work of a vertex when they are stepped one by one. That includes their
/// exports, and the starter that all links share.
pub(super) fn blocks_served(plan: &Plan, vertex: Vertex) -> impl Iterator<Item = usize> {
    let own: Option<BlockId> = match vertex {
        Vertex::Node(id) if plan.nodes[id].starts_links() => return 0..plan.blocks.len(),
        Vertex::Written(id) | Vertex::Known(id) if plan.stewards[id].is_taken() => {
            plan.owner(id).and_then(|it| it.block)
        }
        _ => Detail::merged(plan).block_of(vertex),
    };
    own.map_or(0..0, |block| block.index()..block.index() + 1)
}
