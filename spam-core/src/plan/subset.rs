//! Parts of a graph that can run on their own.

use std::fmt;
use std::sync::{Arc, OnceLock};

use petgraph::graph::DiGraph;
use petgraph::visit::Dfs;

use super::cuts::is_phantom;
use super::dependencies::{Dependencies, Vertex};
use super::{ActuatorId, AgentId, Committer, NodeId, Plan, Rota, Schedule, Scope, Settling};
use crate::time::{Interval, Time};

/// Some agents, all that they can affect, and all that those depend on.
///
/// Such a part can be rewound and run again while the rest stands still: see
/// [`Simulation::replay`](crate::Simulation::replay). Clones are cheap.
#[derive(Clone)]
pub struct Subset(Arc<Inner>);

struct Inner {
    plan: Arc<Plan>,
    /// The agents that were asked for, and the whole graph, whose schedules it takes its own from. None for that itself.
    part: Option<(Vec<AgentId>, Subset)>,
    scope: Scope,
    /// By the first and the last phase that a cycle touches. Most graphs have one phase.
    schedules: Vec<OnceLock<Box<Schedule>>>,
    phantoms: Vec<OnceLock<bool>>,
    /// By the phase, and by whether marks are watched.
    settlings: Vec<[OnceLock<Settling>; 2]>,
    /// Of the whole graph, once a part of it is asked for: what can affect what.
    influence: OnceLock<DiGraph<Vertex, ()>>,
}

impl Subset {
    pub(crate) fn whole(plan: Plan) -> Self {
        Self::new(&Arc::new(plan), None, |_| true)
    }

    /// What is downstream of `roots`, and what is upstream of that. This must be the whole graph.
    pub(crate) fn part(&self, roots: Vec<AgentId>) -> Self {
        let plan = self.plan();
        let graph = self.0.influence.get_or_init(|| Dependencies::ever(plan).graph);
        let (dependencies, mut search) = (Dependencies::of(plan, graph.clone()), Dfs::empty(graph));
        search.stack.extend(roots.iter().map(|&agent| dependencies.index(Vertex::Agent(agent))));
        let inside = dependencies.upstream(std::iter::from_fn(|| search.next(graph)).map(|index| graph[index]));
        Self::new(plan, Some((roots, self.clone())), |vertex| inside[dependencies.index(vertex).index()])
    }

    fn new(plan: &Arc<Plan>, part: Option<(Vec<AgentId>, Self)>, inside: impl Fn(Vertex) -> bool) -> Self {
        let agents = AgentId::all(plan.agents.len()).filter(|&id| inside(Vertex::Agent(id)));
        let scope = Scope {
            committers: Rota::new(plan, agents.clone().filter_map(|id| Committer::of(plan, id))),
            agents: agents.collect(),
            actuators: ActuatorId::all(plan.stewards.len()).filter(|&id| inside(Vertex::Written(id))).collect(),
            nodes: NodeId::all(plan.working).filter(|&id| inside(Vertex::Node(id))).collect(),
        };
        let phases = plan.phases.len() + 1;
        let schedules = (0..phases * phases).map(|_| OnceLock::new()).collect();
        let settlings = (0..phases).map(|_| Default::default()).collect();
        Self(Arc::new(Inner {
            plan: plan.clone(),
            part,
            scope,
            schedules,
            phantoms: vec![OnceLock::new(); phases * phases],
            settlings,
            influence: OnceLock::new(),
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
        self.0.part.as_ref().map(|(roots, _)| roots)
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
        let Inner { plan, part, scope, schedules, settlings, .. } = &*self.0;
        let (first, last) = (plan.phase(cycle.start()), plan.phase(cycle.end() - Time::TICK));
        schedules[first * settlings.len() + last].get_or_init(|| match part {
            Some((_, whole)) => Box::new(whole.schedule(cycle).within(plan, scope)),
            None => Box::new(Schedule::compile(plan, plan.span(first, last))),
        })
    }

    pub(crate) fn settling(&self, time: Time, watches: bool) -> &Settling {
        let Inner { plan, part, scope, settlings, .. } = &*self.0;
        let phase = plan.phase(time);
        settlings[phase][usize::from(watches)].get_or_init(|| match part {
            Some((_, whole)) => whole.settling(time, watches).within(plan, scope),
            None => Settling::compile(plan, plan.span(phase, phase), watches),
        })
    }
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

impl fmt::Debug for Subset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subset").field("agents", &self.0.scope.agents.len()).finish_non_exhaustive()
    }
}
