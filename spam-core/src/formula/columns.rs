//! Evaluating one formula of reals for many sets of inputs, an operation at a time. Each result has the bits of a single evaluation.

use super::reals::{Operand, Operator, Real, Reals, STACK};

/// Rows per chunk, few enough to stay in the L1 cache.
const CHUNK: usize = 256;

/// The inputs of all rows.
#[derive(Clone, Copy)]
pub(crate) struct Columns<'a> {
    /// By variable, and then by row.
    pub(crate) variables: &'a [Vec<f64>],
    /// `t` and `dt`.
    pub(crate) time: f64,
    pub(crate) length: f64,
}

enum Column<'a> {
    Same(f64),
    Each(&'a [f64]),
}

impl Reals {
    /// `stack` is working space.
    pub(super) fn run_columns(&self, columns: Columns<'_>, results: &mut [f64], stack: &mut Vec<f64>) {
        stack.resize(STACK * CHUNK, 0.0);
        for (top, first) in results.chunks_mut(CHUNK).zip((0..).step_by(CHUNK)) {
            let (rows, mut depth) = (top.len(), 0);
            let level = |depth: usize| depth * CHUNK..depth * CHUNK + rows;
            let column = |operand| match operand {
                Operand::Constant(real) => Column::Same(real),
                Operand::Variable(index) => Column::Each(&columns.variables[index][first..first + rows]),
                Operand::Time => Column::Same(columns.time),
                Operand::Length => Column::Same(columns.length),
            };
            for op in &self.code {
                match *op {
                    Real::Push(operand) => {
                        if depth > 0 {
                            stack[level(depth)].copy_from_slice(top);
                        }
                        depth += 1;
                        combine(top, column(operand), |_, value| value);
                    }
                    Real::Unary(function) => top.iter_mut().for_each(|value| *value = function(*value)),
                    Real::With(operator, right) => apply::<false>(operator, top, column(right)),
                    Real::Binary(operator) => {
                        depth -= 1;
                        apply::<true>(operator, top, Column::Each(&stack[level(depth)]));
                    }
                    Real::Choose => {
                        depth -= 2;
                        let choices = stack[level(depth)].iter().zip(&stack[level(depth + 1)]);
                        for (otherwise, (&condition, &then)) in top.iter_mut().zip(choices) {
                            *otherwise = if condition == 1.0 { then } else { *otherwise };
                        }
                    }
                }
            }
        }
    }
}

/// `top` is the left operand, unless they are `SWAPPED`. Each operator has a loop of its own, which can be vectorised.
fn apply<const SWAPPED: bool>(operator: Operator, top: &mut [f64], other: Column<'_>) {
    fn ordered<const SWAPPED: bool>(function: impl Fn(f64, f64) -> f64) -> impl Fn(f64, f64) -> f64 {
        move |top, other| if SWAPPED { function(other, top) } else { function(top, other) }
    }
    match operator {
        Operator::Add => combine(top, other, ordered::<SWAPPED>(|a, b| a + b)),
        Operator::Subtract => combine(top, other, ordered::<SWAPPED>(|a, b| a - b)),
        Operator::Multiply => combine(top, other, ordered::<SWAPPED>(|a, b| a * b)),
        Operator::Divide => combine(top, other, ordered::<SWAPPED>(|a, b| a / b)),
        Operator::Other(function) => combine(top, other, ordered::<SWAPPED>(function)),
    }
}

#[inline(always)]
fn combine(top: &mut [f64], other: Column<'_>, function: impl Fn(f64, f64) -> f64) {
    match other {
        Column::Same(other) => top.iter_mut().for_each(|top| *top = function(*top, other)),
        Column::Each(others) => top.iter_mut().zip(others).for_each(|(top, &other)| *top = function(*top, other)),
    }
}
