//! `convert`: merging, cutting and where the output goes. `tests/peers` reads the formats with their own readers.

mod arguments;
mod cuts;
mod outputs;

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::events::*;

/// The formats that steplens reads back as traces.
const TRACE_FORMATS: [&str; 2] = ["chrome", "perfetto"];

/// Three steps of 100 µs within one call. Each launches a kernel that runs only during the next, and takes longer on a
/// later step or rank.
fn rank(number: i64) -> String {
    let of_step = |at: i64| {
        let (start, name) = (1000 + at * 100, format!("kernel of step {at}"));
        let heap = json!({"ph": "C", "name": "heap", "pid": 40, "ts": start + 50, "args": {"": at}});
        let work = launched(&name, start + 20, start + 110, 10 * (at + 1) + number);
        [step(7 + at, start, 100), op("aten::mm", start + 10, 30), heap].into_iter().chain(work)
    };
    rank_trace(number, 4, (0..3).flat_map(of_step).chain([frame("train.py(3): main", 1000, 400)]))
}

fn job() -> Folder {
    Folder::new().with("in/a.json", rank(1)).with("in/b.json", rank(3))
}

/// A folder with only the result of converting `folder`.
#[track_caller]
fn converted(folder: &Folder, arguments: &str) -> Folder {
    let result = Folder::new();
    let outcome =
        crate::support::outcome(folder.command(&format!("convert . --to {arguments} -o")).arg(result.path("trace")));
    assert_eq!(outcome.status, 0, "{arguments}: {}", outcome.stderr);
    result
}

fn chrome_events(folder: &Folder) -> Vec<Value> {
    let mut document: Value = serde_json::from_slice(&std::fs::read(folder.path("trace")).unwrap()).unwrap();
    serde_json::from_value(document["traceEvents"].take()).unwrap()
}
