//! Two recordings compared.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::recording::State::*;
use crate::support::recording::*;
use crate::support::viewer::fields;

fn diff(base: &Recording, new: &Recording) -> Value {
    Folder::new().with("base", base.bytes()).with("new", new.bytes()).json("diff base new")
}

fn changed(diff: &Value) -> Value {
    let changes = fields(&diff["changes"], "name line delta_us");
    changes.as_array().unwrap().iter().filter(|change| change[2] != 0.0).cloned().collect()
}

#[test]
fn without_steps_whole_runs_are_compared_and_lines_are_paired_by_their_text() {
    let (mut base, mut new) = (Recording::new(), Recording::new());
    base.source("load()\nwork()\n").main(300, Python, "1:main").main(700, Python, "2:main");
    new.source("check()\nload()\nwork()\n")
        .main(700, Python, "1:main")
        .main(300, Python, "2:main")
        .main(650, Python, "3:main");
    let slower = diff(&base, &new);
    assert_eq!(
        (&slower["verdict"], &slower["change_fraction"], &slower["whole_runs"]),
        (&json!("slower"), &json!(0.65), &json!(true))
    );
    assert_eq!(changed(&slower), json!([["main", 1, 700_000.0], ["main", 3, -50_000.0]]));
    assert_eq!(diff(&new, &base)["verdict"], "faster");
    let undone = Folder::new().with("base", new.bytes()).with("new", base.bytes()).run("diff base new").stdout;
    assert!(
        undone.lines().any(|row| row.contains("-700 ms") && row.contains(" was ") && row.ends_with(".py:1")),
        "{undone}"
    );
    assert_eq!(diff(&base, base.clone().main(100, Python, "2:main"))["verdict"], "same");
}

#[test]
fn a_wait_for_a_worker_goes_to_the_workers_line() {
    let job = |fetching: u64| {
        let mut it = Recording::new();
        it.process(50, MAIN, Role::LoaderWorker, None).thread(MAIN, 41, "idle").on(41, 9000, Blocked, "31:beat");
        for _ in 0..10 {
            it.main(fetching, Blocked, &format!("12:main {LOADER}")).train(MAIN);
            it.on(50, fetching + 100, Python, &format!("{FETCH} data.py:7:__getitem__"));
        }
        it
    };
    let slower = diff(&job(10), &job(60));
    assert_eq!((&slower["verdict"], &slower["whole_runs"]), (&json!("slower"), &json!(false)));
    assert_eq!(changed(&slower), json!([["__getitem__", 7, 50_000.0]]));
}

#[test]
fn a_step_is_never_compared_with_a_whole_run() {
    let (mut with_steps, mut without) = (Recording::new(), Recording::new());
    (0..10).for_each(|_| _ = with_steps.train(MAIN));
    without.main(500, Native, &format!("13:main {FORWARD}"));
    assert_eq!(diff(&with_steps, &without)["change_fraction"], -0.5);
}
