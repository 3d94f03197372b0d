//! A table for reading: its first rows, fitted to the terminal.

use std::cmp::Reverse;
use std::io::{self, Write};

use steplens_analysis::{Messages, Options, Table, Unit, Value};
use steplens_model::words::{counted, grouped, printable};

use steplens_output::TableWriter;

use super::Destination;
use super::lines::tidy_lines;
use crate::terminal::{self, DIM, Grid};

pub struct TextWriter<'a> {
    table: &'static Table,
    out: &'a mut Destination,
    /// For each column, whether it is shown.
    displayed: Vec<bool>,
    limit: usize,
    rows: Vec<Vec<Value<'static>>>,
    total_rows: u64,
}

impl<'a> TextWriter<'a> {
    pub fn new(table: &'static Table, options: &Options, limit: usize, out: &'a mut Destination) -> Self {
        let displayed = table.columns.iter().map(|column| table.displays(column, options)).collect();
        Self { table, out, displayed, limit, rows: Vec::new(), total_rows: 0 }
    }

    /// The first rows of a tree are all of its first branch. So it keeps those that took most time instead, which
    /// includes their parents.
    fn prune(&mut self) {
        let position = |unit| self.table.columns.iter().position(|column| column.unit == unit);
        let Some(depth) = position(Unit::Depth) else { return };
        let time_of = |row: &[Value<'_>]| match position(Unit::Time).map(|time| &row[time]) {
            Some(&Value::Time(time)) => time,
            _ => 0,
        };
        // Capped by its parent's, so that no row outranks its parent.
        let mut weights: Vec<i128> = Vec::new();
        let mut ranking: Vec<_> = (self.rows.iter().enumerate())
            .map(|(index, row)| {
                weights.truncate(terminal::depth_of(&row[depth]));
                let weight = time_of(row).min(weights.last().copied().unwrap_or(i128::MAX));
                weights.push(weight);
                (Reverse(weight), weights.len(), index)
            })
            .collect();
        ranking.sort_unstable();
        ranking.truncate(self.limit);
        ranking.sort_unstable_by_key(|&(.., index)| index);
        self.rows = ranking.into_iter().map(|(.., index)| std::mem::take(&mut self.rows[index])).collect();
    }
}

impl TableWriter for TextWriter<'_> {
    fn row(&mut self, row: &[Value<'_>]) -> io::Result<()> {
        self.total_rows += 1;
        if self.rows.len() < self.limit || self.table.is_tree() {
            let cell =
                |(value, &is_shown): (&Value<'_>, _)| if is_shown { value.clone().into_owned() } else { Value::Null };
            self.rows.push(row.iter().zip(&self.displayed).map(cell).collect());
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: &Messages) -> io::Result<()> {
        if self.total_rows == 0 {
            return Ok(());
        }
        let width = terminal::width();
        self.prune();
        let mut columns = self.table.columns.to_vec();
        let folder = tidy_lines(&mut columns, &mut self.rows);
        let mut grid = Grid::new(&columns, &self.rows, width, true);
        if let (1, [row], false) = (self.total_rows, &self.rows[..], grid.left_out.is_empty()) {
            grid = Grid { text: terminal::list(&columns, row, width), left_out: Vec::new() };
        }
        let mut footer = match self.rows.len() as u64 {
            shown if shown == self.total_rows => format!("{}.", counted(shown, "row")),
            shown => format!("{} of {}; --limit shows more.", grouped(shown), counted(self.total_rows, "row")),
        };
        footer.extend(folder.map(|folder| format!(" The files are in {}.", printable(&folder))));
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
