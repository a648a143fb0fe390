//! The order of a cycle, compiled from the dependencies.

use std::sync::Arc;

use super::coupled::{self, CoupledGroup, ReadMode};
use super::operations::{EndOp, StepOp};
use super::scope::{Scope, blocks_served};
use super::work_list::WorkList;
use crate::node::Payload;
use crate::plan::{ActuatorId, Dependencies, Detail, NodeId, Plan, SystemPlan, Vertex, cut_cycle};
use crate::sorting::SharedSort;
use crate::steward::Deliver;
use crate::time::{Interval, Time};

#[derive(Clone)]
pub(crate) struct Schedule {
    pub(crate) steps: WorkList<StepOp>,
    pub(crate) ends: WorkList<EndOp>,
    pub(crate) groups: Arc<[CoupledGroup]>,
    /// By node.
    pub(crate) read_modes: Arc<[ReadMode]>,
    /// By actuator: whether anything reads its course.
    pub(crate) is_read: Arc<[bool]>,
    /// By system: its members' outputs and states whose courses or marks are read.
    pub(crate) exports: Arc<[Vec<ActuatorId>]>,
    /// By actuator: whether it is written from inside a coupled group.
    pub(crate) is_looped: Arc<[bool]>,
    /// By actuator: whether its steward must find the times at which the writing stops.
    pub(crate) closes: Arc<[bool]>,
    /// How deep a read can recurse.
    pub(crate) depth: usize,
}

impl Schedule {
    /// The whole graph's schedule, for cycles that lie in `span`.
    pub(super) fn compile(detail: Detail<'_>, span: Interval) -> Self {
        let (plan, (dependencies, cut)) = (detail.plan, cut_cycle(detail, span));
        let closes: Arc<[_]> = plan.actuator_ids().map(|id| can_close(plan, id)).collect();
        let is_late = |&id: &NodeId| match &plan.nodes[id] {
            node if !node.is_sink() => node.recall().is_some(),
            sink => {
                if sink.payload == Payload::Events {
                    cut[id]
                } else {
                    !sink.is_instantaneous
                }
            }
        };
        let late: Vec<_> = plan.node_ids().filter(is_late).collect();
        let needed = dependencies.upstream(roots(&dependencies, &late, &closes));
        let is_needed = |vertex| needed[dependencies.index(vertex).index()];

        let coupled::Partition { mut groups, read_modes, depth } = coupled::find(&dependencies, span, cut, &closes);
        let (mut steps, mut solved, idle) = (Vec::new(), Vec::new(), Idle::of(plan));
        let order = in_order(&dependencies, is_needed);
        let first_free_stage = order.iter().map(|it| it.stage + 1).max().unwrap_or(0);
        let mut has_sought_stop = plan.stops.is_empty();
        for Placed { vertex, stage, is_after_stop } in order {
            if is_after_stop && !has_sought_stop {
                has_sought_stop = true;
                steps.push(StepOp::FindStop);
            }
            match (vertex, dependencies.component(vertex), detail.block_of(vertex)) {
                (_, Some(number), _) => {
                    if let Some(group) = groups.remove(&number) {
                        steps.push(StepOp::Coupled(solved.len() as u32));
                        solved.push(CoupledGroup { stage: first_free_stage + 2 * solved.len() as u32, ..group });
                    }
                }
                (.., Some(block)) => steps.push(StepOp::Direct(block)),
                (Vertex::Agent(agent), ..) => steps.push(StepOp::Advance { agent, stage }),
                _ => steps.extend(StepOp::of(plan, vertex).filter(|_| !idle.contains(vertex))),
            }
        }
        steps.extend((!has_sought_stop).then_some(StepOp::FindStop));

        let (sinks, recalling): (Vec<_>, Vec<_>) = late.into_iter().partition(|&id| plan.nodes[id].is_sink());
        let keeps = |&id: &ActuatorId| closes[id] && plan.stewards[id].keeps();
        let ends = (sinks.into_iter().map(EndOp::LateSink))
            .chain(plan.actuator_ids().filter(keeps).map(EndOp::Keep))
            .chain(recalling.into_iter().map(EndOp::Record))
            .chain(plan.actuator_ids().filter(|&id| plan.stewards[id].looping.keeps_previous).map(EndOp::Previous))
            .chain(plan.event_carriers.iter().copied().map(EndOp::Count));
        let is_read = |id: ActuatorId| {
            plan.stewards[id].demand.needs_course
                || (is_needed(Vertex::Known(id)) && !plan.stewards[id].shows_committed())
        };
        let exports = |system: &SystemPlan| {
            let own = system.members.iter().flat_map(|&member| plan.agents[member].tracked());
            own.filter(|&id| plan.stewards[id].is_integrated && (is_read(id) || plan.stewards[id].demand.needs_marks))
                .collect()
        };
        Self {
            exports: plan.systems.iter().map(exports).collect(),
            steps: WorkList::new(plan, steps),
            ends: WorkList::new(plan, ends),
            groups: solved.into(),
            read_modes: read_modes.into(),
            is_read: plan.actuator_ids().map(is_read).collect(),
            is_looped: plan.actuator_ids().map(|id| dependencies.component(Vertex::Written(id)).is_some()).collect(),
            closes,
            depth,
        }
    }

    /// This schedule, restricted to a subset. A subset holds all that it depends on, so each coupled group is wholly in
    /// or out.
    pub(super) fn within(&self, plan: &Plan, scope: &Scope) -> Self {
        let is_inside = |op| match op {
            StepOp::Direct(block) => scope.has_block(block).is_some(),
            _ => self.vertex_of(op).is_some_and(|vertex| scope.contains(vertex)),
        };
        let has_stop = plan.stops.iter().all(|&id| scope.contains(Vertex::Known(id)));
        Self {
            steps: self.steps.filter(plan, |op| is_inside(op) || (has_stop && matches!(op, StepOp::FindStop))),
            ends: self.ends.filter(plan, |op| scope.contains(op.vertex())),
            ..self.clone()
        }
    }

