//! Valid files whose times cannot be true.

use serde_json::json;

use crate::support::Folder;
use crate::support::events::*;

const SECOND: i64 = 1_000_000;

#[test]
fn events_at_time_zero_do_not_stretch_the_trace() {
    // Since 1970, since Kineto's base, and since a recent start.
    for start in [1_700_000_000 * SECOND, 4_000_000 * SECOND, 5 * SECOND] {
        let folder = Folder::of(trace([
            kernel("k", 0, 10),
            kernel("k", start, 10),
            kernel("k", start + 90, 10),
            op("lost", 0, 0),
        ]));
        folder.warns("2 spans at time 0");
        assert_eq!(folder.show("devices", "start_us span_us idle_us"), json!([[0, 100, 80]]));
        assert_eq!(folder.show("kernels", "count total_us"), json!([[3, 30]]));
        assert_eq!(folder.show("events", "start_us suspect")[0], json!([null, "no-start"]));
    }
}

#[test]
fn a_zeroed_start_with_a_true_end_adds_no_time() {
    let start = 4_000_000 * SECOND;
    let folder = Folder::of(trace([kernel("zeroed", 0, start + 5), kernel("sound", start + 10, 10)]));
    assert_eq!(folder.show("kernels", "name count total_us"), json!([["sound", 1, 10], ["zeroed", 1, null]]));
}

#[test]
fn a_kernel_at_time_zero_before_its_launch_is_caught_in_any_trace() {
    let folder = Folder::of(trace([
        op("first", 1, 1),
        launch(1, 9000),
        kernel("k", 0, 10).arg("correlation", 1),
        kernel("k", 9100, 10),
    ]));
    assert_eq!(folder.show("devices", "span_us"), json!([[10]]));
}

#[test]
fn a_trace_that_counts_from_zero_is_sound() {
    Folder::of(trace([kernel("k", 0, 5), kernel("k", 5000, 5)])).is_quiet();
    Folder::of(trace([op("main", 0, 10 * SECOND), op("late", 9 * SECOND, 5)])).is_quiet();
}

#[test]
fn times_off_the_scale_are_set_aside() {
    let folder = Folder::of(trace([
        kernel("k", 10, 5),
        kernel("k", 20, 5),
        kernel("k", i64::MAX, 5),
        kernel("k", i64::MIN, i64::MAX),
    ]));
    assert_eq!(folder.show("devices", "span_us"), json!([[15]]));
    assert_eq!(folder.show("inputs", "suspect"), json!([[2]]));
}

#[test]
fn a_kernel_that_lasts_across_its_successors_is_not_ranked() {
    let folder =
        Folder::of(trace([kernel("stuck", 100, 3 * SECOND), kernel("gemm", 200, 50), kernel("gemm", 300, 50)]));
    folder.warns("`stuck`, 3.00 s");
    assert_eq!(folder.show("kernels", "name count total_us"), json!([["gemm", 2, 100], ["stuck", 1, null]]));
    assert_eq!(folder.show("devices", "span_us busy_us"), json!([[150, 100]]));
}

#[test]
fn long_kernels_are_sound_on_their_own_stream_or_in_a_graph_that_ends_in_time() {
    Folder::of(trace([
        kernel("long", 100, 3 * SECOND),
        kernel("other", 200, 50).stream(8),
        kernel("next", 3 * SECOND + 90, 50),
    ]))
    .is_quiet();
    let graph =
        [kernel("nccl", 100, 3 * SECOND).arg("correlation", 4), kernel("branch", 200, 50).arg("correlation", 4)];
    let waits = |dur| Folder::of(trace(graph.clone().into_iter().chain([op("synchronize", 90, dur)])));
    waits(3 * SECOND + 20).is_quiet();
    waits(200).warns("lasting across");
}

#[test]
fn spans_left_open_swallow_nothing() {
    let begin = json!({"ph": "B", "cat": "cpu_op", "name": "open", "pid": 40, "tid": 40, "ts": 20});
    for open in [op("open", 20, 980), op("open", 20, 980).arg("finished", false), op("open", 20, -1), begin] {
        let folder = Folder::of(trace([op("caller", 10, 40), open, op("later", 500, 100)]));
        folder.warns("1 span left open");
        assert_eq!(
            folder.show("ops", "name count self_us"),
            json!([["later", 1, 100], ["caller", 1, 40], ["open", 1, null]])
        );
    }
}

