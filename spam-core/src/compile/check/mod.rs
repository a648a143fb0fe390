//! Typing a plan's channels, and reporting what is wrong with it or worth knowing.

mod conflicts;
mod cycle_length;
mod events;
mod feedback;
mod limits;
mod loops;
mod open_loop;
mod policies;
mod reaction_order;
pub(crate) mod reactors;
mod systems;
mod types;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::plan::{NodeId, Plan};
use crate::sorting::SharedSort;

pub(super) use cycle_length::note_cycle_length;
pub(crate) use limits::too_fine_for_outer;

pub(super) fn check(plan: &mut Plan) {
    type_channels(plan);
    limits::find(plan);
    conflicts::find(plan);
    loops::find(plan);
    events::find(plan);
    open_loop::find(plan);
    reactors::find(plan);
}

/// Types the nodes, upstream first.
fn type_channels(plan: &mut Plan) {
    // A link's nodes come in their order, and after all others.
    let named = plan.nodes.partition_point(|node| !node.in_link && node.part.is_some());
    let mut graph = DiGraph::<(), ()>::new();
    let vertices: Vec<_> = (0..named).map(|_| graph.add_node(())).collect();
    for (node, &vertex) in plan.nodes.iter().zip(&vertices) {
        graph.extend_with_edges(node.inputs.iter().map(|&input| (vertices[input], vertex)));
    }
    for component in kosaraju_scc(&graph).into_iter().rev() {
        let mut members: Vec<_> = component.iter().map(|vertex| NodeId::new(vertex.index())).collect();
        members.shared_sort();
        match members[..] {
            [node] if !plan.nodes[node].inputs.contains(&node) => types::infer(plan, node),
            _ => feedback::infer(plan, members),
        }
    }
    plan.node_ids().skip(named).for_each(|node| types::infer(plan, node));
}
