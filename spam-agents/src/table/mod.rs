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
mod columns;
mod dates;
mod error;
mod escape;
mod format;
mod heading;
mod layout;
mod lookup;
mod numbers;
mod records;
mod times;

use spam_core::sorting::SharedSort;
use spam_core::{Agent, Declare, Interval, Time, Value};

use crate::keyframes::{Interpolation, Keyframes};
pub use cells::Cells;
use cells::Column;
pub use error::TableError;
pub use escape::escape_formulas;
pub use format::{Origin, TableFormat};
use layout::{Hints, Layout};
pub use lookup::parse_lookup;
pub use numbers::Decimal;
use numbers::Numbers;

/// Gives each column of a table as an actuator of its name, and holds outside its rows.
///
/// A repeated time is a jump, and an empty cell is a missing sample. A header `name [unit]` gives that unit, to the time too.
#[derive(Clone, Debug)]
#[must_use]
pub struct Table {
    series: Vec<Series>,
    span: Interval,
}

#[derive(Clone, Debug)]
struct Series {
    name: String,
    alias: Option<String>,
    cells: Cells,
    keys: Keyframes,
}

impl Table {
    /// Reads a file as people save them. What the `format` does not say is found out, and what is ambiguous is refused.
    pub fn parse(bytes: &[u8], format: &TableFormat) -> Result<Self, TableError> {
        let text = records::decode(bytes);
        // Whoever asks for `x(m)` by all of that takes it for a name.
        let is_name =
            |cell: &str| format.columns.contains_key(cell) || (format.wanted.contains(cell) && !cell.contains(' '));
        let layout = Layout::find(&text, &Hints { time: format.time.as_deref(), is_name: &is_name })?;
        let mut numbers = Numbers::new(format.decimal);
        let times = layout.times(format, &mut numbers)?;
        let columns = layout.columns(format).map_err(|cause| TableError::new(layout.header_line, cause))?;
        if columns.is_empty() {
            return Err(TableError::new(layout.header_line, "no column beside the time has numbers"));
        }
        let mut keys = vec![Vec::<(Time, Value)>::new(); columns.len()];
        for (row, &time) in layout.rows.iter().zip(&times) {
            for (keys, column) in keys.iter_mut().zip(&columns) {
                let is_guessed = || !format.columns.contains_key(&column.heading.name) && column.places.len() == 1;
                let advise =
                    |error: TableError| match is_guessed() && row.get(column.places[0]).contains(char::is_alphabetic) {
                        true => TableError::new(
                            row.line,
                            format_args!("{error}, and for notes say `columns: {{{:?}: Text}}`", column.heading.name),
                        ),
                        false => error,
                    };
                let Some(value) = column.read(row, &mut numbers).map_err(advise)? else { continue };
                if keys.first().is_some_and(|(_, first)| first.ty() != value.ty()) {
                    return Err(TableError::new(
                        row.line,
                        format_args!("`{}` has another length here than above", column.heading.name),
                    ));
                }
                keys.push((time, value));
            }
        }
        numbers.finish(layout.separator)?;
        let series = |(Column { heading, cells, .. }, keys): (Column, Vec<_>)| {
            if keys.is_empty() {
                return Err(TableError::new(
                    layout.header_line,
                    format_args!("the column `{}` has no values", heading.name),
                ));
            }
            let keys = Keyframes::new(keys).unit(heading.unit.unwrap_or_default());
            Ok(Series {
                name: heading.name,
                alias: heading.alias,
                cells,
                keys: if cells.is_continuous() { keys } else { keys.curve(Interpolation::Step) },
            })
        };
        let series = columns.into_iter().zip(keys).map(series).collect::<Result<_, _>>()?;
        Ok(Self { series, span: Interval::new(times[0], times[times.len() - 1]) })
    }

    /// The names of a file's columns, but for the time, notes and empty ones.
    pub fn headings(bytes: &[u8]) -> Result<Vec<String>, TableError> {
        Self::headings_among(bytes, |_| false)
    }

    /// The same, where a heading for which `is_name` holds is all name although it ends like one with a unit, and is never left out.
    pub fn headings_among(bytes: &[u8], is_name: impl Fn(&str) -> bool) -> Result<Vec<String>, TableError> {
        let text = records::decode(bytes);
        let layout = Layout::find(&text, &Hints { time: None, is_name: &is_name })?;
        let mut places = Vec::from_iter(layout.places().map_err(|cause| TableError::new(layout.header_line, cause))?);
        places.retain(|&(name, place)| {
            is_name(name) || name.ends_with(']') || layout.guess(place).is_some_and(|cells| cells != Cells::Text)
        });
        places.shared_sort_by_key(|&(_, place)| place);
        Ok(places.into_iter().map(|(name, _)| name.into()).collect())
    }

    /// Each column's name, its unit or else an empty text, and its samples.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &str, &[(Time, Value)])> {
        self.series.iter().map(|series| {
            let (keys, unit) = series.keys.keys_and_unit();
            (series.name.as_str(), unit, keys)
        })
    }

    /// From its first row to its last.
    pub fn span(&self) -> Interval {
        self.span
    }

    /// Chooses the curve between rows, in place of straight lines. Discrete columns step all the same.
    pub fn curve(self, curve: Interpolation) -> Self {
        self.map_keys(|keys, cells| if cells.is_continuous() { keys.curve(curve) } else { keys })
    }

    /// Starts again from the first row at the time of the last, for ever.
    pub fn repeat(self) -> Self {
        let span = self.span;
        self.map_keys(|keys, _| keys.held_throughout(span).repeat())
    }

    fn map_keys(self, change: impl Fn(Keyframes, Cells) -> Keyframes) -> Self {
        Self {
            series: self.series.into_iter().map(|it| Series { keys: change(it.keys, it.cells), ..it }).collect(),
            ..self
        }
    }
}

impl Agent for Table {
    fn declare(&self, d: &mut Declare<Self>) {
        d.stateless();
        for Series { name, alias, cells, keys } in &self.series {
            let Some(terms) = keys.declare_curve(name, d) else { continue };
            let terms = alias.iter().fold(terms, |terms, alias| terms.formerly(alias));
            if *cells == Cells::Unsigned {
                terms.unsigned();
            }
        }
    }
}
