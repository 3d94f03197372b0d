//! Chrome JSON in all its forms, from TensorFlow and from tools that are not about machine learning.

use serde_json::{Value, json};
use steplens_formats::{ReadOptions, read_file};
use steplens_model::FlowPhase;

use crate::support::events::*;
use crate::support::{Folder, gzip, zstd};

fn edge(phase: &str, name: &str, ts: i64) -> Value {
    json!({"ph": phase, "name": name, "cat": "app", "pid": 1, "tid": 1, "ts": ts})
}

#[test]
fn every_way_of_saving_a_trace_gives_the_same_events() {
    let events = [op("注意 \"q\"", 5, 10).arg("nested", json!([{"ph": "X"}])), kernel("k", 20, 100)];
    let (pretty, list) = (trace(events.clone()), json!(events).to_string());
    let want = Folder::of(&pretty).json("show events . --set args=true");
    let half = pretty.floor_char_boundary(pretty.len() / 2);
    let utf16: Vec<u8> = format!("\u{feff}{pretty}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sorted = events.clone().map(|mut event| {
        event.sort_all_objects();
        event
    });
    let forms: [(&str, Vec<u8>); 13] = [
        ("list", list.clone().into()),
        ("open list", list[..list.len() - 1].into()),
        ("open list with a comma", format!("{},\n", &list[..list.len() - 1]).into()),
        ("lines", format!("{}\n{}\n", events[0], events[1]).into()),
        ("mark and CRLF", format!("\u{feff}{}", pretty.replace('\n', "\r\n")).into()),
        ("UTF-16", utf16),
        ("sorted", json!(sorted).to_string().into()),
        ("escaped", pretty.replace('注', "\\u6ce8").into()),
        (
            "number forms",
            pretty.replace("\"dur\": 100", "\"dur\": 1.0e2").replace("\"ts\": 20", "\"ts\": \"20\"").into(),
        ),
        ("gzip", gzip(&pretty)),
        ("gzip twice", gzip(gzip(&pretty))),
        ("gzip members", [gzip(&pretty[..half]), gzip(&pretty[half..])].concat()),
        ("zstd", zstd(&pretty)),
    ];
    let rows = |table: &Value| {
        let mut rows = table["rows"].clone();
        rows.as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|row| row["args"] = serde_json::from_str(row["args"].as_str().unwrap()).unwrap());
        rows
    };
    for (form, bytes) in forms {
        let got = Folder::of(bytes).json("show events . --set args=true");
        assert_eq!((rows(&got), &got["warnings"]), (rows(&want), &json!([])), "{form}");
    }
}

