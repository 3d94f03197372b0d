//! PyTorch's `[memory]` events.

use serde_json::{Value, json};

use crate::support::events::{Edit, host, op, step, trace};
use crate::support::viewer::Viewer;
use crate::support::{Folder, gzip, pick};

/// As in 2021, without an address or totals.
fn old_change(ts: i64, bytes: i64) -> Value {
    let args = json!({"Device Type": 1, "Device Id": 0, "Bytes": bytes});
    json!({"ph": "i", "s": "t", "name": "[memory]", "pid": 40, "tid": 40, "ts": ts, "args": args})
}

fn change(ts: i64, address: i64, bytes: i64, total: i64) -> Value {
    let event = old_change(ts, bytes).set("cat", "cpu_instant_event").arg("Addr", address);
    event.arg("Total Allocated", total).arg("Total Reserved", 4096)
}

fn frame(name: &str, ts: i64, dur: i64) -> Value {
    host("python_function", name, ts, dur)
}

fn training() -> Vec<Value> {
    let on_autograd = |event: Value| event.set("tid", 41);
    vec![
        step(0, 0, 100),
        frame("train.py(9): main", 0, 50),
        frame("nn.Module: Linear_0", 5, 40),
        frame("model.py(21): forward", 6, 30),
        frame("torch/nn/modules/linear.py(124): forward", 7, 25),
        op("aten::addmm", 10, 10).arg("Input Dims", json!([[4], [8, 2], [2, 4], []])).arg("Sequence number", 7),
        op("aten::empty", 11, 2),
        change(12, 1, 512, 612),
        change(48, 2, 64, 64).arg("Device Type", 0).arg("Device Id", -1).arg("Total Reserved", 0),
        on_autograd(op("autograd::engine::evaluate_function: AddmmBackward0", 60, 20).arg("Sequence number", 7)),
        on_autograd(op("aten::mm", 62, 10)),
        on_autograd(change(65, 3, 1024, 1636)),
        step(1, 100, 100),
        change(110, 1, -512, 1124),
        change(120, 0, 9999, 1124).set("name", "[OutOfMemory]"),
    ]
}

#[test]
fn each_device_has_its_peak_and_its_failures() {
    let table = Folder::of(gzip(trace(training()))).json("show allocators .");
    assert_eq!(
        pick(
            &table,
            "allocator peak_bytes peak_at_us reserved_at_peak_bytes capacity_bytes allocations frees failures"
        ),
        json!([["CPU", 64, 48, null, null, 1, 0, 0], ["GPU 0", 1636, 65, 4096, null, 2, 1, 1]])
    );
    let want = "GPU 0 of rank 0 ran out of memory when it was asked for 9,999 bytes, with 1,124 in use";
    assert_eq!(table["notes"], json!([want]));
}

#[test]
fn a_block_has_the_op_that_wanted_it_and_the_users_line_of_the_forward_pass() {
    assert_eq!(
        Folder::of(trace(training())).show("memory-peak", "op shape source module size_bytes"),
        json!([
            [null, null, "train.py:9", null, 64],
            ["aten::mm", null, "model.py:21", "Linear_0", 1024],
            ["aten::addmm", "[4], [8,2], [2,4]", "model.py:21", "Linear_0", 512],
            ["(not recorded)", null, null, null, 100],
        ])
    );
}

#[test]
fn steps_select_events() {
    assert_eq!(
        Folder::of(trace(training())).show("memory-timeline --steps 1", "action used_bytes change_bytes op"),
        json!([["free", 1124, -512, "aten::addmm"], ["out-of-memory", 1124, null, null]])
    );
}

#[test]
fn without_totals_use_counts_from_its_lowest_point() {
    let stack = "/e/site-packages/torch/nn/functional.py(3): relu;net.py(5): forward;train.py(1): <module>";
    let folder = Folder::of(trace([
        old_change(0, -100),
        host("Operator", "aten::relu", 10, 5).arg("Call stack", stack),
        old_change(11, 300),
        old_change(15, 50),
        old_change(20, 70),
        old_change(21, -70),
        old_change(30, 80),
    ]));
    assert_eq!(folder.show("memory-timeline", "used_bytes"), json!([[0], [300], [350], [420], [350], [430]]));
    let table = folder.json("show memory-peak .");
    assert_eq!(
        pick(&table, "op source count size_bytes"),
        json!([["aten::relu", "net.py:5", 2, 350], [null, null, 1, 80]])
    );
    assert!(table["notes"][0].as_str().unwrap().contains("lower bound"));
}

#[test]
fn the_timeline_draws_use_as_a_counter() {
    let viewer = Viewer::of(Folder::of(trace(training())));
    let track = viewer.track_id("GPU 0 bytes in use");
    let points = &viewer.api(&format!("timeline?from=0&to=100&width=100&tracks={track}"))["tracks"][0]["points"];
    assert_eq!(points, &json!([12.0, 612.0, 612.0, 612.0, 65.0, 1636.0, 1636.0, 1636.0]));
}
