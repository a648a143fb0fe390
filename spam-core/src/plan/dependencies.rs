//! What waits for what: within a cycle, at a settled instant, and at all.

use std::cell::{Cell, OnceCell};
use std::collections::{HashMap, HashSet};

use petgraph::Incoming;
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, DfsPostOrder, Reversed};

use super::{ActuatorId, AgentId, Flow, NodeId, Plan};
use crate::agent::{Origin, Role};
use crate::graph::{Op, Read};
use crate::time::Interval;

/// Something that has to happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vertex {
    /// A node fires. The first member of a feedback stands for all of it.
    Node(NodeId),
    /// All of an actuator's writers have written.
    Written(ActuatorId),
    /// Its steward can answer readers.
    Known(ActuatorId),
    /// An agent advances.
    Agent(AgentId),
}

pub(super) struct Dependencies<'a> {
    pub(super) plan: &'a Plan,
    pub(super) graph: DiGraph<Vertex, ()>,
    components: OnceCell<Vec<Option<u32>>>,
    /// By vertex, for searches. Between them all are false.
    pub(super) is_seen: Cell<Vec<bool>>,
}

impl<'a> Dependencies<'a> {
    /// Within a cycle that lies in `span`, of the nodes that are `open` at some time of that interval.
    /// A `cut` source does not wait; nobody waits for a cut sink.
    pub(super) fn in_cycle(plan: &'a Plan, [span, open]: [Interval; 2], cut: &[bool]) -> Self {
        let mut this = Self::new(plan);
        let cycles = plan.clock.grid(plan.clock.step());
        let is_mid_cycle = |time| span.start() < time && time < span.end() && !cycles.has_point(time);
        for (id, node) in NodeId::all(plan.nodes.len()).zip(&plan.nodes) {
            // At the cycle's start, a source has the committed value at once.
            let immediate = matches!((&node.op, node.flow), (Op::Source(Read::Start), Flow::Held))
                && node.whole
                && !node.windows.iter().map(Interval::start).any(is_mid_cycle);
            if this.is_open(id, open) {
                this.connect(id, immediate || !node.waits(&plan.clock), cut[id.index()]);
            }
        }
        for (id, steward) in ActuatorId::all(plan.stewards.len()).zip(&plan.stewards) {
            let (actuator, owner) = (&steward.actuator, steward.agent);
            let agent = owner.filter(|&agent| plan.agents[agent].advances()).map(Vertex::Agent);
            if let Some(agent) = agent.filter(|_| actuator.is_loaded() && (actuator.events || !actuator.delayed)) {
                this.wait(Vertex::Written(id), agent);
            }
            if !steward.shows_committed() {
                this.publish(id);
                agent
                    .filter(|_| actuator.is_tracked())
                    .into_iter()
                    .for_each(|agent| this.wait(agent, Vertex::Known(id)));
            }
        }
        this
    }

    /// At a settled instant in `span`, where states are fixed and only single actuators follow each other.
    pub(super) fn at_instant(plan: &'a Plan, span: Interval, cut: &[bool]) -> Self {
        let mut this = Self::new(plan);
        for (id, node) in NodeId::all(plan.nodes.len()).zip(&plan.nodes) {
            if node.live && this.is_open(id, span) {
                this.connect(id, matches!(node.op, Op::SplitBy), cut[id.index()]);
            }
        }
        for (id, steward) in ActuatorId::all(plan.stewards.len()).zip(&plan.stewards) {
            this.publish(id);
            if steward.actuator.is_tracked() && !steward.actuator.delayed {
                let followed = plan.followed(id).filter(|&input| !plan.stewards[input].actuator.delayed);
                followed.for_each(|input| this.wait(Vertex::Written(input), Vertex::Known(id)));
            }
        }
        this
    }

    /// Every way in which one part can affect another, at once or later.
    pub(super) fn ever(plan: &'a Plan) -> Self {
        let mut this = Self::new(plan);
        NodeId::all(plan.nodes.len()).for_each(|id| this.connect(id, false, false));
        for (id, steward) in ActuatorId::all(plan.stewards.len()).zip(&plan.stewards) {
            this.publish(id);
            if let Some((agent, _)) = steward.owner() {
                this.wait(Vertex::Written(id), Vertex::Agent(agent));
                this.wait(Vertex::Agent(agent), Vertex::Known(id));
            }
        }
        this
    }

    /// Only what resolvers need: their weights and priorities.
    pub(super) fn among_knobs(plan: &'a Plan) -> Self {
        let mut this = Self::new(plan);
        ActuatorId::all(plan.stewards.len()).for_each(|id| this.publish(id));
        this
    }

