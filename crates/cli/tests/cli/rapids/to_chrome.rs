//! `convert --to chrome`.

use serde_json::{Value, json};

use super::{T0, at, batches, decorated, stream};
use crate::support::events::*;
use crate::support::viewer::fields;
use crate::support::{Folder, repository};

fn converted(folder: &Folder) -> Folder {
    let outcome = folder.run("convert . --to chrome -o -");
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    Folder::of(outcome.stdout)
}

fn document(folder: &Folder) -> Value {
    serde_json::from_slice(&std::fs::read(folder.path("trace")).unwrap()).unwrap()
}

fn events(folder: &Folder, phases: &str, keys: &str) -> Value {
    let mut events = document(folder)["traceEvents"].take();
    events.as_array_mut().unwrap().retain(|event| phases.contains(event["ph"].as_str().unwrap()));
    fields(&events, keys)
}

#[track_caller]
fn reads_back(folder: &Folder, tables: &[(&str, &str)]) -> Folder {
    let back = converted(folder);
    for (table, columns) in tables {
        assert_ne!(folder.show(table, columns), json!([]), "{table}");
        assert_eq!(back.show(table, columns), folder.show(table, columns), "{table}");
    }
    assert_eq!(back.json("report .")["framework"], folder.json("report .")["framework"]);
    back
}

const KERNELS: (&str, &str) = ("kernels", "name count total_us min_us max_us");
const DEVICES: (&str, &str) = ("devices", "rank device span_us busy_us");
const OPS: (&str, &str) = ("ops", "name kind count self_us total_us");
const STEPS: (&str, &str) = ("steps", "rank step start_us duration_us");

#[test]
fn streams_read_back_with_their_ranks_links_and_shapes() {
    let folder = Folder::new()
        .with("rapids-profile-a-0.bin", batches(4).finish())
        .with("rapids-profile-a-1.bin", batches(3).kernel("lost", 0, 0, 0).finish());
    let stats = ("kernel-stats", "name count grid block registers shared_bytes");
    let back = reads_back(&folder, &[KERNELS, DEVICES, OPS, STEPS, stats, ("copies", "name bytes")]);
    assert_eq!(back.json("report .")["device_models"], json!(["NVIDIA A10"]));
    let (mut starts, mut ends) = (events(&back, "s", "id"), events(&back, "f", "id"));
    for ids in [&mut starts, &mut ends] {
        ids.as_array_mut().unwrap().sort_by_key(|id| id[0].as_u64());
        ids.as_array_mut().unwrap().dedup();
    }
    assert_eq!((starts.as_array().unwrap().len(), &starts), (14, &ends));
}

#[test]
fn a_range_keeps_its_nanoseconds_and_arguments() {
    let back = converted(&Folder::of(decorated()));
    let arguments = json!({"domain": "cudf", "category": 3, "category name": "io", "color": "#0080ff", "payload": -7});
    assert_eq!(events(&back, "X", "name cat pid tid dur args"), json!([["join", "nvtx", 40, 0x4100, 9, arguments]]));
    let (base, ts) = (document(&back)["baseTimeNanoseconds"].as_u64(), events(&back, "X", "ts")[0][0].as_f64());
    assert_eq!(base.unwrap() + (ts.unwrap() * 1000.0).round() as u64, T0);
    assert_eq!(back.show("events", "track kind"), json!([["worker", "annotation"]]));
}

#[test]
fn ranges_that_do_not_nest_are_async() {
    let mut stream = stream();
    stream.start(1, "a", at(0)).start(2, "b", at(1)).end(1, at(2)).end(2, at(3));
    let back = converted(&Folder::of(stream.start(3, "open", at(4)).mark(4, "m", at(5)).finish()));
    let expected = json!([["X", "a"], ["b", "b"], ["e", "b"], ["i", "m"], ["b", "open"]]);
    assert_eq!(events(&back, "Xbei", "ph name"), expected);
    back.is_quiet();
}

#[test]
fn a_trace_keeps_its_arguments_flows_counters_and_false_times() {
    let flow = |ph, ts| json!({"ph": ph, "cat": "fwdbwd", "id": 1, "pid": 40, "tid": 40, "ts": ts, "bp": "e"});
    let folder = Folder::of(trace([
        step(3, 5_000_000, 100),
        op("mm", 5_000_010, 30).arg("Input Dims", json!([[2, 3]])),
        launch(1, 5_000_020),
        kernel("_Z4gemmPf", 5_000_030, 40).arg("correlation", 1),
        kernel("_Z4gemmPf", 0, 7),
        flow("s", 5_000_010),
        flow("f", 5_000_020),
        json!({"ph": "C", "name": "heap", "pid": 40, "ts": 5_000_000, "args": {"used": 2.5}}),
    ]));
    let spans = ("events", "track kind name start_us duration_us launch_id suspect");
    let back = reads_back(&folder, &[KERNELS, DEVICES, OPS, STEPS, spans]);
    assert!(back.show("events", "suspect").as_array().unwrap().contains(&json!(["no-start"])));
    assert!(events(&back, "X", "args").as_array().unwrap().contains(&json!([{"Input Dims": [[2, 3]]}])));
    assert_eq!(events(&back, "sf", "ph cat"), json!([["f", "ac2g"], ["s", "ac2g"], ["s", "fwdbwd"], ["f", "fwdbwd"]]));
    assert_eq!(events(&converted(&back), "C", "name args"), json!([["heap used", {"": 2.5}]]));
}

#[test]
fn real_traces_read_back() {
    for framework in ["jax", "tensorflow", "torch"] {
        let (source, folder) = (repository().join("tests/fixtures").join(framework), Folder::new());
        let mut command = folder.command("convert --to chrome -o trace");
        assert!(command.arg(&source).output().unwrap().status.success());
        let shown = folder.command("show ops --format json").arg(&source).output().unwrap();
        let original = crate::support::pick(&serde_json::from_slice(&shown.stdout).unwrap(), OPS.1);
        assert_eq!(folder.show("ops", OPS.1), original, "{framework}");
    }
}

#[test]
fn the_output_never_replaces_an_input() {
    let bytes = batches(1).finish();
    let folder = Folder::of(&bytes);
    for form in ["chrome", "nvtxt", "rapids-json"] {
        folder.run(&format!("convert . --to {form} -o trace")).fails(2, "is an input");
    }
    assert_eq!(std::fs::read(folder.path("trace")).unwrap(), bytes);
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 1);
}
