//! Flows that go with the root of a drop, in algebraic loops.
//!
//! In a loop, the drop across a valve is the square of its flow. So it is lost in rounding long before the flow has reversed, and
//! its sign cannot be frozen. The flow is continuous there, so it need not be.

use std::collections::HashSet;
use std::ops::Range;

use super::expressions::{Expr, Expressions, Op};
use super::functions::{Binary, Unary};
use super::switch::Switch;

impl Expressions {
    /// If a `cycle` of nodes has a root, this unfreezes its corners, and the signs of all that it takes a root or a square of.
    /// Gives those switches.
    pub(super) fn unfreeze_under_roots(&mut self, cycle: Range<usize>) -> Vec<Expr> {
        let (first, members) = (cycle.start, cycle.map(|index| Expr(index as u32)));
        let is_root = |expr: Expr| matches!(self.node(expr).op, Op::Unary(Unary::Sqrt) | Op::Binary(Binary::Root));
        if !members.clone().any(is_root) {
            return Vec::new();
        }
        let drop_of = |expr: Expr| self.drop_in(self.node(expr).args[0], first);
        let powers = members.clone().filter(|&expr| is_root(expr) || self.node(expr).op == Op::Unary(Unary::Square));
        let drops: HashSet<_> = powers.map(drop_of).collect();
        let kind_of = |expr: Expr| match self.node(expr).op {
            Op::Switch(Switch::Corner, None) => Some((expr, Switch::Corner)),
            Op::Switch(Switch::Sign, None) if drops.contains(&drop_of(expr)) => Some((expr, Switch::Sign)),
            _ => None,
        };
        let switches: Vec<_> = members.filter_map(kind_of).collect();
        switches.iter().for_each(|&(expr, kind)| self.nodes[expr.index()].op = Op::Unfrozen(kind));
        switches.into_iter().map(|(expr, _)| expr).collect()
    }

    /// What is left of an expression without its sign, its limit and its factors from before the node `first`. A difference
    /// gives its two terms, in either order.
    fn drop_in(&self, mut expr: Expr, first: usize) -> [Expr; 2] {
        loop {
            let node = self.node(expr);
            let is_given =
                |index: usize| node.args[index].index() < first || self.as_constant(node.args[index]).is_some();
            expr = match node.op {
                Op::Unary(Unary::Negate) => node.args[0],
                Op::Binary(Binary::Multiply | Binary::Divide) if is_given(1) => node.args[0],
                Op::Binary(Binary::Multiply) if is_given(0) => node.args[1],
                Op::Select => node.args[if is_given(2) { 1 } else { 2 }],
                Op::Binary(Binary::Subtract) if self.as_constant(node.args[0]) == Some(0.0) => node.args[1],
                Op::Binary(Binary::Subtract) => {
                    return [node.args[0].min(node.args[1]), node.args[0].max(node.args[1])];
                }
                _ => return [expr; 2],
            };
        }
    }
}