    pub(super) fn of(plan: &'a Plan, graph: DiGraph<Vertex, ()>) -> Self {
        Self { plan, graph, components: OnceCell::new(), is_seen: Cell::default() }
    }

    fn new(plan: &'a Plan) -> Self {
        let actuators = ActuatorId::all(plan.stewards.len());
        let vertices = NodeId::all(plan.nodes.len())
            .map(Vertex::Node)
            .chain(actuators.flat_map(|id| [Vertex::Written(id), Vertex::Known(id)]))
            .chain(AgentId::all(plan.agents.len()).map(Vertex::Agent));
        let count = plan.nodes.len() + 2 * plan.stewards.len() + plan.agents.len();
        let mut graph = DiGraph::with_capacity(count, count);
        for vertex in vertices {
            graph.add_node(vertex);
        }
        let mut this = Self::of(plan, graph);
        for (id, steward) in ActuatorId::all(plan.stewards.len()).zip(&plan.stewards) {
            let knobs = steward.writers.iter().flat_map(|&sink| plan.knobs(steward, sink));
            knobs.for_each(|knob| this.wait(Vertex::Known(knob), Vertex::Written(id)));
        }
        this
    }

    pub(super) fn index(&self, vertex: Vertex) -> NodeIndex {
        let (nodes, stewards) = (&self.plan.nodes, self.plan.stewards.len());
        NodeIndex::new(match vertex {
            Vertex::Node(id) => {
                nodes[id].feedback.map_or(id, |group| self.plan.feedbacks[group].members[0].node).index()
            }
            Vertex::Written(id) => nodes.len() + 2 * id.index(),
            Vertex::Known(id) => nodes.len() + 2 * id.index() + 1,
            Vertex::Agent(id) => nodes.len() + 2 * stewards + id.index(),
        })
    }

    /// With each loop drawn together into its first vertex. The others are gone, so it serves only for [`levels`](Self::levels).
    pub(super) fn condensed(&self) -> Self {
        let (components, mut firsts) = (self.components(), HashMap::new());
        let mut first =
            |index: NodeIndex| components[index.index()].map_or(index, |number| *firsts.entry(number).or_insert(index));
        let heads: Vec<_> = self.graph.node_indices().map(&mut first).collect();
        let mut graph = self.graph.filter_map(|_, &vertex| Some(vertex), |_, ()| None);
        for edge in self.graph.raw_edges() {
            let (from, to) = (heads[edge.source().index()], heads[edge.target().index()]);
            if from != to {
                graph.add_edge(from, to, ());
            }
        }
        let graph =
            graph.filter_map(|index, &vertex| (heads[index.index()] == index).then_some(vertex), |_, ()| Some(()));
        Self::of(self.plan, graph)
    }

    /// With nothing waiting for an agent.
    pub(super) fn without_agents(mut self) -> Self {
        self.graph.retain_edges(|graph, edge| {
            !graph.edge_endpoints(edge).is_some_and(|(from, _)| matches!(graph[from], Vertex::Agent(_)))
        });
        Self::of(self.plan, self.graph)
    }

    /// False for the members of a feedback that another stands for.
    pub(super) fn stands_for_itself(&self, vertex: Vertex) -> bool {
        self.graph[self.index(vertex)] == vertex
    }

    fn wait(&mut self, first: Vertex, then: Vertex) {
        let (first, then) = (self.index(first), self.index(then));
        if first != then {
            self.graph.add_edge(first, then, ());
        }
    }

    fn is_open(&self, id: NodeId, span: Interval) -> bool {
        let node = &self.plan.nodes[id];
        !node.broken && (node.feedback.is_some() || node.windows.meet(span))
    }

    fn connect(&mut self, id: NodeId, immediate: bool, cut: bool) {
        let node = &self.plan.nodes[id];
        node.inputs.iter().for_each(|&input| self.wait(Vertex::Node(input), Vertex::Node(id)));
        match (node.actuator.filter(|_| !cut), &node.op) {
            (Some(written), Op::Sink) => self.wait(Vertex::Node(id), Vertex::Written(written)),
            (Some(read), _) if !immediate => self.wait(Vertex::Known(read), Vertex::Node(id)),
            _ => {}
        }
    }

    fn publish(&mut self, id: ActuatorId) {
        self.wait(Vertex::Written(id), Vertex::Known(id));
        if let Origin::Derived(_) = self.plan.stewards[id].actuator.origin {
            self.plan.followed(id).for_each(|from| self.wait(Vertex::Known(from), Vertex::Known(id)));
        }
    }

