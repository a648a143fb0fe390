//! Sliding along switching surfaces, in Filippov's sense.
//!
//! Where both sides push into a surface, each quantity that depends on its switch is a mix of its values on the two sides.
//! The share of the mix is the one that keeps the state on the surface. With several surfaces, the shares depend on each
//! other, and are found as any algebraic loop is.
//!
//! Flags see the state on the surface, so `v == 0` is true for a stuck block. An equation that asks `v == 0` on its way to the
//! rate of `v` gets that answer only while it keeps the state there: static friction does, and a guard for `v / abs(v)` does not.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::expressions::{Expr, Expressions, Leaf, Op};
use super::functions::{Binary, Logic, Unary};
use super::switch::Switch;
use crate::sorting::SharedSort;

/// Each surface has two [parameters](Leaf::Parameter): the half-width of its band of tolerance, and the rate in 1/s at which
/// a surface of the second order draws the state in. With a rate of zero, only a surface of the first order holds.
pub(crate) const PARAMETERS: usize = 2;
/// A state that drifts this many bands from its surface has left it.
const DRIFT: f64 = 100.0;
/// A push of this share of the difference between the two sides is rounding.
const ROUNDING: f64 = 1e-9;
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
    /// What an `==` on the switch gives to the equations that steer the distance, if they have one.
    is_equal: Option<Expr>,
}

