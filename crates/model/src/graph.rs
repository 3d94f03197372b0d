//! A dataflow graph, with the code that made each node and what the node took in each recorded step.
//!
//! The spans of a trace with a graph are the executions of its nodes, and
//! [`Span::source`](crate::Span::source) is the node's position. Only the recorded steps are known: nothing says what
//! happened between them.

use std::sync::Arc;

/// The graph of one process.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// In name order; no two have one name.
    pub nodes: Vec<Node>,
    /// The frames of all stacks, each once.
    pub frames: Vec<Frame>,
    /// The producer's numbers for the recorded steps, in order.
    pub steps: Vec<i64>,
    /// The number of each of [`Trace::steps`](crate::Trace::steps). A step in which nothing ran is not among those.
    pub timed_steps: Vec<i64>,
}

/// An op of the graph.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// With its name scopes, such as `net/dense/MatMul`.
    pub name: String,
    /// Its type, such as `MatMul`.
    pub op: String,
    /// All that it can be chosen by, in order: its type, its device, and tags such as `_trainable_variables`.
    pub types: Vec<String>,
    /// Where it ran.
    pub device: Option<String>,
    /// In the order of their slots, with those that only order it.
    pub inputs: Vec<Input>,
    /// Of the tensor that it holds, if it holds one. A scalar is `[1]`, and an unknown size is negative.
    pub shape: Vec<i64>,
    /// Floating-point operations in one execution.
    pub flops: u64,
    /// Whether it takes images with the channels innermost.
    pub is_channels_last: bool,
    /// Positions in [`Graph::frames`], outermost first: where it was made or, for a gradient, where its forward node
    /// was. Empty if that is not known.
    pub stack: Arc<[u32]>,
    /// Whether it computes the gradient of another node.
    pub is_gradient: bool,
    /// The position of that node, if the graph has it.
    pub forward: Option<u32>,
    /// For each step in which it ran, in the order of their numbers.
    pub usage: Vec<Usage>,
}

/// An edge into a node.
#[derive(Clone, Debug)]
pub struct Input {
    /// Its place among the node's inputs.
    pub slot: i64,
    /// The position of the node that it comes from.
    pub node: u32,
    /// Of its tensor; empty if the rank is unknown.
    pub shape: Arc<[i64]>,
}

/// A line of Python that was running when a node was made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// Its file's path.
    pub file: Arc<str>,
    /// Its number.
    pub line: u32,
    /// The function that it is in.
    pub function: Arc<str>,
    /// Its text; empty if that was not recorded.
    pub text: Arc<str>,
}

/// What a node took in one step, summed over its executions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The producer's number for the step.
    pub step: i64,
    /// How often it ran.
    pub runs: u64,
    /// Microseconds on the host, which for a node on an accelerator is the time to launch it.
    pub cpu_us: u64,
    /// Microseconds of its kernels.
    pub accelerator_us: u64,
    /// What it asked its allocators for.
    pub requested_bytes: u64,
    /// The most that it held at once.
    pub peak_bytes: u64,
    /// What it still held when it ended.
    pub residual_bytes: u64,
    /// The size of its outputs, whoever allocated them.
    pub output_bytes: u64,
}

impl Graph {
    /// The frames of a node's stack, outermost first.
    pub fn stack<'a>(&'a self, node: &'a Node) -> impl DoubleEndedIterator<Item = &'a Frame> {
        node.stack.iter().map(|&frame| &self.frames[frame as usize])
    }

    /// The text of a line, if a stack has it.
    pub fn text_at(&self, file: &str, line: u32) -> Option<&str> {
        let frame = self.frames.iter().find(|frame| frame.line == line && *frame.file == *file)?;
        Some(frame.text.trim()).filter(|text| !text.is_empty())
    }

    /// Roughly the memory in use.
    pub fn heap_bytes(&self) -> usize {
        let of_node = |node: &Node| 512 + size_of_val(&node.usage[..]) + size_of_val(&node.inputs[..]);
        self.nodes.iter().map(of_node).sum::<usize>() + self.frames.len() * 256
    }
}

impl Node {
    /// The number of values in the tensor that it holds; 0 if a size is unknown.
    pub fn parameters(&self) -> u64 {
        let sizes = self.shape.iter().map(|&size| u64::try_from(size).unwrap_or(0));
        sizes.reduce(u64::saturating_mul).unwrap_or(0)
    }

    /// Whether it is a matrix product or a convolution.
    pub fn is_product(&self) -> bool {
        self.op.contains("MatMul") || (self.op.contains("Conv") && !self.op.contains("Convert"))
    }

    /// The shapes of its inputs, as in `0:32x10, 1:unknown`.
    pub fn input_shapes(&self) -> String {
        let of_input = |input: &Input| match &input.shape[..] {
            [] => format!("{}:unknown", input.slot),
            shape => format!("{}:{}", input.slot, shape_text(shape)),
        };
        self.inputs.iter().map(of_input).collect::<Vec<_>>().join(", ")
    }
}

/// A shape as in `32x10`.
pub fn shape_text(shape: &[i64]) -> String {
    shape.iter().map(i64::to_string).collect::<Vec<_>>().join("x")
}
