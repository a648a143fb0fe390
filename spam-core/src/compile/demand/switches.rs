//! Finding the formulas whose jumps and corners have to be located.
//!
//! A system finds those of what it inlines. An agent with a fixed step only samples, so its links need none found.

use std::collections::HashSet;

use crate::agent::Pace;
use crate::course::Order;
use crate::formula::Formula;
use crate::node::Payload;
use crate::plan::{ActuatorId, Dependencies, NodeId, Plan, Vertex};
use crate::transformer::Transformer;

pub(super) fn find(plan: &mut Plan) {
    let has_switches = |plan: &Plan, id: NodeId| {
        plan.nodes[id].payload == Payload::Course && plan.nodes[id].formula().is_some_and(|it| it.has_switches())
    };
    if !plan.node_ids().any(|id| has_switches(plan, id)) {
        return;
    }
    let dependencies = Dependencies::ever(plan).without_agents();
    let [needs_jumps, needs_corners] =
        [Order::JUMP, Order::CORNER].map(|order| dependencies.upstream(consumers(plan, order)));
    let locates = |id: NodeId| {
        let (index, jumps) =
            (dependencies.index(Vertex::Node(id)).index(), plan.nodes[id].formula().is_some_and(Formula::switches));
        has_switches(plan, id) && (needs_corners[index] || (jumps && needs_jumps[index]))
    };
    let mut locates: Vec<_> = plan.node_ids().map(locates).collect();
    only_watched(plan).for_each(|id| locates[id] |= has_switches(plan, id));
    plan.nodes.iter_mut().zip(locates).for_each(|(node, locates)| node.locates_switches = locates);
}

/// The nodes of the links whose results only an observer looks at inside a cycle. Their marks can change no bit of the run.
fn only_watched(plan: &Plan) -> impl Iterator<Item = NodeId> {
    let read: HashSet<_> = plan.nodes.iter().filter_map(|node| node.source()).collect();
    let is_end = move |&id: &ActuatorId| {
        !read.contains(&id) && !plan.stewards[id].blends() && plan.owner(id).is_some_and(|agent| !agent.advances())
    };
    let is_always_open = |&sink: &NodeId| plan.nodes[sink].in_link && plan.nodes[sink].windows.cover(plan.clock.span());
    let sinks = plan.watchable().filter(is_end).flat_map(|id| plan.stewards[id].writers.iter().copied());
    sinks.filter(is_always_open).flat_map(|sink| plan.feeders(sink))
}

/// What needs the marks of this `order`.
fn consumers(plan: &Plan, order: Order) -> impl Iterator<Item = Vertex> {
    let ends_steps = move |&id: &ActuatorId| {
        let (steward, owner) = (&plan.stewards[id], plan.owner(id).filter(|_| plan.stewards[id].actuator.is_loaded()));
        let follows = owner.filter(|agent| agent.system.is_none() || !steward.is_inlined).is_some_and(|agent| {
            agent.abilities().follows_courses() || (order == Order::JUMP && agent.abilities().pace == Pace::Cycle)
        });
        follows || steward.outer.is_read || plan.stops.contains(&id)
    };
    let nodes = plan.node_ids().filter(|&id| plan.nodes[id].rule().is_dynamic()).map(Vertex::Node);
    let delayed = plan
        .nodes
        .iter()
        .filter(|node| node.recall().is_some_and(|it| it.every.is_none()))
        .map(|node| Vertex::Known(node.read()));
    let imports = plan.systems.iter().flat_map(|system| system.imports.iter().copied());
    let inputs = plan.actuator_ids().filter(ends_steps).flat_map(|id| [Vertex::Written(id), Vertex::Known(id)]);
    inputs.chain(nodes).chain(delayed).chain(imports)
}
