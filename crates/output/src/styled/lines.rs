//! Rows of `lines`, each with its source text.

use steplens_analysis::{Column, Section, Unit, Value};
use steplens_model::words::printable;
use unicode_width::UnicodeWidthStr;

use super::Grid;
use super::parts::{INDENT, column};
use super::text::cut;

/// Some columns of `lines`, then each line's place, and as much of its text as there is room for.
pub fn with_code(section: &Section, names: &[&str], home: &str, width: usize) -> String {
    const LEAST_CODE: usize = 12;
    let all = section.table.columns;
    let position = |name: &str| all.iter().position(|column| column.name == name);
    let text = |row: &[Value<'_>], name| match position(name).map(|position| &row[position]) {
        Some(Value::Text(text)) => Some(text.to_string()),
        _ => None,
    };
    let chosen: Vec<usize> = names.iter().filter_map(|name| position(name)).collect();
    let cells = |row: &Vec<Value<'static>>| {
        let figure = |&position: &usize| match &row[position] {
            Value::Time(0) | Value::Integer(0) | Value::Flag(false) => Value::Null,
            value => value.clone(),
        };
        let place = text(row, "source").map(|source| source.strip_prefix(home).map(str::to_owned).unwrap_or(source));
        chosen
            .iter()
            .map(figure)
            .chain([Value::Text(place.unwrap_or_else(|| "-".to_owned()).into())])
            .collect::<Vec<_>>()
    };
    let figures = chosen.iter().map(|&position| {
        let name = match all[position].name {
            "time_fraction" => "cpu_fraction",
            "leak_bytes_per_s" => "leak",
            name => name,
        };
        Column { name, is_detail: false, ..all[position] }
    });
    let columns: Vec<_> = figures.chain([column("line", Unit::Text)]).collect();
    let rows: Vec<_> = section.rows.iter().map(cells).collect();
    let grid = Grid::new(&columns, &rows, width - INDENT.len(), false).text;
    let (heading, lines) = grid.split_once('\n').unwrap_or_default();
    let used = lines.lines().map(UnicodeWidthStr::width).max().unwrap_or(0);
    let room = Some(width.saturating_sub(2 * INDENT.len() + used)).filter(|&room| room >= LEAST_CODE);
    let line = |(figures, row): (&str, &Vec<Value<'_>>)| {
        let code = text(row, "code").or(text(row, "function")).unwrap_or_else(|| "(outside your code)".to_owned());
        let code =
            room.map(|room| format!("{}{INDENT}{}", " ".repeat(used - figures.width()), cut(&printable(&code), room)));
        format!("{INDENT}{figures}{}\n", code.unwrap_or_default())
    };
    format!("{INDENT}{heading}\n") + &lines.lines().zip(&section.rows).map(line).collect::<String>()
}
