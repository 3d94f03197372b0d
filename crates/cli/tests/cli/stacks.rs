//! The call graph and the scope tree.

use serde_json::json;

use crate::support::Folder;
use crate::support::events::*;
use crate::support::recording::State::*;
use crate::support::recording::{MAIN, Recording};
use crate::support::space::{self, Stat, event, plane, space};
use crate::support::viewer::{Viewer, fields};

/// `walk` and `visit` call each other, `train.py` has two functions called `step`, and a library calls itself.
fn program() -> Folder {
    let mut it = Recording::new();
    it.main(10, Python, "11:main 21:walk").main(20, Python, "12:main 22:walk 31:visit 21:walk 32:visit");
    it.main(40, Native, "13:main 41:step lib/sub/a.py:11:api lib/sub/a.py:21:helper lib/sub/b.py:11:core");
    it.main(5, Blocked, "14:main 51:step").memory(MAIN, 9, "11:main 21:walk", 600, 0);
    it.folder()
}

/// Two instances of one class of module, each with an op, and an optimiser outside the model.
fn model() -> Folder {
    let mut events = vec![frame("train.py(3): main", 0, 400), host("user_annotation", "forward pass", 5, 200)];
    events.push(frame("nn.Module: Net_0", 10, 190));
    for (name, at, length) in [("nn.Module: Linear_0", 20, 30), ("nn.Module: Linear_1", 100, 50)] {
        events.extend([frame(name, at, 50), op("aten::linear", at + 5, 40), op("aten::mm", at + 10, 20)]);
        events.extend(launched("gemm", at + 15, at + 20, length));
    }
    events.push(op("aten::add_", 300, 20));
    events.extend(launched("add", 305, 310, 20));
    Folder::of(trace(events))
}

#[test]
fn a_stack_counts_once_for_each_function_and_call_in_it() {
    assert_eq!(
        program().show("call-graph", "name source self_us total_us"),
        json!([
            ["core", "/env/site-packages/lib/sub/b.py:10", 40_000, 40_000],
            ["visit", "/job/train.py:30", 20_000, 20_000],
            ["walk", "/job/train.py:20", 10_000, 30_000],
            ["step", "/job/train.py:50", 5000, 5000],
            ["main", "/job/train.py:10", 0, 75_000],
            ["api", "/env/site-packages/lib/sub/a.py:10", 0, 40_000],
            ["helper", "/env/site-packages/lib/sub/a.py:20", 0, 40_000],
            ["step", "/job/train.py:40", 0, 40_000],
        ])
    );
    assert_eq!(
        program().show("call-edges --set focus=walk", "caller callee total_us total_fraction"),
        json!([
            ["main", "walk", 30_000, 0.4],
            ["visit", "walk", 20_000, 2. / 7.5],
            ["walk", "visit", 20_000, 2. / 7.5]
        ])
    );
    let lines = program().show("call-graph --set lines=true --set focus=visit", "source");
    assert_eq!(lines.as_array().unwrap().len(), 5, "{lines}");
}

#[test]
fn options_choose_the_measure_the_stacks_and_the_functions() {
    let show = |options: &str| program().show(&format!("call-graph {options}"), "name self_us");
    assert_eq!(show("--set ignore=walk|^step.+train --set by=cpu"), json!([]));
    assert_eq!(show("--set focus=lib/ --set fold=true"), json!([["api", 40_000], ["main", 0], ["step", 0]]));
    assert_eq!(show("--set focus=walk --set hide=visit"), json!([["walk", 30_000], ["main", 0]]));
    assert_eq!(
        program().show("call-graph --set by=memory", "name self_bytes total_us"),
        json!([["walk", 600, null], ["main", 0, null]])
    );
    // Links in a chain go first.
    assert_eq!(
        program().show("call-edges --set nodes=2", "caller callee total_us indirect"),
        json!([["main", "core", 40_000, true]])
    );
    let refusal = |option: &str| program().run(&format!("show call-graph . --set {option}")).stderr;
    assert!(refusal("focus=(").contains("option `focus` has a bad pattern, `(`: unclosed group"));
    assert!(refusal("by=device").contains("one of wall, cpu, memory here, not `device`"));
}

#[test]
fn kernels_hang_under_their_ops_and_the_classes_of_their_modules() {
    assert_eq!(
        model().show("call-edges --set focus=gemm --set hide=main|pass", "caller callee total_us"),
        json!([
            ["aten::linear", "aten::mm", 80],
            ["aten::mm", "gemm", 80],
            ["nn.Module: Linear", "aten::linear", 80],
            ["nn.Module: Net", "nn.Module: Linear", 80]
        ])
    );
}

