//! Arithmetic, comparison and choice on values.
//!
//! Integers stay integers among themselves. Elsewhere in arithmetic they count as reals, and so do
//! flags, as 0 and 1.

use std::cmp::Ordering;

use crate::error::AgentError;
use crate::value::{Data, Value};

/// Of a matrix that a formula computes.
pub(super) const MOST_ENTRIES: usize = 1_000_000;
/// For the operations whose cost is cubic, since a tape has an instruction for each multiplication.
pub(super) const MOST_ROWS: usize = 200;

pub(super) enum Fault {
    /// The arguments' types do not fit. This never depends on their values.
    Types,
    /// They are matrices, or would give one, past a limit. This depends only on their types too.
    Size,
    /// The result is no 64-bit integer.
    Overflow,
}

impl Fault {
    pub(super) fn explain(self, function: &str, arguments: &[Value]) -> AgentError {
        let list = |show: fn(&Value) -> String| arguments.iter().take(8).map(show).collect::<Vec<_>>().join(", ");
        AgentError::new(match self {
            Self::Types => format!("`{function}` does not apply to ({})", list(|value| value.ty().to_string())),
            Self::Size => format!(
                "`{function}` of ({}) is too large: a matrix has at most {MOST_ENTRIES} entries, and a product or an \
                 elimination takes at most the work of {MOST_ROWS} rows and columns",
                list(|value| value.ty().to_string())
            ),
            Self::Overflow => format!("`{function}` of ({}) gives no 64-bit integer", list(Value::to_string)),
        })
    }
}

pub(super) type Outcome = Result<Value, Fault>;

pub(super) fn real(value: &Value) -> Result<f64, Fault> {
    match *value {
        Value::Real(real) => Ok(real),
        Value::Integer(integer) => Ok(integer as f64),
        Value::Flag(flag) => Ok(flag.into()),
        _ => Err(Fault::Types),
    }
}

pub(super) fn typed<T: Data>(value: &Value) -> Result<T, Fault> {
    value.get().ok_or(Fault::Types)
}

/// Applies `f` to a number, or to each component of a vector.
pub(super) fn each(value: &Value, f: impl Fn(f64) -> f64) -> Outcome {
    match value {
        Value::Vector(vector) => Ok(Value::Vector(vector.iter().map(|&x| f(x)).collect())),
        _ => Ok(Value::Real(f(real(value)?))),
    }
}

/// Applies `f` component by component. A number meets every component of a vector.
pub(super) fn pairwise(a: &Value, b: &Value, f: impl Fn(f64, f64) -> f64) -> Outcome {
    match (a, b) {
        (Value::Vector(a), Value::Vector(b)) if a.len() == b.len() => {
            Ok(Value::Vector(a.iter().zip(b.iter()).map(|(&a, &b)| f(a, b)).collect()))
        }
        (_, Value::Vector(_)) => real(a).and_then(|a| each(b, |b| f(a, b))),
        _ => real(b).and_then(|b| each(a, |a| f(a, b))),
    }
}

/// [`pairwise`], but exact between two integers.
pub(super) fn arithmetic(a: &Value, b: &Value, exact: fn(i64, i64) -> Option<i64>, f: fn(f64, f64) -> f64) -> Outcome {
    match (a, b) {
        (Value::Integer(a), Value::Integer(b)) => exact(*a, *b).map(Value::Integer).ok_or(Fault::Overflow),
        _ => pairwise(a, b, f),
    }
}

/// [`each`], but exact for an integer.
pub(super) fn signed(value: &Value, exact: fn(i64) -> Option<i64>, f: fn(f64) -> f64) -> Outcome {
    match value {
        Value::Integer(integer) => exact(*integer).map(Value::Integer).ok_or(Fault::Overflow),
        _ => each(value, f),
    }
}

pub(super) fn add(arguments: &[Value]) -> Outcome {
    match arguments {
        [a, b] => arithmetic(a, b, i64::checked_add, |a, b| a + b),
        _ => signed(&arguments[0], Some, |x| x),
    }
}

pub(super) fn subtract(arguments: &[Value]) -> Outcome {
    match arguments {
        [a, b] => arithmetic(a, b, i64::checked_sub, |a, b| a - b),
        _ => signed(&arguments[0], i64::checked_neg, |x| -x),
    }
}

pub(super) fn multiply(arguments: &[Value]) -> Outcome {
    match arguments {
        [Value::Rotation(second), Value::Rotation(first)] => Ok(Value::Rotation(*second * *first)),
        [Value::Rotation(rotation), vector] => Ok(rotation.apply(typed(vector)?).to_value()),
        _ => arithmetic(&arguments[0], &arguments[1], i64::checked_mul, |a, b| a * b),
    }
}

pub(super) fn power(arguments: &[Value]) -> Outcome {
    pairwise(&arguments[0], &arguments[1], raise)
}

pub(super) fn raise(x: f64, y: f64) -> f64 {
    if y == 2.0 { x * x } else { libm::pow(x, y) }
}

/// The remainder from 0 up to the divisor's size, so that it wraps angles and times.
pub(super) fn modulo(arguments: &[Value]) -> Outcome {
    arithmetic(&arguments[0], &arguments[1], i64::checked_rem_euclid, f64::rem_euclid)
}

/// Unlike `f64::min`, this lets no NaN vanish.
pub(super) fn lesser(a: f64, b: f64) -> f64 {
    if a < b || a.is_nan() { a } else { b }
}

pub(super) fn greater(a: f64, b: f64) -> f64 {
    if a > b || a.is_nan() { a } else { b }
}

pub(super) fn least(a: &Value, b: &Value) -> Outcome {
    arithmetic(a, b, |a, b| Some(a.min(b)), lesser)
}

pub(super) fn greatest(a: &Value, b: &Value) -> Outcome {
    arithmetic(a, b, |a, b| Some(a.max(b)), greater)
}

pub(super) fn compare(arguments: &[Value], holds: fn(Ordering) -> bool) -> Outcome {
    let order = match arguments {
        [Value::Integer(a), Value::Integer(b)] => Some(a.cmp(b)),
        _ => real(&arguments[0])?.partial_cmp(&real(&arguments[1])?),
    };
    Ok(Value::Flag(order.is_some_and(holds)))
}

pub(super) fn equal(arguments: &[Value]) -> Result<bool, Fault> {
    let (a, b) = (&arguments[0], &arguments[1]);
    if a.is(&b.ty()) { Ok(a == b) } else { Ok(real(a)? == real(b)?) }
}

pub(super) fn choose(arguments: &[Value]) -> Outcome {
    let (a, b) = (&arguments[1], &arguments[2]);
    let first = typed::<bool>(&arguments[0])?;
    if a.is(&b.ty()) {
        return Ok(if first { a } else { b }.clone());
    }
    let (a, b) = (real(a)?, real(b)?);
    Ok(Value::Real(if first { a } else { b }))
}
