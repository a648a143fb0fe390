//! Recorded rows as CSV.

use std::io::{self, Write};

use csv::ByteRecord;
use spam_core::{Recorder, Row, Simulation, Time};

use super::Failure;
use super::row_digest::RowDigest;
use crate::cells::{push_cell, push_real, push_text};

pub(super) struct Table<W: Write = Box<dyn Write + Send>> {
    recorder: Recorder,
    writer: csv::Writer<W>,
    /// The last two rows, the newest first. Each is gathered whole, so that none is ever written in part.
    rows: [Cells; 2],
}

#[derive(Default)]
struct Cells {
    time: Option<Time>,
    record: ByteRecord,
}

impl Table<Vec<u8>> {
    /// The bytes that `write` gives a new table.
    pub(super) fn preview(
        simulation: &mut Simulation,
        write: impl FnOnce(&mut Self, &mut Simulation) -> Result<(), Failure>,
    ) -> Result<Vec<u8>, Failure> {
        let mut table = Self::new(simulation, Vec::new());
        write(&mut table, simulation)?;
        table.flush()?;
        Ok(table.writer.get_ref().clone())
    }
}

impl<W: Write> Table<W> {
    pub(super) fn new(simulation: &Simulation, out: W) -> Self {
        let writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(out);
        Self { recorder: Recorder::new(simulation), writer, rows: Default::default() }
    }

    /// The name of a `fmu_agent` agent is left out of the columns' names.
    pub(super) fn write_header(&mut self, fmu_agent: Option<&str>) -> Result<(), Failure> {
        let prefix = fmu_agent.map(|agent| format!("{agent}.")).unwrap_or_default();
        let names =
            self.recorder.columns().iter().map(|column| column.name().strip_prefix(&prefix).unwrap_or(column.name()));
        let mut header = ByteRecord::new();
        ["time"].into_iter().chain(names).for_each(|name| push_text(&mut header, name));
        Ok(write(&mut self.writer, &header)?)
    }

    /// Writes the rows that are due.
    pub(super) fn record(&mut self, simulation: &mut Simulation) -> Result<(), Failure> {
        Ok(self.recorder.rows(simulation)?.try_for_each(|row| write_row(&mut self.writer, &mut self.rows, row))?)
    }

    /// The same at the run's last instant, which always has a row.
    pub(super) fn record_last(&mut self, simulation: &mut Simulation) -> Result<(), Failure> {
        Ok(self.recorder.last_rows(simulation)?.try_for_each(|row| write_row(&mut self.writer, &mut self.rows, row))?)
    }

    /// Of the last row before `time`, if this table has written it under this `header`.
    pub(super) fn digest_before(&self, time: Time, header: &[u8]) -> Option<RowDigest> {
        let last = self.rows.iter().find(|row| row.time.is_some_and(|own| own < time))?;
        let mut line = csv::Writer::from_writer(Vec::new());
        line.write_byte_record(&last.record).ok()?;
        Some(RowDigest::new(header, last.time?.as_secs_f64(), &line.into_inner().ok()?))
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

fn write_row(writer: &mut csv::Writer<impl Write>, rows: &mut [Cells; 2], row: Row<'_>) -> io::Result<()> {
    rows.swap(0, 1);
    let Cells { time, record } = &mut rows[0];
    *time = Some(row.time());
    record.clear();
    push_real(record, row.time().as_secs_f64());
    row.cells().for_each(|cell| push_cell(record, cell));
    write(writer, record)
}

fn write(writer: &mut csv::Writer<impl Write>, cells: &ByteRecord) -> io::Result<()> {
    writer.write_byte_record(cells).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    })
}
