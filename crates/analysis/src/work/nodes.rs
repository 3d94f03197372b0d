//! The cost of ops that are nodes of a graph, which states their flops.

use steplens_model::graph::Node;
use steplens_model::{LabelId, Trace};

use super::op_names;
use crate::cost::Cost;
use crate::tfprof::Steps;
use crate::view::View;

fn node_of(trace: &Trace, label: LabelId) -> Option<&Node> {
    let (nodes, name) = (&trace.graph.as_ref()?.nodes, op_names::split(trace.catalog.name(label)).0);
    nodes.binary_search_by(|node| node.name.as_str().cmp(name)).ok().map(|position| &nodes[position])
}

/// Of one execution. A node with 0 flops is mostly of a type for which TensorFlow has no formula.
pub fn cost(trace: &Trace, label: LabelId) -> Option<Cost> {
    let node = node_of(trace, label).filter(|node| node.flops > 0)?;
    Some(Cost { flops: Some(node.flops), is_matrix: node.is_product(), ..Cost::default() })
}

/// Tells how often a label's node ran in the selected steps, which its kernels do not: it may launch several.
pub fn executions<'a>(view: &View<'a>) -> impl Fn(LabelId) -> u64 + use<'a> {
    let (trace, steps) = (view.trace, view.trace.graph.as_ref().map(|graph| Steps::selected(view, graph)));
    move |label| {
        let usage = node_of(trace, label).into_iter().flat_map(|node| &node.usage);
        let selected = usage.filter(|usage| steps.as_ref().is_some_and(|steps| steps.contains(usage.step)));
        selected.fold(0, |sum, usage| sum.saturating_add(usage.runs))
    }
}
