//! The tables of a recording, and its ranks.

use serde_json::json;

use crate::support::recording::State::*;
use crate::support::recording::*;
use crate::support::{Folder, gzip, zstd};

fn program() -> Recording {
    let mut it = Recording::new();
    it.source(&format!("{}def main():\n    load()\n    sums = [f(x) for x in xs]\n", "\n".repeat(9)));
    it.main(100, Python, "11:main 21:load").main(40, Native, "11:main 21:load numpy/io.py:5:read");
    it.main(20, System, "11:main 22:load").main(30, Python, "12:main").main(50, Python, "12:main 12:<listcomp>");
    it.main(7, Gil, "12:main").main(3, Runnable, "12:main").main(50, Blocked, "13:main");
    it.thread(MAIN, 41, "heartbeat").on(41, 300, Blocked, "lib/threading.py:9:run 31:beat");
    it.thread(MAIN, 42, "").on(42, 300, Blocked, "lib/threading.py:9:run");
    it.thread(MAIN, 43, "blas").skip(43, 100).on(43, 25, Native, "");
    it
}

#[test]
fn a_sample_goes_to_the_users_innermost_line() {
    let folder = program().folder();
    assert_eq!(
        folder.show("lines", "line function python_us native_us system_us wait_us gil_us runnable_us code"),
        json!([
            [21, "load", 100_000, 40_000, 0, 0, 0, 0, null],
            [12, "main", 80_000, 0, 0, 10_000, 7000, 3000, "sums = [f(x) for x in xs]"],
            [13, "main", 0, 0, 0, 50_000, 0, 0, null],
            [null, "(threads without a Python frame)", 0, 25_000, 0, null, null, null, null],
            [22, "load", 0, 0, 20_000, 0, 0, 0, null],
            [null, null, 0, 0, 0, 300_000, 0, 0, null],
            [31, "beat", 0, 0, 0, 300_000, 0, 0, null],
        ])
    );
    assert_eq!(
        folder.show("lines --limit 1", "file alloc_bytes leak device_us"),
        json!([["/job/train.py", null, null, null]])
    );
    assert_eq!(folder.show("ops", "name"), json!([]));
    let text = folder.run("show lines .").stdout;
    let heading: Vec<_> = text.split_whitespace().take(7).collect();
    assert_eq!(heading, ["file", "line", "function", "python", "native", "system", "wait"]);
    assert!(text.contains("\ntrain.py ") && text.contains("The files are in /job/."), "{text}");
    folder.is_quiet();
}

#[test]
fn it_is_told_by_content_and_may_be_compressed() {
    let (bytes, want) = (program().bytes(), program().folder().show("lines", "line host_us"));
    for folder in [Folder::of(gzip(&bytes)), Folder::of(zstd(&bytes))] {
        assert_eq!(folder.show("lines", "line host_us"), want);
        assert_eq!(folder.show("inputs", "format host rank records"), json!([["recording", "node1", 0, 11]]));
    }
    assert!(Folder::new().run_with_input("show lines -", &bytes).stdout.contains("load"));
}

#[test]
fn a_time_range_cuts_samples() {
    assert_eq!(
        program().folder().show("lines --from 90ms --to 150ms", "line host_us"),
        json!([[21, 50_000], [null, 25_000], [22, 10_000], [null, 60_000], [31, 60_000]])
    );
}

#[test]
fn a_function_counts_its_callees_once() {
    let mut it = Recording::new();
    it.main(10, Python, "11:main").main(20, Python, "12:main 21:walk").main(40, Native, "12:main 22:walk 31:leaf");
    it.main(80, Python, "12:main 23:walk lib/a.py:1:map 23:walk 21:walk").main(5, Blocked, "13:main 13:<listcomp>");
    assert_eq!(
        it.folder().show("functions", "function line python_us total_us"),
        json!([["walk", 20, 100_000, 140_000], ["leaf", 30, 0, 40_000], ["main", 10, 10_000, 155_000]])
    );
}

#[test]
fn awaiting_is_no_threads_time() {
    let mut it = Recording::new();
    it.main(100, Blocked, "11:main").awaits(0, 40, 3, "21:a 35:get").awaits(20, 60, 3, "22:a 35:get");
    assert_eq!(
        it.folder().show("lines", "line host_us await_us await_tasks"),
        json!([[11, 100_000, null, null], [35, 0, 60_000, 4]])
    );
}

