//! A formula as scalar expressions, in which each jump and each corner is a switch.

use std::f64::consts::PI;
use std::sync::Arc;

use super::code::Op;
use super::functions::Function;
use super::matrices::{self, Branching};
use super::operators::Fault;
use super::random::{KEY_MARGIN, KNOTS, smooth_noise};
use crate::error::AgentError;
use crate::tape::{Binary, Callee, Expr, Expressions, Leaf, Logic, Rounding, Switch, Symbol, Target, Unary};
use crate::transformer::{Call, Transformer};
use crate::value::{Type, Value};

/// Below this argument, `exp` is too small for a solver to notice that it is about to rise.
const FOOT_OF_EXP: f64 = -25.0;
/// Beyond this on either side, the same goes for `tanh`, and for one over `cosh`.
const FOOT_OF_TANH: f64 = 13.0;

/// And below this value for a power, if its exponent is negative or above the second.
const FOOT_OF_POWER: f64 = 1e-11;
const GENTLE_EXPONENT: f64 = 12.0;

/// The `code` must have been typed with its variables' types.
pub(super) fn lower(
    code: &[Op],
    graph: &mut Expressions,
    variable: &mut dyn FnMut(&mut Expressions, usize) -> Symbol,
) -> Symbol {
    let divides = |pair: &[Op]| matches!(pair, [divisor, Op::Apply(function, _)] if function.name == "/" && !matches!(divisor, Op::Constant(_)));
    let (mut stack, has_quotient) = (Vec::new(), code.windows(2).any(divides));
    for op in code {
        let symbol = match op {
            Op::Constant(value) => graph.value(value),
            &Op::Variable(index) => variable(graph, index),
            Op::Time => Symbol::scalar(Type::Real, graph.leaf(Leaf::Time, false)),
            Op::Length => graph.value(&Value::Real(0.0)),
            Op::Draw { .. } => graph.value(&Value::Real(f64::NAN)),
            Op::Lookup(table) => {
                let arguments = stack.split_off(stack.len() - table.dimensions());
                let arguments: Vec<_> = arguments.iter().map(|it| reals(graph, it)[0]).collect();
                Symbol::scalar(Type::Real, table.lower(graph, &arguments))
            }
            Op::Component(component) => {
                let whole: Symbol = stack.pop().expect("a component has its operand");
                let (ty, places) = component.within(&whole.ty).expect("the formula is typed");
                Symbol { ty, parts: whole.parts[places].into() }
            }
            // In a quotient like `v / abs(v)`, the corner of `abs` is a jump.
            Op::Apply(function, 1)
                if has_quotient
                    && function.name == "abs"
                    && stack.last().is_some_and(|x: &Symbol| x.ty == Type::Real) =>
            {
                let x = stack.pop().expect("it has its argument").parts[0];
                let (zero, negated) = (graph.real(0.0), graph.unary(Unary::Negate, x));
                let is_negative = graph.compare(Switch::Sign, Logic::Below, x, zero);
                Symbol::scalar(Type::Real, graph.select(is_negative, negated, x))
            }
            &Op::Apply(function, count) => {
                let args = stack.split_off(stack.len() - count);
                apply(graph, function, &args)
            }
        };
        stack.push(symbol);
    }
    stack.pop().expect("parsed code leaves one value")
}

