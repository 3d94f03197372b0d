//! The files of a run, and what was wrong with each.

use steplens_model::{FileInfo, RunFile};

use super::RANK;
use crate::table::send;
use crate::{Column, Query, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "inputs",
    about: "Each file, with what was repaired in it and lost from it",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: "no file has anything in the chosen steps or time",
    rows: |query, _, sink| {
        let files =
            query.files().filter(|file| is_selected(query, file)).flat_map(|RunFile { info, ranks, .. }| {
                std::iter::once(info).chain(&info.snapshots).map(|info| cells(query, info, ranks))
            });
        send(files, sink)
    },
};

const COLUMNS: [Column; 13] = [
    Column::new("path", Unit::Text, "The file; `-` is standard input"),
    Column::new("format", Unit::Text, "By content, such as `xspace`, `chrome`, `tfprof` or `recording`"),
    Column::detail("framework", Unit::Text, "The software that the trace is of"),
    Column::new("host", Unit::Text, "The machine, from the file's name or its content"),
    Column { about: "The trace's own rank, else the file's position in name order; null if it holds several", ..RANK },
    Column::detail("size_bytes", Unit::Bytes, "Its size as stored"),
    Column::detail("start_us", Unit::Time, "Its first event, after the start of the run"),
    Column::detail("duration_us", Unit::Time, "First start to last end"),
    Column::new(
        "records",
        Unit::Count,
        "XEvents, entries of `traceEvents`, a snapshot's blocks and entries, or a recording's samples of time and memory, as stored",
    ),
    Column::new("repaired", Unit::Count, "Damaged records that were kept. A missing end of the file counts as one"),
    Column::new(
        "dropped",
        Unit::Count,
        "Records lost, by the producer or in reading. A loss of unknown size counts as one",
    ),
    Column::new("suspect", Unit::Count, "Spans whose times cannot be true, and are not used"),
    Column::detail("warnings", Unit::Text, "Its warnings"),
];

fn is_selected(query: &Query<'_>, file: &RunFile) -> bool {
    let (selection, time) = (query.selection, file.info.time());
    let has_step = |steps: &crate::NumberSet| {
        file.info.ranks.iter().any(|rank| (0..rank.steps as u32).any(|step| steps.contains(step)))
    };
    selection.steps.as_ref().is_none_or(has_step)
        && selection.from.is_none_or(|from| time.as_ref().is_some_and(|time| query.since_start(time.end) >= from))
        && selection.to.is_none_or(|to| time.as_ref().is_some_and(|time| query.since_start(time.start) < to))
}

fn cells<'a>(query: &Query<'_>, info: &'a FileInfo, ranks: &[u32]) -> [Value<'a>; COLUMNS.len()] {
    let diagnostics = &info.diagnostics;
    [
        Value::Text(info.path.to_string_lossy()),
        Value::Text(info.format.name().into()),
        Value::text(info.framework.map(|framework| framework.name())),
        Value::text(info.host.as_deref()),
        Value::integer(ranks.first().copied().filter(|_| ranks.len() == 1)),
        Value::Integer(info.bytes.into()),
        Value::time(info.time().map(|time| query.since_start(time.start))),
        Value::time(info.time().map(|time| time.end - time.start)),
        Value::Integer(info.records.into()),
        Value::Integer(diagnostics.repaired.into()),
        Value::Integer(diagnostics.dropped.into()),
        Value::Integer(diagnostics.suspect.into()),
        Value::text(Some(diagnostics.warnings.join("; ")).filter(|text| !text.is_empty())),
    ]
}
