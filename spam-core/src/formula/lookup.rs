//! Functions that are given by their values on a grid.

use super::matrices::Branching;
use crate::error::AgentError;
use crate::tape::{Binary, Expr, Expressions};

const MOST_VALUES: usize = 100_000;

/// A function of one or two reals. It is linear in each between the points of its grid, and holds outside them.
///
/// Formulas call it by the name that it has among their [`Constants`](super::Constants).
#[derive(Clone, Debug, PartialEq)]
pub struct LookupTable {
    /// Each rises.
    axes: Vec<Vec<f64>>,
    /// The last axis changes fastest.
    values: Vec<f64>,
}

impl LookupTable {
    /// Each of the one or two `axes` must rise or fall throughout. With two, the `values` have a row for each point of the first.
    pub fn new(mut axes: Vec<Vec<f64>>, mut values: Vec<f64>) -> Result<Self, AgentError> {
        let wanted = axes.iter().map(Vec::len).fold(1, usize::saturating_mul);
        let fault = match () {
            () if !(1..=2).contains(&axes.len()) => "a look-up table has one axis or two".into(),
            () if !(1..=MOST_VALUES).contains(&wanted) => format!("a look-up table has from 1 to {MOST_VALUES} values"),
            () if values.len() != wanted => format!("its grid has {wanted} points, but it has {} values", values.len()),
            () if !axes.iter().flatten().chain(&values).all(|it| it.is_finite()) => "its numbers must be finite".into(),
            () => String::new(),
        };
        if !fault.is_empty() {
            return Err(AgentError::new(fault));
        }
        let mut span = wanted;
        for axis in &mut axes {
            let (falls, stride) = (axis[0] > axis[axis.len() - 1], span / axis.len());
            if let Some([before, after]) = axis.windows(2).find(|it| it[0] == it[1] || (it[0] > it[1]) != falls) {
                return Err(AgentError::new(format_args!(
                    "its grid must rise or fall throughout, but has {after} after {before}"
                )));
            }
            if falls {
                axis.reverse();
                values.chunks_mut(span).for_each(<[f64]>::reverse);
                values.chunks_mut(stride).for_each(<[f64]>::reverse);
            }
            span = stride;
        }
        Ok(Self { axes, values })
    }

    /// How many arguments it takes.
    pub fn dimensions(&self) -> usize {
        self.axes.len()
    }

    pub(super) fn at(&self, arguments: &[f64]) -> f64 {
        interpolate(&self.axes, &self.values, arguments)
    }

    /// The cell is found by a binary search of switches, so a solver watches only a few of them at a time.
    pub(super) fn lower(&self, graph: &mut Expressions, arguments: &[Expr]) -> Expr {
        lower(graph, &self.axes, &self.values, arguments)
    }
}

fn interpolate(axes: &[Vec<f64>], values: &[f64], arguments: &[f64]) -> f64 {
    let (Some((axis, inner)), Some((&x, others))) = (axes.split_first(), arguments.split_first()) else {
        return values[0];
    };
    let at = |index: usize| {
        interpolate(inner, &values[index * (values.len() / axis.len())..][..values.len() / axis.len()], others)
    };
    match axis.partition_point(|&point| point <= x) {
        _ if x.is_nan() => x,
        0 => at(0),
        next if next == axis.len() => at(next - 1),
        next => {
            let low = at(next - 1);
            low + (x - axis[next - 1]) / (axis[next] - axis[next - 1]) * (at(next) - low)
        }
    }
}

fn lower(graph: &mut Expressions, axes: &[Vec<f64>], values: &[f64], arguments: &[Expr]) -> Expr {
    let (Some((axis, inner)), Some((&x, others))) = (axes.split_first(), arguments.split_first()) else {
        return graph.real(values[0]);
    };
    let at: Vec<_> = values.chunks(values.len() / axis.len()).map(|row| lower(graph, inner, row, others)).collect();
    let mut pieces = vec![at[0]];
    for (points, ends) in axis.windows(2).zip(at.windows(2)) {
        let [start, length] = [points[0], points[1] - points[0]].map(|it| graph.real(it));
        let [way, rise] = [(x, start), (ends[1], ends[0])].map(|(to, from)| graph.binary(Binary::Subtract, to, from));
        let fraction = graph.binary(Binary::Divide, way, length);
        let change = graph.binary(Binary::Multiply, fraction, rise);
        pieces.push(graph.binary(Binary::Add, ends[0], change));
    }
    pieces.push(at[at.len() - 1]);
    search(graph, x, axis, &pieces)
}

/// The `pieces` lie before, between and after the `points`.
fn search(graph: &mut Expressions, x: Expr, points: &[f64], pieces: &[Expr]) -> Expr {
    let middle = points.len() / 2;
    let Some(point) = points.get(middle).map(|&point| graph.real(point)) else { return pieces[0] };
    let below = search(graph, x, &points[..middle], &pieces[..=middle]);
    let above = search(graph, x, &points[middle + 1..], &pieces[middle + 1..]);
    graph.if_below([x, point], below, above)
}
