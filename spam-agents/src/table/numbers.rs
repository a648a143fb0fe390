//! Numbers with a decimal point or a decimal comma, but never both in one file.

use std::borrow::Cow;

use serde::Deserialize;
use spam_core::Time;

use super::TableError;

/// The sign between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Decimal {
    /// `1.5`
    Point,
    /// `1,5`
    Comma,
}

pub(super) fn looks_numeric(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit()) && cell.chars().all(|c| c.is_ascii_digit() || "+-−.,eE".contains(c))
}

pub(super) struct Numbers<'a> {
    decimal: Option<Decimal>,
    time_unit: &'a str,
    /// The first number with a decimal sign, while every such sign so far could also separate thousands, as in `1.250`.
    ambiguous: Option<(u64, String)>,
}

impl<'a> Numbers<'a> {
    pub(super) fn new(
        decimal: Option<Decimal>,
        time_unit: Option<&'a str>,
        header_line: u64,
    ) -> Result<Self, TableError> {
        let time_unit = time_unit.filter(|&unit| unit != "sec").unwrap_or("s");
        if !time_unit.starts_with(char::is_alphabetic) || format!("1 {time_unit}").parse::<Time>().is_err() {
            return Err(TableError::new(
                header_line,
                format_args!("`{time_unit}` is no unit of time; those are ps, ns, us, ms, s, min, h and d"),
            ));
        }
        Ok(Self { decimal, time_unit, ambiguous: None })
    }

    pub(super) fn real(&mut self, cell: &str, line: u64) -> Result<f64, TableError> {
        let real = self.digits(cell, line)?.parse().ok().filter(|real: &f64| real.is_finite());
        real.ok_or_else(|| not_a_number(cell, line))
    }

    /// It is read by its digits, so that a row lies exactly where it says.
    pub(super) fn time(&mut self, cell: &str, line: u64) -> Result<Time, TableError> {
        if cell.is_empty() {
            return Err(TableError::new(line, "this row has no time"));
        }
        format!("{} {}", self.digits(cell, line)?, self.time_unit).parse().map_err(|_| not_a_number(cell, line))
    }

    /// The number with a point and a plain minus.
    fn digits<'c>(&mut self, cell: &'c str, line: u64) -> Result<Cow<'c, str>, TableError> {
        let sign = match (cell.contains('.'), cell.contains(',')) {
            _ if !looks_numeric(cell) => return Err(not_a_number(cell, line)),
            (true, true) => {
                return Err(TableError::new(
                    line,
                    format_args!("`{cell}` has a separator between thousands; save the numbers without"),
                ));
            }
            (true, false) => Some(Decimal::Point),
            (false, true) => Some(Decimal::Comma),
            (false, false) => None,
        };
        if sign.is_some_and(|sign| self.decimal.is_some_and(|decimal| decimal != sign)) {
            return Err(TableError::new(
                line,
                format_args!("`{cell}` does not have the decimal sign of the other numbers"),
            ));
        }
        if let Some((whole, fraction)) = cell.trim_start_matches(['-', '−', '+']).split_once([',', '.']) {
            let could_be_thousands = fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
            self.ambiguous = if self.decimal.is_none() { Some((line, cell.into())) } else { self.ambiguous.take() }
                .filter(|_| could_be_thousands);
        }
        self.decimal = self.decimal.or(sign);
        Ok(if cell.contains([',', '−']) { cell.replace(',', ".").replace('−', "-").into() } else { cell.into() })
    }

    /// Refuses a file whose signs are ambiguous. With semicolons between cells a comma is decimal, and otherwise a
    /// point is. The other sign, as in `1,234`, could as well separate thousands.
    pub(super) fn finish(self, separator: u8) -> Result<(), TableError> {
        let usual = if separator == b';' { Decimal::Comma } else { Decimal::Point };
        let Some(((line, cell), sign)) = self.ambiguous.zip(self.decimal.filter(|&sign| sign != usual)) else {
            return Ok(());
        };
        let cause = format!("the sign in `{cell}` may be decimal or stand between thousands; if it is decimal, say");
        Err(TableError::new(line, format_args!("{cause} `decimal: {sign:?}`")))
    }
}

fn not_a_number(cell: &str, line: u64) -> TableError {
    TableError::new(
        line,
        format_args!(
            "`{}` is no finite number; a missing sample is an empty cell",
            cell.chars().take(60).collect::<String>()
        ),
    )
}
