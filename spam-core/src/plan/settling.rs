//! The order in which values flow at a settled instant.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::cuts::{cut_instant, reads_late};
use super::dependencies::{Dependencies, Vertex};
use super::held::Idle;
use super::{ActuatorId, AgentId, Move, NodeId, Plan, Rota, Scope};
use crate::agent::Hook;
use crate::graph::Op;
use crate::time::Interval;

pub(crate) struct Settling {
    /// The [held](super::held) actuators, upstream first. They go before the rest.
    pub(crate) held: Vec<Hold>,
    pub(crate) moves: Rota<Move>,
    /// The moves that follow where marks are watched.
    pub(crate) marks: Rota<Move>,
    pub(crate) knots: Arc<[Knot]>,
    /// The actuators that keep a history.
    pub(crate) remembered: Vec<ActuatorId>,
    /// By node: a source in an algebraic loop, which reads its steward's previous value.
    pub(crate) cut: Arc<[bool]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Hold {
    pub(crate) id: ActuatorId,
    /// What a link copies to it.
    pub(crate) from: Option<ActuatorId>,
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
    pub(super) fn compile(plan: &Plan, span: Interval, watches: bool) -> Self {
        let (flow, knots, cut) = Self::flow(plan, span);
        let (mut held, restless): (Vec<ActuatorId>, Vec<_>) =
            plan.settled().partition(|&id| plan.stewards[id].held.is_some());
        held.sort_by_key(|&id| plan.stewards[id].held.map(|held| held.depth));
        let is_looked_at = |&id: &ActuatorId| {
            let (actuator, agent) = (&plan.stewards[id].actuator, plan.stewards[id].agent.map(|it| &plan.agents[it]));
            actuator.is_loaded() && !actuator.is_optional && agent.is_some_and(|it| it.advances() && it.abilities.looks)
        };
        let (mut is_fresh, mut is_shown) = (vec![false; plan.agents.len()], vec![false; plan.stewards.len()]);
        for step in &flow {
            match *step {
                Move::Show(seat) => {
                    (is_fresh[seat.agent], is_shown[seat.id]) = (is_fresh[seat.agent] || seat.follows, true)
                }
                Move::Copy(id) | Move::Hand { id, .. } | Move::Take(Vertex::Written(id)) => {
                    plan.stewards[id].agent.into_iter().for_each(|agent| is_fresh[agent] = false)
                }
                _ => {}
            }
        }
        let settles = |&id: &AgentId| plan.agents[id].advances() && plan.agents[id].abilities.has(Hook::Settle);
        let moves = (held.iter().copied().filter(is_looked_at).map(Move::Reload))
            .chain(flow)
            .chain(AgentId::all(plan.agents.len()).filter(|id| settles(id) && !is_fresh[*id]).map(Move::Refresh))
            .chain(plan.settled().filter(|&id| plan.stewards[id].is_taken() && !is_shown[id]).map(Move::Retire));
        let source = |id: ActuatorId| Some(plan.nodes[plan.stewards[id].held?.source?].read());
        Self {
            moves: Rota::new(plan, moves),
            marks: Rota::new(plan, restless.into_iter().filter(|_| watches).map(Move::Mark)),
            held: held.into_iter().map(|id| Hold { id, from: source(id) }).collect(),
            knots: knots.into(),
            remembered: plan.settled().filter(|&id| plan.stewards[id].history > 0).collect(),
            cut: cut.into(),
        }
    }

    /// What a subset has to do of this.
    pub(super) fn within(&self, plan: &Plan, scope: &Scope) -> Self {
        let is_inside = |step: Move| match step {
            Move::Solve(index) => scope.contains(self.knots[index as usize].order[0]),
            _ => step.vertex().is_some_and(|vertex| scope.contains(vertex)),
        };
        Self {
            held: self.held.iter().copied().filter(|hold| scope.contains(Vertex::Known(hold.id))).collect(),
            moves: self.moves.filter(plan, is_inside),
            marks: self.marks.filter(plan, is_inside),
            knots: self.knots.clone(),
            remembered: scope.pick(&self.remembered, Vertex::Known),
            cut: self.cut.clone(),
        }
    }

    /// The moves along the links, the knots among them, and the sources that are cut.
    fn flow(plan: &Plan, span: Interval) -> (Vec<Move>, Vec<Knot>, Vec<bool>) {
        let ((dependencies, cut), idle) = (cut_instant(plan, span), Idle::of(plan));
        let valued = plan.settled().filter(|&id| !plan.stewards[id].actuator.events);
        let recalling = NodeId::all(plan.nodes.len()).filter(|&node| matches!(plan.nodes[node].op, Op::Recall { .. }));
        let needed = dependencies.upstream(valued.map(Vertex::Known).chain(recalling.map(Vertex::Node)));
        let in_order = |of: &Dependencies<'_>| {
            let mut order = of.levels(|_| true);
            order.retain(|&(_, vertex)| match vertex {
                Vertex::Node(node) if !plan.nodes[node].live || matches!(plan.nodes[node].op, Op::Sink) => false,
                Vertex::Node(_) if idle.contains(vertex) => false,
                Vertex::Written(id) | Vertex::Known(id) if plan.stewards[id].held.is_some() => false,
                _ => needed[dependencies.index(vertex).index()],
            });
            // By level, an agent tends to have all its inputs before it is asked for an output.
            order.sort_by_key(|&(level, _)| level);
            order.into_iter().map(|(_, vertex)| vertex)
        };
        let late: Vec<_> = NodeId::all(plan.nodes.len()).map(|node| cut[node] && reads_late(plan, node)).collect();
        if !plan.solves() || late == cut {
            return (in_order(&dependencies).filter_map(|vertex| Move::of(plan, vertex)).collect(), Vec::new(), cut);
        }
        let whole = Dependencies::at_instant(plan, span, &late);
        let component = |vertex| whole.component(vertex);
        let mut knots = BTreeMap::new();
        for (source, read) in whole.in_loops().into_iter().filter_map(|node| Some((node, plan.nodes[node].tap()?))) {
            let name = || whole.way_round(source).to_string().into();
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
        let mut order = whole.condensed().levels(|_| true);
        order.sort_by_key(|&(level, _)| level);
        let due: HashSet<_> = in_order(&dependencies).map(|vertex| whole.index(vertex)).collect();
        let mut tied = Vec::new();
        let moves = order.into_iter().filter_map(|(_, vertex)| match component(vertex) {
            None => due.contains(&whole.index(vertex)).then_some(Move::Take(vertex)),
            number => {
                tied.push(knots.remove(&number).filter(|knot| !knot.order.is_empty())?);
                Some(Move::Solve(tied.len() as u32 - 1))
            }
        });
        (moves.collect(), tied, cut)
    }
}
