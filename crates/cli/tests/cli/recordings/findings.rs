//! The steps and the findings that samples give, and those that they must not.

use serde_json::json;

use super::findings;
use crate::support::recording::State::*;
use crate::support::recording::*;

const JIT: &str = "jax/_src/pjit.py:250:cache_miss";
const COMPILER: &str = "jax/_src/pjit.py:250:cache_miss jax/_src/compiler.py:400:compile_or_get_cached";

/// Ten steps, each after what `before` adds.
fn training(before: impl Fn(&mut Recording, usize)) -> Recording {
    let mut it = Recording::new();
    for step in 0..10 {
        before(&mut it, step);
        it.train(MAIN);
    }
    it
}

#[test]
fn a_step_begins_where_the_loop_does_and_leaves_out_the_set_up() {
    let mut it = training(|it, step| {
        if step == 0 {
            it.main(900, Python, &format!("1:<module> {IMPORT} torch/__init__.py:1:<module>"))
                .main(40, Native, "11:main");
        }
        it.main(5, Native, "12:main");
    });
    let folder = it.main(50, Native, "18:main").folder();
    let want: Vec<_> = (0..10).map(|step| json!([940_000 + step * 105_000, 105_000, true])).collect();
    assert_eq!(folder.show("steps", "start_us duration_us inferred"), json!(want));
    assert_eq!(folder.show("lines --steps 2-3 --limit 1", "line host_us"), json!([[14, 120_000]]));
    assert_eq!(findings(&folder, "kind"), json!([]));
    assert!(folder.run("report .").stdout.contains("PyTorch, Python 3.12.1, 2.04 s, 10 steps (inferred) of 105 ms"));
}

#[test]
fn a_loop_that_is_faster_than_the_sampler_has_no_steps() {
    for backward_tenths in [1, 5, 9] {
        let (mut it, mut seed) = (Recording::new(), 1_u64);
        for _ in 0..2000 {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            let frames = if (seed >> 33) % 10 < backward_tenths {
                format!("14:main {BACKWARD}")
            } else {
                format!("13:main {FORWARD}")
            };
            it.main(10, Native, &frames);
        }
        assert_eq!(it.folder().show("steps", "step"), json!([]));
    }
}

#[test]
fn a_slow_loader_is_blamed_on_its_dataset() {
    let in_process =
        training(|it, _| _ = it.main(100, Python, &format!("12:main {LOADER} {FETCH} data.py:7:__getitem__")));
    assert_eq!(
        findings(&in_process.folder(), "kind cost_fraction file line"),
        json!([["input", 0.5, "/job/data.py", 7]])
    );
    assert!(findings(&in_process.folder(), "advice").to_string().contains("num_workers > 0"));

    let mut with_worker = training(|it, _| _ = it.main(25, Blocked, &format!("12:main {LOADER}")));
    with_worker.process(50, MAIN, Role::LoaderWorker, None).on(
        50,
        1250,
        Python,
        &format!("{FETCH} data.py:7:__getitem__"),
    );
    assert_eq!(findings(&with_worker.folder(), "kind cost_fraction line"), json!([["input", 0.2, 7]]));
    assert!(findings(&with_worker.folder(), "advice").to_string().contains("cannot keep up"));

    let mut keeping_up = training(|_, _| {});
    keeping_up.process(50, MAIN, Role::LoaderWorker, None).on(
        50,
        900,
        Python,
        &format!("{FETCH} data.py:7:__getitem__"),
    );
    assert_eq!(findings(&keeping_up.folder(), "kind"), json!([]));
}

#[test]
fn a_checkpoint_is_a_stall_and_an_evaluation_is_none() {
    let with = |frames: &str| training(|it, step| _ = (step == 4).then(|| _ = it.main(250, System, frames))).folder();
    assert_eq!(findings(&with("17:main 25:save"), "kind cost_fraction line step"), json!([["stall", 0.2, 25, 3]]));
    assert_eq!(findings(&with(&format!("17:main 25:evaluate {FORWARD}")), "kind"), json!([]));
}