#[test]
fn only_frames_that_outlive_their_caller_are_left_open() {
    let frame = |name, ts, dur| host("python_function", name, ts, dur);
    let sound = [
        frame("main", 0, 1000),
        step(0, 10, 900),
        frame("step", 20, 100),
        frame("later", 500, 100),
        frame("stop", 900, 100),
    ];
    Folder::of(trace(sound.clone())).is_quiet();
    Folder::of(trace(sound.into_iter().chain([frame("missed", 30, 970)]))).warns("`missed`");
}

#[test]
fn a_frame_without_a_caller_is_left_open_if_it_holds_its_own_later_calls() {
    let frames = |second| {
        [100, second, 100, 100].into_iter().zip(0..).map(|(dur, n)| host("python_function", "forward", n * 200, dur))
    };
    Folder::of(trace(frames(100))).is_quiet();
    let folder = Folder::of(trace(frames(800)));
    folder.warns("`forward`");
    assert_eq!(folder.show("ops --set python=true", "count total_us"), json!([[4, 300]]));
}

#[test]
fn time_after_a_devices_data_stops_is_unknown_rather_than_idle() {
    let steps = (0..4).flat_map(|number| [step(number, number * 100, 100), launch(number + 1, number * 100 + 1)]);
    let kernels = (0..2).map(|number| kernel("k", number * 100 + 20, 80).arg("correlation", number + 1));
    let folder = Folder::of(trace(steps.chain(kernels)));
    folder.warns("the data of GPU 0 stops 200 µs before");
    assert_eq!(folder.show("steps", "idle_us"), json!([[20], [20], [null], [null]]));
    assert_eq!(folder.json("report .")["breakdown"]["wall_us"], 200.0);
}

#[test]
fn a_device_with_nothing_left_to_do_is_sound() {
    Folder::of(trace([launch(1, 0), kernel("k", 5, 5).arg("correlation", 1), op("save checkpoint", 20, 5000)]))
        .is_quiet();
}

#[test]
fn data_that_stops_while_the_host_is_far_ahead_is_noticed() {
    let steps = (0..4).flat_map(|number| [step(number, number * 10, 10), launch(number + 1, number * 10 + 1)]);
    let folder =
        Folder::of(trace(steps.chain([kernel("k", 5, 100).arg("correlation", 1), op("synchronize", 40, 365)])));
    folder.warns("3 launch calls still to come");
    assert_eq!(folder.show("steps", "duration_us compute_us"), json!([[105, 100], [10, null], [10, null], [10, null]]));
}

#[test]
fn launches_with_no_device_work_at_all_are_a_loss_unless_they_fill_a_graph() {
    let launches = [launch(1, 10), launch(2, 20)];
    Folder::of(trace(launches.clone())).warns("no work on any device");
    let capture =
        [host("cuda_runtime", "cudaStreamBeginCapture", 0, 1), host("cuda_runtime", "cudaStreamEndCapture", 30, 1)];
    Folder::of(trace(launches.into_iter().chain(capture))).is_quiet();
}

#[test]
fn a_blank_kernel_is_caught_on_a_clock_that_began_recently() {
    let folder = Folder::of(trace([kernel("k", 0, 0), kernel("k", SECOND, 10), kernel("k", 9 * SECOND, 10)]));
    assert_eq!(folder.show("devices", "span_us"), json!([[8_000_010]]));
}

#[test]
fn a_step_marker_left_open_ends_at_the_next() {
    let folder = Folder::of(trace([step(0, 0, 300), step(1, 100, 100), step(2, 200, 100)]));
    folder.warns("left open");
    assert_eq!(folder.show("steps", "duration_us"), json!([[100], [100], [100]]));
}

#[test]
fn overlap_and_recursion_are_sound() {
    Folder::of(trace([op("a", 0, 100), op("b", 50, 100), op("c", 120, 10)])).is_quiet();
    let call =
        |ts: i64| [(0, 100), (10, 20), (40, 20)].map(|(after, dur)| host("python_function", "call", ts + after, dur));
    Folder::of(trace([call(0), call(200)].concat())).is_quiet();
    Folder::of(trace([op("load", 0, 70 * SECOND), op("run", 70 * SECOND, SECOND)])).is_quiet();
}
