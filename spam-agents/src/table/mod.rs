//! Measured or prepared series, from CSV.
//!
//! [`Table::parse`] finds out most of a file's form. A [`TableFormat`] says the rest: what [`Cells`] a column has if
//! they are not reals, and the [`Decimal`] sign where the file leaves a doubt.
//!
//! ```
//! use spam_agents::table::{Cells, Table, TableFormat};
//!
//! let format = TableFormat::default().column("open", Cells::Flag);
//! let table = Table::parse(b"Time [ms];level [m];open\n0;0,5;true\n250;1,5;false\n", &format)?;
//! # Ok::<(), spam_agents::table::TableError>(())
//! ```

mod cells;
mod error;
mod format;
mod layout;
mod numbers;

use spam_core::{Agent, Declare, Terms, Time, Value};

use crate::keyframes::{Interpolation, Keyframes};
pub use cells::Cells;
pub use error::TableError;
pub use format::TableFormat;
use layout::Layout;
pub use numbers::Decimal;
use numbers::Numbers;

/// Gives each column of a table as an actuator of its name, and holds outside its rows.
///
/// The first column is the time. A repeated time is a jump, and an empty cell is a missing sample.
/// A header `name [unit]` gives that unit, to the time too.
#[derive(Clone, Debug)]
#[must_use]
pub struct Table {
    columns: Vec<(String, Keyframes, Cells)>,
}

impl Table {
    /// Reads a file as people save them. The encoding, the separator and the header's line are
    /// found out, and so is the decimal sign unless the `format` has it. What is ambiguous is refused.
    pub fn parse(bytes: &[u8], format: &TableFormat) -> Result<Self, TableError> {
        let text = layout::decode(bytes);
        let layout = Layout::find(&text, &|cell| format.columns.contains_key(cell))?;
        let (time, headings) = layout.headings.split_first().expect("a header has two cells or more");
        let columns =
            cells::columns(headings, &format.columns).map_err(|cause| TableError::new(layout.header_line, cause))?;
        let mut numbers = Numbers::new(format.decimal, time.unit.as_deref(), layout.header_line)?;
        let (mut keys, mut last) = (vec![Vec::new(); columns.len()], None);
        for row in layout.rows(&text) {
            let (line, cells) = row?;
            let time = numbers.time(&cells[0], line)?;
            if let Some(last) = last.replace(time).filter(|&last: &Time| time < last) {
                return Err(TableError::new(line, format_args!("time runs backwards, from {last} to {time}")));
            }
            for (keys, column) in keys.iter_mut().zip(&columns) {
                let Some(value) = column.read(&cells, &mut numbers, line)? else { continue };
                if keys.first().is_some_and(|(_, first): &(Time, Value)| first.ty() != value.ty()) {
                    return Err(TableError::new(
                        line,
                        format_args!("`{}` has another length here than above", column.name),
                    ));
                }
                keys.push((time, value));
            }
        }
        numbers.finish(layout.separator)?;
        if let Some((column, _)) = columns.iter().zip(&keys).find(|(_, keys)| keys.is_empty()) {
            return Err(TableError::new(
                layout.header_line,
                format_args!("the column `{}` has no values", column.name),
            ));
        }
        let column = |(column, keys): (cells::Column, Vec<(Time, Value)>)| {
            let keys = Keyframes::new(keys).unit(column.unit);
            (
                column.name,
                if column.cells.is_continuous() { keys } else { keys.curve(Interpolation::Step) },
                column.cells,
            )
        };
        Ok(Self { columns: columns.into_iter().zip(keys).map(column).collect() })
    }

    /// The names of a file's columns, but for the time.
    pub fn headings(bytes: &[u8]) -> Result<Vec<String>, TableError> {
        Self::headings_among(bytes, |_| false)
    }

    /// The same, where a heading for which `is_name` holds is all name, although it ends like one with a unit.
    pub fn headings_among(bytes: &[u8], is_name: impl Fn(&str) -> bool) -> Result<Vec<String>, TableError> {
        Ok(Layout::find(&layout::decode(bytes), &is_name)?
            .headings
            .into_iter()
            .skip(1)
            .map(|heading| heading.name)
            .collect())
    }

    /// Chooses the curve between rows, in place of straight lines. Discrete columns step all the same.
    pub fn curve(self, curve: Interpolation) -> Self {
        let bend = |(name, keys, cells): (_, Keyframes, Cells)| {
            (name, if cells.is_continuous() { keys.curve(curve) } else { keys }, cells)
        };
        Self { columns: self.columns.into_iter().map(bend).collect() }
    }
}

impl Agent for Table {
    fn declare(&self, d: &mut Declare<Self>) {
        d.stateless();
        for (name, keys, cells) in &self.columns {
            keys.declare_curve(name, d).filter(|_| *cells == Cells::Unsigned).map(Terms::unsigned);
        }
    }
}
