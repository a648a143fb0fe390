//! Checking and ordering a feedback loop of nodes.

use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};

use super::types::{assign_type, windows};
use crate::graph::Finding;
use crate::names::list;
use crate::node::{Op, Payload};
use crate::plan::{Feedback, Member, NodeId, Plan};
use crate::sorting::CollectOrdered;
use crate::sorting::SharedSort;
use crate::time::Windows;

/// Checks and types a feedback loop of nodes, given in order of their ids.
pub(crate) fn infer(plan: &mut Plan, nodes: Vec<NodeId>) {
    let group = Some(plan.feedbacks.len() as u32);
    nodes.iter().for_each(|&node| plan.nodes[node].feedback = group);
    let outcome = arrange(plan, &nodes).and_then(|members| type_members(plan, &members).map(|()| members));
    let members = outcome.unwrap_or_else(|cause| {
        if !nodes
            .iter()
            .flat_map(|&node| plan.nodes[node].inputs.iter().chain(&nodes[..1]))
            .any(|&node| plan.nodes[node].is_broken)
        {
            let names = list(nodes.iter().map(|&node| &*plan.nodes[node].name));
            let finding = Finding::error(format_args!("the feedback through {names} {cause}"));
            plan.findings
                .push(nodes.iter().take(8).fold(finding, |finding, &node| finding.at(plan.nodes[node].part, "")));
        }
        nodes.iter().for_each(|&node| plan.nodes[node].is_broken = true);
        nodes.iter().map(|&node| Member { node, pace: Vec::new(), consumers: Vec::new() }).collect()
    });
    plan.feedbacks.push(Feedback { members });
}

fn arrange(plan: &Plan, nodes: &[NodeId]) -> Result<Vec<Member>, &'static str> {
    let place = |node: &NodeId| nodes.binary_search(node).ok();
    let mut graph = DiGraph::<Member, ()>::new();
    for &node in nodes {
        let member = &plan.nodes[node];
        let outside = member.inputs.iter().filter(|input| place(input).is_none());
        let pace = match *member.op {
            Op::Transform(_) => outside.clone().copied().collect(),
            Op::Or | Op::Gate(_) => Vec::new(),
            Op::LastOf if member.inputs.last().and_then(place).is_none() => Vec::new(),
            _ => return Err("may hold only transformers, ors and gates"),
        };
        if outside.into_iter().any(|&input| plan.nodes[input].payload != Payload::Held) {
            return Err("can carry only held values, no courses and no events");
        }
        graph.add_node(Member { node, pace, consumers: Vec::new() });
    }
    for to in graph.node_indices() {
        if graph[to].pace.is_empty() {
            for from in plan.nodes[graph[to].node].inputs.iter().filter_map(place) {
                graph.add_edge(NodeIndex::new(from), to, ());
            }
        }
    }
    let order = toposort(&graph, None).map_err(|_| "never ends: no transformer in it waits for tokens from outside")?;
    let mut rank = vec![0; nodes.len()];
    order.iter().enumerate().for_each(|(index, vertex)| rank[vertex.index()] = index);
    let mut members: Vec<_> = graph.into_nodes_edges().0.into_iter().map(|vertex| vertex.weight).collect();
    for (consumer, &node) in nodes.iter().enumerate() {
        for (number, input) in plan.nodes[node].inputs.iter().enumerate() {
            if let Some(input) = place(input) {
                members[input].consumers.push((rank[consumer], number));
            }
        }
    }
    members.shared_sort_by_key(|member| place(&member.node).map(|place| rank[place]));
    Ok(members)
}

/// Types spread from the ors' outside inputs, and must then agree all the way round.
fn type_members(plan: &mut Plan, members: &[Member]) -> Result<(), &'static str> {
    let mut untyped: std::collections::BTreeSet<_> = members.iter().map(|member| member.node).collect_ordered();
    while !untyped.is_empty() {
        let before = untyped.len();
        for &Member { node, .. } in members {
            let inputs = &plan.nodes[node].inputs;
            let known: Vec<_> = inputs.iter().copied().filter(|input| !untyped.contains(input)).collect();
            let enough = if matches!(*plan.nodes[node].op, Op::Or) { 1 } else { inputs.len() };
            if known.len() >= enough && untyped.remove(&node) {
                assign_type(plan, node, &known);
            }
        }
        if untyped.len() == before {
            return Err("never starts: it needs an or-node that brings a first token from outside");
        }
    }
    for Member { node, pace, .. } in members {
        let inputs = plan.nodes[*node].inputs.clone();
        // A transformer that is not paced fires on tokens that need not overlap.
        plan.nodes[*node].windows = match *plan.nodes[*node].op {
            Op::Transform(_) if pace.is_empty() => {
                Windows::union(inputs.iter().map(|&input| &plan.nodes[input].windows))
            }
            Op::Transform(_) => windows(plan, *node, pace),
            _ => windows(plan, *node, &inputs),
        };
        assign_type(plan, *node, &inputs);
    }
    Ok(())
}
