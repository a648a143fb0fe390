//! Parts of a graph that can run on their own.

use std::fmt;
use std::sync::{Arc, OnceLock};

use petgraph::graph::{DiGraph, Edge};
use petgraph::visit::Dfs;

use super::operations::{OutputOp, StepOp};
use super::schedule::Schedule;
use super::scope::Scope;
use super::settling::Settling;
use super::work_list::WorkList;
use crate::plan::{AgentId, BlockId, Dependencies, Detail, NodeId, Plan, Vertex, has_apparent_loop};
use crate::time::{Interval, Time};

/// Some agents, all that they can affect, and all that those depend on.
///
/// Such a part can be rewound and run again while the rest stands still: see
/// [`Simulation::replay`](crate::Simulation::replay). Clones are cheap.
#[derive(Clone)]
pub struct Subset(Arc<Inner>);

struct Inner {
    plan: Arc<Plan>,
    /// `None` for the whole graph.
    part: Option<Embedding>,
    scope: Scope,
    /// By the first and the last phase that a cycle touches. Most graphs have one phase.
    schedules: Vec<Forms<Schedule, StepOp>>,
    apparent_loops: Vec<OnceLock<bool>>,
    /// By the phase.
    settlings: Vec<Forms<Settling, OutputOp>>,
    /// For the run's start.
    first_settling: OnceLock<Box<Settling>>,
    /// The writers of each steward that has [many](Plan::many_writers).
    writers: Vec<WorkList<NodeId>>,
    /// What can affect what. Only the whole graph has it, computed when a subset is first asked for.
    influence: OnceLock<DiGraph<Vertex, ()>>,
}

/// An order in two forms: `merged` has each direct block as one operation, and `unmerged` is the fallback with no
/// direct blocks.
struct Forms<T, Op> {
    merged: OnceLock<Box<T>>,
    unmerged: OnceLock<Box<Unmerged<T, Op>>>,
}

/// How a proper subset lies in its graph.
struct Embedding {
    /// The agents that were asked for.
    roots: Vec<AgentId>,
    /// It takes its schedules from those of the whole graph.
    whole: Subset,
    /// Whether anything outside depends on a part of it, which can only be upstream of the roots.
    has_outer_readers: bool,
}

struct Unmerged<T, Op> {
    order: T,
    by_block: Vec<Vec<Op>>,
}

impl<T, Op> Default for Forms<T, Op> {
    fn default() -> Self {
        Self { merged: OnceLock::new(), unmerged: OnceLock::new() }
    }
}

impl Subset {
    pub(crate) fn whole(plan: Plan) -> Self {
        Self::new(&Arc::new(plan), None, |_| true)
    }

    /// The subset of all that is downstream of `roots`, and all that is upstream of that. `self` must be the whole
    /// graph.
    pub(crate) fn part(&self, roots: Vec<AgentId>) -> Self {
        let plan = self.plan();
        let graph = self.0.influence.get_or_init(|| Dependencies::ever(plan).graph);
        let (dependencies, mut search) = (Dependencies::of_influence(plan, graph.clone()), Dfs::empty(graph));
        search.stack.extend(roots.iter().map(|&agent| dependencies.index(Vertex::Agent(agent))));
        let inside = dependencies.upstream(std::iter::from_fn(|| search.next(graph)).map(|index| graph[index]));
        let is_inside = |vertex| inside[dependencies.index(vertex).index()];
        let can_change = |vertex| !matches!(vertex, Vertex::Node(id) if plan.nodes[id].starts_links());
        let leaves = |edge: &Edge<()>| {
            inside[edge.source().index()] && !inside[edge.target().index()] && can_change(graph[edge.source()])
        };
        let has_outer_readers = graph.raw_edges().iter().any(leaves);
        Self::new(plan, Some(Embedding { roots, whole: self.clone(), has_outer_readers }), is_inside)
    }

    fn new(plan: &Arc<Plan>, part: Option<Embedding>, inside: impl Fn(Vertex) -> bool) -> Self {
        let phases = plan.phases.len() + 1;
        let writers =
            plan.many_writers.iter().map(|&id| WorkList::new(plan, plan.stewards[id].writers.iter().copied()));
        Self(Arc::new(Inner {
            plan: plan.clone(),
            writers: part.as_ref().map_or_else(|| writers.collect(), |part| part.whole.0.writers.clone()),
            part,
            scope: Scope::new(plan, inside),
            schedules: (0..phases * phases).map(|_| Forms::default()).collect(),
            apparent_loops: vec![OnceLock::new(); phases * phases],
            settlings: (0..phases).map(|_| Forms::default()).collect(),
            first_settling: OnceLock::new(),
            influence: OnceLock::new(),
        }))
    }

