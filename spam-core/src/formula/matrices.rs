//! Linear algebra in formulas. It is written once, for values and for a tape's expressions.

use super::operators::{Fault, MOST_ENTRIES, MOST_ROWS, real};
use crate::tape::{Algebra, Binary, OnReals, Unary, width};
use crate::value::{Type, Value};

/// A row takes over as the pivot if its entry's square is this many times as large. With 1, equal entries would trade places by rounding.
const PIVOT_THRESHOLD: f64 = 4.0;

pub(super) trait Branching: Algebra {
    /// `then` where the first of the two is below the second. Both branches must lead to one result where they are equal.
    fn if_below(&mut self, compared: [Self::Number; 2], then: Self::Number, otherwise: Self::Number) -> Self::Number;
}

impl Branching for OnReals {
    fn if_below(&mut self, [x, y]: [f64; 2], then: f64, otherwise: f64) -> f64 {
        if x < y { then } else { otherwise }
    }
}

/// A real, a vector or a matrix, with its components.
pub(super) type Operand<N> = (Type, Vec<N>);

/// Applies the function of this `name`.
pub(super) fn on_values(name: &str, arguments: &[Value]) -> Result<Value, Fault> {
    if is_too_large(name, &arguments.iter().map(Value::ty).collect::<Vec<_>>()) {
        return Err(Fault::Size);
    }
    let operand = |value: &Value| match value {
        Value::Vector(_) | Value::Matrix(_) => Some((value.ty(), value.components().to_vec())),
        _ => Some((Type::Real, vec![real(value).ok()?])),
    };
    let operands: Vec<_> = arguments.iter().map(operand).collect::<Option<_>>().ok_or(Fault::Types)?;
    let (ty, components) = apply(&mut OnReals, name, &operands).ok_or(Fault::Types)?;
    let mut result = ty.sample();
    result.components_mut().copy_from_slice(&components);
    Ok(result)
}

fn is_too_large(name: &str, types: &[Type]) -> bool {
    use Type::{Matrix, Vector};
    let exceeds = |rows: usize, columns: usize| rows.saturating_mul(columns) > MOST_ENTRIES;
    let is_costly = |sizes: [u32; 3]| sizes.map(f64::from).iter().product::<f64>() > MOST_ROWS.pow(3) as f64;
    match (name, types) {
        ("[…]", &[Vector(columns), ..]) => exceeds(types.len(), columns),
        ("outer", &[Vector(rows), Vector(columns)]) => exceeds(rows, columns),
        ("diag", &[Vector(size)]) => exceeds(size, size),
        ("*", &[Matrix(rows, inner), Matrix(_, columns)]) => {
            exceeds(rows as usize, columns as usize) || is_costly([rows, inner, columns])
        }
        ("det" | "inverse", &[Matrix(rows, _)]) | ("solve", &[Matrix(rows, _), Vector(_)]) => is_costly([rows; 3]),
        ("solve", &[Matrix(rows, _), Matrix(_, sides)]) => is_costly([rows, rows, sides.max(rows)]),
        _ => false,
    }
}

