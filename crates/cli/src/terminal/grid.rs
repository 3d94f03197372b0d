//! Lays rows out in columns within a width. Names are shortened and detail columns give way; numbers are never cut.

use std::fmt::Write;

use steplens_analysis::{Column, Unit, Value, fullest_form, shorten};
use steplens_model::words::{grouped, printable, readable_time, three_digits};
use unicode_width::UnicodeWidthStr;

use super::DIM;
use super::text::elide;

const GAP: usize = 2;

/// What a column of text keeps before detail columns give way, and the least that it ever gets.
const SYMBOL_WIDTH: usize = 56;
const TEXT_WIDTH: usize = 30;
const LEAST_WIDTH: usize = 12;

pub struct Grid {
    /// The heading and the rows, each ending in a line break.
    pub text: String,
    /// The columns with data for which there was no room.
    pub left_out: Vec<&'static str>,
}

struct Laid<'a> {
    column: &'a Column,
    heading: String,
    cells: Vec<String>,
    /// What its longest cell needs, and what it has.
    wanted: usize,
    width: usize,
}

impl Grid {
    /// Columns without data are dropped, and so are all details unless `with_details`.
    pub fn new(columns: &[Column], rows: &[Vec<Value<'_>>], width: usize, with_details: bool) -> Self {
        let is_blank = |value: &Value<'_>, column: &Column| {
            *value == Value::Null || (column.is_detail && matches!(value, Value::Time(0) | Value::Flag(false)))
        };
        let has_data = |position: usize| !rows.iter().all(|row| is_blank(&row[position], &columns[position]));
        let shown = columns
            .iter()
            .enumerate()
            .filter(|&(position, column)| has_data(position) && (with_details || !column.is_detail));
        let mut laid: Vec<_> =
            shown.map(|(position, column)| Laid::new(column, rows.iter().map(|row| &row[position]))).collect();
        let left_out = fit(&mut laid, width);

        let mut text = String::new();
        let line = |cell: &dyn Fn(&Laid<'_>) -> String| {
            laid.iter()
                .map(|column| column.pad(&cell(column)))
                .collect::<Vec<_>>()
                .join(&" ".repeat(GAP))
                .trim_end()
                .to_owned()
        };
        if !rows.is_empty() {
            let _ = writeln!(text, "{DIM}{}{DIM:#}", line(&|column| elide(&column.heading, column.width)));
        }
        for row in 0..rows.len() {
            let _ = writeln!(text, "{}", line(&|column| column.fitted(row)));
        }
        Self { text, left_out }
    }
}

/// Sets the widths, and gives the names of the columns that had to go.
fn fit(laid: &mut Vec<Laid<'_>>, width: usize) -> Vec<&'static str> {
    let used = |laid: &[Laid<'_>]| laid.iter().map(|column| column.width + GAP).sum::<usize>().saturating_sub(GAP);
    let mut left_out = Vec::new();
    while used(laid) > width {
        let widest_text = laid.iter().enumerate().filter(|(_, column)| column.is_text() && column.width > LEAST_WIDTH);
        let widest_text = widest_text.max_by_key(|(_, column)| column.width).map(|(position, _)| position);
        match (laid.iter().rposition(|column| column.column.is_detail), widest_text) {
            (Some(detail), _) => left_out.push(laid.remove(detail).column.name),
            (None, Some(text)) => laid[text].width -= 1,
            (None, None) => left_out.extend(laid.pop().map(|column| column.column.name)),
        }
    }
    for _ in used(laid)..width {
        if let Some(narrowest) =
            laid.iter_mut().filter(|column| column.width < column.wanted).min_by_key(|column| column.width)
        {
            narrowest.width += 1;
        }
    }
    left_out.reverse();
    left_out
}

impl<'a> Laid<'a> {
    fn new<'v>(column: &'a Column, values: impl Iterator<Item = &'v Value<'v>>) -> Self {
        let cells: Vec<String> = values.map(|value| readable(value, column.unit)).collect();
        let heading = heading(column);
        let fullest = |cell: &String| {
            if column.unit == Unit::Symbol { shorten(cell).next().map_or(0, |name| name.width()) } else { cell.width() }
        };
        let wanted = cells.iter().map(fullest).chain([heading.width()]).max().unwrap_or(0);
        let width = match column.unit {
            Unit::Symbol => wanted.min(SYMBOL_WIDTH),
            Unit::Text => wanted.min(TEXT_WIDTH),
            _ => wanted,
        };
        Self { column, heading, cells, wanted, width }
    }

    fn is_text(&self) -> bool {
        matches!(self.column.unit, Unit::Text | Unit::Symbol)
    }

    fn fitted(&self, row: usize) -> String {
        let cell = &self.cells[row];
        if self.column.unit != Unit::Symbol {
            return elide(cell, self.width);
        }
        elide(&fullest_form(cell, |form| form.width() <= self.width), self.width)
    }

    fn pad(&self, cell: &str) -> String {
        let padding = " ".repeat(self.width.saturating_sub(cell.width()));
        if self.is_text() { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
    }
}

/// The cells carry their units, so the heading drops its own.
fn heading(column: &Column) -> String {
    match column.name {
        "total_fraction" | "self_fraction" => "share".to_owned(),
        "busy_fraction" => "busy %".to_owned(),
        name => ["_us", "_bytes"].iter().find_map(|unit| name.strip_suffix(unit)).unwrap_or(name).replace('_', " "),
    }
}

fn readable(value: &Value<'_>, unit: Unit) -> String {
    match (value, unit) {
        (Value::Null, _) => "-".to_owned(),
        (&Value::Flag(flag), _) => if flag { "yes" } else { "no" }.to_owned(),
        (&Value::Integer(count), Unit::Count) => grouped(count.unsigned_abs()),
        (&Value::Integer(bytes), Unit::Bytes) => with_prefix(bytes, "B"),
        (&Value::Integer(flops), Unit::Flops) => with_prefix(flops, "FLOP"),
        (Value::Integer(number), _) => number.to_string(),
        (&Value::Time(ps), _) => readable_time(ps),
        (Value::Fraction(fraction), _) => format!("{:.1}%", fraction * 100.0),
        (Value::Text(text), _) => printable(text).into_owned(),
    }
}

fn with_prefix(amount: i128, unit: &str) -> String {
    let scaled = ["k", "M", "G", "T", "P", "E"]
        .into_iter()
        .zip(1..)
        .map(|(prefix, power)| (amount as f64 / 1000_f64.powi(power), prefix));
    match scaled.take_while(|&(value, _)| value >= 0.9995).last() {
        Some((value, prefix)) => format!("{} {prefix}{unit}", three_digits(value)),
        None => format!("{amount} {unit}"),
    }
}
