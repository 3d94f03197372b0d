//! How long each step took, and where that time went.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steplens_model::{Step, WidePs};

use super::{COMM, COMM_EXPOSED, COMM_OVERLAPPED, COMPUTE, COPY, COPY_EXPOSED, IDLE, RANK, time_spent};
use crate::activity::Activity;
use crate::table::send;
use crate::view::View;
use crate::{Breakdown, Column, Place, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "steps",
    about: "Each step of each rank, split into compute, communication, copy and idle time",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: "the trace has no step markers, and nothing in it repeats like a step; in PyTorch, give the profiler a `schedule` and call its \
        `step()`; in JAX, wrap each step in `jax.profiler.StepTraceAnnotation`; samples alone tell only the steps of a PyTorch loop \
        whose passes last several samples",
    rows: |query, _, sink| send(query.summarize(rows)?.iter().flatten().map(Row::cells), sink),
};

pub const NO_STEPS: &str = "the trace has no step markers, and nothing in it repeats like a step; in PyTorch, give the profiler a `schedule` and call its \
    `step()`; in JAX, wrap each step in `jax.profiler.StepTraceAnnotation`";

const COLUMNS: [Column; 17] = [
    RANK,
    Column::new("step", Unit::Number, "Its position among the rank's steps, from 0"),
    Column::new("name", Unit::Text, "The producer's name for it"),
    Column::detail("start_us", Unit::Time, "Its start, after the start of the run"),
    Column::new("duration_us", Unit::Time, "The wall time that it accounts for, on host and device"),
    COMPUTE,
    COMM_EXPOSED,
    COPY_EXPOSED,
    IDLE,
    Column::detail("host_us", Unit::Time, "The length of its marker on the host"),
    Column::detail(
        "device_us",
        Unit::Time,
        "First start to last end of the work that it launched, on the device where that is longest",
    ),
    COMM,
    COMM_OVERLAPPED,
    COPY,
    Column::detail(
        "measured_on",
        Unit::Text,
        "`device`, as the mean over the rank's devices, or `host` if there are none",
    ),
    Column::detail("inferred", Unit::Flag, "Whether the step was guessed rather than marked"),
    Column::new("kind", Unit::Text, "Such as `train`, `eval`, `prefill` or `decode`; null if all steps are alike"),
];

#[derive(Serialize, Deserialize)]
struct Row {
    rank: u32,
    position: usize,
    step: Step,
    start: WidePs,
    spent: Option<(Place, Breakdown)>,
}

fn rows(view: &View<'_>) -> Vec<Row> {
    let activities = if view.trace.steps.is_empty() { Vec::new() } else { Activity::of_rank(view) };
    let activities = Activity::principal(&activities);
    let row = |(position, step): (usize, &Step)| {
        let known = activities.iter().filter(|activity| step.is_whole && activity.is_known(step.window));
        let parts: Vec<_> = known.map(|activity| activity.breakdown([step.window])).collect();
        let spent = activities.first().map(|activity| activity.place()).zip(Breakdown::mean(&parts));
        Row { rank: view.rank, position, step: step.clone(), start: view.since_start(step.window.start), spent }
    };
    view.steps().collect::<Vec<_>>().into_par_iter().map(row).collect()
}

impl Row {
    fn cells(&self) -> [Value<'_>; COLUMNS.len()] {
        let [compute, comm_exposed, copy_exposed, idle, comm, comm_overlapped, copy] =
            time_spent(self.spent.map(|(_, spent)| spent));
        [
            Value::Integer(self.rank.into()),
            Value::Integer(self.position as i128),
            Value::Text(self.step.name.as_str().into()),
            Value::Time(self.start),
            Value::Time(self.step.window.duration().into()),
            compute,
            comm_exposed,
            copy_exposed,
            idle,
            Value::time(self.step.host.filter(|_| !self.step.inferred).map(|host| host.duration())),
            Value::time(self.step.device_duration),
            comm,
            comm_overlapped,
            copy,
            Value::text(self.spent.map(|(place, _)| place.name())),
            Value::Flag(self.step.inferred),
            Value::text(self.step.kind.as_deref()),
        ]
    }
}
