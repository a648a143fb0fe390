//! Finding a table in a file: its separator, its header, and its column of times.

use std::collections::HashMap;

use super::TableError;
use super::dates::{duration, looks_like_date};
use super::heading::{Heading, Likelihood, bare_unit, unit_of_time};
use super::numbers::{is_gap, looks_numeric};
use super::records::{Record, SEPARATORS, records};

/// How many records may come before the first row.
const PREAMBLE: usize = 200;
const MAX_COLUMNS: usize = 100_000;
const MAX_CELLS: usize = 20_000_000;

pub(super) struct Layout<'a> {
    pub(super) separator: u8,
    pub(super) header_line: u64,
    pub(super) headings: Vec<Heading>,
    /// The place of the time among the headings.
    pub(super) time: usize,
    /// Without comments. Each has a cell for each heading.
    pub(super) rows: Vec<Record<'a>>,
}

/// What the reader has been told of the headings.
pub(super) struct Hints<'a> {
    pub(super) time: Option<&'a str>,
    /// Whether a heading is all name, although it ends like one with a unit.
    pub(super) is_name: &'a dyn Fn(&str) -> bool,
}

/// One record, taken for the header.
struct Candidate {
    separator: u8,
    line: u64,
    /// The line of the units under the header, or else the header's own.
    last_line: u64,
    headings: Vec<Heading>,
    time: usize,
    is_time_named: bool,
    fit: Fit,
    /// Whether the record before it could be the header too.
    has_rival: bool,
}

/// How well the row under a header fits that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    None,
    /// It is as long, and has a time.
    Times,
    Numbers,
}

/// On what grounds a column would be the time. The last are the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TimeEvidence {
    None,
    /// It is the first, but may only number the rows.
    Counter,
    PossibleName,
    First,
    Dates,
    LikelyName,
    Measured,
    CertainName,
}

