//! The three views that are trees, before they are narrowed.

use std::borrow::Cow;

use foldhash::HashMap;
use steplens_model::code::file_name;
use steplens_model::graph::{Frame, Graph};

use super::{ROOT, Request, Row, Steps};

/// Each row repeats the scopes above it, so a name is cut at no more slashes than this.
const DEEPEST_SCOPE: usize = 256;

/// The type that TensorFlow gives a scope that is no node.
const SCOPE_TYPE: &str = "_kTFScopeParent";

/// Rows, each with the position of its parent, which comes before it. The first is the root.
pub struct Tree<'a> {
    pub rows: Vec<Row<'a>>,
    pub parents: Vec<usize>,
}

impl<'a> Tree<'a> {
    fn new() -> Self {
        Self { rows: vec![Row::named(ROOT)], parents: vec![0] }
    }

    fn push(&mut self, parent: usize, row: Row<'a>) -> usize {
        self.rows.push(row);
        self.parents.push(parent);
        self.rows.len() - 1
    }
}

pub fn of_scopes<'a>(graph: &'a Graph, request: &Request, steps: &Steps) -> Tree<'a> {
    let mut names: Vec<(&str, Option<usize>)> = Vec::new();
    let cuts = |name: &'a str| name.match_indices('/').take(DEEPEST_SCOPE).map(move |(slash, _)| &name[..slash]);
    let mut previous = "";
    for (position, node) in graph.nodes.iter().enumerate() {
        // Nodes are in name order, so most of a node's scopes are those of the one before.
        let shared = previous.bytes().zip(node.name.bytes()).take_while(|(a, b)| a == b).count();
        names.extend(cuts(&node.name).filter(|scope| scope.len() >= shared).map(|scope| (scope, None)));
        names.push((&node.name, Some(position)));
        previous = &node.name;
    }
    names.sort_by_key(|&(name, node)| (name, node.is_none()));
    names.dedup_by_key(|&mut (name, _)| name);

    let (mut tree, is_scope_accounted) = (Tree::new(), request.account.matches(SCOPE_TYPE));
    for &(name, node) in &names {
        let parent = cuts(name).last().and_then(|scope| names.binary_search_by_key(&scope, |&(it, _)| it).ok());
        let mut row = Row { is_accounted: is_scope_accounted, ..Row::named(name) };
        if let Some(node) = node.map(|position| &graph.nodes[position]) {
            row.is_accounted = request.account.matches_any(&node.types);
            row.add(node, steps);
        }
        tree.push(parent.map_or(0, |position| position + 1), row);
    }
    tree
}

pub fn of_code<'a>(graph: &'a Graph, request: &Request, steps: &Steps) -> Tree<'a> {
    let (mut tree, mut children) = (Tree::new(), HashMap::<(usize, Cow<'_, str>), usize>::default());
    let (mut leaves, is_every_row_accounted) = (HashMap::default(), request.account.matches_any([""; 0]));
    let mut nodes: Vec<_> = graph.nodes.iter().filter(|node| !node.stack.is_empty()).collect();
    // The order in which TensorFlow adds rows, which ties keep.
    nodes.sort_by_key(|node| node.forward);
    for node in nodes {
        let child = |parent, frame: &'a Frame| {
            *children.entry((parent, label(frame, node.is_gradient).into())).or_insert_with_key(|(_, name)| {
                let row = Row { is_accounted: is_every_row_accounted, frame: Some(frame), ..Row::named(name.clone()) };
                tree.push(parent, row)
            })
        };
        let leaf = leaves.entry((node.stack.as_ptr(), node.is_gradient));
        let leaf = *leaf.or_insert_with(|| graph.stack(node).fold(0, child));
        if request.account.matches_any(&node.types) {
            tree.rows[leaf].is_accounted = true;
            tree.rows[leaf].add(node, steps);
        }
    }
    tree
}

fn label(Frame { file, line, function, .. }: &Frame, is_gradient: bool) -> String {
    let (function, more) =
        if function.len() < 20 { (&**function, "") } else { (&function[..function.floor_char_boundary(17)], "...") };
    format!("{}:{line}:{function}{more}{}", file_name(file), if is_gradient { " (gradient)" } else { "" })
}

/// Each node is under the first consumer that a walk from the nodes without one reaches it by. A node that is not
/// counted has no row, and passes its inputs on.
pub fn of_inputs<'a>(graph: &'a Graph, request: &Request, steps: &Steps) -> Tree<'a> {
    let (mut tree, count) = (Tree::new(), graph.nodes.len());
    let (mut is_consumed, mut is_seen) = (vec![false; count], vec![false; count]);
    graph.nodes.iter().flat_map(|node| &node.inputs).for_each(|input| is_consumed[input.node as usize] = true);
    let mut waiting: Vec<_> = (0..count).rev().filter(|&node| !is_consumed[node]).map(|node| (node, 0)).collect();
    while let Some((position, mut parent)) = waiting.pop() {
        if std::mem::replace(&mut is_seen[position], true) {
            continue;
        }
        let node = &graph.nodes[position];
        if request.account.matches_any(&node.types) {
            let mut row = Row { is_accounted: true, ..Row::named(&node.name) };
            row.add(node, steps);
            parent = tree.push(parent, row);
        }
        waiting.extend(node.inputs.iter().rev().map(|input| (input.node as usize, parent)));
    }
    tree
}
