//! Steps without markers, and kinds of steps.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::events::*;
use crate::support::space::{Stat, event, plane, space};

/// A pass of 100 µs that begins with its loader, and may go on to a backward pass and an update.
fn pass(start: i64, backward: bool, update: bool) -> Vec<Value> {
    let mut events =
        vec![host("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", start, 9)];
    events.extend((0..4).map(|layer| op("aten::linear", start + 10 + layer * 5, 4)));
    let nodes =
        (0..4).map(|layer| op("autograd::engine::evaluate_function: AddmmBackward0", start + 40 + layer * 10, 9));
    events.extend(nodes.filter(|_| backward));
    events.extend(update.then(|| host("user_annotation", "Optimizer.step#SGD.step", start + 85, 15)));
    events
}

fn passes(kinds: &str) -> Vec<Value> {
    kinds.bytes().zip(0..).flat_map(|(kind, n)| pass(1 + n * 100, kind != b'e', kind == b't')).collect()
}

#[test]
fn training_steps_begin_with_their_loader() {
    let folder = Folder::of(trace(passes("tttt")));
    let want: Vec<_> = (0..4).map(|step| json!([step * 100, 100, true, null, null])).collect();
    assert_eq!(folder.show("steps", "start_us duration_us inferred host_us kind"), json!(want));
    assert!(folder.run("report .").stdout.contains("4 steps (inferred) of 100 µs"));
}

#[test]
fn accumulation_and_evaluation_are_kinds_of_their_own() {
    let kinds = |folder: &Folder| {
        folder
            .show("steps", "kind")
            .as_array()
            .unwrap()
            .iter()
            .map(|row| &row[0].as_str().unwrap()[..1])
            .collect::<String>()
    };
    let inferred = Folder::of(trace(passes("ataateeaat")));
    let marked = Folder::of(trace(passes("ataateeaat").into_iter().chain((0..10).map(|n| step(n, 1 + n * 100, 100)))));
    assert_eq!([kinds(&inferred), kinds(&marked)], ["ataateeaat"; 2]);
    let steps = &marked.json("report .")["steps"];
    assert_eq!(
        (&steps["count"], &steps["kind"], &steps["kinds"][1]["count"]),
        (&json!(10), &json!("accumulate"), &json!(3))
    );
}

#[test]
fn one_pass_through_many_layers_has_no_steps_and_says_so() {
    let folder = Folder::of(trace(passes("t")));
    assert_eq!(folder.show("steps", "step"), json!([]));
    assert!(folder.run("report .").stdout.contains("nothing in it repeats"));
}

#[test]
fn kernels_alone_show_their_period() {
    let names = ["embed", "norm", "attend", "mix", "norm", "attend", "mix", "norm", "attend", "mix", "sample"];
    let kernels =
        |passes| names.iter().cycle().take(names.len() * passes).zip(0..).map(|(name, n)| kernel(name, 1 + n * 10, 10));
    assert_eq!(Folder::of(trace(kernels(5))).show("steps", "duration_us"), json!(vec![[110]; 5]));
    assert_eq!(Folder::of(trace(kernels(1))).show("steps", "step"), json!([]));
}

#[test]
fn two_programs_make_one_step() {
    let calls =
        (0..6).flat_map(|n| [event("PjitFunction(grads)", n * 100, 5), event("PjitFunction(update)", n * 100 + 10, 5)]);
    let folder = Folder::of(space([plane("/host:CPU").line(1, "python", calls)]));
    assert_eq!(folder.show("steps", "start_us"), json!([[0], [100], [200], [300], [400], [500]]));
}

#[test]
fn two_models_that_take_turns_make_one_step() {
    let turn = |start: i64, node: &str| {
        [
            op("aten::linear", start + 2, 18),
            op(&format!("autograd::engine::evaluate_function: {node}"), start + 20, 20),
            host(
                "user_annotation",
                &format!("Optimizer.step#{}.step", if node == "MulBackward0" { "SGD" } else { "Adam" }),
                start + 40,
                10,
            ),
        ]
    };
    let events = (0..6).flat_map(|n| [turn(1 + n * 100, "MulBackward0"), turn(51 + n * 100, "TanhBackward0")].concat());
    let events = events.chain((0..6).map(|n| op("aten::randn", 1 + n * 100, 1)));
    assert_eq!(Folder::of(trace(events)).show("steps", "duration_us"), json!(vec![[100]; 6]));
}

#[test]
fn an_op_on_a_cpu_lasts_until_the_pool_finishes_it() {
    let dot = event("dot.1", 10, 1).stat("hlo_op", Stat::Text("dot.1")).stat("hlo_module", Stat::Text("jit_f"));
    let host = plane("/host:CPU").line(1, "tf_XLAPjRtCpuClient/1", [dot]).line(
        2,
        "tf_XLAEigen/2",
        [event("end: dot.1", 90, 1)],
    );
    assert_eq!(Folder::of(space([host])).show("hlo-ops", "total_us"), json!([[80]]));
}

#[test]
fn a_tpus_steps_are_the_runs_of_its_heaviest_program() {
    let core = |number: i64| {
        let runs = (0..3)
            .flat_map(|n| [event("jit_prepare(1)", n * 100 + number, 5), event("jit_train(2)", n * 100 + 10, 80)]);
        let ops = (0..3).map(|n| event("fusion", n * 100 + 10, 80).shared("program_id", Stat::Int(2)));
        plane(&format!("/device:TPU:{number}")).line(1, "XLA Modules", runs).line(2, "XLA Ops", ops)
    };
    assert_eq!(
        Folder::of(space([core(1), core(0)])).show("steps", "start_us duration_us compute_us"),
        json!([[0, 90, 80], [100, 90, 80], [200, 90, 80]])
    );
}

#[test]
fn ranges_that_count_iterations_are_steps_and_those_that_count_layers_are_not() {
    let steps = |stem: &str| {
        let ranges = (0..3).map(|it| host("user_annotation", &format!("{stem}{it}"), 1000 + it * 100, 90));
        Folder::of(trace(ranges.chain([op("aten::mm", 1010, 5)]))).show("steps", "name duration_us inferred")
    };
    for stem in ["step ", "Train/Iteration #", "batch_"] {
        assert_eq!(steps(stem), (0..3).map(|it| json!([format!("{stem}{it}"), 90, true])).collect::<Value>());
    }
    assert_eq!(steps("layer "), json!([]));
}

#[test]
fn a_server_names_its_own_steps() {
    let names = [
        "execute_context_1(512)_generation_0(0)",
        "execute_9_context_0(sq0sk0)_generation_9(sq9sk80)",
        "execute_context_2(64)_generation_7(7)",
        "step[EXTEND bs=1 toks=107]",
        "step[DECODE bs=4]",
    ];
    let events = names
        .iter()
        .zip(0..)
        .flat_map(|(name, n)| [host("user_annotation", name, 1 + n * 100, 50), op("aten::mm", 2 + n * 100, 9)]);
    let want = json!([["prefill", false], ["decode", false], ["mixed", false], ["prefill", false], ["decode", false]]);
    assert_eq!(Folder::of(trace(events)).show("steps", "kind inferred"), want);
}

#[test]
fn a_loop_around_one_tf_function_has_steps() {
    let call =
        |n: i64| [event("train", n * 100, 20), event("EagerLocalExecute: __inference_train_11", n * 100 + 5, 10)];
    let folder = Folder::of(space([plane("/host:CPU").line(1, "python", (0..4).flat_map(call))]));
    assert_eq!(folder.show("steps", "start_us inferred"), json!([[0, true], [100, true], [200, true], [300, true]]));
}
