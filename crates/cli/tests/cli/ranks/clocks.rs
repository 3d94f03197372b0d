use serde_json::json;

use super::job::*;
use crate::support::viewer::{Viewer, fields};

fn two_hosts(clock: i64, seed: i64) -> Job {
    let mut job = Job::data_parallel(4, 12, |rank, step| 1000 + noise(seed, rank, step, 500));
    for (number, rank) in job.ranks.iter_mut().enumerate() {
        (rank.host, rank.clock) = if number < 2 { (Some("a"), 0) } else { (Some("b"), clock) };
    }
    job
}

#[test]
fn an_offset_is_found_and_changes_nothing_else() {
    let columns = "wait_us transfer_us late_us last_count straggler";
    for (seed, clock) in [(1, 300), (2, -1400), (3, 7000), (4, -5000)] {
        let cut = |mut job: Job| {
            job.record_only(2, 4000..99_000);
            job.record_only(3, 4000..99_000);
            if seed % 2 == 0 { job.without_steps() } else { job }.folder()
        };
        let (skewed, level) = (cut(two_hosts(clock, seed)), cut(two_hosts(0, seed)));
        assert_eq!(skewed.show("rank-waits", "clock_offset_us"), json!([[0], [0], [clock], [clock]]));
        assert_eq!(skewed.show("rank-waits", columns), level.show("rank-waits", columns));
    }
}

#[test]
fn even_steps_are_laid_side_by_side_by_their_markers() {
    let mut job = Job::data_parallel(2, 8, |_, _| 1000);
    job.ranks[1].clock = 2500;
    assert_eq!(job.folder().show("rank-waits", "clock_offset_us wait_us"), json!([[0, 0], [2500, 0]]));
}

#[test]
fn the_timeline_is_on_one_clock() {
    let viewer = Viewer::of(two_hosts(-5000, 1).folder());
    let tracks = viewer.api("tracks");
    let mut offsets = fields(&tracks["groups"], "rank clock_offset_us").as_array().unwrap().clone();
    offsets.dedup();
    assert_eq!(json!(offsets), json!([[0, 0.0], [1, 0.0], [2, -5000.0], [3, -5000.0]]));
    assert_eq!(tracks["start_us"], 5000.0);
    for track in viewer.tracks().iter().filter(|track| track["name"] == "steps") {
        assert_eq!(viewer.api(&format!("event?id={}:0", track["id"]))["event"]["start_us"], 5000.0);
    }
}