impl TimeEvidence {
    /// By its heading, and by the first `rows`.
    fn of(heading: &Heading, place: usize, rows: &[&Record<'_>]) -> Self {
        let number = |row: &&Record<'_>| row.get(place).replace(',', ".").parse::<f64>().ok();
        let numbers: Vec<_> = rows.iter().map_while(number).collect();
        let (first, mut changes) =
            (rows.first().map_or("", |row| row.get(place)), numbers.windows(2).map(|it| it[1] - it[0]));
        let may_be_time =
            changes.clone().all(|it| it >= 0.0) && (numbers.len() < 2 || changes.clone().any(|it| it > 0.0));
        match heading.likelihood() {
            Likelihood::Certain => Self::CertainName,
            _ if place > 0 && !(may_be_time && is_time(first)) => Self::None,
            Likelihood::Measured => Self::Measured,
            _ if looks_like_date(first) => Self::Dates,
            _ if place == 0 && heading.has_unit_of_time() => Self::Measured,
            Likelihood::Likely => Self::LikelyName,
            Likelihood::Possible if place > 0 => Self::PossibleName,
            Likelihood::None if place > 0 => Self::None,
            Likelihood::None if heading.is_unnamed() || !is_time(first) || changes.all(|it| it == 1.0) => Self::Counter,
            _ => Self::First,
        }
    }
}

fn is_time(cell: &str) -> bool {
    looks_numeric(cell) || looks_like_date(cell) || duration(cell).is_some()
}

impl<'a> Layout<'a> {
    /// Takes the first separator under which a header has the best fit.
    pub(super) fn find(text: &'a str, hints: &Hints<'_>) -> Result<Self, TableError> {
        let found = SEPARATORS
            .into_iter()
            .rev()
            .filter_map(|separator| Candidate::best(text, separator, hints))
            .max_by_key(|it| it.fit);
        let Some(Candidate { separator, line, last_line, headings, time, has_rival, .. }) = found else {
            let unclosed = records(text, b',').take(PREAMBLE).find_map(Result::err);
            return Err(unclosed.unwrap_or(TableError::new(
                1,
                "no header was found with rows under it; a table starts like `time,u`",
            )));
        };
        let refuse = |cause: String| Err(TableError::new(line, cause));
        if headings.len() > MAX_COLUMNS {
            return refuse(format!("a table can have {MAX_COLUMNS} columns at most"));
        }
        if text.bytes().filter(|&byte| byte == b'\n').count().saturating_mul(headings.len()) > MAX_CELLS {
            return refuse(format!("a table can have {MAX_CELLS} cells at most"));
        }
        if has_rival {
            return refuse("both this line and the one before could be the header; say which column has the times, like `time: \"clock\"`".into());
        }
        if let Some(name) = hints.time.filter(|&name| !headings[time].is_called(name)) {
            let help = spam_core::names::suggest(name, headings.iter().map(|it| it.name.as_str()));
            return refuse(format!("there is no column `{name}` for the time; {}", help.unwrap_or_default()));
        }
        let is_row =
            |row: &Result<Record<'_>, _>| !row.as_ref().is_ok_and(|it| it.line <= last_line || it.is_comment());
        let checked =
            |row: Result<Record<'a>, TableError>| row.and_then(|row| check_width(row, headings.len(), separator));
        let rows: Vec<_> = records(text, separator).filter(is_row).map(checked).collect::<Result<_, _>>()?;
        if rows.is_empty() {
            return refuse("there are no rows under the header".into());
        }
        Ok(Self { separator, header_line: line, headings, time, rows })
    }
}

fn check_width(row: Record<'_>, wanted: usize, separator: u8) -> Result<Record<'_>, TableError> {
    if (row.width()..=row.cells.len()).contains(&wanted) {
        return Ok(row);
    }
    let hint = if row.width() > wanted && separator == b',' {
        "; with decimal commas, cells need quotes or another separator"
    } else {
        ""
    };
    Err(TableError::new(
        row.line,
        format_args!("the header has {wanted} cells, and this row has {}{hint}", row.width()),
    ))
}

impl Candidate {
    /// The first that fits, unless one further down names its time, or else one that names its time and does not fit.
    fn best(text: &str, separator: u8, hints: &Hints<'_>) -> Option<Self> {
        let top: Vec<_> = records(text, separator).take(PREAMBLE).map_while(Result::ok).collect();
        let mut all: Vec<_> = (0..top.len()).filter_map(|index| Self::at(&top, index, separator, hints)).collect();
        let units: Vec<_> =
            all.iter().filter(|it| it.fit > Fit::None && it.last_line > it.line).map(|it| it.last_line).collect();
        all.retain(|it| !units.contains(&it.line) && (it.is_time_named || it.fit > Fit::None));
        all.into_iter().rev().max_by_key(|it| (it.is_time_named && it.fit > Fit::None, it.is_time_named))
    }

    fn at(top: &[Record<'_>], index: usize, separator: u8, hints: &Hints<'_>) -> Option<Self> {
        let header = Some(&top[index])
            .filter(|it| it.width() >= 2 && !is_time(it.get(0)) && !it.texts().any(looks_like_date))?;
        let mut headings = headings(header, hints.is_name);
        let mut below = top[index + 1..].iter().filter(|row| !row.is_comment());
        match below.clone().next() {
            // NumPy writes its header as a comment, and R gives its row names no heading.
            Some(row) if header.get(0) == "#" && row.width() + 1 == header.width() => drop(headings.remove(0)),
            Some(row) if row.width() == header.width() + 1 && row.cells[0].is_quoted && row.get(0) == "1" => {
                headings.insert(0, Heading::whole(""));
            }
            _ => {}
        }
        let width = headings.len();
        let is_as_long = |row: &&Record<'_>| (row.width()..=row.cells.len()).contains(&width);
        let has_unit_of_time =
            |row: &Record<'_>| row.texts().any(|cell| bare_unit(cell).is_some_and(|it| unit_of_time(&it).is_some()));
        let is_named = headings.iter().any(|it| it.likelihood() >= Likelihood::Likely);
        let is_units = |row: &&Record<'_>| {
            // `1` is a unit too, but not that of the time.
            let is_value = |(cell, heading): (&str, &Heading)| {
                (is_time(cell) && cell != "1")
                    || (heading.likelihood() >= Likelihood::Likely && cell.contains(|it: char| it.is_ascii_digit()))
            };
            is_as_long(row) && !row.texts().zip(&headings).any(is_value) && (has_unit_of_time(row) || is_named)
        };
        let units = below
            .clone()
            .next()
            .filter(is_units)
            .filter(|row| row.texts().all(|it| Heading::of(it).likelihood() < Likelihood::Certain));
        let first = below.nth(usize::from(units.is_some()));
        let rows: Vec<_> = first.into_iter().chain(below).collect();
        for (heading, unit) in headings.iter_mut().zip(units.iter().flat_map(|row| row.texts())) {
            heading.unit = heading.unit.take().or(bare_unit(unit));
        }

        let cell = |place: usize| first.map_or("", |row| row.get(place));
        let time = match hints.time {
            Some(name) => headings.iter().position(|it| it.is_called(name)).unwrap_or(0),
            None => (0..width).rev().max_by_key(|&place| TimeEvidence::of(&headings[place], place, &rows))?,
        };
        let is_time_named =
            hints.time.map_or(headings[time].likelihood() >= Likelihood::Likely, |name| headings[time].is_called(name));
        let fit = match first.filter(is_as_long).filter(|_| is_time(cell(time))) {
            Some(row) if row.texts().all(|it| is_time(it) || is_gap(it)) => Fit::Numbers,
            Some(_) => Fit::Times,
            None => Fit::None,
        };
        let has_rival = !is_time_named
            && units.is_none()
            && index > 0
            && top[index - 1].width() == header.width()
            && !top[index - 1].is_comment();
        Some(Self {
            separator,
            line: header.line,
            last_line: units.unwrap_or(header).line,
            headings,
            time,
            is_time_named,
            fit,
            has_rival,
        })
    }
}

/// Round brackets are part of a name where that would otherwise be another's too.
fn headings(header: &Record<'_>, is_name: &dyn Fn(&str) -> bool) -> Vec<Heading> {
    let heading = |cell| if is_name(cell) { Heading::whole(cell) } else { Heading::of(cell) };
    let (all, mut counts): (Vec<_>, _) = (header.texts().map(heading).collect(), HashMap::<_, usize>::new());
    all.iter().for_each(|it| *counts.entry(it.name.clone()).or_default() += 1);
    all.into_iter()
        .map(|it| it.alias.as_deref().filter(|_| counts[&it.name] > 1).map(Heading::whole).unwrap_or(it))
        .collect()
}

impl Heading {
    fn is_called(&self, name: &str) -> bool {
        self.name == name
            || self.alias.as_deref() == Some(name)
            || self.unit.as_ref().is_some_and(|unit| name == format!("{} [{unit}]", self.name))
    }
}
