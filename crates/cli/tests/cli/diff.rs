//! Comparing two runs.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::events::*;
use crate::support::viewer::{Viewer, fields};

/// A model of two modules whose `forward`s begin `shift` lines further down, and whose second takes `mixing` µs.
fn run(steps: i64, shift: i64, mixing: i64, vendor: &str) -> String {
    let mut start = 1;
    let events = (0..steps).flat_map(|n| {
        let (at, attending) = (start, 1000 + n % 3 * 20);
        start += attending + mixing + 10;
        let module = |name: &str, line: i64, offset: i64| {
            let address = format!("<built-in method mm of type object at 0x{:x}>", 4096 * (shift + 1));
            let names = [format!("nn.Module: {name}_0"), format!("model.py({}): forward", line + shift), address];
            let frames =
                names.into_iter().zip(0..).map(move |(name, depth)| frame(&name, at + offset + depth, 20 - 2 * depth));
            frames.chain([op("aten::mm", at + offset + 3, 9)])
        };
        let kernels = [
            launched(&format!("{vendor}_gemm"), at + 4, at + 10, attending),
            launched(&format!("triton_poi_fused_{shift}"), at + 34, at + 10 + attending, mixing),
        ];
        let events = module("Attention", 10, 0).chain(module("Mixer", 20, 30)).chain(kernels.into_iter().flatten());
        events.chain([step(n, at, start - at)]).collect::<Vec<Value>>()
    });
    trace(events.collect::<Vec<_>>())
}

fn pair(base: String, new: String) -> Folder {
    Folder::new().with("base/trace.json", base).with("new/trace.json", new)
}

#[test]
fn a_regression_is_found_through_shifted_lines_new_numbers_and_another_vendor() {
    let folder = pair(run(9, 0, 1000, "sm90"), run(9, 10, 1500, "Cijk"));
    let diff = folder.json("diff base new");
    assert_eq!((&diff["verdict"], diff["change_fraction"].as_f64()), (&json!("slower"), Some(500.0 / 2030.0)));
    let changes = fields(&diff["changes"], "name delta_us file line");
    assert_eq!(changes[0], json!(["Mixer.forward", 500.0, "model.py", 30]));
    assert!(changes.as_array().unwrap().contains(&json!(["Attention.forward", 0.0, "model.py", 20])), "{changes}");
    assert_eq!(fields(&diff["modules"], "name delta_us")[0], json!(["Mixer_0", 500.0]));
    assert_eq!(fields(&diff["ops"], "name delta_us")[0], json!(["aten::mm", 500.0]));
    assert!(
        fields(&diff["kernels"], "name delta_us").as_array().unwrap().contains(&json!(["triton_poi_fused", 500.0]))
    );
    let sum =
        |key: &str| diff["changes"].as_array().unwrap().iter().map(|change| change[key].as_f64().unwrap()).sum::<f64>();
    assert_eq!((sum("base_us"), sum("new_us")), (2030.0, 2530.0));
    assert_eq!(folder.json("diff new base")["verdict"], "faster");
    assert!(folder.run("diff base new").stdout.contains("Slower: a step goes from 2.03 ms to 2.53 ms (+24.6%)"));
}

#[test]
fn the_gate_trips_only_beyond_both_the_noise_and_its_limit() {
    let status = |mixing, limit| {
        pair(run(9, 0, 1000, "a"), run(9, 0, mixing, "a")).run(&format!("diff base new --fail-over {limit}")).status
    };
    assert_eq!([status(1500, "10"), status(1500, "30%"), status(1010, "0"), status(500, "0")], [3, 0, 0, 0]);
    pair(String::new(), String::new()).run("diff base new --fail-over much").fails(2, "a percentage");
    Folder::of(run(3, 0, 9, "a")).run("diff trace nowhere").fails(1, "nowhere");
}

#[test]
fn too_few_steps_are_not_judged_but_still_gate() {
    let folder = pair(run(1, 0, 1000, "a"), run(2, 0, 3000, "a"));
    let diff = folder.json("diff base new");
    assert_eq!((&diff["verdict"], &diff["enough_steps"]), (&json!("same"), &json!(false)));
    assert!(diff["notes"].to_string().contains("too few steps to judge"));
    assert_eq!(folder.run("diff base new --fail-over 10").status, 3);
}

#[test]
fn another_mix_of_kinds_is_no_change() {
    let served = |modes: &str| {
        let steps = modes.bytes().zip(0..).flat_map(|(mode, n)| {
            let (name, length) = if mode == b'd' { ("step[DECODE bs=1]", 100) } else { ("step[EXTEND bs=1]", 900) };
            [host("user_annotation", name, 1 + n * 1000, length + n % 2), op("aten::mm", 2 + n * 1000, length - 2)]
        });
        trace(steps)
    };
    let diff = pair(served("pddddddddddpdp"), served("ppppppdddd")).json("diff base new");
    assert_eq!(fields(&diff["kinds"], "kind verdict"), json!([["prefill", "same"], ["decode", "same"]]));
}

#[test]
fn the_viewer_compares_runs_and_their_flame_graphs() {
    let viewer = Viewer::of(pair(run(9, 0, 1000, "a"), run(6, 10, 1500, "a")));
    let names = viewer.runs().to_string();
    let name = |word| names.split('"').find(|name| name.contains(word)).unwrap();
    let both = format!("base={}&run={}", name("base"), name("new"));
    assert_eq!(viewer.api(&format!("diff?{both}"))["verdict"], "slower");
    let nodes = fields(&viewer.api(&format!("diff/flame?by=device&{both}"))["nodes"], "depth name base_us new_us");
    assert_eq!(
        (&nodes[2], &nodes[3]),
        (&json!([2, "forward in model.py", 1000.0, 1500.0]), &json!([3, "mm()", 1000.0, 1500.0]))
    );
    assert_eq!(viewer.get("api/diff").status, 400);
}
