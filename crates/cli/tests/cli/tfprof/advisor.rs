//! The advisor's checks, as findings.

use serde_json::{Value, json};

use super::build::{Node, context, node, training};
use crate::support::Folder;

fn report(nodes: &[Node]) -> Value {
    Folder::of(context(nodes)).json("report .")
}

fn findings(report: &Value) -> Value {
    let brief = |it: &Value| json!([it["kind"], it["cost_fraction"], it["line"]]);
    report["findings"].as_array().unwrap().iter().map(brief).collect()
}

#[test]
fn the_costliest_op_type_comes_with_scopes_and_lines() {
    let report = Folder::of(training(0, 5, 3000)).json("report .");
    assert_eq!(findings(&report), json!([["expensive-op", 0.75, 5]]));
    let evidence = [
        "The costliest op types: MatMul 3.00 ms (75%), Sum 1.00 ms (25%).",
        "The costliest scopes: net 4.00 ms (100%).",
        "The costliest lines: model.py:5 3.00 ms (75%), model.py:8 1.00 ms (25%).",
    ];
    let finding = &report["findings"][0];
    assert_eq!((&finding["evidence"], &finding["code"]), (&json!(evidence), &json!("y = layer(x)")));
}

#[test]
fn a_gpu_that_mostly_waits_is_blamed_on_what_the_host_runs() {
    let step = |decoding| {
        report(&[
            node("decode", "PyFunc").line(2).ran(1, 0, decoding),
            node("m", "MatMul").line(5).launched(1, decoding - 1, 2000),
        ])
    };
    assert_eq!(findings(&step(8000)), json!([["utilization", 0.8, 2], ["expensive-op", 0.2, 5]]));
    assert_eq!(step(8000)["findings"][0]["evidence"], json!(["The utilization of GPU 0 is 20%, which is low."]));
    assert_eq!(findings(&step(500)), json!([["expensive-op", 0.8, 5]]));
}

#[test]
fn batch_normalization_is_to_be_fused_unless_some_is() {
    let nodes = |time| {
        vec![node("net/BatchNorm/mul", "Mul").line(7).ran(1, 0, time), node("m", "MatMul").ran(1, time, 10_000 - time)]
    };
    assert_eq!(findings(&report(&nodes(3000))), json!([["expensive-op", 0.7, null], ["batch-norm", 0.3, 7]]));
    let fused = [nodes(3000), vec![node("other", "FusedBatchNormV3")]].concat();
    assert!(!report(&fused).to_string().contains("not fused"));

    let cheap = report(&nodes(100));
    assert_eq!(findings(&cheap), json!([["expensive-op", 0.99, null]]));
    assert!(cheap["notes"].to_string().contains("under 5% of the time goes to batch normalization"));
}

#[test]
fn channels_last_counts_on_a_gpu_only_and_no_moment_counts_twice() {
    let convolution = |format| node("c", "Conv2D").line(4).attribute("data_format", format);
    let with = |it: Node| findings(&report(&[it, node("m", "MatMul").line(5).launched(1, 5999, 4000)]));
    let on_gpu = with(convolution("NHWC").launched(1, 0, 5999));
    assert_eq!(on_gpu, json!([["data-format", 0.5999, 4], ["expensive-op", 0.4, 5]]));
    assert_eq!(with(convolution("NCHW").launched(1, 0, 5999)), json!([["expensive-op", 0.5999, 4]]));
    assert!(!report(&[convolution("NHWC").ran(1, 0, 5000)]).to_string().contains("NCHW"));
}

#[test]
fn waiting_for_the_iterator_is_input() {
    let nodes =
        [node("next", "IteratorGetNext").line(1).ran(1, 0, 6000), node("m", "MatMul").line(5).ran(1, 6000, 4000)];
    assert_eq!(findings(&report(&nodes)), json!([["input", 0.6, 1], ["expensive-op", 0.4, 5]]));
}