fn apply(graph: &mut Expressions, function: &'static Function, args: &[Symbol]) -> Symbol {
    let samples: Vec<_> = args.iter().map(|arg| arg.ty.sample()).collect();
    // Only integers overflow, and the formula's types are known to fit.
    let ty = function.apply(&samples).map_or(Type::Integer, |value| value.ty());
    let are = |test: fn(&Type) -> bool| args.iter().all(|arg| test(&arg.ty));
    let is_numeric = are(|ty| matches!(ty, Type::Real | Type::Integer | Type::Flag | Type::Vector(_)));
    match (function.name, args) {
        ("if", [condition, then, otherwise]) if then.ty == otherwise.ty => {
            graph.select_symbol(condition.parts[0], then, otherwise)
        }
        ("&&", [a, b]) => Symbol::scalar(ty, graph.logic(Logic::And, a.parts[0], b.parts[0])),
        ("||", [a, b]) => Symbol::scalar(ty, graph.logic(Logic::Or, a.parts[0], b.parts[0])),
        ("!", [flag]) => Symbol::scalar(ty, graph.not(flag.parts[0])),
        ("int", [x]) if x.ty == Type::Real => {
            let nearest = rounded(graph, Rounding::Nearest, x.parts[0]);
            call(graph, function, &[Symbol::scalar(Type::Real, nearest)], ty)
        }
        ("random" | "normal" | "noise", [key, stream, seed]) => {
            let [key, stream] = [key, stream].map(|it| reals(graph, it)[0]);
            Symbol::scalar(ty, random(graph, function, key, stream, seed))
        }
        _ if args.iter().map(|arg| &arg.ty).chain([&ty]).any(|it| matches!(it, Type::Matrix(..))) => {
            let operand =
                |arg: &Symbol| (if arg.ty.is_linear() { arg.ty.clone() } else { Type::Real }, reals(graph, arg));
            let operands: Vec<_> = args.iter().map(operand).collect();
            match matrices::apply(graph, function.name, &operands) {
                Some((ty, parts)) => Symbol { ty, parts: parts.into() },
                None => call(graph, function, args, ty),
            }
        }
        ("[]", _) => call(graph, function, args, ty),
        _ if !is_numeric || matches!(ty, Type::Integer | Type::Rotation) => call(graph, function, args, ty),
        _ if ty == Type::Flag && are(|ty| *ty == Type::Integer) => call(graph, function, args, ty),
        ("if", [condition, then, otherwise]) => {
            let [then, otherwise] = [then, otherwise].map(|it| reals(graph, it)[0]);
            Symbol::scalar(ty, graph.select(condition.parts[0], then, otherwise))
        }
        (name, _) => {
            let args: Vec<_> = args.iter().map(|arg| reals(graph, arg)).collect();
            let parts = on_vectors(graph, name, &args).unwrap_or_else(|| {
                let component = |index: usize| args.iter().map(|arg| arg[index.min(arg.len() - 1)]).collect::<Vec<_>>();
                (0..crate::tape::width(&ty)).map(|index| on_reals(graph, name, &component(index))).collect()
            });
            Symbol { ty, parts: parts.into() }
        }
    }
}

/// Only whole numbers reach the generator, so each of its results holds during a step.
fn random(graph: &mut Expressions, function: &'static Function, key: Expr, stream: Expr, seed: &Symbol) -> Expr {
    let [one, share] = [1.0, KEY_MARGIN].map(|it| graph.real(it));
    let size = graph.binary(Binary::Hypot, key, one);
    let margin = graph.binary(Binary::Multiply, share, size);
    let key = graph.binary(Binary::Add, key, margin);
    let [whole, stream] = [key, stream].map(|it| rounded(graph, Rounding::Floor, it));
    let draw = |graph: &mut Expressions, function, key| {
        let [key, stream] = [key, stream].map(|it| Symbol::scalar(Type::Real, it));
        call(graph, function, &[key, stream, seed.clone()], Type::Real).parts[0]
    };
    if function.name != "noise" {
        return draw(graph, function, whole);
    }
    let knots = KNOTS.map(|offset| {
        let offset = graph.real(offset);
        let knot = graph.binary(Binary::Add, whole, offset);
        draw(graph, super::functions::find("random").expect("it is in the table"), knot)
    });
    let fraction = graph.binary(Binary::Subtract, key, whole);
    smooth_noise(graph, knots, fraction)
}

/// A number, or the components of a vector or a matrix.
fn reals(graph: &mut Expressions, symbol: &Symbol) -> Vec<Expr> {
    match symbol.ty {
        Type::Flag => vec![graph.unary(Unary::Real, symbol.parts[0])],
        Type::Integer => {
            let real = super::functions::find("real").expect("it is in the table");
            call(graph, real, std::slice::from_ref(symbol), Type::Real).parts.to_vec()
        }
        _ => symbol.parts.to_vec(),
    }
}

