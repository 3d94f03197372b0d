//! The graph of a module. It has no cycle, of operands or of calls, and every handle in it is in range.

use std::hash::BuildHasher;
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Assignment, Node};

/// A handle on a [`Node`]: its position in [`Module::nodes`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub usize);

/// A handle on a [`Computation`]: its position in [`Module::computations`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ComputationId(pub usize);

/// A function: the entry, the inside of a fusion, the body of a loop, the operator of a reduction.
#[derive(Clone, Debug)]
pub struct Computation {
    /// Unique within the module.
    pub name: String,
    /// Its instructions, in the order in which they run if that is recorded.
    pub nodes: Vec<NodeId>,
    /// The instruction that gives its result.
    pub root: NodeId,
}

/// A compiled module. Index it with a [`NodeId`] or a [`ComputationId`].
#[derive(Debug)]
pub struct Module {
    /// The computation that running the program runs.
    pub entry: ComputationId,
    /// Its attributes as HLO text, each after a comma.
    pub attributes: String,
    /// Its memory, if that is recorded; or what is wrong with the record.
    pub assignment: Option<Result<Assignment, String>>,
    nodes: Vec<Node>,
    computations: Vec<Computation>,
    users: Vec<Vec<NodeId>>,
    callers: Vec<Vec<NodeId>>,
    callees_first: Vec<ComputationId>,
    by_name: HashTable<NodeId>,
    hasher: RandomState,
}

impl Module {
    /// Links up the graph, whose handles must be in range. Fails if it has a cycle.
    pub fn new(nodes: Vec<Node>, computations: Vec<Computation>, entry: ComputationId) -> Result<Self, String> {
        let (mut users, mut callers) = (vec![Vec::new(); nodes.len()], vec![Vec::new(); computations.len()]);
        let (mut by_name, hasher) = (HashTable::with_capacity(nodes.len()), RandomState::default());
        for (position, node) in nodes.iter().enumerate() {
            let id = NodeId(position);
            let add_once = |list: &mut Vec<NodeId>| list.extend((list.last() != Some(&id)).then_some(id));
            node.operands.iter().for_each(|operand| add_once(&mut users[operand.0]));
            node.called.iter().for_each(|called| add_once(&mut callers[called.0]));
            let rehash = |other: &NodeId| hasher.hash_one(nodes[other.0].name.as_str());
            by_name.entry(rehash(&id), |other| nodes[other.0].name == node.name, rehash).insert(id);
        }
        ordered(&users, |user| user.0).ok_or("an instruction depends on itself")?;
        let order = ordered(&callers, |caller| nodes[caller.0].computation.0).ok_or("a computation calls itself")?;
        let callees_first = order.into_iter().map(ComputationId).collect();
        let (attributes, assignment) = (String::new(), None);
        Ok(Self { entry, attributes, assignment, nodes, computations, users, callers, callees_first, by_name, hasher })
    }

    /// Every instruction, fused ones included.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Every computation.
    pub fn computations(&self) -> &[Computation] {
        &self.computations
    }

    /// Every computation, each after all that it calls. A pass in this order needs no recursion.
    pub fn callees_first(&self) -> &[ComputationId] {
        &self.callees_first
    }

    /// The instruction called `name`.
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.by_name.find(self.hasher.hash_one(name), |&id| self[id].name == name).copied()
    }

    /// The instructions that have `node` as an operand, each once.
    pub fn users(&self, node: NodeId) -> &[NodeId] {
        &self.users[node.0]
    }

    /// The instructions that run `computation`, each once.
    pub fn callers(&self, computation: ComputationId) -> &[NodeId] {
        &self.callers[computation.0]
    }
}

/// The positions of `followers`, each before those that it lists; none if there is a cycle.
fn ordered(followers: &[Vec<NodeId>], position: impl Fn(&NodeId) -> usize) -> Option<Vec<usize>> {
    let mut waits = vec![0_usize; followers.len()];
    followers.iter().flatten().for_each(|follower| waits[position(follower)] += 1);
    let mut order: Vec<_> = (0..waits.len()).filter(|&at| waits[at] == 0).collect();
    let mut done = 0;
    while let Some(&at) = order.get(done) {
        done += 1;
        for follower in followers[at].iter().map(&position) {
            waits[follower] -= 1;
            order.extend((waits[follower] == 0).then_some(follower));
        }
    }
    (done == followers.len()).then_some(order)
}

impl Index<NodeId> for Module {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}

impl Index<ComputationId> for Module {
    type Output = Computation;

    fn index(&self, id: ComputationId) -> &Computation {
        &self.computations[id.0]
    }
}
