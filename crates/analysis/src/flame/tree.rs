//! A tree of stacks with time on its nodes, and its two flattenings.

use foldhash::HashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use steplens_model::{StrId, Strings, WidePs};

use super::FlameNode;
use crate::merge::Merge;
use crate::{display_name, hue};

pub const ROOT: usize = 0;

/// Nodes under one part in this many are too narrow to draw.
const SMALLEST_PART: WidePs = 5000;

const NAME_CHARS: usize = 160;

#[derive(Clone, Copy, Debug)]
struct Node {
    name: StrId,
    hue: u8,
    parent: usize,
    own: WidePs,
}

/// A parent always comes before its children.
#[derive(Debug)]
pub struct Tree {
    names: Strings,
    nodes: Vec<Node>,
    children: HashMap<(usize, StrId), usize>,
}

impl Default for Tree {
    fn default() -> Self {
        let mut names = Strings::default();
        let root = Node { name: names.intern("all"), hue: hue::STEP, parent: ROOT, own: 0 };
        Self { names, nodes: vec![root], children: HashMap::default() }
    }
}

/// A node other than the root: its parent, name, hue and own amount.
type Listed<Name> = (usize, Name, u8, WidePs);

/// The order of merging decides the order of the nodes and, where ranks disagree, a hue. No table shows either.
impl Merge for Tree {
    fn merge(&mut self, other: Self) {
        if self.nodes.len() == 1 { *self = other } else { _ = self.add(other.listed()) }
    }
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_seq(self.listed())
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let (nodes, mut tree) = (Vec::<Listed<String>>::deserialize(input)?, Self::default());
        let added = tree.add(nodes.iter().map(|(parent, name, hue, own)| (*parent, name.as_str(), *hue, *own)));
        added.map(|()| tree).ok_or_else(|| serde::de::Error::custom("a call comes before its caller"))
    }
}

impl Tree {
    /// The child of `parent` called `name`. `hue` is asked only if it is new.
    pub fn child(&mut self, parent: usize, name: &str, hue: impl FnOnce() -> u8) -> usize {
        let name = self.names.intern(name);
        *self.children.entry((parent, name)).or_insert_with(|| {
            self.nodes.push(Node { name, hue: hue(), parent, own: 0 });
            self.nodes.len() - 1
        })
    }

    pub fn charge(&mut self, node: usize, time: impl Into<WidePs>) {
        self.nodes[node].own += time.into();
    }

    /// Adds nodes that are listed as [`Self::listed`] gives them. None if one comes before its parent.
    fn add<'n>(&mut self, nodes: impl Iterator<Item = Listed<&'n str>>) -> Option<()> {
        let mut places = vec![ROOT];
        for (parent, name, hue, own) in nodes {
            let node = self.child(*places.get(parent)?, name, || hue);
            self.charge(node, own);
            places.push(node);
        }
        Some(())
    }

    fn listed(&self) -> impl Iterator<Item = Listed<&str>> {
        self.nodes[1..].iter().map(|node| (node.parent, &self.names[node.name], node.hue, node.own))
    }

    /// Each node but the root, with its parent's position among these, its name and its own amount.
    pub fn calls(&self) -> impl Iterator<Item = (Option<usize>, &str, WidePs)> {
        self.nodes[1..].iter().map(|node| (node.parent.checked_sub(1), &self.names[node.name], node.own))
    }

    /// Callers first.
    pub fn top_down(&self) -> Vec<FlameNode> {
        let mut totals: Vec<WidePs> = self.nodes.iter().map(|node| node.own).collect();
        let mut children = vec![Vec::new(); self.nodes.len()];
        for (position, node) in self.nodes.iter().enumerate().skip(1).rev() {
            totals[node.parent] += totals[position];
            children[node.parent].push(position);
        }
        self.flatten(
            (ROOT, totals[ROOT], ()),
            |position, ()| children[position].iter().map(|&child| (child, totals[child], ())).collect(),
            |position, _, _| self.nodes[position].own,
        )
    }

    /// Where the time is spent first, then its callers.
    pub fn bottom_up(&self) -> Vec<FlameNode> {
        // Each stack that is still being climbed: the node that it has reached, and its time.
        type Climbers = Vec<(usize, WidePs)>;
        let all: Climbers = self
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| node.own > 0)
            .map(|(position, node)| (position, node.own))
            .collect();
        let callers = |_, climbers: Climbers| {
            let mut by_name: HashMap<StrId, (usize, WidePs, Climbers)> = HashMap::default();
            for (position, time) in climbers.into_iter().filter(|&(position, _)| position != ROOT) {
                let group = by_name.entry(self.nodes[position].name).or_insert((position, 0, Vec::new()));
                group.1 += time;
                group.2.push((self.nodes[position].parent, time));
            }
            by_name.into_values().collect()
        };
        self.flatten(
            (ROOT, all.iter().map(|&(_, time)| time).sum(), all),
            callers,
            |_, depth, total| if depth == 1 { total } else { 0 },
        )
    }

    /// Walks depth first, the largest child first. An entry is a node, its total, and what `expand` needs.
    fn flatten<T>(
        &self,
        root: (usize, WidePs, T),
        expand: impl Fn(usize, T) -> Vec<(usize, WidePs, T)>,
        own: impl Fn(usize, usize, WidePs) -> WidePs,
    ) -> Vec<FlameNode> {
        let smallest = (root.1 / SMALLEST_PART).max(1);
        let (mut flat, mut waiting) = (Vec::new(), vec![(0, root)]);
        while let Some((depth, (position, total, state))) =
            waiting.pop().filter(|(_, (_, total, _))| *total >= smallest)
        {
            let Node { name, hue, .. } = self.nodes[position];
            flat.push(FlameNode {
                name: display_name(&self.names[name], NAME_CHARS),
                depth,
                total,
                own: own(position, depth, total),
                hue,
            });
            let mut children = expand(position, state);
            children.retain(|&(_, total, _)| total >= smallest);
            children.sort_by_key(|&(child, total, _)| (total, std::cmp::Reverse(&self.names[self.nodes[child].name])));
            waiting.extend(children.into_iter().map(|child| (depth + 1, child)));
        }
        flat
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_stacks(stacks: &[(&str, i64)]) -> Tree {
        let mut tree = Tree::default();
        for &(stack, time) in stacks {
            let node = stack.split(';').fold(ROOT, |parent, name| tree.child(parent, name, || hue::of_name(name)));
            tree.charge(node, time);
        }
        tree
    }

    #[test]
    fn trees_that_were_sent_merge_in_any_order() {
        let parts = [&[("a;b", 1), ("c", 2)][..], &[], &[("c;b", 4), ("a;b", 8), ("a", 16)]];
        for order in [[0, 1, 2], [1, 2, 0], [2, 0, 1]] {
            let mut all = Tree::default();
            for part in order {
                all.merge(postcard::from_bytes(&postcard::to_stdvec(&of_stacks(parts[part])).unwrap()).unwrap());
            }
            assert_eq!(all.top_down(), of_stacks(&parts.concat()).top_down());
        }
    }
}
