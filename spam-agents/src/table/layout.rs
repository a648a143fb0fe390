//! Finding a table in a file: its encoding, its separator and its header.

use std::collections::HashSet;

use csv::{ReaderBuilder, StringRecord};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::TableError;
use super::numbers::looks_numeric;

/// How many records may come before the first row.
const PREAMBLE: usize = 200;

const MAX_COLUMNS: usize = 100_000;
const MAX_CELLS: usize = 20_000_000;

/// Text that is not Unicode is taken for what a spreadsheet on Windows writes.
pub(super) fn decode(bytes: &[u8]) -> String {
    let unmarked = match bytes {
        [_, 0, ..] => UTF_16LE,
        [0, _, ..] => UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    };
    let (text, ..) = unmarked.decode(bytes);
    text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}').replace("\r\n", "\n").replace('\r', "\n")
}

pub(super) struct Heading {
    pub(super) name: String,
    pub(super) unit: Option<String>,
}

pub(super) struct Layout {
    pub(super) separator: u8,
    pub(super) header_line: u64,
    pub(super) headings: Vec<Heading>,
    first_row_line: u64,
}

type Row = Result<(u64, StringRecord), TableError>;

/// The records that are not empty, each with its line.
fn records(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader =
        ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let tidy = move |record: StringRecord| {
        // The reader gives the place at which the record before ended.
        let (line, byte) = record.position().map_or((1, 0), |at| (at.line(), at.byte() as usize));
        let line = line + text.as_bytes()[byte..].iter().take_while(|&&byte| byte == b'\n').count() as u64;
        // A quote after a space is no quote to the reader.
        let cells = record
            .iter()
            .map(str::trim)
            .map(|cell| cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell));
        (line, cells.filter(|cell| separator != b' ' || !cell.is_empty()).collect::<StringRecord>())
    };
    let read = reader.into_records().map(move |record| {
        record.map(tidy).map_err(|error| TableError::new(error.position().map_or(1, |at| at.line()), &error))
    });
    read.filter(|row| !row.as_ref().is_ok_and(|(_, cells)| cells.iter().all(str::is_empty)))
}

/// The number of cells, without empty ones at the end.
fn width(cells: &StringRecord) -> usize {
    cells.len() - cells.iter().rev().take_while(|cell| cell.is_empty()).count()
}

fn is_unit_of_time(word: &str) -> bool {
    "ps ns us µs ms msec millis s sec seconds min minutes h hours d days".split(' ').any(|unit| unit == word)
}

/// `#N/A` is a spreadsheet's missing value, and no comment.
fn is_comment(cell: &str) -> bool {
    cell == "#" || cell.starts_with("# ")
}

impl Heading {
    fn of(cell: &str) -> Self {
        let with_unit = cell.strip_suffix(']').and_then(|cell| cell.rsplit_once('['));
        // `x[1]` and `x[1,2]` are names.
        match with_unit.filter(|(name, unit)| {
            name.ends_with(char::is_whitespace) || unit.contains(|c: char| !c.is_ascii_digit() && c != ',' && c != ' ')
        }) {
            Some((name, unit)) => {
                Self { name: name.trim().into(), unit: Some(unit.trim().into()).filter(|unit| unit != "-") }
            }
            None => Self { name: cell.into(), unit: None },
        }
    }

    fn is_time(&self) -> bool {
        matches!(self.name.trim_start_matches(['#', ' ']).to_lowercase().as_str(), "time" | "t")
    }

    /// A name like `Time (ms)` or `t_h`, as its first word and the rest.
    fn words(&self) -> (String, String) {
        let name = self.name.trim_start_matches(['#', ' ']).to_lowercase();
        let (first, rest) = name.split_once([' ', '_', '(', '/']).unwrap_or((&name, ""));
        (first.into(), rest.trim_matches([' ', '(', ')', '/']).into())
    }

    /// Whether it is surely a time. `t` may also be a temperature.
    fn spells_time(&self) -> bool {
        let (first, rest) = self.words();
        first == "time" && (rest.is_empty() || is_unit_of_time(&rest))
    }

    /// Such a unit would be passed over, and the times be wrong by its factor.
    fn has_loose_unit(&self) -> bool {
        let last = self.name.rsplit([' ', '_']).next().filter(|&last| last != self.name).map(str::to_lowercase);
        self.name.contains(['(', '/']) || last.is_some_and(|last| is_unit_of_time(&last) && !last.starts_with('s'))
    }
}

