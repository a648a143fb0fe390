//! Finding the systems that react even to what happens at the very end of a cycle, and the links that pass its events on early.

use std::collections::HashSet;

use super::reaction_order;
use crate::agent::{Form, ReactionGraph};
use crate::node::{Op, Payload};
use crate::plan::{ActuatorId, AgentId, Coupling, EventLink, NodeId, Plan, Reactor, cut_event_loops, delayed_sinks};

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
    let (is_cut, is_delayed) = (cut_event_loops((&*plan).into(), plan.clock.span()).1, delayed_sinks(plan));
    // Inside a cycle, only these get their events on time though the loop is cut at them.
    let is_on_time =
        |link: &EventLink| is_prompt(link.input) && plan.policy_of(link.sink).solves() && !is_delayed[link.sink];
    for Reactor { links, .. } in &mut reactors {
        links.retain(|link| plan.nodes[link.read].recall().is_some() || !is_cut[link.sink] || is_on_time(link));
    }
    let served: HashSet<_> = reactors.iter().flat_map(|it| &it.links).map(|link| link.sink).collect();
    let others = prompt_sinks.into_iter().filter(|&sink| is_cut[sink] && !served.contains(&sink));
    let others = others.filter_map(|sink| event_link(plan, sink));
    let start_links: Vec<_> =
        others.filter(|link| is_on_time(link) && plan.nodes[link.read].recall().is_none()).collect();
    for (index, reactor) in (0..).zip(&reactors) {
        plan.agents[reactor.agent].reactor = Some(index);
    }
    for link in reactors.iter().flat_map(|it| &it.links).chain(&start_links) {
        plan.nodes[link.read].starts_event_link = true;
    }
    (plan.reactors, plan.start_links) = (reactors, start_links);
    plan.reaction_order = reaction_order::find(plan);
}

/// What an outer graph needs to know, unless nothing here can react: the inputs that take events at a cycle's very end, and what waits for what.
pub(crate) fn for_outer_graph(plan: &Plan) -> Option<(Vec<ActuatorId>, ReactionGraph)> {
    candidates(plan).next()?;
    let inputs = candidates(plan).flat_map(|agent| reactor(plan, agent).inputs).collect();
    Some((inputs, reaction_order::flatten(plan, candidates(plan))))
}

fn reactor(plan: &Plan, agent: AgentId) -> Reactor {
    let carriers = plan.actuators_with_its_system(&agent).filter(|&id| plan.stewards[id].actuator.carries_events());
    let (outputs, mut inputs): (_, Vec<_>) = carriers.partition(|&id| plan.stewards[id].actuator.is_tracked());
    // A nested simulation may also hold agents that take steps.
    inputs.retain(|&id| plan.agents[agent].system.is_some() || plan.stewards[id].actuator.profile.reacts_inside);
    let sinks = inputs.iter().flat_map(|&id| &plan.stewards[id].writers);
    let links = sinks.filter_map(|&sink| event_link(plan, sink)).collect();
    Reactor { agent, links, inputs, outputs }
}

/// What would be a [`Reactor`] if anything wrote to it.
///
/// In a loop with agents that take steps, those sample an instant before a system has its events. So a cycle's end must stay as it is.
fn candidates(plan: &Plan) -> impl Iterator<Item = AgentId> {
    let may_react = |members: &[AgentId]| {
        let members = || members.iter().map(|&member| &plan.agents[member]);
        members().all(|agent| matches!(agent.coupling, Coupling::None | Coupling::Solved { only_equations: true, .. }))
            && members().any(|agent| {
                agent.inner_graph.is_some()
                    || agent.exposed.as_ref().is_some_and(|it| it.restarts || matches!(it.form, Form::Nested { .. }))
            })
    };
    let nested =
        plan.agent_ids().filter(|&id| plan.agents[id].system.is_none() && plan.agents[id].inner_graph.is_some());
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
