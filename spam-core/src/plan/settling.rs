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
    pub(crate) order: Vec<Move>,
    /// The agents that have outputs or settle, and the actuators that are not held.
    pub(crate) agents: Vec<AgentId>,
    pub(crate) actuators: Vec<ActuatorId>,
    /// By node: a source in an algebraic loop, which reads its steward's previous value.
    pub(crate) cut: Vec<bool>,
}

pub(crate) struct Hold {
    pub(crate) id: ActuatorId,
    /// What a link copies to it.
    pub(crate) from: Option<ActuatorId>,
    /// Whether its agent runs any code between steps.
    pub(crate) is_looked_at: bool,
}

pub(crate) enum Move {
    Take(Vertex),
    Solve(Box<Knot>),
}

/// Algebraic loops that cross each other, and are solved together.
pub(crate) struct Knot {
    pub(crate) name: Arc<str>,
    pub(crate) order: Vec<Vertex>,
    /// The actuators whose previous values are the unknowns.
    pub(crate) unknowns: Vec<ActuatorId>,
}

impl Settling {
    /// For instants that lie in `span`.
    pub(super) fn compile(plan: &Plan, span: Interval, scope: &Scope) -> Self {
        let (order, cut) = Self::order(plan, span, scope);
        let (mut held, actuators): (Vec<ActuatorId>, _) =
            scope.actuators.iter().partition(|&&id| plan.stewards[id].held.is_some());
        held.sort_by_key(|&id| plan.stewards[id].held.map(|held| held.depth));
        let hold = |id: ActuatorId| {
            let Steward { held, owner, .. } = &plan.stewards[id];
            let looks =
                |(agent, _): (AgentId, _)| [Hook::Settle, Hook::Commit].map(|it| plan.agents[agent].abilities.has(it));
            let from = held.and_then(|held| held.source).map(|source| plan.nodes[source].read());
            Hold { id, from, is_looked_at: owner.map(looks).is_some_and(|hooks| hooks.contains(&true)) }
        };
        let held = held.into_iter().map(hold).collect();
        let has_work = |agent: &AgentPlan| !agent.positions.tracked.is_empty() || agent.abilities.has(Hook::Settle);
        let agents = scope.agents.iter().copied().filter(|&id| has_work(&plan.agents[id])).collect();
        Self { held, order, agents, actuators, cut }
    }

    fn order(plan: &Plan, span: Interval, scope: &Scope) -> (Vec<Move>, Vec<bool>) {
        let ((dependencies, cut), idle) = (cut_instant(plan, span), plan.idle_sources());
        let valued =
            scope.actuators.iter().filter(|&&id| !plan.stewards[id].actuator.events).map(|&id| Vertex::Known(id));
        let recalling = scope.nodes.iter().filter(|&&node| matches!(plan.nodes[node].op, Op::Recall { .. }));
        let needed = dependencies.upstream(valued.chain(recalling.map(|&node| Vertex::Node(node))));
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
                knots.remove(&number).filter(|knot| !knot.order.is_empty()).map(|knot| Move::Solve(Box::new(knot)))
            }
        });
        (moves.collect(), cut)
    }
}
