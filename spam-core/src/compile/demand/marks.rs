//! Which actuators need their jumps and corners at settled instants.
//!
//! A mark on a cycle's edge ends no step that would not end there anyway. It matters only to a delay, which moves it into a
//! cycle; to a forecast, which must not reach across it; to a loop's sub-cycles; to an input that keeps pulses; and to
//! an outer graph.

use crate::agent::Pulses;
use crate::plan::{ActuatorId, AgentId, Plan, Vertex};

pub(super) fn find(plan: &mut Plan) {
    let is_exported = plan.exports();
    let mut unvisited: Vec<_> = plan.actuator_ids().filter(|&id| is_consumed(plan, id, is_exported[id])).collect();
    unvisited.extend(plan.nodes.iter().filter(|node| node.recall().is_some()).map(|node| node.read()));
    let (mut is_agent_seen, mut is_node_seen) = (vec![false; plan.agents.len()], vec![false; plan.nodes.len()]);
    while let Some(id) = unvisited.pop() {
        if std::mem::replace(&mut plan.stewards[id].demand.needs_marks, true) {
            continue;
        }
        let steward = &plan.stewards[id];
        let mut nodes = Vec::new();
        match plan.integrator_of(id).map(|system| &plan.systems[system]) {
            Some(system) if std::mem::replace(&mut is_agent_seen[system.members[0]], true) => {}
            Some(system) => {
                for &import in &system.imports {
                    match import {
                        Vertex::Node(node) => nodes.push(node),
                        Vertex::Written(id) | Vertex::Known(id) => unvisited.push(id),
                        Vertex::Agent(_) => {}
                    }
                }
                unvisited.extend(system.actuators.iter().filter(|&&id| plan.stewards[id].outer.is_written));
            }
            None => {
                unvisited.extend(plan.followed(id));
                unvisited.extend(steward.writers.iter().flat_map(|&sink| plan.attributes(steward, sink)));
                nodes.extend_from_slice(&steward.writers);
            }
        }
        while let Some(node) = nodes.pop() {
            if !std::mem::replace(&mut is_node_seen[node], true) {
                nodes.extend_from_slice(&plan.nodes[node].inputs);
                unvisited.extend(plan.nodes[node].source());
            }
        }
        let passes_marks = |&agent: &AgentId| {
            let agent = &plan.agents[agent];
            steward.actuator.is_tracked() && agent.system.is_none() && agent.abilities().follows_courses()
        };
        if let Some(agent) = steward.agent.filter(passes_marks)
            && !std::mem::replace(&mut is_agent_seen[agent], true)
        {
            unvisited.extend(plan.agents[agent].actuators().filter(|&input| plan.stewards[input].actuator.is_loaded()));
        }
    }
}

fn is_consumed(plan: &Plan, id: ActuatorId, is_exported: bool) -> bool {
    let steward = &plan.stewards[id];
    let is_sub_cycled = plan.owner(id).is_some_and(|agent| {
        let is_seen = agent.system.is_none() || is_exported;
        is_seen && agent.solved_by_default().is_some_and(|by_default| !agent.abilities().is_sampled(by_default))
    });
    let is_looped = is_sub_cycled || steward.looping.history > 1 || steward.looping.keeps_previous;
    let keeps_pulses = steward.is_linked() && steward.actuator.pulses() != Pulses::Missed;
    plan.demands_everything || steward.outer.needs_marks || is_looped || keeps_pulses
}