#[test]
fn scopes_are_modules_or_ranges_with_their_ops() {
    assert_eq!(
        model().show("scopes", "depth name kind total_us total_fraction"),
        json!([
            [0, "Net_0", "module", 80, 0.8],
            [1, "Linear_1", "module", 50, 0.5],
            [2, "aten::linear", "op", 50, 0.5],
            [1, "Linear_0", "module", 30, 0.3],
            [2, "aten::linear", "op", 30, 0.3],
            [0, "(no module)", "rest", 20, 0.2],
            [1, "aten::add_", "op", 20, 0.2],
        ])
    );
    assert_eq!(
        model().show("scopes --set of=ranges --set by=host", "depth name total_us self_us"),
        json!([
            [0, "(no range)", 200, 180],
            [1, "aten::add_", 20, 20],
            [0, "forward pass", 200, 120],
            [1, "aten::linear", 80, 80]
        ])
    );
}

#[test]
fn name_scopes_hold_their_gradients() {
    let kernel = |op, start, duration| space::kernel("k", start, duration).stat("level 0", Stat::Text(op));
    let kernels = [kernel("net/MatMul:MatMul", 10, 5), kernel("gradient_tape/net/MatMul:MatMul", 20, 15)];
    let host = plane("/host:CPU").line(1, "main", [event("net/MatMul:MatMul", 1, 2)]);
    let folder = Folder::of(space([plane("/device:GPU:0").line(7, "Stream #7", kernels), host]));
    let columns = "name total_us backward_fraction";
    assert_eq!(folder.show("scopes", columns), json!([["net", 20, 0.75], ["MatMul", 20, 0.75]]));
    assert_eq!(folder.show("scopes --set by=host", columns), json!([["net", 2, null], ["MatMul", 2, null]]));
}

#[test]
fn the_scopes_of_code_are_its_folders_files_and_functions() {
    assert_eq!(
        program().show("scopes --set by=cpu", "depth name total_us with_callees_fraction"),
        json!([
            [0, "lib/sub", 40_000, 4. / 7.],
            [1, "b.py", 40_000, 4. / 7.],
            [2, "core", 40_000, 4. / 7.],
            [1, "a.py", 0, 4. / 7.],
            [2, "api", 0, 4. / 7.],
            [2, "helper", 0, 4. / 7.],
            [0, "job/train.py", 30_000, 1],
            [1, "visit", 20_000, 2. / 7.],
            [1, "walk", 10_000, 3. / 7.],
            [1, "main", 0, 1],
            [1, "step", 0, 4. / 7.],
        ])
    );
}

#[test]
fn stacks_without_files_have_namespaces() {
    let folder =
        Folder::new().with("a.folded", "main;net::io::read;net::parse<a::b> 6\nmain;net::io::read 3\nmain 1\n");
    assert_eq!(
        folder.show("call-graph", "name self_count total_count"),
        json!([["net::parse<a::b>", 6, 6], ["net::io::read", 3, 9], ["main", 1, 10]])
    );
    assert_eq!(
        folder.show("scopes", "depth name total_count"),
        json!([[0, "net", 9], [1, "parse<a::b>", 6], [1, "io", 3], [2, "read", 3], [0, "main", 1]])
    );
}

#[test]
fn a_context_has_the_call_graph_of_its_code_view() {
    let viewer = Viewer::of(Folder::new().with_copy("profile", "tests/fixtures/tfprof/wide/profile_4.gz"));
    let graph = viewer.api("call-graph?set=fold&set.by=params&set.account_type_regexes=_trainable_variables");
    let totals = fields(&graph["nodes"], "name total");
    // A kernel of 5 x 5 x 3 x 96, and weights of 96 x 10.
    for total in [json!(["build", 8160]), json!(["convolution", 7200]), json!(["a_classifier_with_a_long_name", 960])] {
        assert!(totals.as_array().unwrap().contains(&total), "{totals}");
    }
    let root = viewer.folder.show("tfprof-code --set step=2 --limit 1", "total_micros");
    assert_eq!(viewer.api("call-graph?set.step=2")["whole"].as_f64(), root[0][0].as_f64());
}

#[test]
fn the_viewer_tells_what_it_has_and_gives_a_whole_graph() {
    let viewer = Viewer::of(model());
    let offers = viewer.api("stacks");
    assert_eq!(offers["measures"], json!(["device", "host"]));
    assert_eq!(fields(&offers["hierarchies"], "name"), json!([["model"], ["code"], ["ranges"]]));
    let graph = viewer.api("call-graph?set.focus=%5Eadd%24");
    assert_eq!(fields(&json!([graph]), "by unit whole kept functions"), json!([["device", "us", 100., 20., 3]]));
    assert_eq!(fields(&graph["nodes"], "label line"), json!([["add", null], ["aten::add_", null], ["main", 3]]));
    assert_eq!(fields(&graph["edges"], "caller callee"), json!([[1, 0], [2, 1]]));
    let refused = viewer.get("api/call-graph?set.step=2");
    assert!(refused.status == 400 && refused.body.contains("no option `step`"), "{}", refused.body);
}
