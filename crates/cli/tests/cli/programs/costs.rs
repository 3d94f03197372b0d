use serde_json::{Value, json};

use super::build::*;
use crate::support::space::{Message, message};

/// The flops and the bytes of the last of `ops`, whose operands are the parameters `a`, `b`, ... with `shapes`.
fn cost(shapes: &[Message], last: Op, others: &[(&str, Vec<Op>)]) -> Value {
    let parameters = shapes.iter().zip(["a", "b", "c", "d"]).zip(0..);
    let ops = parameters.map(|((shape, name), number)| parameter(name, number, shape.clone())).chain([last]);
    let computations = [others, &[("main", ops.collect())]].concat();
    job(&[program("f", &computations)], []).show("graph --set radius=0", "flops bytes")[0].clone()
}

/// With a megabyte of scratch.
fn library(target: &str, operands: &str, result: Message, config: Value) -> Op {
    op(&format!("call custom-call {operands}"), tuple(&[result, array(U8, &[1 << 20])]))
        .with(|it| it.bytes(28, target).bytes(43, config.to_string()))
}

fn adder() -> (&'static str, Vec<Op>) {
    let scalar = || floats(&[]);
    ("adder", vec![parameter("x", 0, scalar()), parameter("y", 1, scalar()), op("sum add x y", scalar())])
}

#[test]
fn a_library_matmul_is_costed_from_its_settings_without_its_scratch() {
    let axes = json!({"rhs_contracting_dimensions": ["2"], "rhs_batch_dimensions": ["0"]});
    let config = json!({"gemm_backend_config": {"dot_dimension_numbers": axes}});
    for (target, element, width) in [("__cublas$gemm", BF16, 2), ("__cublas$lt$matmul$f8", F8, 1)] {
        let call = library(target, "a b", array(BF16, &[3, 10, 20]), config.clone());
        let shapes = [array(element, &[3, 10, 7]), array(element, &[3, 20, 7])];
        assert_eq!(cost(&shapes, call, &[]), json!([2 * 3 * 10 * 20 * 7, (210 + 420) * width + 600 * 2]));
    }
}

