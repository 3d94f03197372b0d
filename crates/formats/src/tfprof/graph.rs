//! Resolves the ids of a context, which mean nothing outside it, into the model's graph.

use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::Diagnostics;
use steplens_model::graph::{Frame, Graph, Input, Node};
use steplens_model::words::counted;

use super::messages::{self, Context};
use crate::limits::{MAX_NODE_FRAMES, MAX_TENSOR_RANK};
use crate::text::code_text;
use crate::wire::text;

/// The nodes keep their positions.
pub fn build<'a>(context: &Context<'_>, recorded: &[messages::Node<'a>], diagnostics: &mut Diagnostics) -> Graph {
    let (edges, mut stacks) = (Edges::new(recorded), Stacks::new(context));
    let node = |node: &messages::Node<'a>| {
        let mut types: Vec<_> = node.types.iter().copied().map(text).collect();
        types.sort_unstable();
        types.dedup();
        Node {
            name: text(node.name),
            op: text(node.op),
            types,
            device: (!node.device.is_empty()).then(|| text(node.device)),
            inputs: edges.of(node),
            shape: node.shape.clone(),
            flops: node.flops,
            is_channels_last: node.data_format == b"NHWC",
            stack: stacks.intern(node.stack),
            is_gradient: false,
            forward: None,
            usage: node.steps.iter().map(|step| step.usage).collect(),
        }
    };
    let mut nodes: Vec<Node> = recorded.iter().map(node).collect();
    move_gradients(&mut nodes);

    let lost = recorded.iter().zip(&nodes).map(|(it, node)| (it.inputs.len() - node.inputs.len()) as u64).sum();
    if lost > 0 && diagnostics.warnings.is_empty() {
        diagnostics.dropped += lost;
        diagnostics.warnings.push(format!("{} from nodes that the file lacks; left out", counted(lost, "input")));
    }
    // The list of steps follows the nodes, so a file that is cut short has lost it.
    let ran = nodes.iter().flat_map(|node| &node.usage).map(|usage| usage.step);
    let mut steps: Vec<i64> = context.steps.iter().copied().chain(ran).collect();
    steps.sort_unstable();
    steps.dedup();
    Graph { nodes, frames: stacks.frames, steps, timed_steps: Vec::new() }
}

/// Every gradient is made by the one line that asks for all of them, so its forward node's stack says more.
fn move_gradients(nodes: &mut [Node]) {
    for position in 0..nodes.len() {
        let Some(forward) = forward_name(&nodes[position].name) else { continue };
        let found = nodes.binary_search_by(|node| node.name.as_str().cmp(forward)).ok();
        nodes[position].forward = found.map(|forward| forward as u32);
        let found = found.filter(|_| !nodes[position].stack.is_empty());
        nodes[position].stack = found.map(|forward| Arc::clone(&nodes[forward].stack)).unwrap_or_default();
        nodes[position].is_gradient = true;
    }
}

/// `net/MatMul` of `gradients/net/MatMul_grad/Reshape`.
fn forward_name(name: &str) -> Option<&str> {
    const SCOPE: &str = "gradients/";
    let (start, end) = (name.find(SCOPE)? + SCOPE.len(), name.find("_grad/")?);
    Some(name.get(start..end).unwrap_or_default())
}

struct Edges {
    positions: HashMap<i64, u32>,
    /// By the id of a node and the number of an output.
    shapes: HashMap<(i64, i64), Arc<[i64]>>,
}

impl Edges {
    fn new(nodes: &[messages::Node<'_>]) -> Self {
        let shapes = nodes.iter().flat_map(|node| {
            let plausible = node.output_shapes.iter().filter(|(_, shape)| shape.len() <= MAX_TENSOR_RANK);
            plausible.map(|(output, shape)| ((node.id, *output), shape[..].into()))
        });
        Self { positions: nodes.iter().map(|node| node.id).zip(0..).collect(), shapes: shapes.collect() }
    }

    fn of(&self, node: &messages::Node<'_>) -> Vec<Input> {
        let input = |&(slot, id): &(i64, i64)| {
            let taken = node.taken_outputs.binary_search_by_key(&id, |&(id, _)| id).ok();
            let shape = taken.and_then(|taken| self.shapes.get(&node.taken_outputs[taken]));
            Some(Input { slot, node: *self.positions.get(&id)?, shape: shape.cloned().unwrap_or_default() })
        };
        node.inputs.iter().filter_map(input).collect()
    }
}

/// Decodes each distinct stack and frame once.
struct Stacks<'a> {
    texts: HashMap<i64, Arc<str>>,
    frames: Vec<Frame>,
    known_frames: HashMap<&'a [u8], Option<u32>>,
    known: HashMap<&'a [u8], Arc<[u32]>>,
}

impl<'a> Stacks<'a> {
    fn new(context: &Context<'_>) -> Self {
        let texts = context.texts.iter().map(|&(id, bytes)| (id, code_text(bytes).into())).collect();
        Self { texts, frames: Vec::new(), known_frames: HashMap::default(), known: HashMap::default() }
    }

    fn intern(&mut self, stack: &'a [u8]) -> Arc<[u32]> {
        let Self { texts, frames, known_frames, known } = self;
        let position = |bytes: &'a [u8]| {
            *known_frames.entry(bytes).or_insert_with(|| {
                let recorded = messages::frame(bytes);
                let is_inline = recorded.inline.iter().any(|text| !text.is_empty());
                let [file, function, text] = std::array::from_fn(|part| match is_inline {
                    true => Some(code_text(recorded.inline[part]).into()),
                    false => texts.get(&recorded.ids[part]).cloned(),
                });
                // Recent versions of TensorFlow write this word for every line.
                let text = text.filter(|text| &**text != "none").unwrap_or_default();
                let function = function.unwrap_or_default();
                frames.push(Frame { file: file?, line: recorded.line, function, text });
                Some(frames.len() as u32 - 1)
            })
        };
        let decoded = || messages::frames(stack).take(MAX_NODE_FRAMES).filter_map(position).collect();
        Arc::clone(known.entry(stack).or_insert_with(decoded))
    }
}
