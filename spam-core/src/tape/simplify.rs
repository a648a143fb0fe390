//! Putting expressions in order: links vanish, cycles are torn, constants are folded, and equal expressions become one.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::expressions::{Cycle, Expr, Expressions, Op};
use super::functions::{Binary, Logic, Unary};
use super::switch::{Rounding, Switch, remainder};
use crate::sorting::SharedSort;

/// A loop with more links than this is torn at each. Through a long chain, one guess's error could grow without bound.
const LONGEST_CHAIN: usize = 8;

impl Expressions {
    /// The same roots, from expressions that each come after their arguments, but for the unknowns of cycles. Each switch
    /// gets a number, unless it has one.
    pub(crate) fn simplified(mut self) -> Self {
        let components = components(&self);
        let old = Self { nodes: std::mem::take(&mut self.nodes), ..Self::default() };
        self.cycles.clear();
        let mut simplifier = Simplifier { new: self, known: HashMap::new(), made: vec![None; old.nodes.len()] };
        for component in components {
            match component[..] {
                [only] if !old.node(only).args.contains(&only) => simplifier.rebuild(&old, only),
                _ => simplifier.tear(&old, &component),
            }
        }
        let Simplifier { mut new, made, .. } = simplifier;
        new.roots.iter_mut().for_each(|root| *root = made[root.index()].expect("a root is rebuilt"));
        for node in &mut new.nodes {
            if let Op::Switch(_, number @ None) = &mut node.op {
                *number = Some(new.switch_count);
                new.switch_count += 1;
            }
        }
        new
    }
}

/// The strongly connected components of what the roots need, each after those that it uses: Gabow's search, with no
/// recursion.
fn components(graph: &Expressions) -> Vec<SmallVec<[Expr; 1]>> {
    const UNSEEN: usize = usize::MAX;
    const DONE: usize = usize::MAX - 1;
    let (mut places, mut found) = (vec![UNSEEN; graph.nodes.len()], Vec::new());
    let (mut open, mut starts) = (Vec::new(), Vec::new());
    let mut path: Vec<_> = graph.roots.iter().rev().map(|&root| (root, 0)).collect();
    while let Some((expr, next)) = path.pop() {
        match places[expr.index()] {
            UNSEEN => {
                places[expr.index()] = open.len();
                starts.push(open.len());
                open.push(expr);
            }
            place if next == 0 => {
                starts.truncate(starts.partition_point(|&start| start <= place));
                continue;
            }
            _ => {}
        }
        if let Some(&arg) = graph.node(expr).args.get(next) {
            path.extend([(expr, next + 1), (arg, 0)]);
        } else if let Some(start) = starts.pop_if(|start| *start == places[expr.index()]) {
            found.push(open.drain(start..).inspect(|member: &Expr| places[member.index()] = DONE).collect());
        }
    }
    found
}

struct Simplifier {
    new: Expressions,
    known: HashMap<(Op, SmallVec<[Expr; 4]>, bool), Expr>,
    /// By old expression.
    made: Vec<Option<Expr>>,
}

impl Simplifier {
    fn rebuild(&mut self, old: &Expressions, expr: Expr) {
        let node = old.node(expr);
        let args: SmallVec<[_; 4]> =
            node.args.iter().map(|arg| self.made[arg.index()].expect("arguments come first")).collect();
        self.new.origin = node.origin;
        self.made[expr.index()] = Some(self.add(node.op, &args, node.is_discrete));
    }

