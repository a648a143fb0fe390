//! The order in which values flow at a settled instant.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::cuts::{cut_instant, reads_late};
use super::dependencies::{Dependencies, Vertex};
use super::{ActuatorId, AgentId, AgentPlan, NodeId, Plan, Scope, Steward};
use crate::agent::Hook;
use crate::graph::Op;
use crate::time::Interval;

pub(crate) struct Settling {
    /// The [held](super::held) actuators, upstream first. They go before the rest.
    pub(crate) held: Vec<Hold>,
    /// Those of them that have work even when nothing has changed.
    pub(crate) watched: Vec<Hold>,
    pub(crate) order: Vec<Move>,
    /// The agents that have outputs or settle, and the actuators that are not held.
    pub(crate) agents: Vec<AgentId>,
    pub(crate) actuators: Vec<ActuatorId>,
    /// By node: a source in an algebraic loop, which reads its steward's previous value.
    pub(crate) cut: Arc<[bool]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Hold {
    pub(crate) id: ActuatorId,
    /// What a link copies to it.
    pub(crate) from: Option<ActuatorId>,
    /// Whether its agent runs any code between steps.
    pub(crate) is_looked_at: bool,
}

#[derive(Clone)]
pub(crate) enum Move {
    Take(Vertex),
    Solve(Arc<Knot>),
}

/// Algebraic loops that cross each other, and are solved together.
pub(crate) struct Knot {
    pub(crate) name: Arc<str>,
    pub(crate) order: Vec<Vertex>,
    /// The actuators whose previous values are the unknowns.
    pub(crate) unknowns: Vec<ActuatorId>,
}

impl Settling {
    /// Of the whole graph, for instants that lie in `span`.
    pub(super) fn compile(plan: &Plan, span: Interval) -> Self {
        let (order, cut) = Self::order(plan, span);
        let (mut held, actuators): (Vec<ActuatorId>, _) =
            plan.settled().partition(|&id| plan.stewards[id].held.is_some());
        held.sort_by_key(|&id| plan.stewards[id].held.map(|held| held.depth));
        let hold = |id: ActuatorId| {
            let Steward { held, owner, actuator, .. } = &plan.stewards[id];
            let looks =
                |(agent, _): (AgentId, _)| [Hook::Settle, Hook::Commit].map(|it| plan.agents[agent].abilities.has(it));
            let from = held.and_then(|held| held.source).map(|source| plan.nodes[source].read());
            Hold {
                id,
                from,
                is_looked_at: !actuator.is_optional && owner.map(looks).is_some_and(|hooks| hooks.contains(&true)),
            }
        };
        let held: Vec<_> = held.into_iter().map(hold).collect();
        let watched = held.iter().copied().filter(|hold| hold.is_looked_at).collect();
        let has_work = |agent: &AgentPlan| !agent.positions.tracked.is_empty() || agent.abilities.has(Hook::Settle);
        let agents = AgentId::all(plan.agents.len()).filter(|&id| has_work(&plan.agents[id])).collect();
        Self { held, watched, order, agents, actuators, cut: cut.into() }
    }

    /// What a subset has to do of this.
    pub(super) fn within(&self, scope: &Scope) -> Self {
        let is_inside = |step: &&Move| match step {
            Move::Take(vertex) => scope.contains(*vertex),
            Move::Solve(knot) => scope.contains(knot.order[0]),
        };
        let inside = |holds: &[Hold]| holds.iter().copied().filter(|it| scope.contains(Vertex::Known(it.id))).collect();
        Self {
            held: inside(&self.held),
            watched: inside(&self.watched),
            order: self.order.iter().filter(is_inside).cloned().collect(),
            agents: scope.pick(&self.agents, Vertex::Agent),
            actuators: scope.pick(&self.actuators, Vertex::Known),
            cut: self.cut.clone(),
        }
    }

    fn order(plan: &Plan, span: Interval) -> (Vec<Move>, Vec<bool>) {
        let ((dependencies, cut), idle) = (cut_instant(plan, span), plan.idle_sources());
        let valued = plan.settled().filter(|&id| !plan.stewards[id].actuator.events);
        let recalling = NodeId::all(plan.nodes.len()).filter(|&node| matches!(plan.nodes[node].op, Op::Recall { .. }));
        let needed = dependencies.upstream(valued.map(Vertex::Known).chain(recalling.map(Vertex::Node)));
        let in_order = |of: &Dependencies<'_>| {
            let mut order = of.levels(|_| true);
            order.retain(|&(_, vertex)| match vertex {
                Vertex::Node(node) if !plan.nodes[node].live || matches!(plan.nodes[node].op, Op::Sink) => false,
                Vertex::Known(id) if plan.stewards[id].held.is_some() => false,
                _ => needed[dependencies.index(vertex).index()] && !plan.is_idle(vertex, &idle),
            });
            // By level, an agent tends to have all its inputs before it is asked for an output.
            order.sort_by_key(|&(level, _)| level);
            order.into_iter().map(|(_, vertex)| vertex)
        };
        let late: Vec<_> = NodeId::all(plan.nodes.len()).map(|node| cut[node] && reads_late(plan, node)).collect();
        if !plan.solves() || late == cut {
            return (in_order(&dependencies).map(Move::Take).collect(), cut);
        }
        let whole = Dependencies::at_instant(plan, span, &late);
        let components = whole.components();
        let component = |vertex| components[whole.index(vertex).index()];
        let mut knots = BTreeMap::new();
        for (source, read) in whole.in_loops().into_iter().filter_map(|node| Some((node, plan.nodes[node].tap()?))) {
            let name = || whole.way_round(&components, source).to_string().into();
            let knot = knots.entry(component(Vertex::Node(source))).or_insert_with(|| Knot {
                name: name(),
                order: Vec::new(),
                unknowns: Vec::new(),
            });
            knot.unknowns.extend(Some(read).filter(|read| !knot.unknowns.contains(read)));
        }
        in_order(&dependencies)
            .for_each(|vertex| knots.get_mut(&component(vertex)).into_iter().for_each(|knot| knot.order.push(vertex)));
        // The vertex that stands for a knot may be one that has nothing to do, so all are looked at.
        let mut order = whole.condensed(&components).levels(|_| true);
        order.sort_by_key(|&(level, _)| level);
        let due: std::collections::HashSet<_> = in_order(&dependencies).map(|vertex| whole.index(vertex)).collect();
        let moves = order.into_iter().filter_map(|(_, vertex)| match component(vertex) {
            None => due.contains(&whole.index(vertex)).then_some(Move::Take(vertex)),
            number => {
                knots.remove(&number).filter(|knot| !knot.order.is_empty()).map(|knot| Move::Solve(Arc::new(knot)))
            }
        });
        (moves.collect(), cut)
    }
}
