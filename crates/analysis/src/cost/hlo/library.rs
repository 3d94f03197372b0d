//! Custom calls into libraries. On AMD's GPUs, XLA calls rocBLAS, hipBLASLt and MIOpen by NVIDIA's names.

use serde_json::Value;
use steplens_model::hlo::{Accuracy, Array, Detail, Node, Shape};

use super::work::Work;
use super::{Model, product, products, result};

impl Model<'_> {
    pub(super) fn library_work(&self, node: &Node) -> Option<Work> {
        let operand = |position| self.operand(node, position);
        let config = || serde_json::from_str::<Value>(&node.config).ok();
        let target = node.target.as_str();
        match target {
            _ if is_marker(target) => Some(Work::NONE),
            "__cublas$triangularSolve" => products::triangular_solve(operand(0)?, operand(1)?),
            _ if target.starts_with("__cublas$") => matmul([operand(0)?, operand(1)?], &config()?),
            _ if target.starts_with("__cudnn$conv") => {
                let Detail::Convolution(geometry) = &node.detail else { return None };
                let (first, second, result) = (operand(0)?, operand(1)?, result(node)?);
                let forward = match target {
                    "__cudnn$convBackwardInput" => [result, second, first],
                    "__cudnn$convBackwardFilter" => [first, result, second],
                    _ => [first, second, result],
                };
                products::convolution(forward, geometry, node.accuracy).map(Work::on_gpu)
            }
            _ if target.starts_with("__cudnn$fmha") => {
                let config = &config()?["cudnn_fmha_backend_config"];
                attention([operand(0)?, operand(2)?], target.contains("Backward"), config)
            }
            "__cudnn$blockScaledDot" | "__op$block_scaled_dot" | "__onednn$matmul" => {
                let is_transposed =
                    config().is_some_and(|config| config["onednn_matmul_config"]["transpose_a"] == true);
                let depth = *operand(0)?.dimensions.iter().nth_back(is_transposed.into())?;
                let count = result(node)?.elements().checked_mul(depth)?;
                Work::multiply_adds(count, [operand(0)?, operand(1)?], node.accuracy)
            }
            "__onednn$convolution" => {
                let axis = number(&config()?["onednn_conv_config"]["output"]["data"]["feature_dim"]).unwrap_or(0);
                let (kernel, output) = (operand(1)?, result(node)?);
                let places = output.elements().checked_div(*output.dimensions.get(axis as usize)?)?;
                Work::multiply_adds(places.checked_mul(kernel.elements())?, [operand(0)?, kernel], node.accuracy)
            }
            _ => {
                let estimate = authors_estimate(node)?;
                let flops =
                    number(&estimate["flops"])?.checked_add(number(&estimate["transcendentals"]).unwrap_or(0))?;
                Some(Work::on(operand(0).or(result(node))?, flops))
            }
        }
    }
}

/// Whether a call only tells the compiler something, and does nothing when it runs.
pub fn is_marker(target: &str) -> bool {
    matches!(target, "AllocateBuffer" | "CreateBuffer" | "NopReturnToken" | "Pin" | "Sharding" | "Unpin")
}

/// The cost that the author of a Pallas kernel for TPUs gave.
fn authors_estimate(node: &Node) -> Option<Value> {
    let config: Value = serde_json::from_str(Some(&node.config).filter(|_| node.target == "tpu_custom_call")?).ok()?;
    config.get("custom_call_config")?.get("cost_estimate").cloned()
}

/// The bytes that such an author gave.
pub fn declared_bytes(node: &Node) -> Option<u64> {
    number(&authors_estimate(node)?["bytes_accessed"])
}

/// The working memory that a library is handed as the last part of its result.
pub fn scratch(node: &Node) -> Option<&Array> {
    let is_library = ["__cublas$", "__cudnn$", "__onednn$", "__cub$"].iter().any(|name| node.target.starts_with(name));
    let Shape::Tuple(parts) = &node.shape else { return None };
    let [_, .., Shape::Array(last)] = &parts[..] else { return None };
    (is_library && matches!(last.element.name, "u8" | "s8") && last.dimensions.len() == 1).then_some(last)
}

/// Protobuf's JSON writes 64-bit integers as strings.
fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

/// An empty list may be left out.
fn numbers(value: &Value) -> Option<Vec<u64>> {
    value.as_array().into_iter().flatten().map(number).collect()
}

fn matmul(operands: [&Array; 2], config: &Value) -> Option<Work> {
    let config = config.get("grouped_gemm_backend_config").unwrap_or(config);
    // Older programs have the settings at the top.
    let gemm = config.get("gemm_backend_config").unwrap_or(config);
    let ragged = &config["ragged_dot_dimension_numbers"];
    let axes = ragged.get("dot_dimension_numbers").or(gemm.get("dot_dimension_numbers"))?;
    let mut shared = Vec::new();
    for list in [&axes["rhs_contracting_dimensions"], &axes["rhs_batch_dimensions"], &ragged["rhs_group_dimensions"]] {
        shared.extend(numbers(list)?.into_iter().map(|axis| axis as usize));
    }
    let precision = &gemm["precision_config"];
    let named = precision["algorithm"].as_str().unwrap_or_default().to_lowercase();
    let accuracy = Accuracy {
        is_highest: precision["operand_precision"].as_array().into_iter().flatten().any(|level| level == "HIGHEST"),
        algorithm: ["dot_bf16", "dot_tf32", "dot_f16", "dot_f32"].into_iter().find(|format| named.contains(format)),
    };
    products::dot(operands, &shared, accuracy).map(Work::on_gpu)
}

/// Forwards, scores are made and applied. Backwards they are made again, and four gradients follow.
fn attention([query, value]: [&Array; 2], is_backward: bool, config: &Value) -> Option<Work> {
    let scores = numbers(&config["intermediate_tensor_shape"]["dimensions"])?;
    let [ref heads @ .., queries, keys] = scores[..] else { return None };
    let pairs = if config["mask_type"].as_str().is_some_and(|mask| mask.ends_with("CAUSAL")) {
        // The nth query sees n keys, until it sees all of them or all that its window has.
        let window = number(&config["sliding_window_length"]).filter(|&length| length > 0);
        let most = keys.min(queries).min(window.unwrap_or(u64::MAX));
        queries.checked_mul(most)? - most * most.saturating_sub(1) / 2
    } else {
        queries.checked_mul(keys)?
    };
    let (query_width, value_width) = (query.dimensions.last()?, value.dimensions.last()?);
    let width = if is_backward { 3 * query_width + 2 * value_width } else { query_width + value_width };
    let count = product(heads.iter().copied().chain([pairs, width]))?;
    Work::multiply_adds(count, [query, value], Accuracy::default()).map(Work::on_gpu)
}
