//! The four views and their options.

use std::io::Read;

use serde_json::{Value, json};

use super::build::{context, node, training};
use super::recorded;
use crate::support::{Folder, outcome, pick, repository};

/// `tests/fixtures/tfprof/answers.py` asked TensorFlow with each option in each view.
#[test]
fn every_option_gives_tensorflows_answer() {
    let (folder, mut text) = (recorded("gpu"), String::new());
    let packed = std::fs::File::open(repository().join("tests/fixtures/tfprof/answers.json.gz")).unwrap();
    flate2::read::GzDecoder::new(packed).read_to_string(&mut text).unwrap();
    let answers: Value = serde_json::from_str(&text).unwrap();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let columns = list(&answers["columns"]).iter().map(|it| it.as_str().unwrap()).collect::<Vec<_>>().join(" ");
    assert!(list(&answers["queries"]).len() > 200);
    for query in list(&answers["queries"]) {
        let mut command = folder.command(&format!("show tfprof-{} . --format json", query["view"].as_str().unwrap()));
        for (key, value) in query["options"].as_object().unwrap() {
            let value = match value {
                Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(","),
                Value::String(word) => word.clone(),
                other => other.to_string(),
            };
            command.args(["--set", &format!("{key}={value}")]);
        }
        let ours = list(&pick(&serde_json::from_str(&outcome(&mut command).stdout).unwrap(), &columns));
        assert_eq!(ours.len(), list(&query["rows"]).len(), "{command:?}");
        for (ours, position) in ours.iter().zip(list(&query["rows"])) {
            assert_eq!(*ours, answers["rows"][position.as_u64().unwrap() as usize], "{command:?}");
        }
    }
}

#[test]
fn a_mistake_names_itself() {
    let folder = Folder::of(training(0, 3, 500));
    let refuses = |set: &str, words| folder.run(&format!("show tfprof-op . --format json --set {set}")).fails(2, words);
    refuses("step=15", "no step 15; there are 10, 20, 30");
    refuses("step=last", "option `step` is a step's number or -1, not `last`");
    refuses("step=10 --steps 1", "cannot go with a selection");
    refuses("hide_name_regexes=a,net/(", "option `hide_name_regexes` has a bad pattern, `net/(`: unclosed group");
    refuses("account_type_regexes=a)(b", "`a)(b`");
    refuses("select=micros,flops", "option `select` has no column `flops`; it has: micros, bytes");
    refuses("select=tensor_value", "holds no variable's value");
    refuses("order_by=time", "option `order_by` is one of micros, name");
    refuses("min_micro=1", "has no option `min_micro`");
}

#[test]
fn a_list_is_commas_or_a_repeated_key_and_a_node_counts_once() {
    let folder = Folder::of(training(0, 1, 500));
    let rows = json!([["_TFProfRoot", 1500], ["Sum", 1500], ["MatMul", 500]]);
    for set in ["account_type_regexes=Sum,MatMul,.*Mul", "show_name_regexes=Sum --set show_name_regexes=Mat.{1,3}"] {
        assert_eq!(folder.show(&format!("tfprof-op --set {set}"), "name total_micros"), rows, "{set}");
    }
}

#[test]
fn a_selection_of_steps_narrows_the_mean() {
    let folder = Folder::of(context(&[node("a", "Add").ran(0, 0, 10).ran(7, 100, 20).ran(9, 200, 90)]));
    for (flags, micros) in [("", 40), ("--set step=0", 10), ("--steps 1-", 55), ("--to 150us", 15)] {
        assert_eq!(folder.show(&format!("tfprof-scope {flags}"), "micros")[1], json!([micros]), "{flags}");
    }
}

#[test]
fn select_chooses_the_columns_of_the_text() {
    let folder = recorded("narrow");
    let line = "show tfprof-scope . --set account_type_regexes=_trainable_variables --set select=params";
    let text = folder.run(line).stdout;
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let lines: Vec<_> = text.lines().map(words).collect();
    assert_eq!(lines[..2], ["name total params params shape", "_TFProfRoot 680 0 -"]);
    assert!(lines.contains(&"net/conv/kernel 600 600 5x5x3x8".to_owned()), "{text}");
}

#[test]
fn rows_tell_their_shapes_devices_and_lines() {
    let folder = recorded("narrow");
    let only = "--set account_type_regexes=Conv2D --set step=1";
    let of_node = folder.show(&format!("tfprof-scope {only}"), "accounted occurrence device input_shapes");
    let (cpu, shapes) = (super::build::CPU, "0:16x32x32x3, 1:5x5x3x8");
    assert_eq!((&of_node[1], &of_node[3]), (&json!([false, 0, null, null]), &json!([true, 1, cpu, shapes])));
    let of_type = folder.show(&format!("tfprof-op {only}"), "input_shapes");
    assert!(of_type[1][0].as_str().unwrap().starts_with(&format!("{shapes} (nodes 1, runs 1, ")));

    let frames = folder.show("tfprof-code --set show_name_regexes=.*a_classifier.*", "name function line code");
    let name = format!("record.py:{}:a_classifier_with...", frames[1][2]);
    assert!(frames[1][0].as_str().unwrap().starts_with(&name), "{frames}");
    assert_eq!((&frames[1][1], &frames[1][3]), (&json!("a_classifier_with_a_long_name"), &Value::Null));
    assert_eq!(Folder::of(training(0, 1, 9)).show("tfprof-code", "file code")[1], json!(["model.py", "y = layer(x)"]));
}

#[test]
fn a_long_chain_and_a_deep_name_take_no_stack() {
    let link = |at: i64| node(&format!("n{at}"), "Add").inputs(&[at + 1]).number(8, 1);
    let mut nodes: Vec<_> = (0..30_000).map(link).collect();
    nodes.push(node(&"s/".repeat(1000), "Const").inputs(&[5]));
    let folder = Folder::of(context(&nodes));
    let deepest = "tfprof-graph --set max_depth=99999 --set show_name_regexes=n0,s.*";
    assert_eq!(folder.show(deepest, "depth float_ops"), json!([[0, 0], [1, 1], [2, 0]]));
    let all = "tfprof-graph --set max_depth=2 --set account_displayed_op_only=false";
    assert_eq!(folder.show(all, "total_float_ops"), json!([[30_000], [30_000]]));
    assert_eq!(folder.show("tfprof-scope --set start_name_regexes=s", "depth")[257], json!([257]));
}
