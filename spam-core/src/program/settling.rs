//! The order in which values flow at a settled instant.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::operations::OutputOp;
use super::schedule::Idle;
use super::scope::{Scope, blocks_served};
use super::work_list::WorkList;
use crate::plan::{
    ActuatorId, AgentId, Dependencies, Detail, Method, NodeId, Plan, SystemId, Vertex, cut_instant, reads_late,
};
use crate::sorting::SharedSort;
use crate::time::{Interval, Time};

pub(crate) struct Settling {
    /// Upstream first. They go before the rest.
    pub(crate) constants: Vec<ConstantOp>,
    pub(crate) ops: WorkList<OutputOp>,
    pub(crate) loops: Arc<[AlgebraicLoop]>,
    /// The actuators that keep a history.
    pub(crate) remembered: Vec<ActuatorId>,
    /// By node: whether it is a source that cuts an algebraic loop, and so reads its steward's previous value.
    pub(crate) cut: Arc<[bool]>,
}

/// Settles an actuator that is constant in each cycle.
#[derive(Clone, Copy)]
pub(crate) struct ConstantOp {
    pub(crate) id: ActuatorId,
    /// What a link copies to it.
    pub(crate) from: Option<ActuatorId>,
}

/// Algebraic loops that cross each other, and are solved together.
pub(crate) struct AlgebraicLoop {
    pub(crate) name: Arc<str>,
    pub(crate) method: Method,
    pub(crate) ops: Vec<OutputOp>,
    /// The actuators whose previous values are the unknowns.
    pub(crate) unknowns: Vec<ActuatorId>,
    /// At the start only: further unknowns, whose first values a delay in the loop passes on.
    pub(crate) delayed: Vec<ActuatorId>,
}

impl AlgebraicLoop {
    pub(crate) fn all_unknowns(&self) -> impl Iterator<Item = ActuatorId> {
        self.unknowns.iter().chain(&self.delayed).copied()
    }
}

impl Settling {
    /// The whole graph's order for the instants in `span`, or for the run's first instant if `is_first`.
    pub(super) fn compile(detail: Detail<'_>, span: Interval, is_first: bool) -> Self {
        let (plan, (acyclic, cut)) = (detail.plan, cut_instant(detail, span));
        let (mut flow, loops) = flow(&acyclic, span, &cut, is_first);
        // A system that waits for nothing, and whose marks nobody needs, is done at its first evaluation.
        let is_done_at_once = |id: SystemId| {
            let mut own = plan.systems[id].members.iter().flat_map(|&member| plan.agents[member].tracked());
            plan.systems[id].imports.is_empty() && !own.any(|id| plan.stewards[id].demand.needs_marks)
        };
        for op in &mut flow {
            if let OutputOp::Preview(id) = *op
                && is_done_at_once(id)
            {
                *op = OutputOp::System(id);
            }
        }
        // Links that need no nodes need no starter.
        let is_starter = |op: &OutputOp| matches!(*op, OutputOp::Node(id) if plan.nodes[id].starts_links());
        if loops.is_empty() && flow.iter().all(|op| is_starter(op) || !matches!(op, OutputOp::Node(_))) {
            flow.retain(|op| !is_starter(op));
        }
        let finished = SystemId::all(plan.systems.len()).filter(|&id| !is_done_at_once(id));
        let (mut constants, varying): (Vec<ActuatorId>, Vec<_>) =
            plan.settled().partition(|&id| plan.stewards[id].demand.constant.is_some());
        constants.shared_sort_by_key(|&id| plan.stewards[id].demand.constant.map(|constant| constant.depth));
        let is_reloaded = |&id: &ActuatorId| {
            let actuator = &plan.stewards[id].actuator;
            actuator.is_loaded() && !actuator.is_optional() && plan.owner(id).is_some_and(|it| it.loads_between_steps())
        };
        let is_own = |op: &OutputOp| op.vertex(plan).is_none_or(|vertex| detail.block_of(vertex).is_none());
        let ops = (constants.iter().copied().filter(is_reloaded).map(OutputOp::Reload))
            .chain(flow)
            .chain(finished.map(OutputOp::System))
            .chain(plan.agent_ids().filter(|&id| plan.agents[id].settles()).map(OutputOp::Refresh))
            .chain(
                varying
                    .iter()
                    .copied()
                    .filter(|&id| plan.stewards[id].is_taken() && !plan.stewards[id].is_integrated)
                    .map(OutputOp::Retire),
            )
            .chain(varying.iter().copied().filter(|&id| plan.stewards[id].demand.needs_marks).map(OutputOp::Mark));
        let source = |id: ActuatorId| Some(plan.nodes[plan.stewards[id].demand.constant?.source?].read());
        Self {
            ops: WorkList::new(plan, ops.filter(is_own)),
            constants: constants.into_iter().map(|id| ConstantOp { id, from: source(id) }).collect(),
            loops: loops.into(),
            remembered: plan.settled().filter(|&id| plan.stewards[id].looping.history > 0).collect(),
            cut: cut.into(),
        }
    }

