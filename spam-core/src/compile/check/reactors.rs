//! Finding the systems that react even to what happens at the very end of a cycle.

use crate::agent::Form;
use crate::node::{Op, Payload};
use crate::plan::{Coupling, EventLink, NodeId, Plan, Reactor, SystemId, SystemPlan, Vertex, cut_event_loops};
use crate::sorting::SharedSort;

pub(super) fn find(plan: &mut Plan) {
    let mut reactors: Vec<_> = (SystemId::all(plan.systems.len()).zip(&plan.systems))
        .filter(|(_, system)| may_react(plan, system))
        .map(|(system, own)| Reactor { system, level: 0, links: event_links(plan, own) })
        .filter(|reactor| !(reactor.links.is_empty() && plan.systems[reactor.system].imports.is_empty()))
        .collect();
    if reactors.is_empty() {
        return;
    }
    let (dependencies, is_cut) = cut_event_loops((&*plan).into(), plan.clock.span());
    let mut levels = vec![0; dependencies.graph.node_count()];
    for (level, vertex) in dependencies.ranked(|from, _| usize::from(matches!(from, Vertex::Agent(_)))) {
        levels[dependencies.index(vertex).index()] = level;
    }
    for Reactor { system, level, links } in &mut reactors {
        *level = levels[dependencies.index(Vertex::Agent(plan.systems[*system].members[0])).index()];
        // Where a loop is cut, its events come a tick late inside a cycle too.
        links.retain(|link| plan.nodes[link.read].recall().is_some() || !is_cut[link.sink]);
    }
    drop(dependencies);
    reactors.shared_sort_by_key(|reactor| reactor.level);
    reactors.iter().flat_map(|it| &it.links).for_each(|link| plan.nodes[link.read].starts_event_link = true);
    plan.reactors = reactors;
}

/// In a loop with other agents, those sample an instant before the system has its events. So a cycle's end must stay as it is.
fn may_react(plan: &Plan, system: &SystemPlan) -> bool {
    let members = || system.members.iter().map(|&member| &plan.agents[member]);
    members().all(|agent| matches!(agent.coupling, Coupling::None))
        && members()
            .any(|agent| agent.exposed.as_ref().is_some_and(|it| it.restarts || matches!(it.form, Form::Nested { .. })))
}

fn event_links(plan: &Plan, system: &SystemPlan) -> Vec<EventLink> {
    let actuators = system.members.iter().flat_map(|&member| plan.agents[member].actuators());
    actuators.flat_map(|id| &plan.stewards[id].writers).filter_map(|&sink| event_link(plan, sink)).collect()
}

/// The link that ends in `sink`, if that brings an output's events.
fn event_link(plan: &Plan, sink: NodeId) -> Option<EventLink> {
    let input = Some(&plan.nodes[sink]).filter(|it| it.in_link && it.payload == Payload::Events)?.actuator?;
    let read = plan.feeders(sink).find(|&id| plan.nodes[id].source().is_some())?;
    let mut maps: Vec<_> = plan.feeders(sink).filter(|&id| matches!(*plan.nodes[id].op, Op::Transform(_))).collect();
    maps.reverse();
    plan.stewards[plan.nodes[read].read()].actuator.is_tracked().then_some(EventLink { read, maps, sink, input })
}
