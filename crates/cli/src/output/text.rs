//! A table for reading: its first rows, fitted to the terminal.

use std::io::{self, Write};

use steplens_analysis::{Messages, Table, Value};
use steplens_model::words::{counted, grouped};

use steplens_output::TableWriter;

use super::Destination;
use crate::terminal::{self, DIM, Grid};

pub struct TextWriter<'a> {
    table: &'static Table,
    out: &'a mut Destination,
    limit: usize,
    rows: Vec<Vec<Value<'static>>>,
    total_rows: u64,
}

impl<'a> TextWriter<'a> {
    pub fn new(table: &'static Table, limit: usize, out: &'a mut Destination) -> Self {
        Self { table, out, limit, rows: Vec::new(), total_rows: 0 }
    }
}

impl TableWriter for TextWriter<'_> {
    fn row(&mut self, row: &[Value<'_>]) -> io::Result<()> {
        self.total_rows += 1;
        if self.rows.len() < self.limit {
            self.rows.push(row.iter().cloned().map(Value::into_owned).collect());
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Messages) -> io::Result<()> {
        if self.total_rows == 0 {
            return Ok(());
        }
        let width = terminal::width();
        let grid = Grid::new(self.table.columns, &self.rows, width, true);
        let mut footer = match self.rows.len() as u64 {
            shown if shown == self.total_rows => format!("{}.", counted(shown, "row")),
            shown => format!("{} of {}; --limit shows more.", grouped(shown), counted(self.total_rows, "row")),
        };
        if !grid.left_out.is_empty() {
            footer += &format!(" No room for {}; --format csv has every column.", grid.left_out.join(", "));
        }
        let text = format!("{}{DIM}{}{DIM:#}\n", grid.text, terminal::wrap(&footer, width).join("\n"));
        if self.out.is_stdout() {
            terminal::print(&text)
        } else {
            write!(self.out, "{}", anstream::adapter::strip_str(&text))
        }
    }
}
