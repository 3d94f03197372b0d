//! The cost of PyTorch's ops, from the shapes of their inputs.

mod inputs;
mod matrix;

pub use self::inputs::Inputs;
use self::inputs::Tensor;
use super::Cost;

/// How the cost of a family of ops is found. Only ops that do the work themselves have one: `linear` leaves it to
/// `addmm`, after whatever casts it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    /// With the positions of the two factors.
    Product(usize, usize),
    Convolution,
    ConvolutionBackward,
    /// With the position of the flag for a causal mask.
    Attention(usize),
    AttentionBackward(usize),
    /// With the flops for each element of the output.
    Elementwise(u64),
    /// With the flops for each element of the input.
    Reduction(u64),
    Copy,
    Fill,
}

const ONE_FLOP: &str = "abs add clamp clamp_max clamp_min cos div eq erf exp ge gt le log log2 logical_and logical_not \
    logical_or lt masked_fill maximum minimum mul ne neg pow reciprocal relu rsqrt rsub sgn sign sin sqrt sub tanh \
    threshold threshold_backward where";

impl Formula {
    pub fn of(op: &str) -> Option<Self> {
        let op = op.strip_prefix("aten::")?;
        let op = op.strip_suffix('_').unwrap_or(op);
        Some(match op {
            "mm" | "bmm" | "mv" | "dot" | "_scaled_mm" | "_scaled_mm_v2" | "_int_mm" => Self::Product(0, 1),
            "addmm" | "baddbmm" | "addmv" | "_addmm_activation" => Self::Product(1, 2),
            "convolution" => Self::Convolution,
            "convolution_backward" => Self::ConvolutionBackward,
            "_scaled_dot_product_flash_attention" | "_scaled_dot_product_flash_attention_for_cpu" => Self::Attention(4),
            "_scaled_dot_product_efficient_attention" | "_scaled_dot_product_cudnn_attention" => Self::Attention(6),
            "_scaled_dot_product_flash_attention_for_cpu_backward" => Self::AttentionBackward(7),
            "_scaled_dot_product_flash_attention_backward" | "_scaled_dot_product_efficient_attention_backward" => {
                Self::AttentionBackward(11)
            }
            "_scaled_dot_product_cudnn_attention_backward" => Self::AttentionBackward(14),
            "leaky_relu" | "hardtanh" | "native_dropout" | "native_dropout_backward" => Self::Elementwise(2),
            "addcmul" | "addcdiv" | "lerp" | "sigmoid" | "sigmoid_backward" | "tanh_backward" => Self::Elementwise(3),
            "silu" | "_softmax_backward_data" | "_log_softmax_backward_data" | "_fused_rms_norm" => {
                Self::Elementwise(4)
            }
            "gelu" | "_softmax" | "_log_softmax" => Self::Elementwise(5),
            "native_layer_norm" | "native_group_norm" | "native_batch_norm" | "cudnn_batch_norm"
            | "miopen_batch_norm" => Self::Elementwise(7),
            "gelu_backward" | "silu_backward" => Self::Elementwise(8),
            "native_layer_norm_backward"
            | "native_group_norm_backward"
            | "native_batch_norm_backward"
            | "cudnn_batch_norm_backward"
            | "miopen_batch_norm_backward" => Self::Elementwise(12),
            "sum" | "mean" | "amax" | "amin" | "all" | "any" | "argmax" => Self::Reduction(1),
            "linalg_vector_norm" | "var" | "std" => Self::Reduction(2),
            "copy" => Self::Copy,
            "fill" => Self::Fill,
            _ if ONE_FLOP.split(' ').any(|name| name == op) => Self::Elementwise(1),
            _ => return None,
        })
    }

    /// Whether the cost depends on arguments other than tensors.
    pub fn needs_values(self) -> bool {
        matches!(self, Self::Convolution | Self::ConvolutionBackward | Self::Attention(_) | Self::AttentionBackward(_))
    }

    pub fn category(self) -> &'static str {
        match self {
            Self::Product(..) => "matmul",
            Self::Convolution | Self::ConvolutionBackward => "convolution",
            Self::Attention(_) | Self::AttentionBackward(_) => "attention",
            Self::Elementwise(_) => "elementwise",
            Self::Reduction(_) => "reduce",
            Self::Copy | Self::Fill => "copy",
        }
    }

    /// Unknown if the inputs were not recorded, or make no sense for the op.
    pub fn cost(self, inputs: &Inputs) -> Cost {
        let cost = match self {
            Self::Product(left, right) => matrix::product(inputs, left, right),
            Self::Convolution => matrix::convolution(inputs),
            Self::ConvolutionBackward => matrix::convolution_backward(inputs),
            Self::Attention(causal) => matrix::attention(inputs, false, causal),
            Self::AttentionBackward(causal) => matrix::attention(inputs, true, causal),
            Self::Elementwise(flops) => elementwise(inputs, flops),
            Self::Reduction(flops) => inputs.tensor(0).and_then(|input| plain(input, flops, input.bytes())),
            Self::Copy => inputs.tensor(0).and_then(|to| plain(to, 0, total_bytes(inputs.tensors().take(2)))),
            Self::Fill => inputs.tensor(0).and_then(|to| plain(to, 0, to.bytes())),
        };
        cost.unwrap_or_default()
    }
}

fn total_bytes<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Option<u64> {
    tensors.into_iter().try_fold(0_u64, |sum, tensor| sum.checked_add(tensor.bytes()?))
}

fn plain(tensor: &Tensor, flops_each: u64, bytes: Option<u64>) -> Option<Cost> {
    let flops = Some(tensor.elements()?.checked_mul(flops_each)?);
    Some(Cost { flops, bytes, precision: tensor.precision, is_matrix: false })
}

/// The output is taken to be what the inputs broadcast to, in the type of the largest.
fn elementwise(inputs: &Inputs, flops_each: u64) -> Option<Cost> {
    let largest = inputs.tensors().max_by_key(|tensor| (tensor.elements(), tensor.element_bytes))?;
    let mut output = largest.clone();
    // The statistics of a normalisation are inputs that do not broadcast, and are smaller in any case.
    for tensor in inputs.tensors().filter(|tensor| tensor.dims.len() <= largest.dims.len() && flops_each < 4) {
        let pairs = output.dims.iter_mut().rev().zip(tensor.dims.iter().rev());
        pairs.filter(|(size, _)| **size == 1).for_each(|(size, &other)| *size = other);
    }
    plain(&output, flops_each, total_bytes(inputs.tensors().chain([&output])))
}
