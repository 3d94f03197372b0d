//! The arguments of a span are the facts of its node.

use std::io;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use steplens_model::graph::{Graph, Node};
use steplens_model::{ArgumentSource, Arguments, Attribute, Datum};

/// The source of a step's marker.
pub const NO_NODE: u64 = u32::MAX as u64;

#[derive(Debug)]
pub struct OfNodes(pub Arc<Graph>);

impl OfNodes {
    fn node(&self, source: u64) -> Option<&Node> {
        self.0.nodes.get(usize::try_from(source).ok()?)
    }
}

impl ArgumentSource for OfNodes {
    fn arguments(&self, source: u64) -> io::Result<Arguments> {
        let Some(node) = self.node(source) else { return Ok(Arguments::new()) };
        let inputs: Json = node.inputs.iter().map(|input| &*self.0.nodes[input.node as usize].name).collect();
        let has_inputs = !node.inputs.is_empty();
        let facts = [
            ("type", Some(json!(node.op))),
            ("device", node.device.as_ref().map(|device| json!(device))),
            ("inputs", has_inputs.then_some(inputs)),
            ("input shapes", has_inputs.then(|| json!(node.input_shapes()))),
            ("flops", (node.flops > 0).then(|| json!(node.flops))),
        ];
        Ok(facts.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect())
    }

    fn attributes(&self, sources: &[u64], wanted: &[Attribute], each: &mut dyn FnMut(&[Datum<'_>])) -> io::Result<()> {
        for &source in sources {
            let value = |attribute: &Attribute| match (attribute, self.node(source)) {
                (Attribute::InputDims, Some(node)) if !node.inputs.is_empty() => {
                    let shapes: Json = node.inputs.iter().map(|input| &input.shape[..]).collect();
                    Datum::Text(shapes.to_string().into())
                }
                _ => Datum::Missing,
            };
            each(&wanted.iter().map(value).collect::<Vec<_>>());
        }
        Ok(())
    }
}
