//! Sliding along switching surfaces, in Filippov's sense.
//!
//! Where both sides push into a surface, each quantity that depends on its switch is a mix of its values on the two sides.
//! The share of the mix is the one that keeps the state on the surface. With several surfaces, the shares depend on each
//! other, and are found as any algebraic loop is.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::expressions::{Expr, Expressions, Leaf, Op};
use super::functions::{Binary, Logic, Unary};
use super::switch::Switch;
use crate::sorting::SharedSort;

/// Each surface has two [parameters](Leaf::Parameter): the half-width of its band of tolerance, and the rate in 1/s at which
/// a surface of the second order draws the state in.
pub(crate) const PARAMETERS: usize = 2;
/// A state that drifts this many bands from its surface has left it.
const DRIFT: f64 = 100.0;
/// In seconds: half the width of a difference quotient through a call.
const NUDGE: f64 = 1.0 / (1 << 20) as f64;
/// Surfaces whose effects multiply each other can double the code with each.
const MOST_GROWTH: usize = 200_000;

/// Where a switch changes between two neighbouring modes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Surface {
    pub(crate) switch: u32,
    pub(crate) low: f64,
    pub(crate) high: f64,
}

/// A surface whose sides have been mixed.
struct Mixed {
    /// How far the state is above it.
    distance: Expr,
    band: Expr,
    /// The share of the high side.
    share: Expr,
}

impl Expressions {
    /// These simplified expressions, sliding along `surfaces`. Each adds a root, which says whether it can go on.
    /// `None` if the code would grow past reason, or the switches cannot steer the state.
    pub(crate) fn sliding(&self, surfaces: &[Surface]) -> Option<Self> {
        let (mut graph, mut mixed) = (self.clone(), Vec::new());
        for (index, surface) in surfaces.iter().enumerate() {
            mixed.push(graph.mix(surface, (PARAMETERS * index) as u32)?);
            (graph.nodes.len() < 10 * self.nodes.len() + MOST_GROWTH).then_some(())?;
        }
        let mut shares = Vec::new();
        for (index, mixed) in mixed.iter().enumerate() {
            let (share, holds) = graph.balance(mixed, (PARAMETERS * index) as u32)?;
            shares.push(share);
            graph.roots.push(holds);
        }
        mixed.iter().zip(shares).for_each(|(mixed, share)| graph.bind(mixed.share, share));
        Some(graph.simplified())
    }

    /// Replaces each real that depends on a switch with a mix of its two sides. Flags keep the frozen mode.
    fn mix(&mut self, surface: &Surface, parameter: u32) -> Option<Mixed> {
        let (switch, kind) = self.all().find_map(|expr| match self.node(expr).op {
            Op::Switch(kind, number) if number == Some(surface.switch) => Some((expr, kind)),
            _ => None,
        })?;
        let args = self.node(switch).args.clone();
        self.origin = self.node(switch).origin;
        let switched = self.downstream(&[switch], |_| true);
        let mirror = self.all().find(|&expr| self.mirrors(expr, args[0]));

        let mut level = self.real(kind.range(surface.high).low);
        if kind == Switch::Quotient {
            level = self.binary(Binary::Multiply, level, args[1]);
        }
        let band = self.leaf(Leaf::Parameter(parameter), false);
        // The sides are taken at the edges of the band, so that a flow of `sign(d) * sqrt(abs(d))` has two.
        let [low, high] = [(surface.low, Binary::Subtract), (surface.high, Binary::Add)].map(|(mode, away)| {
            let (mode, edge) = (self.push(Op::Constant(mode.to_bits()), &[], true), self.binary(away, level, band));
            let negated = self.unary(Unary::Negate, edge);
            let seeds: Vec<_> =
                [(switch, mode), (args[0], edge)].into_iter().chain(mirror.zip(Some(negated))).collect();
            self.substitute(&seeds, |graph, expr| match graph.node(expr).op {
                Op::Switch(..) => switched.contains_key(&expr) || graph.node(expr).args[0] == args[0],
                _ => true,
            })
        });

        let share = self.link(Some(0.5), false);
        let mut replaced: Vec<_> = switched.keys().copied().filter(|&expr| self.is_mixed(expr, &low)).collect();
        replaced.shared_sort();
        for expr in replaced {
            let difference = self.binary(Binary::Subtract, high[&expr], low[&expr]);
            let part = self.binary(Binary::Multiply, share, difference);
            let mix = self.binary(Binary::Add, low[&expr], part);
            self.nodes[expr.index()].op = Op::Link(None);
            self.bind(expr, mix);
        }
        Some(Mixed { distance: self.binary(Binary::Subtract, args[0], level), band, share })
    }

