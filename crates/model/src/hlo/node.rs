//! An instruction as a node of its module's graph.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::{ComputationId, NodeId, Shape};
use crate::Instruction;

/// One instruction, with all that is known of it.
#[derive(Clone, Debug)]
pub struct Node {
    /// Unique within the module.
    pub name: String,
    /// As HLO text spells it, such as `dynamic-slice`.
    pub opcode: String,
    /// Its category and where it came from.
    pub info: Instruction,
    /// Its result.
    pub shape: Shape,
    /// The computation that it is part of.
    pub computation: ComputationId,
    /// Its inputs, which are in the same computation.
    pub operands: Vec<NodeId>,
    /// Instructions that must run before it, though it takes nothing from them.
    pub after: Vec<NodeId>,
    /// The computations that it runs. Those of a `while` are its body and then its condition.
    pub called: Vec<ComputationId>,
    /// The attributes that analyses act on.
    pub detail: Detail,
    /// How exactly it multiplies.
    pub accuracy: Accuracy,
    /// The function that a custom call runs; otherwise empty.
    pub target: String,
    /// The backend's settings, normally JSON; or empty.
    pub config: String,
    /// All other attributes as HLO text, each after a comma.
    pub attributes: String,
}

/// What an opcode needs besides its operands. Numbers of dimensions are as recorded, and may be out of range.
#[derive(Clone, Debug, Default)]
pub enum Detail {
    /// Nothing that an analysis needs.
    #[default]
    None,
    /// The number of a parameter.
    Parameter(usize),
    /// The value of a constant as HLO text, or `{...}` for a large one.
    Literal(String),
    /// Of any kind of dot.
    Dot(Box<Dot>),
    /// Of a convolution, or of a library call that does one.
    Convolution(Box<Convolution>),
    /// Of a `reduce-window` or a `select-and-scatter`.
    Window(Vec<WindowAxis>),
    /// The dimension that is sorted.
    Sort(usize),
    /// The lengths of a Fourier transform.
    Fft(Vec<u64>),
}

/// The dimensions of a dot's right operand that do not multiply its work.
#[derive(Clone, Debug, Default)]
pub struct Dot {
    /// Those that are contracted or batched, and so are dimensions of the left operand too; and the groups of a
    /// ragged dot, of which each row meets only one.
    pub shared: Vec<usize>,
}

/// The geometry of a convolution. A library call that computes a gradient gives that of the forward pass.
#[derive(Clone, Debug, Default)]
pub struct Convolution {
    /// One for each spatial dimension.
    pub window: Vec<WindowAxis>,
    /// The spatial dimensions of the input.
    pub input_spatial: Vec<usize>,
    /// The spatial dimensions of the output.
    pub output_spatial: Vec<usize>,
    /// The batch dimension of the output.
    pub output_batch: usize,
}

/// How a window moves along one dimension.
#[derive(Clone, Copy, Debug, Default)]
pub struct WindowAxis {
    /// How many elements it has.
    pub size: u64,
    /// The distance between its positions.
    pub stride: u64,
    /// The padding before the input. Negative padding cuts the input.
    pub padding: i64,
    /// The distance between its elements.
    pub dilation: u64,
    /// The distance between the input's elements.
    pub input_dilation: u64,
}

/// What a program asks of a product's arithmetic.
#[derive(Clone, Copy, Debug, Default)]
pub struct Accuracy {
    /// Whether 32-bit operands must not be rounded to a faster format.
    pub is_highest: bool,
    /// A named algorithm, such as `dot_bf16_bf16_f32`.
    pub algorithm: Option<&'static str>,
}

const ELEMENTWISE: &str = "abs acos acosh add and asin asinh atan2 atanh bitcast-convert cbrt ceil clamp compare \
    complex convert cosh cosine count-leading-zeros divide erf exponential exponential-minus-one floor imag is-finite \
    log log-plus-one logistic maximum minimum mulhi multiply negate not or popcnt power real reduce-precision \
    remainder round-nearest-afz round-nearest-even rsqrt select shift-left shift-right-arithmetic \
    shift-right-logical sign sine sinh sqrt stochastic-convert subtract tan tanh xor";

/// Whether `opcode` computes each element of its result from the same element of its operands.
pub fn is_elementwise(opcode: &str) -> bool {
    static OPCODES: LazyLock<HashSet<&str>> = LazyLock::new(|| ELEMENTWISE.split(' ').collect());
    OPCODES.contains(opcode)
}
