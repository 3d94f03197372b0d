//! The part of the report that a profile of nothing but stacks gives.

use steplens_analysis::{Column, ProfileSummary, Section, Unit, Value};
use steplens_model::code::file_name;
use steplens_model::words::{grouped, readable_bytes, readable_time};

use super::BOLD;
use super::lines::with_code;
use super::parts::{column, rows_block, section_title};
use super::text::paragraph;

/// An amount of time, of bytes or of anything else.
pub fn readable(amount: i128, unit: Unit) -> String {
    match unit {
        Unit::Time => readable_time(amount),
        Unit::Bytes => readable_bytes(amount as f64),
        _ => {
            let sign = if amount < 0 { "-" } else { "" };
            format!("{sign}{}", grouped(amount.unsigned_abs()))
        }
    }
}

/// The totals, and then the top of `frames` and of `lines`.
pub fn blocks(summary: &ProfileSummary, sections: &[Section], width: usize) -> Vec<String> {
    let columns = ["total", "measure"].map(|name| column(name, Unit::Text));
    let totals =
        summary.series.iter().map(|it| [readable(it.total, it.unit), it.name.clone()].map(|it| Value::Text(it.into())));
    let mut blocks = vec![
        paragraph(BOLD, "Measures", width) + &rows_block(&columns, &totals.map(Vec::from).collect::<Vec<_>>(), width),
    ];

    let section = |name| sections.iter().find(|section| section.table.name == name && !section.rows.is_empty());
    if let Some((frames, main)) = section("frames").zip(summary.series.first()) {
        let cell = |(value, column): (&Value<'static>, &Column)| match value {
            Value::Text(path) if column.name == "file" => Value::Text(file_name(path).to_owned().into()),
            value => value.clone(),
        };
        let rows: Vec<_> =
            frames.rows.iter().map(|row| row.iter().zip(frames.table.columns).map(cell).collect()).collect();
        let title = section_title(frames).replacen("frames", &format!("Top functions by {}", main.name), 1);
        blocks.push(paragraph(BOLD, &title, width) + &rows_block(frames.table.columns, &rows, width));
    }
    // The first column is the file.
    if let Some(lines) = section("lines").filter(|lines| lines.rows.iter().any(|row| row[0] != Value::Null)) {
        let columns = ["device_us", "host_us", "samples", "live_bytes", "alloc_bytes"];
        blocks.push(paragraph(BOLD, &section_title(lines), width) + &with_code(lines, &columns, &summary.home, width));
    }
    blocks
}
