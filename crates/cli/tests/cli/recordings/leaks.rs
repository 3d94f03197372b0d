//! Every leak is found, and nothing else that grows is called one.

use serde_json::{Value, json};

use super::findings;
use crate::support::recording::State::*;
use crate::support::recording::*;

const LINE: &str = "12:main";
const SAMPLE: u64 = 64 << 10;

/// A loop of 100 ms turns that is mostly at other lines. `turn` gives what [`LINE`] allocates and frees in each.
fn looping(it: &mut Recording, pid: u32, turns: u64, mut turn: impl FnMut(u64) -> (u64, u64)) -> &mut Recording {
    for number in 0..turns {
        it.on(pid, 10, Python, LINE);
        if let (allocated @ 1.., freed) | (allocated, freed @ 1..) = turn(number) {
            it.memory(pid, it.now(pid), LINE, allocated, freed);
        }
        it.on(pid, 90, Blocked, "13:main");
    }
    it
}

/// The leaking lines, with their rates to the nearest 5 MB/s.
fn leaks(it: &Recording) -> Value {
    let rows = it.folder().show("lines", "leak line leak_bytes_per_s");
    let leaks = rows.as_array().unwrap().iter().filter(|row| row[0] == true);
    leaks.map(|row| json!([row[1], (row[2].as_f64().unwrap() / 5e6).round() as i64 * 5])).collect()
}

fn of_loop(turns: u64, turn: impl FnMut(u64) -> (u64, u64)) -> Value {
    leaks(looping(&mut Recording::new(), MAIN, turns, turn))
}

/// Numbers from 0 to 999.
fn random(mut seed: u64) -> impl FnMut() -> u64 {
    move || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) % 1000
    }
}

#[test]
fn a_leak_has_its_rate_and_a_finding_that_costs_no_time() {
    let mut it = Recording::new();
    let folder = looping(&mut it, MAIN, 200, |_| (MB, 0)).folder();
    assert_eq!(findings(&folder, "kind cost_fraction line")[1], json!(["leak", 0.0, 12]));
    let message = findings(&folder, "message")[1][0].to_string();
    assert!(message.starts_with("\"Memory leaks at 10."), "{message}");
    assert_eq!(folder.show("lines --from 1s --to 1.2s", "line leak"), json!([[13, false], [12, true]]));
}

#[test]
fn a_leak_is_found_under_anything_else_that_its_line_or_its_process_holds() {
    let found = json!([[12, 10]]);
    assert_eq!(of_loop(100, |turn| (if turn == 0 { 900 * MB } else { MB }, 0)), found, "on top of one large block");
    let with_temporary = |turn: u64| if turn.is_multiple_of(2) { (302 * MB, 0) } else { (0, 300 * MB) };
    assert_eq!(of_loop(401, with_temporary), found, "beside temporaries, and killed while it holds one");
    assert_eq!(of_loop(200, |turn| (u64::from(turn == 0 || turn >= 130) * MB, 0)), found, "beginning late");

    let mut it = Recording::new();
    it.memory(MAIN, 0, "11:main", 4000 * MB, 0);
    it.main(1000, Native, "11:main").memory(MAIN, 1000, "11:main", 0, 4000 * MB);
    looping(&mut it, MAIN, 80, |_| (MB, 0)).main(2500, Native, "15:main");
    assert_eq!(leaks(&it), found, "below an earlier peak, and for a part of the run");
}

#[test]
fn what_follows_a_leak_need_not_hide_it() {
    let then = |ms, state, frames| leaks(looping(&mut Recording::new(), MAIN, 30, |_| (MB, 0)).main(ms, state, frames));
    assert_eq!(then(4000, System, "15:main"), json!([[12, 10]]), "page faults on a busy machine");
    assert_eq!(then(30_000, Native, "torch/a.py:1:at_exit"), json!([[12, 10]]), "shutting down");

    let mut it = Recording::new();
    (1..=50).for_each(|step| _ = it.train(MAIN).memory(MAIN, step * 100, "13:main", MB, 0));
    assert_eq!(leaks(it.main(9000, Native, &format!("17:main {FORWARD}"))), json!([[13, 10]]), "an evaluation");
}

#[test]
fn a_slow_leak_is_found_from_its_few_samples() {
    let is_found = |&seed: &u64| {
        let mut next = random(seed);
        of_loop(600, |_| (u64::from(next() < 70) * SAMPLE, 0)) == json!([[12, 0]])
    };
    assert_eq!((0..20).filter(is_found).count(), 20);
}

#[test]
fn a_leak_in_a_worker_or_a_killed_job_is_found() {
    let mut it = Recording::new();
    it.main(60_000, Blocked, "11:main").process(50, MAIN, Role::LoaderWorker, None).batch.end = None;
    looping(&mut it, 50, 100, |_| (MB, 0));
    assert_eq!(leaks(&it), json!([[12, 10]]));
    assert!(findings(&it.folder(), "evidence").to_string().contains("in a loader worker process"));
}

#[test]
fn what_levels_off_or_is_freed_is_no_leak() {
    let none = json!([]);
    assert_eq!(of_loop(100, |turn| (u64::from(turn == 5) * 900 * MB, 0)), none, "one block");
    assert_eq!(of_loop(100, |turn| (MB, u64::from(turn == 99) * 100 * MB)), none, "freed at the end");
    assert_eq!(of_loop(100, |turn| (MB, u64::from(turn % 25 == 0) * turn.min(25) * MB)), none, "emptied now and then");
    for full_at in [20, 50, 80] {
        assert_eq!(of_loop(100, |turn| (MB, u64::from(turn >= full_at) * MB)), none, "a bounded cache, {full_at}");
        assert_eq!(of_loop(100, |turn| (u64::from(turn < full_at) * MB, 0)), none, "a memo, {full_at}");
    }
    assert_eq!(of_loop(100, |turn| ((9e6 * (turn as f64 / -30.0).exp()) as u64, 0)), none, "ever fewer new keys");
}

#[test]
fn the_noise_of_sampling_is_no_leak() {
    for (seed, lifetime) in (0..10).flat_map(|seed| [3, 40, 120].map(|lifetime| (seed, lifetime))) {
        let (mut next, mut sizes) = (random(seed), Vec::new());
        let queue = |turn: u64| {
            sizes.push((0..100).filter(|_| next() < 100).count() as u64 * SAMPLE);
            (sizes[turn as usize], turn.checked_sub(lifetime).map_or(0, |born| sizes[born as usize]))
        };
        assert_eq!(of_loop(300, queue), json!([]), "{seed} {lifetime}");
    }
}

#[test]
fn a_phase_that_builds_something_is_no_leak() {
    let building = |before: u64, frames: &str, after: u64| {
        let mut it = Recording::new();
        it.main(before, Native, "11:main");
        (1..=40).for_each(|turn| _ = it.main(100, Python, frames).memory(MAIN, before + turn * 100, frames, 5 * MB, 0));
        leaks(it.main(after, Native, "15:main"))
    };
    assert_eq!(building(10, LINE, 1500), json!([]), "and then uses it");
    assert_eq!(building(9000, LINE, 10), json!([]), "last of all");
    assert_eq!(building(10, &format!("1:<module> {IMPORT}"), 10), json!([]), "by importing");
    assert_eq!(building(10, LINE, 10), json!([[12, 50]]), "but a program that only ever grows has one");

    let mut slowly = Recording::new();
    looping(&mut slowly, MAIN, 40, |_| (MB, 0)).main(6000, Native, "15:main");
    assert_eq!(leaks(&slowly), json!([]));
}
