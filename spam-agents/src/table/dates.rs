//! Dates and clock times, as the time since the first.

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Span, SpanRelativeTo};
use spam_core::Time;

use super::TableError;

const DATES: [&str; 17] = [
    "%y/%m/%d",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d.%m.%y",
    "%d-%b-%y",
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d-%b-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d. %Y",
];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
const ZONES: [&str; 7] = ["", "Z", "%:::z", "%z", " %:z", " %z", " UTC"];
/// With no date, `08:15` may also be this.
const STOPWATCH: &str = "%M:%S%.f";

const DAY: SignedDuration = SignedDuration::from_hours(24);

pub(super) fn looks_like_date(cell: &str) -> bool {
    let (digits, letters) =
        (cell.bytes().filter(u8::is_ascii_digit).count(), cell.bytes().filter(u8::is_ascii_alphabetic).count());
    let has_parts =
        ['-', '/', '.'].into_iter().any(|sign| cell.matches(sign).count() == 2) || (letters >= 3 && digits >= 5);
    digits >= 3
        && letters <= 11
        && (cell.contains(':') || has_parts)
        && cell.parse::<f64>().is_err()
        && !cell.contains([';', '\t', '|'])
        && formats().any(|format| parse(&format, cell).is_some())
}

/// Like `1.5 sec` from MATLAB, or `0 days 00:00:01.5` from pandas.
pub(super) fn duration(cell: &str) -> Option<Time> {
    let span: Span = Some(cell)
        .filter(|it| it.starts_with(|first: char| first.is_ascii_digit()) && it.contains(' '))?
        .parse()
        .ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok().map(as_time)
}

fn as_time(duration: SignedDuration) -> Time {
    Time::from_secs(duration.as_secs()) + Time::from_nanos(duration.subsec_nanos().into())
}

fn formats() -> impl Iterator<Item = String> {
    let dates = DATES
        .into_iter()
        .flat_map(|date| [" ", "T", ". "].map(|joint| format!("{date}{joint}")))
        .chain([String::new()]);
    let whole = dates
        .flat_map(|date| CLOCKS.into_iter().flat_map(move |clock| ZONES.map(|zone| format!("{date}{clock}{zone}"))));
    DATES.into_iter().chain([STOPWATCH]).map(String::from).chain(whole)
}

/// In universal time, and whether it has a date. A comma counts as a point.
fn parse(format: &str, cell: &str) -> Option<(DateTime, bool)> {
    let mut parts = jiff::fmt::strtime::parse(format.replace(',', "."), cell.replace(',', ".")).ok()?;
    // `%Y` would take the 24 of 1/2/24 too.
    let date = parts
        .year()
        .map(|_| parts.to_date().ok().filter(|it| it.year() >= 1000))
        .map_or(Some(None), |date| date.map(Some))?;
    parts.set_hour(parts.hour().or(Some(0))).ok()?;
    let local = date.unwrap_or(Date::ZERO).to_datetime(parts.to_time().ok()?);
    let offset = SignedDuration::from_secs(parts.offset().map_or(0, |it| it.seconds().into()));
    Some((local.checked_sub(offset).ok()?, date.is_some()))
}

/// The times of these `cells`, each with its line. With no `format`, it takes the one under which they all read and do not run backwards.
pub(super) fn since_first(cells: &[(u64, String)], format: Option<&str>) -> Result<Vec<Time>, TableError> {
    let (first_line, first) = &cells[0];
    let tried: Vec<_> = format
        .map_or_else(|| formats().filter(|it| parse(it, first).is_some()).collect(), |format| vec![format.into()]);
    let (mut readings, failures): (Vec<_>, Vec<_>) =
        tried.iter().map(|format| (format, read(cells, format))).partition(|it| it.1.is_ok());
    readings.dedup_by(|a, b| a.1 == b.1);
    if let [(one, _), (other, _), ..] = readings[..] {
        return Err(TableError::new(
            *first_line,
            format_args!("`{first:.60}` can be read in two ways; say `dates: \"{one}\"` or `dates: \"{other}\"`"),
        ));
    }
    let furthest = failures.into_iter().max_by_key(|it| it.1.as_ref().err().map(TableError::line));
    readings.pop().or(furthest).map_or_else(|| Err(unknown(*first_line, first)), |(_, outcome)| outcome)
}

fn read(cells: &[(u64, String)], format: &str) -> Result<Vec<Time>, TableError> {
    let (mut first, mut last, mut midnights) = (None, SignedDuration::ZERO, SignedDuration::ZERO);
    let each = |(line, cell): &(u64, String)| {
        let (instant, has_date) = parse(format, cell).ok_or_else(|| unknown(*line, cell))?;
        let passed = instant.duration_since(*first.get_or_insert(instant));
        if !has_date && last - (passed + midnights) > DAY / 2 {
            midnights += DAY;
        }
        if std::mem::replace(&mut last, passed + midnights) > last {
            return Err(TableError::new(*line, format_args!("time runs backwards, to `{cell:.60}`")));
        }
        Ok(as_time(last))
    };
    cells.iter().map(each).collect()
}

pub(super) fn unknown(line: u64, cell: &str) -> TableError {
    TableError::new(
        line,
        format_args!(
            "`{cell:.60}` is not a date or time in a known form, or differs in form from the first; for another form, say like `dates: \"%d.%m.%Y %H:%M\"`"
        ),
    )
}