    /// This order, restricted to a subset.
    pub(super) fn within(&self, plan: &Plan, scope: &Scope) -> Self {
        let is_inside = |op: OutputOp| match op {
            OutputOp::Algebraic(index) => {
                self.loops[index as usize].ops[0].vertex(plan).is_some_and(|it| scope.contains(it))
            }
            OutputOp::Direct(block) => scope.has_block(block).is_some(),
            _ => op.vertex(plan).is_some_and(|vertex| scope.contains(vertex)),
        };
        Self {
            constants: self.constants.iter().copied().filter(|op| scope.contains(Vertex::Known(op.id))).collect(),
            ops: self.ops.filter(plan, is_inside),
            loops: self.loops.clone(),
            remembered: self.remembered.iter().copied().filter(|&id| scope.contains(Vertex::Known(id))).collect(),
            cut: self.cut.clone(),
        }
    }

    /// The operations of an unmerged settling, by direct block. An export's `Retire` and `Mark` stay with the merged
    /// settling.
    pub(super) fn by_block(&self, plan: &Plan) -> Vec<Vec<OutputOp>> {
        let mut lists = vec![Vec::new(); plan.blocks.len()];
        for &op in self.ops.items() {
            if !matches!(op, OutputOp::Retire(id) | OutputOp::Mark(id) if plan.stewards[id].demand.slot.is_none()) {
                op.vertex(plan)
                    .into_iter()
                    .flat_map(|vertex| blocks_served(plan, vertex))
                    .for_each(|block| lists[block].push(op));
            }
        }
        lists
    }
}

