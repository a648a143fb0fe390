//! A graph with its names resolved, its channels typed and its demand known. Nothing here changes during a run.
//!
//! Parts are numbered in the order of their names, so the order of declaration affects nothing.

mod agent;
mod approximation;
mod components;
mod cuts;
mod dependencies;
mod direct;
mod feedback;
mod fingerprint;
mod ids;
mod method;
mod node;
mod outline;
mod path;
mod reactor;
mod sampling;
mod steward;
mod system;
mod vertex;

use std::collections::{HashMap, HashSet};

use smol_str::SmolStr;

use crate::agent::{Origin, Role};
use crate::graph::Finding;
use crate::names::suggest;
use crate::steward::{Loops, Resolve};
use crate::time::{Clock, Interval, Time};
use crate::value::Type;

pub(crate) use agent::{AgentPlan, Coupling, Layout, OpenLoop, Positions, Refinement};
pub(crate) use approximation::{Check, InputAccuracy, loose_scale};
pub(crate) use components::Components;
pub(crate) use cuts::{
    PromptInput, cut_cycle, cut_event_loops, cut_instant, delayed_sinks, has_apparent_loop, looped_event_inputs,
    prompt_inputs, reads_late,
};
pub(crate) use dependencies::{Dependencies, Detail};
pub(crate) use direct::{
    BatchPlan, BundlePlan, CentredInput, CentredMember, CentredPlan, DirectPlan, Import, InputCourse,
    InterpolatedOutput, MapPlan, SinglePlan, Slot, Update,
};
pub(crate) use feedback::{Feedback, Member};
pub(crate) use fingerprint::digest;
pub(crate) use ids::{ActuatorId, AgentId, BlockId, NodeId, SystemId};
pub(crate) use method::Method;
pub(crate) use node::{Attribute, NodePlan};
pub use outline::{Outline, OutlineAgent, OutlineNode, OutlineSteward};
pub use path::Loop;
pub(crate) use path::{LoopPath, LoopPlan};
pub(crate) use reactor::{EventLink, Reactor, Turn};
pub(crate) use steward::{Alias, Constant, Demand, StewardPlan};
pub(crate) use system::{Reading, SystemPlan};
pub(crate) use vertex::Vertex;

/// This many of an agent's actuators are found by linear search, and any others by hash.
pub(crate) const SEARCHED: usize = 16;

#[derive(Clone)]
pub(crate) struct Plan {
    pub(crate) clock: Clock,
    /// No cycle is longer.
    pub(crate) longest_cycle: Time,
    pub(crate) agents: Vec<AgentPlan>,
    pub(crate) stewards: Vec<StewardPlan>,
    pub(crate) nodes: Vec<NodePlan>,
    pub(crate) feedbacks: Vec<Feedback>,
    pub(crate) blocks: Vec<DirectPlan>,
    pub(crate) systems: Vec<SystemPlan>,
    /// Each actuator with each system whose equations an outside write to it changes, in order.
    pub(crate) inlined_by: Vec<(ActuatorId, SystemId)>,
    pub(crate) reactors: Vec<Reactor>,
    /// The reactors' turns, level by level. A reaction reaches only later levels, and its own in a loop.
    pub(crate) reaction_order: Vec<Vec<Turn>>,
    /// The links at which a loop is cut, and whose prompt inputs belong to no reactor. When a cycle starts, they pass on the events of
    /// that instant which are known already, so that those are not late.
    pub(crate) start_links: Vec<EventLink>,
    /// The actuators that carry events.
    pub(crate) event_carriers: Vec<ActuatorId>,
    /// The stewards that keep a list of their open writers.
    pub(crate) many_writers: Vec<ActuatorId>,
    pub(crate) recorded: Vec<ActuatorId>,
    /// The actuators that end the run.
    pub(crate) stops: Vec<ActuatorId>,
    /// The times at which a gate opens or closes a loop, and so changes the order.
    pub(crate) phases: Vec<Time>,
    /// How many nodes and stewards have a `memo`.
    pub(crate) memos: usize,
    /// The policy for loops that name none of their own.
    pub(crate) policy: Loops,
    /// Whether every optional output counts as used.
    pub(crate) reads_everything: bool,
    /// See [`Graph::demand_everything`](crate::Graph::demand_everything).
    pub(crate) demands_everything: bool,
    /// See [`Graph::keep_courses`](crate::Graph::keep_courses).
    pub(crate) kept_courses: usize,
    pub(crate) loops: Vec<LoopPlan>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) fingerprint: u64,
    pub(crate) edition: u64,
    /// The actuators that [`find_actuator`](Self::find_actuator) does not find by a short search.
    pub(crate) actuator_names: HashMap<SmolStr, ActuatorId>,
}

