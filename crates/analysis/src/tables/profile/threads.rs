//! What each sampled thread did with its time.

use steplens_model::profile::{Process, Thread};

use super::{GIL, NO_PROFILE, PID, PROCESS, RANK, ROLE, RUNNABLE};
use crate::sampled::Sampled;
use crate::sampled::tally::Spent;
use crate::table::send;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "threads",
    about: "Each sampled thread of each process",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: NO_PROFILE,
    rows: |query, _, sink| send(query.summarize(rows)?.into_iter().flatten(), sink),
};

const COLUMNS: [Column; 14] = [
    RANK,
    PID,
    ROLE,
    PROCESS,
    Column::new("tid", Unit::Number, "The system's id of the thread, which for the main one is the pid"),
    Column::new("thread", Unit::Text, "Its name"),
    Column::new("python_us", Unit::Time, "Running bytecode"),
    Column::new("native_us", Unit::Time, "In compiled code"),
    Column::new("system_us", Unit::Time, "In the operating system"),
    Column::new("wait_us", Unit::Time, "Not running; null for a thread without a Python frame"),
    GIL,
    RUNNABLE,
    Column::detail("start_us", Unit::Time, "Its first sample, after the start of the run"),
    Column::detail("duration_us", Unit::Time, "First sample to last"),
];

fn rows(view: &View<'_>) -> Vec<[Value<'static>; COLUMNS.len()]> {
    let Some(sampled) = Sampled::of(view) else { return Vec::new() };
    let rank_of = sampled.ranks();
    let row = |(process, thread): (&Process, &Thread)| {
        let seen = sampled.samples(thread).map(|sample| sample.time).reduce(|all, time| all.hull(time))?;
        let times = Spent::of(sampled.samples(thread)).measures(thread.runs_python);
        let name = |name: &str| Value::text((!name.is_empty()).then(|| name.to_owned()));
        Some([
            Value::integer(rank_of(process)),
            Value::integer(process.pid),
            Value::Text(process.role.name().into()),
            name(&process.name),
            Value::integer(thread.tid),
            name(&thread.name),
            Value::time(times.python),
            Value::time(times.native),
            Value::time(times.system),
            Value::time(times.wait),
            Value::time(times.gil),
            Value::time(times.runnable),
            Value::Time(view.since_start(seen.start)),
            Value::Time(seen.duration().into()),
        ])
    };
    let threads = sampled.processes().flat_map(|process| process.threads.iter().map(move |thread| (process, thread)));
    threads.filter_map(row).collect()
}
