//! Recorded rows as CSV.

use std::io::{self, Write};

use csv::ByteRecord;
use spam_core::Simulation;

use super::Failure;
use crate::columns::{Cell, Columns};

pub(super) struct Table<W: Write = Box<dyn Write + Send>> {
    columns: Columns,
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
        let mut table = Self::new(simulation, Vec::new())?;
        write(&mut table, simulation)?;
        table.flush()?;
        Ok(table.writer.get_ref().clone())
    }
}

impl<W: Write> Table<W> {
    pub(super) fn new(simulation: &Simulation, out: W) -> Result<Self, Failure> {
        let writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(out);
        Ok(Self { columns: Columns::of(simulation)?, writer, row: ByteRecord::new() })
    }

    /// The name of a `fmu_agent` agent is left out of the columns' names.
    pub(super) fn write_header(&mut self, fmu_agent: Option<&str>) -> Result<(), Failure> {
        let prefix = fmu_agent.map(|agent| format!("{agent}.")).unwrap_or_default();
        let names = self.columns.columns.iter().map(|column| column.name.strip_prefix(&prefix).unwrap_or(&column.name));
        let names = ["time"].into_iter().chain(names);
        names.for_each(|name| Cell::Text(name).push_to(&mut self.row));
        Ok(self.write_row()?)
    }

    pub(super) fn record(&mut self, simulation: &mut Simulation) -> Result<(), Failure> {
        self.row.clear();
        Cell::Real(simulation.time().as_secs_f64()).push_to(&mut self.row);
        self.columns.read(simulation, |cell| cell.push_to(&mut self.row))?;
        Ok(self.write_row()?)
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }

    fn write_row(&mut self) -> io::Result<()> {
        self.writer.write_byte_record(&self.row).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }
}
