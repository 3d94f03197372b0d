//! Whether input holds the job up, and what to try.

use super::NO_INPUT;
use super::ops::{self, Class};
use super::steps::{self, HOST_WAIT, TO_DEVICE, WAIT};
use crate::input::bottleneck::bottleneck;
use crate::input::pipeline::{reads_files, runs_ahead, stage_of};
use crate::merge::{ByRank, merge_by_key};
use crate::table::send;
use crate::{Column, Error, Query, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "input-summary",
    about: "One row: whether input holds the steps up, and where the host's time for input goes, over all ranks",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: NO_INPUT,
    rows: |query, _, sink| send(row(query)?, sink),
};

const COLUMNS: [Column; 15] = [
    Column::new("verdict", Unit::Text, "`host` from 20% of input, `both` from 5%, else `device`; or `unknown`"),
    Column::new("input_fraction", Unit::Fraction, "The share of the steps' time that is lost to input"),
    Column::detail("enqueue_us", Unit::Time, "Self time in handing data to a device"),
    Column::detail("read_on_demand_us", Unit::Time, "Self time in reading files when an element is asked for"),
    Column::detail("read_in_advance_us", Unit::Time, "Self time in reading files ahead, on other threads"),
    Column::detail("preprocessing_us", Unit::Time, "Self time in the other stages, with their waits for other threads"),
    Column::detail("loader_wait_us", Unit::Time, "Self time in a `DataLoader`, or in a stage of Grain that prefetches"),
    Column::new(
        "bottleneck",
        Unit::Text,
        "The tf.data iterator that blocks longest, else the stage with most self time",
    ),
    Column::new("advice", Unit::Text, "What to try, if the verdict is `host` or `both`"),
    Column::detail("scope", Unit::Text, "The name scope or op that runs for most of the time that the iterator blocks"),
    Column::detail("steps", Unit::Count, "The steps that were measured, of all ranks"),
    Column::detail("step_us", Unit::Time, "The sum of their durations, as in `input-steps`"),
    Column { is_detail: true, ..WAIT },
    Column { is_detail: true, ..TO_DEVICE },
    Column { is_detail: true, ..HOST_WAIT },
];

fn row(query: &Query<'_>) -> Result<Option<[Value<'static>; COLUMNS.len()]>, Error> {
    let ((share, stages), slow) = query.reduce(|view| {
        let sums = (steps::share(view), merge_by_key(ops::summarize(view)?));
        Ok((sums, ByRank::of(view, bottleneck(view)?)))
    })?;
    let (stages, slow) =
        (ops::ranked(stages), slow.in_order().into_iter().flatten().rev().max_by_key(|slow| slow.blocking));
    if stages.is_empty() && share.steps == 0 {
        return Ok(None);
    }

    let verdict = match share.fraction() {
        Some(0.2..) => "host",
        Some(0.05..) => "both",
        Some(_) => "device",
        None => "unknown",
    };
    // A `DataLoader` does not show what it spends its time on.
    let shows_stages = stages.iter().any(|((_, class), _)| *class != Class::LoaderWait);
    let time_in = |wanted: Class| {
        let times = stages.iter().filter(|((_, class), _)| *class == wanted).map(|(_, time)| time.own);
        Value::time(times.reduce(|a, b| a + b).or(shows_stages.then_some(0)))
    };
    let is_cause = |(name, class): &&(String, Class)| {
        !name.starts_with("Iterator::") && (*class != Class::LoaderWait || !shows_stages)
    };
    let longest = stages.iter().map(|(stage, _)| stage).find(is_cause);
    let advice = match (&slow, longest) {
        _ if share.to_device > share.wait => "copy from pinned memory on a stream of its own, one batch ahead",
        (Some(slow), _) => for_iterator(stage_of(&slow.long_name)),
        (None, Some((name, class))) => for_stage(name, *class),
        (None, None) => "record the host that feeds the device, to see its pipeline",
    };
    Ok(Some([
        Value::Text(verdict.into()),
        Value::real(share.fraction()),
        time_in(Class::Enqueue),
        time_in(Class::ReadOnDemand),
        time_in(Class::ReadInAdvance),
        time_in(Class::Preprocessing),
        time_in(Class::LoaderWait),
        Value::text(slow.as_ref().map(|slow| &slow.long_name).or(longest.map(|(name, _)| name)).cloned()),
        Value::text(["host", "both"].contains(&verdict).then_some(advice)),
        Value::text(slow.and_then(|slow| slow.scope)),
        Value::Integer(share.steps.into()),
        Value::time((share.steps > 0).then_some(share.wall)),
        Value::time(share.wait),
        Value::time(share.to_device),
        Value::time(share.host_wait),
    ]))
}

fn for_iterator(stage: &str) -> &'static str {
    match stage {
        _ if reads_files(stage) => "read several files at once with `interleave`, or keep the files nearer to the host",
        "Map" | "Interleave" | "FlatMap" => "run this stage in parallel with `num_parallel_calls`, or `cache` after it",
        "Generator" => "a Python generator makes one element at a time; run several, or read files instead",
        _ if stage.starts_with("DataService") => "record the workers of the tf.data service, or add some",
        _ if stage.starts_with("Prefetch") => "what this stage waits for was not recorded; record for longer",
        _ if runs_ahead(stage) => {
            "this stage is parallel already; make its function cheaper, `cache` after it, or add cores"
        }
        _ => "this stage is sequential; `prefetch` or `cache` after it, or run the pipeline on several shards at once",
    }
}

fn for_stage(name: &str, class: Class) -> &'static str {
    match class {
        _ if name.contains("_SingleProcessDataLoaderIter") => "give the `DataLoader` workers with `num_workers`",
        _ if name.contains("DataLoader") => "raise `num_workers` or `prefetch_factor`, or make each sample cheaper",
        Class::Enqueue => "send less to the device, such as narrower types, and convert it there",
        Class::ReadOnDemand | Class::ReadInAdvance => "read with more threads, or keep the files nearer to the host",
        _ => "run this stage in more threads or worker processes, or make it cheaper",
    }
}
