//! Text in a form that no spreadsheet runs.

use std::borrow::Cow;

/// What starts a formula in a spreadsheet, in East Asian ones too.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// A spreadsheet that splits at semicolons or tabs sees no quotes after a comma, so to it a line break ends a cell too.
const CELL_ENDS: [char; 4] = [';', '\t', '\r', '\n'];

fn is_formula(cell: &str) -> bool {
    cell.trim_start_matches([' ', '\'', '"']).starts_with(FORMULA_SIGNS)
}

/// Puts an apostrophe before each formula, wherever a cell may be taken to start. A [`Table`](super::Table) takes it off again.
pub fn escape_formulas(text: &str) -> Cow<'_, str> {
    let cells = || text.split_inclusive(CELL_ENDS);
    if !cells().any(is_formula) {
        return text.into();
    }
    cells().flat_map(|cell| [if is_formula(cell) { "'" } else { "" }, cell]).collect()
}

pub(super) fn unescape_formulas(text: &str) -> String {
    text.split_inclusive(CELL_ENDS)
        .map(|cell| cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell))
        .collect()
}