impl Layout {
    /// Takes the separator under which the header has two cells or more, and the first row has numbers to match.
    pub(super) fn find(text: &str, is_name: &dyn Fn(&str) -> bool) -> Result<Self, TableError> {
        let mut tried: Vec<_> = [b',', b';', b'\t', b'|', b' ']
            .into_iter()
            .filter_map(|separator| Self::with(text, separator, is_name))
            .collect();
        let fits = |layout: &Self| {
            layout.rows(text).next().is_some_and(|row| {
                row.is_ok_and(|(_, cells)| cells.iter().all(|cell| cell.is_empty() || looks_numeric(cell)))
            })
        };
        match tried.iter().position(|layout| layout.as_ref().is_ok_and(fits)) {
            Some(best) => tried.swap_remove(best),
            None => tried.into_iter().next().unwrap_or_else(|| {
                Err(TableError::new(1, "no header was found with rows under it; a table starts like `time,u`"))
            }),
        }
    }

    /// `None` if this separator shows no header.
    fn with(text: &str, separator: u8, is_name: &dyn Fn(&str) -> bool) -> Option<Result<Self, TableError>> {
        let top: Vec<_> = records(text, separator).take(PREAMBLE).map_while(Result::ok).collect();
        let is_header = |cells: &StringRecord| width(cells) >= 2 && !looks_numeric(&cells[0]);
        let named = top.iter().position(|(_, cells)| is_header(cells) && Heading::of(&cells[0]).is_time());
        let index = named.or_else(|| {
            (1..top.len())
                .find(|&index| looks_numeric(&top[index].1[0]) && is_header(&top[index - 1].1))
                .map(|index| index - 1)
        })?;
        let (header_line, header) = &top[index];
        let refuse = |cause: String| Some(Err(TableError::new(*header_line, cause)));
        if width(header) > MAX_COLUMNS {
            return refuse(format!("a table can have {MAX_COLUMNS} columns at most"));
        }
        if text.bytes().filter(|&byte| byte == b'\n').count().saturating_mul(width(header)) > MAX_CELLS {
            return refuse(format!("a table can have {MAX_CELLS} cells at most"));
        }
        if named.is_none() && index > 0 && width(&top[index - 1].1) == width(header) {
            return refuse(
                "both this line and the one before could be the header; call the first column `time`".into(),
            );
        }
        let heading = |cell| if is_name(cell) { Heading { name: cell.into(), unit: None } } else { Heading::of(cell) };
        let headings: Vec<_> = header.iter().take(width(header)).map(heading).collect();
        let mut seen = HashSet::new();
        for (number, heading) in (1..).zip(&headings) {
            match heading.name.as_str() {
                "" => return refuse(format!("column {number} has no name")),
                name if !seen.insert(name) => return refuse(format!("two columns are called `{name}`")),
                name if name.contains('"') => return refuse(format!("the quotes in `{name}` do not close")),
                name if (named.is_none() && heading.is_time())
                    || (heading.spells_time() && !headings[0].spells_time()) =>
                {
                    return refuse(format!("`{name}` must be the first column"));
                }
                _ => {}
            }
        }
        if headings[0].has_loose_unit() {
            return refuse(format!("the unit in `{}` is not understood; write it like `time [ms]`", headings[0].name));
        }
        if top.len() == index + 1 {
            return refuse("there are no rows under the header".into());
        }
        Some(Ok(Self { separator, header_line: *header_line, headings, first_row_line: top[index + 1].0 }))
    }

    /// The rows, without comments. Each has a cell for each heading.
    pub(super) fn rows(&self, text: &str) -> impl Iterator<Item = Row> {
        let is_row =
            |row: &Row| !row.as_ref().is_ok_and(|(line, cells)| *line < self.first_row_line || is_comment(&cells[0]));
        records(text, self.separator).filter(is_row).map(|row| {
            let ((line, cells), wanted) = (row?, self.headings.len());
            if width(&cells) <= wanted && wanted <= cells.len() {
                return Ok((line, cells));
            }
            let hint = if width(&cells) > wanted && self.separator == b',' {
                "; with decimal commas, cells need quotes or another separator"
            } else {
                ""
            };
            Err(TableError::new(
                line,
                format_args!("this row has {} cells, and the header has {wanted}{hint}", width(&cells)),
            ))
        })
    }
}
