//! The order of a cycle, compiled from the dependencies.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::cuts::{cut_cycle, cut_instant, reads_late};
use super::dependencies::{Dependencies, Vertex};
use super::held::Idle;
use super::tangle::{self, Tangle, Tap};
use super::{ActuatorId, AgentId, Chore, Flow, NodeId, Plan, Rota, Scope, Task};
use crate::graph::Op;
use crate::steward::Deliver;
use crate::time::Interval;

#[derive(Clone)]
pub(crate) struct Schedule {
    pub(crate) tasks: Rota<Task>,
    pub(crate) chores: Rota<Chore>,
    pub(crate) tangles: Arc<[Tangle]>,
    /// By node.
    pub(crate) taps: Arc<[Tap]>,
    /// By actuator: whether anything reads its course.
    pub(crate) read: Arc<[bool]>,
    /// By actuator: whether its steward must find the places where the writing stops.
    pub(crate) closes: Arc<[bool]>,
    /// How deep a read can recurse.
    pub(crate) depth: usize,
}

impl Schedule {
    /// Of the whole graph, for cycles that lie in `span`.
    pub(super) fn compile(plan: &Plan, span: Interval) -> Self {
        let (mut dependencies, mut cut) = cut_cycle(plan, span);
        let actuators = || ActuatorId::all(plan.stewards.len());
        let closes: Arc<[_]> = actuators().map(|id| can_close(plan, id)).collect();
        let mut depth = dependencies.depth();
        if plan.solves() {
            plan.nodes.iter().zip(&mut cut).filter(|(node, _)| node.tap().is_some()).for_each(|(_, cut)| *cut = false);
            dependencies = Dependencies::in_cycle(plan, [span; 2], &cut);
        }
        let straggles = |&id: &NodeId| match (&plan.nodes[id].op, plan.nodes[id].flow) {
            (Op::Sink, Flow::Events) => cut[id],
            (Op::Sink, _) => !plan.nodes[id].live,
            (op, _) => matches!(op, Op::Recall { .. }),
        };

        // Values that are only looked at when settled need no course, and no task.
        let nodes = || NodeId::all(plan.nodes.len());
        let recalled = nodes().filter(straggles).filter_map(|node| plan.nodes[node].tap());
        let roots = (AgentId::all(plan.agents.len()).filter(|&agent| plan.agents[agent].advances()).map(Vertex::Agent))
            .chain(actuators().filter(|&id| closes[id]).map(Vertex::Written))
            .chain(nodes().filter(|node| straggles(node) || plan.nodes[*node].op.is_dynamic()).map(Vertex::Node))
            .chain(actuators().filter(|&id| plan.stewards[id].actuator.events).chain(recalled).map(Vertex::Known));
        let needed = dependencies.upstream(roots);
        let is_needed = |vertex| needed[dependencies.index(vertex).index()];
        let idle = Idle::of(plan);
        let is_due = |vertex| is_needed(vertex) && !idle.contains(vertex) && dependencies.stands_for_itself(vertex);

        let mut taps: Vec<_> = cut.iter().map(|&cut| if cut { Tap::Forecast } else { Tap::Direct }).collect();
        let mut tangles =
            if plan.solves() { find_tangles(&dependencies, span, &mut taps, &closes) } else { BTreeMap::new() };
        depth += tangles.values().map(|tangle| 2 * tangle.tasks.len()).max().unwrap_or(0);

        let is_agent = |vertex| matches!(vertex, Vertex::Agent(_));
        let component = |vertex| dependencies.component(vertex);
        let mut order =
            if plan.solves() { dependencies.condensed().levels(is_agent) } else { dependencies.levels(is_agent) };
        order.retain(|&(_, vertex)| is_due(vertex));
        order.sort_by_key(|&(level, vertex)| match vertex {
            Vertex::Agent(agent) if component(vertex).is_none() => (level, Some(agent)),
            _ => (level, None),
        });
        let (mut tasks, mut solved) = (Vec::new(), Vec::new());
        let first_free = order.last().map_or(0, |&(level, _)| level + 1);
        for (level, vertex) in order {
            match (vertex, component(vertex)) {
                (_, Some(number)) => {
                    tasks.extend(tangles.contains_key(&number).then_some(Task::Solve(solved.len() as u32)));
                    let stage = (first_free + solved.len()) as u32;
                    solved.extend(tangles.remove(&number).map(|tangle| Tangle { stage, ..tangle }));
                }
                (Vertex::Agent(agent), None) => tasks.push(Task::Advance { agent, stage: level as u32 }),
                _ => tasks.extend(Task::of(plan, vertex)),
            }
        }
        let all = tasks.iter().flat_map(|task| {
            if let Task::Solve(index) = task { &solved[*index as usize].tasks } else { std::slice::from_ref(task) }
        });
        let cached = all.filter_map(|task| if let Task::Cache(id) = task { Some(*id) } else { None });
        let (sinks, recalling): (Vec<_>, _) = nodes().filter(straggles).partition(|&id| plan.nodes[id].is_sink());
        let chores = (sinks.into_iter().map(Chore::Straggle))
            .chain(cached.filter(|&id| closes[id] && plan.stewards[id].keeps()).map(Chore::Keep))
            .chain(recalling.into_iter().map(Chore::Record))
            .chain(actuators().filter(|&id| plan.stewards[id].lags).map(Chore::Lag))
            .chain(actuators().filter(|&id| plan.stewards[id].actuator.events).map(Chore::Count));
        let read = actuators().map(|id| is_needed(Vertex::Known(id)) && !plan.stewards[id].shows_committed()).collect();
        let (chores, tasks) = (Rota::new(plan, chores), Rota::new(plan, tasks));
        Self { tasks, chores, tangles: solved.into(), taps: taps.into(), read, closes, depth }
    }

