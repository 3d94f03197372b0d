//! The viewer's server: its runs, its tables, and whom it answers. The pages are tested in `web/`.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::events::*;
use crate::support::space::{self, environment, plane, space};
use crate::support::viewer::{Viewer, fields};

const NOW: i64 = 1_700_000_000_000_000;

fn small(start: i64) -> String {
    trace([
        kernel("gemm", NOW + start, 30),
        kernel("Add", NOW + start + 50, 10),
        kernel("add_bias", NOW + start + 70, 20),
    ])
}

fn capture(epoch_seconds: i64) -> space::Message {
    let environment =
        environment(epoch_seconds).stat("profile_stop_time", space::Stat::Int((epoch_seconds + 1) * 1_000_000_000));
    space([plane("/device:GPU:0").line(7, "Stream #7", [space::kernel("k", 0, 5)]), environment])
}

#[test]
fn runs_load_when_asked_for_and_the_least_used_is_evicted() {
    let folder = (1..4)
        .fold(Folder::new(), |folder, n| folder.with(&format!("{n}/a.xplane.pb"), capture(1_700_000_000 + n * 10)));
    let roomy = Viewer::of(folder);
    assert_eq!(roomy.api("report")["run"], "./3");
    roomy.api("report?run=./1");
    assert_eq!(roomy.runs(), json!([["./3", "ready"], ["./2", "idle"], ["./1", "ready"]]));

    let tight = Viewer::start(Folder::new(), &format!("{} --memory-mb 0.00001", roomy.folder.path("").display()));
    let names: Vec<_> =
        tight.runs().as_array().unwrap().iter().map(|run| run[0].as_str().unwrap().to_owned()).collect();
    for position in [0, 1, 0] {
        assert_eq!(tight.api(&format!("report?run={}", names[position]))["devices"], 1);
    }
    assert_eq!(fields(&tight.api("runs")["runs"], "state"), json!([["ready"], ["idle"], ["idle"]]));
}

#[test]
fn new_captures_appear_and_old_links_keep_working() {
    let viewer = Viewer::start(Folder::new().with("logs/notes.txt", ""), "logs");
    assert_eq!(viewer.get("api/report").status, 404);
    std::fs::write(viewer.folder.path("logs/a.json"), small(0)).unwrap();
    assert_eq!(viewer.api("report")["run"], "logs");
    std::fs::write(viewer.folder.path("logs/b.json"), small(1000)).unwrap();
    assert_eq!(viewer.runs(), json!([["logs/b.json", "idle"], ["logs", "ready"]]));
}

#[test]
fn a_run_that_fails_to_load_leaves_the_others_alone() {
    // Its outline is whole, so it is listed; a line that claims millions of empty events fails only when it is read.
    let bomb = space::message().bytes(2, "/host:CPU").bytes(3, [0x22, 0].repeat(3 << 20));
    let viewer = Viewer::of(
        Folder::new()
            .with("bad/a.xplane.pb", capture(1_800_000_000).bytes(1, bomb))
            .with("good/t.json", small(0))
            .with("x.xplane.pb", ""),
    );
    let reply = viewer.get("api/report?run=./bad");
    assert!(reply.status == 422 && reply.body.contains("bad/a.xplane.pb"), "{}", reply.body);
    assert_eq!(viewer.api("report?run=./good")["records"], 3);
    assert_eq!(viewer.runs(), json!([["./bad", "failed"], ["./good", "ready"]]));
    assert_eq!(viewer.api("runs")["problems"], json!(["./x.xplane.pb: the file is empty"]));
}

#[test]
fn a_path_that_vanishes_takes_only_its_own_run() {
    let viewer = Viewer::start(Folder::new().with("a.json", small(0)).with("b.json", small(1000)), "a.json b.json");
    assert_eq!(viewer.api("report?run=a.json")["records"], 3);
    std::fs::remove_file(viewer.folder.path("b.json")).unwrap();
    assert_eq!(viewer.runs(), json!([["a.json", "ready"]]));
}

