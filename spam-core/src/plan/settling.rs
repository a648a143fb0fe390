//! The order in which values flow at a settled instant.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::cuts::{cut_instant, reads_late};
use super::dependencies::{Dependencies, Vertex};
use super::{ActuatorId, NodeId, Plan, Scope};
use crate::graph::Op;
use crate::time::Interval;

pub(crate) struct Settling {
    pub(crate) order: Vec<Move>,
    /// By node: a source in an algebraic loop, which reads its steward's previous value.
    pub(crate) cut: Vec<bool>,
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
        let (dependencies, cut) = cut_instant(plan, span);
        let valued =
            scope.actuators.iter().filter(|&&id| !plan.stewards[id].actuator.events).map(|&id| Vertex::Known(id));
        let recalling = scope.nodes.iter().filter(|&&node| matches!(plan.nodes[node].op, Op::Recall { .. }));
        let needed = dependencies.upstream(valued.chain(recalling.map(|&node| Vertex::Node(node))));
        let in_order = |of: &Dependencies<'_>| {
            let mut order = of.levels(|_| true);
            order.retain(|&(_, vertex)| match vertex {
                Vertex::Node(node) if !plan.nodes[node].live || matches!(plan.nodes[node].op, Op::Sink) => false,
                _ => needed[dependencies.index(vertex).index()],
            });
            // By level, an agent tends to have all its inputs before it is asked for an output.
            order.sort_by_key(|&(level, _)| level);
            order.into_iter().map(|(_, vertex)| vertex)
        };
        let late: Vec<_> = NodeId::all(plan.nodes.len()).map(|node| cut[node] && reads_late(plan, node)).collect();
        if !plan.solves() || late == cut {
            return Self { order: in_order(&dependencies).map(Move::Take).collect(), cut };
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
        Self { order: moves.collect(), cut }
    }
}
