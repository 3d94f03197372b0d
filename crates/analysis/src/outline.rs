//! A tree of named sums, for the tables that are trees.

use std::cmp::Reverse;
use std::hash::Hash;

use foldhash::HashMap;

use crate::merge::Merge;

/// Sums under paths of names. Each is kept where it was added; [`Self::rows`] adds them up the tree.
#[derive(Debug)]
pub struct Outline<Name, Sum> {
    /// Each with its parent, which comes before it.
    nodes: Vec<(Option<usize>, Name, Sum)>,
    children: HashMap<(Option<usize>, Name), usize>,
}

impl<Name, Sum> Default for Outline<Name, Sum> {
    fn default() -> Self {
        Self { nodes: Vec::new(), children: HashMap::default() }
    }
}

impl<Name: Clone + Hash + Ord, Sum: Clone + Default + Merge> Outline<Name, Sum> {
    pub fn add(&mut self, path: impl IntoIterator<Item = Name>, sum: Sum) {
        let child = |parent, name: Name| {
            Some(*self.children.entry((parent, name)).or_insert_with_key(|(_, name)| {
                self.nodes.push((parent, name.clone(), Sum::default()));
                self.nodes.len() - 1
            }))
        };
        if let Some(node) = path.into_iter().fold(None, child) {
            self.nodes[node].2.merge(sum);
        }
    }

    /// Each node's depth, name and sum over its subtree, depth first, the heaviest child first. `pass_up` gives what a
    /// node's sum adds to its parent's.
    pub fn rows<Weight: Ord>(
        mut self,
        pass_up: impl Fn(&Sum) -> Sum,
        weight: impl Fn(&Sum) -> Weight,
    ) -> Vec<(usize, Name, Sum)> {
        let mut children: HashMap<Option<usize>, Vec<usize>> = HashMap::default();
        for node in (0..self.nodes.len()).rev() {
            let (parent, part) = (self.nodes[node].0, pass_up(&self.nodes[node].2));
            parent.into_iter().for_each(|parent| self.nodes[parent].2.merge(part.clone()));
            children.entry(parent).or_default().push(node);
        }
        let mut lightest_first = |parent, depth| {
            let mut nodes = children.remove(&parent).unwrap_or_default();
            nodes.sort_by_key(|&node| (weight(&self.nodes[node].2), Reverse(&self.nodes[node].1)));
            nodes.into_iter().map(move |node| (depth, node))
        };
        let (mut rows, mut waiting): (Vec<_>, Vec<_>) = (Vec::new(), lightest_first(None, 0).collect());
        while let Some((depth, node)) = waiting.pop() {
            waiting.extend(lightest_first(Some(node), depth + 1));
            rows.push((depth, self.nodes[node].1.clone(), self.nodes[node].2.clone()));
        }
        rows
    }
}