#[test]
fn it_does_not_start_without_its_path_or_its_port() {
    let viewer = Viewer::of(Folder::of(small(0)));
    viewer.folder.run("view missing --no-open").fails(1, "missing: ");
    viewer
        .folder
        .run(&format!("view . --no-open --port {}", viewer.address.split_once(':').unwrap().1))
        .fails(1, "cannot listen");
}

#[cfg(unix)]
#[test]
fn it_reads_only_under_its_paths() {
    let folder = Folder::new().with("logs/a.json", small(0)).with("private/b.json", small(1000));
    std::os::unix::fs::symlink("../private", folder.path("logs/out")).unwrap();
    let viewer = Viewer::start(folder, "logs");
    assert_eq!(viewer.runs().as_array().unwrap().len(), 1);
    for path in ["api/report?run=private", "api/report?run=logs/../private/b.json", "../private/b.json", "logs/a.json"]
    {
        assert_eq!(viewer.get(path).status, 404, "{path}");
    }
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let viewer = Viewer::start(Folder::of(small(0)), ". --allowed-hosts notebook.example");
    assert!(viewer.address.starts_with("127.0.0.1:"));
    for (headers, status) in [
        ("Host: localhost:9", 200),
        ("Host: [::1]:9", 200),
        ("Host: localhost:9\r\nOrigin: http://localhost:9", 200),
        ("Host: notebook.example\r\nOrigin: https://notebook.example", 200),
        ("Host: other.example", 403),
        ("Host: localhost.other.example", 403),
        ("Accept: */*", 403),
        ("Host: localhost:9\r\nOrigin: http://localhost:10", 403),
        ("Host: localhost:9\r\nOrigin: null", 403),
        ("Host: localhost:9\r\nSec-Fetch-Site: cross-site\r\nSec-Fetch-Mode: no-cors", 403),
    ] {
        assert_eq!(viewer.request("GET", "api/runs", headers).status, status, "{headers}");
    }
    assert!(viewer.get("").head.contains("content-security-policy: default-src 'none'; script-src 'self'"));
}

#[test]
fn a_bad_request_gets_its_reason() {
    let viewer = Viewer::of(Folder::of(small(0)));
    for (route, status, reason) in [
        ("nothing", 404, "no such page"),
        ("tables/nothing", 404, "no table"),
        ("tables/%ff", 404, "no table"),
        ("report?run=nothing", 404, "no run"),
        ("report?ranks=9", 400, "no rank 9"),
        ("tables/kernels?sort=size", 400, "no column `size`"),
        ("tables/kernels?limit=-1", 400, "`limit` must be"),
        ("tables/kernels?set=python", 400, "no option"),
        ("flame?by=moon", 400, "host or device"),
        ("timeline?to=1&width=1", 400, "`from` is missing"),
        ("timeline?from=NaN&to=1&width=1", 400, "`from` must be"),
        ("timeline?from=1&to=1&width=1", 400, "later"),
        ("timeline?from=0&to=1&width=0", 400, "`width` must be"),
        ("timeline?from=0&to=1&width=1&tracks=99", 400, "no track 99"),
        ("event?id=0:99", 400, "no event"),
        ("search?q=", 400, "`q` is missing"),
    ] {
        let reply = viewer.get(&format!("api/{route}"));
        let error: Value = serde_json::from_str(&reply.body).unwrap();
        assert!(
            reply.status == status && error["error"].as_str().unwrap().contains(reason),
            "{route}: {} {error}",
            reply.status
        );
    }
    assert_eq!(viewer.request("POST", "api/runs", "Host: localhost").status, 405);
    viewer.api("timeline?from=-9e17&to=9e17&width=16384&tracks=0");
    viewer.api("timeline?from=9e17&to=9.1e17&width=1&tracks=0");
}