#[test]
fn memory_is_booked_to_the_line_that_allocated() {
    let mut it = Recording::new();
    it.main(1000, Python, "11:main").footprint(0, Some(5), None).footprint(10, Some(9), Some(4)).footprint(
        20,
        Some(7),
        Some(6),
    );
    it.memory(MAIN, 100, "12:main numpy/a.py:1:ones", 50 * MB, 0).copied_bytes = 7;
    it.memory(MAIN, 200, "12:main", 30 * MB, 30 * MB).python_bytes = MB;
    it.memory(MAIN, 300, "12:main numpy/a.py:1:ones", 0, 40 * MB);
    (0..500).for_each(|at| {
        it.memory(MAIN, at, "13:main", 10 * MB, 10 * MB).rise_bytes = if at == 77 { 2 * MB } else { MB }
    });
    let (folder, columns) =
        (it.folder(), "line alloc_bytes python_alloc_bytes peak_bytes growth_bytes copy_bytes leak");
    assert_eq!(
        folder.show("lines", columns),
        json!([
            [11, 0, 0, 0, 0, 0, false],
            [13, 5000 * MB, 0, 2 * MB, 0, 0, false],
            [12, 80 * MB, MB, 80 * MB, 10 * MB, 7, false]
        ])
    );
    assert_eq!(folder.show("lines --from 150ms", columns)[2], json!([12, 30 * MB, MB, 80 * MB, -40_000_000, 0, false]));
    let points = folder.show("line-memory", "line live_bytes");
    let of = |line| points.as_array().unwrap().iter().filter(move |it| it[0] == line).map(|it| it[1].as_u64().unwrap());
    assert_eq!(of(12).collect::<Vec<_>>(), [50 * MB, 80 * MB, 50 * MB, 10 * MB]);
    assert_eq!((of(13).count(), of(13).max(), of(13).next_back()), (60, Some(2 * MB), Some(0)));
    let footprint = |options: &str| folder.show(&format!("footprint {options}"), "time_us resident_bytes live_bytes");
    assert_eq!(footprint("--from 5ms"), json!([[10_000, 9, 4], [20_000, 7, 6]]));
    assert_eq!(footprint("--set points=1"), json!([[20_000, 9, 6]]));
}

#[test]
fn workers_go_with_their_rank_and_a_launcher_with_none() {
    let mut it = Recording::empty();
    it.process(10, 0, Role::Launcher, Some(7)).on(10, 500, Blocked, "launch.py:1:main");
    it.process(11, 10, Role::Child, None).on(11, 5, Python, "launch.py:2:main");
    it.process(20, 10, Role::Main, Some(1)).on(20, 200, Python, "11:main");
    it.process(21, 10, Role::Main, Some(0)).on(21, 100, Python, "11:main");
    // A forked worker still has the frames of the loop that started it.
    let worker = format!("12:main {LOADER} lib/multiprocessing/process.py:314:_bootstrap lib/queues.py:9:get");
    it.process(30, 20, Role::LoaderWorker, None).on(30, 70, Blocked, &worker);
    let folder = it.folder();
    assert_eq!(
        folder.show("threads", "rank pid role"),
        json!([
            [0, 21, "main"],
            [null, 10, "launcher"],
            [null, 11, "child"],
            [1, 20, "main"],
            [1, 30, "loader worker"]
        ])
    );
    assert_eq!(folder.show("lines --ranks 0", "line host_us"), json!([[11, 100_000]]));
    assert_eq!(folder.show("lines --ranks 1", "line host_us"), json!([[11, 200_000], [null, 70_000]]));
    let report = folder.json("report .");
    assert_eq!((&report["ranks"], &report["notes"]), (&json!([0, 1]), &json!([])));
    assert_eq!(
        (&report["profile"]["main_thread"]["python_us"], &report["profile"]["main_thread"]["wait_us"]),
        (&json!(300_000.0), &json!(0.0))
    );
    folder.run("show lines . --ranks 7").fails(2, "no rank 7");
}

#[test]
fn the_recordings_of_two_machines_are_one_run_and_two_of_one_machine_are_two() {
    let of_rank = |rank| {
        let mut it = Recording::empty();
        it.process(MAIN, 0, Role::Main, Some(rank)).main(100, Python, "11:main").bytes()
    };
    let folder = Folder::new().with("a", of_rank(0)).with("b", of_rank(1));
    assert_eq!(folder.show("lines", "host_us"), json!([[200_000]]));
    let folder = Folder::new().with("a", program().bytes()).with("b", program().bytes());
    assert!(folder.run("report .").stderr.contains("--run chooses among 1 other"));
}

#[test]
fn the_report_tells_what_ran_where_the_time_went_and_what_recording_cost() {
    let mut it = program();
    let (time_ns, cpu_ns) = (300_000_000, 6_000_000);
    it.batch.progress = Some(steplens_recording::Progress {
        time_ns,
        cpu_ns,
        peak_bytes: 9 * MB,
        samples: 90,
        torn: 2,
        late: 1,
        lost_allocations: 0,
    });
    it.batch.end = Some(steplens_recording::End { status: Some(-9) });
    it.memory(MAIN, 10, "12:main", 3 * MB, 0);
    let folder = it.folder();
    let text = folder.run("report .").stdout;
    for part in [
        "python train.py --name 'a b'\nPython 3.12.1, 4 threads, 300 ms, killed by signal 9\n",
        "Python         60.0%",
        "waiting        20.0%  ████████  2% for the GIL, 1% for a core",
        "1. 47% of the time goes to one line\n   train.py:21 load",
        "3.00 MB  train.py:12  sums = [f(x) for x in xs]",
        "90 samples at 100 Hz, 2 torn, 1 round late. The recorder used 6.00 ms of CPU time (2.0% of a core) and 9.00 MB.",
    ] {
        assert!(text.contains(part), "{part}\n{text}");
    }
    let facts = folder.show("recording", "name value");
    for fact in [["rate_hz", "100"], ["torn", "2"], ["recorder_cpu_us", "6000"], ["exit_status", "-9"]] {
        assert!(facts.as_array().unwrap().contains(&json!(fact)), "{facts}");
    }
}