/// The values of a [`Mixed`] surface's links, and the flag that the state can go on sliding.
struct Balance {
    share: Expr,
    is_equal: Expr,
    holds: Expr,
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
        let mut balances = Vec::new();
        for (index, mixed) in mixed.iter().enumerate() {
            balances.push(graph.balance(mixed, (PARAMETERS * index) as u32)?);
        }
        for (mixed, balance) in mixed.iter().zip(balances) {
            graph.bind(mixed.share, balance.share);
            mixed.is_equal.iter().for_each(|&is_equal| graph.bind(is_equal, balance.is_equal));
            graph.roots.push(balance.holds);
        }
        Some(graph.simplified())
    }

    /// Replaces each real that depends on a switch with a mix of its two sides.
    fn mix(&mut self, surface: &Surface, parameter: u32) -> Option<Mixed> {
        let (switch, kind) = self.all().find_map(|expr| match self.node(expr).op {
            Op::Switch(kind, number) if number == Some(surface.switch) => Some((expr, kind)),
            _ => None,
        })?;
        let args = self.node(switch).args.clone();
        self.origin = self.node(switch).origin;
        let is_equal = (kind == Switch::Sign).then(|| self.detach_equalities(switch)).flatten();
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
        if kind == Switch::Sign {
            self.make_constant(switch, 0.0);
        }
        Some(Mixed { distance: self.binary(Binary::Subtract, args[0], level), band, share, is_equal })
    }

    /// Makes each `==` on a `switch` true. What steers the switch's argument gets a link in its place, which is returned.
    fn detach_equalities(&mut self, switch: Expr) -> Option<Expr> {
        let compared_with_zero = |expr: Expr, logic: Logic, index: usize| {
            let node = self.node(expr);
            (node.op == Op::Logic(logic) && self.as_constant(node.args[1 - index]) == Some(0.0))
                .then(|| node.args[index])
        };
        let is_mode = |mode: Expr| mode == switch || compared_with_zero(mode, Logic::Difference, 1) == Some(switch);
        let equalities: Vec<_> =
            self.all().filter(|&expr| compared_with_zero(expr, Logic::Equal, 0).is_some_and(is_mode)).collect();
        if equalities.is_empty() {
            return None;
        }
        let (is_steering, is_equal) = (self.steering(self.node(switch).args[0]), self.link(Some(1.0), true));
        let steering = self.nodes.iter_mut().zip(is_steering).filter(|(_, is_steering)| *is_steering);
        let mut is_used = false;
        for arg in steering.flat_map(|(node, _)| &mut node.args).filter(|arg| equalities.contains(arg)) {
            (*arg, is_used) = (is_equal, true);
        }
        equalities.into_iter().for_each(|equality| self.make_constant(equality, 1.0));
        is_used.then_some(is_equal)
    }

    /// By expression: whether it has an effect on `target`, at once or through the rates of states.
    fn steering(&self, target: Expr) -> Vec<bool> {
        let (mut is_found, mut unvisited) = (vec![false; self.nodes.len()], vec![target]);
        while let Some(expr) = unvisited.pop() {
            match self.node(expr).op {
                _ if std::mem::replace(&mut is_found[expr.index()], true) => {}
                Op::Leaf(Leaf::State(index)) => unvisited.push(self.roots[index as usize]),
                _ => unvisited.extend_from_slice(&self.node(expr).args),
            }
        }
        is_found
    }

    fn make_constant(&mut self, expr: Expr, value: f64) {
        let node = &mut self.nodes[expr.index()];
        node.op = Op::Constant(value.to_bits());
        node.args.clear();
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

    /// Finds what keeps the state on a surface.
    fn balance(&mut self, mixed: &Mixed, parameter: u32) -> Option<Balance> {
        self.origin = self.node(mixed.share).origin;
        let (zero, [no, yes]) = (self.real(0.0), [false, true].map(|value| self.flag(value)));
        let speed = self.rate_of(mixed.distance)?;
        let acts = self.upstream(&[speed]);
        let is_first_order = mixed.is_equal.iter().chain([&mixed.share]).any(|link| acts[link.index()]);
        let (mut push, mut can_hold) = (speed, yes);
        if !is_first_order {
            // The switch acts only on the acceleration, as a relay does through a lag. The state is drawn in with critical damping.
            let rate = self.leaf(Leaf::Parameter(parameter + 1), false);
            let (acceleration, pull) = (self.rate_of(speed)?, self.binary(Binary::Multiply, rate, mixed.distance));
            let damped = [speed, speed].into_iter().fold(pull, |sum, term| self.binary(Binary::Add, sum, term));
            let damped = self.binary(Binary::Multiply, rate, damped);
            push = self.binary(Binary::Add, acceleration, damped);
            can_hold = self.compare(Switch::Sign, Logic::Less, zero, rate);
        }

        let [from_below, from_above] = self.sides(push, mixed, no)?;
        let (mut share, steers) = self.share_between(from_below, from_above);
        let mut is_held = self.all_at_most(steers, &[(zero, from_below), (from_above, zero)]);
        let mut is_equal = no;
        if is_first_order && mixed.is_equal.is_some() {
            let (authority, rounding) = (self.binary(Binary::Subtract, from_below, from_above), self.real(ROUNDING));
            let signed = self.binary(Binary::Multiply, rounding, authority);
            let opposite = self.unary(Unary::Negate, signed);
            let (least, slack) = (self.select(steers, opposite, signed), self.select(steers, signed, opposite));
            let [from_below, from_above] = self.sides(push, mixed, yes)?;
            is_equal = self.all_at_most(yes, &[(least, from_below), (from_above, slack)]);
            let (share_if_equal, _) = self.share_between(from_below, from_above);
            (share, is_held) = (self.select(is_equal, share_if_equal, share), self.logic(Logic::Or, is_equal, is_held));
        }

        let (bands, is_held) = (self.real(DRIFT), self.logic(Logic::And, can_hold, is_held));
        let reach = self.binary(Binary::Multiply, bands, mixed.band);
        let depth = self.unary(Unary::Negate, reach);
        let holds = self.all_at_most(is_held, &[(mixed.distance, reach), (depth, mixed.distance)]);
        Some(Balance { share, is_equal, holds })
    }

    /// The `push` on the low side and on the high side, where the equations' `==` gives `is_equal`. `None` if it depends on neither.
    fn sides(&mut self, push: Expr, mixed: &Mixed, is_equal: Expr) -> Option<[Expr; 2]> {
        let [low, high] = [0.0, 1.0].map(|share| {
            let seeds = [(mixed.share, self.real(share))].into_iter().chain(mixed.is_equal.zip(Some(is_equal)));
            let is_copied = |graph: &Self, expr| !matches!(graph.node(expr).op, Op::Switch(..));
            self.substitute(&seeds.collect::<Vec<_>>(), is_copied).get(&push).copied()
        });
        Some([low?, high?])
    }

    /// The share of the high side at which two pushes cancel, and the flag that the share has an effect in the right direction.
    fn share_between(&mut self, from_below: Expr, from_above: Expr) -> (Expr, Expr) {
        let (zero, authority) = (self.real(0.0), self.binary(Binary::Subtract, from_below, from_above));
        let steers = self.compare(Switch::Sign, Logic::Less, zero, authority);
        let (balanced, any) = (self.binary(Binary::Divide, from_below, authority), self.real(0.5));
        (self.select(steers, balanced, any), steers)
    }

    /// The `flag`, and that the first of each pair is at most the second.
    fn all_at_most(&mut self, flag: Expr, pairs: &[(Expr, Expr)]) -> Expr {
        pairs.iter().fold(flag, |all, &(x, y)| {
            let this = self.compare(Switch::Sign, Logic::LessOrEqual, x, y);
            self.logic(Logic::And, all, this)
        })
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
}
