//! What waits for what: within a cycle, at a settled instant, and at all.

use std::cell::{Cell, OnceCell};
use std::collections::HashSet;

use petgraph::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed};

use super::Plan;
use super::components::Components;
use super::ids::{ActuatorId, AgentId, BlockId, NodeId};
use super::system::SystemPlan;
use super::vertex::Vertex;
use crate::agent::{Origin, Role};
use crate::node::{Op, Payload, Read, Source};
use crate::time::Interval;

/// A plan, and whether each of its direct blocks, and each of its systems, is merged into the vertex of its first member.
#[derive(Clone, Copy)]
pub(crate) struct Detail<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) merges_blocks: bool,
    pub(crate) merges_systems: bool,
}

impl<'a> From<&'a Plan> for Detail<'a> {
    fn from(plan: &'a Plan) -> Self {
        Self { plan, merges_blocks: false, merges_systems: true }
    }
}

impl<'a> Detail<'a> {
    pub(crate) fn merged(plan: &'a Plan) -> Self {
        Self { merges_blocks: true, ..plan.into() }
    }

    /// The graph as it was written.
    fn unmerged(plan: &'a Plan) -> Self {
        Self { merges_systems: false, ..plan.into() }
    }

    /// Whether a system gives an actuator its value, and so takes its writes into account.
    fn is_integrated(self, id: ActuatorId) -> bool {
        self.merges_systems && self.plan.stewards[id].is_integrated
    }

    fn systems(self) -> &'a [SystemPlan] {
        if self.merges_systems { &self.plan.systems } else { &[] }
    }

    /// The direct block that a vertex is merged into.
    pub(crate) fn block_of(self, vertex: Vertex) -> Option<BlockId> {
        match vertex {
            _ if !self.merges_blocks => None,
            Vertex::Node(id) => self.plan.nodes[id].block,
            Vertex::Written(id) | Vertex::Known(id) => self.plan.stewards[id].demand.slot.map(|(block, _)| block),
            Vertex::Agent(id) => self.plan.agents[id].block,
        }
    }
}

pub(crate) struct Dependencies<'a> {
    pub(crate) detail: Detail<'a>,
    pub(crate) plan: &'a Plan,
    pub(crate) graph: DiGraph<Vertex, ()>,
    components: OnceCell<Components>,
    /// By vertex: scratch flags for searches. All are false between searches.
    pub(crate) is_seen: Cell<Vec<bool>>,
}