    /// The operations of an unmerged schedule, by the direct block that they stand in for.
    pub(super) fn by_block(&self, plan: &Plan) -> Vec<Vec<StepOp>> {
        let mut lists = vec![Vec::new(); plan.blocks.len()];
        for &op in self.steps.items() {
            self.vertex_of(op)
                .into_iter()
                .flat_map(|vertex| blocks_served(plan, vertex))
                .for_each(|block| lists[block].push(op));
        }
        lists
    }

    fn vertex_of(&self, op: StepOp) -> Option<Vertex> {
        if let StepOp::Coupled(index) = op { self.groups[index as usize].ops[0].vertex() } else { op.vertex() }
    }
}

/// The vertices that must run in a cycle even if nothing reads them. Values that are read only when settled need no
/// course.
fn roots<'a>(
    dependencies: &'a Dependencies<'_>,
    late: &'a [NodeId],
    closes: &'a [bool],
) -> impl Iterator<Item = Vertex> + 'a {
    let plan = dependencies.plan;
    let is_consumed =
        |&id: &ActuatorId| plan.stewards[id].actuator.carries_events() || plan.stewards[id].demand.needs_course;
    // A delay's history is copied from its source, whether or not it has fired.
    let is_delay = |node: NodeId| plan.nodes[node].recall().is_some_and(|recall| recall.delay > Time::ZERO);
    let looped =
        dependencies.graph.node_weights().zip(dependencies.components()).filter(|(_, number)| number.is_some());
    (plan.agent_ids().filter(|&agent| plan.agents[agent].advances()).map(Vertex::Agent))
        .chain(plan.actuator_ids().filter(|&id| closes[id]).map(Vertex::Written))
        .chain(
            plan.node_ids()
                .filter(|&node| plan.nodes[node].rule().is_dynamic())
                .chain(late.iter().copied().filter(move |&node| !is_delay(node)))
                .map(Vertex::Node),
        )
        .chain(
            plan.actuator_ids()
                .filter(is_consumed)
                .chain(late.iter().filter_map(|&node| plan.nodes[node].source()))
                .map(Vertex::Known),
        )
        .chain(looped.map(|(&vertex, _)| vertex))
}

struct Placed {
    vertex: Vertex,
    /// The length of the longest chain of agents upstream of it.
    stage: u32,
    /// Whether no stop condition depends on it.
    is_after_stop: bool,
}

/// The `needed` vertices in an order of firing, with the agents of each stage together.
fn in_order(dependencies: &Dependencies<'_>, needed: impl Fn(Vertex) -> bool) -> Vec<Placed> {
    let before_stop = dependencies.before_stop();
    let ranked = dependencies.ranked(|from, _| usize::from(matches!(from, Vertex::Agent(_))));
    let place = |(stage, vertex)| Placed {
        vertex,
        stage: stage as u32,
        is_after_stop: !before_stop[dependencies.index(vertex).index()],
    };
    let mut order: Vec<_> = ranked.into_iter().filter(|&(_, vertex)| needed(vertex)).map(place).collect();
    order.shared_sort_by_key(|&Placed { vertex, stage, is_after_stop }| match vertex {
        Vertex::Agent(agent) if dependencies.component(vertex).is_none() => (is_after_stop, stage, Some(agent)),
        _ => (is_after_stop, stage, None),
    });
    order
}

/// Whether the last write before a gap matters to this steward, and there can be a gap.
fn can_close(plan: &Plan, id: ActuatorId) -> bool {
    let steward = &plan.stewards[id];
    let unbroken = |&sink: &NodeId| {
        let sink = &plan.nodes[sink];
        sink.is_instantaneous && sink.is_certain && sink.windows.cover(plan.clock.span())
    };
    let can_fade =
        |&sink: &NodeId| plan.nodes[sink].weight().actuator.is_some() || plan.nodes[sink].weight().first <= 0.0;
    let has_gaps = (steward.blends() && steward.writers.iter().any(can_fade)) || !steward.writers.iter().any(unbroken);
    !steward.writers.is_empty() && has_gaps && (steward.keeps() || steward.settings.deliver == Deliver::Last)
}

/// The vertices that have no work in a cycle, because of constants and aliases.
pub(super) struct Idle<'a> {
    plan: &'a Plan,
    /// By node: whether it is the source of a constant or an alias.
    sources: Vec<bool>,
    /// By actuator: whether it has a reader other than an alias that reads its track.
    is_published: Vec<bool>,
}

impl<'a> Idle<'a> {
    pub(super) fn of(plan: &'a Plan) -> Self {
        let (mut sources, has_track) = (plan.alias_nodes(|_, _| true), plan.alias_nodes(|alias, _| alias.has_track));
        plan.stewards
            .iter()
            .filter_map(|steward| steward.demand.constant?.source)
            .for_each(|source| sources[source] = true);
        Self { plan, sources, is_published: plan.read_by(|node| !has_track[node]) }
    }

    pub(super) fn contains(&self, vertex: Vertex) -> bool {
        let stewards = &self.plan.stewards;
        match vertex {
            Vertex::Node(id) => self.sources[id.index()],
            Vertex::Written(id) => stewards[id].demand.constant.is_some() || stewards[id].demand.alias.is_some(),
            Vertex::Known(id) => stewards[id].is_plain_track() && !self.is_published[id.index()],
            Vertex::Agent(_) => false,
        }
    }
}
