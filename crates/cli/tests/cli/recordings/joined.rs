//! A framework's trace and the recording that it was written during.

use serde_json::{Value, json};
use steplens_activity::{MarkerData, StreamBuilder, split_frame};
use steplens_recording::DeviceFrame;

use super::findings;
use crate::support::events::*;
use crate::support::recording::State::*;
use crate::support::recording::*;
use crate::support::space::{self, Stat, environment, plane};
use crate::support::viewer::{Viewer, fields};
use crate::support::{Folder, pick};

/// Five steps of 100 ms from `start` ms on, without stacks. The GPU works for the last 40 ms of each.
fn gpu_trace(pid: u32, start: i64, header: Value) -> String {
    let of_step = |number: i64| {
        let at = (start + number * 100) * 1000;
        let [launch, kernel] = launched("gemm", at + 59_990, at + 60_000, 40_000);
        let on_host = [step(number, at, 100_000), op("aten::relu", at + 59_980, 20), launch];
        on_host.map(|event| event.set("pid", pid).set("tid", pid)).into_iter().chain([kernel])
    };
    let events: Value = (0..5).flat_map(of_step).collect();
    header.set("baseTimeNanoseconds", EPOCH_SECONDS * 1_000_000_000).set("traceEvents", events).to_string()
}

fn of_rank(rank: u32) -> Value {
    json!({"distributedInfo": {"rank": rank, "world_size": 2}})
}

/// Twenty such steps: on `line` while the GPU idles, and then waiting for it.
fn steps(it: &mut Recording, pid: u32, line: u32) -> &mut Recording {
    (0..20).for_each(|_| _ = it.on(pid, 60, Python, &format!("11:main {line}:prepare")).on(pid, 40, Native, "12:main"));
    it
}

fn one_process() -> Folder {
    let recording = steps(&mut Recording::new(), MAIN, 2).source("\nslowly()").bytes();
    Folder::new()
        .with("run.steplens", recording)
        .with("logs/t.json", gpu_trace(MAIN, 1000, json!({"host_name": "node1"})))
}

#[test]
fn a_gap_gets_its_line_from_the_samples() {
    let folder = one_process();
    assert_eq!(folder.show("inputs", "format start_us"), json!([["chrome", 1_000_000], ["recording", 0]]));
    assert_eq!(findings(&folder, "kind line code"), json!([["host", 2, "slowly()"]]));
    assert_eq!(folder.show("idle", "cause idle_us source"), json!([["host code", 300_000, "/job/train.py:2"]]));
    assert_eq!(folder.show("gaps --limit 1", "start_us source"), json!([[1_000_000, "/job/train.py:2"]]));
    assert_eq!(folder.show("steps --limit 1", "name start_us"), json!([["ProfilerStep#0", 1_000_000]]));
    assert_eq!(folder.run("report .").stderr, "");
}

/// Twenty steps, each in an NVTX range of 90 ms.
fn annotated() -> Folder {
    let (mut it, mut stream) = (Recording::new(), StreamBuilder::default());
    let unix = |ms: i32| EPOCH_SECONDS as u64 * 1_000_000_000 + ms as u64 * 1_000_000;
    stream.on_thread(MAIN, MAIN);
    for id in 0..20 {
        stream.start(id, "batch", unix(id * 100)).end(id, unix(id * 100 + 90));
        stream.push(MarkerData { id, category: 7, ..MarkerData::default() });
    }
    let frame = split_frame(&stream.finish()).unwrap().1.to_vec();
    it.batch.device_frames.push(DeviceFrame { process: MAIN, frame });
    steps(&mut it, MAIN, 2).source("\nslowly()").folder()
}

#[test]
fn a_range_that_repeats_gives_a_recording_its_steps() {
    let starts: Value = (0..20).map(|step| json!([step * 100_000])).collect();
    assert_eq!(annotated().show("steps", "start_us"), starts);
}

#[test]
fn the_recordings_ranges_are_kept_and_change_no_finding() {
    let folder = annotated().with("logs/t.json", gpu_trace(MAIN, 1000, json!({"host_name": "node1"})));
    assert_eq!(findings(&folder, "kind line"), json!([["host", 2]]));
    assert_eq!(folder.show("steps", "name"), pick(&folder.json("show steps logs"), "name"));
    let exported: Value = serde_json::from_str(&folder.run("convert . --to chrome -o -").stdout).unwrap();
    let events = exported["traceEvents"].as_array().unwrap().iter();
    let begun: Vec<_> = events.filter(|it| it["name"] == "batch" && it["ph"] == "b").collect();
    assert_eq!(begun.len(), 20);
    assert!(begun.iter().all(|it| it["args"]["category"] == 7 && it["cat"] == "nvtx"));
}

#[test]
fn nothing_is_counted_twice() {
    let folder = one_process();
    assert_eq!(
        folder.show("lines", "line host_us device_us idle_us"),
        json!([[2, 1_200_000, null, 300_000], [12, 800_000, null, null], [null, null, 200_000, null]])
    );
    assert_eq!(folder.show("lines --steps 1", "line host_us"), json!([[2, 60_000], [12, 40_000], [null, null]]));
    assert_eq!(folder.show("ops", "name count"), pick(&folder.json("show ops logs"), "name count"));
    let viewer = Viewer::of(folder);
    let groups = fields(&viewer.api("tracks")["groups"], "name");
    assert_eq!(groups.as_array().unwrap().last().unwrap(), &json!(["train.py (pid 40, sampled)"]));
    let frame = viewer.api(&format!("event?id={}:1", viewer.track_id("main thread")));
    assert!(frame.to_string().contains("slowly()"), "{frame}");
}

