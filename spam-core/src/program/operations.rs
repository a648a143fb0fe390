//! The operations that a run is made of. In each list, what an operation needs has been done before it.

use super::work_list::{Subject, Work};
use crate::agent::Origin;
use crate::plan::{ActuatorId, AgentId, BlockId, NodeId, Plan, SystemId, Vertex};

/// One operation of a cycle.
#[derive(Clone, Copy, Debug)]
pub(crate) enum StepOp {
    Fire(NodeId),
    /// The steward takes its writers' tokens into its cache.
    Cache(ActuatorId),
    /// The steward makes its course ready for readers.
    Publish(ActuatorId),
    /// The agents of one stage are independent. They are adjacent in the list, in order of their ids.
    Advance {
        agent: AgentId,
        stage: u32,
    },
    /// The schedule's coupled group of this index.
    Coupled(u32),
    Direct(BlockId),
    /// Checks the stop conditions, whose inputs are all computed by now. The cycle ends where one is met.
    FindStop,
}

/// What is done at the end of a cycle, while its channels can still be read. The kinds come in this order.
#[derive(Clone, Copy, Debug)]
pub(crate) enum EndOp {
    /// A sink hands over its late events, or its last write if it acts on intervals only.
    LateSink(NodeId),
    /// A steward stores the last write, as its value while no writer is open.
    Keep(ActuatorId),
    /// A delay or a sampler adds this cycle to its history.
    Record(NodeId),
    /// A steward notes the value that an algebraic loop reads next.
    Previous(ActuatorId),
    /// A steward counts the events that have passed.
    Count(ActuatorId),
}

/// One operation of a settled instant.
#[derive(Clone, Copy)]
pub(crate) enum OutputOp {
    /// Loads a constant input again, for an agent that has hooks between its steps.
    Reload(ActuatorId),
    Node(NodeId),
    /// A steward takes what is written, and hands it to its agent.
    Writes(ActuatorId),
    /// The same, for an alias.
    Alias(ActuatorId),
    /// A steward that nobody writes takes the value that its agent has for it.
    Value(ActuatorId),
    /// A system gives its members' values, before its imports are settled.
    Preview(SystemId),
    /// It gives one that follows its imports, or whose marks are needed.
    Export(ActuatorId),
    /// It gives them all for good, and drops the finished cycle from its tracks.
    System(SystemId),
    /// The settling's algebraic loop of this index.
    Algebraic(u32),
    Direct(BlockId),
    /// An agent computes its direct feedthrough, if an input was loaded since it last did.
    Refresh(AgentId),
    /// A track drops the pieces and marks of the finished cycle.
    Retire(ActuatorId),
    /// A steward notes its mark.
    Mark(ActuatorId),
}

/// An agent that has a part in a commit: it has effects, gets its inputs then, or may send events then.
#[derive(Clone, Copy)]
pub(crate) struct Committer(pub(crate) AgentId);

impl StepOp {
    /// What a node or a steward has to do, if anything.
    pub(super) fn of(plan: &Plan, vertex: Vertex) -> Option<Self> {
        match vertex {
            Vertex::Node(node) if !plan.nodes[node].is_sink() => Some(Self::Fire(node)),
            Vertex::Written(id) if plan.stewards[id].is_linked() => Some(Self::Cache(id)),
            Vertex::Known(id) if !plan.stewards[id].shows_committed() => Some(Self::Publish(id)),
            _ => None,
        }
    }

    /// `None` for groups and blocks, which cover many vertices.
    pub(super) fn vertex(self) -> Option<Vertex> {
        match self {
            Self::Fire(id) => Some(Vertex::Node(id)),
            Self::Cache(id) => Some(Vertex::Written(id)),
            Self::Publish(id) => Some(Vertex::Known(id)),
            Self::Advance { agent, .. } => Some(Vertex::Agent(agent)),
            Self::Coupled(_) | Self::Direct(_) | Self::FindStop => None,
        }
    }
}

