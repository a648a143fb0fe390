//! What a nested simulation tells the graph around it, so that their reactions at one instant come in the order of one flat graph.

use petgraph::graph::{DiGraph, NodeIndex};
use smallvec::SmallVec;

/// What waits for what at one instant. In place of each agent that runs a nested simulation, it has the graph of that simulation.
#[derive(Clone, Default)]
pub(crate) struct ReactionGraph {
    pub(crate) edges: DiGraph<(), ()>,
    /// By actuator: the vertices that wait for what an outer graph writes.
    pub(crate) written: Vec<SmallVec<[NodeIndex; 2]>>,
    /// By actuator: the vertex that an outer reader waits for.
    pub(crate) read: Vec<NodeIndex>,
    /// Each system that can react, with the indices of the agents that lead to it, the outermost first.
    pub(crate) systems: Vec<(NodeIndex, Vec<usize>)>,
}