impl Plan {
    /// See [`Graph::record_outputs_by_default`](crate::Graph::record_outputs_by_default).
    pub(crate) fn is_result(&self, id: ActuatorId) -> bool {
        let StewardPlan { actuator, settings, .. } = &self.stewards[id];
        self.owner(id).is_some_and(|agent| !agent.is_auxiliary)
            && actuator.role() != Role::Input
            && actuator.is_result()
            && (self.stewards[id].forwards || !matches!(settings.resolve, Some(Resolve::Ask)))
            && !matches!(actuator.ty(), Type::Custom(_) | Type::Pose)
    }

    pub(crate) fn agent_ids(&self) -> impl Iterator<Item = AgentId> + Clone + use<> {
        AgentId::all(self.agents.len())
    }

    pub(crate) fn actuator_ids(&self) -> impl Iterator<Item = ActuatorId> + Clone + use<> {
        ActuatorId::all(self.stewards.len())
    }

    pub(crate) fn node_ids(&self) -> impl Iterator<Item = NodeId> + Clone + use<> {
        NodeId::all(self.nodes.len())
    }

    pub(crate) fn owner(&self, id: ActuatorId) -> Option<&AgentPlan> {
        self.stewards[id].agent.map(|agent| &self.agents[agent])
    }

    /// The policy for the loop that a node reads in, if it does.
    pub(crate) fn policy_of(&self, id: NodeId) -> Loops {
        self.nodes[id].looping.policy.unwrap_or(self.policy)
    }

    pub(crate) fn phase(&self, time: Time) -> usize {
        self.phases.partition_point(|&start| start <= time)
    }

    /// The time from the start of one phase to the end of another.
    pub(crate) fn span(&self, first: usize, last: usize) -> Interval {
        let run = self.clock.span();
        let start = first.checked_sub(1).map_or(run.start(), |before| self.phases[before]);
        Interval::new(start, self.phases.get(last).copied().unwrap_or(run.end()))
    }

    pub(crate) fn find_agent(&self, name: &str) -> Option<AgentId> {
        self.agents.binary_search_by(|agent| agent.name.as_str().cmp(name)).ok().map(AgentId::new)
    }

    pub(crate) fn find_actuator(&self, name: &str) -> Option<ActuatorId> {
        let search = || {
            let (agent, own) = name.split_once('.')?;
            let mut first = self.agents[self.find_agent(agent)?].actuators().take(SEARCHED);
            first.find(|&id| self.stewards[id].actuator.name() == own)
        };
        search().or_else(|| self.actuator_names.get(name).copied())
    }

    /// Why `name` is not an actuator, and what was probably meant.
    pub(crate) fn unknown_actuator(&self, name: &str) -> Finding {
        let (owner, own) = name.split_once('.').unwrap_or((name, ""));
        let Some(agent) = self.find_agent(owner) else {
            let attributes =
                self.stewards.iter().filter(|steward| steward.owner().is_none()).map(|steward| &*steward.name);
            let siblings = attributes.clone().filter(|attribute| attribute.split('.').next() == Some(owner));
            if siblings.clone().next().is_some() {
                return Finding::error(format_args!("there is no actuator `{name}`"))
                    .with_help(suggest(name, siblings));
            }
            let owners = self.agents.iter().map(|agent| agent.name.as_str());
            let owners = owners.chain(attributes.filter_map(|attribute| attribute.strip_suffix(".weight")));
            return Finding::error(format_args!("there is no agent `{owner}`")).with_help(suggest(owner, owners));
        };
        let offered = self.agents[agent].actuators().map(|id| self.stewards[id].actuator.name());
        let message = match own {
            "" => format!("`{owner}` is an agent, and an actuator is named like `{owner}.NAME`"),
            _ => format!("agent `{owner}` has no actuator `{own}`"),
        };
        Finding::error(message).with_help(suggest(own, offered))
    }

