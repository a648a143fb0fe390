//! Typing all channels, upstream first.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::{NodeId, Plan, feedback, signals};

pub(super) fn infer(plan: &mut Plan) {
    let mut graph = DiGraph::<(), ()>::new();
    let vertices: Vec<_> = plan.nodes.iter().map(|_| graph.add_node(())).collect();
    for (node, &vertex) in plan.nodes.iter().zip(&vertices) {
        graph.extend_with_edges(node.inputs.iter().map(|&input| (vertices[input], vertex)));
    }
    for component in kosaraju_scc(&graph).into_iter().rev() {
        let mut members: Vec<_> = component.iter().map(|vertex| NodeId::new(vertex.index())).collect();
        members.sort();
        match members[..] {
            [node] if !plan.nodes[node].inputs.contains(&node) => signals::infer(plan, node),
            _ => feedback::infer(plan, members),
        }
    }
}
