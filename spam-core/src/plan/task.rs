//! The steps of a cycle.

use super::{ActuatorId, AgentId, Concern, NodeId, Plan, Vertex, Work};
use crate::graph::Op;

/// One step of a cycle. What it needs has been done before it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Task {
    Fire(NodeId),
    /// The steward takes its writers' tokens into its cache.
    Cache(ActuatorId),
    /// The steward makes its course ready for readers.
    Publish(ActuatorId),
    /// The agents of one stage do not wait for each other. They come in a row, in order of their ids.
    Advance {
        agent: AgentId,
        stage: u32,
    },
    /// The schedule's tangle of this index.
    Solve(u32),
}

/// What is done at the end of a cycle, while its channels can still be read. The kinds come in this order.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Chore {
    /// A sink whose events are late, or that acts on intervals only, hands over what it has.
    Straggle(NodeId),
    /// A steward hears the last write, which it keeps.
    Keep(ActuatorId),
    /// A node that recalls adds to its past.
    Record(NodeId),
    /// A steward notes the value that an algebraic loop reads next.
    Lag(ActuatorId),
    /// A steward counts the events that have passed.
    Count(ActuatorId),
}

/// The agents of the stage with which some tasks begin.
pub(crate) struct Stage<'a> {
    pub(crate) number: u32,
    /// Those that have not been taken yet.
    pub(crate) tasks: &'a [Task],
}

impl Iterator for Stage<'_> {
    type Item = AgentId;

    #[inline(always)]
    fn next(&mut self) -> Option<AgentId> {
        match *self.tasks {
            [Task::Advance { agent, stage }, ref later @ ..] if stage == self.number => {
                self.tasks = later;
                Some(agent)
            }
            _ => None,
        }
    }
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

    /// A tangle has many.
    pub(super) fn vertex(self) -> Option<Vertex> {
        match self {
            Self::Fire(id) => Some(Vertex::Node(id)),
            Self::Cache(id) => Some(Vertex::Written(id)),
            Self::Publish(id) => Some(Vertex::Known(id)),
            Self::Advance { agent, .. } => Some(Vertex::Agent(agent)),
            Self::Solve(_) => None,
        }
    }
}

impl Work for Task {
    fn concern(self, _: &Plan) -> Option<Concern> {
        match self {
            Self::Fire(id) => Some(Concern::Node(id)),
            Self::Cache(id) => Some(Concern::Writes(id)),
            Self::Publish(id) => Some(Concern::Course(id)),
            Self::Advance { agent, .. } => Some(Concern::Steps(agent)),
            Self::Solve(_) => None,
        }
    }
}

impl Chore {
    pub(super) fn vertex(self) -> Vertex {
        match self {
            Self::Straggle(id) | Self::Record(id) => Vertex::Node(id),
            Self::Keep(id) | Self::Lag(id) | Self::Count(id) => Vertex::Known(id),
        }
    }
}

impl Work for Chore {
    fn concern(self, _: &Plan) -> Option<Concern> {
        match self {
            Self::Straggle(id) => Some(Concern::Node(id)),
            Self::Keep(id) => Some(Concern::Writes(id)),
            Self::Count(id) => Some(Concern::Value(id)),
            Self::Record(_) | Self::Lag(_) => None,
        }
    }
}