impl Work for StepOp {
    fn subject(self, _: &Plan) -> Option<Subject> {
        match self {
            Self::Fire(id) => Some(Subject::Node(id)),
            Self::Cache(id) => Some(Subject::Writes(id)),
            Self::Publish(id) => Some(Subject::Course(id)),
            Self::Advance { agent, .. } => Some(Subject::Steps(agent)),
            Self::Coupled(_) | Self::Direct(_) | Self::FindStop => None,
        }
    }
}

impl EndOp {
    pub(super) fn vertex(self) -> Vertex {
        match self {
            Self::LateSink(id) | Self::Record(id) => Vertex::Node(id),
            Self::Keep(id) | Self::Previous(id) | Self::Count(id) => Vertex::Known(id),
        }
    }
}

impl Work for EndOp {
    fn subject(self, _: &Plan) -> Option<Subject> {
        match self {
            Self::LateSink(id) => Some(Subject::Node(id)),
            Self::Keep(id) => Some(Subject::Writes(id)),
            Self::Count(id) => Some(Subject::Value(id)),
            Self::Record(_) | Self::Previous(_) => None,
        }
    }
}

impl OutputOp {
    /// What a node or a steward has to do, if anything.
    pub(super) fn of(plan: &Plan, vertex: Vertex) -> Option<Self> {
        match vertex {
            Vertex::Node(id) => {
                (plan.nodes[id].is_instantaneous && !plan.nodes[id].is_sink()).then_some(Self::Node(id))
            }
            Vertex::Written(id) | Vertex::Known(id) if plan.stewards[id].demand.constant.is_some() => None,
            Vertex::Written(id) if plan.stewards[id].demand.alias.is_some() => Some(Self::Alias(id)),
            Vertex::Known(id) if plan.stewards[id].is_integrated => {
                let follows = plan.systems[plan.integrator_of(id)?].followed_by(id).next().is_some();
                (follows || plan.stewards[id].demand.needs_marks).then_some(Self::Export(id))
            }
            // An output has writes only when it is overridden, and `Value` handles that.
            Vertex::Written(id) => (!plan.stewards[id].is_plain_track() || plan.stewards[id].actuator.is_loaded())
                .then_some(Self::Writes(id)),
            Vertex::Known(id) => (*plan.stewards[id].actuator.origin() != Origin::Steward).then_some(Self::Value(id)),
            Vertex::Agent(id) => plan.agents[id].system.map(Self::Preview),
        }
    }

    /// `None` for loops and blocks, which cover many vertices.
    pub(super) fn vertex(self, plan: &Plan) -> Option<Vertex> {
        match self {
            Self::Node(id) => Some(Vertex::Node(id)),
            Self::Writes(id) | Self::Alias(id) => Some(Vertex::Written(id)),
            Self::Value(id) | Self::Export(id) | Self::Retire(id) | Self::Mark(id) => Some(Vertex::Known(id)),
            Self::Reload(id) => plan.stewards[id].agent.map(Vertex::Agent),
            Self::Refresh(id) => Some(Vertex::Agent(id)),
            Self::Preview(id) | Self::System(id) => Some(Vertex::Agent(plan.systems[id].members[0])),
            Self::Algebraic(_) | Self::Direct(_) => None,
        }
    }
}

impl Work for OutputOp {
    fn subject(self, plan: &Plan) -> Option<Subject> {
        Some(match self.vertex(plan)? {
            Vertex::Node(id) => Subject::Node(id),
            Vertex::Written(id) => Subject::Writes(id),
            Vertex::Known(id) => Subject::Value(id),
            Vertex::Agent(id) => Subject::Arrival(id),
        })
    }
}

impl Committer {
    pub(super) fn of(plan: &Plan, id: AgentId) -> Option<Self> {
        let agent = &plan.agents[id];
        let mut actuators = agent.actuators().map(|id| &plan.stewards[id].actuator);
        let has_part =
            actuators.any(|it| (it.carries_events() && it.is_tracked()) || (it.is_loaded() && !agent.advances()));
        (has_part || agent.has_effects()).then_some(Self(id))
    }
}

impl Work for Committer {
    fn subject(self, plan: &Plan) -> Option<Subject> {
        (!plan.agents[self.0].has_effects()).then_some(Subject::Arrival(self.0))
    }
}
