//! TFProf's profile contexts: TensorFlow's graph, with what each node took in a few steps.

mod arguments;
mod draw;
mod graph;
mod memory;
mod messages;
mod steps;

use std::sync::Arc;

use rayon::prelude::*;
use steplens_model::words::counted;
use steplens_model::{Diagnostics, Framework, Trace};

use self::messages::{Context, Node};
pub use self::steps::step_digests;
use crate::Cause;
use crate::read::Decoded;
use crate::wire::{self, Value};

/// A context has no mark of its own. It begins with an entry of its map of nodes, which may be longer than `head`.
pub fn recognises(mut head: &[u8]) -> bool {
    let Ok((1, Value::Payload(_))) = wire::header(&mut head) else { return false };
    let mut value = wire::header(&mut head);
    if let Ok((1, Value::Number(_))) = value {
        value = wire::header(&mut head);
    }
    let Ok((2, Value::Payload(length))) = value else { return false };
    let node = usize::try_from(length).ok().and_then(|length| head.get(..length));
    let is_name = |text: &[u8]| !text.is_empty() && str::from_utf8(text).is_ok_and(|it| !it.contains(char::is_control));
    let (mut has_name, mut has_op, mut has_input) = (false, false, false);
    for field in wire::fields(node.unwrap_or(head)) {
        match field {
            (1, Value::Payload(name)) if is_name(name) => has_name = true,
            (5 | 9, Value::Payload(op)) if is_name(op) => has_op = true,
            (2, Value::Payload(_)) => has_input = true,
            (3..=7 | 10..=12 | 14..=16, Value::Payload(_)) | (4 | 8 | 13, Value::Number(_)) => {}
            _ => return false,
        }
    }
    // The inputs come before the op, and a node that groups a whole model's updates has thousands.
    has_name && (has_op || (has_input && node.is_none()))
}

pub fn read(bytes: Vec<u8>) -> Result<Decoded, Cause> {
    let (context, mut diagnostics) = (messages::context(&bytes), Diagnostics::default());
    let nodes = sound_nodes(&context, &mut diagnostics);
    if nodes.is_empty() {
        return Err(Cause::Unusable("the profile context is cut short or damaged before its first node".to_owned()));
    }
    let mut graph = graph::build(&context, &nodes, &mut diagnostics);
    let mut trace = Trace::default();
    let drawn = draw::draw(&graph, &nodes, &mut trace, &mut diagnostics);
    graph.timed_steps = drawn.steps.iter().map(|&(number, _)| number).collect();
    memory::add(&graph, &nodes, &drawn, &mut trace);

    if context.lacks_kernels {
        let lost = "ops ran on a GPU, but TensorFlow did not time their kernels, as happens when it cannot load CUPTI";
        diagnostics.warnings.push(lost.to_owned());
    }
    if graph.steps.is_empty() {
        diagnostics.notes.push("the context has a graph but no steps, so only parameters and flops".to_owned());
    }
    let graph = Arc::new(graph);
    trace.arguments = Some(Arc::new(arguments::OfNodes(Arc::clone(&graph))));
    trace.graph = Some(graph);
    let executions = nodes.iter().flat_map(|node| &node.steps).map(|step| step.executions.len());
    Ok(Decoded {
        traces: vec![trace],
        framework: Some(Framework::TensorFlow),
        records: (nodes.len() + executions.sum::<usize>()) as u64,
        diagnostics,
        ..Decoded::default()
    })
}

/// The nodes that can be read, in name order.
fn sound_nodes<'a>(context: &Context<'a>, diagnostics: &mut Diagnostics) -> Vec<Node<'a>> {
    let decoded = context.nodes.par_iter().filter_map(|bytes| messages::node(bytes).ok());
    let mut nodes: Vec<_> = decoded.filter(|node| !node.name.is_empty() && str::from_utf8(node.name).is_ok()).collect();
    nodes.par_sort_by_key(|node| node.name);
    nodes.dedup_by_key(|node| node.name);

    let lost = (context.nodes.len() - nodes.len()) as u64;
    let negatives: u64 = nodes.iter().map(|node| node.negatives).sum();
    diagnostics.dropped += lost;
    diagnostics.repaired += negatives + u64::from(context.is_cut);
    if context.is_cut {
        diagnostics.warnings.push("the file is cut short or damaged; the nodes before that are kept".to_owned());
    }
    if lost > 0 {
        diagnostics.warnings.push(format!("{} malformed or with another's name; left out", counted(lost, "node")));
    }
    if negatives > 0 {
        diagnostics.warnings.push(format!("{} below zero; taken as 0", counted(negatives, "amount")));
    }
    nodes
}
