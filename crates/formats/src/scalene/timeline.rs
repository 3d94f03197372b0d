//! The runs of equal stacks, as threads to draw. Scalene does not tell what state a thread was in, so these are only a
//! picture, and no table is made from them.

use indexmap::IndexMap;
use serde_json::Value;
use steplens_model::profile::{Sample, StackId, State, Thread};
use steplens_model::{Interval, Ps};

use super::fields::{amount, list, time};
use super::files::Files;
use super::stacks::stack_of;
use crate::json::integer;

/// Scalene's default. A profile does not tell its own.
const PERIOD_S: f64 = 0.01;

struct Run {
    start: Ps,
    samples: f64,
    stack: Option<StackId>,
}

pub fn threads(document: &Value, files: &mut Files, end: Ps) -> Vec<Thread> {
    let stacks: Vec<_> = list(&document["combined_stacks"]).iter().map(|entry| stack_of(files, &entry[0])).collect();
    let (first, main) = (first_sample(document).unwrap_or(0.0), document["main_thread_id"].to_string());
    let mut threads = IndexMap::from([(main, Vec::new())]);
    for run in list(&document["combined_stacks_timeline"]) {
        let stack = integer(&run["stack_index"]).and_then(|index| *stacks.get(usize::try_from(index).ok()?)?);
        let Some(start) = amount(&run["t_sec"]).map(|seconds| time(first + seconds).min(end)) else { continue };
        let runs = match &run["thread_id"] {
            Value::Null => &mut threads[0],
            id => threads.entry(id.to_string()).or_default(),
        };
        runs.push(Run { start, samples: amount(&run["count"]).unwrap_or(1.0), stack });
    }
    let thread = |(number, runs)| Thread {
        tid: None,
        name: if number == 0 { "main thread".to_owned() } else { format!("thread {number}") },
        runs_python: true,
        samples: samples(runs, end),
    };
    threads.into_values().enumerate().map(thread).collect()
}

/// The seconds from the start to the first sample, from which the runs count.
fn first_sample(document: &Value) -> Option<f64> {
    let lines = document["files"].as_object()?.values().flat_map(|file| list(&file["lines"]));
    let first = lines.flat_map(|line| list(&line["cpu_samples_list"])).filter_map(amount).reduce(f64::min)?;
    Some((first - amount(&document["start_time_perf"])?).max(0.0))
}

/// A run lasts until the next. Suspended tasks have a run each at the same time, of which that leaves the last.
fn samples(mut runs: Vec<Run>, end: Ps) -> Vec<Sample> {
    runs.sort_by_key(|run| run.start);
    let last_end = runs.last().map(|last| end.min(last.start + time(last.samples * PERIOD_S)));
    let ends = runs.iter().skip(1).map(|next| next.start).chain(last_end);
    let lasting = runs.iter().zip(ends).filter(|&(run, end)| run.start < end);
    lasting
        .map(|(run, end)| Sample { time: Interval { start: run.start, end }, stack: run.stack, state: State::Python })
        .collect()
}
