//! Sparse linear systems, factorised by `rsparse`.

use rsparse::data::{Numeric, Sprs, Symb};

use crate::sorting::SharedSort;

/// The diagonal is the pivot unless another entry of its column is over ten times as large.
const PIVOT_THRESHOLD: f64 = 0.1;
/// Below this size, no order of the columns saves work.
const LEAST_ORDERED: usize = 4;

/// Where a square matrix has entries, column by column. The diagonal is always among them.
#[derive(Clone)]
pub(crate) struct Pattern {
    starts: Vec<usize>,
    rows: Vec<usize>,
    /// By column: the index of its entry on the diagonal.
    diagonal: Vec<usize>,
    /// An order of the columns that keeps the factors sparse.
    order: Vec<usize>,
}

/// A matrix as the product of two triangular ones.
#[derive(Default)]
pub(crate) struct Factors<T> {
    /// By row: where it went.
    places: Vec<usize>,
    /// The entries off the diagonals, in the order in which a solution needs them.
    lower: Vec<Entry<T>>,
    /// Each is divided by the pivot of its column.
    upper: Vec<Entry<T>>,
    inverse_pivots: Vec<T>,
    permuted: Vec<T>,
}

#[derive(Clone, Copy)]
struct Entry<T> {
    row: u32,
    column: u32,
    value: T,
}

impl Pattern {
    /// From pairs of a row and a column, in any order.
    pub(crate) fn new(size: usize, entries: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut entries: Vec<_> = entries.map(|(row, column)| (column, row)).chain((0..size).zip(0..)).collect();
        entries.shared_sort();
        entries.dedup();
        let starts = (0..=size).map(|column| entries.partition_point(|entry| entry.0 < column)).collect();
        let rows = entries.into_iter().map(|(_, row)| row).collect();
        let mut this = Self { starts, rows, diagonal: Vec::new(), order: (0..size).collect() };
        this.diagonal = (0..size).filter_map(|index| this.find(index, index)).collect();
        if size >= LEAST_ORDERED {
            let order = rsparse::sqr(&this.matrix(vec![1.0; this.len()]), 0, false).q.unwrap_or_default();
            this.order.iter_mut().zip(order).for_each(|(own, column)| *own = column as usize);
        }
        this
    }

    pub(crate) fn size(&self) -> usize {
        self.diagonal.len()
    }

    /// How many entries it has.
    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// The index of an entry.
    pub(crate) fn find(&self, row: usize, column: usize) -> Option<usize> {
        let start = self.starts[column];
        self.rows[start..self.starts[column + 1]].binary_search(&row).ok().map(|offset| start + offset)
    }

    /// The index and the row of each entry of a column.
    pub(crate) fn column(&self, column: usize) -> impl Iterator<Item = (usize, usize)> {
        (self.starts[column]..self.starts[column + 1]).map(|index| (index, self.rows[index]))
    }

    fn matrix<T: Numeric<T>>(&self, values: Vec<T>) -> Sprs<T> {
        let starts = self.starts.iter().map(|&start| start as isize).collect();
        Sprs { nzmax: self.len(), m: self.size(), n: self.size(), p: starts, i: self.rows.clone(), x: values }
    }
}

impl<T: Numeric<T> + From<f64>> Factors<T> {
    /// Factorises `D − A`, where `A` has these `values` and `D` has this `diagonal`. Returns whether that is regular.
    pub(crate) fn factorise(&mut self, pattern: &Pattern, values: &[f64], diagonal: impl Fn(usize) -> T) -> bool {
        self.lower.clear();
        self.upper.clear();
        self.inverse_pivots.clear();
        self.places.clear();
        if let &[only] = values {
            let pivot = diagonal(0) - only.into();
            self.places.push(0);
            self.inverse_pivots.push(T::one() / pivot);
            return pivot != T::zero();
        }
        let mut matrix = pattern.matrix(values.iter().map(|&value| T::from(-value)).collect());
        pattern.diagonal.iter().enumerate().for_each(|(column, &index)| matrix.x[index] += diagonal(column));
        let (order, room) = (pattern.order.iter().map(|&column| column as isize), pattern.len() + pattern.size());
        let mut symbolic = Symb { q: Some(order.collect()), lnz: room, unz: room, ..Symb::new() };
        let Ok(factors) = rsparse::lu(&matrix, &mut symbolic, PIVOT_THRESHOLD.into()) else { return false };

        let (lower, upper) = (&factors.l, &factors.u);
        let entries = |of: &Sprs<T>, column: usize| of.p[column] as usize..of.p[column + 1] as usize;
        let entry = |row: usize, column: usize, value| Entry { row: row as u32, column: column as u32, value };
        for column in 0..pattern.size() {
            self.lower.extend(entries(lower, column).skip(1).map(|at| entry(lower.i[at], column, lower.x[at])));
            self.inverse_pivots.push(T::one() / upper.x[entries(upper, column).end - 1]);
        }
        for (column, &inverse) in self.inverse_pivots.iter().enumerate().rev() {
            let above = entries(upper, column).rev().skip(1);
            self.upper.extend(above.map(|at| entry(upper.i[at], column, upper.x[at] * inverse)));
        }
        self.places.extend(factors.pinv.into_iter().flatten().map(|place| place as usize));
        true
    }

    /// Replaces a right-hand side with its solution.
    #[inline]
    pub(crate) fn solve(&mut self, pattern: &Pattern, values: &mut [T]) {
        self.permuted.resize(values.len(), T::zero());
        let permuted = &mut self.permuted[..];
        self.places.iter().zip(&*values).for_each(|(&place, &value)| permuted[place] = value);
        for entries in [&self.lower, &self.upper] {
            for &Entry { row, column, value } in entries {
                let known = permuted[column as usize];
                permuted[row as usize] -= value * known;
            }
        }
        for ((&column, &value), &inverse) in pattern.order.iter().zip(&*permuted).zip(&self.inverse_pivots) {
            values[column] = value * inverse;
        }
    }
}
