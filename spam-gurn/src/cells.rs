//! Writing the cells of a row of CSV.

use std::borrow::Cow;

use csv::ByteRecord;
use spam_core::{Cell, Value};

/// What starts a formula in a spreadsheet, in East Asian ones too.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// A spreadsheet that splits at semicolons or tabs sees no quotes after a comma, so to it a line break ends a cell too.
const CELL_ENDS: [char; 4] = [';', '\t', '\r', '\n'];

pub(crate) fn push_real(row: &mut ByteRecord, real: f64) {
    let mut buffer = zmij::Buffer::new();
    let digits = buffer.format_finite(real);
    row.push_field(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
}

pub(crate) fn push_text(row: &mut ByteRecord, text: &str) {
    row.push_field(escape_formulas(text).as_bytes());
}

pub(crate) fn push_cell(row: &mut ByteRecord, cell: Cell<'_>) {
    match cell {
        Cell::Real(real) => push_real(row, real),
        Cell::Whole(whole) => row.push_field(itoa::Buffer::new().format(whole).as_bytes()),
        Cell::Other(Value::Text(text)) => push_text(row, text),
        Cell::Other(value) => push_text(row, &value.to_string()),
    }
}

/// The text in a form that no spreadsheet runs.
/// An apostrophe goes before each formula, wherever a cell may be taken to start.
fn escape_formulas(text: &str) -> Cow<'_, str> {
    let is_formula = |cell: &str| cell.trim_start_matches([' ', '\'', '"']).starts_with(FORMULA_SIGNS);
    let cells = || text.split_inclusive(CELL_ENDS);
    if !cells().any(is_formula) {
        return text.into();
    }
    cells().flat_map(|cell| [if is_formula(cell) { "'" } else { "" }, cell]).collect()
}
