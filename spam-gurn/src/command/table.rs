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
    /// Each row is passed on at once, so that `W` has it if an FMU crashes.
    writer: csv::Writer<Unflushed<W>>,
    header: Vec<u8>,
    /// The last two rows, the newest first. Each is gathered whole, so that none is ever written in part.
    rows: [Cells; 2],
    /// Of the last row that the run had written before it was resumed.
    resumed_row: Option<RowDigest>,
}

/// A writer that is flushed only by its owner.
struct Unflushed<W>(RefCell<W>);

impl<W: Write> Write for Unflushed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Default)]
struct Cells {
    time: Option<Time>,
    record: ByteRecord,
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
    let mut table = Table::new(simulation, Vec::new(), Vec::new(), None);
    table.record_last(simulation)?;
    Ok(table.writer.get_ref().0.take())
}

impl<W: Write> Table<W> {
    /// `out` is buffered, and has the `header` already.
    pub(super) fn new(simulation: &Simulation, out: W, header: Vec<u8>, resumed_row: Option<RowDigest>) -> Self {
        let writer = cells::writer(Unflushed(out.into()));
        Self { recorder: Recorder::new(simulation), writer, header, rows: Default::default(), resumed_row }
    }

    /// Writes the rows that are due.
    pub(super) fn record(&mut self, simulation: &mut Simulation) -> Result<(), Failure> {
        Ok(self.recorder.rows(simulation)?.try_for_each(|row| write_row(&mut self.writer, &mut self.rows, row))?)
    }

    /// The same at the run's last instant, which always has a row.
    pub(super) fn record_last(&mut self, simulation: &mut Simulation) -> Result<(), Failure> {
        Ok(self.recorder.last_rows(simulation)?.try_for_each(|row| write_row(&mut self.writer, &mut self.rows, row))?)
    }

    /// Of the last row before `time`.
    pub(super) fn digest_before(&self, time: Time) -> Option<RowDigest> {
        let digest = |row: &Cells| {
            let own = row.time.filter(|&own| own < time)?;
            Some(RowDigest::new(&self.header, own.as_secs_f64(), &line(&row.record).ok()?))
        };
        self.rows.iter().find_map(digest).or(self.resumed_row)
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.writer.get_ref().0.borrow_mut().flush()
    }
}

fn write_row(writer: &mut csv::Writer<impl Write>, rows: &mut [Cells; 2], row: Row<'_>) -> io::Result<()> {
    rows.swap(0, 1);
    let Cells { time, record } = &mut rows[0];
    *time = Some(row.time());
    record.clear();
    push_real(record, row.time().as_secs_f64());
    row.cells().for_each(|cell| push_cell(record, cell));
    write(writer, record)?;
    writer.flush()
}

fn line(cells: &ByteRecord) -> io::Result<Vec<u8>> {
    let mut writer = cells::writer(Vec::new());
    write(&mut writer, cells)?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}