    /// Orders the members of a cycle. Wherever none is ready, it tears the first link that is left.
    fn tear(&mut self, old: &Expressions, members: &[Expr]) {
        let number = |expr: Expr| match old.node(expr).op {
            Op::Link(number) => number,
            Op::Unknown(number) => Some(number),
            _ => None,
        };
        let mut links: Vec<_> = members.iter().filter_map(|&member| Some((number(member)?, member))).collect();
        links.shared_sort();
        let (mut waiting, mut users) = (HashMap::<_, usize>::new(), HashMap::<_, Vec<_>>::new());
        for &member in members {
            for &arg in old.node(member).args.iter().filter(|arg| self.made[arg.index()].is_none()) {
                *waiting.entry(member).or_default() += 1;
                users.entry(arg).or_default().push(member);
            }
        }

        let (first, mut torn, mut ready) = (self.new.nodes.len(), Vec::new(), Vec::new());
        for &(number, link) in &links {
            if self.made[link.index()].is_none() {
                self.new.origin = old.node(link).origin;
                let unknown = self.new.push(Op::Unknown(number), &[], old.node(link).is_discrete);
                self.made[link.index()] = Some(unknown);
                torn.push((unknown, link));
                ready.push(link);
            }
            while let Some(done) = ready.pop() {
                for user in users.remove(&done).into_iter().flatten() {
                    let left = waiting.get_mut(&user).expect("a user waits");
                    *left -= 1;
                    let is_to_be_torn =
                        links.len() > LONGEST_CHAIN && matches!(old.node(user).op, Op::Link(Some(_)) | Op::Unknown(_));
                    if *left == 0 && self.made[user.index()].is_none() && !is_to_be_torn {
                        self.rebuild(old, user);
                        ready.push(user);
                    }
                }
            }
        }
        for (unknown, link) in torn {
            let value = self.made[old.node(link).args[0].index()].expect("each cycle has a link with a guess");
            self.new.bind(unknown, value);
        }
        for switch in self.new.unfreeze_under_roots(first..self.new.nodes.len()) {
            // What comes after the cycle gets a switch of its own.
            let (op, args) = (self.new.node(switch).op, self.new.node(switch).args.clone());
            let Op::Unfrozen(kind) = op else { continue };
            self.known.remove(&(Op::Switch(kind, None), args, true));
        }
        let links = links.into_iter().map(|(number, _)| number).collect();
        self.new.cycles.push(Cycle { nodes: first..self.new.nodes.len(), links });
    }

    fn add(&mut self, op: Op, args: &[Expr], is_discrete: bool) -> Expr {
        if let Some(value) = self.fold(op, args) {
            return self.add(Op::Constant(value.to_bits()), &[], is_discrete);
        }
        if let Some(simpler) = self.shorten(op, args) {
            return simpler;
        }
        let mut args: SmallVec<[_; 4]> = args.into();
        if let Op::Binary(Binary::Add | Binary::Multiply) = op {
            args.shared_sort();
        }
        *self
            .known
            .entry((op, args, is_discrete))
            .or_insert_with_key(|(_, args, _)| self.new.push(op, args, is_discrete))
    }

    /// The value of an operation on constants. One that has none is left for a run to report.
    fn fold(&self, op: Op, args: &[Expr]) -> Option<f64> {
        let arg = |index: usize| self.new.as_constant(*args.get(index)?);
        let value = match op {
            Op::Unary(function) => {
                function.apply(arg(0).filter(|&x| function.domain().is_none_or(|it| it.contains(x)))?)
            }
            Op::Binary(Binary::Multiply) if arg(0) == Some(0.0) || arg(1) == Some(0.0) => 0.0,
            Op::Binary(function) => function.apply(arg(0).filter(|&x| function != Binary::Root || x >= 0.0)?, arg(1)?),
            Op::Remainder => remainder(arg(0)?, arg(1)?, arg(2)?),
            Op::Logic(logic) => logic.apply(arg(0)?, arg(1)?),
            Op::Switch(kind, _) | Op::Unfrozen(kind) => kind.mode(arg(0)?, arg(args.len() - 1)?),
            _ => return None,
        };
        value.is_finite().then_some(value)
    }

