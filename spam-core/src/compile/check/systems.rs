//! Finding the systems: agents that expose their equations, and are joined by what can be inlined.

use std::collections::{BTreeMap, HashMap, HashSet};

use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::graph::NodeIndex;
use petgraph::unionfind::UnionFind;

use crate::agent::{Form, Origin};
use crate::node::{Op, Payload, Read, Source};
use crate::plan::{
    ActuatorId, AgentId, NodeId, Plan, Reading, StewardPlan, SystemId, SystemPlan, Vertex, cut_event_loops,
};
use crate::sorting::SharedSort;
use crate::steward::{Deliver, Loops, Resolve};

/// Says which nodes and stewards can be inlined. A read in a loop with a named policy cannot, since that policy is to solve it.
pub(super) fn find_inlined(plan: &mut Plan, looped_reads: &[NodeId]) {
    for agent in plan.agent_ids() {
        if let Some(Form::Nested { start }) = plan.agents[agent].exposed.as_ref().map(|it| &it.form)
            && (*start != plan.clock.start() || needs_history_inside(plan, agent))
        {
            plan.agents[agent].exposed = None;
        }
    }
    for id in plan.actuator_ids() {
        plan.stewards[id].is_inlined = can_inline_writes(plan, id);
    }
    for node in &mut plan.nodes {
        let is_stateless = matches!(
            *node.op,
            Op::Starter
                | Op::Gate(_)
                | Op::While
                | Op::Source(Source(Read::Course))
                | Op::Constant(_)
                | Op::Transform(_)
                | Op::Or
                | Op::Sink
        );
        node.is_inlined =
            is_stateless && node.is_instantaneous && node.feedback.is_none() && node.payload != Payload::Events;
    }
    for &id in looped_reads {
        plan.nodes[id].is_inlined &= plan.policy_of(id) == Loops::Auto;
    }
}

/// Whether a nested simulation would have to remember what this graph has last written to one of its actuators.
fn needs_history_inside(plan: &Plan, agent: AgentId) -> bool {
    let mut stewards = plan.agents[agent].actuators().map(|id| &plan.stewards[id]);
    stewards.any(|it| it.actuator.profile.keeps_inside && is_written_in_part(plan, it))
}

/// Whether an actuator has writers, but may at some time lack one that gives its whole value.
fn is_written_in_part(plan: &Plan, steward: &StewardPlan) -> bool {
    let mut sinks = steward.writers.iter().map(|&sink| &plan.nodes[sink]);
    let may_fade = steward.blends() || (steward.forwards && sinks.clone().any(|sink| sink.weight().actuator.is_some()));
    let is_always_written = !may_fade && sinks.any(|sink| sink.is_certain && sink.windows.cover(plan.clock.span()));
    !steward.writers.is_empty() && !is_always_written
}

/// Whether what an actuator gets is a formula of what its writers give at the same instant.
fn can_inline_writes(plan: &Plan, id: ActuatorId) -> bool {
    let (steward, actuator) = (&plan.stewards[id], &plan.stewards[id].actuator);
    let is_resolved = match &steward.settings.resolve {
        None => true,
        Some(Resolve::Priority | Resolve::Latest) => !steward.uses_weight(),
        Some(Resolve::Sum | Resolve::Blend) => actuator.ty().is_linear(),
        Some(_) => steward.forwards,
    };
    let are_instantaneous = steward.writers.iter().all(|&sink| plan.nodes[sink].is_instantaneous);
    let needs_history = (actuator.has_slopes() && !steward.writers.is_empty())
        || (steward.keeps() && is_written_in_part(plan, steward));
    let is_plain = !actuator.carries_events() && !actuator.is_delayed() && steward.settings.deliver == Deliver::All;
    is_plain && is_resolved && are_instantaneous && !needs_history
}

