//! The viewer's server on runs that have many ranks, or do not fit in its memory.

use serde_json::{Value, json};

use super::job::*;
use crate::support::viewer::{Viewer, fields};

/// The odd ranks are on a host whose clock is 3 ms behind, and rank 3 is slow.
fn job(ranks: usize, steps: i64) -> Job {
    let compute = |rank, step| if rank == 3 { 2000 } else { 1000 + noise(1, rank, step, 50) };
    let mut job = Job::data_parallel(ranks, steps, compute);
    for (number, rank) in job.ranks.iter_mut().enumerate() {
        (rank.host, rank.clock) = if number % 2 == 0 { (Some("a"), 0) } else { (Some("b"), -3000) };
    }
    job
}

fn on_disk(job: &Job) -> Viewer {
    Viewer::start(job.folder(), ". --memory-mb 0.00001")
}

fn ranks_of(tracks: &Value) -> Value {
    let mut ranks = fields(&tracks["groups"], "rank clock_offset_us").as_array().unwrap().clone();
    ranks.dedup();
    ranks.into()
}

#[test]
fn a_rank_that_is_opened_alone_lies_where_it_does_among_all() {
    let job = job(6, 8);
    let (whole, large) = (Viewer::of(job.folder()), on_disk(&job));
    let (all, some) = (whole.api("tracks"), large.api("tracks?only=2-3"));
    assert_eq!((&all["only"], &some["only"]), (&Value::Null, &json!([2, 3])));
    assert_eq!(ranks_of(&some), json!([[2, 0.0], [3, -3000.0]]));
    assert_eq!((&some["start_us"], &some["end_us"]), (&all["start_us"], &all["end_us"]));
    assert_eq!(ranks_of(&large.api("tracks")), json!([[0, 0.0]]));

    let picture = |viewer: &Viewer, only: &str| {
        let groups = viewer.api(&format!("tracks?only={only}"))["groups"].as_array().unwrap().clone();
        let tracks = groups.iter().filter(|group| group["rank"] == 3).flat_map(|it| it["tracks"].as_array().unwrap());
        let ids = tracks.map(|track| track["id"].to_string()).collect::<Vec<_>>().join(",");
        let slice = viewer.api(&format!("timeline?only={only}&from=0&to=20000&width=2000&tracks={ids}"));
        (fields(&slice["tracks"], "rows"), slice["names"].clone())
    };
    // With so little memory, each timeline pushes out the one before.
    for only in ["3", "1,3", "3"] {
        assert_eq!(picture(&large, only), picture(&whole, ""));
    }
    let found = large.api("search?only=3&q=gemm");
    assert_eq!(found["total"], 8);
    let event = large.api(&format!("event?only=3&id={}", found["event"]["id"].as_str().unwrap()));
    assert_eq!((&event["event"]["facts"]["rank"], &event["event"]["args"]["correlation"]), (&json!(3), &json!(1)));

    let path = |reply: Value| fields(&reply["segments"], "name start_us duration_us").as_array().unwrap().clone();
    let (part, all) = (path(large.api("critical-path?only=3&step=2")), path(whole.api("critical-path?step=2")));
    assert!(part.iter().any(|segment| segment[0] == "gemm") && part.iter().all(|segment| all.contains(segment)));
}

#[test]
fn a_run_on_disk_gives_the_same_figures() {
    let job = job(18, 6);
    let (whole, large) = (Viewer::of(job.folder()), on_disk(&job));
    let mut report = large.api("report");
    assert_eq!(report.as_object_mut().unwrap().remove("large"), Some(json!(true)));
    assert_eq!(report, whole.api("report"));
    for route in ["tables/steps", "tables/rank-waits", "flame?by=device"] {
        assert_eq!(large.api(route), whole.api(route), "{route}");
    }
    let (some, all) = (large.api("available"), whole.api("available"));
    assert_eq!((&some["sampled"], &all["sampled"]), (&json!(true), &Value::Null));
    assert!(["steps", "kernels", "rank-waits"].iter().all(|name| some["tables"].to_string().contains(name)));

    for (only, reason) in [("0-16", "at most 16"), ("18", "no rank 18; there are 0-17"), ("x", "`only` must be")] {
        let reply = large.get(&format!("api/tracks?only={only}"));
        assert!(reply.status == 400 && reply.body.contains(reason), "{}", reply.body);
    }
}

#[test]
fn a_run_of_many_ranks_is_large_though_it_fits() {
    let viewer = Viewer::of(job(65, 4).folder());
    assert_eq!(viewer.api("report")["large"], true);
    assert_eq!(ranks_of(&viewer.api("tracks")).as_array().unwrap().len(), 65);
}

/// The bytes that the server reads count its passes over a run on disk.
#[cfg(target_os = "linux")]
mod passes {
    use std::io::Write;
    use std::net::TcpStream;

    use super::*;

    const RANKS: u64 = 40;

    fn cost(viewer: &Viewer, route: &str) -> u64 {
        let before = viewer.bytes_read();
        viewer.api(route);
        viewer.bytes_read() - before
    }

    #[test]
    fn nothing_is_read_twice_or_unasked() {
        let viewer = on_disk(&job(RANKS as usize, 10));
        viewer.api("report");
        let pass = cost(&viewer, "tables/steps");
        // Several tables read the arguments of the sampled files.
        assert!(cost(&viewer, "available") < pass);
        viewer.api("tracks?only=1");
        assert!(cost(&viewer, "tracks?only=2") < pass / 10);
        for route in ["report", "tables/steps?offset=200", "available", "tracks?only=2"] {
            assert!(cost(&viewer, route) < pass / RANKS / 2, "{route}");
        }
    }

    #[test]
    fn an_abandoned_request_stops() {
        // With one thread, files are read two at a time, on any machine.
        let folder = job(RANKS as usize, 100).folder();
        let mut command = folder.command("view . --memory-mb 0.00001 --port 0 --no-open");
        command.env("RAYON_NUM_THREADS", "1");
        let viewer = Viewer::spawn(folder, command);
        viewer.api("tables/inputs");
        let pass = cost(&viewer, "tables/steps");
        let file = pass / RANKS;
        // A pass that ran to its end would be kept, and serve the second request. One that stopped is begun again.
        let stops_midway = |attempt: u32| {
            let (route, before) = (format!("tables/steps?filter={attempt}"), viewer.bytes_read());
            let mut stream = TcpStream::connect(&viewer.address).unwrap();
            write!(stream, "GET /api/{route} HTTP/1.1\r\nHost: {}\r\n\r\n", viewer.address).unwrap();
            while viewer.bytes_read() < before + 2 * file {
                std::thread::yield_now();
            }
            drop(stream);
            viewer.api(&route);
            (pass + file..pass + pass / 2).contains(&(viewer.bytes_read() - before))
        };
        // On a busy machine, a pass can be over before the test has hung up.
        assert!((0..20).any(stops_midway));
    }
}
