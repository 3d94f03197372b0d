//! The tables of programs pass over the events that they do not need, and must give what a whole reading gives.

use serde_json::{Value, json};
use steplens_formats::{ReadOptions, open_runs};
use steplens_model::Need;

use super::build::*;
use crate::support::space::Stat::Bytes;
use crate::support::space::*;
use crate::support::{Folder, repository};

const FILE: &str = "host.xplane.pb";

fn capture(epoch_seconds: i64, calls: impl IntoIterator<Item = Event>, kernels: Vec<Event>) -> Message {
    let describe = |plane: Plane, id| {
        let main =
            vec![parameter("x", 0, floats(&[4])), op("a negate x", floats(&[4])), op("b negate a", floats(&[4]))];
        plane.describe(event(&format!("f({id})"), 0, 0).shared("Hlo Proto", Bytes(program("f", &[("main", main)]).0)))
    };
    space([
        [1, 2].into_iter().fold(plane("/host:metadata"), describe),
        plane("/host:CPU").line(1, "python", calls),
        plane("/device:GPU:0").line(7, "Stream #7(Compute)", kernels),
        environment(epoch_seconds),
    ])
}

fn launch(start: i64, id: i64) -> Event {
    event("cuLaunchKernel", start, 1).int("correlation_id", id)
}

fn work(name: &'static str, program: i64, start: i64, duration: i64, id: i64) -> Event {
    ran(name, program, start, duration).int("correlation_id", id)
}

fn ordinary(epoch_seconds: i64, slowest: i64) -> Message {
    let kernels = vec![work("a", 3 - slowest, 10, 5, 1), work("b", slowest, 20, 9, 2)];
    capture(epoch_seconds, [launch(5, 1), launch(7, 2)], kernels)
}

/// Whether each track that is read for `need` is a device's.
fn tracks(folder: &Folder, need: Need) -> Vec<bool> {
    let runs = open_runs(&[folder.path("")], &ReadOptions { need, ..ReadOptions::default() }).unwrap();
    runs[0].files[0].contents.traces().unwrap()[0].tracks.iter().map(|track| track.device.is_some()).collect()
}

/// A pipe is always read whole.
#[track_caller]
fn agrees_with_a_whole_reading(bytes: &[u8]) -> Folder {
    let folder = Folder::new().with(FILE, bytes);
    for table in ["programs", "program-memory", "program-buffers", "instructions", "graph", "hlo-text"] {
        let whole = folder.run_with_input(&format!("show {table} - --format json"), bytes);
        let whole: Value = serde_json::from_str(&whole.stdout).unwrap();
        assert_eq!(folder.json(&format!("show {table} ."))["rows"], whole["rows"], "{table}");
    }
    folder
}

#[test]
fn only_what_is_needed_is_decoded() {
    let folder = agrees_with_a_whole_reading(&ordinary(1_700_000_000, 2).0);
    assert_eq!(tracks(&folder, Need::Everything), [false, true]);
    assert_eq!(tracks(&folder, Need::NoSteps), [false, true]);
    assert_eq!(tracks(&folder, Need::Work), [true]);
    assert_eq!(tracks(&folder, Need::NoEvents), [false; 0]);
    assert_eq!(folder.show("instructions --limit 1", "program_id name self_us"), json!([["2", "b", 9]]));
}

#[test]
fn work_on_a_cpu_is_on_the_hosts_threads() {
    let bytes = std::fs::read(repository().join("tests/fixtures/jax").join(FILE)).unwrap();
    let folder = agrees_with_a_whole_reading(&bytes);
    assert_eq!(tracks(&folder, Need::Work), tracks(&folder, Need::Everything));
    let facts = folder.show("environment", "name value");
    assert_eq!(facts, folder.show("environment --from 0us", "name value"));
}

#[test]
fn a_kernel_that_lost_its_start_adds_the_same_time() {
    let kernels = vec![work("a", 1, 10, 5, 1), work("b", 1, 900_100, 7, 2), work("b", 1, 900_200, 7, 3)];
    let calls = [launch(900_000, 1), launch(900_010, 2), launch(900_020, 3)];
    let folder = agrees_with_a_whole_reading(&capture(1_700_000_000, calls, kernels).0);
    folder.warns("off the clock");
    assert_eq!(tracks(&folder, Need::Work), [true]);
}

#[test]
fn the_host_is_read_where_it_decides_whether_a_kernel_ran_away() {
    let kernels = vec![work("a", 1, 10, 900_000, 1), work("b", 2, 20, 5, 1)];
    let calls = [launch(5, 1), event("wait", 7, 950_000)];
    let folder = agrees_with_a_whole_reading(&capture(1_700_000_000, calls, kernels).0);
    assert_eq!(folder.show("instructions --limit 1", "name self_us"), json!([["a", 900_000]]));
}

#[test]
fn the_newest_of_several_runs_is_still_taken() {
    let folder = Folder::new()
        .with("a/one.xplane.pb", ordinary(1_700_000_900, 1))
        .with("b/other.xplane.pb", ordinary(1_700_000_000, 2));
    assert_eq!(folder.show("instructions --limit 1", "program_id"), json!([["1"]]));
    assert!(folder.run("show programs .").stderr.contains("taking the newest run"));
}

#[test]
fn damage_to_the_file_is_still_told() {
    let whole = ordinary(1_700_000_000, 2).0;
    let folder = Folder::new().with(FILE, &whole[..whole.len() - 3]);
    assert!(folder.run("show programs .").stderr.contains("cut short"));
}
