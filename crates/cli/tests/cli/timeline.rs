//! The timeline's routes.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::events::*;
use crate::support::space::Stat::Text;
use crate::support::space::{self, plane, space};
use crate::support::viewer::{Viewer, fields};

/// Each item of each row of a track as its left edge, right edge, density and name.
fn drawn(viewer: &Viewer, track: &str, view: &str) -> Value {
    let reply = viewer.api(&format!("timeline?{view}&tracks={}", viewer.track_id(track)));
    let row = |row: &Value| {
        let (numbers, mut edge): (Vec<usize>, _) = (serde_json::from_value(row.clone()).unwrap(), 0);
        let item = |item: &[usize]| {
            edge += item[0] + item[1];
            json!([edge - item[1], edge, item[2] / 16, item[3].checked_sub(1).map(|name| &reply["names"][name])])
        };
        numbers.chunks(4).map(item).collect::<Value>()
    };
    reply["tracks"][0]["rows"].as_array().unwrap().iter().map(row).collect()
}

fn job() -> Viewer {
    let flow =
        |phase, tid, ts| json!({"ph": phase, "cat": "fwdbwd", "id": 1, "pid": 40, "tid": tid, "ts": ts, "bp": "e"});
    let counter = |ts, value| json!({"ph": "C", "name": "heap", "pid": 40, "ts": ts, "args": {"used": value}});
    Viewer::of(Folder::of(trace([
        step(3, 0, 100),
        op("mm", 10, 30).arg("Input Dims", json!([[2, 3]])),
        launch(1, 20),
        op("MmBackward", 60, 20).set("tid", 41),
        flow("s", 40, 10),
        flow("f", 41, 60),
        kernel("_Z4gemmPf", 30, 40).arg("correlation", 1),
        kernel("overlapping", 60, 20),
        counter(0, 5),
        counter(50, 9),
        counter(50, 2),
    ])))
}

#[test]
fn tracks_come_as_steps_devices_and_hosts() {
    assert_eq!(
        fields(&json!(job().tracks()), "name kind rows events"),
        json!([
            ["steps", "steps", 1, 1],
            ["stream 7", "spans", 2, 2],
            ["thread 40", "spans", 3, 3],
            ["thread 41", "spans", 1, 1],
            ["heap used", "counter", 1, 3]
        ])
    );
}

#[test]
fn spans_and_counters_land_on_their_pixels() {
    let job = job();
    assert_eq!(
        drawn(&job, "thread 40", "from=15&to=65&width=100"),
        json!([[[0, 100, 0, "ProfilerStep#3"]], [[0, 50, 0, "mm"]], [[10, 12, 0, null]]])
    );
    assert_eq!(
        drawn(&job, "stream 7", &format!("from=0&to=100&width=100&collapsed={}", job.track_id("stream 7"))),
        json!([[[30, 70, 0, "gemm"]]])
    );
    let points = &job.api(&format!("timeline?from=20&to=120&width=100&tracks={}", job.track_id("heap used")))["tracks"]
        [0]["points"];
    assert_eq!(points, &json!([0.0, 5.0, 5.0, 5.0, 30.0, 2.0, 9.0, 2.0]));
}

#[test]
fn ranks_with_different_bases_share_one_axis() {
    let rank = |rank: i64, base_ms: i64, ts| {
        json!({"traceEvents": [kernel("k", ts, 500).stream(rank)], "distributedInfo": {"rank": rank}, "baseTimeNanoseconds": 1_700_000_000_000_000_000_i64 + base_ms * 1_000_000}).to_string()
    };
    let viewer = Viewer::of(Folder::new().with("0.json", rank(0, 0, 1000)).with("1.json", rank(1, 1, 200)));
    assert_eq!(drawn(&viewer, "stream 1", "from=0&to=1000&width=100"), json!([[[20, 70, 0, "k"]]]));
}

#[test]
fn short_events_become_density_and_a_lone_one_keeps_its_pixel() {
    let half_busy = (0..1000).map(|n| kernel("k", n * 2, 1));
    let viewer = Viewer::of(Folder::of(trace(half_busy.chain([kernel("lone", 70_500, 0), kernel("last", 99_999, 1)]))));
    let row = drawn(&viewer, "stream 7", "from=0&to=100000&width=100")[0].clone();
    assert_eq!(row, json!([[0, 2, 4, null], [70, 71, 0, null], [99, 100, 0, null]]));
}

