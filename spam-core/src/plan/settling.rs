//! The order in which values flow at a settled instant.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::cuts::{cut_instant, reads_late};
use super::dependencies::{Dependencies, Vertex};
use super::held::Idle;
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
    /// The agents that have outputs or settle, and those of them that may have yet to settle after the last move.
    pub(crate) agents: Vec<AgentId>,
    pub(crate) settlers: Vec<AgentId>,
    /// The actuators that are not held, and those of them that keep a history.
    pub(crate) actuators: Vec<ActuatorId>,
    pub(crate) remembered: Vec<ActuatorId>,
    /// Those that have a track which no move retires.
    pub(crate) tracked: Vec<ActuatorId>,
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
    /// All there is to do for the input of a wire.
    Copy {
        to: Seat,
        from: ActuatorId,
    },
    /// All there is to do for a plain output, which may follow its agent's inputs.
    Show {
        output: Seat,
        follows: bool,
    },
    Solve(Arc<Knot>),
}

/// An actuator with its agent and its position there, so that a move need not look at the plan.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub(crate) id: ActuatorId,
    pub(crate) agent: AgentId,
    pub(crate) position: usize,
}

impl Move {
    /// None if another move does this too.
    fn of(plan: &Plan, vertex: Vertex) -> Option<Self> {
        let (Vertex::Written(id) | Vertex::Known(id)) = vertex else { return Some(Self::Take(vertex)) };
        let steward = &plan.stewards[id];
        let Some((agent, position)) = steward.owner else { return Some(Self::Take(vertex)) };
        let (seat, follows) = (Seat { id, agent, position }, !steward.actuator.follows.is_empty());
        match (vertex, steward.wire) {
            (Vertex::Written(_), Some(wire)) => Some(Self::Copy { to: seat, from: wire.from }),
            (Vertex::Known(_), None) if steward.is_plain_output() => Some(Self::Show { output: seat, follows }),
            _ => (steward.wire.is_none() && !steward.is_plain_output()).then_some(Self::Take(vertex)),
        }
    }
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
        let agents: Vec<_> = AgentId::all(plan.agents.len()).filter(|&id| has_work(&plan.agents[id])).collect();
        let mut is_fresh = vec![false; plan.agents.len()];
        for step in &order {
            match *step {
                Move::Show { output, follows } => is_fresh[output.agent] |= follows,
                Move::Copy { to, .. } => is_fresh[to.agent] = false,
                Move::Take(Vertex::Written(id)) => plan.stewards[id].owner.iter().for_each(|it| is_fresh[it.0] = false),
                Move::Take(_) | Move::Solve(_) => {}
            }
        }
        let settles = |&id: &AgentId| plan.agents[id].abilities.has(Hook::Settle) && !is_fresh[id];
        let settlers = agents.iter().copied().filter(settles).collect();
        let remembered = plan.settled().filter(|&id| plan.stewards[id].history > 0).collect();
        let shown: HashSet<_> = order
            .iter()
            .filter_map(|it| if let Move::Show { output, .. } = it { Some(output.id) } else { None })
            .collect();
        let tracked = plan.settled().filter(|id| plan.stewards[*id].is_taken() && !shown.contains(id)).collect();
        Self { held, watched, order, agents, settlers, actuators, remembered, tracked, cut: cut.into() }
    }

    /// What a subset has to do of this.
    pub(super) fn within(&self, scope: &Scope) -> Self {
        let is_inside = |step: &&Move| match step {
            Move::Take(vertex) => scope.contains(*vertex),
            Move::Copy { to: seat, .. } | Move::Show { output: seat, .. } => scope.contains(Vertex::Known(seat.id)),
            Move::Solve(knot) => scope.contains(knot.order[0]),
        };
        let inside = |holds: &[Hold]| holds.iter().copied().filter(|it| scope.contains(Vertex::Known(it.id))).collect();
        Self {
            held: inside(&self.held),
            watched: inside(&self.watched),
            order: self.order.iter().filter(is_inside).cloned().collect(),
            agents: scope.pick(&self.agents, Vertex::Agent),
            actuators: scope.pick(&self.actuators, Vertex::Known),
            settlers: scope.pick(&self.settlers, Vertex::Agent),
            remembered: scope.pick(&self.remembered, Vertex::Known),
            tracked: scope.pick(&self.tracked, Vertex::Known),
            cut: self.cut.clone(),
        }
    }

    fn order(plan: &Plan, span: Interval) -> (Vec<Move>, Vec<bool>) {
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
            return (in_order(&dependencies).filter_map(|vertex| Move::of(plan, vertex)).collect(), cut);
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
        let due: HashSet<_> = in_order(&dependencies).map(|vertex| whole.index(vertex)).collect();
        let moves = order.into_iter().filter_map(|(_, vertex)| match component(vertex) {
            None => due.contains(&whole.index(vertex)).then_some(Move::Take(vertex)),
            number => {
                knots.remove(&number).filter(|knot| !knot.order.is_empty()).map(|knot| Move::Solve(Arc::new(knot)))
            }
        });
        (moves.collect(), cut)
    }
}
