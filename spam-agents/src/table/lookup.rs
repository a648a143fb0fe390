//! A look-up table from a file.

use std::collections::BTreeMap;

use spam_core::LookupTable;
use spam_core::sorting::CollectOrdered;

use super::TableError;
use super::heading::{Heading, bare_unit};
use super::numbers::{Decimal, Numbers, looks_numeric};
use super::records::{Record, SEPARATORS, decode, records};
use crate::blocks::lookup_inputs;

/// Past this, the file has more values than any look-up table.
const MOST_ROWS: usize = 101_000;

/// Reads two columns, the input and the output. Or else a grid, with the first input down its left side and the second along its top.
///
/// It gives the units that the headings have too, by the names of [the block's](crate::blocks::lookup) actuators.
pub fn parse_lookup(
    bytes: &[u8],
    decimal: Option<Decimal>,
) -> Result<(LookupTable, BTreeMap<String, String>), TableError> {
    let text = decode(bytes);
    let is_row = |record: &Record<'_>| record.width() >= 2 && record.texts().all(looks_numeric);
    // A separator fits if the last line is a row under it. Commas come last, since they may be decimal.
    let split = |separator| {
        records(&text, separator)
            .filter(|it| !it.as_ref().is_ok_and(Record::is_comment))
            .take(MOST_ROWS)
            .collect::<Result<Vec<_>, _>>()
    };
    let tried = SEPARATORS[1..4].iter().chain(b", ").filter_map(|&separator| Some((separator, split(separator).ok()?)));
    let found = tried.filter_map(|(separator, all)| Some((separator, all.iter().position(is_row)?, all))).next();
    let (separator, first, all) = found.ok_or_else(|| {
        TableError::new(1, "no rows were found; a look-up table has two columns of numbers, or a grid")
    })?;
    let (width, mut numbers) = (all[first].width(), Numbers::new(decimal));
    let mut read = |row: &Record<'_>, skipped: usize| match row.width() {
        own if own == width => {
            row.texts().skip(skipped).map(|cell| numbers.real(cell, row.line)).collect::<Result<Vec<_>, _>>()
        }
        own => Err(TableError::new(row.line, format_args!("this row has {own} cells, and the first has {width}"))),
    };
    let above: Vec<_> = all[..first].iter().rev().take_while(|row| row.width() == width).collect();
    let top = match above.first() {
        _ if width == 2 => None,
        Some(top) if top.texts().skip(1).all(looks_numeric) => Some(read(top, 1)?),
        _ => {
            return Err(TableError::new(
                all[first].line,
                "with more than two columns it is a grid, whose first row has no number in its corner, and then the second input's values",
            ));
        }
    };
    let rows: Vec<_> = all[first..].iter().map(|row| read(row, 0)).collect::<Result<_, _>>()?;
    numbers.finish(separator)?;
    let axes = [rows.iter().map(|row| row[0]).collect()].into_iter().chain(top).collect();
    let table = LookupTable::new(axes, rows.iter().flat_map(|row| &row[1..]).copied().collect())
        .map_err(|cause| TableError::new(all[first].line, cause))?;

    let unit = |place: usize| match above[..] {
        [units, _, ..]
            if units.texts().all(|it| bare_unit(it).is_none_or(|it| spam_core::BaseUnits::of(&it).is_some())) =>
        {
            bare_unit(units.get(place))
        }
        [header, ..] => Heading::of(header.get(place)).unit,
        [] => None,
    };
    let names = lookup_inputs(&table).iter().chain(&["y"]).enumerate().take_while(|_| width == 2);
    let units = names.filter_map(|(place, &name)| Some((name.into(), unit(place)?))).collect_ordered();
    Ok((table, units))
}