    /// What a subset has to do of this. It has all that it waits for, and so a tangle whole or not at all.
    pub(super) fn within(&self, plan: &Plan, scope: &Scope) -> Self {
        let first = |task| if let Task::Solve(index) = task { self.tangles[index as usize].tasks[0] } else { task };
        Self {
            tasks: self.tasks.filter(plan, |task| first(task).vertex().is_some_and(|vertex| scope.contains(vertex))),
            chores: self.chores.filter(plan, |chore| scope.contains(chore.vertex())),
            ..self.clone()
        }
    }
}

/// By the number of their component. Sets the `taps` of their reads.
fn find_tangles(whole: &Dependencies<'_>, span: Interval, taps: &mut [Tap], closes: &[bool]) -> BTreeMap<u32, Tangle> {
    let (plan, looped) = (whole.plan, whole.in_loops());
    if looped.is_empty() {
        return BTreeMap::new();
    }
    let component = |vertex| whole.component(vertex);
    let mut cut: Vec<_> = taps.iter().map(|&tap| tap == Tap::Forecast).collect();
    let without_agents = |cut: &[bool]| Dependencies::in_cycle(plan, [span; 2], cut).without_agents();
    let reads = || looped.iter().copied().filter(|&node| plan.nodes[node].tap().is_some());
    reads().for_each(|node| cut[node] = tangle::tap(plan, node, false, |_| false) == Tap::Behind);
    let circular = without_agents(&cut).in_loops();
    for node in reads() {
        let is_member = |agent| component(Vertex::Agent(agent)) == component(Vertex::Node(node));
        taps[node.index()] = tangle::tap(plan, node, circular.binary_search(&node).is_ok(), is_member);
        cut[node] |= taps[node.index()] == Tap::Circular;
    }
    let mut lagging = cut_instant(plan, span).1;
    NodeId::all(plan.nodes.len()).for_each(|node| lagging[node] &= !reads_late(plan, node));
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (_, vertex) in
        without_agents(&cut).levels(|_| false).into_iter().filter(|&(_, vertex)| whole.stands_for_itself(vertex))
    {
        component(vertex).into_iter().for_each(|number| groups.entry(number).or_default().push(vertex));
    }
    let mut tangles = BTreeMap::new();
    for node in reads() {
        let number = component(Vertex::Node(node)).expect("it is in a loop");
        tangles.entry(number).or_insert_with(|| {
            Tangle::new(whole, whole.way_round(node).to_string(), &groups[&number], taps, closes, &lagging)
        });
    }
    tangles
}

/// Whether the last write before a gap matters to this steward, and there can be a gap.
fn can_close(plan: &Plan, id: ActuatorId) -> bool {
    let steward = &plan.stewards[id];
    let unbroken = |&sink: &NodeId| {
        let sink = &plan.nodes[sink];
        sink.live && sink.certain && sink.windows.cover(plan.clock.span())
    };
    let has_gaps = steward.blends() || !steward.writers.iter().any(unbroken);
    !steward.writers.is_empty() && has_gaps && (steward.keeps() || steward.settings.deliver == Deliver::Last)
}
