//! Streams through the model.

use serde_json::{Value, json};
use steplens_activity::*;
use steplens_formats::rapids::{Embedded, add_embedded, launch_id};
use steplens_model::{Diagnostics, Kind, Trace};

use super::{T0, at, batches, decorated, stream};
use crate::support::viewer::{Viewer, fields};
use crate::support::{Folder, zstd};

#[test]
fn a_stream_fills_the_tables_plain_or_compressed() {
    let bytes = batches(5).finish();
    for folder in [Folder::of(&bytes), Folder::of(zstd(&bytes))] {
        folder.is_quiet();
        assert_eq!(folder.show("inputs", "format records dropped"), json!([["spark-rapids", 31, 0]]));
        assert_eq!(folder.show("devices", "device span_us busy_us"), json!([["GPU 0", 450, 250]]));
        assert_eq!(
            folder.show("kernel-stats", "name count total_us grid block registers shared_bytes"),
            json!([["scan(float*)", 5, 100, "8,2,1", "64,1,1", 32, 24]])
        );
        assert_eq!(folder.show("copies", "name bytes"), json!([["Memcpy HtoD (Pageable -> Device)", 15_000]]));
        assert_eq!(
            folder.show("ops", "name kind self_us"),
            json!([
                ["batch", "annotation", 465],
                ["cudaMemcpyAsync", "runtime", 20],
                ["cudaLaunchKernel", "launch", 15]
            ])
        );
        assert_eq!(folder.show("steps", "duration_us inferred"), Value::from(vec![json!([100, true]); 5]));
        let findings = fields(&folder.json("report .")["findings"], "kind cost_fraction");
        assert!(findings.as_array().unwrap().contains(&json!(["pageable", 0.3])), "{findings}");
        let environment = folder.show("environment", "name value");
        assert!(environment.as_array().unwrap().contains(&json!(["device_model", "NVIDIA A10"])), "{environment}");
    }
    let piped = Folder::new().run_with_input("show kernel-stats - --format csv", &zstd(&bytes));
    assert!(piped.stdout.contains("\"8,2,1\""), "{}", piped.stdout);
}

#[test]
fn the_viewer_links_a_kernel_to_its_launch() {
    let viewer = Viewer::of(Folder::of(zstd(batches(3).finish())));
    assert_eq!(
        fields(&json!(viewer.tracks()), "name events"),
        json!([["steps", 3], ["stream 7", 6], ["thread 16640", 9]])
    );
    let event = viewer.api(&format!("event?track={}&at=50", viewer.track_id("stream 7")))["event"].take();
    assert_eq!(event["args"]["grid"], json!([8, 2, 1]));
    assert_eq!(fields(&event["links"], "relation name"), json!([["launched by", "cudaLaunchKernel"]]));
}

#[test]
fn ranges_pair_up_in_any_order_and_leave_the_thread_only_if_they_do_not_nest() {
    let mut stream = stream();
    stream.end(99, at(0)).end(2, at(4)).frame();
    stream.start(1, "outer", at(1)).start(2, "ended first", at(2)).mark(3, "here", at(5));
    stream.start(4, "outlasts", at(6)).end(1, at(7)).end(4, at(8));
    stream.start(5, "handed over", at(9)).on_thread(40, 2).end(5, at(10));
    stream.start(6, "id used again", at(11)).start(6, "second", at(12)).end(6, at(13));
    let folder = Folder::of(stream.finish());
    assert_eq!(
        folder.show("events", "track name start_us duration_us suspect"),
        json!([
            ["thread 2", "second", 11, 1, null],
            ["thread 2 (ranges)", "id used again", 10, 2, "left-open"],
            ["thread 16640", "outer", 0, 6, null],
            ["thread 16640", "ended first", 1, 2, null],
            ["thread 16640", "here", 4, 0, null],
            ["thread 16640 (ranges)", "outlasts", 5, 2, null],
            ["thread 16640 (ranges)", "handed over", 8, 1, null],
        ])
    );
    folder.is_quiet();
    let notes = folder.run("show events .").stderr;
    assert!(notes.contains("1 NVTX range began while") && notes.contains("1 NVTX range did not end"), "{notes}");
}

