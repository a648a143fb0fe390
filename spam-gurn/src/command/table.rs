//! Recorded rows as CSV.

use std::io::{self, Write};

use csv::ByteRecord;
use spam_core::{Recorder, Row, Simulation};

use super::Failure;
use crate::cells::{push_cell, push_real, push_text};

pub(super) struct Table<W: Write = Box<dyn Write + Send>> {
    recorder: Recorder,
    writer: csv::Writer<W>,
    /// A row is gathered whole, so that none is ever written in part.
    row: ByteRecord,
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
        Self { recorder: Recorder::new(simulation), writer, row: ByteRecord::new() }
    }

    /// The name of a `fmu_agent` agent is left out of the columns' names.
    pub(super) fn write_header(&mut self, fmu_agent: Option<&str>) -> Result<(), Failure> {
        let prefix = fmu_agent.map(|agent| format!("{agent}.")).unwrap_or_default();
        let names =
            self.recorder.columns().iter().map(|column| column.name().strip_prefix(&prefix).unwrap_or(column.name()));
        ["time"].into_iter().chain(names).for_each(|name| push_text(&mut self.row, name));
        Ok(write(&mut self.writer, &self.row)?)
    }

    /// Writes the rows that are due.
    pub(super) fn record(&mut self, simulation: &mut Simulation) -> Result<(), Failure> {
        Ok(self.recorder.rows(simulation)?.try_for_each(|row| write_row(&mut self.writer, &mut self.row, row))?)
    }

    /// The same at the run's last instant, which always has a row.
    pub(super) fn record_last(&mut self, simulation: &mut Simulation) -> Result<(), Failure> {
        Ok(self.recorder.last_rows(simulation)?.try_for_each(|row| write_row(&mut self.writer, &mut self.row, row))?)
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

fn write_row(writer: &mut csv::Writer<impl Write>, cells: &mut ByteRecord, row: Row<'_>) -> io::Result<()> {
    cells.clear();
    push_real(cells, row.time().as_secs_f64());
    row.cells().for_each(|cell| push_cell(cells, cell));
    write(writer, cells)
}

fn write(writer: &mut csv::Writer<impl Write>, cells: &ByteRecord) -> io::Result<()> {
    writer.write_byte_record(cells).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    })
}