/// The functions that do not go component by component.
fn on_vectors(graph: &mut Expressions, name: &str, args: &[Vec<Expr>]) -> Option<Vec<Expr>> {
    let dot = |graph: &mut Expressions, a: &[Expr], b: &[Expr]| {
        a.iter().zip(b).fold(graph.real(0.0), |sum, (&a, &b)| {
            let term = graph.binary(Binary::Multiply, a, b);
            graph.binary(Binary::Add, sum, term)
        })
    };
    let norm = |graph: &mut Expressions, vector: &[Expr]| {
        let squares = vector.iter().fold(graph.real(0.0), |sum, &component| {
            let square = graph.unary(Unary::Square, component);
            graph.binary(Binary::Add, sum, square)
        });
        graph.unary(Unary::Sqrt, squares)
    };
    Some(match (name, args) {
        ("[…]", _) => args.concat(),
        ("dot", [a, b]) => vec![dot(graph, a, b)],
        ("norm", [real]) if real.len() == 1 => vec![abs(graph, real[0])],
        ("norm", [vector]) => vec![norm(graph, vector)],
        ("normalize", [vector]) => {
            let length = norm(graph, vector);
            vector.iter().map(|&component| graph.binary(Binary::Divide, component, length)).collect()
        }
        ("cross", [a, b]) => {
            let mut minor = |i: usize, j: usize| {
                let [first, second] = [(i, j), (j, i)].map(|(i, j)| graph.binary(Binary::Multiply, a[i], b[j]));
                graph.binary(Binary::Subtract, first, second)
            };
            vec![minor(1, 2), minor(2, 0), minor(0, 1)]
        }
        ("==" | "!=", [a, b]) => {
            let equal = a.iter().zip(b).fold(graph.flag(true), |all, (&a, &b)| {
                let this = graph.compare(Switch::Sign, Logic::Equal, a, b);
                graph.logic(Logic::And, all, this)
            });
            vec![if name == "==" { equal } else { graph.not(equal) }]
        }
        _ => return None,
    })
}

fn on_reals(graph: &mut Expressions, name: &str, args: &[Expr]) -> Expr {
    match (name, args) {
        ("+" | "real", &[x]) => x,
        ("-", &[x]) => graph.unary(Unary::Negate, x),
        ("+", &[x, y]) => graph.binary(Binary::Add, x, y),
        ("-", &[x, y]) => graph.binary(Binary::Subtract, x, y),
        ("*", &[x, y]) => graph.binary(Binary::Multiply, x, y),
        ("/", &[x, y]) => {
            let quotient = graph.binary(Binary::Divide, x, y);
            watching(graph, y, quotient)
        }
        ("^" | "pow", &[x, y]) => power(graph, x, y),
        ("atan", &[x]) => {
            let (one, angle) = (graph.real(1.0), graph.unary(Unary::Atan, x));
            let distance = graph.binary(Binary::Hypot, x, one);
            watching(graph, distance, angle)
        }
        ("hypot", &[x, y]) => graph.binary(Binary::Hypot, x, y),
        ("atan2", &[y, x]) => atan2(graph, y, x),
        ("<", &[x, y]) | (">", &[y, x]) => graph.compare(Switch::Sign, Logic::Less, x, y),
        ("<=", &[x, y]) | (">=", &[y, x]) => graph.compare(Switch::Sign, Logic::LessOrEqual, x, y),
        ("%" | "mod", &[x, divisor]) => {
            let divisor = abs(graph, divisor);
            let quotient = graph.switch(Switch::Quotient, &[x, divisor]);
            graph.remainder(x, quotient, divisor)
        }
        ("sign", &[x]) => {
            let mode = graph.switch(Switch::Sign, &[x]);
            graph.unary(Unary::Real, mode)
        }
        ("abs", &[x]) => abs(graph, x),
        ("floor", &[x]) => rounded(graph, Rounding::Floor, x),
        ("round", &[x]) => rounded(graph, Rounding::Nearest, x),
        ("trunc", &[x]) => rounded(graph, Rounding::TowardsZero, x),
        ("ceil", &[x]) => {
            let negated = graph.unary(Unary::Negate, x);
            let floor = rounded(graph, Rounding::Floor, negated);
            graph.unary(Unary::Negate, floor)
        }
        ("min", [first, rest @ ..]) => rest.iter().fold(*first, |x, &y| graph.if_below([x, y], x, y)),
        ("max", [first, rest @ ..]) => rest.iter().fold(*first, |x, &y| graph.if_below([x, y], y, x)),
        ("clamp", &[x, low, high]) => {
            let raised = graph.if_below([x, low], low, x);
            graph.if_below([raised, high], raised, high)
        }
        ("lerp" | "slerp", &[from, to, fraction]) => {
            let change = graph.binary(Binary::Subtract, to, from);
            let part = graph.binary(Binary::Multiply, fraction, change);
            graph.binary(Binary::Add, from, part)
        }
        _ => smooth(graph, Unary::named(name).expect("every function of reals is lowered"), args[0]),
    }
}

