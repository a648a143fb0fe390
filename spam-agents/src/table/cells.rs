//! What a column holds.

use std::collections::BTreeMap;

use csv::StringRecord;
use serde::Deserialize;
use spam_core::names::suggest;
use spam_core::{Data, Value};

use super::TableError;
use super::layout::Heading;
use super::numbers::Numbers;

/// What the cells of a [`Table`](super::Table)'s column are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Cells {
    /// Numbers on a curve.
    #[default]
    Real,
    /// Numbers that hold until the next row, as those of all the kinds below do but `Vector`.
    Discrete,
    /// Whole numbers, with every digit kept.
    Integer,
    /// Likewise, from 0 to 2⁶⁴ − 1.
    Unsigned,
    /// `true` or `false`, in any case, or `1` or `0`.
    Flag,
    /// Text, less the spaces around it.
    Text,
    /// Numbers with spaces between them, or else one each in the columns `NAME[0]`, `NAME[1]` and so on.
    Vector,
    /// Such a vector that holds until the next row.
    DiscreteVector,
}

/// One actuator's share of a row.
pub(super) struct Column {
    pub(super) name: String,
    pub(super) unit: String,
    pub(super) cells: Cells,
    places: Vec<usize>,
}

impl Cells {
    pub(super) fn is_continuous(self) -> bool {
        matches!(self, Self::Real | Self::Vector)
    }
}

/// Of the `headings` that come after the time.
pub(super) fn columns(headings: &[Heading], kinds: &BTreeMap<String, Cells>) -> Result<Vec<Column>, String> {
    let column = |name: &str, cells, places: Vec<usize>| Column {
        name: name.into(),
        unit: headings[places[0] - 1].unit.clone().unwrap_or_default(),
        cells,
        places,
    };
    let mut free: BTreeMap<_, _> = headings.iter().map(|heading| heading.name.as_str()).zip(1..).collect();
    let mut columns = Vec::new();
    for (name, &cells) in kinds {
        let places: Vec<_> = match free.remove(name.as_str()) {
            None if matches!(cells, Cells::Vector | Cells::DiscreteVector) => {
                (0..).map_while(|index| free.remove(format!("{name}[{index}]").as_str())).collect()
            }
            place => place.into_iter().collect(),
        };
        if places.is_empty() {
            let help = suggest(name, headings.iter().map(|heading| heading.name.as_str()));
            return Err(format!("there is no column `{name}`; {}", help.unwrap_or_default()));
        }
        columns.push(column(name, cells, places));
    }
    columns.extend(free.into_iter().map(|(name, place)| column(name, Cells::Real, vec![place])));
    columns.sort_by_key(|column| column.places[0]);
    Ok(columns)
}

impl Column {
    /// None for a missing sample.
    pub(super) fn read(
        &self,
        row: &StringRecord,
        numbers: &mut Numbers<'_>,
        line: u64,
    ) -> Result<Option<Value>, TableError> {
        let (cells, cell) = (self.places.iter().map(|&place| &row[place]), &row[self.places[0]]);
        let unfit =
            |what| TableError::new(line, format_args!("`{cell:.60}` in the column `{}` is no {what}", self.name));
        // Tools write whole numbers with a zero fraction too.
        let whole = cell
            .split_once(['.', ','])
            .filter(|(_, fraction)| matches!(*fraction, "" | "0" | "00"))
            .map_or(cell, |it| it.0);
        Ok(Some(match self.cells {
            _ if cells.clone().all(str::is_empty) => return Ok(None),
            Cells::Real | Cells::Discrete => Value::Real(numbers.real(cell, line)?),
            Cells::Integer => Value::Integer(whole.parse().map_err(|_| unfit("integer"))?),
            Cells::Unsigned => Value::Integer(whole.parse::<u64>().map_err(|_| unfit("unsigned integer"))? as i64),
            Cells::Flag => match whole.to_lowercase().as_str() {
                word @ ("true" | "1" | "false" | "0") => Value::Flag(matches!(word, "true" | "1")),
                _ => return Err(unfit("flag")),
            },
            Cells::Text => Value::Text(cell.into()),
            Cells::Vector | Cells::DiscreteVector => {
                let reals = cells.flat_map(str::split_whitespace).map(|number| numbers.real(number, line));
                reals.collect::<Result<Vec<_>, _>>()?.to_value()
            }
        }))
    }
}
