//! A graph with its names resolved, its channels typed and its order compiled. Nothing here changes during a run.
//!
//! Parts are numbered in the order of their names, which is why the order of declaration leaves no trace.

mod agent;
mod channels;
mod conflicts;
mod cuts;
mod dependencies;
mod feedback;
mod fingerprint;
mod held;
mod ids;
mod lags;
mod links;
mod loops;
mod moves;
mod node;
mod outline;
mod resting;
mod rota;
mod schedule;
mod scope;
mod settings;
mod settling;
mod signals;
mod steward;
mod subset;
mod tangle;
mod task;
mod unused;
mod way;
mod wires;
mod wiring;

use std::collections::{HashMap, HashSet};

use smol_str::SmolStr;

use crate::agent::{Body, Origin, Pace};
use crate::graph::{BuildError, Finding, Graph, Loops, Severity};
use crate::names::suggest;
use crate::steward::Resolve;
use crate::storage::Pool;
use crate::time::{Clock, Time};
pub(crate) use agent::AgentPlan;
use agent::{Layout, Positions};
pub(crate) use dependencies::Vertex;
pub(crate) use feedback::Feedback;
pub(crate) use fingerprint::digest;
pub(crate) use ids::{ActuatorId, AgentId, NodeId};
pub use loops::Loop;
pub(crate) use moves::{Move, Seat};
use node::Function;
pub(crate) use node::{Flow, Knob, NodePlan};
pub use outline::{Outline, OutlineAgent, OutlineNode, OutlineSteward};
pub(crate) use rota::{Concern, Rota, Work};
pub(crate) use schedule::Schedule;
pub(crate) use scope::{Committer, Scope};
pub(crate) use settling::{Hold, Knot, Settling};
use steward::Duties;
pub(crate) use steward::{Steward, Wire};
pub use subset::Subset;
pub(crate) use tangle::{Check, Guess, Tangle, Tap};
pub(crate) use task::{Chore, Stage, Task};

pub(crate) struct Plan {
    pub(crate) clock: Clock,
    /// No cycle is longer.
    pub(crate) longest_cycle: Time,
    pub(crate) agents: Vec<AgentPlan>,
    pub(crate) stewards: Vec<Steward>,
    pub(crate) nodes: Vec<NodePlan>,
    pub(crate) feedbacks: Vec<Feedback>,
    /// The writers of the stewards that have a `crowd`.
    pub(crate) crowds: Vec<Rota<NodeId>>,
    pub(crate) recorded: Vec<ActuatorId>,
    /// The times at which a gate opens or closes a loop, and so changes the order.
    pub(crate) phases: Vec<Time>,
    /// How many nodes and stewards have a `memo`.
    pub(crate) memos: usize,
    /// Whether anything needs to know of jumps and corners at settled instants.
    pub(crate) watches: bool,
    pub(crate) policy: Loops,
    /// Whether every optional output counts as used.
    reads_everything: bool,
    /// The actuators that end the run.
    pub(crate) stops: Vec<ActuatorId>,
    pub(crate) loops: Vec<loops::Circuit>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) fingerprint: u64,
    pub(crate) edition: u64,
    /// How many nodes there are before the last ones that never fire, and so need no state.
    pub(crate) working: usize,
    /// The actuators that [`find_actuator`](Self::find_actuator) does not find by a short search.
    actuator_names: HashMap<SmolStr, ActuatorId>,
    pools: Pools,
}

/// Whatever changes a part of the plan has it shared again, so that equal parts are never held many times.
#[derive(Default)]
struct Pools {
    layouts: Pool<Layout>,
    duties: Pool<Duties>,
    functions: Pool<Function>,
}

/// An agent with more actuators has them looked up by a hash.
const SEARCHED: usize = 16;

impl Plan {
    /// The plan, and the agents in its order.
    pub(crate) fn compile(graph: Graph) -> Result<(Self, Vec<Box<dyn Body>>), BuildError> {
        let (mut plan, bodies, complete) = wiring::wire(graph);
        channels::infer(&mut plan);
        conflicts::find(&mut plan);
        loops::find(&mut plan);
        if !complete || plan.findings.iter().any(|finding| finding.severity() == Severity::Error) {
            plan.findings.retain(|finding| finding.severity() == Severity::Error);
            return Err(BuildError(plan.findings));
        }
        lags::find(&mut plan);
        held::find(&mut plan);
        unused::find(&mut plan);
        plan.assign_memos();
        plan.sort_actuators();
        wires::find(&mut plan);
        resting::find(&mut plan);
        plan.fingerprint = fingerprint::of(&plan);
        plan.findings.sort_by_key(Finding::severity);
        plan.pools = Pools::default();
        plan.agents.shrink_to_fit();
        plan.stewards.shrink_to_fit();
        plan.nodes.shrink_to_fit();
        Ok((plan, bodies))
    }

    /// Whether loops are solved to a tolerance.
    pub(crate) fn solves(&self) -> bool {
        self.policy.tolerance().is_some()
    }

    /// Whether an actuator's agent takes one step in each cycle or sub-cycle, however long.
    pub(crate) fn steps_with_cycle(&self, id: ActuatorId) -> bool {
        self.stewards[id].owner().is_some_and(|(agent, _)| self.agents[agent].abilities.pace == Pace::Cycle)
    }

    pub(crate) fn find_agent(&self, name: &str) -> Option<AgentId> {
        self.agents.binary_search_by(|agent| agent.name.as_str().cmp(name)).ok().map(AgentId::new)
    }

