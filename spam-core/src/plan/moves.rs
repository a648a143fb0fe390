//! The steps of a settled instant.

use super::{ActuatorId, AgentId, AgentPlan, Concern, Plan, Vertex, Work};
use crate::agent::{Origin, Role};

/// One step of a settled instant. What it needs has been done before it.
#[derive(Clone, Copy)]
pub(crate) enum Move {
    /// An agent that looks at its fields between steps gets a [held](super::held) input again.
    Reload(ActuatorId),
    Take(Vertex),
    /// All there is to do for the input of a wire.
    Copy(ActuatorId),
    /// The same, for an agent that looks at its fields between steps.
    Hand {
        id: ActuatorId,
        agent: AgentId,
        position: u32,
    },
    /// All there is to do for a value that comes from a track alone.
    Show(Seat),
    /// The settling's knot of this index.
    Solve(u32),
    /// An agent that has not settled since its last input was loaded does so.
    Refresh(AgentId),
    /// A track that is not shown forgets the cycle.
    Retire(ActuatorId),
    /// Where marks are watched, a steward notes its own.
    Mark(ActuatorId),
}

/// An actuator with what a move needs to know of it, so that it need not look at the plan.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub(crate) id: ActuatorId,
    pub(crate) agent: AgentId,
    pub(crate) position: u32,
    /// Whether it follows its agent's inputs.
    pub(crate) follows: bool,
}

impl Move {
    /// None if there is nothing to do, or another move does it too.
    pub(super) fn of(plan: &Plan, vertex: Vertex) -> Option<Self> {
        let (Vertex::Written(id) | Vertex::Known(id)) = vertex else { return Some(Self::Take(vertex)) };
        let (steward, actuator) = (&plan.stewards[id], &plan.stewards[id].actuator);
        match (vertex, steward.owner().filter(|_| steward.is_plain_track())) {
            (Vertex::Written(_), _) if steward.wire.is_some() => Some(Self::along_wire(plan, id)),
            (Vertex::Written(_), Some(_)) if actuator.role == Role::Output => None,
            (Vertex::Known(_), Some((agent, position))) => {
                Some(Self::Show(Seat { id, agent, position: position as u32, follows: !actuator.follows.is_empty() }))
            }
            (Vertex::Known(_), None) if actuator.origin == Origin::Steward => None,
            _ => Some(Self::Take(vertex)),
        }
    }

    fn along_wire(plan: &Plan, id: ActuatorId) -> Self {
        let looks = |agent: &AgentPlan| agent.advances() && agent.abilities.looks;
        match plan.stewards[id].owner() {
            Some((agent, position)) if plan.stewards[id].is_loaded_input() && looks(&plan.agents[agent]) => {
                Self::Hand { id, agent, position: position as u32 }
            }
            _ => Self::Copy(id),
        }
    }

    /// A knot has many.
    pub(super) fn vertex(self) -> Option<Vertex> {
        match self {
            Self::Take(vertex) => Some(vertex),
            Self::Reload(id) | Self::Copy(id) | Self::Hand { id, .. } => Some(Vertex::Written(id)),
            Self::Show(Seat { id, .. }) | Self::Retire(id) | Self::Mark(id) => Some(Vertex::Known(id)),
            Self::Refresh(id) => Some(Vertex::Agent(id)),
            Self::Solve(_) => None,
        }
    }
}

impl Work for Move {
    fn concern(self, plan: &Plan) -> Option<Concern> {
        if let Self::Reload(id) = self {
            return plan.stewards[id].agent.map(Concern::Arrival);
        }
        Some(match self.vertex()? {
            Vertex::Node(id) => Concern::Node(id),
            Vertex::Written(id) => Concern::Writes(id),
            Vertex::Known(id) => Concern::Value(id),
            Vertex::Agent(id) => Concern::Arrival(id),
        })
    }
}
