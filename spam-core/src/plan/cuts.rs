//! Where loops are cut, so that the remaining dependencies can be ordered.

use std::collections::HashSet;

use super::Plan;
use super::dependencies::{Dependencies, Detail};
use super::ids::{ActuatorId, NodeId};
use super::reactor::EventLink;
use crate::node::Payload;
use crate::steward::Visible;
use crate::time::{Interval, Time};

/// Dependencies, and for each node whether it is cut in them.
pub(crate) type Cut<'a> = (Dependencies<'a>, Vec<bool>);

/// Cuts a cycle's loops at their event sinks, since events lose nothing by waiting.
pub(crate) fn cut_event_loops(detail: Detail<'_>, span: Interval) -> Cut<'_> {
    let (plan, cut) = (detail.plan, delayed_sinks(detail.plan));
    let dependencies = |cut: &[bool]| Dependencies::in_cycle(detail, span, span, cut);
    let is_event_sink = |node: NodeId| plan.nodes[node].is_sink() && plan.nodes[node].payload == Payload::Events;
    cut_in_loops((dependencies(&cut), cut), is_event_sink, dependencies)
}

/// A [prompt](crate::Terms::prompt) input whose events come round a loop.
#[derive(Clone, Copy)]
pub(crate) struct PromptInput {
    pub(crate) id: ActuatorId,
    /// How long after an event it can have that: at once if its sender can act at a cycle's very end, and else a tick later.
    pub(crate) lag: Time,
}

/// There are none unless the run can be rewound for them.
pub(crate) fn prompt_inputs(plan: &Plan) -> Vec<PromptInput> {
    if !plan.stewards.iter().any(|it| it.actuator.is_prompt()) || !plan.agents.iter().all(|it| it.abilities().rewinds) {
        return Vec::new();
    }
    let sends_at_end = |link: &&EventLink| {
        plan.owner(plan.nodes[link.read].read()).is_some_and(|it| it.exposed.is_some() || it.inner_graph.is_some())
    };
    let links = plan.reactors.iter().flat_map(|reactor| &reactor.links).chain(&plan.start_links);
    let immediate: HashSet<_> = links.filter(sends_at_end).map(|link| link.input).collect();
    let prompt = looped_event_inputs(plan).into_iter().filter(|&id| plan.stewards[id].actuator.is_prompt());
    prompt.map(|id| PromptInput { id, lag: if immediate.contains(&id) { Time::ZERO } else { Time::TICK } }).collect()
}

/// The inputs whose events come round a loop that is to be solved.
pub(crate) fn looped_event_inputs(plan: &Plan) -> Vec<ActuatorId> {
    let (cut, delayed) = (cut_event_loops(plan.into(), plan.clock.span()).1, delayed_sinks(plan));
    let sinks = NodeId::all(cut.len()).filter(|&node| cut[node] && !delayed[node] && plan.policy_of(node).solves());
    sinks.filter_map(|sink| plan.nodes[sink].actuator).collect()
}

/// Also cuts all reads in the loops that are forecast, so that no member goes first. The loops that are left are solved.
pub(crate) fn cut_cycle(detail: Detail<'_>, span: Interval) -> Cut<'_> {
    let is_forecast =
        |node: NodeId| detail.plan.nodes[node].source().is_some() && !detail.plan.policy_of(node).solves();
    cut_in_loops(cut_event_loops(detail, span), is_forecast, |cut| Dependencies::in_cycle(detail, span, span, cut))
}

/// Cuts every algebraic loop. A loop with a read that is late anyway is cut only at that read.
pub(crate) fn cut_instant(detail: Detail<'_>, span: Interval) -> Cut<'_> {
    let (plan, uncut) = (detail.plan, vec![false; detail.plan.nodes.len()]);
    let dependencies = |cut: &[bool]| Dependencies::at_instant(detail, span, cut);
    let delayed =
        cut_in_loops((dependencies(&uncut), uncut), |node| plan.nodes[node].delay() > Time::ZERO, dependencies);
    let late = cut_in_loops(delayed, |node| reads_late(plan, node), dependencies);
    cut_in_loops(late, |node| plan.nodes[node].source().is_some(), dependencies)
}

fn cut_in_loops<'a>(
    (current, mut cut): Cut<'a>,
    chosen: impl Fn(NodeId) -> bool,
    dependencies: impl Fn(&[bool]) -> Dependencies<'a>,
) -> Cut<'a> {
    let mut looped = current.in_loops();
    looped.retain(|&node| chosen(node));
    looped.iter().for_each(|&node| cut[node] = true);
    (if looped.is_empty() { current } else { dependencies(&cut) }, cut)
}

/// Whether a cycle over these phases would have a loop of links that are never all open at once.
/// Such a cycle is cut where its phases change.
pub(crate) fn has_apparent_loop(plan: &Plan, first: usize, last: usize) -> bool {
    let (span, delayed) = (plan.span(first, last), delayed_sinks(plan));
    let looped = |open| Dependencies::in_cycle(plan, span, open, &delayed).in_loops();
    let real: HashSet<_> = (first..=last).flat_map(|phase| looped(plan.span(phase, phase))).collect();
    looped(span).iter().any(|node| !real.contains(node))
}

/// Whether a node is delayed, or reads a steward that shows its writes late.
pub(crate) fn reads_late(plan: &Plan, node: NodeId) -> bool {
    let steward = plan.nodes[node].source().map(|read| &plan.stewards[read]);
    plan.nodes[node].delay() > Time::ZERO
        || steward.is_some_and(|steward| steward.settings.visible == Visible::AtCommit || steward.actuator.is_delayed())
}

/// By node: the sinks whose events come from a delayed output or go to a delayed input.
pub(crate) fn delayed_sinks(plan: &Plan) -> Vec<bool> {
    let is_delayed = |node: NodeId| plan.nodes[node].actuator.is_some_and(|id| plan.stewards[id].actuator.is_delayed());
    let late = |sink: NodeId| {
        let (mut unvisited, mut seen) = (vec![sink], HashSet::new());
        while let Some(node) = unvisited.pop() {
            if plan.nodes[node].payload == Payload::Events && seen.insert(node) {
                if is_delayed(node) {
                    return true;
                }
                unvisited.extend(&plan.nodes[node].inputs);
            }
        }
        false
    };
    NodeId::all(plan.nodes.len())
        .map(|node| plan.nodes[node].is_sink() && plan.nodes[node].payload == Payload::Events && late(node))
        .collect()
}