#[test]
fn a_table_is_filtered_sorted_paged_and_downloaded() {
    let viewer = Viewer::of(Folder::of(small(0)));
    let page = viewer.api("tables/kernels?filter=ADD&sort=total_us&order=asc&offset=1&limit=5");
    assert_eq!(
        (&page["total"], &page["rows"][0][0], &page["columns"][3]["max"]),
        (&json!(2), &json!("add_bias"), &json!(20.0))
    );
    assert_eq!(viewer.api("tables/kernels?from=0&to=10")["rows"][0][3], 10.0);
    assert_eq!(viewer.api("tables/devices")["columns"][2], json!({"name": "model", "has_data": false, "max": null}));
    assert_eq!(
        viewer.get("api/tables/kernels?format=csv").body,
        viewer.folder.run("show kernels . --format csv").stdout
    );
}

#[test]
fn a_long_table_is_sorted_over_all_its_rows_and_downloaded_whole() {
    let events: Vec<_> = (0..260_000_i64)
        .map(|n| format!(r#"{{"ph":"X","name":"e","ts":{n}000000,"dur":{}}}"#, n * 7919 % 260_000))
        .collect();
    let viewer = Viewer::of(Folder::of(format!("[{}]", events.join(","))));
    let page = viewer.api("tables/events?sort=duration_us&order=desc&offset=99999");
    assert_eq!(
        (&page["total"], &page["available"], &page["rows"][0][6]),
        (&json!(260_000), &json!(100_000), &json!(160_000.0))
    );
    assert_eq!(viewer.get("api/tables/events?format=csv").body.lines().count(), 260_001);
}

#[test]
fn flame_graphs_follow_the_stack_and_the_launch() {
    let viewer = Viewer::of(Folder::of(trace([
        step(0, 0, 200),
        op("forward", 0, 100),
        op("mm", 10, 30),
        launch(1, 20),
        op("backward", 100, 90),
        op("mm", 110, 50),
        kernel("gemm", 50, 40).arg("correlation", 1),
        kernel("queued", 0, 5),
    ])));
    let flame = |query: &str| fields(&viewer.api(&format!("flame?{query}"))["nodes"], "depth name total_us self_us");
    assert_eq!(
        flame("by=host"),
        json!([
            [0, "all", 190.0, 0.0],
            [1, "forward", 100.0, 70.0],
            [2, "mm", 30.0, 29.0],
            [3, "cudaLaunchKernel", 1.0, 1.0],
            [1, "backward", 90.0, 40.0],
            [2, "mm", 50.0, 50.0]
        ])
    );
    assert_eq!(
        flame("direction=bottom-up").as_array().unwrap()[1..4],
        [json!([1, "mm", 79.0, 79.0]), json!([2, "backward", 50.0, 0.0]), json!([2, "forward", 29.0, 0.0])]
    );
    assert_eq!(
        flame("by=device&from=60"),
        json!([
            [0, "all", 30.0, 0.0],
            [1, "forward", 30.0, 0.0],
            [2, "mm", 30.0, 0.0],
            [3, "cudaLaunchKernel", 30.0, 0.0],
            [4, "gemm", 30.0, 30.0]
        ])
    );
}

#[test]
fn the_exported_page_keeps_to_its_size_and_its_names_stay_text() {
    let events = (0..30_000).map(|n| kernel(&format!("</script><!--{}", n % 50), n * 10, 1 + n % 7));
    let folder = Folder::of(trace(events));
    assert_eq!(folder.run("convert . --to html -o run.html --max-mb 0.8").status, 0);
    let page = std::fs::read_to_string(folder.path("run.html")).unwrap();
    assert!((600_000..=800_000).contains(&page.len()), "{}", page.len());
    assert_eq!(page.matches("</script>").count(), 2);
    let snapshot = page.split_once(r#"id="snapshot">"#).unwrap().1.split_once("</script>").unwrap().0;
    assert_eq!(serde_json::from_str::<Value>(snapshot).unwrap()["pages"]["events"]["total"], 30_000);
    folder.run("convert . --to html -o run.html --max-mb 0.01").fails(2, "raise --max-mb");
    folder.run("convert . --to html -o trace").fails(2, "is an input");
}
