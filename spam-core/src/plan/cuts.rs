//! Where loops are cut, so that what is left has an order.

use std::collections::HashSet;

use super::dependencies::Dependencies;
use super::{Flow, NodeId, Plan};
use crate::graph::Op;
use crate::steward::Visible;
use crate::time::{Interval, Time};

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
    plan.nodes[node].delay() > Time::ZERO
        || steward.is_some_and(|steward| steward.settings.visible == Visible::AtCommit || steward.actuator.delayed)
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