#[test]
fn a_recursive_range_at_the_end_is_not_taken_for_one_left_open() {
    let mut stream = stream();
    stream.start(1, "set up", at(0)).end(1, at(10)).start(2, "walk", at(20)).start(3, "walk", at(30));
    Folder::of(stream.end(3, at(40)).end(2, at(900)).finish()).is_quiet();
}

#[test]
fn a_range_keeps_all_that_was_said_of_it() {
    let arguments = r##"{"domain":"cudf","category":3,"category name":"io","color":"#0080ff","payload":-7}"##;
    let events = Folder::of(decorated()).show("events --set args=true", "track name args");
    assert_eq!(events, json!([["worker", "join", arguments]]));
}

#[test]
fn losses_and_unknown_values_are_told() {
    let mut stream = stream();
    stream.push(Api { cbid: 9999, start: at(0), end: at(1), process_id: 40, ..Api::default() });
    stream.kernel("k", 0, at(2), at(3)).kernel("k", 0, 0, 0).push(Dropped { num_dropped: 17 }).frame();
    stream.push(Kernel { start: at(5), end: at(6), ..Kernel::default() }).push(Dropped { num_dropped: 4 });
    let folder = Folder::of(stream.finish());
    assert_eq!(folder.show("inputs", "dropped suspect duration_us"), json!([[21, 1, 6]]));
    assert_eq!(folder.show("ops", "name"), json!([["Runtime API 9999"]]));
    assert_eq!(folder.show("kernels", "name count total_us"), json!([["k", 2, 1], ["unnamed kernel", 1, 1]]));
}

#[test]
fn the_executors_of_an_application_are_one_run_whenever_they_ran() {
    let executor = |start| stream().kernel("k", 0, at(start), at(start + 1)).finish();
    let folder = Folder::new()
        .with("rapids-profile-app-7-0.bin", executor(1000))
        .with("rapids-profile-app-7-1.bin.zstd", zstd(executor(9000)))
        .with("rapids-profile-app-7-2.bin", stream().finish())
        .with("rapids-profile-app-7-3.bin.zstd", "")
        .with("rapids-profile-app-6-0.bin", executor(0));
    assert_eq!(folder.show("inputs", "rank records"), json!([[0, 1], [1, 1], [2, 0]]));
    folder.warns("app-7-3.bin.zstd: the file is empty");
    assert_eq!(folder.show("kernels --run app-6", "count"), json!([[1]]));
    for (run, kernels) in [("", 2), ("--run app-6", 1)] {
        let text = folder.run(&format!("convert . --to rapids-json -o - {run}")).stdout;
        assert_eq!(text.matches("\"kernel\"").count(), kernels);
    }
}

#[test]
fn streams_of_any_name_are_one_run_if_of_distinct_processes_at_one_time() {
    let process = |pid, start| stream().on_thread(pid, 1).call("cuInit", 0, at(start), at(start + 9)).finish();
    let folder = Folder::new().with("a", process(1, 100)).with("b", process(2, 105)).with("c", process(3, 0));
    assert_eq!(folder.show("inputs", "path"), json!([["./a"], ["./b"]]));
    assert_eq!(folder.run("convert . --to nvtxt -o -").stdout.matches("cuInit").count(), 2);
}

#[test]
fn embedded_frames_share_devices_but_not_ids() {
    let process = |pid, frames| Embedded { pid, name: format!("python {pid}"), frames };
    let processes = vec![process(39, decorated()), process(40, batches(1).finish()), process(41, batches(2).finish())];
    let mut trace = Trace { origin: i128::from(T0) * 1000, ..Trace::default() };
    assert_eq!(add_embedded(&mut trace, processes, &mut Diagnostics::default()), 6 + 7 + 13);
    assert_eq!(trace.devices.len(), 1);
    let mut kernels = Vec::new();
    for spans in trace.tracks.iter().map(|track| &track.spans) {
        for (index, _, time) in spans.sound().filter(|&(_, label, _)| trace.catalog[label].kind == Kind::Kernel) {
            let arguments = trace.arguments.as_ref().unwrap().arguments(spans.source.get(index)).unwrap();
            kernels.push((time.start / 1_000_000, spans.launch_id(index).unwrap(), arguments["correlation"].clone()));
        }
    }
    let expected = [(40, launch_id(1, 2), json!(2)), (40, launch_id(2, 2), json!(2)), (140, launch_id(2, 4), json!(4))];
    assert_eq!(kernels, expected);
}
