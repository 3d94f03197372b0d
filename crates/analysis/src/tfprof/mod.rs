//! TFProf's four views of a graph, with the rows and the numbers that TensorFlow gives for the same options.

mod amounts;
mod narrow;
mod ops;
mod patterns;
pub mod request;
mod trees;

use std::borrow::Cow;
use std::cmp::Ordering;

use steplens_model::graph::{Frame, Graph, Node};

pub use self::amounts::{Amounts, Measure, Steps};
pub use self::request::Request;

const ROOT: &str = "_TFProfRoot";

/// What the nodes are arranged by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    Scope,
    Op,
    Code,
    Graph,
}

impl Arrangement {
    /// Whether a row is one node, rather than a sum over several.
    pub fn is_of_single_nodes(self) -> bool {
        matches!(self, Self::Scope | Self::Graph)
    }
}

/// A row of a view.
#[derive(Clone, Debug, Default)]
pub struct Row<'a> {
    /// Among the rows that are shown.
    pub depth: usize,
    pub name: Cow<'a, str>,
    pub own: Amounts,
    pub total: Amounts,
    /// Whether it is here for its own type, rather than for a row below it.
    pub is_accounted: bool,
    /// The nodes that `own` is of.
    pub nodes: Vec<&'a Node>,
    pub frame: Option<&'a Frame>,
}

impl<'a> Row<'a> {
    fn named(name: impl Into<Cow<'a, str>>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    fn add(&mut self, node: &'a Node, steps: &Steps) {
        self.own += Amounts::of(node, steps);
        self.nodes.push(node);
    }
}

/// The rows of a view, the root first and each row before those below it.
pub fn rows<'a>(graph: &'a Graph, arrangement: Arrangement, request: &Request, steps: &Steps) -> Vec<Row<'a>> {
    let tree = match arrangement {
        Arrangement::Op => return ops::rows(graph, request, steps),
        Arrangement::Scope => trees::of_scopes(graph, request, steps),
        Arrangement::Code => trees::of_code(graph, request, steps),
        Arrangement::Graph => trees::of_inputs(graph, request, steps),
    };
    narrow::rows(tree, arrangement, request)
}

/// The order of siblings. Rows that are equal by it stay as they were, as in TensorFlow.
fn compare(a: &Row<'_>, b: &Row<'_>, arrangement: Arrangement, request: &Request) -> Ordering {
    match request.order {
        Some(Measure::Nodes) if !arrangement.is_of_single_nodes() => b.own[Measure::Nodes].cmp(&a.own[Measure::Nodes]),
        Some(Measure::Nodes) | None => a.name.cmp(&b.name),
        Some(measure) => b.total[measure].cmp(&a.total[measure]),
    }
}

/// Whether a row passes the minimums and the patterns that show and hide.
fn is_shown(row: &Row<'_>, arrangement: Arrangement, request: &Request) -> bool {
    let is_enough = |&(measure, least): &(Measure, u64)| {
        let amount = match (measure, arrangement) {
            (Measure::Nodes, Arrangement::Code) => return true,
            (Measure::Nodes, Arrangement::Op) => row.own[Measure::Nodes],
            (Measure::Nodes, _) => row.own[Measure::Runs],
            (Measure::Params | Measure::FloatOps, Arrangement::Scope | Arrangement::Graph) => row.own[measure],
            _ => row.total[measure],
        };
        amount >= least.into()
    };
    request.minimums.iter().all(is_enough) && request.show.matches(&row.name) && !request.hide.matches(&row.name)
}
