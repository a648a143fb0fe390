//! The expanded graph as plain data, for drawing.

use super::{ActuatorId, Plan};

/// A graph with its links expanded into nodes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outline {
    /// The agents' names.
    pub agents: Vec<String>,
    /// One for each actuator.
    pub stewards: Vec<OutlineSteward>,
    /// The nodes.
    pub nodes: Vec<OutlineNode>,
}

/// An actuator and its steward in an [`Outline`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutlineSteward {
    /// The actuator's full name.
    pub name: String,
    /// The index of its agent. A sink's weight and priority have none.
    pub agent: Option<usize>,
    /// The name of its resolver.
    pub resolver: Option<String>,
    /// The indices of the stewards that it follows at once.
    pub follows: Vec<usize>,
}

/// A node in an [`Outline`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutlineNode {
    /// Its name, or that of the link that it belongs to.
    pub name: String,
    /// Whether it belongs to a link.
    pub in_link: bool,
    /// `starter`, `gate`, `source` and so on.
    pub kind: &'static str,
    /// Its setting, in words.
    pub detail: String,
    /// The indices of the nodes that feed it.
    pub inputs: Vec<usize>,
    /// The indices of the stewards that it reads: for a sink, its weight and priority.
    pub reads: Vec<usize>,
    /// The index of the steward that it writes.
    pub writes: Option<usize>,
}

impl Plan {
    pub(crate) fn outline(&self) -> Outline {
        let stewards = ActuatorId::all(self.stewards.len()).zip(&self.stewards).map(|(id, steward)| OutlineSteward {
            name: steward.name.to_string(),
            agent: steward.owner.map(|(agent, _)| agent.index()),
            resolver: steward.settings.resolve.as_ref().map(|resolve| format!("{resolve:?}")),
            follows: self.followed(id).map(ActuatorId::index).collect(),
        });
        let nodes = self.nodes.iter().map(|node| OutlineNode {
            name: node.name.to_string(),
            in_link: node.in_link,
            kind: node.op.kind(),
            detail: node.op.to_string(),
            inputs: node.inputs.iter().map(|input| input.index()).collect(),
            reads: [node.tap(), node.weight.actuator, node.priority.actuator]
                .into_iter()
                .flatten()
                .map(ActuatorId::index)
                .collect(),
            writes: node.actuator.filter(|_| node.tap().is_none()).map(ActuatorId::index),
        });
        let agents = self.agents.iter().map(|agent| agent.name.clone()).collect();
        Outline { agents, stewards: stewards.collect(), nodes: nodes.collect() }
    }
}