#[test]
fn settings_may_be_among_the_payloads_of_the_module() {
    let call = op("call custom-call a a", floats(&[4, 4]))
        .with(|it| it.bytes(28, "__cublas$gemm").bytes(99, message().number(2, 1)));
    let module = module("f", &[("main", vec![parameter("a", 0, floats(&[4, 4])), call])])
        .bytes(22, "{}")
        .bytes(22, r#"{"dot_dimension_numbers":{"rhs_contracting_dimensions":[0]}}"#);
    assert_eq!(job(&[message().bytes(1, module)], []).show("graph --set radius=0", "flops bytes"), json!([[128, 128]]));
}

#[test]
fn both_gradients_of_a_convolution_cost_what_it_does() {
    let [input, kernel, output] = [floats(&[2, 3, 10]), floats(&[5, 3, 3]), floats(&[2, 5, 10])];
    let window = message().bytes(1, message().number(1, 3).number(2, 1).number(3, 1).number(4, 1));
    let axes = message().number(3, 1).number(6, 2).number(8, 1).number(10, 1).number(11, 2).number(12, 2);
    for (pass, [a, b, result]) in [
        ("Forward", [&input, &kernel, &output]),
        ("BackwardInput", [&output, &kernel, &input]),
        ("BackwardFilter", [&input, &output, &kernel]),
    ] {
        let call = library(&format!("__cudnn$conv{pass}"), "a b", result.clone(), json!({}))
            .with(|it| it.bytes(15, &window).bytes(16, &axes));
        // Of 10 places with 3 weights, two products fall on padding.
        assert_eq!(
            cost(&[a.clone(), b.clone()], call, &[]),
            json!([2 * 2 * 5 * 3 * 28, 4 * (60 + 45 + 100)]),
            "{pass}"
        );
    }
}

#[test]
fn attention_counts_the_pairs_that_its_mask_leaves() {
    let heads = array(BF16, &[2, 16, 4, 8]);
    for (target, mask, window, pairs, products) in [
        ("__cudnn$fmhaSoftmax", "NO_MASK", 0, 256, 2),
        ("__cudnn$fmhaSoftmaxBackward", "NO_MASK", 0, 256, 5),
        ("__cudnn$fmhaSoftmax", "CAUSAL", 0, 136, 2),
        ("__cudnn$fmhaSoftmax", "CAUSAL", 2, 31, 2),
    ] {
        let scores = json!({"dimensions": ["2", "4", "16", "16"]});
        let config = json!({"intermediate_tensor_shape": scores, "mask_type": mask, "sliding_window_length": window});
        let call = library(target, "a b c", heads.clone(), json!({"cudnn_fmha_backend_config": config}));
        assert_eq!(cost(&vec![heads.clone(); 3], call, &[]), json!([2 * 8 * pairs * 8 * products, 4 * 2048]));
    }
}

#[test]
fn other_calls_are_costed_where_something_tells() {
    let shapes = [floats(&[6, 4]), floats(&[6, 5])];
    let flops = |target, config| cost(&shapes, library(target, "a b", floats(&[4, 5]), config), &[])[0].clone();
    assert_eq!(flops("__onednn$matmul", json!({"onednn_matmul_config": {"transpose_a": true}})), 240);
    assert_eq!(flops("tpu_custom_call", json!({"custom_call_config": {"cost_estimate": {"flops": 77}}})), 77);
    let features = json!({"onednn_conv_config": {"output": {"data": {"feature_dim": "1"}}}});
    assert_eq!(flops("__onednn$convolution", features), 2 * 4 * 30);
    assert_eq!(flops("my_kernel", json!({})), Value::Null);
    assert_eq!(flops("__cublas$gemm", json!("no settings")), Value::Null);
}

#[test]
fn each_row_of_a_ragged_dot_meets_one_group() {
    let axes = numbers(message().bytes(1, message().number(1, 1).number(2, 1)), 3, &[0]);
    let dot = op("dot ragged-dot a b c", floats(&[10, 5])).with(|it| it.bytes(90, axes));
    assert_eq!(cost(&[floats(&[10, 4]), floats(&[3, 4, 5]), array(S32, &[3])], dot, &[])[0], 2 * 10 * 4 * 5);
}

#[test]
fn the_scales_of_a_dot_add_bytes_and_no_flops() {
    let shapes = [array(F8, &[4, 32]), array(F8, &[5, 32]), array(F8, &[4, 1]), array(F8, &[5, 1])];
    let dot =
        op("dot scaled-dot a b c d", floats(&[4, 5])).with(|it| it.bytes(30, message().number(1, 1).number(2, 1)));
    let call = library("__cudnn$blockScaledDot", "a b c d", floats(&[4, 5]), json!({}));
    for product in [dot, call] {
        assert_eq!(cost(&shapes, product, &[]), json!([2 * 4 * 5 * 32, 9 * 33 + 80]));
    }
}

#[test]
fn a_fusion_moves_only_the_slices_that_it_reads_and_updates() {
    let shapes = [floats(&[1000, 8]), floats(&[500, 8]), array(S32, &[])];
    let mut inside: Vec<_> = (0..3).map(|at| parameter(&format!("p{at}"), at, shapes[at as usize].clone())).collect();
    inside.extend([
        op("flat bitcast p1", floats(&[4000])),
        op("part dynamic-slice flat p2", floats(&[8])),
        op("row multiply part part", floats(&[8])),
        op("update dynamic-update-slice p0 row p2 p2", floats(&[1000, 8])),
    ]);
    let fusion = op("fusion fusion a b c", floats(&[1000, 8])).fuses("fused");
    assert_eq!(cost(&shapes, fusion, &[("fused", inside)]), json!([8, 32 + 4 + 32]));
}

#[test]
fn operators_are_counted_as_often_as_they_are_applied() {
    let of = |line: &str, shapes: &[Message], result, window: Message| {
        cost(shapes, op(line, result).calls("adder adder").with(|it| it.bytes(15, window)), &[adder()])
    };
    let (large, small) = (floats(&[100, 8]), floats(&[5, 8]));
    let scattered = [large.clone(), array(S32, &[5]), small.clone()];
    assert_eq!(of("it scatter a b c", &scattered, large.clone(), message()), json!([40, 3 * 160 + 20]));
    assert_eq!(of("it all-reduce-start a", &scattered, large.clone(), message()), json!([800, 6400]));
    assert_eq!(of("it all-reduce-done a", &scattered, large.clone(), message()), json!([0, 0]));
    assert_eq!(of("it reduce-scatter a", &scattered, floats(&[25, 8]), message()), json!([600, 4000]));
    let window = message().bytes(1, message().number(1, 20)).bytes(1, message().number(1, 1));
    assert_eq!(of("it select-and-scatter a b", &[large.clone(), small], large.clone(), window)[0], 40 * (19 + 1));
    assert_eq!(of("it while a", &scattered, large, message()), json!([null, null]));
}

#[test]
fn a_count_that_overflows_is_unknown() {
    let huge = floats(&[1 << 28, 1 << 28]);
    let dot = op("dot dot a a", huge.clone()).with(|it| it.bytes(30, message().number(1, 1).number(2, 1)));
    assert_eq!(cost(&[huge], dot, &[])[0], Value::Null);
}