    /// Whether one is `a - b`, and the other `b - a`.
    fn mirrors(&self, this: Expr, other: Expr) -> bool {
        let (this, other, minus) = (self.node(this), self.node(other), Op::Binary(Binary::Subtract));
        this.op == minus && other.op == minus && this.args.iter().eq(other.args.iter().rev())
    }

    /// Whether an expression that depends on the switch needs a mix of its own. One that is linear in what `differs` between the
    /// sides does not, since its arguments' mixes give it.
    fn is_mixed(&self, expr: Expr, differs: &HashMap<Expr, Expr>) -> bool {
        let node = self.node(expr);
        let differs = |index: usize| differs.contains_key(&node.args[index]);
        match node.op {
            _ if node.is_discrete => false,
            Op::Call(_) | Op::Link(_) | Op::Unknown(_) => false,
            Op::Unary(Unary::Negate) | Op::Binary(Binary::Add | Binary::Subtract) => false,
            Op::Binary(Binary::Multiply) => differs(0) && differs(1),
            Op::Binary(Binary::Divide) => differs(1),
            Op::Select => differs(0),
            _ => true,
        }
    }

    /// The share that keeps the state on a surface, and the flag that both sides push into it.
    fn balance(&mut self, &Mixed { distance, band, share }: &Mixed, parameter: u32) -> Option<(Expr, Expr)> {
        self.origin = self.node(share).origin;
        let speed = self.rate_of(distance)?;
        let mut push = speed;
        if !self.upstream(&[speed])[share.index()] {
            // The switch acts only on the acceleration, as a relay does through a lag. The state is drawn in with critical damping.
            let rate = self.leaf(Leaf::Parameter(parameter + 1), false);
            let (acceleration, pull) = (self.rate_of(speed)?, self.binary(Binary::Multiply, rate, distance));
            let damped = [speed, speed].into_iter().fold(pull, |sum, term| self.binary(Binary::Add, sum, term));
            let damped = self.binary(Binary::Multiply, rate, damped);
            push = self.binary(Binary::Add, acceleration, damped);
        }
        let [zero, one] = [0.0, 1.0].map(|value| self.real(value));
        let [from_below, from_above] = [zero, one].map(|value| {
            let is_copied = |graph: &Self, expr| !matches!(graph.node(expr).op, Op::Switch(..));
            self.substitute(&[(share, value)], is_copied).get(&push).copied()
        });
        let (from_below, from_above) = (from_below?, from_above?);

        let (authority, bands) = (self.binary(Binary::Subtract, from_below, from_above), self.real(DRIFT));
        let reach = self.binary(Binary::Multiply, bands, band);
        let depth = self.unary(Unary::Negate, reach);
        let at_most = [(zero, from_below), (from_above, zero), (distance, reach), (depth, distance)];
        let steers = self.compare(Switch::Sign, Logic::Less, zero, authority);
        let holds = at_most.into_iter().fold(steers, |all, (x, y)| {
            let this = self.compare(Switch::Sign, Logic::LessOrEqual, x, y);
            self.logic(Logic::And, all, this)
        });
        let (balanced, any) = (self.binary(Binary::Divide, from_below, authority), self.real(0.5));
        Some((self.select(steers, balanced, any), holds))
    }

    /// The `seeds`, and all that depends on them through expressions that `pass`. Each maps to itself.
    fn downstream(&self, seeds: &[Expr], passes: impl Fn(Expr) -> bool) -> HashMap<Expr, Expr> {
        let (users, mut found, mut unvisited) = (self.users(), HashMap::new(), seeds.to_vec());
        while let Some(expr) = unvisited.pop() {
            if found.insert(expr, expr).is_none() {
                unvisited.extend(users[expr.index()].iter().filter(|&&user| passes(user)));
            }
        }
        found
    }

    /// Copies what depends on the first of each pair, with the second in its place. Gives each original's copy.
    fn substitute(&mut self, seeds: &[(Expr, Expr)], is_copied: impl Fn(&Self, Expr) -> bool) -> HashMap<Expr, Expr> {
        let originals: Vec<_> = seeds.iter().map(|seed| seed.0).collect();
        let mut copies = self.downstream(&originals, |expr| is_copied(self, expr));
        let mut copied: Vec<_> = copies.keys().copied().filter(|expr| !originals.contains(expr)).collect();
        copied.shared_sort();
        copies.extend(copied.iter().copied().zip((self.nodes.len() as u32..).map(Expr)).chain(seeds.iter().copied()));
        for expr in copied {
            let mut node = self.node(expr).clone();
            node.args.iter_mut().for_each(|arg| *arg = copies.get(arg).copied().unwrap_or(*arg));
            if let Op::Switch(kind, _) = node.op {
                node.op = Op::Unfrozen(kind);
            }
            self.nodes.push(node);
        }
        copies
    }

    /// The derivative by the time along the solution, unless that is plainly zero.
    fn rate_of(&mut self, root: Expr) -> Option<Expr> {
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
