//! A graph of scalar expressions.

use std::sync::Arc;

use smallvec::SmallVec;

use super::functions::{Algebra, Binary, Logic, Unary};
use super::switch::Switch;
use crate::transformer::Transformer;
use crate::value::{Type, Value};

/// The index of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Expr(pub(super) u32);

/// What is given from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Leaf {
    Time,
    State(u32),
    /// An import that varies within a step, or its derivative of this order.
    Course(u32, u8),
    /// An import that does not.
    Held(u32),
    /// A setting of a sliding surface.
    Parameter(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    /// By its bits.
    Constant(u64),
    Leaf(Leaf),
    /// Its one argument, which may be bound later. A cycle can be torn at a link that has a number.
    Link(Option<u32>),
    /// A link at which a cycle is torn. Its argument comes after it, and it stands for a guess of that.
    Unknown(u32),
    Unary(Unary),
    Binary(Binary),
    /// The first argument, less the second times the third.
    Remainder,
    Logic(Logic),
    /// The second argument if the first is 1, the third if it is 0, and else NaN.
    Select,
    /// With its number, once the graph has been simplified.
    Switch(Switch, Option<u32>),
    /// A switch that is never frozen.
    Unfrozen(Switch),
    /// The callee of this index, on the time and on the parts of its inputs.
    Call(u32),
    /// One part of what a call gives.
    Result(u32),
}

#[derive(Clone)]
pub(super) struct Node {
    pub(super) op: Op,
    pub(super) args: SmallVec<[Expr; 4]>,
    /// Whether it is a mode, a flag, or the index of a boxed value.
    pub(super) is_discrete: bool,
    /// The builder's own number for where it comes from.
    pub(super) origin: u32,
}

/// Code that a tape cannot see into.
#[derive(Clone)]
pub(crate) struct Callee {
    pub(crate) target: Target,
    pub(crate) inputs: Vec<Type>,
    pub(crate) outputs: Vec<Type>,
}

#[derive(Clone)]
pub(crate) enum Target {
    Transformer(Arc<dyn Transformer>),
    /// One that the [host](super::ExternalCalls) knows by this number.
    Hosted(u32),
}

/// Cycles that have been torn, and are solved together.
#[derive(Clone)]
pub(super) struct Cycle {
    pub(super) nodes: std::ops::Range<usize>,
    /// The numbers of the links on it.
    pub(super) links: Vec<u32>,
}

#[derive(Clone, Default)]
pub(crate) struct Expressions {
    pub(super) nodes: Vec<Node>,
    /// The results that are wanted. The states' rates come first.
    pub(crate) roots: Vec<Expr>,
    pub(crate) state_count: usize,
    pub(super) callees: Vec<Callee>,
    /// The values that are no reals. An expression holds the index of one.
    pub(super) boxed: Vec<Value>,
    /// By numbered link: its first guess, should it be torn.
    pub(super) guesses: Vec<f64>,
    /// Set by simplifying.
    pub(super) cycles: Vec<Cycle>,
    pub(super) switch_count: u32,
    /// Given to each new expression.
    pub(crate) origin: u32,
}

impl Expr {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Expressions {
    pub(super) fn node(&self, expr: Expr) -> &Node {
        &self.nodes[expr.index()]
    }

    pub(super) fn all(&self) -> impl DoubleEndedIterator<Item = Expr> + use<> {
        (0..self.nodes.len() as u32).map(Expr)
    }

    pub(super) fn push(&mut self, op: Op, args: &[Expr], is_discrete: bool) -> Expr {
        self.nodes.push(Node { op, args: args.into(), is_discrete, origin: self.origin });
        Expr(self.nodes.len() as u32 - 1)
    }

    pub(crate) fn real(&mut self, value: f64) -> Expr {
        self.push(Op::Constant(value.to_bits()), &[], false)
    }

