//! One path round a loop.

use std::collections::{HashSet, VecDeque};
use std::fmt;

use petgraph::graph::NodeIndex;

use super::Plan;
use super::dependencies::Dependencies;
use super::ids::{ActuatorId, NodeId};
use super::vertex::Vertex;

/// A message leaves out the middle of a path with more actuators than this.
const SPELT_OUT: usize = 24;

/// A path from an actuator back to itself within one cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    actuators: Vec<String>,
    algebraic: bool,
}

impl Loop {
    /// The actuators on the path, in order. The last leads back to the first.
    pub fn actuators(&self) -> &[String] {
        &self.actuators
    }

    /// Whether every hop is instantaneous, with no state in between.
    pub fn is_algebraic(&self) -> bool {
        self.algebraic
    }
}

/// A [`Loop`] as the plan keeps it.
#[derive(Clone)]
pub(crate) struct LoopPlan {
    pub(crate) actuators: Box<[ActuatorId]>,
    pub(crate) algebraic: bool,
}

impl LoopPlan {
    pub(crate) fn path<'a>(&self, plan: &'a Plan) -> LoopPath<'a> {
        LoopPath { plan, actuators: self.actuators.to_vec(), reads: Vec::new() }
    }

    pub(crate) fn spell_out(&self, plan: &Plan) -> Loop {
        let actuators = self.actuators.iter().map(|&id| plan.stewards[id].name.to_string()).collect();
        Loop { actuators, algebraic: self.algebraic }
    }
}

pub(crate) struct LoopPath<'a> {
    plan: &'a Plan,
    /// The last leads back to the first.
    pub(crate) actuators: Vec<ActuatorId>,
    pub(crate) reads: Vec<NodeId>,
}

impl Dependencies<'_> {
    /// The shortest path from a read that is in a loop back to its actuator.
    pub(crate) fn shortest_loop(&self, source: NodeId) -> LoopPath<'_> {
        let plan = self.plan;
        let (start, goal) = (self.index(Vertex::Node(source)), self.index(Vertex::Known(plan.nodes[source].read())));
        let mut path = LoopPath { plan, actuators: Vec::new(), reads: Vec::new() };
        let mut before = goal;
        for index in [goal].into_iter().chain(self.shortest_path(start, goal)) {
            path.actuators.extend(self.inlined_input(std::mem::replace(&mut before, index), index));
            match self.graph[index] {
                Vertex::Written(id) | Vertex::Known(id) => path.actuators.push(id),
                Vertex::Node(id) if plan.nodes[id].source().is_some() => path.reads.push(id),
                _ => {}
            }
        }
        path.actuators.dedup();
        path.actuators.truncate((path.actuators.len() - 1).max(1));
        path
    }

    /// Where a path goes from a node straight into a system: the member's input that the node leads to.
    fn inlined_input(&self, node: NodeIndex, next: NodeIndex) -> Option<ActuatorId> {
        let system = match (self.graph[node], self.graph[next]) {
            (Vertex::Node(_), Vertex::Agent(agent)) => self.plan.agents[agent].system?,
            (Vertex::Node(_), Vertex::Known(id)) => self.plan.integrator_of(id)?,
            _ => return None,
        };
        let (mut unvisited, mut seen) = (VecDeque::from([node]), HashSet::new());
        while let Some(index) = unvisited.pop_front() {
            match self.graph[index] {
                Vertex::Written(id) if self.plan.owner(id).is_some_and(|agent| agent.system == Some(system)) => {
                    return Some(id);
                }
                Vertex::Agent(_) => {}
                _ => unvisited.extend(self.graph.neighbors(index).filter(|&it| seen.insert(it))),
            }
        }
        None
    }

    /// The shortest path between two vertices of one loop, including both. The search stays inside that loop.
    fn shortest_path(&self, start: NodeIndex, goal: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        let (components, mut is_seen) = (self.components(), self.is_seen.take());
        is_seen.resize(components.len(), false);
        is_seen[start.index()] = true;
        // Each vertex with the queue index of its predecessor.
        let (mut queue, mut place) = (vec![(start, None)], 0);
        while queue[place].0 != goal {
            let inside =
                self.graph.neighbors(queue[place].0).filter(|it| components[it.index()] == components[start.index()]);
            queue.extend(
                inside.filter(|it| !std::mem::replace(&mut is_seen[it.index()], true)).map(|it| (it, Some(place))),
            );
            place += 1;
        }
        queue.iter().for_each(|(vertex, _)| is_seen[vertex.index()] = false);
        self.is_seen.set(is_seen);
        let backwards: Vec<_> = std::iter::successors(Some(place), |&place| queue[place].1).collect();
        backwards.into_iter().rev().map(move |place| queue[place].0)
    }
}

impl fmt::Display for LoopPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hop = |f: &mut fmt::Formatter<'_>, id: ActuatorId| write!(f, "{} → ", self.plan.stewards[id].name);
        let (first, rest) = self.actuators.split_at(self.actuators.len().min(SPELT_OUT / 2));
        let (middle, last) = rest.split_at(rest.len().saturating_sub(SPELT_OUT / 2));
        first.iter().try_for_each(|&id| hop(f, id))?;
        if !middle.is_empty() {
            write!(f, "({} more) → ", middle.len())?;
        }
        last.iter().try_for_each(|&id| hop(f, id))?;
        f.write_str(&self.plan.stewards[self.actuators[0]].name)
    }
}
