//! Narrowing to ranks, steps and time.

use serde_json::json;

use crate::support::Folder;
use crate::support::events::*;

/// Two ranks with three steps each. The device runs a whole step behind the host.
fn job() -> Folder {
    let of_step = |n: i64| {
        let work = kernel(&format!("k{n}"), n * 100 + 150, 50).arg("correlation", n + 1);
        [step(n, n * 100, 100), op(&format!("op{n}"), n * 100 + 10, 40), launch(n + 1, n * 100 + 20), work]
    };
    (0..2).fold(Folder::new(), |folder, rank| {
        folder.with(&format!("{rank}.json"), rank_trace(rank, 2, (0..3).flat_map(of_step)))
    })
}

#[test]
fn by_rank() {
    for table in ["inputs", "devices"] {
        assert_eq!(job().show(&format!("{table} --ranks 1"), "rank"), json!([[1]]));
    }
    assert_eq!(job().show("kernels --ranks 0,5-", "count"), json!([[1], [1], [1]]));
}

#[test]
fn a_step_takes_the_work_that_it_launched_however_late_that_runs() {
    let job = job();
    assert_eq!(job.show("kernels --steps 1", "name count"), json!([["k1", 2]]));
    assert_eq!(job.show("ops --steps 1 --ranks 0", "name self_us"), json!([["op1", 39], ["cudaLaunchKernel", 1]]));
    assert_eq!(job.show("steps --steps 1- --ranks 0", "step"), json!([[1], [2]]));
    assert_eq!(job.show("devices --steps 0,2 --ranks 0", "span_us busy_us"), json!([[150, 100]]));
    assert_eq!(
        job.show("events --steps 2 --ranks 0", "name step"),
        json!([["k2", 2], ["ProfilerStep#2", 2], ["op2", 2], ["cudaLaunchKernel", 2]])
    );
    assert_eq!(job.json("report . --steps 1-")["steps"]["max_us"], 100.0);
}

#[test]
fn a_time_range_clips() {
    let (job, range) = (job(), "--ranks 0 --from 0.18ms --to 260us");
    assert_eq!(job.show(&format!("kernels {range}"), "name total_us"), json!([["k0", 20], ["k1", 10]]));
    assert_eq!(job.show(&format!("devices {range}"), "start_us span_us busy_us"), json!([[180, 80, 30]]));
    assert_eq!(job.show(&format!("steps {range}"), "step"), json!([[0], [1]]));
    assert_eq!(job.json(&format!("report . {range}"))["breakdown"]["wall_us"], 80.0);
}

#[test]
fn a_selection_of_nothing_says_what_there_is() {
    let job = job();
    job.run("report . --ranks 7").fails(2, "no rank 7; there are 0-1");
    job.run("report . --steps 3").fails(2, "from 0 to 2");
    job.run("report . --from 1s").fails(2, "lasts only 400 µs");
    job.run("report . --from 5").fails(2, "with a unit");
    job.run("report . --ranks 3-1").fails(2, "such as");
}
