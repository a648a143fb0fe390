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

/// Between thousands, beside the point or the comma.
pub(super) const GROUP_SEPARATORS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

pub(super) fn looks_numeric(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit()) && cell.chars().all(|c| c.is_ascii_digit() || "+-−.,eE".contains(c))
}

/// Whether a cell stands for a missing sample.
pub(super) fn is_gap(cell: &str) -> bool {
    ["", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

pub(super) struct Numbers {
    decimal: Option<Decimal>,
    /// Whether the sign that is not `decimal` is known to separate thousands.
    has_groups: bool,
    /// The first number with a decimal sign, while every such sign so far could also separate thousands, as in `1.250`.
    ambiguous: Option<(u64, String)>,
}

impl Numbers {
    pub(super) fn new(decimal: Option<Decimal>) -> Self {
        Self { decimal, has_groups: decimal.is_some(), ambiguous: None }
    }

    pub(super) fn real(&mut self, cell: &str, line: u64) -> Result<f64, TableError> {
        let real = self.digits(cell, line)?.parse().ok().filter(|real: &f64| real.is_finite());
        real.ok_or_else(|| not_a_number(cell, line))
    }

    /// It is read by its digits, so that a row lies exactly where it says.
    pub(super) fn time(&mut self, cell: &str, unit: &str, line: u64) -> Result<Time, TableError> {
        format!("{} {unit}", self.digits(cell, line)?).parse().map_err(|_| not_a_number(cell, line))
    }

    /// The number with a point and a plain minus.
    fn digits<'c>(&mut self, cell: &'c str, line: u64) -> Result<Cow<'c, str>, TableError> {
        if let Some(plain) = self.ungrouped(cell) {
            let digits = self.digits(&plain, line)?.into_owned();
            (self.has_groups, self.ambiguous) = (true, None);
            return Ok(digits.into());
        }
        let sign = match (cell.contains('.'), cell.contains(',')) {
            (true, false) if looks_numeric(cell) => Some(Decimal::Point),
            (false, true) if looks_numeric(cell) => Some(Decimal::Comma),
            (false, false) if looks_numeric(cell) => None,
            _ => return Err(not_a_number(cell, line)),
        };
        if sign.is_some_and(|sign| self.decimal.is_some_and(|decimal| decimal != sign)) {
            let cause =
                "does not have the decimal sign of the other numbers; if one sign separates thousands, say `decimal`";
            return Err(TableError::new(line, format_args!("`{cell}` {cause}")));
        }
        if let Some((whole, fraction)) = cell.trim_start_matches(['-', '−', '+']).split_once([',', '.']) {
            let could_be_thousands = fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
            self.ambiguous = if self.decimal.is_none() { Some((line, cell.into())) } else { self.ambiguous.take() }
                .filter(|_| could_be_thousands);
        }
        self.decimal = self.decimal.or(sign);
        Ok(if cell.contains([',', '−']) { cell.replace(',', ".").replace('−', "-").into() } else { cell.into() })
    }

    /// A number like `1,234.5` or `1 234` without the separators between its thousands, if it has any that leave no doubt.
    fn ungrouped(&self, cell: &str) -> Option<String> {
        let unsigned = cell.trim_start_matches(['-', '−', '+']);
        let (head, rest) = unsigned.split_at(unsigned.find(|it: char| !it.is_ascii_digit())?);
        let separator = rest.chars().next().filter(|_| (1..=3).contains(&head.len()) && !head.starts_with('0'))?;
        let is_other = |decimal, sign| rest.contains(sign) || (self.has_groups && self.decimal == Some(decimal));
        let separates = match separator {
            ',' => is_other(Decimal::Point, '.'),
            '.' => is_other(Decimal::Comma, ','),
            _ => GROUP_SEPARATORS.contains(&separator),
        };
        let whole = rest.split(|it| it != separator && ".,".contains(it)).next().filter(|_| separates)?;
        let is_group = |group: &str| group.len() == 3 && group.bytes().all(|it| it.is_ascii_digit());
        let fits = whole.split(separator).skip(1).all(is_group) && !rest[whole.len()..].contains(separator);
        fits.then(|| cell.replace(separator, ""))
    }

    /// Refuses a file whose signs are ambiguous. With semicolons between cells a comma is decimal, and otherwise a
    /// point is. The other sign, as in `1,234`, could as well separate thousands.
    pub(super) fn finish(self, separator: u8) -> Result<(), TableError> {
        let usual = if separator == b';' { Decimal::Comma } else { Decimal::Point };
        let Some(((line, cell), sign)) = self.ambiguous.zip(self.decimal.filter(|&sign| sign != usual)) else {
            return Ok(());
        };
        let whole = cell.replace([',', '.'], "");
        let (fraction, other) =
            (cell.replace(',', "."), if sign == Decimal::Point { Decimal::Comma } else { Decimal::Point });
        let remedy = format!("say `decimal: {other:?}` for the first, or `decimal: {sign:?}` for the second");
        Err(TableError::new(line, format_args!("`{cell}` could mean {whole} or {fraction}; {remedy}")))
    }
}

fn not_a_number(cell: &str, line: u64) -> TableError {
    TableError::new(
        line,
        format_args!("`{cell:.60}` is not a finite number; a missing sample is an empty cell or `NaN`"),
    )
}