/// The members of each system, in order.
///
/// A system is one vertex of a schedule, so no path may leave it and come back, unless that is a loop already. Each edge
/// that leaves what is inlined raises a level, and only one level, or one loop with other members, is joined.
pub(super) fn group(plan: &Plan) -> Vec<Vec<AgentId>> {
    let exposes = |agent: AgentId| plan.agents[agent].exposed.is_some();
    if !plan.agent_ids().any(exposes) {
        return Vec::new();
    }
    let dependencies = cut_event_loops(plan.into(), plan.clock.span()).0;
    let (graph, loops) = (&dependencies.graph, dependencies.components());
    let is_inlined = |vertex| match vertex {
        Vertex::Node(id) => !plan.is_imported(id, exposes),
        Vertex::Written(id) => plan.stewards[id].is_inlined,
        Vertex::Known(id) => {
            plan.reading(id, exposes) != Reading::Import && !plan.stewards[id].actuator.carries_events()
        }
        Vertex::Agent(id) => exposes(id),
    };
    let mixed: HashSet<_> =
        graph.node_indices().filter(|&it| !is_inlined(graph[it])).filter_map(|it| loops[it.index()]).collect();
    let mixed_loop = |vertex| dependencies.component(vertex).filter(|number| mixed.contains(number));
    let is_inside = |vertex| is_inlined(vertex) && mixed_loop(vertex).is_none();
    let levels = dependencies.levels(|from, to| usize::from(is_inside(from) && !is_inside(to)));

    let agents = || {
        plan.agent_ids().filter(|&agent| exposes(agent)).map(|agent| (agent, dependencies.index(Vertex::Agent(agent))))
    };
    let class = |it: NodeIndex| is_inlined(graph[it]).then(|| (levels[it.index()], mixed_loop(graph[it])));
    let reached = |direction: Direction| {
        let (mut is_reached, mut unvisited) =
            (vec![false; graph.node_count()], agents().map(|it| it.1).collect::<Vec<_>>());
        while let Some(vertex) = unvisited.pop() {
            if !std::mem::replace(&mut is_reached[vertex.index()], true) {
                unvisited
                    .extend(graph.neighbors_directed(vertex, direction).filter(|&next| class(next) == class(vertex)));
            }
        }
        is_reached
    };
    let (downstream, upstream, mut joined) = (reached(Outgoing), reached(Incoming), UnionFind::new(graph.node_count()));
    for ends @ [from, to] in graph.raw_edges().iter().map(|edge| [edge.source(), edge.target()]) {
        if ends.iter().all(|end| downstream[end.index()] && upstream[end.index()]) && class(from) == class(to) {
            joined.union(from.index(), to.index());
        }
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    agents().for_each(|(agent, vertex)| groups.entry(joined.find_mut(vertex.index())).or_default().push(agent));
    // On its own, a nested simulation integrates its equations itself.
    let is_nested =
        |agent: AgentId| plan.agents[agent].exposed.as_ref().is_some_and(|it| matches!(it.form, Form::Nested { .. }));
    let mut groups: Vec<_> =
        groups.into_values().filter(|members| members.len() > 1 || !is_nested(members[0])).collect();
    groups.shared_sort();
    groups
}

/// Makes a system of each group.
pub(super) fn install(plan: &mut Plan, groups: Vec<Vec<AgentId>>) {
    for (system, members) in SystemId::all(groups.len()).zip(&groups) {
        for &member in members {
            plan.agents[member].system = Some(system);
            for id in plan.agents[member].actuators() {
                let steward = &mut plan.stewards[id];
                steward.is_integrated = steward.actuator.is_tracked() && !steward.actuator.carries_events();
            }
        }
    }
    plan.systems =
        SystemId::all(groups.len()).zip(groups).map(|(system, members)| survey(plan, system, members)).collect();
    let all = SystemId::all(plan.systems.len()).zip(&plan.systems);
    plan.inlined_by = all.flat_map(|(system, own)| own.actuators.iter().map(move |&id| (id, system))).collect();
    plan.inlined_by.shared_sort();
}

/// Walks upstream from the members, as far as the system inlines.
fn survey(plan: &Plan, system: SystemId, members: Vec<AgentId>) -> SystemPlan {
    let is_member = |agent: AgentId| plan.agents[agent].system == Some(system);
    let own = members.iter().flat_map(|&member| plan.agents[member].actuators());
    let start = |id: ActuatorId| {
        let actuator = &plan.stewards[id].actuator;
        let is_given = actuator.is_tracked() && !actuator.carries_events();
        if is_given { Some(Vertex::Known(id)) } else { actuator.is_loaded().then_some(Vertex::Written(id)) }
    };
    let mut unvisited: Vec<_> = own.filter_map(start).collect();
    // By vertex: what follows it at once.
    let mut followers: HashMap<_, Vec<_>> = unvisited.iter().map(|&vertex| (vertex, Vec::new())).collect();
    let (mut imports, mut actuators) = (Vec::new(), Vec::new());
    while let Some(vertex) = unvisited.pop() {
        let upstream: Vec<_> = match vertex {
            Vertex::Node(id) if !plan.is_imported(id, is_member) => {
                let node = &plan.nodes[id];
                node.inputs.iter().map(|&input| Vertex::Node(input)).chain(node.source().map(Vertex::Known)).collect()
            }
            Vertex::Written(id) if plan.stewards[id].is_inlined => {
                let (steward, sinks) = (&plan.stewards[id], plan.stewards[id].writers.iter().copied());
                let attributes = sinks.clone().flat_map(|sink| plan.attributes(steward, sink));
                sinks.map(Vertex::Node).chain(attributes.map(Vertex::Known)).collect()
            }
            Vertex::Known(id)
                if plan.reading(id, is_member) != Reading::Import || plan.integrator_of(id) == Some(system) =>
            {
                let actuator = &plan.stewards[id].actuator;
                let is_written = actuator.is_loaded() || *actuator.origin() == Origin::Steward;
                plan.followed(id).chain(is_written.then_some(id)).map(Vertex::Written).collect()
            }
            _ => {
                imports.push(vertex);
                continue;
            }
        };
        actuators.extend(if let Vertex::Known(id) | Vertex::Written(id) = vertex { Some(id) } else { None });
        for from in upstream {
            unvisited.extend((!followers.contains_key(&from)).then_some(from));
            followers.entry(from).or_default().push(vertex);
        }
    }
    imports.shared_sort();
    actuators.shared_sort();
    actuators.dedup();

    let mut feedthrough = Vec::new();
    for &import in &imports {
        let (mut seen, mut unvisited) = (HashSet::new(), vec![import]);
        let is_late = |id: ActuatorId| plan.stewards[id].actuator.is_delayed();
        while let Some(vertex) = unvisited.pop().filter(|_| !matches!(import, Vertex::Written(id) if is_late(id))) {
            if let Vertex::Known(id) = vertex
                && plan.integrator_of(id) == Some(system)
            {
                feedthrough.push((id, import));
            }
            unvisited.extend(followers[&vertex].iter().filter(|&&next| seen.insert(next)));
        }
    }
    feedthrough.shared_sort();
    SystemPlan { members, imports, feedthrough, actuators }
}

/// Whether all of a path round a loop lies inside one of the `groups`, which have these numbers by agent.
pub(super) fn is_integrated(
    plan: &Plan,
    numbers: &HashMap<AgentId, usize>,
    actuators: &[ActuatorId],
    reads: &[NodeId],
) -> bool {
    let is_passed = |&id: &ActuatorId| plan.stewards[id].is_inlined;
    let owners = actuators
        .iter()
        .filter(|&&id| plan.stewards[id].actuator.is_tracked())
        .filter_map(|&id| plan.stewards[id].agent);
    let groups: HashSet<_> = owners.map(|agent| numbers.get(&agent)).collect();
    let is_member = |agent| numbers.contains_key(&agent);
    groups.len() == 1
        && !groups.contains(&None)
        && actuators.iter().all(is_passed)
        && !reads.iter().any(|&read| plan.is_imported(read, is_member))
}
