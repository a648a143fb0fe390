//! What a file cannot say of itself.

use std::collections::BTreeMap;

use super::cells::Cells;
use super::numbers::Decimal;

/// How a [`Table`](super::Table) is read. By default all its columns hold reals, and its decimal sign is found out.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableFormat {
    pub(super) decimal: Option<Decimal>,
    pub(super) columns: BTreeMap<String, Cells>,
}

impl TableFormat {
    /// Says which sign its numbers have, for a file that leaves a doubt.
    pub fn decimal(self, decimal: Decimal) -> Self {
        Self { decimal: Some(decimal), ..self }
    }

    /// Says what a column holds.
    pub fn column(mut self, name: impl Into<String>, cells: Cells) -> Self {
        self.columns.insert(name.into(), cells);
        self
    }
}