/// The operations along the links, and the algebraic loops among them. `acyclic` is the dependencies without the `cut`
/// reads.
fn flow(
    acyclic: &Dependencies<'_>,
    span: Interval,
    cut: &[bool],
    is_first: bool,
) -> (Vec<OutputOp>, Vec<AlgebraicLoop>) {
    let (detail, plan, idle) = (acyclic.detail, acyclic.plan, Idle::of(acyclic.plan));
    // An unused proxy has no value to keep up, but the outside may write it.
    let valued = plan.actuator_ids().filter(|&id| !plan.stewards[id].actuator.carries_events()).filter_map(|id| {
        match &plan.stewards[id] {
            steward if steward.is_on_demand() => steward.actuator.is_proxy().then_some(Vertex::Written(id)),
            _ => Some(Vertex::Known(id)),
        }
    });
    let recalling = plan.node_ids().filter(|&node| plan.nodes[node].recall().is_some()).map(Vertex::Node);
    let blocks = plan.blocks.iter().map(|block| Vertex::Agent(block.members[0]));
    let systems =
        plan.systems.iter().flat_map(|system| system.imports.iter().copied().chain([Vertex::Agent(system.members[0])]));
    let states = plan.actuator_ids().filter(|&id| plan.stewards[id].is_integrated).map(Vertex::Written);
    let needed = acyclic.upstream(valued.chain(recalling).chain(blocks).chain(systems).chain(states));
    let op = |vertex| match (detail.block_of(vertex), vertex) {
        (Some(block), _) => Some(OutputOp::Direct(block)),
        (_, Vertex::Node(_)) if idle.contains(vertex) => None,
        _ => OutputOp::of(plan, vertex).filter(|_| needed[acyclic.index(vertex).index()]),
    };

    // Before the start a delay gives its source's first value, so at the start it does not break an algebraic loop.
    let is_first_value = |node: NodeId| {
        is_first && plan.nodes[node].delay() > Time::ZERO && !plan.stewards[plan.nodes[node].read()].shows_committed()
    };
    // A long delay is in no loop of a cycle, so only its source's steward can name a policy for it.
    let named = |node: NodeId| plan.stewards[plan.nodes[node].read()].settings.loops;
    let is_solved = |node: NodeId| match cut[node] && reads_late(plan, node) {
        true => is_first_value(node) && named(node).unwrap_or(plan.policy_of(node)).solves(),
        false => cut[node] && plan.policy_of(node).solves(),
    };
    let lagging: Vec<_> = plan.node_ids().map(|node| cut[node] && !is_solved(node)).collect();
    let rebuilt = (is_first || lagging != cut).then(|| Dependencies::at_instant(detail, span, &lagging));
    let whole = rebuilt.as_ref().unwrap_or(acyclic);

    let mut loops = BTreeMap::new();
    for (source, number) in plan
        .node_ids()
        .filter(|&node| is_solved(node))
        .filter_map(|node| Some((node, whole.component(Vertex::Node(node))?)))
    {
        let (policy, read) = (plan.policy_of(source), plan.nodes[source].read());
        let found = loops.entry(number).or_insert_with(|| {
            let path = whole.shortest_loop(source);
            let method = Method::choose(policy, path.actuators.iter().filter_map(|&id| plan.owner(id)));
            AlgebraicLoop {
                name: path.to_string().into(),
                method,
                ops: Vec::new(),
                unknowns: Vec::new(),
                delayed: Vec::new(),
            }
        });
        if is_first_value(source) { &mut found.delayed } else { &mut found.unknowns }.push(read);
    }
    for AlgebraicLoop { unknowns, delayed, .. } in loops.values_mut() {
        let mut seen = HashSet::new();
        unknowns.retain(|&id| seen.insert(id));
        delayed.retain(|&id| seen.insert(id));
    }
    if !loops.is_empty() {
        for vertex in by_level(acyclic) {
            whole
                .component(vertex)
                .and_then(|number| loops.get_mut(&number))
                .into_iter()
                .for_each(|it| it.ops.extend(op(vertex)));
        }
    }

    let (mut ops, mut solved) = (Vec::new(), Vec::new());
    let order = if is_first { by_level(&inputs_first(whole, span, &lagging)) } else { by_level(whole) };
    for vertex in order {
        match whole.component(vertex) {
            None => ops.extend(op(vertex)),
            Some(number) => {
                if let Some(found) = loops.remove(&number).filter(|found| !found.ops.is_empty()) {
                    ops.push(OutputOp::Algebraic(solved.len() as u32));
                    solved.push(found);
                }
            }
        }
    }
    (ops, solved)
}

/// The vertices by depth. In this order an agent tends to have all its inputs before it is asked for an output.
fn by_level(dependencies: &Dependencies<'_>) -> Vec<Vertex> {
    let mut order = dependencies.ranked(|_, _| 1);
    order.shared_sort_by_key(|&(level, _)| level);
    order.into_iter().map(|(_, vertex)| vertex).collect()
}

/// Makes each settling agent's outputs wait for all its inputs, unless that adds a loop, so none is computed from a
/// default.
fn inputs_first<'a>(whole: &Dependencies<'a>, span: Interval, cut: &[bool]) -> Dependencies<'a> {
    let waiting = |agents: &[AgentId]| {
        let mut dependencies = Dependencies::at_instant(whole.detail, span, cut);
        agents.iter().for_each(|&agent| dependencies.wait_for_all_inputs(agent));
        dependencies
    };
    let mut agents: Vec<_> = whole.plan.agent_ids().filter(|&id| whole.plan.agents[id].settles()).collect();
    let (all, count) = (waiting(&agents), agents.len());
    agents.retain(|&agent| all.component(Vertex::Agent(agent)).is_none());
    if agents.len() == count { all } else { waiting(&agents) }
}