/// A long step could pass over a narrow bell or a steep edge and see nothing of it, so their feet are switches.
fn smooth(graph: &mut Expressions, function: Unary, x: Expr) -> Expr {
    let feet: &[f64] = match function {
        Unary::Exp => &[FOOT_OF_EXP],
        Unary::Tanh | Unary::Cosh => &[-FOOT_OF_TANH, FOOT_OF_TANH],
        _ => &[],
    };
    feet.iter().fold(graph.unary(function, x), |value, &foot| {
        let foot = graph.real(foot);
        let side = graph.compare(Switch::Approach, Logic::Less, x, foot);
        graph.select(side, value, value)
    })
}

/// A `value` that can change quickly wherever `size` is much smaller or larger than it was, though no scale says where that is.
fn watching(graph: &mut Expressions, size: Expr, value: Expr) -> Expr {
    let (mode, zero) = (graph.switch(Switch::Magnitude, &[size]), graph.flag(false));
    let side = graph.logic(Logic::Less, mode, zero);
    graph.select(side, value, value)
}

fn power(graph: &mut Expressions, base: Expr, exponent: Expr) -> Expr {
    let power = graph.binary(Binary::Power, base, exponent);
    if graph.as_constant(exponent).is_some_and(is_gentle) {
        return power;
    }
    let foot = graph.real(FOOT_OF_POWER);
    let size = graph.binary(Binary::Hypot, power, foot);
    watching(graph, size, power)
}

/// Whether a power with this exponent can have no narrow peak.
pub(super) fn is_gentle(exponent: f64) -> bool {
    (0.0..=GENTLE_EXPONENT).contains(&exponent)
}

impl Branching for Expressions {
    fn if_below(&mut self, [x, y]: [Expr; 2], then: Expr, otherwise: Expr) -> Expr {
        let is_below = self.compare(Switch::Corner, Logic::Below, x, y);
        self.select(is_below, then, otherwise)
    }
}

fn abs(graph: &mut Expressions, x: Expr) -> Expr {
    let (zero, negated) = (graph.real(0.0), graph.unary(Unary::Negate, x));
    graph.if_below([x, zero], negated, x)
}

fn rounded(graph: &mut Expressions, rounding: Rounding, x: Expr) -> Expr {
    let mode = graph.switch(Switch::Round(rounding), &[x]);
    graph.unary(Unary::Real, mode)
}

/// In the left half-plane, it is half a turn from the opposite direction, to the side that the sign of `y` says.
fn atan2(graph: &mut Expressions, y: Expr, x: Expr) -> Expr {
    let [zero, up, down] = [0.0, PI, -PI].map(|value| graph.real(value));
    let is_down = graph.compare(Switch::Sign, Logic::Less, y, zero);
    let (half_turn, [opposite_y, opposite_x]) =
        (graph.select(is_down, down, up), [y, x].map(|it| graph.unary(Unary::Negate, it)));
    let (right, opposite) = (graph.binary(Binary::Atan2, y, x), graph.binary(Binary::Atan2, opposite_y, opposite_x));
    let left = graph.binary(Binary::Add, opposite, half_turn);
    graph.if_below([x, zero], left, right)
}

/// For integers, rotations and texts, a tape calls the function that a formula would.
fn call(graph: &mut Expressions, function: &'static Function, args: &[Symbol], ty: Type) -> Symbol {
    let target = Target::Transformer(Arc::new(Applied(function, ty.clone())));
    let callee = Callee { target, inputs: args.iter().map(|arg| arg.ty.clone()).collect(), outputs: vec![ty] };
    graph.call(callee, false, args.iter().flat_map(|arg| arg.parts.iter().copied())).remove(0)
}

struct Applied(&'static Function, Type);

impl Transformer for Applied {
    fn output_type(&self, _: &[Type]) -> Result<Type, AgentError> {
        Ok(self.1.clone())
    }

    fn apply(&self, call: &Call<'_>) -> Result<Value, AgentError> {
        self.0.apply(call.inputs()).map_err(|fault: Fault| fault.explain(self.0.name, call.inputs()))
    }
}
