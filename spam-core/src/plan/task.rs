//! The steps of a cycle.

use smallvec::SmallVec;

use super::{ActuatorId, AgentId, NodeId, Plan, Scope, Vertex};
use crate::graph::Op;

/// One step of a cycle. What it needs has been done before it.
#[derive(Debug)]
pub(crate) enum Task {
    Fire(NodeId),
    /// The steward takes its writers' tokens into its cache.
    Cache(ActuatorId),
    /// The steward makes its course ready for readers.
    Publish(ActuatorId),
    /// Agents that do not wait for each other, in order of their ids.
    Advance(SmallVec<[AgentId; 4]>),
    /// The schedule's tangle of this index.
    Solve(usize),
}

impl Task {
    /// What a node or a steward has to do, if anything.
    pub(super) fn of(plan: &Plan, vertex: Vertex) -> Option<Self> {
        match vertex {
            Vertex::Node(node) if !matches!(plan.nodes[node].op, Op::Sink) => Some(Self::Fire(node)),
            Vertex::Written(id) if !plan.stewards[id].writers.is_empty() => Some(Self::Cache(id)),
            Vertex::Known(id) if !plan.stewards[id].shows_committed() => Some(Self::Publish(id)),
            _ => None,
        }
    }

    /// The part of it that concerns a subset. A tangle's is for the schedule to say.
    pub(super) fn within(&self, scope: &Scope) -> Option<Self> {
        match *self {
            Self::Fire(id) => scope.contains(Vertex::Node(id)).then_some(Self::Fire(id)),
            Self::Cache(id) => scope.contains(Vertex::Written(id)).then_some(Self::Cache(id)),
            Self::Publish(id) => scope.contains(Vertex::Known(id)).then_some(Self::Publish(id)),
            Self::Advance(ref all) => {
                Some(scope.pick(all, Vertex::Agent)).filter(|it| !it.is_empty()).map(|it| Self::Advance(it.into()))
            }
            Self::Solve(_) => None,
        }
    }
}
