//! A comparison of two runs as text.

use std::path::Path;

use anstyle::Style;
use steplens_analysis::diff::{Change, Comparison, Diff, Verdict};
use steplens_analysis::{Column, Unit, Value};
use steplens_model::words::counted;

use super::parts::{column, rows_block};
use super::series::readable;
use super::text::paragraph;
use super::{BOLD, DIM};

fn columns(unit: Unit) -> [Column; 5] {
    [
        column("change", unit),
        column("base", unit),
        column("new", unit),
        column("name", Unit::Symbol),
        column("line", Unit::Text),
    ]
}

/// A comparison, with at most `limit` rows in each list.
pub fn diff(diff: &Diff, limit: usize, width: usize) -> String {
    let mut head = paragraph(DIM, &format!("{} against {}", diff.runs[1], diff.runs[0]), width);
    for (position, kind) in diff.kinds.iter().enumerate() {
        head += &paragraph(if position == 0 { BOLD } else { Style::new() }, &headline(kind, diff), width);
    }
    let mut blocks = vec![head];
    let lists = [
        (if diff.main().is_whole_run { "Changes" } else { "Changes in a step" }, &diff.changes),
        ("By module", &diff.modules),
        (if diff.measure.is_some() { "By function" } else { "By op" }, &diff.ops),
        ("By kernel", &diff.kernels),
    ];
    for (title, changes) in lists {
        let rows: Vec<_> =
            changes.iter().filter(|change| change.delta() != 0).take(limit).map(|it| row(it, diff.unit)).collect();
        // Without lines or modules, those lists would only repeat the ops.
        let is_telling = match title {
            "By module" => changes.iter().any(|change| !change.name.starts_with('(')),
            "By op" | "By function" => diff.changes.iter().any(|change| place(change).is_some()),
            _ => true,
        };
        if is_telling && !rows.is_empty() {
            blocks.push(paragraph(BOLD, title, width) + &rows_block(&columns(diff.unit), &rows, width));
        }
    }
    let notes: String =
        diff.messages.notes.iter().map(|note| paragraph(DIM, &format!("Note: {note}."), width)).collect();
    blocks.extend((!notes.is_empty()).then_some(notes));
    blocks.join("\n")
}

fn headline(kind: &Comparison, diff: &Diff) -> String {
    let ([base, new], percent) = (kind.means().map(|it| readable(it, diff.unit)), kind.change_fraction() * 100.0);
    let verdict = match kind.verdict {
        Some(Verdict::Slower) if diff.unit != Unit::Time => "More",
        Some(Verdict::Faster) if diff.unit != Unit::Time => "Less",
        Some(Verdict::Slower) => "Slower",
        Some(Verdict::Faster) => "Faster",
        Some(Verdict::Same) => "The same, within the noise",
        None => "Too few steps to judge",
    };
    if kind.is_whole_run {
        let whole = diff.measure.as_ref().map_or("the run".to_owned(), |measure| format!("`{measure}`"));
        return format!("{verdict}: {whole} goes from {base} to {new} ({percent:+.1}%)");
    }
    let step = kind.kind.as_ref().map_or("step".to_owned(), |kind| format!("{kind} step"));
    let (before, after) = (kind.steps[0].len(), counted(kind.steps[1].len() as u64, "step"));
    format!("{verdict}: a {step} goes from {base} to {new} ({percent:+.1}%), over {before} and {after}")
}

fn row(change: &Change, unit: Unit) -> Vec<Value<'_>> {
    let sign = if change.delta() > 0 { "+" } else { "" };
    let amount = if unit == Unit::Time { Value::Time } else { Value::Integer };
    let time = |time| if time > 0 { amount(time) } else { Value::Null };
    vec![
        Value::Text(format!("{sign}{}", readable(change.delta(), unit)).into()),
        time(change.times[0]),
        time(change.times[1]),
        Value::Text(change.name.as_str().into()),
        place(change).map_or(Value::Null, |place| Value::Text(place.into())),
    ]
}

/// A fix often removes a line from the step, and then only the base tells which it was.
fn place(change: &Change) -> Option<String> {
    let (was, line) =
        change.line.as_ref().map(|line| ("", line)).or(change.base_line.as_ref().map(|it| ("was ", it)))?;
    let file = Path::new(&line.file);
    let near = std::env::current_dir().ok().and_then(|folder| file.strip_prefix(folder).ok());
    Some(format!("{was}{}:{}", near.unwrap_or(file).display(), line.line))
}
