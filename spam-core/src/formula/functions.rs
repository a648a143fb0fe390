//! The table of everything that a formula can apply.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use nalgebra::Vector3;

use super::matrices;
use super::operators::*;
use super::random::{Distribution, KEY_MARGIN, KNOTS, Seed, smooth_noise};
use crate::tape::OnReals;
use crate::value::{Data, Rotation, Value};

#[derive(Debug)]
pub(super) struct Function {
    pub(super) name: &'static str,
    /// How many arguments the parser lets through.
    pub(super) takes: RangeInclusive<usize>,
    body: Body,
}

#[derive(Debug)]
enum Body {
    Each(fn(f64) -> f64),
    General(fn(&[Value]) -> Outcome),
    /// With a fast path for two reals.
    Arithmetic(fn(&[Value]) -> Outcome, fn(f64, f64) -> f64),
}

impl Function {
    pub(super) fn of_one_real(&self) -> Option<fn(f64) -> f64> {
        if let Body::Each(f) = self.body { Some(f) } else { None }
    }

    pub(super) fn apply(&self, arguments: &[Value]) -> Outcome {
        let outcome = match self.body {
            Body::Each(f) => each(&arguments[0], f),
            Body::General(f) | Body::Arithmetic(f, _) => f(arguments),
        };
        match outcome {
            Err(Fault::Types) => matrices::on_values(self.name, arguments),
            outcome => outcome,
        }
    }

    /// Writes the result over the first argument, where that is quicker than making a value. Returns whether it did.
    pub(super) fn apply_in_place(&self, arguments: &mut [Value]) -> bool {
        match (&self.body, arguments) {
            (Body::Each(f), [Value::Real(x)]) => *x = f(*x),
            (Body::Arithmetic(_, f), [Value::Real(x), Value::Real(y)]) => *x = f(*x, *y),
            (Body::Arithmetic(_, f), [Value::Vector(x), Value::Real(y)]) => x.iter_mut().for_each(|x| *x = f(*x, *y)),
            (Body::Arithmetic(_, f), [Value::Vector(x), Value::Vector(y)]) if x.len() == y.len() => {
                x.iter_mut().zip(y.iter()).for_each(|(x, y)| *x = f(*x, *y));
            }
            _ => return false,
        }
        true
    }
}

pub(super) fn find(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.name == name)
}

const fn unary(name: &'static str, f: fn(f64) -> f64) -> Function {
    Function { name, takes: 1..=1, body: Body::Each(f) }
}

const fn of(name: &'static str, count: usize, f: fn(&[Value]) -> Outcome) -> Function {
    Function { name, takes: count..=count, body: Body::General(f) }
}

/// One that only [`matrices`] has.
const fn of_matrices(name: &'static str, count: usize) -> Function {
    of(name, count, |_| Err(Fault::Types))
}

const fn at_least(name: &'static str, count: usize, f: fn(&[Value]) -> Outcome) -> Function {
    Function { name, takes: count..=usize::MAX, body: Body::General(f) }
}

const fn operator(
    name: &'static str,
    least: usize,
    f: fn(&[Value]) -> Outcome,
    reals: fn(f64, f64) -> f64,
) -> Function {
    Function { name, takes: least..=2, body: Body::Arithmetic(f, reals) }
}

