//! What the blocks of a report and of a comparison are made of: titles, bars and indented rows.

use anstyle::Style;
use steplens_analysis::{Column, Section, Unit, Value};
use steplens_model::words::grouped;

use super::{DIM, Grid};

pub const INDENT: &str = "  ";
const BAR_WIDTH: usize = 40;

pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("{INDENT}{line}\n")).collect()
}

/// A column that belongs to no table.
pub const fn column(name: &'static str, unit: Unit) -> Column {
    Column { name, unit, about: "", is_detail: false }
}

/// Rows without their details, to go under a title.
pub fn rows_block(columns: &[Column], rows: &[Vec<Value<'_>>], width: usize) -> String {
    indented(&Grid::new(columns, rows, width - INDENT.len(), false).text)
}

pub fn bar_line(name: &str, share: f64, style: Style, remark: &str, width: usize) -> String {
    let figures = format!("{INDENT}{name:<13} {:>5.1}% ", share * 100.0);
    let room = width.saturating_sub(figures.len() + 1);
    let bar = bar(share, room.min(BAR_WIDTH));
    let fits = !remark.is_empty() && bar.chars().count() + 2 + remark.len() <= room;
    let remark =
        if fits { format!("{}{DIM}{remark}{DIM:#}", if bar.is_empty() { "" } else { "  " }) } else { String::new() };
    if bar.is_empty() && !fits {
        format!("{}\n", figures.trim_end())
    } else {
        format!("{figures} {style}{bar}{style:#}{remark}\n")
    }
}

/// To an eighth of a cell.
fn bar(share: f64, width: usize) -> String {
    let eighths = (share * width as f64 * 8.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

pub fn section_title(section: &Section) -> String {
    let name = section.table.name;
    let title = match name {
        "devices" => "Devices",
        "kernels" => "Top kernels",
        "hlo-ops" => "Top XLA ops",
        "lines" => "Top lines",
        "ops" => "Top host ops",
        other => other,
    };
    if section.rows.len() == section.total_rows {
        return title.to_owned();
    }
    format!(
        "{title} ({} of {}; `steplens show {name}` has all)",
        section.rows.len(),
        grouped(section.total_rows as u64)
    )
}
