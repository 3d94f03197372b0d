//! CSV that a spreadsheet cannot mistake for formulas.

use std::io::{self, Write};

use steplens_analysis::{Messages, Table, Value};
use steplens_model::words::printable;

use super::{TableWriter, push_plain};

/// Writes a header and then each row.
pub struct CsvWriter<W: Write> {
    out: csv::Writer<W>,
    is_on_screen: bool,
    cell: Vec<u8>,
}

impl<W: Write> CsvWriter<W> {
    /// If `is_on_screen`, control characters are spelled out rather than kept.
    pub fn new(table: &Table, is_on_screen: bool, out: W) -> io::Result<Self> {
        let mut out = csv::Writer::from_writer(out);
        out.write_record(table.columns.iter().map(|column| column.name)).map_err(io_error)?;
        Ok(Self { out, is_on_screen, cell: Vec::new() })
    }
}

impl<W: Write> TableWriter for CsvWriter<W> {
    fn row(&mut self, row: &[Value<'_>]) -> io::Result<()> {
        for value in row {
            self.cell.clear();
            push_plain(value, &mut self.cell);
            if let Value::Text(text) = value {
                if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']) {
                    self.cell.push(b'\'');
                }
                let text = if self.is_on_screen { printable(text) } else { text.as_ref().into() };
                self.cell.extend_from_slice(text.as_bytes());
            }
            self.out.write_field(&self.cell).map_err(io_error)?;
        }
        self.out.write_record(None::<&[u8]>).map_err(io_error)
    }

    fn finish(mut self: Box<Self>, _: &Messages) -> io::Result<()> {
        self.out.flush()
    }
}

/// The crate's own conversion would hide that the cause is a closed pipe.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
