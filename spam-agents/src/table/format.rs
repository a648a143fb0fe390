//! What a file cannot say of itself.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::cells::Cells;
use super::numbers::Decimal;

/// How a [`Table`](super::Table) is read. By default all of this is found out.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableFormat {
    pub(super) decimal: Option<Decimal>,
    pub(super) columns: BTreeMap<String, Cells>,
    pub(super) wanted: BTreeSet<String>,
    pub(super) time: Option<String>,
    pub(super) time_unit: Option<String>,
    pub(super) dates: Option<String>,
    pub(super) origin: Option<Origin>,
}

/// What a table's numbers of time count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Origin {
    /// They are the run's times as they stand.
    Zero,
    /// The first row is at time zero.
    First,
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

    /// Says that an actuator of this name will be read. It may then be a column of notes, or a vector or a rotation in several columns.
    pub fn want(mut self, name: impl Into<String>) -> Self {
        self.wanted.insert(name.into());
        self
    }

    /// Names the column of the times.
    pub fn time(self, heading: impl Into<String>) -> Self {
        Self { time: Some(heading.into()), ..self }
    }

    /// Says which unit the times are in, like `ms`.
    pub fn time_unit(self, unit: impl Into<String>) -> Self {
        Self { time_unit: Some(unit.into()), ..self }
    }

    /// Says that the times are dates or clock times in this format of `strftime`, like `%d/%m/%Y %H:%M`.
    pub fn dates(self, format: impl Into<String>) -> Self {
        Self { dates: Some(format.into()), ..self }
    }

    /// By default, Unix times count from the first row, and other numbers from zero.
    pub fn origin(self, origin: Origin) -> Self {
        Self { origin: Some(origin), ..self }
    }
}
