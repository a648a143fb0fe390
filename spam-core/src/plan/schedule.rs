//! The order of a cycle and of a settled instant, compiled from the dependencies.

use std::collections::HashSet;

use super::dependencies::{Dependencies, Vertex};
use super::{ActuatorId, AgentId, Flow, NodeId, Plan, Scope};
use crate::graph::Op;
use crate::steward::{Deliver, Visible};
use crate::time::Interval;

/// One step of a cycle. What it needs has been done before it.
#[derive(Debug)]
pub(crate) enum Task {
    Fire(NodeId),
    /// The steward takes its writers' tokens into its cache.
    Cache(ActuatorId),
    /// The steward makes its course ready for readers.
    Publish(ActuatorId),
    /// Agents that do not wait for each other, in order of their ids.
    Advance(Vec<AgentId>),
}

pub(crate) struct Schedule {
    pub(crate) tasks: Vec<Task>,
    /// By node: a source that is forecast, or a sink whose events come too late for this cycle.
    pub(crate) cut: Vec<bool>,
    /// By actuator: whether anything reads its course.
    pub(crate) read: Vec<bool>,
    /// By actuator: whether its steward must find the places where the writing stops.
    pub(crate) closes: Vec<bool>,
    /// The stewards that keep a last write, upstream first.
    pub(crate) keepers: Vec<ActuatorId>,
    /// The sinks that act on intervals only, and those that are late.
    pub(crate) stragglers: Vec<NodeId>,
    /// How deep a read can recurse.
    pub(crate) depth: usize,
}

pub(crate) struct Settling {
    pub(crate) order: Vec<Vertex>,
    /// By node: a source in an algebraic loop, which reads the previous instant.
    pub(crate) cut: Vec<bool>,
}

/// Cuts every loop of a cycle. Events go first, since they lose nothing by waiting.
pub(super) fn cut_cycle(plan: &Plan, span: Interval) -> (Dependencies<'_>, Vec<bool>) {
    let is_event_sink = |node: NodeId| matches!(plan.nodes[node].op, Op::Sink) && plan.nodes[node].flow == Flow::Events;
    cut(plan, delayed_sinks(plan), is_event_sink, |cut| Dependencies::in_cycle(plan, [span; 2], cut))
}

/// Whether a cycle over these phases would have a loop of links that are never all open at once.
/// Such a cycle is cut where its phases change.
pub(super) fn is_phantom(plan: &Plan, first: usize, last: usize) -> bool {
    let (span, delayed) = (plan.span(first, last), delayed_sinks(plan));
    let looped = |open| Dependencies::in_cycle(plan, [span, open], &delayed).in_loops();
    let real: HashSet<_> = (first..=last).flat_map(|phase| looped(plan.span(phase, phase))).collect();
    looped(span).iter().any(|node| !real.contains(node))
}

/// Cuts every algebraic loop. One that passes a steward which shows its writes late is cut only there.
pub(super) fn cut_instant(plan: &Plan, span: Interval) -> (Dependencies<'_>, Vec<bool>) {
    cut(
        plan,
        vec![false; plan.nodes.len()],
        |node| reads_late(plan, node),
        |cut| Dependencies::at_instant(plan, span, cut),
    )
}

pub(super) fn reads_late(plan: &Plan, node: NodeId) -> bool {
    let steward = plan.nodes[node].tap().map(|read| &plan.stewards[read]);
    steward.is_some_and(|steward| steward.settings.visible == Visible::AtCommit || steward.actuator.delayed)
}

/// Cuts the `preferred` nodes that are in loops, and then all the reads that still are, so that no member goes first.
fn cut<'a>(
    plan: &Plan,
    mut cut: Vec<bool>,
    preferred: impl Fn(NodeId) -> bool,
    dependencies: impl Fn(&[bool]) -> Dependencies<'a>,
) -> (Dependencies<'a>, Vec<bool>) {
    loop {
        let current = dependencies(&cut);
        let looped = current.in_loops();
        if looped.is_empty() {
            return (current, cut);
        }
        let gently = looped.iter().any(|&node| preferred(node));
        for node in looped {
            cut[node] |= if gently { preferred(node) } else { plan.nodes[node].tap().is_some() };
        }
    }
}

/// By node: the sinks whose events come from a delayed output or go to a delayed input.
pub(super) fn delayed_sinks(plan: &Plan) -> Vec<bool> {
    let is_delayed = |node: NodeId| plan.nodes[node].actuator.is_some_and(|id| plan.stewards[id].actuator.delayed);
    let late = |sink: NodeId| {
        let (mut unvisited, mut seen) = (vec![sink], HashSet::new());
        while let Some(node) = unvisited.pop() {
            if plan.nodes[node].flow == Flow::Events && seen.insert(node) {
                if is_delayed(node) {
                    return true;
                }
                unvisited.extend(&plan.nodes[node].inputs);
            }
        }
        false
    };
    NodeId::all(plan.nodes.len()).map(|node| matches!(plan.nodes[node].op, Op::Sink) && late(node)).collect()
}

