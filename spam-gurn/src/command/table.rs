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
        names.for_each(|name| push(&mut table.row, Cell::Text(name)));
        table.write_row()?;
        Ok(table)
    }

    pub(super) fn record(&mut self, simulation: &mut Simulation) -> Result<(), Failure> {
        self.row.clear();
        push(&mut self.row, Cell::Real(simulation.time().as_secs_f64()));
        self.columns.read(simulation, |cell| push(&mut self.row, cell))?;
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

fn push(row: &mut ByteRecord, cell: Cell<'_>) {
    match cell {
        Cell::Real(real) => {
            let mut buffer = zmij::Buffer::new();
            let digits = buffer.format_finite(real);
            row.push_field(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
        }
        Cell::Whole(whole) => row.push_field(itoa::Buffer::new().format(whole).as_bytes()),
        // A spreadsheet would run such a text as a formula. After an apostrophe it stays text.
        Cell::Text(text) if text.trim_start_matches([' ', '\'']).starts_with(['=', '+', '-', '@', '\t', '\r']) => {
            row.push_field(format!("'{text}").as_bytes());
        }
        Cell::Text(text) => row.push_field(text.as_bytes()),
    }
}
