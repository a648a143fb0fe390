//! What a column holds.

use serde::Deserialize;
use spam_core::{Data, Matrix, Rotation, Value};

use super::TableError;
use super::heading::Heading;
use super::numbers::{Numbers, is_gap};
use super::records::{Cell, Record};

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
    /// Text, less the spaces around it unless those are in quotes.
    Text,
    /// Numbers with spaces between them, or else one each in the columns `NAME[0]`, `NAME[1]` and so on.
    Vector,
    /// Such a vector that holds until the next row.
    DiscreteVector,
    /// A quaternion, in the columns `NAME.w`, `NAME.x`, `NAME.y` and `NAME.z`.
    Rotation,
    /// Numbers in the columns `NAME[0][0]`, `NAME[0][1]` and so on.
    Matrix,
}

/// One actuator's share of a row.
pub(super) struct Column {
    pub(super) heading: Heading,
    pub(super) cells: Cells,
    pub(super) places: Vec<usize>,
    /// If it is a matrix, how many columns that has.
    pub(super) width: usize,
}

impl Cells {
    pub(super) fn is_continuous(self) -> bool {
        matches!(self, Self::Real | Self::Vector | Self::Rotation | Self::Matrix)
    }
}

pub(super) fn flag(cell: &str) -> Option<bool> {
    [("true", true), ("false", false)].into_iter().find(|(word, _)| cell.eq_ignore_ascii_case(word)).map(|it| it.1)
}

impl Column {
    /// None for a missing sample.
    pub(super) fn read(&self, row: &Record<'_>, numbers: &mut Numbers) -> Result<Option<Value>, TableError> {
        let (cells, cell, line) = (self.places.iter().map(|&place| row.get(place)), row.get(self.places[0]), row.line);
        let unfit = |what| {
            TableError::new(line, format_args!("`{cell:.60}` in the column `{}` is not {what}", self.heading.name))
        };
        // Tools write whole numbers with a zero fraction too.
        let whole = || {
            cell.split_once(['.', ','])
                .filter(|(_, fraction)| matches!(*fraction, "" | "0" | "00"))
                .map_or(cell, |it| it.0)
        };
        let mut reals = || {
            cells
                .clone()
                .flat_map(str::split_whitespace)
                .map(|number| numbers.real(number, line))
                .collect::<Result<Vec<_>, _>>()
        };
        Ok(Some(match self.cells {
            Cells::Text => return Ok(text(&row.cells[self.places[0]])),
            _ if cells.clone().all(is_gap) => return Ok(None),
            Cells::Vector | Cells::DiscreteVector => reals()?.to_value(),
            Cells::Matrix => {
                Matrix::new(self.width, reals()?).ok_or_else(|| unfit("part of a whole matrix"))?.to_value()
            }
            Cells::Rotation => {
                let rotation = reals()?.try_into().ok().map(|wxyz| Rotation::from_wxyz(wxyz).to_value());
                rotation.filter(Value::is_finite).ok_or_else(|| unfit("part of a quaternion"))?
            }
            Cells::Real | Cells::Discrete => Value::Real(numbers.real(cell, line)?),
            Cells::Integer => Value::Integer(whole().parse().map_err(|_| unfit("an integer"))?),
            Cells::Unsigned => Value::Integer(whole().parse::<u64>().map_err(|_| unfit("an unsigned integer"))? as i64),
            Cells::Flag => Value::Flag(
                flag(cell).or(matches!(whole(), "0" | "1").then(|| whole() == "1")).ok_or_else(|| unfit("a flag"))?,
            ),
        }))
    }
}

/// Without the apostrophes that keep a spreadsheet from running it as a formula.
fn text(cell: &Cell<'_>) -> Option<Value> {
    (cell.is_quoted || !cell.text.is_empty()).then(|| Value::Text(super::escape::unescape_formulas(&cell.text).into()))
}