pub(super) static FUNCTIONS: &[Function] = &[
    operator("+", 1, add, |x, y| x + y),
    operator("-", 1, subtract, |x, y| x - y),
    operator("*", 2, multiply, |x, y| x * y),
    operator("/", 2, |a| pairwise(&a[0], &a[1], |x, y| x / y), |x, y| x / y),
    of("%", 2, modulo),
    of("^", 2, power),
    of("<", 2, |a| compare(a, Ordering::is_lt)),
    of("<=", 2, |a| compare(a, Ordering::is_le)),
    of(">", 2, |a| compare(a, Ordering::is_gt)),
    of(">=", 2, |a| compare(a, Ordering::is_ge)),
    of("==", 2, |a| equal(a).map(Value::Flag)),
    of("!=", 2, |a| equal(a).map(|same| Value::Flag(!same))),
    of("&&", 2, |a| Ok(Value::Flag(typed::<bool>(&a[0])? & typed::<bool>(&a[1])?))),
    of("||", 2, |a| Ok(Value::Flag(typed::<bool>(&a[0])? | typed::<bool>(&a[1])?))),
    of("!", 1, |a| Ok(Value::Flag(!typed::<bool>(&a[0])?))),
    at_least("[…]", 1, |a| a.iter().map(real).collect::<Result<_, _>>().map(Value::Vector)),
    of("[]", 2, index),
    of("if", 3, choose),
    unary("sin", libm::sin),
    unary("cos", libm::cos),
    unary("tan", libm::tan),
    unary("asin", libm::asin),
    unary("acos", libm::acos),
    unary("atan", libm::atan),
    unary("sinh", libm::sinh),
    unary("cosh", libm::cosh),
    unary("tanh", libm::tanh),
    unary("asinh", libm::asinh),
    unary("acosh", libm::acosh),
    unary("atanh", libm::atanh),
    unary("exp", libm::exp),
    unary("ln", libm::log),
    unary("log", libm::log),
    unary("log2", libm::log2),
    unary("log10", libm::log10),
    unary("sqrt", f64::sqrt),
    unary("cbrt", libm::cbrt),
    unary("floor", f64::floor),
    unary("ceil", f64::ceil),
    unary("round", f64::round),
    unary("trunc", f64::trunc),
    unary("sign", |x| if x == 0.0 { 0.0 } else { x.signum() }),
    unary("real", |x| x),
    of("int", 1, integer),
    of("abs", 1, |a| signed(&a[0], i64::checked_abs, f64::abs)),
    of("atan2", 2, |a| pairwise(&a[0], &a[1], libm::atan2)),
    of("hypot", 2, |a| pairwise(&a[0], &a[1], libm::hypot)),
    of("pow", 2, power),
    of("mod", 2, modulo),
    at_least("min", 2, |a| a[1..].iter().try_fold(a[0].clone(), |x, y| least(&x, y))),
    at_least("max", 2, |a| a[1..].iter().try_fold(a[0].clone(), |x, y| greatest(&x, y))),
    of("clamp", 3, |a| least(&greatest(&a[0], &a[1])?, &a[2])),
    of("lerp", 3, lerp),
    of("slerp", 3, lerp),
    of("dot", 2, |a| dot(&a[0], &a[1]).map(Value::Real)),
    of("cross", 2, cross),
    of("norm", 1, |a| Ok(Value::Real(norm(&a[0])?))),
    of("normalize", 1, |a| norm(&a[0]).and_then(|length| each(&a[0], |x| x / length))),
    of("rotation", 2, |a| Ok(Rotation::about(typed(&a[0])?, real(&a[1])?).to_value())),
    of("quat", 4, |a| Ok(Rotation::from_wxyz([real(&a[0])?, real(&a[1])?, real(&a[2])?, real(&a[3])?]).to_value())),
    of("from_to", 2, |a| Ok(Rotation::between(typed(&a[0])?, typed(&a[1])?).to_value())),
    of("inverse", 1, |a| Ok(typed::<Rotation>(&a[0])?.inverse().to_value())),
    of("angle", 1, |a| Ok(typed::<Rotation>(&a[0])?.angle().to_value())),
    of("axis", 1, |a| Ok(typed::<Rotation>(&a[0])?.axis().to_value())),
    of_matrices("transpose", 1),
    of_matrices("trace", 1),
    of_matrices("det", 1),
    of_matrices("solve", 2),
    of_matrices("diag", 1),
    of_matrices("outer", 2),
    of("random", 3, |a| {
        keyed(a).map(|(seed, key, stream)| Value::Real(seed.draw_by(Distribution::Uniform, key, stream)))
    }),
    of("normal", 3, |a| {
        keyed(a).map(|(seed, key, stream)| Value::Real(seed.draw_by(Distribution::Normal, key, stream)))
    }),
    of("noise", 3, noise),
];

/// The parser completes the arguments of a random function: a key, a stream, and the seed.
fn keyed(arguments: &[Value]) -> Result<(Seed, f64, f64), Fault> {
    let key = real(&arguments[0])?;
    Ok((Seed(typed::<i64>(&arguments[2])? as u64), key + KEY_MARGIN * libm::hypot(key, 1.0), real(&arguments[1])?))
}

fn noise(arguments: &[Value]) -> Outcome {
    let (seed, x, stream) = keyed(arguments)?;
    let knots = KNOTS.map(|offset| seed.draw_by(Distribution::Uniform, x.floor() + offset, stream));
    Ok(Value::Real(smooth_noise(&mut OnReals, knots, x - x.floor())))
}

/// An index that names no component gives NaN, which the check on every value then refuses.
fn index(arguments: &[Value]) -> Outcome {
    let (Value::Vector(vector), index) = (&arguments[0], real(&arguments[1])?) else { return Err(Fault::Types) };
    let component = vector.get(index as usize).filter(|_| index >= 0.0 && index.fract() == 0.0);
    Ok(Value::Real(component.copied().unwrap_or(f64::NAN)))
}

/// The nearest integer.
fn integer(arguments: &[Value]) -> Outcome {
    if let Value::Integer(_) = arguments[0] {
        return Ok(arguments[0].clone());
    }
    let nearest = real(&arguments[0])?.round();
    if nearest.abs() < i64::MAX as f64 { Ok(Value::Integer(nearest as i64)) } else { Err(Fault::Overflow) }
}

fn lerp(arguments: &[Value]) -> Outcome {
    let ty = arguments[0].ty();
    if !ty.is_continuous() || !arguments[1].is(&ty) {
        return Err(Fault::Types);
    }
    Ok(arguments[0].lerp(&arguments[1], real(&arguments[2])?))
}

fn dot(a: &Value, b: &Value) -> Result<f64, Fault> {
    match (a, b) {
        (Value::Vector(a), Value::Vector(b)) if a.len() == b.len() => {
            Ok(a.iter().zip(b.iter()).map(|(a, b)| a * b).sum())
        }
        _ => Err(Fault::Types),
    }
}

fn norm(vector: &Value) -> Result<f64, Fault> {
    if let Value::Real(real) = vector { Ok(real.abs()) } else { dot(vector, vector).map(f64::sqrt) }
}

fn cross(arguments: &[Value]) -> Outcome {
    let vector = |index: usize| typed::<[f64; 3]>(&arguments[index]).map(Vector3::from);
    Ok(<[f64; 3]>::from(vector(0)?.cross(&vector(1)?)).to_value())
}