    pub(crate) fn flag(&mut self, value: bool) -> Expr {
        self.push(Op::Constant(f64::from(value).to_bits()), &[], true)
    }

    pub(crate) fn leaf(&mut self, leaf: Leaf, is_discrete: bool) -> Expr {
        self.push(Op::Leaf(leaf), &[], is_discrete)
    }

    /// An expression that is [bound](Self::bind) later. With a `guess`, a cycle can be torn here.
    pub(crate) fn link(&mut self, guess: Option<f64>, is_discrete: bool) -> Expr {
        let number = guess.map(|_| self.guesses.len() as u32);
        self.guesses.extend(guess);
        self.push(Op::Link(number), &[], is_discrete)
    }

    pub(crate) fn switch_count(&self) -> usize {
        self.switch_count as usize
    }

    pub(crate) fn bind(&mut self, link: Expr, value: Expr) {
        self.nodes[link.index()].args = [value][..].into();
    }

    pub(crate) fn unary(&mut self, function: Unary, x: Expr) -> Expr {
        self.push(Op::Unary(function), &[x], false)
    }

    pub(crate) fn binary(&mut self, function: Binary, x: Expr, y: Expr) -> Expr {
        self.push(Op::Binary(function), &[x, y], false)
    }

    pub(crate) fn remainder(&mut self, x: Expr, quotient: Expr, divisor: Expr) -> Expr {
        let quotient = self.unary(Unary::Real, quotient);
        self.push(Op::Remainder, &[x, quotient, divisor], false)
    }

    pub(crate) fn logic(&mut self, logic: Logic, x: Expr, y: Expr) -> Expr {
        self.push(Op::Logic(logic), &[x, y], true)
    }

    pub(crate) fn not(&mut self, flag: Expr) -> Expr {
        let no = self.flag(false);
        self.logic(Logic::Equal, flag, no)
    }

    pub(crate) fn select(&mut self, condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        self.push(Op::Select, &[condition, then, otherwise], self.node(then).is_discrete)
    }

    pub(crate) fn switch(&mut self, kind: Switch, args: &[Expr]) -> Expr {
        self.push(Op::Switch(kind, None), args, true)
    }

    /// Compares two reals, by a switch on their difference.
    pub(crate) fn compare(&mut self, kind: Switch, logic: Logic, x: Expr, y: Expr) -> Expr {
        let (difference, zero) = (self.binary(Binary::Subtract, x, y), self.flag(false));
        let mode = self.switch(kind, &[difference]);
        self.logic(logic, mode, zero)
    }

    pub(crate) fn as_constant(&self, expr: Expr) -> Option<f64> {
        if let Op::Constant(bits) = self.node(expr).op { Some(f64::from_bits(bits)) } else { None }
    }

    /// By expression: whether one of `roots` needs it.
    pub(super) fn upstream(&self, roots: &[Expr]) -> Vec<bool> {
        let (mut is_found, mut unvisited) = (vec![false; self.nodes.len()], roots.to_vec());
        while let Some(expr) = unvisited.pop() {
            if !std::mem::replace(&mut is_found[expr.index()], true) {
                unvisited.extend_from_slice(&self.node(expr).args);
            }
        }
        is_found
    }

    /// By expression: those that use it.
    pub(super) fn users(&self) -> Vec<SmallVec<[Expr; 4]>> {
        let mut users = vec![SmallVec::new(); self.nodes.len()];
        for expr in self.all() {
            self.node(expr).args.iter().for_each(|arg| users[arg.index()].push(expr));
        }
        users
    }
}

impl Algebra for Expressions {
    type Number = Expr;

    fn constant(&mut self, value: f64) -> Expr {
        self.real(value)
    }

    fn unary(&mut self, function: Unary, x: Expr) -> Expr {
        Self::unary(self, function, x)
    }

    fn binary(&mut self, function: Binary, x: Expr, y: Expr) -> Expr {
        Self::binary(self, function, x, y)
    }
}
