//! Matrices of reals.

use std::sync::Arc;

/// At least one row and one column of reals.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    columns: usize,
    entries: Arc<[f64]>,
}

impl Matrix {
    /// From its `entries`, row by row. `None` unless those fill one or more rows of so many `columns`.
    pub fn new(columns: usize, entries: impl IntoIterator<Item = f64>) -> Option<Self> {
        let entries: Arc<[f64]> = entries.into_iter().collect();
        (!entries.is_empty() && entries.len().is_multiple_of(columns)).then_some(Self { columns, entries })
    }

    /// `None` unless the `rows` are of one length.
    pub fn from_rows<'a>(rows: impl Iterator<Item = &'a [f64]> + Clone) -> Option<Self> {
        let columns = rows.clone().next()?.len();
        Self::new(columns, rows.clone().flatten().copied()).filter(|_| rows.into_iter().all(|row| row.len() == columns))
    }

    /// How many rows it has, and how many columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.entries.len() / self.columns, self.columns)
    }

    /// Its rows, from the top.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        self.entries.chunks(self.columns)
    }

    /// Row by row.
    pub fn entries(&self) -> &[f64] {
        &self.entries
    }

    pub(super) fn entries_mut(&mut self) -> &mut [f64] {
        Arc::make_mut(&mut self.entries)
    }
}
