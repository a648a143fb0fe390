//! The units of work that wait for each other.

use super::ids::{ActuatorId, AgentId, NodeId};

/// One unit of work in the dependency graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Vertex {
    /// A node fires. The first member of a feedback stands for all of it.
    Node(NodeId),
    /// All of an actuator's writers have written.
    Written(ActuatorId),
    /// Its steward can answer readers.
    Known(ActuatorId),
    /// An agent advances. The first member of a system stands for all of it.
    Agent(AgentId),
}
