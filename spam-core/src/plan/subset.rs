//! Parts of a graph that can run on their own.

use std::sync::{Arc, OnceLock};

use petgraph::visit::Dfs;

use super::cuts::is_phantom;
use super::dependencies::{Dependencies, Vertex};
use super::{ActuatorId, AgentId, AgentPlan, NodeId, Plan, Schedule, Scope, Settling};
use crate::agent::Hook;
use crate::time::{Interval, Time};

/// Some agents, all that they can affect, and all that those depend on.
///
/// Such a part can be rewound and run again while the rest stands still: see
/// [`Simulation::replay`](crate::Simulation::replay). Clones are cheap.
#[derive(Clone)]
pub struct Subset(Arc<Inner>);

struct Inner {
    plan: Arc<Plan>,
    /// The agents that were asked for; none for the whole graph.
    roots: Option<Vec<AgentId>>,
    scope: Scope,
    /// By the first and the last phase that a cycle touches. Most graphs have one phase.
    schedules: Vec<OnceLock<Box<Schedule>>>,
    phantoms: Vec<OnceLock<bool>>,
    settlings: Vec<OnceLock<Settling>>,
}

impl Subset {
    pub(crate) fn new(plan: &Arc<Plan>, roots: Option<Vec<AgentId>>) -> Self {
        let reach = roots.as_ref().map(|roots| reach(plan, roots));
        let inside =
            |vertex| reach.as_ref().is_none_or(|(dependencies, inside)| inside[dependencies.index(vertex).index()]);
        let agents = AgentId::all(plan.agents.len()).filter(|&id| inside(Vertex::Agent(id)));
        let commits = |agent: &AgentPlan| {
            let sends = |&position: &usize| plan.stewards[agent.actuator(position)].actuator.events;
            agent.abilities.has(Hook::Commit) || !agent.advances() || agent.positions.tracked.iter().any(sends)
        };
        let scope = Scope {
            committers: agents.clone().filter(|&id| commits(&plan.agents[id])).collect(),
            agents: agents.collect(),
            actuators: ActuatorId::all(plan.stewards.len()).filter(|&id| inside(Vertex::Written(id))).collect(),
            nodes: NodeId::all(plan.nodes.len()).filter(|&id| inside(Vertex::Node(id))).collect(),
        };
        let phases = plan.phases.len() + 1;
        let schedules = (0..phases * phases).map(|_| OnceLock::new()).collect();
        let settlings = (0..phases).map(|_| OnceLock::new()).collect();
        Self(Arc::new(Inner {
            plan: plan.clone(),
            roots,
            scope,
            schedules,
            phantoms: vec![OnceLock::new(); phases * phases],
            settlings,
        }))
    }

    /// The names of its agents, in order.
    pub fn agents(&self) -> impl Iterator<Item = &str> {
        self.0.scope.agents.iter().map(|&id| self.0.plan.agents[id].name.as_str())
    }

    /// The places of its actuators among the simulation's [`actuators`](crate::Simulation::actuators), in order.
    pub fn actuators(&self) -> impl ExactSizeIterator<Item = usize> {
        self.0.scope.actuators.iter().map(|id| id.index())
    }

    /// Whether the actuator at that place is one of them.
    pub fn has(&self, place: usize) -> bool {
        self.0.scope.actuators.binary_search_by_key(&place, |id| id.index()).is_ok()
    }

    pub(crate) fn plan(&self) -> &Arc<Plan> {
        &self.0.plan
    }

    pub(crate) fn roots(&self) -> Option<&Vec<AgentId>> {
        self.0.roots.as_ref()
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.0.scope
    }

    /// How much of `cycle` can be run at one go: all of it, unless that would make a loop where there is none.
    pub(crate) fn first_part(&self, cycle: Interval) -> Interval {
        let Inner { plan, phantoms, settlings, .. } = &*self.0;
        let (first, last) = (plan.phase(cycle.start()), plan.phase(cycle.end() - Time::TICK));
        let is_cut =
            first != last && *phantoms[first * settlings.len() + last].get_or_init(|| is_phantom(plan, first, last));
        if is_cut { Interval::new(cycle.start(), plan.phases[first]) } else { cycle }
    }

    pub(crate) fn schedule(&self, cycle: Interval) -> &Schedule {
        let Inner { plan, scope, schedules, settlings, .. } = &*self.0;
        let (first, last) = (plan.phase(cycle.start()), plan.phase(cycle.end() - Time::TICK));
        schedules[first * settlings.len() + last]
            .get_or_init(|| Box::new(Schedule::compile(plan, plan.span(first, last), scope)))
    }

    pub(crate) fn settling(&self, time: Time) -> &Settling {
        let Inner { plan, scope, settlings, .. } = &*self.0;
        let phase = plan.phase(time);
        settlings[phase].get_or_init(|| Settling::compile(plan, plan.span(phase, phase), scope))
    }
}

/// What is downstream of `roots`, and what is upstream of that.
fn reach<'a>(plan: &'a Plan, roots: &[AgentId]) -> (Dependencies<'a>, Vec<bool>) {
    let dependencies = Dependencies::ever(plan);
    let graph = &dependencies.graph;
    let mut search = Dfs::empty(graph);
    search.stack.extend(roots.iter().map(|&agent| dependencies.index(Vertex::Agent(agent))));
    let inside = dependencies.upstream(std::iter::from_fn(|| search.next(graph)).map(|index| graph[index]));
    (dependencies, inside)
}

impl Plan {
    pub(super) fn phase(&self, time: Time) -> usize {
        self.phases.partition_point(|&start| start <= time)
    }

    /// The time from the start of one phase to the end of another.
    pub(super) fn span(&self, first: usize, last: usize) -> Interval {
        let run = self.clock.span();
        let start = first.checked_sub(1).map_or(run.start(), |before| self.phases[before]);
        Interval::new(start, self.phases.get(last).copied().unwrap_or(run.end()))
    }
}
