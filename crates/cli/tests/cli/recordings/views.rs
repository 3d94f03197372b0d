//! A recording on the timeline and as flame graphs.

use serde_json::json;
use steplens_analysis::{Query, Rules, Selection, Weight, sampled_flame};
use steplens_formats::{ReadOptions, open_runs};

use crate::support::recording::State::*;
use crate::support::recording::*;
use crate::support::viewer::{Viewer, fields};

fn program() -> Recording {
    let mut it = Recording::new();
    it.main(10, Python, "11:main lib/a.py:21:f").main(20, Native, "11:main lib/a.py:22:f").main(30, Native, "12:main");
    it.skip(MAIN, 5).main(40, Blocked, "12:main").footprint(0, Some(7), None).footprint(50, Some(9), None);
    it.thread(MAIN, 41, "blas").on(41, 8, Native, "").memory(MAIN, 9, "11:main lib/a.py:22:f", 600, 0);
    it
}

#[test]
fn a_thread_has_a_track_of_states_and_one_of_frames() {
    assert_eq!(
        program().folder().show("events", "track name start_us duration_us"),
        json!([
            ["main thread, state", "Python", 0, 10_000],
            ["main thread, state", "native", 10_000, 50_000],
            ["main thread, state", "blocked", 65_000, 40_000],
            ["main thread", "train.py(11): main", 0, 30_000],
            ["main thread", "lib/a.py(20): f", 0, 30_000],
            ["main thread", "train.py(12): main", 30_000, 30_000],
            ["main thread", "train.py(12): main", 65_000, 40_000],
            ["blas 41, state", "native", 0, 8000],
        ])
    );
    assert_eq!(
        fields(&json!(Viewer::of(program().folder()).tracks()), "name rows"),
        json!([["main thread, state", 1], ["main thread", 2], ["blas 41, state", 1], ["resident bytes", 1]])
    );
}

#[test]
fn flame_graphs_are_of_wall_time_cpu_time_or_bytes() {
    let (folder, selection, rules) = (program().folder(), Selection::default(), Rules::new("").unwrap());
    let runs = open_runs(&[folder.path("trace")], &ReadOptions::default()).unwrap();
    let graph = |weight, unit: i128| {
        let nodes = sampled_flame(&Query::new(&runs[0], &selection, &rules).unwrap(), weight, false).unwrap();
        nodes
            .iter()
            .map(|node| format!("{} {} {}", node.depth, node.name, node.total / unit))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let (first, others) =
        ("1 train.py(11): main 30, 2 lib/a.py(20): f 30", "1 (other threads) 8, 2 (no Python frame) 8");
    assert_eq!(graph(Weight::Wall, 1_000_000_000), format!("0 all 108, 1 train.py(12): main 70, {first}, {others}"));
    assert_eq!(graph(Weight::Cpu, 1_000_000_000), format!("0 all 68, {first}, 1 train.py(12): main 30, {others}"));
    assert_eq!(graph(Weight::Bytes, 1), "0 all 600, 1 train.py(11): main 600, 2 lib/a.py(20): f 600");
    assert_eq!(Viewer::of(program().folder()).api("flame")["nodes"][0]["total_us"], 108_000.0);
}

#[test]
fn the_viewer_follows_a_recording_as_it_grows() {
    let mut it = program();
    it.batch.end = None;
    let viewer = Viewer::of(it.folder());
    assert_eq!(viewer.api("report")["duration_us"], 105_000.0);
    std::fs::write(viewer.folder.path("trace"), it.main(95, Python, "13:main").bytes()).unwrap();
    assert_eq!(viewer.runs().as_array().unwrap().len(), 1);
    assert_eq!(viewer.api("report")["duration_us"], 200_000.0);
}