    /// The number of the loop that a vertex is in, if any.
    pub(super) fn component(&self, vertex: Vertex) -> Option<u32> {
        self.components()[self.index(vertex).index()]
    }

    /// Kosaraju's algorithm. That of `petgraph` allocates for each vertex, which takes longer than all the rest.
    pub(super) fn components(&self) -> &[Option<u32>] {
        self.components.get_or_init(|| {
            let (graph, reversed) = (&self.graph, Reversed(&self.graph));
            let (mut search, mut finished) = (DfsPostOrder::empty(reversed), Vec::with_capacity(graph.node_count()));
            for root in graph.node_indices() {
                search.move_to(root);
                finished.extend(std::iter::from_fn(|| search.next(reversed)));
            }
            let (mut search, mut numbers, mut count) = (Dfs::empty(graph), vec![None; graph.node_count()], 0);
            for &root in finished.iter().rev() {
                search.move_to(root);
                search.next(graph);
                while let Some(other) = search.next(graph) {
                    (numbers[root.index()], numbers[other.index()]) = (Some(count), Some(count));
                }
                count += u32::from(numbers[root.index()] == Some(count));
            }
            numbers
        })
    }

    /// The sources and sinks whose way to their actuator is part of a loop.
    pub(super) fn in_loops(&self) -> Vec<NodeId> {
        let components = self.components();
        let looped = |&id: &NodeId| {
            let (node, here) = (&self.plan.nodes[id], self.index(Vertex::Node(id)));
            let joins =
                |other: NodeIndex| components[here.index()].is_some_and(|c| components[other.index()] == Some(c));
            match (node.actuator, &node.op) {
                (Some(_), Op::Sink) => self.graph.neighbors(here).any(joins),
                (Some(read), _) => {
                    let known = self.index(Vertex::Known(read));
                    joins(known) && self.graph.neighbors_directed(here, Incoming).any(|from| from == known)
                }
                _ => false,
            }
        };
        NodeId::all(self.plan.nodes.len()).filter(looped).collect()
    }

    /// For each vertex, whether one of `roots` waits for it or is it.
    pub(super) fn upstream(&self, roots: impl Iterator<Item = Vertex>) -> Vec<bool> {
        let graph = Reversed(&self.graph);
        let (mut search, mut found) = (Dfs::empty(graph), vec![false; self.graph.node_count()]);
        search.stack.extend(roots.map(|root| self.index(root)));
        while let Some(vertex) = search.next(graph) {
            found[vertex.index()] = true;
        }
        found
    }

    /// The most vertices that one read can pull through. An agent's track ends a pull.
    pub(super) fn depth(&self) -> usize {
        let mut depths = vec![1; self.graph.node_count()];
        for vertex in toposort(&self.graph, None).expect("every loop was cut") {
            let beyond = if let Vertex::Agent(_) = self.graph[vertex] { 1 } else { depths[vertex.index()] + 1 };
            self.graph.neighbors(vertex).for_each(|next| depths[next.index()] = beyond.max(depths[next.index()]));
        }
        depths.into_iter().max().unwrap_or(0)
    }

    /// All vertices in an order of firing, each with the most `counted` ones that lie in a row before it.
    pub(super) fn levels(&self, counted: impl Fn(Vertex) -> bool) -> Vec<(usize, Vertex)> {
        let order = toposort(&self.graph, None).expect("every loop was cut");
        let mut levels = vec![0; order.len()];
        for &vertex in &order {
            let beyond = levels[vertex.index()] + usize::from(counted(self.graph[vertex]));
            self.graph.neighbors(vertex).for_each(|next| levels[next.index()] = beyond.max(levels[next.index()]));
        }
        order.into_iter().map(|vertex| (levels[vertex.index()], self.graph[vertex])).collect()
    }
}

impl Plan {
    /// For each actuator, those whose writes reach it at once.
    pub(crate) fn instant_dependencies(&self) -> Vec<Vec<usize>> {
        let dependencies = Dependencies::at_instant(self, self.clock.span(), &vec![false; self.nodes.len()]);
        let writable = |index| match dependencies.graph[index] {
            Vertex::Written(id) if self.stewards[id].actuator.role != Role::Output => Some(id.index()),
            _ => None,
        };
        let upstream = |id| {
            let (mut unvisited, mut seen, mut found) =
                (vec![dependencies.index(Vertex::Known(id))], HashSet::new(), Vec::new());
            while let Some(index) = unvisited.pop() {
                found.extend(writable(index));
                unvisited
                    .extend(dependencies.graph.neighbors_directed(index, Incoming).filter(|&from| seen.insert(from)));
            }
            found
        };
        ActuatorId::all(self.stewards.len()).map(upstream).collect()
    }
}