#[test]
fn compiling_once_is_warming_up() {
    let compiling = |times| {
        let mut it = Recording::new();
        for step in 0..8 {
            if step < times {
                it.main(20, Python, &format!("12:main {JIT}")).main(80, Native, &format!("12:main {COMPILER}"));
            }
            it.main(50, Native, "12:main");
        }
        findings(&it.folder(), "kind line message")
    };
    assert_eq!(compiling(1), json!([["warm-up", 12, "20% of the time goes to compiling for the first time"]]));
    assert_eq!(compiling(8), json!([["compile", 12, "67% of the time goes to compiling again and again"]]));
}

#[test]
fn a_hot_line_is_one_that_works_and_is_not_the_model_or_an_import() {
    let mut it = training(|it, _| _ = it.main(60, Python, "12:main 2:tokenize").main(40, Native, "16:main"));
    it.thread(MAIN, 41, "idle").on(41, 2000, Blocked, "31:beat").source("\n  for c in text:");
    assert_eq!(findings(&it.folder(), "kind cost_fraction line code"), json!([["hot-line", 0.3, 2, "for c in text:"]]));

    let mut it = Recording::new();
    it.main(500, Python, &format!("1:<module> {IMPORT}")).main(300, Blocked, "11:main").main(200, Native, "12:main");
    assert_eq!(findings(&it.folder(), "kind cost_fraction line"), json!([["hot-line", 0.2, 12]]));
}

#[test]
fn the_gil_matters_to_threads_that_have_work() {
    let beside = |turn: &dyn Fn(&mut Recording)| {
        let mut it = Recording::new();
        it.thread(MAIN, 41, "logger");
        (0..10).for_each(|_| turn(&mut it));
        findings(&it.folder(), "kind cost_fraction line")
    };
    let contended = beside(&|it| {
        it.main(40, Gil, "11:main")
            .main(60, Blocked, "12:main")
            .on(41, 40, Python, "31:log")
            .on(41, 60, Blocked, "32:log");
        it.main(25, Native, &format!("13:main {FORWARD}")).on(41, 25, Blocked, "32:log");
    });
    assert_eq!(contended, json!([["gil", 0.32, 31]]));
    // It wakes, waits its turn, and goes back to sleep.
    let polling =
        beside(&|it| _ = it.main(100, Python, "11:main").on(41, 80, Gil, "31:poll").on(41, 20, Blocked, "31:poll"));
    assert_eq!(polling, json!([["hot-line", 1.0, 11]]));
    let busier =
        beside(&|it| _ = it.main(100, Python, "11:main").on(41, 94, Gil, "31:poll").on(41, 6, Native, "31:poll"));
    assert_eq!(busier[0], json!(["hot-line", 1.0, 11]));
    let main_polls = beside(&|it| {
        it.source("time.sleep(0.001)").main(94, Gil, "1:main").main(6, Native, "1:main").on(41, 100, Python, "31:work");
    });
    assert_eq!(main_polls, json!([["hot-line", 1.0, 31]]));
}

#[test]
fn copying_needs_both_the_bytes_and_the_time() {
    let copying = |bytes| {
        let mut it = Recording::new();
        it.main(80, Native, "11:main").main(920, Blocked, "12:main").memory(MAIN, 80, "11:main", 0, 0).copied_bytes =
            bytes;
        findings(&it.folder(), "kind cost_fraction line")
    };
    assert_eq!(copying(800 * MB), json!([["copying", 0.08, 11]]));
    assert_eq!(copying(8 * MB), json!([]));
}

#[test]
fn saving_in_every_step_is_a_finding_and_saving_the_result_is_none() {
    const SAVE: &str = "17:main torch/serialization.py:900:save";
    let often = training(|it, _| _ = it.main(25, System, SAVE)).folder();
    assert_eq!(findings(&often, "kind line cost_fraction"), json!([["checkpoint", 17, 0.2]]));
    assert_eq!(findings(&training(|_, _| {}).main(250, System, SAVE).folder(), "kind"), json!([]));
}