#[test]
fn begins_and_ends_pair_up_in_time_order_and_share_their_arguments() {
    let folder = Folder::of(trace([
        edge("E", "", 40).arg("b", 2),
        edge("E", "early", 5),
        edge("B", "outer", 10).arg("a", 1),
        edge("B", "inner", 20),
        edge("E", "", 30),
    ]));
    assert_eq!(
        folder.show("events --set args=true", "name kind start_us duration_us depth args"),
        json!([
            ["early", "instant", 0, 0, 0, "{}"],
            ["outer", "other", 5, 30, 0, r#"{"a":1,"b":2}"#],
            ["inner", "other", 15, 10, 1, "{}"]
        ])
    );
    assert_eq!(folder.show("ops", "name self_us"), json!([["outer", 20], ["inner", 10]]));
    folder.is_quiet();
}

#[test]
fn async_spans_cross_threads_and_have_no_self_time() {
    let local = |phase, pid, ts| edge(phase, "local", ts).set("pid", pid).set("id2", json!({"local": "0x1"}));
    let folder = Folder::of(trace([
        edge("b", "fetch", 0).set("id", "0x10"),
        edge("b", "fetch", 5).set("id", 17),
        edge("e", "fetch", 30).set("id", 16).set("tid", 2),
        edge("e", "fetch", 15).set("id", 17),
        edge("S", "old", 0).set("id", "a"),
        edge("F", "old", 7).set("id", "a"),
        local("b", 1, 0),
        local("b", 2, 1),
        local("e", 1, 2),
        local("e", 2, 4),
    ]));
    assert_eq!(
        folder.show("ops", "name count total_us max_us self_us"),
        json!([["fetch", 2, 40, 30, null], ["old", 1, 7, 7, null], ["local", 2, 5, 3, null]])
    );
}

#[test]
fn counters_flows_and_points_reach_the_model() {
    let mut events = vec![
        edge("C", "heap", 9).set("args", json!({"used": 2, "free": "3"})),
        edge("C", "heap", 4).arg("used", 1),
        edge("s", "send", 1).set("id", 5),
        edge("t", "send", 2).set("id", 5),
        edge("f", "send", 3).set("id", 5).set("bp", "e"),
        edge("X", "work", 0).set("dur", 9).set("bind_id", "0x5").set("flow_out", true),
    ];
    events.extend(["i", "I", "n", "N", "O", "D", "P", "R"].map(|phase| edge(phase, "point", 5)));
    let folder = Folder::of(trace(events));
    let trace = &read_file(&folder.path("trace"), &ReadOptions::default()).unwrap().traces[0];
    let counters: Vec<_> =
        trace.counters.iter().map(|counter| (counter.name.as_str(), counter.samples.clone())).collect();
    assert_eq!(
        counters,
        [("heap used", vec![(4_000_000, 1.0), (9_000_000, 2.0)]), ("heap free", vec![(9_000_000, 3.0)])]
    );
    let flows: Vec<_> = trace.flows.iter().map(|point| (point.id, point.phase)).collect();
    assert_eq!(flows, [(5, FlowPhase::Start), (5, FlowPhase::Step), (5, FlowPhase::End), (5, FlowPhase::Start)]);
    assert_eq!(folder.show("events", "kind").as_array().unwrap().iter().filter(|row| row[0] == "instant").count(), 8);
    assert_eq!(folder.show("inputs", "records dropped"), json!([[14, 0]]));
}

#[test]
fn a_tensorflow_1_timeline_counts_gpu_work_once() {
    let lanes = [
        "/job:localhost/device:GPU:0",
        "/device:GPU:0/stream:all",
        "/device:GPU:0/stream:12",
        "/device:GPU:0/memcpy",
        "/device:GPU:0/stream:13",
    ];
    let names = lanes.iter().zip(1..).map(|(lane, pid)| named("process", pid, 0, &format!("{lane} Compute")));
    let on = |pid: i64, name, ts, dur| host("Op", name, ts, dur).set("pid", pid).arg("name", "layer/node");
    let ops = [
        on(1, "MatMul", 0, 3),
        on(2, "MatMul", 5, 10),
        on(3, "MatMul", 5, 10),
        on(4, "MEMCPYDtoH", 20, 2),
        on(5, "MEMCPYDtoH", 20, 2),
    ];
    let folder = Folder::of(trace(names.chain(ops)));
    assert_eq!(folder.show("kernels", "name count total_us"), json!([["MatMul", 1, 10]]));
    assert_eq!(folder.show("devices", "compute_us copy_us"), json!([[10, 2]]));
    assert_eq!(folder.show("ops", "name total_us"), json!([["MatMul", 3]]));
}

#[test]
fn the_export_of_an_xspace_has_devices_and_steps_too() {
    let on = |pid: i64, tid: i64, name: &str, ts: i64, dur: i64| json!({"ph": "X", "pid": pid, "tid": tid, "name": name, "ts": ts, "dur": dur});
    let folder = Folder::of(trace([
        named("process", 701, 0, "/host:CPU"),
        named("process", 1, 0, "/device:GPU:0"),
        named("thread", 1, 13, "Stream #13(Compute)"),
        named("thread", 1, 3_735_928_563, "XLA Ops"),
        on(701, 5, "train", 0, 10).arg("step_num", "4"),
        on(701, 6, "cuLaunchKernel", 2, 1).arg("correlation_id", "9"),
        on(1, 13, "fusion_1", 20, 30).arg("correlation_id", "9").arg("hlo_op", "fusion.1").arg("program_id", "3"),
        on(1, 13, "MemcpyD2H", 50, 5),
        on(1, 3_735_928_563, "fusion.1", 20, 30),
        json!({}),
    ]));
    assert_eq!(folder.show("steps", "name duration_us compute_us"), json!([["train 4", 50, 30]]));
    assert_eq!(folder.show("hlo-ops", "name program_id total_us"), json!([["fusion.1", "3", 30]]));
    assert_eq!(folder.show("devices", "busy_us"), json!([[35]]));
    folder.is_quiet();
}
