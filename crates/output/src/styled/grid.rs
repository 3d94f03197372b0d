//! Lays rows out in columns within a width. Names are shortened and detail columns give way; numbers are never cut.

use std::fmt::Write;

use steplens_analysis::{Column, Unit, Value, fullest_form, shorten};
use steplens_model::words::{grouped, printable, readable_time, three_digits};
use unicode_width::UnicodeWidthStr;

use super::DIM;
use super::text::{cut, elide};

const GAP: usize = 2;

/// What a column of text keeps before detail columns give way, and the least that it ever gets.
const SYMBOL_WIDTH: usize = 56;
const TEXT_WIDTH: usize = 30;
const LEAST_WIDTH: usize = 12;

/// Rows that are laid out.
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
    /// For the names of a tree, the room before each.
    indents: Vec<usize>,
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
            .filter(|&(_, column)| column.unit != Unit::Depth)
            .filter(|&(position, column)| has_data(position) && (with_details || !column.is_detail));
        let mut laid: Vec<_> =
            shown.map(|(position, column)| Laid::new(column, rows.iter().map(|row| &row[position]))).collect();
        if let Some(depth) = columns.iter().position(|column| column.unit == Unit::Depth) {
            let names = laid.iter_mut().find(|column| column.is_text());
            names.into_iter().for_each(|names| names.indent(rows.iter().map(|row| depth_of(&row[depth]))));
        }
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
        Self { column, heading, cells, indents: Vec::new(), wanted, width }
    }

    fn indent(&mut self, depths: impl Iterator<Item = usize>) {
        self.indents = depths.map(|depth| (depth * GAP).min(TEXT_WIDTH)).collect();
        let deepest = self.indents.iter().copied().max().unwrap_or(0);
        (self.wanted, self.width) = (self.wanted + deepest, self.width + deepest);
    }

    fn is_text(&self) -> bool {
        matches!(self.column.unit, Unit::Text | Unit::Symbol)
    }

    fn fitted(&self, row: usize) -> String {
        let indent = self.indents.get(row).map_or(0, |&indent| indent.min(self.width / 2));
        let (cell, width) = (&self.cells[row], self.width - indent);
        let text = match self.column.unit {
            Unit::Symbol => elide(&fullest_form(cell, |form| form.width() <= width), width),
            _ if self.column.name == "code" => cut(cell, width),
            _ => elide(cell, width),
        };
        " ".repeat(indent) + &text
    }

    fn pad(&self, cell: &str) -> String {
        let padding = " ".repeat(self.width.saturating_sub(cell.width()));
        if self.is_text() { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
    }
}

/// The value of a column of [`Unit::Depth`].
pub fn depth_of(value: &Value<'_>) -> usize {
    if let &Value::Integer(depth) = value { depth as usize } else { 0 }
}

/// One row as a list of its values, for a table that would not fit across.
pub fn list(columns: &[Column], row: &[Value<'_>], width: usize) -> String {
    let known = || columns.iter().zip(row).filter(|(_, value)| **value != Value::Null);
    let names = known().map(|(column, _)| heading(column).len()).max().unwrap_or(0) + GAP;
    let line = |(column, value): (&Column, _)| {
        let value = elide(&readable(value, column.unit), width.saturating_sub(names).max(LEAST_WIDTH));
        format!("{DIM}{:names$}{DIM:#}{value}\n", heading(column))
    };
    known().map(line).collect()
}

/// The cells carry their units, so the heading drops its own.
fn heading(column: &Column) -> String {
    match column.name {
        "total_fraction" | "self_fraction" => "share".to_owned(),
        "total_bytes" => "total bytes".to_owned(),
        "nrt_fraction" => "NRT %".to_owned(),
        "nrt_us" => "NRT".to_owned(),
        "neuroncore_us" => "NC time".to_owned(),
        "neuroncore_sum_us" => "NC sum".to_owned(),
        "neuron_estimate" => "estimate".to_owned(),
        name if let Some(name) = name.strip_suffix("_fraction") => format!("{} %", name.replace('_', " ")),
        name if let Some(name) = name.strip_suffix("_per_s") => format!("{}/s", name.replace('_', " ")),
        name => ["_us", "_bytes", "_watts", "_joules"]
            .iter()
            .find_map(|unit| name.strip_suffix(unit))
            .unwrap_or(name)
            .replace('_', " "),
    }
}

fn readable(value: &Value<'_>, unit: Unit) -> String {
    match (value, unit) {
        (Value::Null, _) => "-".to_owned(),
        (&Value::Flag(flag), _) => if flag { "yes" } else { "no" }.to_owned(),
        (&Value::Integer(count), Unit::Count) => grouped(count.unsigned_abs()),
        (&Value::Integer(bytes), Unit::Bytes) => with_prefix(bytes as f64, "B"),
        (&Value::Integer(flops), Unit::Flops) => with_prefix(flops as f64, "FLOP"),
        (Value::Integer(number), _) => number.to_string(),
        (&Value::Time(ps), _) => readable_time(ps),
        (Value::Real(fraction), Unit::Fraction) => format!("{:.1}%", fraction * 100.0),
        (&Value::Real(rate), Unit::FlopRate) => with_prefix(rate, "FLOP/s"),
        (&Value::Real(rate), Unit::ByteRate) => with_prefix(rate, "B/s"),
        (&Value::Real(power), Unit::Watts) => with_prefix(power, "W"),
        (&Value::Real(energy), Unit::Joules) => with_prefix(energy, "J"),
        (&Value::Real(real), _) => with_prefix(real, "").trim_end().to_owned(),
        (Value::Text(text), _) => printable(text).into_owned(),
    }
}

fn with_prefix(amount: f64, unit: &str) -> String {
    let prefixes = ["n", "µ", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip(-3..);
    let scaled = prefixes.map(|(prefix, power)| (amount / 1000_f64.powi(power), prefix));
    // A number without a unit reads better as 0.25 than as 250 m.
    let fitting = scaled
        .take_while(|&(value, _)| value.abs() >= 0.9995)
        .last()
        .filter(|_| !unit.is_empty() || amount.abs() >= 1.0);
    match fitting {
        None | Some((_, "")) if amount.fract() == 0.0 => format!("{amount} {unit}"),
        None => format!("{} {unit}", three_digits(amount)),
        Some((value, prefix)) => format!("{} {prefix}{unit}", three_digits(value)),
    }
}