    pub(crate) fn find_actuator(&self, name: &str) -> Option<ActuatorId> {
        let search = || {
            let (agent, own) = name.split_once('.')?;
            let mut first = self.agents[self.find_agent(agent)?].actuators().take(SEARCHED);
            first.find(|&id| self.stewards[id].actuator.name == own)
        };
        search().or_else(|| self.actuator_names.get(name).copied())
    }

    fn edit_agent(&mut self, id: AgentId, edit: impl FnOnce(&mut Layout)) {
        edit(&mut self.agents[id]);
        self.pools.layouts.share(&mut self.agents[id].layout);
    }

    fn edit_steward(&mut self, id: ActuatorId, edit: impl FnOnce(&mut Duties)) {
        edit(&mut self.stewards[id]);
        self.pools.duties.share(&mut self.stewards[id].duties);
    }

    fn edit_node(&mut self, id: NodeId, edit: impl FnOnce(&mut Function)) {
        edit(&mut self.nodes[id]);
        self.pools.functions.share(&mut self.nodes[id].function);
    }

    /// Why `name` is no actuator, and what was probably meant.
    pub(crate) fn unknown_actuator(&self, name: &str) -> Finding {
        let (owner, own) = name.split_once('.').unwrap_or((name, ""));
        let Some(agent) = self.find_agent(owner) else {
            let knobs = self.stewards.iter().filter(|steward| steward.owner().is_none()).map(|steward| &*steward.name);
            let siblings = knobs.clone().filter(|knob| knob.split('.').next() == Some(owner));
            if siblings.clone().next().is_some() {
                return Finding::error(format_args!("there is no actuator `{name}`")).advise(suggest(name, siblings));
            }
            let owners = self.agents.iter().map(|agent| agent.name.as_str());
            let owners = owners.chain(knobs.filter_map(|knob| knob.strip_suffix(".weight")));
            return Finding::error(format_args!("there is no agent `{owner}`")).advise(suggest(owner, owners));
        };
        let offered = self.agents[agent].actuators().map(|id| self.stewards[id].actuator.name());
        let message = match own {
            "" => format!("`{owner}` is an agent, and an actuator is named like `{owner}.NAME`"),
            _ => format!("agent `{owner}` has no actuator `{own}`"),
        };
        Finding::error(message).advise(suggest(own, offered))
    }

    /// The actuators of the same agent that this one follows or derives from.
    pub(crate) fn followed(&self, id: ActuatorId) -> impl Iterator<Item = ActuatorId> {
        let steward = &self.stewards[id];
        let first = id.index() - steward.owner().map_or(0, |(_, position)| position);
        steward.actuator.follows.iter().map(move |position| ActuatorId::new(first + position))
    }

    /// The weights and priorities that a steward's resolver reads for one sink.
    pub(crate) fn knobs(&self, steward: &Steward, sink: NodeId) -> impl Iterator<Item = ActuatorId> + use<> {
        let (sink, resolve) = (&self.nodes[sink], steward.settings.resolve.as_ref());
        let weight = sink.weight.actuator.filter(|_| resolve.is_some_and(Resolve::uses_weight));
        weight.into_iter().chain(sink.priority.actuator.filter(|_| resolve.is_some_and(Resolve::uses_priority)))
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

    /// By actuator: whether one of the `chosen` nodes reads it, or another actuator is derived from it.
    fn read_by(&self, chosen: impl Fn(NodeId) -> bool) -> Vec<bool> {
        let mut is_read = vec![false; self.stewards.len()];
        let derived = ActuatorId::all(self.stewards.len())
            .filter(|&id| matches!(self.stewards[id].actuator.origin, Origin::Derived(_)))
            .flat_map(|id| self.followed(id));
        let tapped = NodeId::all(self.nodes.len()).filter(|&id| chosen(id)).filter_map(|id| self.nodes[id].tap());
        tapped.chain(derived).for_each(|id| is_read[id] = true);
        is_read
    }

    /// The actuators that get a value at a settled instant.
    fn settled(&self) -> impl Iterator<Item = ActuatorId> {
        ActuatorId::all(self.stewards.len()).filter(|&id| !self.stewards[id].is_on_demand())
    }

    fn sort_actuators(&mut self) {
        for id in AgentId::all(self.agents.len()) {
            let positions = Positions::of(self.agents[id].actuators().map(|id| &self.stewards[id]));
            self.edit_agent(id, |layout| layout.positions = positions);
        }
    }

    /// Courses are computed point by point, so one that is read along two paths is remembered.
    fn assign_memos(&mut self) {
        let mut consumers = vec![0usize; self.nodes.len()];
        let mut is_read = vec![false; self.stewards.len()];
        for node in &self.nodes {
            node.inputs.iter().for_each(|&input| consumers[input] += 1);
            node.tap()
                .into_iter()
                .chain(node.weight.actuator)
                .chain(node.priority.actuator)
                .for_each(|id| is_read[id] = true);
        }
        let mut slots = 0..;
        for (node, consumers) in self.nodes.iter_mut().zip(consumers) {
            if consumers > 1 && node.flow == Flow::Course {
                node.memo = slots.next();
            }
        }
        for (steward, is_read) in self.stewards.iter_mut().zip(is_read) {
            let is_computed = !steward.writers.is_empty() || matches!(steward.actuator.origin, Origin::Derived(_));
            if (is_read && is_computed) || steward.consults() {
                steward.memo = slots.next();
            }
        }
        self.memos = slots.start;
    }
}
