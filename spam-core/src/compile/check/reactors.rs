//! Finding the systems that react even to what happens at the very end of a cycle, and the links that pass its events on early.

use std::collections::HashSet;

use crate::agent::Form;
use crate::node::{Op, Payload};
use crate::plan::{
    ActuatorId, AgentId, Coupling, EventLink, NodeId, Plan, Reactor, Vertex, cut_event_loops, delayed_sinks,
};
use crate::sorting::SharedSort;

/// A nested simulation runs it again once it knows what its outer graph writes.
pub(crate) fn find(plan: &mut Plan) {
    let mut reactors: Vec<_> = candidates(plan)
        .map(|agent| reactor(plan, agent))
        .filter(|reactor| !reactor.links.is_empty() || has_imports(plan, reactor.agent))
        .collect();
    let is_prompt = |id: ActuatorId| plan.stewards[id].actuator.is_prompt();
    let prompt_inputs = plan.event_carriers.iter().filter(|&&id| is_prompt(id));
    let prompt_sinks: Vec<_> = prompt_inputs.flat_map(|&id| plan.stewards[id].writers.iter().copied()).collect();
    if reactors.is_empty() && (prompt_sinks.is_empty() || plan.loops.is_empty()) {
        return;
    }
    let (dependencies, is_cut) = cut_event_loops((&*plan).into(), plan.clock.span());
    let (mut levels, is_delayed) = (vec![0; dependencies.graph.node_count()], delayed_sinks(plan));
    for (level, vertex) in dependencies.ranked(|from, _| usize::from(matches!(from, Vertex::Agent(_)))) {
        levels[dependencies.index(vertex).index()] = level;
    }
    // Inside a cycle, only these get their events on time though the loop is cut at them.
    let is_on_time =
        |link: &EventLink| is_prompt(link.input) && plan.policy_of(link.sink).solves() && !is_delayed[link.sink];
    for Reactor { agent, level, is_in_loop, links, .. } in &mut reactors {
        *level = levels[dependencies.index(Vertex::Agent(*agent)).index()];
        links.retain(|link| plan.nodes[link.read].recall().is_some() || !is_cut[link.sink] || is_on_time(link));
        *is_in_loop |= links.iter().any(|link| is_cut[link.sink]);
    }
    let served: HashSet<_> = reactors.iter().flat_map(|it| &it.links).map(|link| link.sink).collect();
    let others = prompt_sinks.into_iter().filter(|&sink| is_cut[sink] && !served.contains(&sink));
    let others = others.filter_map(|sink| event_link(plan, sink));
    let start_links: Vec<_> =
        others.filter(|link| is_on_time(link) && plan.nodes[link.read].recall().is_none()).collect();
    drop(dependencies);
    reactors.shared_sort_by_key(|reactor| reactor.level);
    reactors.iter().for_each(|reactor| plan.agents[reactor.agent].is_reactor = true);
    for link in reactors.iter().flat_map(|it| &it.links).chain(&start_links) {
        plan.nodes[link.read].starts_event_link = true;
    }
    (plan.reactors, plan.start_links) = (reactors, start_links);
}

fn reactor(plan: &Plan, agent: AgentId) -> Reactor {
    let carriers = plan.actuators_with_its_system(&agent).filter(|&id| plan.stewards[id].actuator.carries_events());
    let (outputs, inputs) = carriers.partition(|&id| plan.stewards[id].actuator.is_tracked());
    let sinks = reacting_inputs(plan, agent).into_iter().flat_map(|id| &plan.stewards[id].writers);
    let links = sinks.filter_map(|&sink| event_link(plan, sink)).collect();
    let is_in_loop = plan.with_its_system(&agent).iter().any(|&it| plan.agents[it].solved_by_default().is_some());
    Reactor { agent, level: 0, is_in_loop, links, inputs, outputs }
}

/// The inputs of one of the [`candidates`] that take events at a cycle's very end. A nested simulation may also hold agents that take steps.
pub(crate) fn reacting_inputs(plan: &Plan, agent: AgentId) -> Vec<ActuatorId> {
    let reacts = |&id: &ActuatorId| {
        let actuator = &plan.stewards[id].actuator;
        let is_event_input = actuator.carries_events() && !actuator.is_tracked();
        is_event_input && (plan.agents[agent].system.is_some() || actuator.profile.reacts_inside)
    };
    plan.actuators_with_its_system(&agent).filter(reacts).collect()
}

/// What would be a [`Reactor`] if anything wrote to it.
///
/// In a loop with agents that take steps, those sample an instant before a system has its events. So a cycle's end must stay as it is.
pub(crate) fn candidates(plan: &Plan) -> impl Iterator<Item = AgentId> {
    let may_react = |members: &[AgentId]| {
        let members = || members.iter().map(|&member| &plan.agents[member]);
        members().all(|agent| matches!(agent.coupling, Coupling::None | Coupling::Solved { only_equations: true, .. }))
            && members().any(|agent| {
                agent.abilities().reacts_inside
                    || agent.exposed.as_ref().is_some_and(|it| it.restarts || matches!(it.form, Form::Nested { .. }))
            })
    };
    let nested =
        plan.agent_ids().filter(|&id| plan.agents[id].system.is_none() && plan.agents[id].abilities().reacts_inside);
    let systems = plan.systems.iter().map(|system| system.members[0]);
    systems.chain(nested).filter(move |agent| may_react(plan.with_its_system(agent)))
}

fn has_imports(plan: &Plan, agent: AgentId) -> bool {
    let is_written_outside = |id: ActuatorId| plan.stewards[id].outer.is_written;
    plan.actuators_with_its_system(&agent).any(is_written_outside)
        || match plan.agents[agent].system.map(|system| &plan.systems[system]) {
            Some(system) => !system.imports.is_empty() || system.actuators.iter().copied().any(is_written_outside),
            None => plan.agents[agent].actuators().any(|id| !plan.stewards[id].writers.is_empty()),
        }
}

/// The link that ends in `sink`, if that brings an output's events.
fn event_link(plan: &Plan, sink: NodeId) -> Option<EventLink> {
    let input = Some(&plan.nodes[sink]).filter(|it| it.in_link && it.payload == Payload::Events)?.actuator?;
    let read = plan.feeders(sink).find(|&id| plan.nodes[id].source().is_some())?;
    let mut maps: Vec<_> = plan.feeders(sink).filter(|&id| matches!(*plan.nodes[id].op, Op::Transform(_))).collect();
    maps.reverse();
    plan.stewards[plan.nodes[read].read()].actuator.is_tracked().then_some(EventLink { read, maps, sink, input })
}
