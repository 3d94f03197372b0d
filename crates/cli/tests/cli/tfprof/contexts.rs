//! Several contexts in one folder.

use serde_json::json;

use super::build::training;
use crate::support::Folder;
use crate::support::viewer::{Viewer, fields};

/// Two trainings at the same time, with the same names and step numbers.
fn two() -> Folder {
    Folder::new().with("logs/a/profile_50", training(0, 5, 3000)).with("logs/b/profile_50", training(7, 5, 5000))
}

#[test]
fn each_is_a_run_of_its_own() {
    let total = |flags| two().show(&format!("tfprof-scope {flags}"), "total_micros")[0][0].clone();
    assert_eq!([total(""), total("--run a"), total("--run b")], [6000, 4000, 6000]);
    assert!(
        two().run("report logs").stderr.contains("taking the newest run, logs/b; --run chooses among 1 other: logs/a")
    );
}

#[test]
fn the_viewer_takes_the_command_line_of_the_tfprof_ui() {
    let folder = two();
    let mut command = folder.command("view --profile_context_path=~/logs --server_port=0 --nobrowser");
    command.env("HOME", folder.path(""));
    let viewer = Viewer::spawn(folder, command);
    let ends = |run: &serde_json::Value| run[0].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
    assert_eq!(viewer.runs().as_array().unwrap().iter().map(ends).collect::<Vec<_>>(), ["b", "a"]);
    assert_eq!(fields(&viewer.tracks().into(), "name"), json!([["steps"], ["Steps"], ["lane 0"]]));
}

#[test]
fn diff_compares_their_steps_and_not_the_time_between() {
    let diff = two().json("diff logs logs --base-run a --run b");
    assert_eq!((&diff["verdict"], &diff["change_fraction"]), (&json!("slower"), &json!(0.5)));
    let first = |key: &str| json!([diff[key][0]["name"], diff[key][0]["delta_us"]]);
    assert_eq!([first("modules"), first("ops")], [json!(["net/dense", 2000.0]), json!(["MatMul", 2000.0])]);
    let change = &diff["changes"][0];
    assert_eq!(json!([change["file"], change["line"], change["delta_us"]]), json!(["model.py", 5, 2000.0]));
}

#[test]
fn only_the_last_dump_of_a_process_is_kept() {
    let fixture = |name| format!("tests/fixtures/tfprof/narrow/{name}.gz");
    // By name, and by the time of writing, the earlier dump comes last.
    let folder = Folder::new().with_copy("logs/a", &fixture("profile_4")).with_copy("logs/b", &fixture("profile_2"));
    let steps = folder.run("show steps logs --format csv");
    assert_eq!(steps.stdout.lines().count(), 1 + 4);
    assert!(steps.stderr.contains("logs/b, a dump of the same process") && !steps.stderr.contains("--run"));
    assert_eq!(folder.json("show steps logs/b")["rows"].as_array().unwrap().len(), 2);
    let notes = folder.json("diff logs/b logs/a")["notes"].to_string();
    assert!(notes.contains("dumps of one process, with 2 steps in common"), "{notes}");
}

#[test]
fn contexts_that_begin_in_the_same_microsecond_are_still_two() {
    let folder = Folder::new().with("profile_20", training(0, 2, 3000)).with("profile_30", training(0, 3, 3001));
    assert_eq!(folder.show("tfprof-op --run profile_20", "total_micros")[0], json!([4000]));
}