#[test]
fn of_short_gaps_only_the_looks_within_them_count() {
    // Each look stands for 10 ms, of which the GPU idles for 2. Those that find line 2 are the ones in a gap.
    let mut it = Recording::new();
    (0..20).for_each(|_| _ = it.main(43, Native, "12:main").main(7, Python, "2:prepare"));
    let kernels = (0..100).flat_map(|n| launched("gemm", n * 10_000 + 990, n * 10_000 + 1000, 8000));
    let trace = json!({"baseTimeNanoseconds": EPOCH_SECONDS * 1_000_000_000, "traceEvents": Value::from_iter(kernels)});
    let folder = Folder::new().with("run", it.bytes()).with("t.json", trace.to_string());
    assert_eq!(folder.show("idle", "source"), json!([["/job/train.py:2"]]));
}

#[test]
fn a_trace_of_another_process_machine_or_time_is_another_run() {
    for trace in [
        gpu_trace(41, 1000, json!({})),
        gpu_trace(MAIN, 1000, json!({"host_name": "node2"})),
        gpu_trace(MAIN, 9000, json!({})),
    ] {
        let folder = one_process().with("logs/t.json", trace);
        assert!(folder.run("report .").stderr.contains("among 1 other"));
        assert_eq!(folder.show("inputs", "format").as_array().unwrap().len(), 1);
    }
}

#[test]
fn each_capture_within_a_recording_is_a_run_with_it() {
    let folder = one_process().with("logs/later.json", gpu_trace(MAIN, 1500, json!({"host_name": "node1"})));
    assert_eq!(folder.show("inputs", "start_us"), json!([[1_500_000], [0]]));
    assert_eq!(folder.show("inputs --run t.json", "start_us"), json!([[1_000_000], [0]]));
}

#[test]
fn a_rank_without_a_trace_keeps_its_samples() {
    let mut it = Recording::empty();
    steps(steps(it.process(50, 0, Role::Main, Some(0)).process(51, 0, Role::Main, Some(1)), 50, 2), 51, 3);
    let folder = Folder::new().with("run", it.bytes()).with("t.json", gpu_trace(51, 1000, of_rank(1)));
    assert_eq!(folder.show("threads", "rank pid"), json!([[0, 50], [1, 51]]));
    assert_eq!(findings(&folder, "kind cost_fraction line"), json!([["host", 0.6, 3]]));
    assert_eq!(folder.show("lines --ranks 0", "line"), json!([[2], [12]]));
}

#[test]
fn traces_tell_the_ranks_of_processes_that_the_program_started_itself() {
    let mut it = Recording::new();
    it.main(2000, Blocked, "1:spawn").process(50, MAIN, Role::Child, None).process(51, MAIN, Role::Child, None);
    steps(steps(&mut it, 50, 2), 51, 3).process(60, 50, Role::LoaderWorker, None).on(60, 10, Python, "4:get");
    let folder = Folder::new().with("run", it.bytes());
    let folder = folder.with("a.json", gpu_trace(51, 1000, of_rank(0))).with("b.json", gpu_trace(50, 1000, of_rank(1)));
    assert_eq!(
        folder.show("threads", "rank pid role"),
        json!([[null, 40, "launcher"], [0, 51, "main"], [1, 50, "main"], [1, 60, "loader worker"]])
    );
    assert_eq!(folder.show("idle", "rank source"), json!([[0, "/job/train.py:3"], [1, "/job/train.py:2"]]));
}

#[test]
fn an_xspace_joins_by_its_process_and_takes_its_rank() {
    let capture = |pid| {
        let host = plane("/host:CPU").stat("process_id", Stat::Int(pid)).line(1, "python", [space::event("f", 0, 5)]);
        let kernels = [0, 100_000].map(|at| space::kernel("k", at + 60_000, 40_000));
        space::space([host, plane("/device:GPU:0").line(7, "Stream #7", kernels), environment(EPOCH_SECONDS + 1)])
    };
    let mut it = Recording::empty();
    let recording = steps(it.process(MAIN, 0, Role::Main, Some(1)), MAIN, 2).bytes();
    let folder = Folder::new().with("run", recording).with("node1.xplane.pb", capture(MAIN.into()));
    assert_eq!(folder.show("idle", "rank idle_us source"), json!([[1, 60_000, "/job/train.py:2"]]));
    assert_eq!(folder.with("node1.xplane.pb", capture(41)).show("idle", "source"), json!([[null]]));
}

#[test]
fn ranks_that_record_themselves_are_one_run_and_no_process_counts_twice() {
    let own = |pid, line| steps(Recording::empty().process(pid, 0, Role::Main, None), pid, line).bytes();
    let folder = Folder::new().with("a/run", own(50, 2)).with("a/t.json", gpu_trace(50, 1000, of_rank(0)));
    let folder = folder.with("b/run", own(51, 3)).with("b/t.json", gpu_trace(51, 1000, of_rank(1)));
    assert_eq!(folder.show("idle", "rank source"), json!([[0, "/job/train.py:2"], [1, "/job/train.py:3"]]));

    let folder = folder.with("b/second", own(51, 3));
    assert_eq!(folder.show("threads", "rank pid"), json!([[0, 50], [1, 51]]));
    assert!(folder.json("report .")["notes"].to_string().contains("second samples the same processes"));
}
