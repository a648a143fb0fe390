//! The rows' times.

use spam_core::Time;
use spam_core::sorting::SharedSort;

use super::TableError;
use super::dates::{duration, looks_like_date, since_first, unknown};
use super::format::{Origin, TableFormat};
use super::heading::unit_of_time;
use super::layout::Layout;
use super::numbers::{Numbers, is_gap};

/// In seconds since 1970: from 2001 to 2100.
const UNIX_TIMES: std::ops::Range<f64> = 1e9..4.1e9;

impl Layout<'_> {
    /// The place of a column that goes with the time: its date, or its clock time.
    pub(super) fn partner_of_time(&self) -> Option<usize> {
        let first = &self.rows[0];
        let is_clock =
            |place: usize| Some(first.get(place)).filter(|it| looks_like_date(it)).map(|it| it.contains(':'));
        let (own, has_both) = (is_clock(self.time)?, |place: usize| {
            first.get(place).contains(':') && first.get(place).contains(['-', '/'])
        });
        (0..self.headings.len())
            .find(|&place| is_clock(place) == Some(!own) && !has_both(place) && !has_both(self.time))
    }

    pub(super) fn times(&self, format: &TableFormat, numbers: &mut Numbers) -> Result<Vec<Time>, TableError> {
        if let Some(row) = self.rows.iter().find(|row| is_gap(row.get(self.time))) {
            return Err(TableError::new(row.line, "this row has no time"));
        }
        let first = self.rows[0].get(self.time);
        if format.dates.is_some() || looks_like_date(first) {
            let mut places: Vec<_> = [self.time].into_iter().chain(self.partner_of_time()).collect();
            places.shared_sort_by_key(|&place| self.rows[0].get(place).contains(':'));
            let joined = self
                .rows
                .iter()
                .map(|row| (row.line, places.iter().map(|&place| row.get(place)).collect::<Vec<_>>().join(" ")));
            let times = since_first(&joined.collect::<Vec<_>>(), format.dates.as_deref())?;
            // A logger that is faster than its clock would seem to give jumps, and lose the rows between.
            let repeated = times.windows(2).position(|two| two[0] == two[1]).filter(|_| format.time.is_none());
            return repeated.map_or(Ok(times), |index| {
                let remedy = format!(
                    "name a column with finer times as `time`, or say `time: {:?}` if this is a jump",
                    self.headings[self.time].name
                );
                Err(TableError::new(
                    self.rows[index + 1].line,
                    format_args!("this row has the date and time of the one before; {remedy}"),
                ))
            });
        }
        let (heading, refuse) = (&self.headings[self.time], |cause: String| TableError::new(self.header_line, cause));
        let counts = || self.rows.iter().all(|row| row.get(self.time).parse::<u64>().is_ok());
        if format.time.is_none() && heading.is_unnamed() && counts() {
            return Err(refuse("the first column has no name, and perhaps only counts the rows; say which one has the times, like `time: \"clock\"`, or `time: \"\"` for that one".into()));
        }
        let stated = match &format.time_unit {
            Some(unit) => unit_of_time(unit).map(Some).ok_or(unit.clone()),
            None => heading.unit_of_time(),
        };
        let stated = stated.map_err(|word| {
            refuse(format!(
                "`{word:.60}` is not a unit of time; say `time_unit`, as one of ps, ns, us, ms, s, min, h and d"
            ))
        })?;

        // A number that is a Unix time in its unit, or with no unit in any of the usual ones, counts from the first.
        let size = match duration(first) {
            Some(_) => 0.0,
            None if first.contains([':', '/', 'T']) => return Err(unknown(self.rows[0].line, first)),
            None => numbers.real(first, self.rows[0].line)?,
        };
        let is_unix = |unit: &&str| {
            format!("{size:e} {unit}").parse().is_ok_and(|it: Time| UNIX_TIMES.contains(&it.as_secs_f64()))
        };
        let unix = stated
            .map_or(vec!["s", "ms", "us", "ns"], |unit| vec![unit])
            .into_iter()
            .find(is_unix)
            .filter(|_| format.origin != Some(Origin::Zero));
        let (unit, mut times) = (unix.or(stated).unwrap_or("s"), Vec::with_capacity(self.rows.len()));
        for row in &self.rows {
            let cell = row.get(self.time);
            let time = duration(cell).map_or_else(|| numbers.time(cell, unit, row.line), Ok)?;
            if let Some(last) = times.last().filter(|&&last| time < last) {
                return Err(TableError::new(row.line, format_args!("time runs backwards, from {last} to {time}")));
            }
            times.push(time);
        }
        let origin = if unix.is_some() || format.origin == Some(Origin::First) { times[0] } else { Time::ZERO };
        Ok(times.into_iter().map(|time| time - origin).collect())
    }
}
