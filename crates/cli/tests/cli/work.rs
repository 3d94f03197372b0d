//! Where the time of ops, kernels and copies goes.

use serde_json::{Value, json};

use crate::support::events::*;
use crate::support::space::{self, Stat, event, plane, space};
use crate::support::viewer::Viewer;
use crate::support::{Folder, repository};

/// One step of a linear layer within a model, with its backward op on a thread of its own.
fn training(linked_by_flow: bool) -> Folder {
    let flow = |phase: &str, tid: i64, ts: i64| json!({"ph": phase, "cat": "fwdbwd", "name": "fwdbwd", "id": 1, "pid": 40, "tid": tid, "ts": ts, "bp": "e"});
    let mut events = vec![
        step(1, 1, 999),
        frame("train.py(3): main", 2, 900),
        frame("nn.Module: Net_0", 10, 100),
        frame("model.py(7): forward", 11, 98),
        frame("nn.Module: Linear_0", 20, 50),
        frame("torch/nn/modules/linear.py(116): forward", 21, 48),
        op("aten::linear", 22, 40).arg("Sequence number", 5),
        shaped("aten::mm", 30, 20, "c10::BFloat16", json!([[100, 200], [200, 300]])),
        shaped("aten::relu", 80, 10, "c10::BFloat16", json!([[100, 300]])),
        frame("<built-in method run_backward of engine at 0x7f>", 200, 300),
        op("autograd::engine::evaluate_function: MmBackward0", 210, 60).set("tid", 41),
        op("MmBackward0", 211, 50).set("tid", 41).arg("Sequence number", 5),
        shaped("aten::mm", 220, 30, "c10::BFloat16", json!([[200, 100], [100, 300]])).set("tid", 41),
        op("autograd::engine::evaluate_function: AccumulateGrad", 300, 20).set("tid", 41),
    ];
    events.extend(launched("gemm_s16816", 35, 100, 40).into_iter().chain(launched("relu", 85, 140, 10)));
    for (name, at, ts, dur) in [("gemm_s16816", 225, 300, 80), ("add", 305, 380, 20)] {
        let [call, kernel] = launched(name, at, ts, dur);
        events.extend([call.set("tid", 41), kernel]);
    }
    events.extend([flow("s", 40, 22), flow("f", 41, 211)].into_iter().filter(|_| linked_by_flow));
    Folder::of(trace_on("NVIDIA A100-SXM4-80GB", events))
}

#[test]
fn backward_work_is_charged_to_its_forward_module() {
    for linked_by_flow in [true, false] {
        assert_eq!(
            training(linked_by_flow)
                .show("modules", "depth name count device_forward_us device_backward_us host_backward_us flops source"),
            json!([
                [0, "Net_0", 1, 50, 80, 60, 24_030_000, "train.py:3"],
                [1, "Linear_0", 1, 40, 80, 60, 24_000_000, "model.py:7"]
            ])
        );
    }
}

#[test]
fn an_op_has_the_device_time_of_its_own_launches_and_of_those_inside_it() {
    let ops = training(true).show("framework-ops", "name count device_self_us device_total_us host_self_us source");
    assert_eq!(ops[0], json!(["aten::mm", 2, 120, 120, 50, "model.py:7"]));
    assert_eq!(ops[1], json!(["autograd::engine::evaluate_function: AccumulateGrad", 1, 20, 20, 20, "train.py:3"]));
    assert!(ops.as_array().unwrap().contains(&json!(["aten::linear", 1, 0, 40, 20, "model.py:7"])), "{ops}");
    let by_shape = training(true).show("framework-ops --set by=shape --limit 2", "shapes device_self_us flops");
    assert_eq!(by_shape, json!([["[200,100] [100,300]", 80, 12_000_000], ["[100,200] [200,300]", 40, 12_000_000]]));
}

