//! Finding the links whose events take effect even at the very end of a cycle.

use crate::node::{Op, Payload};
use crate::plan::{EventLink, NodeId, Plan, Vertex, cut_event_loops};
use crate::sorting::SharedSort;

pub(super) fn find(plan: &mut Plan) {
    let mut links: Vec<_> = plan.node_ids().filter_map(|sink| event_link(plan, sink)).collect();
    if links.is_empty() {
        return;
    }
    let (dependencies, is_cut) = cut_event_loops((&*plan).into(), plan.clock.span());
    // Where a loop is cut, its events come a tick late inside a cycle too.
    links.retain(|link| plan.nodes[link.read].recall().is_some() || !is_cut[link.sink]);
    let mut levels = vec![0; dependencies.graph.node_count()];
    for (level, vertex) in dependencies.ranked(|from, _| usize::from(matches!(from, Vertex::Agent(_)))) {
        levels[dependencies.index(vertex).index()] = level;
    }
    for link in &mut links {
        link.level = levels[dependencies.index(Vertex::Agent(plan.systems[link.system].members[0])).index()];
    }
    links.shared_sort_by_key(|link| (link.level, link.system));
    drop(dependencies);
    links.iter().for_each(|link| plan.nodes[link.read].starts_event_link = true);
    plan.event_links = links;
}

/// The link that ends in `sink`, if that brings an output's events to a member of a system.
fn event_link(plan: &Plan, sink: NodeId) -> Option<EventLink> {
    let node = Some(&plan.nodes[sink]).filter(|it| it.is_sink() && it.in_link && it.payload == Payload::Events)?;
    let input = node.actuator?;
    let system = plan.owner(input)?.system?;
    let read = plan.feeders(sink).find(|&id| plan.nodes[id].source().is_some())?;
    let mut maps: Vec<_> = plan.feeders(sink).filter(|&id| matches!(*plan.nodes[id].op, Op::Transform(_))).collect();
    maps.reverse();
    let is_of_output = plan.stewards[plan.nodes[read].read()].actuator.is_tracked();
    is_of_output.then_some(EventLink { read, maps, sink, input, system, level: 0 })
}
