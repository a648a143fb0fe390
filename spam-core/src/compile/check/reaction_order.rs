//! The order in which systems react at one instant, through all levels of nesting.
//!
//! In a schedule, a nested simulation is one vertex, so a path that leaves it and comes back is a loop there. Here its systems are
//! vertices of their own. Each then gets all its events of an instant together, as it would in one flat graph.

use std::collections::HashMap;

use petgraph::graph::NodeIndex;
use smallvec::smallvec;

use crate::agent::ReactionGraph;
use crate::plan::{ActuatorId, AgentId, Components, Dependencies, Plan, Turn, Vertex, delayed_sinks};
use crate::sorting::SharedSort;
use crate::time::Time;

/// The turns of the plan's reactors, level by level. The members of a loop share one.
pub(super) fn find(plan: &Plan) -> Vec<Vec<Turn>> {
    let ReactionGraph { edges, systems, .. } = flatten(plan, plan.reactors.iter().map(|reactor| reactor.agent));
    let levels = Components::of(&edges).levels(&edges, |(), ()| 1);
    let mut paths: Vec<_> = systems.iter().map(|(vertex, path)| (levels[vertex.index()], &path[..])).collect();
    paths.shared_sort();
    paths.chunk_by(|a, b| a.0 == b.0).map(|level| turns(level.iter().map(|&(_, path)| path).collect())).collect()
}

/// The tree of these `paths`, which are in order.
fn turns(paths: Vec<&[usize]>) -> Vec<Turn> {
    let turn = |alike: &[&[usize]]| Turn {
        agent: AgentId::new(alike[0][0]),
        inner: turns(alike.iter().map(|path| &path[1..]).filter(|rest| !rest.is_empty()).collect()),
    };
    paths.chunk_by(|a, b| a[0] == b[0]).map(turn).collect()
}

/// A plan's dependencies at one instant, with the graphs of the nested simulations among its `reactors` in place of their agents.
pub(super) fn flatten(plan: &Plan, reactors: impl Iterator<Item = AgentId>) -> ReactionGraph {
    // However short a delay is, nothing passes it within an instant.
    let mut is_late = delayed_sinks(plan);
    is_late.iter_mut().zip(&plan.nodes).for_each(|(is_late, node)| *is_late |= node.delay() > Time::ZERO);
    let own = Dependencies::in_cycle(plan, plan.clock.span(), plan.clock.span(), &is_late);
    let mut flat = without_edges(&own);

    // By agent: its inner graph, and the index of the first copied vertex.
    let mut nested = HashMap::new();
    for agent in reactors {
        match plan.agents[agent].inner_graph.as_deref().filter(|_| plan.agents[agent].system.is_none()) {
            Some(inner) => _ = nested.insert(agent, (inner, copy_in(&mut flat, agent, inner))),
            None => flat.systems.push((own.index(Vertex::Agent(agent)), vec![agent.index()])),
        }
    }
    let mirrored = |id: ActuatorId| {
        let (agent, position) = plan.stewards[id].owner()?;
        nested
            .get(&agent)
            .filter(|(inner, _)| position < inner.read.len())
            .map(|&(inner, first)| (inner, first, position))
    };
    for (from, to) in own.graph.raw_edges().iter().map(|edge| (edge.source(), edge.target())) {
        if let (Vertex::Written(id), Vertex::Agent(_)) = (own.graph[from], own.graph[to])
            && let Some((inner, first, position)) = mirrored(id)
        {
            inner.written[position].iter().for_each(|&to| _ = flat.edges.add_edge(from, copied(to, first), ()));
        } else if let (Vertex::Agent(_), Vertex::Known(id)) = (own.graph[from], own.graph[to])
            && let Some((inner, first, position)) = mirrored(id)
        {
            flat.edges.add_edge(copied(inner.read[position], first), to, ());
        } else {
            flat.edges.add_edge(from, to, ());
        }
    }
    flat
}

/// The same vertices under the same indices, and where an outer graph meets them.
fn without_edges(own: &Dependencies<'_>) -> ReactionGraph {
    let (plan, mut flat) = (own.plan, ReactionGraph::default());
    own.graph.node_indices().for_each(|_| _ = flat.edges.add_node(()));
    flat.read = plan.actuator_ids().map(|id| own.index(Vertex::Known(id))).collect();
    flat.written = plan.actuator_ids().map(|id| smallvec![own.index(Vertex::Written(id))]).collect();
    for &(id, system) in &plan.inlined_by {
        flat.written[id.index()].push(own.index(Vertex::Agent(plan.systems[system].members[0])));
    }
    flat
}

/// Adds a copy of an agent's `inner` graph. Returns the index of its first vertex.
fn copy_in(flat: &mut ReactionGraph, agent: AgentId, inner: &ReactionGraph) -> usize {
    let first = flat.edges.node_count();
    inner.edges.node_indices().for_each(|_| _ = flat.edges.add_node(()));
    for edge in inner.edges.raw_edges() {
        flat.edges.add_edge(copied(edge.source(), first), copied(edge.target(), first), ());
    }
    for (vertex, path) in &inner.systems {
        flat.systems.push((copied(*vertex, first), [&[agent.index()], &path[..]].concat()));
    }
    first
}

fn copied(vertex: NodeIndex, first: usize) -> NodeIndex {
    NodeIndex::new(first + vertex.index())
}
