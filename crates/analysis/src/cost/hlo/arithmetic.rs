//! The operations that each opcode does.

use steplens_model::hlo::{Detail, Node, WindowAxis, is_elementwise};

use super::work::Work;
use super::{Model, product, products, result};

impl Model<'_> {
    /// None for an opcode that is not known, and where shapes and attributes do not fit together.
    pub(super) fn work(&self, node: &Node) -> Option<Work> {
        let operand = |position| self.operand(node, position);
        let apply = |count: u64| self.called_work(node, 0)?.times(count);
        let per_input = |flops: u64| Some(Work::on(operand(0)?, operand(0)?.elements().checked_mul(flops)?));
        let inputs = || {
            let mut arrays = node.operands.iter().flat_map(|&operand| self.module[operand].shape.arrays());
            arrays.try_fold(0_u64, |sum, array| sum.checked_add(array.elements()))
        };
        match (node.opcode.as_str(), &node.detail) {
            ("custom-call", _) => self.library_work(node),
            ("fusion", _)
                if ["__triton", "__cudnn", "__custom_fusion"].iter().any(|kind| node.config.contains(kind)) =>
            {
                apply(1).map(Work::on_gpu)
            }
            ("fusion" | "async-start", _) => apply(1),
            ("dot" | "ragged-dot" | "scaled-dot", Detail::Dot(dot)) => {
                products::dot([operand(0)?, operand(1)?], &dot.shared, node.accuracy)
            }
            ("convolution", Detail::Convolution(geometry)) => {
                products::convolution([operand(0)?, operand(1)?, result(node)?], geometry, node.accuracy)
            }
            ("map", _) => apply(result(node)?.elements()),
            ("reduce", _) => apply(operand(0)?.elements().saturating_sub(result(node)?.elements())),
            ("reduce-window", Detail::Window(window)) => apply(result(node)?.elements().checked_mul(joins(window)?)?),
            ("select-and-scatter", Detail::Window(window)) => {
                apply(joins(window)?)?.plus(self.called_work(node, 1)?)?.times(operand(1)?.elements())
            }
            // The arrays to update come first, then the indices, then the updates.
            ("scatter", _) => apply(operand(node.operands.len() / 2 + 1)?.elements()),
            ("all-reduce" | "all-reduce-start", _) => apply(inputs()?),
            ("reduce-scatter", _) => {
                apply(node.shape.arrays().fold(inputs()?, |rest, kept| rest.saturating_sub(kept.elements())))
            }
            ("sort", &Detail::Sort(axis)) => per_input(log2(*operand(0)?.dimensions.get(axis)?)),
            ("topk", _) => per_input(1),
            ("fft", Detail::Fft(lengths)) => {
                // The customary 5 N log2 N, and half of it where one side is real.
                let real = [operand(0)?, result(node)?].into_iter().find(|array| !array.element.name.starts_with('c'));
                let signal = real.unwrap_or(result(node)?);
                let flops = product([5, signal.elements(), lengths.iter().map(|&length| log2(length)).sum()])?;
                Some(Work::on(signal, if real.is_some() { flops / 2 } else { flops }))
            }
            ("cholesky", _) => {
                let matrix = operand(0)?;
                Some(Work::on(matrix, matrix.elements().checked_mul(*matrix.dimensions.last()?)? / 3))
            }
            ("triangular-solve", _) => products::triangular_solve(operand(0)?, operand(1)?),
            // Shift, scale, multiply and add; three more for the mean and the variance; about twice that backwards.
            ("batch-norm-inference", _) => per_input(4),
            ("batch-norm-training", _) => per_input(7),
            ("batch-norm-grad", _) => per_input(12),
            ("rng" | "rng-bit-generator", _) => node.shape.arrays().last().map(|out| Work::on(out, out.elements())),
            (opcode, _) if only_moves(opcode) => Some(Work::NONE),
            // The last operand, since the first of a `select` and the result of a `compare` are flags.
            (opcode, _) if is_elementwise(opcode) => {
                Some(Work::on(operand(node.operands.len().checked_sub(1)?)?, result(node)?.elements()))
            }
            _ => None,
        }
    }
}

/// How often an operator is applied to reduce one window.
fn joins(window: &[WindowAxis]) -> Option<u64> {
    Some(product(window.iter().map(|axis| axis.size))?.saturating_sub(1))
}

/// Rounded up.
fn log2(number: u64) -> u64 {
    (u64::BITS - number.saturating_sub(1).leading_zeros()).into()
}

#[rustfmt::skip]
fn only_moves(opcode: &str) -> bool {
    super::traffic::is_free(opcode) || matches!(opcode.strip_suffix("-start").unwrap_or(opcode),
        "all-gather" | "all-to-all" | "bitcast-convert" | "broadcast" | "collective-broadcast" | "collective-permute"
        | "concatenate" | "copy" | "dynamic-reshape" | "dynamic-slice" | "dynamic-update-slice" | "gather" | "infeed"
        | "iota" | "outfeed" | "pad" | "partition-id" | "ragged-all-to-all" | "recv" | "replica-id" | "reshape"
        | "reverse" | "rng-get-and-update-state" | "send" | "set-dimension-size" | "slice" | "transpose")
}
