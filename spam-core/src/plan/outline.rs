//! The expanded graph as plain data, for drawing.

use super::Plan;
use super::agent::AgentPlan;
use super::ids::ActuatorId;
use crate::graph::Part;
use crate::time::{Interval, Time};

/// A graph with its links expanded into nodes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outline {
    /// The agents.
    pub agents: Vec<OutlineAgent>,
    /// One for each actuator.
    pub stewards: Vec<OutlineSteward>,
    /// The nodes.
    pub nodes: Vec<OutlineNode>,
}

/// An agent in an [`Outline`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutlineAgent {
    /// Its name.
    pub name: String,
    /// The name of its Rust type, with no path and no parameters.
    pub type_name: &'static str,
    /// Whether it takes steps, which a stateless agent does not.
    pub advances: bool,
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
    /// The indices of the stewards from which it has direct feedthrough.
    #[doc(alias = "direct feedthrough")]
    pub follows: Vec<usize>,
    /// The indices of the sinks that write it.
    pub writers: Vec<usize>,
}

/// A node in an [`Outline`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutlineNode {
    /// Its name, or that of the link that it belongs to.
    pub name: String,
    /// What was added to the graph for it.
    pub part: Option<Part>,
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
    /// Whether what it reads reaches its readers only later.
    pub is_delayed: bool,
    /// When it can be open.
    pub windows: Vec<Interval>,
    /// Whether it is open throughout its windows, whatever happens in the run.
    pub is_certain: bool,
}

impl Plan {
    pub(crate) fn outline(&self) -> Outline {
        let stewards = ActuatorId::all(self.stewards.len()).zip(&self.stewards).map(|(id, steward)| OutlineSteward {
            name: steward.name.to_string(),
            agent: steward.owner().map(|(agent, _)| agent.index()),
            resolver: steward.settings.resolve.as_ref().map(|resolve| format!("{resolve:?}")),
            follows: self.followed(id).map(ActuatorId::index).collect(),
            writers: steward.writers.iter().map(|sink| sink.index()).collect(),
        });
        let nodes = self.nodes.iter().map(|node| OutlineNode {
            name: node.name.to_string(),
            part: node.part,
            in_link: node.in_link,
            kind: node.rule().kind(),
            detail: node.rule().label(),
            inputs: node.inputs.iter().map(|input| input.index()).collect(),
            reads: [node.source(), node.weight().actuator, node.priority().actuator]
                .into_iter()
                .flatten()
                .map(ActuatorId::index)
                .collect(),
            writes: node.actuator.filter(|_| node.source().is_none()).map(ActuatorId::index),
            is_delayed: node.delay() > Time::ZERO,
            windows: node.windows.iter().collect(),
            is_certain: node.is_certain,
        });
        let agents = self.agents.iter().map(AgentPlan::outline).collect();
        Outline { agents, stewards: stewards.collect(), nodes: nodes.collect() }
    }
}

impl AgentPlan {
    fn outline(&self) -> OutlineAgent {
        let kind = self.layout.type_name.split('<').next().and_then(|path| path.rsplit("::").next());
        OutlineAgent { name: self.name.to_string(), type_name: kind.unwrap_or_default(), advances: self.advances() }
    }
}
