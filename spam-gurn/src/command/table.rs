//! Recorded rows as CSV.

use std::cell::RefCell;
use std::io::{self, Write};

use csv::ByteRecord;
use spam_core::{Column, Recorder, Row, Simulation, Time};

use super::Failure;
use super::row_digest::RowDigest;
use crate::cells::{self, push_cell, push_real, push_text, write};

pub(super) struct Table<W: Write = Box<dyn Write + Send>> {
    recorder: Recorder,
    lines: Lines<W>,
    /// Of the rows before the checkpoint that the run has resumed from.
    resumed: Option<RowDigest>,
}

/// Each row is gathered whole, so that none is ever written in part. It is passed on at once, so that `out` has it if an FMU crashes.
struct Lines<W> {
    cells: ByteRecord,
    writer: csv::Writer<Line>,
    out: W,
    digest: RowDigest,
    /// Without the rows of the newest time.
    earlier_digest: RowDigest,
}

/// A buffer that can be emptied while the CSV writer owns it.
#[derive(Default)]
struct Line(RefCell<Vec<u8>>);

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The first line.
pub(super) fn header(simulation: &Simulation, fmu_agent: Option<&str>, has_units: bool) -> io::Result<Vec<u8>> {
    let mut cells = ByteRecord::new();
    headings(Recorder::new(simulation).columns(), fmu_agent, has_units).iter().for_each(|it| push_text(&mut cells, it));
    line(&cells)
}

/// The headings of the time and of the `columns`. The name of a `fmu_agent` is left out.
pub(super) fn headings(columns: &[Column], fmu_agent: Option<&str>, has_units: bool) -> Vec<String> {
    let prefix = fmu_agent.map(|agent| format!("{agent}.")).unwrap_or_default();
    let named =
        columns.iter().map(|column| (column.name().strip_prefix(&prefix).unwrap_or(column.name()), column.unit()));
    let heading = |(name, unit): (&str, Option<&str>)| {
        unit.filter(|_| has_units).map_or(name.into(), |unit| format!("{name} [{unit}]"))
    };
    [("time", Some("s"))].into_iter().chain(named).map(heading).collect()
}

/// The line of the present instant.
pub(super) fn present_row(simulation: &mut Simulation) -> Result<Vec<u8>, Failure> {
    let mut table = Table::new(simulation, Vec::new(), RowDigest::new(&[]), None);
    table.record_last(simulation)?;
    Ok(table.lines.out)
}

impl<W: Write> Table<W> {
    /// `out` is buffered, and has the header and the rows of the `digest` already.
    pub(super) fn new(simulation: &Simulation, out: W, digest: RowDigest, resumed: Option<RowDigest>) -> Self {
        let (cells, writer) = (ByteRecord::new(), cells::writer(Line::default()));
        Self {
            recorder: Recorder::new(simulation),
            lines: Lines { cells, writer, out, digest, earlier_digest: digest },
            resumed,
        }
    }

    /// Writes the rows that are due.
    pub(super) fn record(&mut self, simulation: &mut Simulation) -> Result<(), Failure> {
        Ok(self.recorder.rows(simulation)?.try_for_each(|row| self.lines.write(row))?)
    }

    /// The same at the run's last instant, which always has a row.
    pub(super) fn record_last(&mut self, simulation: &mut Simulation) -> Result<(), Failure> {
        Ok(self.recorder.last_rows(simulation)?.try_for_each(|row| self.lines.write(row))?)
    }

    /// Of the rows before the simulation's present `time`.
    pub(super) fn digest_before(&self, time: Time) -> RowDigest {
        let Lines { digest, earlier_digest, .. } = self.lines;
        let own = if digest.ends_before(time.as_secs_f64()) { digest } else { earlier_digest };
        self.resumed.filter(|_| own.is_empty()).unwrap_or(own)
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.lines.out.flush()
    }
}

impl<W: Write> Lines<W> {
    fn write(&mut self, row: Row<'_>) -> io::Result<()> {
        let seconds = row.time().as_secs_f64();
        self.cells.clear();
        push_real(&mut self.cells, seconds);
        row.cells().for_each(|cell| push_cell(&mut self.cells, cell));
        self.writer.get_ref().0.borrow_mut().clear();
        write(&mut self.writer, &self.cells)?;
        self.writer.flush()?;
        if self.digest.ends_before(seconds) {
            self.earlier_digest = self.digest;
        }
        let line = self.writer.get_ref().0.borrow();
        self.digest.add(seconds, &line);
        self.out.write_all(&line)
    }
}

fn line(cells: &ByteRecord) -> io::Result<Vec<u8>> {
    let mut writer = cells::writer(Vec::new());
    write(&mut writer, cells)?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}
