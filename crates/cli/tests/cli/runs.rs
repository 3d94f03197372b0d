//! Finding inputs, and telling one run from another.

use serde_json::json;
use steplens_analysis::{Query, Report, Rules, Selection};
use steplens_formats::{ReadOptions, open_runs};

use crate::support::events::*;
use crate::support::space::{self, environment, plane, space};
use crate::support::{Folder, gzip, pick};

const NOW: i64 = 1_700_000_000_000_000;

fn rank(rank: i64, world_size: i64, start: i64) -> String {
    rank_trace(rank, world_size, [kernel("k", NOW + start, 100 + rank)])
}

fn capture(epoch_seconds: i64, duration: i64) -> space::Message {
    space([plane("/device:GPU:0").line(7, "Stream #7", [space::kernel("k", 0, duration)]), environment(epoch_seconds)])
}

#[test]
fn ranks_in_different_folders_are_one_run_and_other_files_are_passed_over() {
    let folder = Folder::new()
        .with("node0/b.json", rank(0, 3, 0))
        .with("node1/deep/a.anything", gzip(rank(2, 3, 10)))
        .with("train.py", "print()")
        .with("config.json", r#"{"lr": 1}"#)
        .with("data.jsonl", "{\"text\": 1}\n{\"text\": 2}")
        .with("log.txt", "[2026-01-01] started")
        .with("node0/.ipynb_checkpoints/b.json", rank(0, 3, 0));
    assert_eq!(folder.show("devices", "rank start_us busy_us"), json!([[0, 0, 100], [2, 10, 102]]));
    assert_eq!(folder.run("show kernels .").stderr, "note: the job has 3 ranks; these figures are of ranks 0,2 only\n");
    folder.run("report train.py").fails(1, "train.py: not a trace");
}

#[test]
fn runs_are_never_added_up() {
    for (why, second) in
        [("a repeated rank", rank(0, 2, 1)), ("another world size", rank(1, 4, 1)), ("another time", rank(1, 2, 5000))]
    {
        let folder = Folder::new().with("new.json", second).with("old.json", rank(0, 2, 0));
        assert_eq!(folder.show("inputs", "path"), json!([["./new.json"]]), "{why}");
        assert!(folder.run("report .").stderr.contains("1 other: ./old.json"), "{why}");
        assert_eq!(folder.show("inputs --run old", "path"), json!([["./old.json"]]));
        folder.run("report . --run json").fails(2, "more than one run");
        folder.run("report . --run nothing").fails(2, "./new.json, ./old.json");
    }
}

#[test]
fn a_run_that_lacks_a_rank_does_not_take_its_neighbours() {
    let folder =
        Folder::new().with("a/1.json", rank(1, 2, 0)).with("b/0.json", rank(0, 2, 1)).with("b/1.json", rank(1, 2, 2));
    assert_eq!(folder.show("inputs --run b", "path"), json!([["./b/0.json"], ["./b/1.json"]]));
}

#[test]
fn a_file_reached_twice_is_read_once() {
    let folder = Folder::new().with("logs/a.json", rank(0, 1, 0));
    assert_eq!(folder.run("show kernels logs ./logs/a.json").stderr, "");
}

#[test]
fn the_xspaces_of_a_folder_are_its_hosts_in_name_order() {
    let folder = Folder::new()
        .with("new/b.xplane.pb", capture(1_700_000_900, 20))
        .with("new/a.xplane.pb", capture(1_700_000_800, 10))
        .with("written-last/a.xplane.pb", capture(1_700_000_000, 30));
    assert_eq!(folder.show("inputs", "host rank duration_us"), json!([["a", 0, 10], ["b", 1, 20]]));
    assert_eq!(folder.json("report .")["run"], "./new");
}

#[test]
fn hosts_in_folders_of_their_own_are_one_run_if_their_times_overlap() {
    let folder = Folder::new()
        .with("0/a.xplane.pb", capture(1_700_000_000, 10))
        .with("1/b.xplane.pb", capture(1_700_000_000, 20));
    assert_eq!(folder.show("kernels", "count"), json!([[2]]));
}

#[test]
fn an_export_beside_its_xspace_is_used_only_if_that_is_unreadable() {
    for name in ["host.trace.json.gz", "perfetto_trace.json.gz", "trace.json.gz"] {
        let folder = Folder::new()
            .with_copy(name, "tests/fixtures/jax/host.trace.json.gz")
            .with_copy("host.xplane.pb", "tests/fixtures/jax/host.xplane.pb");
        assert_eq!(
            (folder.show("inputs", "format"), folder.run("show inputs .").stderr),
            (json!([["xspace"]]), String::new())
        );
        let folder = folder.with("host.xplane.pb", "");
        assert_eq!(folder.show("inputs", "format"), json!([["chrome"]]));
        folder.warns("host.xplane.pb: the file is empty");
    }
}

#[test]
fn one_bad_rank_is_named_and_the_rest_are_reported() {
    let folder =
        Folder::new().with("w0.json", rank(0, 3, 0)).with("w1.json", "\0\0\0\0").with("w2.json", rank(2, 3, 0));
    folder.warns("w1.json: not a trace");
    assert_eq!(folder.show("devices", "rank"), json!([[0], [2]]));
    assert_eq!(pick(&folder.json("show devices w0.json w1.json w2.json"), "rank"), json!([[0], [2]]));
}

#[test]
fn a_path_without_a_trace_is_an_error() {
    let folder = Folder::new().with("logs/notes.txt", "hello");
    folder.run("report logs").fails(1, "logs: no trace found");
    folder.run("report missing").fails(1, "missing: ");
    folder.with("logs/a.xplane.pb", "").run("report logs").fails(1, "a.xplane.pb: the file is empty");
}

#[test]
fn a_merged_file_holds_several_ranks() {
    let of_rank = |rank: i64| {
        let (host, gpu) = (100 + rank, 200 + rank);
        let work = kernel("k", 10, 20 + rank).set("pid", gpu).arg("correlation", 1);
        let names = [
            named("process", host, 0, &format!("RANK {rank} - CPU")),
            named("process", gpu, 0, &format!("RANK {rank} - GPU")),
        ];
        names.into_iter().chain([step(0, 0, 5).set("pid", host), launch(1, 1).set("pid", host), work])
    };
    let folder = Folder::of(trace([3, 4].into_iter().flat_map(of_rank)));
    assert_eq!(folder.show("steps", "rank duration_us"), json!([[3, 33], [4, 34]]));
    assert_eq!(folder.show("inputs", "rank"), json!([[null]]));
}

#[test]
fn standard_input_may_be_compressed() {
    let outcome = Folder::new().run_with_input("show inputs - --format csv", &gzip(rank(1, 2, 0)));
    assert!(outcome.stdout.contains("chrome,,,1,"), "{}", outcome.stdout);
}

#[cfg(unix)]
#[test]
fn a_link_that_loops_is_passed_over() {
    let folder = Folder::new().with("logs/a.json", rank(0, 1, 0));
    std::os::unix::fs::symlink("..", folder.path("logs/up")).unwrap();
    assert_eq!(folder.show("kernels", "count"), json!([[1]]));
}

#[test]
fn files_beyond_the_memory_budget_are_read_again_and_must_not_change() {
    let folder =
        (0..3).fold(Folder::new(), |folder, number| folder.with(&format!("{number}.json"), rank(number, 3, 0)));
    let options = ReadOptions { resident_bytes: 0, packed_bytes: 0, ..ReadOptions::default() };
    let runs = open_runs(&[folder.path("")], &options).unwrap();
    let (selection, rules) = (Selection::default(), Rules::new("").unwrap());
    let report = || Report::new(&Query::new(&runs[0], &selection, &rules).unwrap(), 9);
    assert_eq!(report().unwrap().devices, 3);
    let _folder = (0..3).fold(folder, |folder, number| folder.with(&format!("{number}.json"), rank(number, 3, 7)));
    assert!(report().unwrap_err().to_string().contains("changed while it was being read"));
}

#[test]
fn packed_files_give_the_same_report_and_are_not_read_again() {
    let folder =
        (0..3).fold(Folder::new(), |folder, number| folder.with(&format!("{number}.json"), rank(number, 3, 0)));
    let [loaded, packed] = [usize::MAX, 0].map(|resident_bytes| {
        open_runs(&[folder.path("")], &ReadOptions { resident_bytes, ..ReadOptions::default() }).unwrap().remove(0)
    });
    assert_eq!(packed.files.iter().filter(|file| file.contents.resident().is_none()).count(), 2);
    drop(folder);
    let (selection, rules) = (Selection::default(), Rules::new("").unwrap());
    let report = |run| format!("{:?}", Report::new(&Query::new(run, &selection, &rules).unwrap(), 9).unwrap());
    assert_eq!(report(&packed), report(&loaded));
}

#[test]
fn a_rank_that_recorded_nothing_fills_the_gap_in_its_run() {
    let folder = Folder::new()
        .with("a0.json", rank_trace(0, 2, []))
        .with("a1.json", rank(1, 2, 9000))
        .with("b0.json", rank(0, 2, 0))
        .with("b1.json", rank(1, 2, 1));
    assert_eq!(folder.show("inputs", "path"), json!([["./a0.json"], ["./a1.json"]]));
}

#[test]
fn a_bad_rank_is_known_by_its_siblings_in_other_folders_or_on_other_hosts() {
    Folder::new().with("n0/prof.json", rank(0, 2, 0)).with("n1/prof.json", "").warns("n1/prof.json");
    Folder::new().with("gpu-aa_1.json", rank(0, 2, 0)).with("gpu-ab_1.json", "").warns("gpu-ab_1.json");
}

#[test]
fn json_without_events_never_displaces_a_trace() {
    let folder = Folder::new()
        .with("t.json", rank(0, 1, 0))
        .with("water.json", r#"[{"ph":"7.1","ts":3}]"#)
        .with("blank.json", trace([]));
    assert_eq!(folder.show("inputs", "path"), json!([["./t.json"]]));
    folder.run("report water.json").fails(1, "not a trace");
}
