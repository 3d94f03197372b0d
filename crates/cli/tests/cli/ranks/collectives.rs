use serde_json::json;

use super::job::*;
use crate::support::Folder;
use crate::support::events::*;
use crate::support::space::{self, Stat, plane, space};

#[test]
fn waiting_is_told_from_transfer() {
    let folder = Job::data_parallel(4, 3, |rank, _| if rank == 2 { 1400 } else { 1000 }).folder();
    assert_eq!(
        folder
            .show("collectives", "name group ranks count size_bytes total_us wait_us transfer_us exposed_us last_rank"),
        json!([["all-reduce", "g4", "0-3", 3, 1_000_000, 1200, 900, 300, 1200, 2]])
    );
    let rates = folder.show("collectives", "algorithm protocol algorithm_bytes_per_s bus_bytes_per_s");
    assert_eq!((&rates[0][0], &rates[0][1]), (&json!("RING"), &json!("LL")));
    assert_eq!((rates[0][2].as_f64(), rates[0][3].as_f64()), (Some(1e10), Some(1.5e10)));
    assert_eq!(
        folder.show("collectives --set by=rank", "rank wait_us"),
        json!([[0, 1200], [1, 1200], [3, 1200], [2, 0]])
    );
    assert_eq!(folder.show("collectives --set by=call --steps 1-2", "step start_us"), json!([[1, 2500], [2, 4000]]));
    assert_eq!(
        folder.show("rank-waits", "wait_us transfer_us late_us last_count"),
        json!([[1200, 300, 0, 0], [1200, 300, 0, 0], [0, 300, 1200, 3], [1200, 300, 0, 0]])
    );
}

#[test]
fn one_rank_has_sizes_but_no_waiting() {
    let mut job = Job::data_parallel(2, 2, |rank, _| 1000 + 100 * rank);
    job.ranks[1].events.clear();
    let folder = job.folder();
    assert_eq!(
        folder.show("collectives", "members count size_bytes total_us wait_us transfer_us last_rank"),
        json!([[2, 2, 1_000_000, 400, null, null, null]])
    );
    assert!(folder.run("show collectives .").stderr.contains("waiting cannot be told from transfer"));
    assert_eq!(folder.show("rank-waits", "late_us straggler"), json!([[null, null]]));
}

#[test]
fn subgroups_are_kept_apart_with_or_without_names() {
    for names_groups in [true, false] {
        let mut job = Job::new(4);
        job.names_groups = names_groups;
        job.ranks.iter_mut().for_each(|rank| rank.host = Some("a"));
        for _ in 0..3 {
            [1000, 1200, 1100, 2000].into_iter().enumerate().for_each(|(rank, time)| job.compute(rank, "gemm", time));
            job.all_reduce(&[0, 1], 100);
            job.all_reduce(&[2, 3], 100);
            (0..4).for_each(|rank| job.compute(rank, "gemm", 500));
            job.all_reduce(&[0, 1, 2, 3], 100);
            job.end_step();
        }
        assert_eq!(job.folder().show("rank-waits", "wait_us"), json!([[3000], [2400], [2700], [0]]), "{names_groups}");
    }
}

#[test]
fn recordings_may_begin_and_end_anywhere() {
    let mut job = Job::data_parallel(3, 10, |rank, _| 1000 + 200 * rank).without_steps();
    job.record_only(1, 3000..99_000);
    job.record_only(2, 0..12_000);
    // Rank 1 misses two of the ten, and rank 2 another two.
    let folder = job.folder();
    assert_eq!(folder.show("rank-waits", "count wait_us"), json!([[10, 3600], [8, 1200], [8, 0]]));
}

#[test]
fn sends_meet_their_receives() {
    let mut job = Job::new(3);
    job.names_groups = false;
    job.compute(0, "a", 1000);
    job.compute(1, "b", 100);
    job.compute(2, "c", 100);
    job.send(0, 1);
    job.compute(1, "b", 1000);
    job.send(1, 2);
    assert_eq!(
        job.folder().show("collectives --set by=rank", "rank name wait_us"),
        json!([[2, "recv", 1920], [1, "recv", 900], [0, "send", 0], [1, "send", 0]])
    );
}

#[test]
fn gloo_may_record_a_send_after_its_receive() {
    let range = |name, ts, dur| [op("aten::mm", 0, 1), host("user_annotation", name, ts, dur), op("aten::mm", 9000, 1)];
    let folder = Folder::new()
        .with("0.json", rank_trace(0, 2, range("gloo:recv", 1000, 5000)))
        .with("1.json", rank_trace(1, 2, range("gloo:send", 6100, 40)));
    assert_eq!(folder.show("rank-waits", "wait_us"), json!([[5000], [0]]));
}

#[test]
fn gloo_has_several_in_flight_on_any_thread() {
    let call = |tid: i64, ts, end: i64, size: i64| {
        shaped("gloo:all_reduce", ts, end - ts, "float", json!([[size]])).set("cat", "user_annotation").set("tid", tid)
    };
    let early = [op("aten::mm", 0, 2000), call(41, 1000, 6200, 10), call(42, 2000, 7300, 20)];
    let late = [op("aten::mm", 0, 7000), call(42, 6000, 6200, 10), call(41, 7000, 7300, 20)];
    let folder = Folder::new().with("0.json", rank_trace(0, 2, early)).with("1.json", rank_trace(1, 2, late));
    assert_eq!(
        folder.show("collectives --set by=call", "size_bytes wait_us transfer_us last_rank"),
        json!([[40, 2500, 200, 1], [80, 2500, 300, 1]])
    );
    // The two waits overlap, and the first is partly hidden behind computation.
    assert_eq!(folder.show("rank-waits", "late_us"), json!([[0], [5200]]));
}

#[test]
fn a_start_and_its_done_are_one_call_on_each_tpu() {
    let core = |ordinal: i64, at: i64| {
        let op = |name, category, start: i64, duration: i64| {
            space::event(name, start, duration).shared("hlo_category", Stat::Text(category))
        };
        let ops = [
            op("all-gather-start.1", "all-gather-start", at, 10),
            op("fusion", "loop fusion", at + 10, 100),
            op("all-gather-done.2", "all-gather-done", at + 110, 890 - at),
        ];
        plane(&format!("/device:TPU:{ordinal}")).line(1, "XLA Ops", ops)
    };
    let folder = Folder::of(space([core(0, 0), core(1, 600)]));
    assert_eq!(
        folder.show("collectives", "name members count total_us wait_us transfer_us exposed_us"),
        json!([["all-gather", 2, 1, 700, 300, 400, 600]])
    );
}

#[test]
fn a_rank_that_waits_for_the_next_collective_is_no_part_of_this_one() {
    let mut job = Job::new(3);
    job.names_groups = false;
    job.ranks.iter_mut().for_each(|rank| rank.host = Some("a"));
    for _ in 0..3 {
        [5000, 5000, 100].into_iter().enumerate().for_each(|(rank, time)| job.compute(rank, "gemm", time));
        job.all_reduce(&[0, 1], 100);
        job.all_reduce(&[0, 1, 2], 100);
    }
    assert_eq!(job.folder().show("collectives", "ranks count wait_us"), json!([["0-2", 3, 5000], ["0-1", 3, 0]]));
}
