//! Recorded rows as CSV.

use std::io::{self, Write};

use csv::ByteRecord;
use spam_core::Simulation;

use super::Failure;
use crate::columns::{Cell, Columns};

pub(super) struct Table {
    columns: Columns,
    writer: csv::Writer<Box<dyn Write + Send>>,
    /// A row is gathered whole, so that none is ever written in part.
    row: ByteRecord,
}

impl Table {
    /// Writes the header. The name of a `sole` agent is left out of it.
    pub(super) fn new(
        simulation: &Simulation,
        sole: Option<&str>,
        out: Box<dyn Write + Send>,
    ) -> Result<Self, Failure> {
        let writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(out);
        let mut table = Self { columns: Columns::of(simulation)?, writer, row: ByteRecord::new() };
        let prefix = sole.map(|agent| format!("{agent}.")).unwrap_or_default();
        let names =
            table.columns.columns.iter().map(|column| column.name.strip_prefix(&prefix).unwrap_or(&column.name));
        let names = ["time"].into_iter().chain(names);
        names.for_each(|name| Cell::Text(name).push_to(&mut table.row));
        table.write_row()?;
        Ok(table)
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
