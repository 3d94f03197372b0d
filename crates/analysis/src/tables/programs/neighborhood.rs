//! Finds the instructions around one, without looking at the rest of the module.

use foldhash::HashSet;
use indexmap::IndexMap;
use steplens_model::hlo::{Module, NodeId};

/// Where an instruction stands in a neighborhood.
#[derive(Clone, Copy)]
pub struct Place {
    /// Edges from the center. What is inside an opened instruction has the distance of that.
    pub distance: u64,
    /// The opened instruction that it is directly inside.
    pub parent: Option<NodeId>,
}

pub struct Neighborhood {
    /// Nearest first, and each after its parent.
    pub places: IndexMap<NodeId, Place>,
    /// Whether the limit left out some.
    pub is_cut: bool,
    limit: usize,
}

pub fn neighbors(module: &Module, id: NodeId) -> impl Iterator<Item = NodeId> {
    module[id].operands.iter().chain(module.users(id)).copied()
}

impl Neighborhood {
    /// At most `limit` instructions within `radius` edges of `center`, with the insides of those that are `open`.
    pub fn new(module: &Module, center: NodeId, radius: u64, open: &HashSet<NodeId>, limit: usize) -> Self {
        let mut this = Self { places: IndexMap::new(), is_cut: false, limit };
        let mut ring = vec![center];
        for distance in 0..=radius {
            let first = this.places.len();
            ring.retain(|&id| this.add(id, Place { distance, parent: None }));
            this.open_from(first, module, open);
            if ring.is_empty() || this.is_cut {
                break;
            }
            ring = ring.iter().flat_map(|&id| neighbors(module, id)).collect();
        }
        this
    }

    /// Whether it is new and there is room.
    fn add(&mut self, id: NodeId, place: Place) -> bool {
        if self.places.contains_key(&id) {
            return false;
        }
        self.is_cut |= self.places.len() >= self.limit;
        !self.is_cut && self.places.insert(id, place).is_none()
    }

    /// Adds the insides of the open instructions from position `at` on, and of the open ones among those.
    fn open_from(&mut self, mut at: usize, module: &Module, open: &HashSet<NodeId>) {
        while let Some((&id, &Place { distance, .. })) = self.places.get_index(at) {
            at += 1;
            for &inside in module[id].called.iter().filter(|_| open.contains(&id)) {
                // From the root backwards, so that what fits is connected to the result.
                for &node in module[inside].nodes.iter().rev() {
                    self.add(node, Place { distance, parent: Some(id) });
                }
            }
            if self.is_cut {
                return;
            }
        }
    }
}