#[test]
fn the_profile_adds_up_however_it_is_grouped() {
    let folder = training(true);
    let by_module = folder.show("op-profile --set by=provenance --limit 4", "depth name self_us");
    assert_eq!(
        by_module,
        json!([[0, "all", 150], [1, "Net_0", 130], [2, "Linear_0", 120], [3, "aten::mm [200,100] [100,300]", 80]])
    );
    let with_idle = folder.show("op-profile --set idle=true --limit 4", "kind name self_us");
    assert_eq!(
        with_idle,
        json!([["all", "all", 300], ["idle", "idle", 150], ["category", "matmul", 120], ["group", "aten::mm", 120]])
    );
    // The text keeps the heaviest rows, not the first.
    let text = folder.run("show op-profile . --limit 6").stdout;
    assert!(text.contains("\n  other ") && text.contains("\n      aten::mm [200"), "{text}");
}

#[test]
fn the_overview_sums_the_run_up() {
    let columns = "steps step_mean_us duty_cycle_fraction flops_per_s low_precision_fraction device_model estimated";
    assert_eq!(
        training(true).show("overview", columns),
        json!([[1, 999, 0.5, 80_100_000_000_i64, 1, "NVIDIA A100-SXM4-80GB", true]])
    );
    assert_eq!(training(true).show("precisions", "precision self_us"), json!([["bf16", 130], [null, 20]]));
    assert!(
        training(true).show("environment", "name value").as_array().unwrap().contains(&json!(["core_count", "108"]))
    );
}

#[test]
fn a_command_line_is_not_shown() {
    let facts =
        plane("Task Environment").stat("command_line_args", Stat::Text("--key=1")).stat("jax_version", Stat::Text("9"));
    let text = Folder::of(space([plane("/host:CPU").line(1, "t", [event("a", 0, 1)]), facts]))
        .run("show environment .")
        .stdout;
    assert!(text.contains("jax_version") && !text.contains("--key"), "{text}");
}

#[test]
fn both_producers_launch_shapes_read_alike() {
    let columns =
        "name op count grid block registers shared_bytes occupancy_fraction tensor_cores tensor_core_eligible";
    let of_xla = |start, grid: i64| {
        let details = if grid == 4 {
            "regs:32 static_shared:16 dynamic_shared:48 grid:4,1,1 block:64,2,1 occ_pct:37.5"
        } else {
            "grid:8,1,1"
        };
        event("volta_sgemm", start, 10 - grid)
            .stat("kernel_details", Stat::Ref(details))
            .stat("tf_op", Stat::Text("a/b:MatMul"))
    };
    let folder =
        Folder::of(space([plane("/device:GPU:0").line(7, "Stream #7", [of_xla(0, 4), of_xla(10, 8), of_xla(20, 4)])]));
    assert_eq!(
        folder.show("kernel-stats", columns),
        json!([
            ["volta_sgemm", "a/b:MatMul", 2, "4,1,1", "64,2,1", 32, 64, 0.375, false, true],
            ["volta_sgemm", "a/b:MatMul", 1, "8,1,1", null, null, null, null, false, true]
        ])
    );
    let [call, kernel] = launched("ampere_s16816gemm", 2, 10, 5);
    let kernel =
        kernel.arg("grid", [4, 1, 1]).arg("block", [64, 2, 1]).arg("registers per thread", 32).arg("shared memory", 64);
    let events = [op("aten::addmm", 1, 5), call, kernel.arg("est. achieved occupancy %", 25)];
    let want = json!([["ampere_s16816gemm", "aten::addmm", 1, "4,1,1", "64,2,1", 32, 64, 0.25, true, true]]);
    assert_eq!(Folder::of(trace(events.clone())).show("kernel-stats", columns), want);
    // An event that needs repair, or is longer than is read ahead, gives the same.
    let long =
        trace(events).replace("\"grid\"", &format!("\"note\": N/A, \"pad\": \"{}\", \"grid\"", "x".repeat(9000)));
    assert_eq!(Folder::of(crate::support::gzip(long)).show("kernel-stats", columns), want);
}

