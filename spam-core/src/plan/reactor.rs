//! What reacts at the very end of a cycle, and the links that bring it that instant's events.

use super::Plan;
use super::ids::{ActuatorId, AgentId, NodeId};
use crate::error::{AgentError, Culprit, Error};
use crate::time::Time;

/// A system with events, or a nested simulation that has one, in no loop with an agent that takes steps. It needs no step to react,
/// so it does that even at a cycle's very end, to the events that arrive there and to the imports that jump there.
#[derive(Clone)]
pub(crate) struct Reactor {
    /// A member of the system, or the agent that runs the nested simulation.
    pub(crate) agent: AgentId,
    pub(crate) links: Vec<EventLink>,
    /// Its inputs of the events that it reacts to.
    pub(crate) inputs: Vec<ActuatorId>,
    /// Its outputs of events.
    pub(crate) outputs: Vec<ActuatorId>,
}

/// A reactor's place in the order of an instant's reactions. A nested simulation has one for each level of its systems.
#[derive(Clone)]
pub(crate) struct Turn {
    pub(crate) agent: AgentId,
    /// For a nested simulation: which of its own reactors take this turn.
    pub(crate) inner: Vec<Turn>,
}

/// A link that passes on the events which an output has sent at a cycle's very end, before the next cycle's nodes fire.
#[derive(Clone)]
pub(crate) struct EventLink {
    /// Its source or its delay, its transformers in order, and its sink.
    pub(crate) read: NodeId,
    pub(crate) maps: Vec<NodeId>,
    pub(crate) sink: NodeId,
    pub(crate) input: ActuatorId,
}

impl Plan {
    /// The reactor that an agent stands for.
    pub(crate) fn reactor_of(&self, agent: AgentId) -> Option<&Reactor> {
        self.agents[agent].reactor.map(|index| &self.reactors[index as usize])
    }

    /// The failure of a loop whose events keep passing an actuator.
    pub(crate) fn pile_up(&self, id: ActuatorId, time: Time) -> Error {
        let subject = format!("the loop through `{}`", self.stewards[id].name);
        AgentError::new("its events pile up without end").blame(Culprit::Other(subject), time)
    }
}