impl<'a> Dependencies<'a> {
    /// The dependencies within a cycle that lies in `span`, among the nodes that are open at some time in `open`. A
    /// `cut` source waits for nothing, and nothing waits for a cut sink.
    pub(crate) fn in_cycle(detail: impl Into<Detail<'a>>, span: Interval, open: Interval, cut: &[bool]) -> Self {
        let mut this = Self::new(detail.into());
        let plan = this.plan;
        let cycles = plan.clock.grid(plan.clock.step());
        let is_mid_cycle = |time| span.start() < time && time < span.end() && !cycles.has_point(time);
        for (id, node) in NodeId::all(plan.nodes.len()).zip(&plan.nodes) {
            // At the cycle's start, a source has the committed value at once.
            let immediate = matches!((&*node.op, node.payload), (Op::Source(Source(Read::Start)), Payload::Held))
                && node.is_whole
                && !node.windows.iter().map(Interval::start).any(is_mid_cycle);
            if this.is_open(id, open) {
                this.connect(id, immediate || !node.waits(&plan.clock), cut[id.index()]);
            }
        }
        for (id, steward) in ActuatorId::all(plan.stewards.len()).zip(&plan.stewards) {
            let (actuator, owner) = (&steward.actuator, steward.agent);
            let agent = owner.filter(|&agent| plan.agents[agent].advances()).map(Vertex::Agent);
            let is_delivered = actuator.is_loaded() && (actuator.carries_events() || !actuator.is_delayed());
            let is_member = this.detail.merges_systems && plan.owner(id).is_some_and(|it| it.system.is_some());
            if let Some(agent) = agent.filter(|_| is_delivered && !(is_member && steward.is_inlined)) {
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
        for system in this.detail.systems() {
            let reads = system.imports.iter().filter(|import| !matches!(import, Vertex::Written(_)));
            reads.for_each(|&import| this.wait(import, Vertex::Agent(system.members[0])));
        }
        this
    }

    /// The dependencies at a settled instant in `span`. States are fixed there, so only direct feedthrough passes
    /// through agents.
    pub(crate) fn at_instant(detail: impl Into<Detail<'a>>, span: Interval, cut: &[bool]) -> Self {
        let mut this = Self::new(detail.into());
        let plan = this.plan;
        for (id, node) in NodeId::all(plan.nodes.len()).zip(&plan.nodes) {
            if node.is_instantaneous && this.is_open(id, span) {
                this.connect(id, matches!(*node.op, Op::SplitterBy), cut[id.index()]);
            }
        }
        for (id, steward) in ActuatorId::all(plan.stewards.len()).zip(&plan.stewards) {
            this.publish(id);
            if this.detail.is_integrated(id) {
                if let Some(agent) = steward.agent {
                    this.wait(Vertex::Agent(agent), Vertex::Known(id));
                }
            } else if steward.actuator.is_tracked() && !steward.actuator.is_delayed() {
                let followed = plan.followed(id).filter(|&input| !plan.stewards[input].actuator.is_delayed());
                followed.for_each(|input| this.wait(Vertex::Written(input), Vertex::Known(id)));
            }
        }
        for &(id, import) in this.detail.systems().iter().flat_map(|system| &system.feedthrough) {
            this.wait(import, Vertex::Known(id));
        }
        for agent in plan.agent_ids() {
            if this.detail.block_of(Vertex::Agent(agent)).is_some() {
                this.wait_for_all_inputs(agent);
            }
        }
        this
    }

    /// Has each of an agent's outputs wait for all its inputs.
    pub(crate) fn wait_for_all_inputs(&mut self, agent: AgentId) {
        for id in self.plan.agents[agent].actuators() {
            let actuator = &self.plan.stewards[id].actuator;
            if actuator.is_loaded() {
                self.wait(Vertex::Written(id), Vertex::Agent(agent));
            }
            if actuator.is_tracked() {
                self.wait(Vertex::Agent(agent), Vertex::Known(id));
            }
        }
    }

    /// Every way in which one part can affect another, at once or later.
    pub(crate) fn ever(plan: &'a Plan) -> Self {
        let mut this = Self::new(Detail::unmerged(plan));
        // The members of a system share their steps.
        for pair in plan.systems.iter().flat_map(|system| system.members.windows(2)) {
            this.wait(Vertex::Agent(pair[0]), Vertex::Agent(pair[1]));
            this.wait(Vertex::Agent(pair[1]), Vertex::Agent(pair[0]));
        }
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
    pub(crate) fn among_attributes(plan: &'a Plan) -> Self {
        let mut this = Self::new(plan.into());
        ActuatorId::all(plan.stewards.len()).for_each(|id| this.publish(id));
        this
    }

    /// The dependencies of [`ever`](Self::ever) again, from their `graph`.
    pub(crate) fn of_influence(plan: &'a Plan, graph: DiGraph<Vertex, ()>) -> Self {
        Self::of(Detail::unmerged(plan), graph)
    }

    fn of(detail: Detail<'a>, graph: DiGraph<Vertex, ()>) -> Self {
        Self { detail, plan: detail.plan, graph, components: OnceCell::new(), is_seen: Cell::default() }
    }

    fn new(detail: Detail<'a>) -> Self {
        let plan = detail.plan;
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
        let mut this = Self::of(detail, graph);
        for (id, steward) in ActuatorId::all(plan.stewards.len()).zip(&plan.stewards) {
            let attributes = steward.writers.iter().flat_map(|&sink| plan.attributes(steward, sink));
            attributes.for_each(|attribute| this.wait(Vertex::Known(attribute), Vertex::Written(id)));
        }
        this
    }

    pub(crate) fn index(&self, vertex: Vertex) -> NodeIndex {
        let (nodes, stewards) = (&self.plan.nodes, self.plan.stewards.len());
        let block = self.detail.block_of(vertex);
        NodeIndex::new(match block.map_or(vertex, |block| Vertex::Agent(self.plan.blocks[block].members[0])) {
            Vertex::Node(id) => {
                nodes[id].feedback.map_or(id, |group| self.plan.feedbacks[group as usize].members[0].node).index()
            }
            Vertex::Written(id) => nodes.len() + 2 * id.index(),
            Vertex::Known(id) => nodes.len() + 2 * id.index() + 1,
            Vertex::Agent(id) => {
                let first = if self.detail.merges_systems { self.plan.with_its_system(&id)[0] } else { id };
                nodes.len() + 2 * stewards + first.index()
            }
        })
    }

    /// By [index](Self::index): the greatest sum of `weight` along any path to a vertex, not counting edges inside a loop.
    pub(crate) fn levels(&self, weight: impl Fn(Vertex, Vertex) -> usize) -> Vec<usize> {
        self.search().levels(&self.graph, weight)
    }

    /// The unmerged vertices in topological order, with those of one loop adjacent. Each comes with its [level](Self::levels).
    pub(crate) fn ranked(&self, weight: impl Fn(Vertex, Vertex) -> usize) -> Vec<(usize, Vertex)> {
        let levels = self.levels(weight);
        let ranked = self.search().order.iter().map(|&vertex| (levels[vertex.index()], self.graph[vertex]));
        ranked.filter(|&(_, vertex)| self.stands_for_itself(vertex)).collect()
    }

    /// Removes the edges that leave agents.
    pub(crate) fn without_agents(mut self) -> Self {
        self.graph.retain_edges(|graph, edge| {
            !graph.edge_endpoints(edge).is_some_and(|(from, _)| matches!(graph[from], Vertex::Agent(_)))
        });
        Self::of(self.detail, self.graph)
    }

    /// False for the members of a feedback or a merged block that another vertex stands for.
    pub(crate) fn stands_for_itself(&self, vertex: Vertex) -> bool {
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
        let is_merged = self.detail.block_of(Vertex::Node(id)).is_some();
        !node.is_broken && !is_merged && (node.feedback.is_some() || node.windows.meet(span))
    }

    fn connect(&mut self, id: NodeId, immediate: bool, cut: bool) {
        let node = &self.plan.nodes[id];
        node.inputs.iter().for_each(|&input| self.wait(Vertex::Node(input), Vertex::Node(id)));
        match (node.actuator.filter(|_| !cut), &*node.op) {
            (Some(written), Op::Sink) => self.wait(Vertex::Node(id), Vertex::Written(written)),
            (Some(read), _) if !immediate => self.wait(Vertex::Known(read), Vertex::Node(id)),
            _ => {}
        }
    }

    fn publish(&mut self, id: ActuatorId) {
        if !self.detail.is_integrated(id) {
            self.wait(Vertex::Written(id), Vertex::Known(id));
        }
        if let Origin::Derived(_) = self.plan.stewards[id].actuator.origin() {
            self.plan.followed(id).for_each(|from| self.wait(Vertex::Known(from), Vertex::Known(id)));
        }
    }

    /// The number of the loop that a vertex is in, if any.
    pub(crate) fn component(&self, vertex: Vertex) -> Option<u32> {
        self.components()[self.index(vertex).index()]
    }

    /// By vertex: the number of its loop, if any.
    pub(crate) fn components(&self) -> &[Option<u32>] {
        &self.search().numbers
    }

    fn search(&self) -> &Components {
        self.components.get_or_init(|| Components::of(&self.graph))
    }

    /// The sources and sinks whose edge to their actuator is part of a loop.
    pub(crate) fn in_loops(&self) -> Vec<NodeId> {
        let components = self.search();
        let looped = |&id: &NodeId| {
            let (node, here) = (&self.plan.nodes[id], self.index(Vertex::Node(id)));
            let joins = |other| components.are_in_one_loop(here, other);
            match (node.actuator, &*node.op) {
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

    /// By vertex: whether it is one of `roots`, or upstream of one.
    pub(crate) fn upstream(&self, roots: impl Iterator<Item = Vertex>) -> Vec<bool> {
        let graph = Reversed(&self.graph);
        let (mut search, mut found) = (Dfs::empty(graph), vec![false; self.graph.node_count()]);
        search.stack.extend(roots.map(|root| self.index(root)));
        while let Some(vertex) = search.next(graph) {
            found[vertex.index()] = true;
        }
        found
    }

    /// By vertex: whether a stop condition waits for it.
    pub(crate) fn before_stop(&self) -> Vec<bool> {
        self.upstream(self.plan.stops.iter().map(|&id| Vertex::Known(id)))
    }

    /// The deepest that one read can recurse, if there is no loop. The recursion ends at an agent's track.
    pub(crate) fn depth(&self) -> usize {
        let mut depths = vec![1; self.graph.node_count()];
        for &vertex in &self.search().order {
            let beyond = if let Vertex::Agent(_) = self.graph[vertex] { 1 } else { depths[vertex.index()] + 1 };
            self.graph.neighbors(vertex).for_each(|next| depths[next.index()] = beyond.max(depths[next.index()]));
        }
        depths.into_iter().max().unwrap_or(0)
    }
}

impl Plan {
    /// By agent: whether a stop condition can depend on it.
    pub(crate) fn agents_before_stop(&self) -> Vec<bool> {
        if self.stops.is_empty() {
            return vec![false; self.agents.len()];
        }
        let dependencies = Dependencies::ever(self);
        let upstream = dependencies.before_stop();
        self.agent_ids().map(|agent| upstream[dependencies.index(Vertex::Agent(agent)).index()]).collect()
    }

    /// For each actuator, the actuators whose writes reach it by direct feedthrough.
    pub(crate) fn instant_dependencies(&self) -> Vec<Vec<usize>> {
        let dependencies =
            Dependencies::at_instant(Detail::unmerged(self), self.clock.span(), &vec![false; self.nodes.len()]);
        let writable = |index| match dependencies.graph[index] {
            Vertex::Written(id) if self.stewards[id].actuator.role() != Role::Output => Some(id.index()),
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