    /// The names of its agents, in order.
    pub fn agents(&self) -> impl Iterator<Item = &str> {
        self.0.scope.agents.iter().map(|&id| self.0.plan.agents[id].name.as_str())
    }

    /// The indices of its actuators among the simulation's [`actuators`](crate::Simulation::actuators), in order.
    pub fn actuators(&self) -> impl ExactSizeIterator<Item = usize> {
        self.0.scope.actuators.iter().map(|id| id.index())
    }

    /// Whether it has the actuator of that index.
    pub fn has(&self, place: usize) -> bool {
        self.0.scope.actuators.binary_search_by_key(&place, |id| id.index()).is_ok()
    }

    pub(crate) fn plan(&self) -> &Arc<Plan> {
        &self.0.plan
    }

    pub(crate) fn roots(&self) -> Option<&Vec<AgentId>> {
        self.0.part.as_ref().map(|part| &part.roots)
    }

    pub(crate) fn has_outer_readers(&self) -> bool {
        self.0.part.as_ref().is_some_and(|part| part.has_outer_readers)
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.0.scope
    }

    pub(crate) fn writers(&self, list: u32) -> &WorkList<NodeId> {
        &self.0.writers[list as usize]
    }

    /// The part of `cycle` to run first: all of it, unless links that are never open together would then form a loop.
    pub(crate) fn first_part(&self, cycle: Interval) -> Interval {
        let (plan, (first, last, index)) = (self.plan(), self.phases(cycle));
        let is_cut =
            first != last && *self.0.apparent_loops[index].get_or_init(|| has_apparent_loop(plan, first, last));
        if is_cut { Interval::new(cycle.start(), plan.phases[first]) } else { cycle }
    }

    #[inline]
    pub(crate) fn schedule(&self, cycle: Interval) -> &Schedule {
        let (Inner { plan, part, scope, schedules, .. }, (first, last, index)) = (&*self.0, self.phases(cycle));
        schedules[index].merged.get_or_init(|| match part {
            Some(Embedding { whole, .. }) => Box::new(whole.schedule(cycle).within(plan, scope)),
            None => Box::new(Schedule::compile(Detail::merged(plan), plan.span(first, last))),
        })
    }

    /// The operations that take a direct block's members through `cycle` one by one, and the schedule that they belong to.
    pub(crate) fn general_steps(&self, cycle: Interval, block: BlockId) -> (&Schedule, &[StepOp]) {
        let (Inner { plan, part, scope, schedules, .. }, (first, last, index)) = (&*self.0, self.phases(cycle));
        let unmerged = schedules[index].unmerged.get_or_init(|| {
            let order = match part {
                Some(Embedding { whole, .. }) => whole.general_steps(cycle, block).0.within(plan, scope),
                None => Schedule::compile((&**plan).into(), plan.span(first, last)),
            };
            Box::new(Unmerged { by_block: order.by_block(plan), order })
        });
        (&unmerged.order, &unmerged.by_block[block])
    }

    pub(crate) fn settling(&self, time: Time) -> &Settling {
        let Inner { plan, part, scope, settlings, first_settling, .. } = &*self.0;
        let (phase, is_first) = (plan.phase(time), time == plan.clock.start());
        if is_first { first_settling } else { &settlings[phase].merged }.get_or_init(|| match part {
            Some(Embedding { whole, .. }) => Box::new(whole.settling(time).within(plan, scope)),
            None => Box::new(Settling::compile(
                Detail { merges_blocks: !is_first, ..Detail::merged(plan) },
                plan.span(phase, phase),
                is_first,
            )),
        })
    }

    /// Likewise, the operations that settle a direct block's members one by one.
    pub(crate) fn general_outputs(&self, time: Time, block: BlockId) -> (&Settling, &[OutputOp]) {
        let Inner { plan, part, scope, settlings, .. } = &*self.0;
        let phase = plan.phase(time);
        let unmerged = settlings[phase].unmerged.get_or_init(|| {
            let order = match part {
                Some(Embedding { whole, .. }) => whole.general_outputs(time, block).0.within(plan, scope),
                None => Settling::compile((&**plan).into(), plan.span(phase, phase), false),
            };
            Box::new(Unmerged { by_block: order.by_block(plan), order })
        });
        (&unmerged.order, &unmerged.by_block[block])
    }

    /// The first and the last phase that a cycle touches, and the index of that pair.
    #[inline]
    fn phases(&self, cycle: Interval) -> (usize, usize, usize) {
        if self.plan().phases.is_empty() {
            return (0, 0, 0);
        }
        let (first, last) = (self.plan().phase(cycle.start()), self.plan().phase(cycle.end() - Time::TICK));
        (first, last, first * self.0.settlings.len() + last)
    }
}

impl fmt::Debug for Subset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subset").field("agents", &self.0.scope.agents.len()).finish_non_exhaustive()
    }
}