impl Schedule {
    /// For cycles that lie in `span`.
    pub(super) fn compile(plan: &Plan, span: Interval, scope: &Scope) -> Self {
        let (dependencies, cut) = cut_cycle(plan, span);
        let actuators = || ActuatorId::all(plan.stewards.len());
        let closes: Vec<_> = actuators().map(|id| can_close(plan, id)).collect();
        let straggles = |&id: &NodeId| {
            let node = &plan.nodes[id];
            matches!(node.op, Op::Sink) && if node.flow == Flow::Events { cut[id] } else { !node.live }
        };

        // Values that are only looked at when settled need no course, and no task.
        let events = actuators().filter(|&id| plan.stewards[id].actuator.events).map(Vertex::Known);
        let roots = (AgentId::all(plan.agents.len()).filter(|&agent| plan.agents[agent].advances()).map(Vertex::Agent))
            .chain(actuators().filter(|&id| closes[id]).map(Vertex::Written))
            .chain(NodeId::all(plan.nodes.len()).filter(straggles).map(Vertex::Node))
            .chain(events);
        let needed = dependencies.upstream(roots);
        let is_needed = |vertex| needed[dependencies.index(vertex).index()];

        let is_agent = |vertex| matches!(vertex, Vertex::Agent(_));
        let mut order = dependencies.levels(is_agent);
        order.retain(|&(_, vertex)| {
            is_needed(vertex) && scope.contains(vertex) && dependencies.stands_for_itself(vertex)
        });
        order.sort_by_key(|&(level, vertex)| {
            (level, if let Vertex::Agent(agent) = vertex { Some(agent) } else { None })
        });
        let (mut tasks, mut keepers, mut stage) = (Vec::new(), Vec::new(), None);
        for (level, vertex) in order {
            match (vertex, tasks.last_mut()) {
                (Vertex::Agent(agent), Some(Task::Advance(agents))) if stage == Some(level) => agents.push(agent),
                (Vertex::Agent(agent), _) => {
                    stage = Some(level);
                    tasks.push(Task::Advance(vec![agent]));
                }
                (Vertex::Node(node), _) if !matches!(plan.nodes[node].op, Op::Sink) => tasks.push(Task::Fire(node)),
                (Vertex::Written(id), _) if !plan.stewards[id].writers.is_empty() => {
                    keepers.extend((closes[id] && plan.stewards[id].keeps()).then_some(id));
                    tasks.push(Task::Cache(id));
                }
                (Vertex::Known(id), _) if !plan.stewards[id].shows_committed() => tasks.push(Task::Publish(id)),
                _ => {}
            }
        }
        let read = actuators().map(|id| is_needed(Vertex::Known(id)) && !plan.stewards[id].shows_committed()).collect();
        let stragglers = scope.nodes.iter().copied().filter(straggles).collect();
        Self { tasks, cut, read, closes, keepers, stragglers, depth: dependencies.depth() }
    }
}

/// Whether the last write before a gap matters to this steward, and there can be a gap.
fn can_close(plan: &Plan, id: ActuatorId) -> bool {
    let steward = &plan.stewards[id];
    let unbroken = |&sink: &NodeId| plan.nodes[sink].live && plan.nodes[sink].windows.cover(plan.clock.span());
    let has_gaps = steward.blends() || !steward.writers.iter().any(unbroken);
    !steward.writers.is_empty() && has_gaps && (steward.keeps() || steward.settings.deliver == Deliver::Last)
}

impl Settling {
    /// For instants that lie in `span`.
    pub(super) fn compile(plan: &Plan, span: Interval, scope: &Scope) -> Self {
        let (dependencies, cut) = cut_instant(plan, span);
        let valued = scope.actuators.iter().filter(|&&id| !plan.stewards[id].actuator.events);
        let needed = dependencies.upstream(valued.map(|&id| Vertex::Known(id)));
        let mut order = dependencies.levels(|_| true);
        order.retain(|&(_, vertex)| match vertex {
            Vertex::Node(node) if matches!(plan.nodes[node].op, Op::Sink) => false,
            _ => needed[dependencies.index(vertex).index()],
        });
        // By level, an agent tends to have all its inputs before it is asked for an output.
        order.sort_by_key(|&(level, _)| level);
        Self { order: order.into_iter().map(|(_, vertex)| vertex).collect(), cut }
    }
}
