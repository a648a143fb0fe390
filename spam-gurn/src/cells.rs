//! Writing the cells of a row of CSV.

use std::io::{self, Write};

use csv::{ByteRecord, QuoteStyle, Writer, WriterBuilder};
use spam_agents::table::escape_formulas;
use spam_core::{Cell, Value};

/// For rows of these cells, which have their quotes already. The writer would give none to an empty text, or to spaces around one.
pub(crate) fn writer<W: Write>(out: W) -> Writer<W> {
    WriterBuilder::new().quote_style(QuoteStyle::Never).from_writer(out)
}

pub(crate) fn write(writer: &mut csv::Writer<impl Write>, cells: &ByteRecord) -> io::Result<()> {
    writer.write_byte_record(cells).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    })
}

pub(crate) fn push_real(row: &mut ByteRecord, real: f64) {
    let mut buffer = zmij::Buffer::new();
    let digits = buffer.format_finite(real);
    row.push_field(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
}

pub(crate) fn push_text(row: &mut ByteRecord, text: &str) {
    let text = escape_formulas(text);
    match text.is_empty() || text.trim() != text || text.contains([',', '"', '\r', '\n']) {
        true => row.push_field(format!("\"{}\"", text.replace('"', "\"\"")).as_bytes()),
        false => row.push_field(text.as_bytes()),
    }
}

pub(crate) fn push_cell(row: &mut ByteRecord, cell: Cell<'_>) {
    match cell {
        Cell::Real(real) => push_real(row, real),
        Cell::Whole(whole) => row.push_field(itoa::Buffer::new().format(whole).as_bytes()),
        Cell::Other(Value::Text(text)) => push_text(row, text),
        Cell::Other(value) => push_text(row, &value.to_string()),
    }
}
