//! PyTorch's traces.

use serde_json::json;

use crate::support::Folder;
use crate::support::events::*;

const SPENT: &str = "compute_us comm_exposed_us copy_exposed_us idle_us";

#[test]
fn device_time_is_a_union_that_adds_up() {
    let folder = Folder::of(trace([
        kernel("gemm", 100, 50),
        kernel("gemm", 140, 20),
        kernel("ncclDevKernel_AllReduce", 150, 50).stream(8),
        device("gpu_memcpy", "Memcpy HtoD", 190, 30).stream(9),
        device("gpu_memset", "Memset (Device)", 290, 10),
        device("gpu_user_annotation", "forward", 0, 500),
        device("cuda_sync", "Stream Sync", 0, 600),
    ]));
    assert_eq!(folder.show("devices", &format!("span_us busy_us {SPENT}")), json!([[200, 130, 60, 40, 30, 70]]));
    assert_eq!(folder.show("devices", "comm_us comm_overlapped_us copy_us"), json!([[50, 10, 40]]));
    assert_eq!(
        folder.show("kernels", "name class count total_us min_us max_us"),
        json!([["gemm", "compute", 2, 70, 20, 50], ["ncclDevKernel_AllReduce", "communication", 1, 50, 50, 50]])
    );
    folder.is_quiet();
}

#[test]
fn a_step_lasts_until_its_kernels_end_and_starts_when_the_last_steps_have() {
    let folder = Folder::of(trace([
        step(7, 1000, 100),
        launch(1, 1010).set("tid", 41),
        kernel("a", 1020, 280).arg("correlation", 1),
        step(8, 1100, 100),
        launch(2, 1110),
        kernel("b", 1310, 290).arg("correlation", 2),
        device("gpu_user_annotation", "ProfilerStep#8", 1310, 290),
    ]));
    assert_eq!(
        folder.show("steps", &format!("step name start_us duration_us host_us device_us inferred {SPENT}")),
        json!([
            [0, "ProfilerStep#7", 0, 300, 100, 280, false, 280, 0, 0, 20],
            [1, "ProfilerStep#8", 300, 300, 100, 290, false, 290, 0, 0, 10]
        ])
    );
    let report = folder.json("report .");
    assert_eq!((&report["steps"]["median_us"], &report["breakdown"]["idle_us"]), (&json!(300.0), &json!(30.0)));
}

#[test]
fn the_categories_of_2021_mean_the_same() {
    let old = |event: serde_json::Value| event.set("tid", "stream 7");
    let folder = Folder::of(trace([
        host("Operator", "ProfilerStep#1", 0, 50).set("tid", "40"),
        host("Operator", "aten::mm", 5, 20).set("tid", "40"),
        host("Runtime", "cudaLaunchKernel", 10, 5).arg("correlation", 3),
        old(device("Kernel", "sgemm", 30, 40).arg("correlation", 3)),
        old(device("Memcpy", "Memcpy DtoH", 70, 5)),
    ]));
    assert_eq!(folder.show("steps", "duration_us compute_us"), json!([[70, 40]]));
    assert_eq!(folder.show("ops", "name self_us"), json!([["aten::mm", 15], ["cudaLaunchKernel", 5]]));
    assert_eq!(folder.show("devices", "busy_us"), json!([[45]]));
}

#[test]
fn other_back_ends_link_and_count_alike() {
    for (api, call, work) in [
        ("cuda_runtime", "hipGraphLaunch", "kernel"),
        ("xpu_runtime", "urEnqueueKernelLaunch", "kernel"),
        ("mtia_runtime", "runFunction", "mtia_ccp_events"),
    ] {
        let work = |name, ts| device(work, name, ts, 10).stream(0).arg("correlation", 5);
        let triton = op("triton_poi_0", 2, 1).arg("stream", 0);
        let folder = Folder::of(trace([
            step(0, 0, 10),
            host(api, call, 1, 5).arg("correlation", 5),
            triton,
            work("a", 20),
            work("b", 30),
        ]));
        assert_eq!(folder.show("steps", "duration_us compute_us"), json!([[40, 20]]), "{api}");
    }
}

#[test]
fn self_time_leaves_out_children_and_python_frames_only_on_request() {
    let folder = Folder::of(trace([
        host("python_function", "net.py(1): forward", 0, 120),
        op("linear", 10, 100),
        host("python_function", "net.py(9): hook", 80, 20),
        op("mm", 20, 50),
        op("mm", 20, 50).set("tid", 41),
    ]));
    assert_eq!(folder.show("ops", "name count total_us self_us"), json!([["mm", 2, 100, 100], ["linear", 1, 100, 50]]));
    assert_eq!(
        folder.show("ops --set python=true", "name self_us"),
        json!([["mm", 100], ["linear", 30], ["net.py(1): forward", 20], ["net.py(9): hook", 20]])
    );
}

#[test]
fn a_cpu_only_step_is_split_by_its_ops() {
    let all_reduce = host("user_annotation", "gloo:all_reduce", 30, 40).set("tid", 41);
    let folder = Folder::of(trace([step(0, 0, 100), op("aten::mm", 0, 40), all_reduce]));
    assert_eq!(folder.show("steps", &format!("measured_on {SPENT}")), json!([["host", 40, 30, 0, 30]]));
    let outcome = folder.run("show devices .");
    assert!(outcome.status == 0 && outcome.stdout.is_empty() && outcome.stderr.contains("no work on a GPU"));
}

#[test]
fn times_keep_more_digits_than_a_double() {
    let event = |ts| format!(r#"{{"ph":"X","cat":"kernel","name":"k","pid":0,"tid":7,"ts":{ts},"dur":0.501}}"#);
    let folder = Folder::of(format!("[{},{}]", event("1760000000000000.001"), event("1760000000000000.301")));
    assert_eq!(folder.show("devices", "busy_us"), json!([[0.801]]));
    assert_eq!(folder.json("report .")["start_epoch_ns"], "1760000000000000001");
}

#[test]
fn the_profilers_own_errors_are_shown_and_its_environment_is_not() {
    let folder = Folder::of(
        json!({
            "metadata": {"env": {"TOKEN": "swordfish"}},
            "traceEvents": [kernel("k", 1, 1)],
            "WARNING": ["WARNING:2026-01-01 1:1 Cupti.cpp:3] Dropped 12 activity records"],
        })
        .to_string(),
    );
    folder.warns("the profiler warned: Dropped 12 activity records");
    assert_eq!(folder.show("inputs", "dropped"), json!([[12]]));
    assert!(!folder.json("report .").to_string().contains("swordfish"));
}

#[test]
fn mangled_and_plain_names_of_a_kernel_are_one_row() {
    let folder = Folder::of(trace([kernel("_Z3addPf", 0, 1), kernel("add(float*)", 2, 1)]));
    assert_eq!(folder.show("kernels", "name count"), json!([["add(float*)", 2]]));
}

#[test]
fn a_host_process_is_not_the_device_with_the_same_number() {
    let folder = Folder::of(trace([named("process", 0, 0, "GPU 0"), kernel("k", 0, 1), op("mm", 0, 1).set("pid", 0)]));
    assert_eq!(
        folder.show("events", "name process device"),
        json!([["k", "GPU 0", "GPU 0"], ["mm", "process 0", null]])
    );
}
