//! Values of any type as scalar expressions.
//!
//! A real or a flag is one part, and a vector, a matrix or a rotation has one for each component. Any other value is *boxed*: it lies
//! in a list beside the registers, and its one part is its index there.

use smallvec::SmallVec;

use super::expressions::{Callee, Expr, Expressions, Leaf, Op};
use super::functions::{Binary, Logic, Unary};
use super::switch::Switch;
use crate::value::{Rotation, Type, Value};

#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    pub(crate) ty: Type,
    pub(crate) parts: SmallVec<[Expr; 4]>,
}

pub(crate) fn width(ty: &Type) -> usize {
    match ty {
        Type::Vector(length) => *length,
        &Type::Matrix(rows, columns) => rows as usize * columns as usize,
        Type::Rotation => 4,
        _ => 1,
    }
}

pub(crate) fn is_boxed(ty: &Type) -> bool {
    !ty.is_of_reals() && *ty != Type::Flag
}

/// The value with these `parts`.
#[inline]
pub(crate) fn pack(ty: &Type, mut parts: impl Iterator<Item = f64>, boxed: &[Value]) -> Value {
    let mut next = || parts.next().unwrap_or(f64::NAN);
    match ty {
        Type::Real => Value::Real(next()),
        Type::Flag => Value::Flag(next() == 1.0),
        Type::Vector(length) => Value::Vector((0..*length).map(|_| next()).collect()),
        Type::Matrix(..) => {
            let mut matrix = ty.sample();
            matrix.components_mut().fill_with(next);
            matrix
        }
        Type::Rotation => Value::Rotation(Rotation::from_wxyz([(); 4].map(|()| next()))),
        _ => boxed.get(next() as usize).filter(|value| value.is(ty)).cloned().unwrap_or_else(|| ty.sample()),
    }
}

/// Writes a value to its `parts`. That of a boxed value must hold its index already.
#[inline]
pub(crate) fn unpack(value: &Value, parts: &mut [f64], boxed: &mut [Value]) {
    match value {
        Value::Real(real) => parts[0] = *real,
        Value::Flag(flag) => parts[0] = (*flag).into(),
        Value::Vector(_) | Value::Matrix(_) | Value::Rotation(_) => parts.copy_from_slice(value.components()),
        _ => boxed[parts[0] as usize].clone_from(value),
    }
}

impl Symbol {
    pub(crate) fn scalar(ty: Type, expr: Expr) -> Self {
        Self { ty, parts: [expr][..].into() }
    }
}

impl Expressions {
    /// Adds room for a boxed value, and gives its index.
    pub(crate) fn add_box(&mut self, value: Value) -> usize {
        self.boxed.push(value);
        self.boxed.len() - 1
    }

    pub(crate) fn boxed_values(&self) -> &[Value] {
        &self.boxed
    }

    /// What code has given. A flag gets a switch, so that it stays frozen during a step.
    pub(crate) fn frozen(&mut self, result: Symbol) -> Symbol {
        if result.ty != Type::Flag {
            return result;
        }
        let (half, real) = (self.real(0.5), self.unary(Unary::Real, result.parts[0]));
        Symbol::scalar(Type::Flag, self.compare(Switch::Sign, Logic::Less, half, real))
    }

    pub(crate) fn value(&mut self, value: &Value) -> Symbol {
        match value {
            Value::Flag(flag) => Symbol::scalar(Type::Flag, self.flag(*flag)),
            _ if is_boxed(&value.ty()) => {
                let index = self.add_box(value.clone()) as f64;
                Symbol::scalar(value.ty(), self.push(Op::Constant(index.to_bits()), &[], true))
            }
            _ => Symbol { ty: value.ty(), parts: value.components().iter().map(|&real| self.real(real)).collect() },
        }
    }

    /// A symbol that is [bound](Self::bind_symbol) later. With a `guess`, a cycle can be torn here.
    pub(crate) fn link_symbol(&mut self, ty: &Type, guess: Option<&Value>) -> Symbol {
        let mut guesses: SmallVec<[f64; 4]> = smallvec::smallvec![0.0; width(ty)];
        if let Some(guess) = guess {
            guesses[0] = if is_boxed(ty) { self.add_box(guess.clone()) as f64 } else { 0.0 };
            unpack(guess, &mut guesses, &mut self.boxed);
        }
        let parts = guesses.into_iter().map(|part| self.link(guess.map(|_| part), !ty.is_of_reals()));
        Symbol { ty: ty.clone(), parts: parts.collect() }
    }

    pub(crate) fn bind_symbol(&mut self, link: &Symbol, value: &Symbol) {
        link.parts.iter().zip(&value.parts).for_each(|(&link, &value)| self.bind(link, value));
    }

    pub(crate) fn select_symbol(&mut self, condition: Expr, then: &Symbol, otherwise: &Symbol) -> Symbol {
        let parts = then.parts.iter().zip(&otherwise.parts).map(|(&a, &b)| self.select(condition, a, b));
        Symbol { ty: then.ty.clone(), parts: parts.collect() }
    }

    /// How the quaternion `q` changes at the angular velocity ω, which is about the fixed axes: ½ ω q.
    pub(crate) fn quaternion_rate(&mut self, q: &[Expr], omega: &[Expr]) -> [Expr; 4] {
        // For each component, the part of `q` that each part of ω multiplies, with its sign.
        const TERMS: [[(usize, f64); 3]; 4] = [
            [(1, -0.5), (2, -0.5), (3, -0.5)],
            [(0, 0.5), (3, 0.5), (2, -0.5)],
            [(3, -0.5), (0, 0.5), (1, 0.5)],
            [(2, 0.5), (1, -0.5), (0, 0.5)],
        ];
        TERMS.map(|terms| {
            let zero = self.real(0.0);
            terms.into_iter().zip(omega).fold(zero, |sum, ((part, factor), &speed)| {
                let (factor, product) = (self.real(factor), self.binary(Binary::Multiply, speed, q[part]));
                let term = self.binary(Binary::Multiply, factor, product);
                self.binary(Binary::Add, sum, term)
            })
        })
    }

    /// Calls code on these parts of its inputs. Unless it `reads_time`, it is given zero for that.
    pub(crate) fn call(&mut self, callee: Callee, reads_time: bool, parts: impl Iterator<Item = Expr>) -> Vec<Symbol> {
        let time = if reads_time { self.leaf(Leaf::Time, false) } else { self.real(0.0) };
        let args: Vec<_> = [time].into_iter().chain(parts).collect();
        let (call, mut numbers) = (self.push(Op::Call(self.callees.len() as u32), &args, false), 0..);
        let mut result = |ty: &Type| {
            let parts =
                numbers.by_ref().take(width(ty)).map(|part| self.push(Op::Result(part), &[call], !ty.is_of_reals()));
            Symbol { ty: ty.clone(), parts: parts.collect() }
        };
        let results = callee.outputs.iter().map(&mut result).collect();
        self.callees.push(callee);
        results
    }
}
