//! A context in the tables that every format has.

use serde_json::json;
use steplens_formats::{ReadOptions, read_file};
use steplens_model::{PS_PER_US, Trace};

use super::build::{EPOCH, context, node, training};
use super::recorded;
use crate::support::{Folder, gzip};

fn trace_of(folder: &Folder) -> Trace {
    read_file(&folder.path("trace"), &ReadOptions::default()).unwrap().traces.remove(0)
}

#[test]
fn it_is_known_by_content_and_has_steps_ops_and_lines() {
    let folder = Folder::new().with("notes.txt", gzip(training(0, 2, 3000)));
    assert_eq!(folder.show("inputs", "format framework records"), json!([["tfprof", "TensorFlow", 6]]));
    let steps = json!([[0, 4000, false], [1_000_000, 4000, false]]);
    assert_eq!(folder.show("steps", "start_us duration_us inferred"), steps);
    let ops = json!([["net/dense/MatMul:MatMul", 2, 6000], ["net/loss/Sum:Sum", 2, 2000]]);
    assert_eq!(folder.show("ops", "name count total_us"), ops);
    assert_eq!(folder.show("lines", "file line native_us"), json!([["model.py", 5, 6000], ["model.py", 8, 2000]]));
    folder.is_quiet();
}

#[test]
fn a_first_node_that_is_longer_than_what_is_sniffed_is_known() {
    let tensor = node("weights", "Const").attribute("value", [7; 10_000]);
    for first in [tensor, node("group", "NoOp").inputs(&[1; 3000])] {
        assert_eq!(Folder::of(context(&[first, node("a", "Add")])).show("inputs", "format"), json!([["tfprof"]]));
    }
}

#[test]
fn a_graph_without_steps_has_parameters_and_flops() {
    let folder =
        Folder::of(context(&[node("w", "VariableV2").number(4, 3).number(4, 5), node("m", "Mul").number(8, 9)]));
    assert_eq!(folder.show("tfprof-op", "total_params total_float_ops")[0], json!([15, 9]));
    assert!(folder.json("report .")["notes"].to_string().contains("a graph but no steps"));
    folder.run("show tfprof-op . --set step=0").fails(2, "no step 0; there are none");
}

#[test]
fn kernels_run_on_a_device_and_overlapping_ops_take_lanes() {
    let folder = Folder::of(context(&[
        node("a", "Add").ran(1, 0, 10),
        node("b", "Add").ran(1, 0, 5),
        node("c", "Add").ran(1, 5, 3),
        node("d", "MatMul").inputs(&[0]).launched(1, 10, 20),
        node("e", "Relu").inputs(&[3]).launched(1, 20, 30),
    ]));
    assert_eq!(folder.show("devices", "device span_us busy_us"), json!([["GPU 0", 40, 40]]));
    assert_eq!(folder.show("kernels", "name total_us"), json!([["e:Relu", 30], ["d:MatMul", 20]]));
    assert_eq!(folder.show("tfprof-op", "total_cpu_micros total_accelerator_micros")[0], json!([20, 50]));
    let trace = trace_of(&folder);
    assert_eq!(trace.origin, i128::from(EPOCH) * i128::from(PS_PER_US));
    let lanes: Vec<_> = trace.tracks.iter().map(|track| (track.name.as_str(), track.spans.len())).collect();
    assert_eq!(lanes, [("Steps", 1), ("lane 0", 1), ("lane 1", 2), ("lane 0", 2), ("lane 0", 1), ("lane 1", 1)]);
    let arrow: Vec<_> = trace.flows.iter().map(|point| (point.track, point.time / PS_PER_US)).collect();
    assert_eq!(arrow, [(1, 0), (3, 10)]);
}

#[test]
fn memory_becomes_counters_and_an_allocator() {
    let folder = Folder::of(context(&[
        node("a", "Conv2D").line(3).launched(1, 0, 9).allocated(1, 300).read_memory(1, 300, 1300).allocated(30, -300),
        node("b", "Relu").line(4).launched(1, 10, 29).allocated(11, 50).read_memory(11, 50, 1350).allocated(12, -7),
    ]));
    let samples =
        |samples: &[(i64, f64)]| samples.iter().map(|&(at, bytes)| (at / PS_PER_US, bytes)).collect::<Vec<_>>();
    let counters: Vec<_> =
        trace_of(&folder).counters.iter().map(|it| (it.name.clone(), samples(&it.samples))).collect();
    let expected = json!([
        ["bytes in use", [[1, 1300.0], [11, 1350.0]]],
        ["bytes requested in the step", [[1, 300.0], [11, 350.0], [40, 0.0]]],
        ["bytes held by a", [[1, 300.0], [30, 0.0]]],
        ["bytes held by b", [[11, 50.0], [40, 0.0]]],
    ]);
    assert_eq!(json!(counters), expected);
    assert_eq!(folder.show("allocators", "allocator peak_bytes"), json!([["GPU 0", 1350]]));
}

#[test]
fn ops_have_the_flops_of_their_nodes() {
    let product = || node("net/m", "MatMul").number(8, 700);
    let (on_host, on_gpu) = (product().ran(1, 0, 5).ran(2, 10, 5), product().launched(1, 0, 5).launched(2, 10, 5));
    for folder in [on_host, on_gpu].map(|it| Folder::of(context(&[it]))) {
        assert_eq!(folder.show("framework-ops", "flops")[0], json!([1400]));
        assert_eq!(folder.show("framework-ops --steps 1", "flops")[0], json!([700]));
    }
}

#[test]
fn steps_are_classed_by_what_ran() {
    let product = node("m", "MatMul").ran(1, 100, 5).ran(2, 200, 5);
    let nodes = [node("init", "Assign").ran(0, 0, 5), product, node("gradients/m_grad/m", "MatMul").ran(1, 105, 5)];
    let steps = Folder::of(context(&nodes)).show("steps", "name kind");
    assert_eq!(steps, json!([["step 0", "other"], ["step 1", "train"], ["step 2", "eval"]]));
}

#[test]
fn tensorflows_own_context_adds_up_in_every_table() {
    let folder = recorded("gpu");
    let sum =
        |what, column| folder.show(what, column).as_array().unwrap().iter().map(|it| it[0].as_i64().unwrap()).sum();
    let of_step =
        |step| folder.show(&format!("tfprof-op --set step={step}"), "total_accelerator_micros")[0][0].as_i64();
    assert_eq!(Some(sum("kernels", "total_us")), (1..=4).map(of_step).sum::<Option<i64>>());
    assert!(folder.run("show devices .").stderr.contains("includes that between the steps"));
    let tables = folder.json("tables .").to_string();
    for table in ["steps", "devices", "framework-ops", "lines", "allocators", "memory-peak", "tfprof-graph"] {
        assert!(tables.contains(&format!(r#""name":"{table}","about""#)), "{table}");
    }
    folder.is_quiet();
}