#[test]
fn a_reply_stays_small_however_many_events_and_names_there_are() {
    let event = |n: i64| {
        format!(
            r#"{{"ph":"X","name":"a name of some length, number {n}","tid":{},"ts":{},"dur":{}}}"#,
            n % 50,
            n / 50 * 10,
            1 + n * 7 % 9
        )
    };
    let viewer = Viewer::of(Folder::of(format!("[{}]", (0..150_000).map(event).collect::<Vec<_>>().join(","))));
    let tracks = (0..50).map(|id| id.to_string()).collect::<Vec<_>>().join(",");
    for to in [30_000, 8_000, 3_400, 1_000] {
        let reply = viewer.get(&format!("api/timeline?from=0&to={to}&width=1920&tracks={tracks}"));
        assert!(reply.status == 200 && (20_000..300_000).contains(&reply.body.len()), "{to}: {}", reply.body.len());
    }
}

#[test]
fn an_event_has_its_arguments_and_links_both_ways() {
    let job = job();
    let at = |track, row, time| {
        job.api(&format!("event?track={}&row={row}&at={time}&within=2", job.track_id(track)))["event"].clone()
    };
    let links = |event: &Value| fields(&event["links"], "relation name row start_us");
    let kernel = at("stream 7", 0, 71);
    assert_eq!((&kernel["name"], &kernel["facts"]["step"]), (&json!("gemm(float*)"), &json!(0)));
    assert_eq!(links(&kernel), json!([["launched by", "cudaLaunchKernel", 2, 20.0]]));
    assert_eq!(
        links(&job.api(&format!("event?id={}", kernel["links"][0]["id"].as_str().unwrap()))["event"]),
        json!([["launches", "gemm(float*)", 0, 30.0]])
    );
    assert_eq!(at("thread 40", 1, 30)["args"], json!({"Input Dims": [[2, 3]]}));
    assert_eq!(links(&at("thread 40", 1, 30)), json!([["flows to", "MmBackward", 0, 60.0]]));
    assert_eq!(links(&at("thread 41", 0, 65)), json!([["flows from", "mm", 1, 10.0]]));
    assert_eq!(at("steps", 0, 5)["facts"]["host_us"], 100.0);
    assert_eq!(at("stream 7", 0, 90), Value::Null);
}

#[test]
fn search_goes_round_in_time_order_either_way() {
    let job = job();
    let mut found = job.api("search?q=MM&at=11");
    let mut visited = Vec::new();
    for direction in ["next", "next", "previous", "previous", "next"] {
        visited.push(json!([found["position"], found["event"]["name"]]));
        found = job.api(&format!("search?q=MM&direction={direction}&after={}", found["event"]["id"].as_str().unwrap()));
    }
    assert_eq!(
        json!(visited),
        json!([[2, "gemm(float*)"], [3, "MmBackward"], [1, "mm"], [3, "MmBackward"], [2, "gemm(float*)"]])
    );
    assert_eq!(job.api("search?q=.*"), json!({"total": 0, "position": null, "event": null}));
}

#[test]
fn xla_work_gets_derived_lines_and_a_flame_graph_by_scope() {
    let kernel = |op, path, start| {
        space::kernel("k", start, 20)
            .stat("hlo_op", Text(op))
            .stat("hlo_module", Text("jit_f"))
            .stat("name", Text(path))
    };
    let work =
        [kernel("dot.1", "f/layer/dot", 0), kernel("dot.1", "f/layer/dot", 25), kernel("add.2", "f/loss/add", 50)];
    let viewer = Viewer::of(Folder::of(space([plane("/device:GPU:0").line(7, "Stream #7", work)])));
    let line = |name| drawn(&viewer, name, "from=0&to=100&width=100");
    assert_eq!(line("XLA modules"), json!([[[0, 70, 0, "jit_f"]]]));
    assert_eq!(line("name scopes"), json!([[[0, 70, 0, "f"]], [[0, 45, 0, "layer"], [50, 70, 0, "loss"]]]));
    assert_eq!(line("XLA ops"), json!([[[0, 45, 0, "dot.1"], [50, 70, 0, "add.2"]]]));
    assert_eq!(
        viewer.api(&format!("event?track={}&at=55", viewer.track_id("framework ops")))["event"]["facts"]["hlo_op"],
        "add.2"
    );
    let names = fields(&viewer.api("flame?by=device")["nodes"], "name");
    assert_eq!(names.as_array().unwrap()[1..7], ["jit_f", "f", "layer", "dot", "dot.1", "k"].map(|name| json!([name])));

    let recorded = Viewer::of(Folder::new().with_copy("a.xplane.pb", "tests/fixtures/jax/host.xplane.pb"));
    assert!(
        drawn(&recorded, "source lines", "from=0&to=13000&width=1000")[0][0][3]
            .as_str()
            .unwrap()
            .starts_with("record.py:")
    );
}