pub(super) fn apply<A: Branching>(
    on: &mut A,
    name: &str,
    arguments: &[Operand<A::Number>],
) -> Option<Operand<A::Number>> {
    use Type::{Matrix, Real, Vector};
    let zero = on.constant(0.0);
    let by_entry =
        |ty: &Type, entry: &mut dyn FnMut(usize) -> A::Number| (ty.clone(), (0..width(ty)).map(entry).collect());
    Some(match (name, arguments) {
        ("[…]", [(first @ Vector(columns), _), ..]) if arguments.iter().all(|row| row.0 == *first) => {
            (matrix(arguments.len(), *columns)?, arguments.iter().flat_map(|row| row.1.iter().copied()).collect())
        }
        ("+", [own @ (Matrix(..), _)]) => own.clone(),
        ("-", [(ty @ Matrix(..), a)]) => by_entry(ty, &mut |i| on.unary(Unary::Negate, a[i])),
        ("+" | "-", [(ty @ Matrix(..), a), (other, b)]) if ty == other => {
            by_entry(ty, &mut |i| on.binary(if name == "+" { Binary::Add } else { Binary::Subtract }, a[i], b[i]))
        }
        ("*", [(ty @ Matrix(..), a), (Real, factor)] | [(Real, factor), (ty @ Matrix(..), a)]) => {
            by_entry(ty, &mut |i| on.binary(Binary::Multiply, a[i], factor[0]))
        }
        ("/", [(ty @ Matrix(..), a), (Real, divisor)]) => {
            by_entry(ty, &mut |i| on.binary(Binary::Divide, a[i], divisor[0]))
        }
        ("*", [(left, a), (right, b)]) => {
            let (ty, inner) = match (left, right) {
                (&Matrix(rows, inner), &Matrix(other, columns)) if inner == other => {
                    (matrix(rows as usize, columns as usize)?, inner)
                }
                (&Matrix(length, inner), &Vector(other)) | (&Vector(other), &Matrix(inner, length))
                    if inner as usize == other =>
                {
                    (Vector(length as usize), inner)
                }
                _ => return None,
            };
            (ty, product(on, a, b, inner as usize))
        }
        ("outer", [(Vector(rows), a), (Vector(columns), b)]) => (matrix(*rows, *columns)?, product(on, a, b, 1)),
        ("diag", [(Vector(size), diagonal)]) => {
            by_entry(&matrix(*size, *size)?, &mut |i| if i / size == i % size { diagonal[i % size] } else { zero })
        }
        ("transpose", &[(Matrix(rows, columns), ref a)]) => {
            by_entry(&Matrix(columns, rows), &mut |i| a[i % rows as usize * columns as usize + i / rows as usize])
        }
        (_, [(ty @ Matrix(rows, columns), a), rest @ ..]) if rows == columns => {
            let size = *rows as usize;
            match (name, rest) {
                ("trace", []) => {
                    (Real, vec![a.iter().step_by(size + 1).fold(zero, |sum, &it| on.binary(Binary::Add, sum, it))])
                }
                ("det", []) => (Real, vec![Elimination::new(on, size, a, &[]).determinant(on)]),
                ("inverse", []) => {
                    let identity: Vec<_> =
                        (0..size * size).map(|i| on.constant((i / size == i % size).into())).collect();
                    (ty.clone(), Elimination::new(on, size, a, &identity).solution(on))
                }
                ("solve", [(right, b)]) if *right == Vector(size) || matches!(right, Matrix(own, _) if own == rows) => {
                    (right.clone(), Elimination::new(on, size, a, b).solution(on))
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn matrix(rows: usize, columns: usize) -> Option<Type> {
    (rows > 0 && columns > 0).then_some(Type::Matrix(rows as u32, columns as u32))
}

/// `a` has `inner` columns, and `b` as many rows.
fn product<A: Algebra>(on: &mut A, a: &[A::Number], b: &[A::Number], inner: usize) -> Vec<A::Number> {
    let (columns, mut entries) = (b.len() / inner, Vec::new());
    for (row, column) in a.chunks(inner).flat_map(|row| (0..columns).map(move |column| (row, column))) {
        entries.push(row.iter().zip(b[column..].iter().step_by(columns)).fold(on.constant(0.0), |sum, (&x, &y)| {
            let term = on.binary(Binary::Multiply, x, y);
            on.binary(Binary::Add, sum, term)
        }));
    }
    entries
}

/// A square matrix with its right-hand sides beside it, made triangular by Gauss's method.
struct Elimination<N> {
    rows: Vec<Vec<N>>,
}

impl<N: Copy> Elimination<N> {
    fn new<A: Branching<Number = N>>(on: &mut A, size: usize, matrix: &[N], sides: &[N]) -> Self {
        let count = sides.len() / size;
        let row = |index: usize| [&matrix[index * size..][..size], &sides[index * count..][..count]].concat();
        let mut rows: Vec<_> = (0..size).map(row).collect();
        let [threshold, least, one] = [PIVOT_THRESHOLD, f64::MIN_POSITIVE, 1.0].map(|it| on.constant(it));
        for pivot in 0..size {
            let (done, below) = rows.split_at_mut(pivot + 1);
            let top = &mut done[pivot][pivot..];
            for row in below.iter_mut().map(|row| &mut row[pivot..]) {
                let [own, other] = [top[0], row[0]].map(|it| on.unary(Unary::Square, it));
                let compared = [on.binary(Binary::Multiply, threshold, own), other];
                // One of the two rows is negated, which keeps the determinant.
                for (upper, lower) in top.iter_mut().zip(row) {
                    let negated = on.unary(Unary::Negate, *upper);
                    (*upper, *lower) = (on.if_below(compared, *lower, *upper), on.if_below(compared, negated, *lower));
                }
            }
            // Under a pivot of zero there is nothing to eliminate.
            let square = on.unary(Unary::Square, top[0]);
            let divisor = on.if_below([square, least], one, top[0]);
            for row in below.iter_mut().map(|row| &mut row[pivot..]) {
                let factor = on.binary(Binary::Divide, row[0], divisor);
                for (&upper, lower) in top.iter().zip(row).skip(1) {
                    let term = on.binary(Binary::Multiply, factor, upper);
                    *lower = on.binary(Binary::Subtract, *lower, term);
                }
            }
        }
        Self { rows }
    }

    fn determinant<A: Algebra<Number = N>>(self, on: &mut A) -> N {
        let diagonal = self.rows.iter().enumerate().map(|(index, row)| row[index]);
        diagonal.fold(on.constant(1.0), |product, entry| on.binary(Binary::Multiply, product, entry))
    }

    /// Row by row.
    fn solution<A: Algebra<Number = N>>(self, on: &mut A) -> Vec<N> {
        let Self { mut rows } = self;
        let size = rows.len();
        for index in (0..size).rev() {
            for side in size..rows[index].len() {
                let rest = (index + 1..size).fold(rows[index][side], |rest, known| {
                    let term = on.binary(Binary::Multiply, rows[index][known], rows[known][side]);
                    on.binary(Binary::Subtract, rest, term)
                });
                rows[index][side] = on.binary(Binary::Divide, rest, rows[index][index]);
            }
        }
        rows.iter().flat_map(|row| &row[size..]).copied().collect()
    }
}