    /// The actuators of the same agent that this one follows or derives from.
    pub(crate) fn followed(&self, id: ActuatorId) -> impl Iterator<Item = ActuatorId> {
        let steward = &self.stewards[id];
        let first = id.index() - steward.owner().map_or(0, |(_, position)| position);
        steward.actuator.follows().iter().map(move |position| ActuatorId::new(first + position))
    }

    /// The weights and priorities that a steward's resolver reads for one sink.
    pub(crate) fn attributes(&self, steward: &StewardPlan, sink: NodeId) -> impl Iterator<Item = ActuatorId> + use<> {
        let sink = &self.nodes[sink];
        let weight = sink.weight().actuator.filter(|_| steward.uses_weight());
        weight.into_iter().chain(sink.priority().actuator.filter(|_| steward.uses_priority()))
    }

    /// The nodes whose tokens reach this one.
    pub(crate) fn feeders(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let (mut waiting, mut seen) = (self.nodes[node].inputs.clone(), HashSet::new());
        std::iter::from_fn(move || {
            let next = std::iter::from_fn(|| waiting.pop()).find(|&node| seen.insert(node))?;
            waiting.extend_from_slice(&self.nodes[next].inputs);
            Some(next)
        })
    }

    /// The actuators whose courses are kept for an observer.
    pub(crate) fn watchable(&self) -> impl Iterator<Item = ActuatorId> {
        let has_numbers = |&id: &ActuatorId| {
            let StewardPlan { actuator, demand, .. } = &self.stewards[id];
            !(demand.is_unused
                || actuator.carries_events()
                || matches!(actuator.ty(), Type::Text | Type::Pose | Type::Custom(_)))
        };
        let mut seen = HashSet::new();
        let all = self.recorded.iter().copied().chain(self.actuator_ids()).filter(has_numbers);
        all.filter(move |&id| seen.insert(id)).take(self.kept_courses)
    }

    /// By actuator: whether its course is read by one of the `chosen` nodes, by what is derived from it, or from outside the graph.
    pub(crate) fn read_by(&self, chosen: impl Fn(NodeId) -> bool) -> Vec<bool> {
        let mut is_read: Vec<_> = self.stewards.iter().map(|steward| steward.demand.needs_course).collect();
        let derived = self
            .actuator_ids()
            .filter(|&id| matches!(self.stewards[id].actuator.origin(), Origin::Derived(_)))
            .flat_map(|id| self.followed(id));
        let sources = self.node_ids().filter(|&id| chosen(id)).filter_map(|id| self.nodes[id].source());
        sources.chain(derived).for_each(|id| is_read[id] = true);
        is_read
    }

    /// By node: whether it is the source of an alias for which `chosen(alias, reading agent)` holds.
    pub(crate) fn alias_nodes(&self, chosen: impl Fn(Alias, &AgentPlan) -> bool) -> Vec<bool> {
        let mut is_chosen = vec![false; self.nodes.len()];
        for (alias, agent) in self.stewards.iter().filter_map(|steward| steward.demand.alias.zip(steward.agent)) {
            is_chosen[alias.node] = chosen(alias, &self.agents[agent]);
        }
        is_chosen
    }

    /// Whether a node is known to be closed at some time of the run, and has no work then.
    pub(crate) fn can_close(&self, id: NodeId) -> bool {
        let node = &self.nodes[id];
        node.feedback.is_none() && node.recall().is_none() && !node.windows.cover(self.clock.span())
    }

    /// The actuators that get a value at a settled instant.
    pub(crate) fn settled(&self) -> impl Iterator<Item = ActuatorId> {
        self.actuator_ids().filter(|&id| !self.stewards[id].is_on_demand())
    }
}
