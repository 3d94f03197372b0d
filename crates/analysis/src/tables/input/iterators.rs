//! The tree of tf.data iterators, with the time for which each holds its pipeline up.

use std::cmp::Reverse;
use std::io;

use crate::input::blocking;
use crate::input::bottleneck::slow_stage;
use crate::input::pipeline::{Pipeline, stage_of};
use crate::table::send;
use crate::tables::RANK;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "input-iterators",
    about: "The tree of each rank's tf.data iterators, from the one that the job calls to the sources",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "no tf.data iterator was called while the profiler recorded the host; other loaders are in `input-ops`",
    rows: |query, _, sink| send(query.try_summarize(rows)?.iter().flatten(), sink),
};

const COLUMNS: [Column; 12] = [
    Column::new("depth", Unit::Depth, "How many stages lie between it and the job"),
    Column::new("name", Unit::Text, "Its stage"),
    Column::new("total_us", Unit::Time, "The sum of its calls, on all threads"),
    Column::new("self_us", Unit::Time, "The same without the iterators inside them on their thread"),
    Column::new("blocking_us", Unit::Time, "Time in which the root is being called and waits for this stage itself"),
    Column::new("calls", Unit::Count, "How often it was called"),
    Column::new("asynchronous", Unit::Flag, "Whether it calls its input ahead of time, on other threads"),
    Column::new(
        "bottleneck",
        Unit::Flag,
        "Whether it blocks longest on its rank, in a pipeline with a call over 50 µs",
    ),
    Column::detail("long_name", Unit::Text, "Its stages from the root. `[*]` stands for the numbers of its instances"),
    RANK,
    Column::detail("start_us", Unit::Time, "The start of its slowest call"),
    Column::detail("duration_us", Unit::Time, "The length of that call"),
];

fn rows(view: &View<'_>) -> io::Result<Vec<[Value<'static>; COLUMNS.len()]>> {
    let pipeline = Pipeline::of(&view.trace.catalog);
    let calls = blocking::measure(view, &pipeline)?;
    let (slow, children) = (slow_stage(&pipeline, &calls), pipeline.children());
    let mut is_shown: Vec<bool> = calls.iter().map(|calls| calls.count > 0).collect();
    for (position, stage) in pipeline.stages.iter().enumerate().rev() {
        if let Some(parent) = stage.parent {
            is_shown[parent] |= is_shown[position];
        }
    }
    let longest_last = |stages: &[usize], depth: i128| {
        let mut shown: Vec<_> = stages.iter().filter(|&&stage| is_shown[stage]).map(|&stage| (stage, depth)).collect();
        shown.sort_by_key(|&(stage, _)| (calls[stage].total, Reverse(stage)));
        shown
    };

    let roots: Vec<_> = (0..calls.len()).filter(|&stage| pipeline.stages[stage].parent.is_none()).collect();
    let (mut waiting, mut rows) = (longest_last(&roots, 0), Vec::new());
    while let Some((position, depth)) = waiting.pop() {
        let (stage, calls) = (&pipeline.stages[position], &calls[position]);
        rows.push([
            Value::Integer(depth),
            Value::Text(stage_of(&stage.long_name).to_owned().into()),
            Value::Time(calls.total),
            Value::Time(calls.own),
            Value::Time(calls.blocking.size().into()),
            Value::Integer(calls.count.into()),
            Value::Flag(stage.runs_ahead()),
            Value::Flag(slow == Some(position)),
            Value::Text(stage.long_name.clone().into()),
            Value::Integer(view.rank.into()),
            Value::time(calls.slowest.map(|call| view.since_start(call.start))),
            Value::time(calls.slowest.map(|call| call.duration())),
        ]);
        waiting.extend(longest_last(&children[position], depth + 1));
    }
    Ok(rows)
}
