//! One way round a loop.

use std::fmt;

use petgraph::algo::astar;
use petgraph::visit::NodeFiltered;

use super::dependencies::{Dependencies, Vertex};
use super::{ActuatorId, NodeId, Plan};

pub(super) struct Way<'a> {
    plan: &'a Plan,
    /// The last leads back to the first.
    pub(super) actuators: Vec<ActuatorId>,
    pub(super) reads: Vec<NodeId>,
}

impl Dependencies<'_> {
    /// The shortest way from a read that is in a loop back to its actuator.
    pub(super) fn way_round(&self, components: &[Option<usize>], source: NodeId) -> Way<'_> {
        let plan = self.plan;
        let (start, goal) = (self.index(Vertex::Node(source)), self.index(Vertex::Known(plan.nodes[source].read())));
        let tangle = NodeFiltered::from_fn(&self.graph, |other| components[other.index()] == components[start.index()]);
        let (_, path) = astar(&tangle, start, |vertex| vertex == goal, |_| 1, |_| 0).expect("they are in one loop");
        let mut way = Way { plan, actuators: Vec::new(), reads: Vec::new() };
        for index in [goal].into_iter().chain(path) {
            match self.graph[index] {
                Vertex::Written(id) | Vertex::Known(id) => way.actuators.push(id),
                Vertex::Node(id) if plan.nodes[id].tap().is_some() => way.reads.push(id),
                _ => {}
            }
        }
        way.actuators.dedup();
        way.actuators.truncate((way.actuators.len() - 1).max(1));
        way
    }
}

impl fmt::Display for Way<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.actuators.iter().try_for_each(|&id| write!(f, "{} → ", self.plan.stewards[id].name))?;
        f.write_str(&self.plan.stewards[self.actuators[0]].name)
    }
}