    fn shorten(&mut self, op: Op, args: &[Expr]) -> Option<Expr> {
        let arg = |index: usize| self.new.as_constant(*args.get(index)?);
        Some(match (op, arg(0), arg(1)) {
            (Op::Link(_) | Op::Unknown(_), ..) => args[0],
            (Op::Binary(Binary::Add), Some(0.0), _) | (Op::Binary(Binary::Multiply), Some(1.0), _) => args[1],
            (Op::Binary(Binary::Add | Binary::Subtract), _, Some(0.0))
            | (Op::Binary(Binary::Multiply | Binary::Divide | Binary::Power), _, Some(1.0)) => args[0],
            (Op::Binary(Binary::Power), _, Some(2.0)) => self.add(Op::Unary(Unary::Square), &args[..1], false),
            (Op::Binary(Binary::Power), _, Some(exponent)) if exponent.fract() != 0.0 => {
                self.add(Op::Binary(Binary::Root), args, false)
            }
            (Op::Select, Some(1.0), _)
            | (Op::Logic(Logic::And), Some(1.0), _)
            | (Op::Logic(Logic::Or), Some(0.0), _) => args[1],
            (Op::Select, Some(0.0), _) => args[2],
            (Op::Logic(Logic::And), _, Some(1.0)) | (Op::Logic(Logic::Or), _, Some(0.0)) => args[0],
            (Op::Logic(Logic::Or), Some(1.0), _) => args[0],
            (Op::Logic(Logic::Or), _, Some(1.0)) => args[1],
            (Op::Switch(Switch::Sign, None), ..) => self.orient(args[0])?,
            (Op::Logic(Logic::Equal), _, Some(0.0)) => self.centre_remainder(args[0], args[1])?,
            _ => return None,
        })
    }

    /// `mod(x, p) == 0` by the distance to the nearest multiple, which passes through zero where `mod` only touches it. `mode` is the
    /// sign of the left side.
    fn centre_remainder(&mut self, mode: Expr, zero: Expr) -> Option<Expr> {
        let args_of = |expr: Expr, op: Op| Some(self.new.node(expr)).filter(|it| it.op == op).map(|it| it.args.clone());
        let mode = args_of(mode, Op::Logic(Logic::Difference)).map_or(mode, |args| args[1]);
        let remainder = args_of(args_of(mode, Op::Switch(Switch::Sign, None))?[0], Op::Remainder)?;
        args_of(args_of(remainder[1], Op::Unary(Unary::Real))?[0], Op::Switch(Switch::Quotient, None))?;
        let (x, divisor) = (remainder[0], remainder[2]);
        let turns = self.add(Op::Binary(Binary::Divide), &[x, divisor], false);
        let nearest = self.add(Op::Switch(Switch::Round(Rounding::Nearest), None), &[turns], true);
        let nearest = self.add(Op::Unary(Unary::Real), &[nearest], false);
        let distance = self.add(Op::Remainder, &[x, nearest, divisor], false);
        let side = self.add(Op::Switch(Switch::Sign, None), &[distance], true);
        Some(self.add(Op::Logic(Logic::Equal), &[side, zero], true))
    }

    /// The sign of `x` by that of a simpler expression, so that `a < b`, `b > a` and `sign(2 * (a - b))` share one switch.
    fn orient(&mut self, x: Expr) -> Option<Expr> {
        let (op, args) = (self.new.node(x).op, self.new.node(x).args.clone());
        let arg = |index: usize| self.new.as_constant(*args.get(index)?);
        let (simpler, is_negated) = match (op, arg(0), arg(1)) {
            (Op::Unary(Unary::Negate), ..) => (args[0], true),
            (Op::Binary(Binary::Subtract), Some(0.0), _) => (args[1], true),
            (Op::Binary(Binary::Subtract), ..) if args[0] > args[1] => (self.add(op, &[args[1], args[0]], false), true),
            (Op::Binary(Binary::Multiply), Some(factor), _) => (args[1], factor < 0.0),
            (Op::Binary(Binary::Multiply | Binary::Divide), _, Some(factor)) if factor != 0.0 => {
                (args[0], factor < 0.0)
            }
            _ => return None,
        };
        let (sign, zero) =
            (self.add(Op::Switch(Switch::Sign, None), &[simpler], true), self.add(Op::Constant(0), &[], true));
        Some(if is_negated { self.add(Op::Logic(Logic::Difference), &[zero, sign], true) } else { sign })
    }
}
