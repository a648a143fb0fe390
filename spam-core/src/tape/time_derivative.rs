//! Differentiating expressions by the time, along the solution.

use std::collections::HashMap;

use super::expressions::{Expr, Expressions, Leaf, Op};
use super::functions::{Binary, Unary};

/// In seconds: half the width of a difference quotient through a call.
const NUDGE: f64 = 1.0 / (1 << 20) as f64;

impl Expressions {
    /// The derivative by the time along the solution, unless that is plainly zero.
    pub(super) fn rate_of(&mut self, root: Expr) -> Option<Expr> {
        let (mut rates, mut unbound) = (HashMap::new(), Vec::new());
        let rate = self.rate_link(root, &mut rates, &mut unbound);
        while let Some((expr, link)) = unbound.pop() {
            let rate = self.differentiate(expr, &mut |graph, arg| graph.rate_link(arg, &mut rates, &mut unbound));
            let rate = rate.unwrap_or_else(|| self.real(0.0));
            self.bind(link, rate);
        }
        rate
    }

    fn rate_link(
        &mut self,
        expr: Expr,
        rates: &mut HashMap<Expr, Expr>,
        unbound: &mut Vec<(Expr, Expr)>,
    ) -> Option<Expr> {
        let node = self.node(expr);
        let guess = matches!(node.op, Op::Unknown(_) | Op::Link(Some(_))).then_some(0.0);
        match node.op {
            _ if node.is_discrete => None,
            Op::Leaf(Leaf::Time) => Some(self.real(1.0)),
            Op::Leaf(Leaf::State(index)) => Some(self.roots[index as usize]),
            Op::Leaf(Leaf::Course(index, order)) => Some(self.leaf(Leaf::Course(index, order + 1), false)),
            _ if node.args.is_empty() => None,
            _ => Some(*rates.entry(expr).or_insert_with(|| {
                let link = self.link(guess, false);
                unbound.push((expr, link));
                link
            })),
        }
    }

    /// The chain rule for one expression, given the `rate` of any other.
    fn differentiate(&mut self, expr: Expr, rate: &mut impl FnMut(&mut Self, Expr) -> Option<Expr>) -> Option<Expr> {
        let (op, args) = (self.node(expr).op, self.node(expr).args.clone());
        let mut terms = Vec::new();
        match op {
            Op::Unary(function) => terms.push((rate(self, args[0])?, function.slope(self, args[0], expr))),
            Op::Binary(function) => {
                for (&arg, by_second) in args.iter().zip([false, true]) {
                    let Some(rate) = rate(self, arg) else { continue };
                    terms.push((rate, function.slope(self, by_second, [args[0], args[1], expr])));
                }
            }
            Op::Remainder => {
                terms.extend(rate(self, args[0]).zip(Some(self.real(1.0))));
                terms.extend(rate(self, args[2]).zip(Some(self.unary(Unary::Negate, args[1]))));
            }
            Op::Select => {
                let [then, otherwise] = [args[1], args[2]].map(|arg| rate(self, arg).unwrap_or_else(|| self.real(0.0)));
                return Some(self.select(args[0], then, otherwise));
            }
            Op::Result(_) => {
                let call = self.node(args[0]).clone();
                for nudge in [NUDGE, -NUDGE] {
                    let (seconds, mut nudged) = (self.real(nudge), call.args.clone());
                    for arg in &mut nudged {
                        let change = rate(self, *arg).map(|rate| self.binary(Binary::Multiply, seconds, rate));
                        *arg = change.map_or(*arg, |change| self.binary(Binary::Add, *arg, change));
                    }
                    let nudged = self.push(call.op, &nudged, false);
                    terms.push((self.push(op, &[nudged], false), self.real(0.5 / nudge)));
                }
            }
            _ => return rate(self, args[0]),
        }
        let products: Vec<_> = terms.into_iter().map(|(x, y)| self.binary(Binary::Multiply, x, y)).collect();
        products.into_iter().reduce(|sum, term| self.binary(Binary::Add, sum, term))
    }
}
