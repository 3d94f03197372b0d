//! How near the work comes to what the hardware can do.

use serde_json::json;

use crate::support::Folder;
use crate::support::events::*;
use crate::support::space::{self, Stat, event, message, plane, space};

/// A product of 2 TFLOP that takes 20 ms, in a step of 40 ms.
fn product(model: &str, element: &str, kernel: &str) -> Folder {
    let events = [step(0, 1, 40_000), shaped("aten::mm", 2, 5, element, json!([[10_000, 10_000], [10_000, 10_000]]))];
    Folder::of(trace_on(model, events.into_iter().chain(launched(kernel, 3, 10, 20_000))))
}

fn near(value: &serde_json::Value, want: f64) -> bool {
    (value.as_f64().unwrap() / want - 1.0).abs() < 1e-6
}

#[test]
fn the_peak_is_that_of_the_ops_own_precision() {
    let cases = [
        ("c10::Half", "gemm", "fp16", 989.5),
        ("float", "sgemm", "fp32", 67.0),
        ("float", "gemm_tf32f32", "tf32", 494.5),
    ];
    for (element, kernel, precision, tflops) in cases {
        let rows = product("NVIDIA H100 80GB HBM3", element, kernel)
            .show("roofline", "precision bound_by flops_per_s efficiency_fraction");
        assert_eq!((&rows[0][0], &rows[0][1]), (&json!(precision), &json!("compute")));
        assert!(near(&rows[0][2], 1e14) && near(&rows[0][3], 100.0 / tflops), "{rows}");
    }
}

#[test]
fn a_step_includes_its_idle_time() {
    let rows = product("AMD Instinct MI300X", "c10::BFloat16", "k")
        .show("roofline --set by=step", "total_us model_flop_utilization_fraction");
    assert!(rows[0][0] == 40_000 && near(&rows[0][1], 50.0 / 1307.4), "{rows}");
}

#[test]
fn an_unknown_device_has_rates_and_takes_the_users_peaks() {
    let folder = product("Prototype", "float", "k")
        .with("own.toml", "[[device]]\nmodel = '^proto'\ngbps = 30\ntflops = { fp32 = 400 }");
    let columns = "bytes bound_by efficiency_fraction wasted_us";
    assert_eq!(folder.show("roofline", columns), json!([[1_200_000_000, null, null, null]]));
    assert!(folder.run("show roofline trace").stderr.contains("--peak-tflops"));
    assert_eq!(
        folder.show("roofline --peak-tflops 200 --peak-gbps 1200", columns),
        json!([[1_200_000_000, "compute", 0.5, 10_000]])
    );
    assert_eq!(folder.show("roofline --rules own.toml", columns), json!([[1_200_000_000, "memory", 2, 0]]));
}

#[test]
fn an_op_without_shapes_has_no_cost_and_says_why() {
    let folder = Folder::of(trace_on("Tesla T4", [op("aten::mm", 1, 5)].into_iter().chain(launched("k", 2, 10, 9))));
    assert_eq!(folder.show("framework-ops", "name flops"), json!([["aten::mm", null]]));
    assert!(
        folder
            .run("show overview .")
            .stderr
            .contains("100% of the computing time is unknown; record with `record_shapes")
    );
}

#[test]
fn an_op_that_casts_and_calls_itself_counts_once() {
    let dims = json!([[4, 4], [4, 4]]);
    let folder = Folder::of(trace([
        shaped("aten::mm", 1, 20, "float", dims.clone()),
        shaped("aten::mm", 10, 5, "c10::Half", dims),
    ]));
    assert_eq!(folder.show("roofline", "precision flops total_us"), json!([["fp16", 128, 5]]));
}

#[test]
fn every_listed_product_is_found_by_its_name_in_traces() {
    let products = [
        ("NVIDIA B200", 7700),
        ("NVIDIA GB200", 8000),
        ("NVIDIA H200", 4800),
        ("NVIDIA GH200 480GB", 4000),
        ("NVIDIA H100 PCIe", 2000),
        ("NVIDIA H20", 4000),
        ("NVIDIA A100-SXM4-40GB", 1555),
        ("NVIDIA A100 80GB PCIe", 1935),
        ("NVIDIA A10", 600),
        ("NVIDIA L4", 300),
        ("NVIDIA L40S", 864),
        ("Tesla V100-SXM2-32GB", 900),
        ("AMD Instinct MI355X", 8000),
        ("AMD Instinct MI250X", 1600),
    ];
    for (model, gbps) in products {
        assert!(
            near(&product(model, "float", "k").show("peaks", "bytes_per_s")[0][0], f64::from(gbps) * 1e9),
            "{model}"
        );
    }
}

#[test]
fn an_unnamed_gpu_has_the_peaks_of_its_cores() {
    let facts = [
        ("core_count", 304),
        ("clock_rate", 2_100_000),
        ("compute_cap_major", 9),
        ("compute_cap_minor", 4),
        ("memory_bandwidth", 2_662_400_000_000),
    ];
    let gpu = facts.into_iter().fold(plane("/device:GPU:0"), |plane, (name, value)| plane.stat(name, Stat::Int(value)));
    let gpu = gpu.stat("device_vendor", Stat::Text("AMD")).line(7, "Stream #7", [space::kernel("k", 0, 5)]);
    let peaks = Folder::of(space([gpu])).show("peaks", "precision flops_per_s bytes_per_s");
    assert_eq!(peaks[3], json!(["bf16", 1_307_443_200_000_000_i64, 5_324_800_000_000_i64]));
}

#[test]
fn a_tpu_counts_each_cost_once_and_by_its_memory() {
    let op = |name, category, start, duration, bytes| {
        event(name, start, duration)
            .shared("hlo_category", Stat::Text(category))
            .shared("program_id", Stat::Int(1))
            .shared("flops", Stat::Int(0))
            .shared("bytes_accessed", Stat::Int(bytes))
    };
    let access = |direction, space, bytes| message().number(1, direction).number(2, space).number(3, bytes);
    let accesses = message().bytes(1, access(1, 1, 1000)).bytes(1, access(1, 3, 9000));
    let ops = [
        op("while", "while", 0, 10, 10_000),
        op("fusion", "loop fusion", 0, 10, 10_000).shared("memory_access_breakdown", Stat::Bytes(accesses.0)),
        op("copy-start", "copy-start", 10, 1, 5000),
        op("copy-done", "copy-done", 19, 1, 5000),
    ];
    let peaks = [
        ("peak_teraflops_per_second", 1),
        ("peak_hbm_bw_gigabytes_per_second", 1),
        ("peak_vmem_rd_bw_gigabytes_per_second", 3),
    ];
    let tpu = peaks.into_iter().fold(plane("/device:TPU:0"), |plane, (name, value)| plane.stat(name, Stat::Int(value)));
    let folder = Folder::of(space([tpu.line(1, "XLA Ops", ops)]));
    assert_eq!(
        folder.show("roofline", "name bound_by efficiency_fraction"),
        json!([["fusion", "VMEM reads", 0.3], ["copy-done", "memory", null]])
    );
    assert_eq!(
        folder.show("roofline --set by=program --limit 1", "name bytes bandwidth_utilization_fraction"),
        json!([["all", 15_000, 0.3]])
    );
}
