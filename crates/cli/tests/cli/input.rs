//! Input pipelines, and calls of `tf.function`.

use serde_json::json;

use crate::support::Folder;
use crate::support::events::{self, Edit, device, host, launch, op, step, trace};
use crate::support::space::Stat::Text;
use crate::support::space::{Event, Plane, event, plane, space};

const LOADER: &str = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__";
const LOST: &str = "step start_us duration_us wait_us to_device_us input_fraction host_wait_us";

fn threads<const N: usize>(threads: [(&str, Vec<Event>); N]) -> Folder {
    let add = |plane: Plane, ((name, events), id)| plane.line(id, name, events);
    Folder::of(space([threads.into_iter().zip(1..).fold(plane("/host:CPU"), add)]))
}

fn marker(number: i64, start: i64, duration: i64) -> Event {
    event("train", start, duration).int("_r", 1).int("step_num", number)
}

#[test]
fn a_wait_is_lost_only_while_the_device_has_nothing_to_do() {
    let folder = Folder::of(trace([
        step(1, 0, 100),
        launch(1, 1),
        events::kernel("gemm", 10, 30).arg("correlation", 1),
        host("user_annotation", LOADER, 20, 40),
        device("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 60, 20).stream(8),
        launch(2, 61),
        events::kernel("gemm", 70, 20).arg("correlation", 2),
        device("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 90, 5).stream(8),
        // A thread that fetches ahead holds nothing up.
        host("user_annotation", LOADER, 0, 100).set("tid", 41),
    ]));
    assert_eq!(folder.show("input-steps", LOST), json!([[0, 0, 100, 20, 10, 0.3, 40]]));
    assert_eq!(
        folder.show("input-summary", "verdict input_fraction loader_wait_us preprocessing_us bottleneck"),
        json!([["host", 0.3, 140, null, LOADER]])
    );
    assert_eq!(folder.show("cores", "compute_us copy_us input_us idle_us"), json!([[50, 15, 20, 15]]));
}

#[test]
fn without_a_device_the_whole_wait_is_lost_though_ops_run_inside_it() {
    let loader = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__";
    for category in ["user_annotation", "Operator"] {
        let folder = Folder::of(trace([
            step(1, 0, 100),
            host(category, loader, 0, 10),
            op("aten::stack", 2, 6),
            op("aten::mm", 10, 80),
        ]));
        assert_eq!(folder.show("input-steps", LOST), json!([[0, 0, 100, 10, null, 0.1, 10]]));
        assert_eq!(folder.show("input-ops", "name class count self_us"), json!([[loader, "loader wait", 1, 10]]));
        assert_eq!(
            folder.show("input-summary", "verdict advice"),
            json!([["both", "give the `DataLoader` workers with `num_workers`"]])
        );
        assert_eq!(folder.show("cores", "device compute_us input_us idle_us"), json!([["host", 80, 10, 10]]));
    }
}

#[test]
fn the_share_is_unknown_where_no_loader_was_recorded() {
    let work = [step(1, 0, 100), launch(1, 1), events::kernel("gemm", 10, 30).arg("correlation", 1)];
    assert_eq!(Folder::of(trace(work.clone())).show("input-summary", "verdict"), json!([]));
    let copy = device("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 50, 5);
    let folder = Folder::of(trace(work.into_iter().chain([copy])));
    assert_eq!(folder.show("input-steps", LOST), json!([[0, 0, 100, null, 5, null, null]]));
    assert_eq!(folder.show("input-summary", "verdict input_fraction"), json!([["unknown", null]]));
}

#[test]
fn a_batch_that_is_taken_before_the_marker_counts_for_the_next_step() {
    let stage = |name, category, start, duration| event(name, start, duration).stat("_ipl_stage_cat", Text(category));
    let next = "PrefetchDatasetIterator.__next__";
    let main =
        vec![stage(next, "prefetch", 0, 20), marker(0, 20, 80), stage(next, "prefetch", 110, 50), marker(1, 160, 50)];
    let worker = vec![
        stage("MapDatasetIterator.__next__", "preprocessing", 100, 58),
        stage("SourceMapDataset.__getitem__", "read", 101, 8),
    ];
    let folder = threads([("main", main), ("worker", worker)]);
    assert_eq!(
        folder.show("input-steps", LOST),
        json!([[0, 0, 100, 20, null, 0.2, 20], [1, 110, 100, 50, null, 0.5, 50]])
    );
    assert_eq!(folder.show("input-steps --steps 1", "step wait_us"), json!([[1, 50]]));
    assert_eq!(
        folder.show("input-ops", "name class self_us"),
        json!([
            [next, "loader wait", 70],
            ["MapDatasetIterator.__next__", "preprocessing", 50],
            ["SourceMapDataset.__getitem__", "read in advance", 8]
        ])
    );
    assert_eq!(
        folder.show("input-summary", "input_fraction bottleneck"),
        json!([[0.35, "MapDatasetIterator.__next__"]])
    );
}

#[test]
fn host_time_is_self_time_by_class() {
    let main = vec![
        event("Iterator::Map", 0, 100),
        event("Iterator::Map::TFRecord", 0, 30),
        event("decode:DecodeJpeg", 40, 50),
        event("enqueue:InfeedEnqueueTuple", 100, 7),
    ];
    let folder =
        threads([("main", main), ("reader", vec![event("Iterator::ParallelInterleaveV4[3]::TextLine", 0, 9)])]);
    assert_eq!(
        folder.show("input-summary", "verdict enqueue_us read_on_demand_us read_in_advance_us preprocessing_us"),
        json!([["unknown", 7, 30, 9, 20]])
    );
    assert_eq!(folder.show("input-ops --to 20us", "self_us total_us"), json!([[20, 20], [9, 9], [0, 20]]));
}

/// The job waits 1000 µs for element 1, of which 100 go to reading it and the rest to its function. Meanwhile the
/// reader is busy for 800 µs with element 2.
fn parallel_map(names_elements: bool) -> Folder {
    let handover =
        |name, id, start, duration| names_elements.then(|| event(name, start, duration).int("element_id", id));
    let main = [marker(0, 0, 2000), event("IteratorGetNextOp::DoCompute", 0, 1000), event("Iterator::Root", 0, 1000)];
    let map = [Some(event("Iterator::Root::ParallelMapV2", 0, 1000)), handover("ParallelMapConsume", 1, 1000, 0)];
    let read = |id, start, duration| {
        let name = format!("Iterator::Root::ParallelMapV2::FlatMap[{id}]::TFRecord");
        let calls =
            [event("Iterator::Root::ParallelMapV2::FlatMap", start + 1, duration), event(&name, start + 1, duration)];
        handover("ParallelMapProduce", id, start, duration + 2).into_iter().chain(calls)
    };
    threads([
        ("main", main.into_iter().chain(map.into_iter().flatten()).collect()),
        ("tf_data_iterator_resource", read(1, 0, 100).chain(read(2, 110, 800)).collect()),
        ("tf_data_private_threadpool", vec![event("augment/resize:ResizeBilinear", 105, 890)]),
    ])
}

#[test]
fn work_on_elements_that_nobody_waits_for_blocks_nothing() {
    let folder = parallel_map(true);
    assert_eq!(
        folder.show("input-iterators", "depth name calls total_us self_us blocking_us asynchronous bottleneck"),
        json!([
            [0, "Root", 1, 1000, 0, 0, false, false],
            [1, "ParallelMapV2", 1, 1000, 1000, 900, true, true],
            [2, "FlatMap", 2, 900, 0, 0, false, false],
            [3, "TFRecord", 2, 900, 900, 100, false, false]
        ])
    );
    assert_eq!(
        folder.show("input-summary", "verdict input_fraction bottleneck scope"),
        json!([["host", 0.5, "Iterator::Root::ParallelMapV2", "augment"]])
    );
}

#[test]
fn without_the_ids_of_elements_any_busy_input_blocks() {
    let folder = parallel_map(false);
    assert_eq!(folder.show("input-iterators", "blocking_us"), json!([[0], [100], [0], [900]]));
    assert_eq!(
        folder.show("input-summary", "bottleneck"),
        json!([["Iterator::Root::ParallelMapV2::FlatMap[*]::TFRecord"]])
    );
}

#[test]
fn a_call_that_the_recording_cut_still_passes_the_wait_on() {
    let folder = threads([
        ("main", vec![event("Iterator::Prefetch", 100, 300)]),
        ("ahead", vec![event("Iterator::Prefetch::Batch", 0, 10), event("Iterator::Prefetch::Batch::Map", 150, 200)]),
    ]);
    assert_eq!(
        folder.show("input-iterators", "name blocking_us bottleneck"),
        json!([["Prefetch", 100, false], ["Batch", 0, false], ["Map", 200, true]])
    );
}

#[test]
fn fast_pipelines_and_those_that_feed_a_device_have_no_bottleneck() {
    let calls = vec![event("Iterator::Root", 0, 50), event("Iterator::Prefetch", 100, 900)];
    let folder = threads([("main", calls), ("ahead", vec![event("Iterator::Prefetch::Generator", 200, 700)])]);
    assert_eq!(
        folder.show("input-iterators", "name bottleneck"),
        json!([["Prefetch", false], ["Generator", false], ["Root", false]])
    );
}

#[test]
fn functions_are_split_by_how_they_ran() {
    let call = |name, mode, start, duration| event(name, start, duration).stat("tf_function_call", Text(mode));
    let main = vec![
        // The program's own range, under the same name.
        event("step", 0, 1000),
        call("step", "traced-nonXla", 10, 400).int("tracing_count", 3),
        call("inner", "eager", 20, 100),
        call("step", "notTraced-xla", 500, 60).int("tracing_count", 3),
        call("step", "concrete", 600, 40),
    ];
    let folder = threads([("main", main)]);
    assert_eq!(
        folder.show(
            "tf-functions",
            "name calls traces self_us traced_us eager_us compiled_us expensive_fraction compiler"
        ),
        json!([["step", 3, 3, 400, 300, 0, 100, 0.75, "mixed"], ["inner", 1, null, 100, 0, 100, 0, 1, null]])
    );
    assert_eq!(folder.show("tf-functions --from 450us", "name calls"), json!([["step", 2]]));
}

#[test]
fn a_recorded_pipeline_shares_out_all_the_time_of_its_root() {
    let folder = Folder::new().with_copy("host.xplane.pb", "tests/fixtures/tensorflow/host.xplane.pb");
    assert_eq!(folder.show("input-iterators", "depth name"), json!([[0, "Root"], [1, "MapAndBatch"], [2, "Range"]]));
    let times: Vec<[f64; 2]> = serde_json::from_value(folder.show("input-iterators", "total_us blocking_us")).unwrap();
    assert!((times.iter().map(|[_, blocking]| blocking).sum::<f64>() - times[0][0]).abs() < 1e-6, "{times:?}");
    assert_eq!(folder.show("tf-functions", "calls traces traced_calls"), json!([[3, 1, 0]]));
}
