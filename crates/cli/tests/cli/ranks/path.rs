use serde_json::{Value, json};

use super::job::*;
use crate::support::Folder;
use crate::support::events::*;
use crate::support::space::{Stat, event, plane, space};
use crate::support::viewer::Viewer;

fn path(events: impl IntoIterator<Item = Value>) -> Value {
    Folder::of(trace(events)).show("critical-path", "name class duration_us")
}

fn call(name: &str, id: i64, ts: i64, dur: i64) -> Value {
    host("cuda_runtime", name, ts, dur).arg("correlation", id)
}

#[test]
fn it_follows_launches_the_stream_and_a_blocking_call() {
    let on_host =
        [step(0, 0, 500), op("prepare", 0, 10), call("cudaDeviceSynchronize", 99, 30, 375), op("log", 405, 95)];
    assert_eq!(
        path(on_host.into_iter().chain(launched("a", 10, 15, 185)).chain(launched("b", 20, 202, 198))),
        json!([
            ["prepare", "host", 10],
            ["cudaLaunchKernel", "launch", 1],
            ["(from launch to start)", "launch", 4],
            ["a", "compute", 185],
            ["(between queued work)", "queue", 2],
            ["b", "compute", 198],
            ["cudaDeviceSynchronize", "sync", 5],
            ["log", "host", 95]
        ])
    );
}

#[test]
fn sync_records_tell_which_stream_was_awaited() {
    let names = |record: Option<Value>| {
        let [launch, other] = launched("unrelated", 2, 5, 297);
        let events = [step(0, 0, 400), launch, other.stream(8), call("cudaStreamSynchronize", 99, 10, 295)];
        let rows = path(events.into_iter().chain(launched("awaited", 1, 4, 296)).chain(record));
        rows.as_array().unwrap().iter().find(|row| row[1] == "compute").unwrap()[0].clone()
    };
    assert_eq!(names(None), "unrelated");
    assert_eq!(names(Some(device("cuda_sync", "Stream Sync", 10, 295).arg("correlation", 99))), "awaited");
}

#[test]
fn it_enters_autograds_thread_and_comes_back() {
    let backward = |ts, dur| op("autograd::engine::evaluate_function: MmBackward0", ts, dur).set("tid", 41);
    let rows =
        path([step(0, 0, 1000), op("forward", 0, 100), backward(110, 400), backward(520, 370), op("sgd", 900, 100)]);
    let long: Vec<_> = rows.as_array().unwrap().iter().filter(|row| row[2].as_f64() > Some(10.0)).collect();
    assert_eq!(long.iter().map(|row| row[2].clone()).collect::<Value>(), json!([100, 400, 370, 100]));
    assert_eq!(total(&rows), 1000.0);
}

#[test]
fn it_follows_a_link_between_threads() {
    let main =
        [event("train", 0, 1000).int("step_num", 1), event("submit", 0, 50).produces(1, 7), event("Await", 60, 940)];
    let task = [event("task", 80, 900).consumes(1, 7), event("dot", 80, 900).stat("hlo_op", Stat::Text("dot"))];
    let folder = Folder::of(space([plane("/host:CPU").line(1, "main", main).line(2, "pool", task)]));
    assert_eq!(
        folder.show("critical-path", "track name class duration_us"),
        json!([
            ["main", "submit", "host", 50],
            ["pool", "(between queued work)", "queue", 30],
            ["pool", "dot", "compute", 900],
            ["main", "Await", "sync", 20]
        ])
    );
}

#[test]
fn it_jumps_to_the_last_rank_to_arrive() {
    let mut job = Job::data_parallel(3, 3, |rank, step| if rank == 2 { 1500 + 100 * step } else { 1000 });
    job.ranks[2].clock = 2000;
    let folder = job.folder();
    assert_eq!(
        folder.show("critical-path --set by=class", "step rank class duration_us"),
        json!([[1, 2, "compute", 1599], [1, 0, "communication", 100], [1, 2, "launch", 1]])
    );
    folder.run("show critical-path . --set step=3").fails(2, "no step 3");

    let viewer = Viewer::of(folder);
    let reply = viewer.api("critical-path?step=2");
    assert_eq!((&reply["step"], reply["segments"].as_array().unwrap().len()), (&json!(2), 3));
    for segment in reply["segments"].as_array().unwrap() {
        let event = &viewer.api(&format!("event?id={}", segment["id"].as_str().unwrap()))["event"];
        let end = |it: &Value| it["start_us"].as_f64().unwrap() + it["duration_us"].as_f64().unwrap();
        assert_eq!(
            [&event["name"], &event["track"], &event["row"]],
            [&segment["name"], &segment["track"], &segment["row"]]
        );
        assert_eq!(end(event), end(segment));
    }
    assert_eq!(viewer.get("api/critical-path?step=3").status, 400);
}

#[test]
fn segments_fill_the_step_whatever_the_trace() {
    const NAMES: [(&str, &str); 7] = [
        ("cpu_op", "autograd::engine::evaluate_function: A"),
        ("cpu_op", "c10d::allreduce_"),
        ("user_annotation", "gloo:all_reduce"),
        ("cuda_runtime", "cudaLaunchKernel"),
        ("cuda_runtime", "cudaStreamSynchronize"),
        ("kernel", "gemm"),
        ("kernel", ALL_REDUCE),
    ];
    for seed in 0..20 {
        let events = |rank: i64| {
            let event = move |i: i64| {
                let pick = |what: i64, limit| noise(seed, rank * 8 + what, i, limit);
                let ((category, name), ts, dur) = (NAMES[pick(0, 7) as usize], 50 * pick(1, 100), 50 * pick(2, 12));
                let event = match category {
                    "kernel" => kernel(name, ts, dur).stream(pick(3, 3)),
                    _ => host(category, name, ts, dur).set("tid", 40 + pick(3, 3)),
                };
                event.arg("correlation", 1 + pick(4, 20))
            };
            rank_trace(rank, 2, (0..80).map(event).chain([step(0, 0, 5000)]))
        };
        let folder = Folder::new().with("0.json", events(0)).with("1.json", events(1));
        let rows = folder.show("critical-path", "start_us duration_us");
        assert_eq!(total(&rows), total(&folder.show("steps --ranks 0", "duration_us")), "{seed}");
        for pair in rows.as_array().unwrap().windows(2) {
            assert_eq!(pair[0][0].as_f64().unwrap() + pair[0][1].as_f64().unwrap(), pair[1][0].as_f64().unwrap());
        }
    }
}

#[test]
fn a_receive_leads_to_its_sender_though_the_call_that_waits_outlasts_it() {
    let range = |name, ts, dur| host("user_annotation", name, ts, dur);
    let receiver = [step(0, 0, 1000), range("gloo:recv", 0, 950), frame("<built-in method wait>", 10, 990)];
    let sender = [step(0, 0, 1000), op("aten::mm", 0, 900), range("gloo:send", 900, 20)];
    let folder = Folder::new().with("0.json", rank_trace(0, 2, receiver)).with("1.json", rank_trace(1, 2, sender));
    assert_eq!(
        folder.show("critical-path", "rank class duration_us"),
        json!([[1, "compute", 900], [0, "communication", 50], [0, "host", 50]])
    );
}