#[test]
fn copies_have_their_bandwidth_even_when_a_range_cuts_them() {
    let copy = device("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 1, 100).arg("bytes", 1_000_000);
    let folder = Folder::of(trace([copy]));
    assert_eq!(
        folder.show("copies --to 10us", "total_us bytes bytes_per_s"),
        json!([[10, 1_000_000, 10_000_000_000_i64]])
    );
    let copy = event("MemcpyH2D", 0, 2).stat("memcpy_details", Stat::Text("kind_src:pinned size:4000 dest:0"));
    let folder = Folder::of(space([plane("/device:GPU:0").line(7, "Stream #7", [copy])]));
    assert_eq!(folder.show("copies", "name bytes_per_s"), json!([["MemcpyH2D", 2_000_000_000]]));
}

#[test]
fn counters_are_summed_for_each_kernel() {
    let range = |ts, flops: i64| device("cuda_profiler_range", "add", ts, 1).set("args", json!({"ffma.sum": flops}));
    let folder = Folder::of(trace([range(1, 10), range(2, 30)]));
    assert_eq!(
        folder.show("kernel-counters", "name counter count total mean"),
        json!([["add", "ffma.sum", 2, 40, 20]])
    );
}

#[test]
fn old_tensorflow_kernels_have_their_ops_and_scopes() {
    let kernel = |op, start, duration| space::kernel("k", start, duration).stat("level 0", Stat::Text(op));
    let kernels = [kernel("net/dense/MatMul:MatMul", 10, 5), kernel("gradient_tape/net/dense/MatMul:MatMul", 20, 9)];
    let host = plane("/host:CPU").line(1, "main", [event("net/dense/MatMul:MatMul", 1, 2)]);
    let folder = Folder::of(space([plane("/device:GPU:0").line(7, "Stream #7", kernels), host]));
    assert_eq!(
        folder.show("framework-ops --set by=type", "name count device_self_us host_self_us"),
        json!([["MatMul", 2, 14, 2]])
    );
    let modules = folder.show("modules", "name device_forward_us device_backward_us host_forward_us");
    assert_eq!(modules, json!([["net", 5, 9, 2], ["dense", 5, 9, 2]]));
}

#[test]
fn fusions_open_in_a_real_recording() {
    let folder = Folder::new().with_copy("host.xplane.pb", "tests/fixtures/jax/host.xplane.pb");
    let rows = folder.show("op-profile", "kind depth self_us flops");
    let rows: &Vec<Value> = rows.as_array().unwrap();
    let fused = rows.iter().position(|row| row[0] == "fused").unwrap();
    assert_eq!((&rows[fused - 1][0], &rows[fused][2]), (&json!("op"), &Value::Null));
    let of_ops: i64 =
        folder.show("hlo-ops", "flops").as_array().unwrap().iter().filter_map(|row| row[0].as_i64()).sum();
    assert!(of_ops > 0 && rows[0][3] == of_ops);
}

#[test]
fn a_wrong_option_names_the_right_ones() {
    training(true).run("show op-profile . --set by=colour").fails(2, "one of program, category, provenance");
    let viewer = Viewer::of(training(true));
    assert_eq!(viewer.get("api/tables/op-profile?set.by=colour").status, 400);
    assert_eq!(viewer.api("tables/op-profile?set.by=provenance")["rows"][1][1], "Net_0");
    let available = viewer.api("available")["tables"].to_string();
    assert!(available.contains("\"roofline\"") && !available.contains("\"programs\""));
}

#[test]
fn source_comes_only_from_the_named_folders() {
    let folder =
        training(true).with("code/net/model.py", "a = 1").with("code/other/model.py", "b").with("secret.py", "no");
    #[cfg(unix)]
    std::os::unix::fs::symlink(folder.path("secret.py"), folder.path("code/link.py")).unwrap();
    let outside = folder.path("secret.py").display().to_string();
    folder.run("view trace --source nowhere").fails(1, "nowhere");
    let viewer = Viewer::start(folder, "trace --source code");
    assert_eq!(viewer.api("source?file=/job/net/model.py")["text"], "a = 1");
    for file in
        ["model.py", "../secret.py", "link.py", &outside, &repository().join("bench/grow.py").display().to_string()]
    {
        let reply = viewer.api(&format!("source?file={file}"));
        assert!(reply["text"].is_null() && reply["reason"].is_string(), "{reply}");
    }
}
