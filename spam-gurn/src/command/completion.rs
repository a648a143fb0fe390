//! Completing the CSV file of a run that resumes: finding how much of it stays.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use spam_core::{Clock, Time};

use super::row_digest::RowDigest;
use crate::report::Report;

/// In bytes. No time is written with more.
const LONGEST_TIME: usize = 32;

/// What a file of this run's rows must agree with.
pub(super) struct Expected<'a> {
    /// As CSV, with its line end.
    pub(super) header: &'a [u8],
    /// The row of the checkpoint's instant, likewise. `None` if the saved run may have written other values there.
    pub(super) row: Option<&'a [u8]>,
    /// Of the rows that the saved run wrote before that, if the checkpoint says.
    pub(super) saved_rows: Option<RowDigest>,
    /// The checkpoint's instant.
    pub(super) time: Time,
    /// An unbroken run has a row at each point of this grid.
    pub(super) grid: Clock,
}

/// The part of a file that stays: its header, and its rows from before the checkpoint.
pub(super) struct Kept {
    /// In bytes.
    pub(super) length: u64,
    /// Whether an unbroken run has a row at the checkpoint's instant, even if it does not end there.
    pub(super) is_row_due: bool,
    pub(super) digest: RowDigest,
}

/// Reads the file up to the checkpoint, a row at a time, and refuses it if it is not this run's.
/// `None` if it has no row to keep, and so starts afresh.
pub(super) fn find_kept(path: &Path, expected: &Expected<'_>) -> Result<Option<Kept>, Report> {
    let outcome = match File::open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened.and_then(|file| scan(&mut BufReader::with_capacity(1 << 16, file), expected)),
    };
    outcome.map_err(|cause| {
        let help = "give --out a new file, or remove this one; the rows then start at the checkpoint";
        Report::plain(format_args!("cannot complete {}: {cause}", path.display()), Some(help.into()))
    })
}

fn scan(file: &mut (impl BufRead + Seek), expected: &Expected<'_>) -> io::Result<Option<Kept>> {
    let foreign = |cause: String| Err(io::Error::other(format!("it is not this run's, since {cause}")));
    let &Expected { header, time, grid, .. } = expected;
    if !starts_like(file, header)? {
        return foreign("its first line does not name the columns that this run records".into());
    }

    let columns = next_row(&mut &*header)?.cells;
    let (mut length, mut last) = (header.len() as u64, None);
    // The time of the first whole row that is not before the checkpoint.
    let mut following = None;
    for number in 1u64.. {
        let row = next_row(file)?;
        if !row.is_whole {
            break;
        }
        let Some(seconds) = row.time.filter(|&it| row.cells == columns && last.is_none_or(|last| last <= it)) else {
            return foreign(format!("its row {number} is damaged or out of order"));
        };
        if seconds >= time.as_secs_f64() {
            following = Some(seconds);
            break;
        }
        length += row.length;
        last = Some(seconds);
    }

    let previous_point = grid.cycle_at(time - Time::TICK).map(|cycle| grid.cycle_start(cycle));
    let is_row_due = previous_point.is_none_or(|point| grid.cycle_end(point) == time);
    let is_at_checkpoint = following == Some(time.as_secs_f64());
    match (last, following) {
        (None, None) => return Ok(None),
        (None, Some(first)) if !is_at_checkpoint => {
            return Err(io::Error::other(format!("its rows start at {first} s, after the checkpoint of {time}")));
        }
        (Some(last), None) if previous_point.is_some_and(|point| last < point.as_secs_f64()) => {
            return Err(io::Error::other(format!(
                "its rows end at {last} s, so those up to the checkpoint of {time} would be missing"
            )));
        }
        (Some(last), Some(_)) if previous_point.is_none_or(|point| last < point.as_secs_f64()) => {
            return foreign(format!("its last row before the checkpoint of {time} is at {last} s"));
        }
        (_, Some(_)) if is_row_due && !is_at_checkpoint => return foreign(format!("it has no row at {time}")),
        _ => {}
    }
    // Where a row is due, a torn line here is the start of that row.
    if let Some(row) = expected.row.filter(|_| is_at_checkpoint || is_row_due) {
        file.seek(SeekFrom::Start(length))?;
        if !starts_like(file, row)? {
            return foreign(format!("its row at {time} does not have the checkpoint's values"));
        }
    }
    file.seek(SeekFrom::Start(header.len() as u64))?;
    let [digest, of_saved_rows] = digests(&mut file.take(length - header.len() as u64), expected)?;
    if let Some(last) = last.filter(|_| expected.saved_rows.is_some_and(|noted| noted.contradicts(of_saved_rows))) {
        return foreign(format!("its rows up to {last} s are not the saved run's"));
    }
    Ok(last.map(|_| Kept { length, is_row_due, digest }))
}

/// Of all these whole rows, and of those at the times of the saved run's.
fn digests(rows: &mut impl BufRead, expected: &Expected<'_>) -> io::Result<[RowDigest; 2]> {
    let ([mut all, mut saved], mut line) = ([RowDigest::new(expected.header); 2], Vec::new());
    while rows.read_until(b'\n', &mut line)? > 0 {
        // A line break in a cell does not end the row, so the next line is added to it.
        let Row { time: Some(seconds), is_whole: true, .. } = next_row(&mut &*line)? else { continue };
        all.add(seconds, &line);
        if expected.saved_rows.is_some_and(|noted| noted.covers(seconds)) {
            saved.add(seconds, &line);
        }
        line.clear();
    }
    Ok([all, saved])
}

/// Whether the next bytes are those of `line`, as far as the file goes.
fn starts_like(file: &mut impl Read, line: &[u8]) -> io::Result<bool> {
    let mut found = Vec::new();
    file.take(line.len() as u64).read_to_end(&mut found)?;
    Ok(line.starts_with(&found))
}

struct Row {
    /// In bytes, with its line end.
    length: u64,
    cells: usize,
    /// Its first cell, if that is a finite number.
    time: Option<f64>,
    /// False if the file ends first.
    is_whole: bool,
}

/// A comma or a line break between quotes is part of a cell.
fn next_row(file: &mut impl BufRead) -> io::Result<Row> {
    let mut row = Row { length: 0, cells: 1, time: None, is_whole: false };
    let (mut first_cell, mut is_quoted) = (Vec::with_capacity(LONGEST_TIME), false);
    while !row.is_whole {
        let mut used = 0;
        for &byte in file.fill_buf()? {
            used += 1;
            match byte {
                b'"' => is_quoted = !is_quoted,
                b',' if !is_quoted => row.cells += 1,
                b'\n' if !is_quoted => {
                    row.is_whole = true;
                    break;
                }
                _ if row.cells == 1 && first_cell.len() < LONGEST_TIME => first_cell.push(byte),
                _ => {}
            }
        }
        if used == 0 {
            break;
        }
        file.consume(used);
        row.length += used as u64;
    }
    row.time = str::from_utf8(&first_cell).ok().and_then(|text| text.parse().ok()).filter(|it: &f64| it.is_finite());
    Ok(row)
}
