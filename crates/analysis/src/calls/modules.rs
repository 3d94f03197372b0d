//! The `nn.Module` that each span works for.

use foldhash::HashMap;
use steplens_model::code::module_name;
use steplens_model::{Kind, LabelId};

use super::{Calls, PerSpan};

/// Modules that nest deeper are charged to the one at this depth.
const DEEPEST: usize = 64;

/// Where in the model a span is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct InModule {
    /// A position in [`Modules::nodes`].
    pub node: Option<u32>,
    pub is_backward: bool,
}

pub struct Modules<'a> {
    /// Each module's name and parent. Parents come first.
    pub nodes: Vec<(&'a str, Option<u32>)>,
    pub of_span: PerSpan<InModule>,
}

impl<'a> Modules<'a> {
    pub fn new(calls: &Calls<'a>) -> Self {
        let catalog = &*calls.trace.catalog;
        let name =
            |label: &steplens_model::Label| module_name(&catalog[label.name]).filter(|_| label.kind == Kind::Frame);
        let names: Vec<_> = catalog.labels().iter().map(name).collect();
        let (mut nodes, mut children, mut deepest) =
            (Vec::new(), HashMap::default(), HashMap::<LabelId, u32>::default());
        let next = |above: InModule, _, label: LabelId| {
            let around =
                std::iter::successors(above.node, |&node| nodes.get(node as usize).and_then(|it: &(_, _)| it.1));
            let Some(name) = names[label as usize].filter(|_| around.count() < DEEPEST) else { return above };
            // A module that is run again to save memory keeps the place that it has in the forward pass.
            let known = deepest.get(&label).copied().filter(|_| above.is_backward);
            let node = known.unwrap_or_else(|| {
                *children.entry((above.node, label)).or_insert_with(|| {
                    nodes.push((name, above.node));
                    nodes.len() as u32 - 1
                })
            });
            let place = deepest.entry(label).or_insert(node);
            if nodes[*place as usize].1.is_none() && above.node.is_some() {
                *place = node;
            }
            InModule { node: Some(node), ..above }
        };
        let cross = |forward| InModule { is_backward: true, ..forward };
        let of_span = calls.inherit_through_backward(InModule::default(), next, cross);
        Self { nodes, of_span }
    }

    /// The names of a module and of those around it, outermost first.
    pub fn path(&self, node: Option<u32>) -> Vec<String> {
        let around = std::iter::successors(node, |&node| self.nodes[node as usize].1);
        let mut path: Vec<_> = around.map(|node| self.nodes[node as usize].0.to_owned()).collect();
        path.reverse();
        path
    }
}
