//! Interned strings: each distinct text is stored once, end to end in one buffer.

use std::hash::BuildHasher;
use std::num::NonZeroU32;
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::heap;

/// A handle on a text in [`Strings`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StrId(NonZeroU32);

impl StrId {
    /// How many texts were added before it.
    pub(crate) fn position(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// A set of texts, addressed by [`StrId`].
#[derive(Clone, Debug, Default)]
pub struct Strings {
    text: String,
    ends: Vec<usize>,
    /// With half of each hash, so that growing the table need not read every text again.
    table: HashTable<(StrId, u32)>,
    hasher: RandomState,
}

impl Strings {
    /// The handle on `text`, which is added if it is new.
    pub fn intern(&mut self, text: &str) -> StrId {
        let widen = |half: u32| u64::from(half) << 32 | u64::from(half);
        let half = self.hasher.hash_one(text) as u32;
        if let Some(&(id, _)) = self.table.find(widen(half), |&(id, other)| other == half && &self[id] == text) {
            return id;
        }
        let id = StrId(NonZeroU32::MIN.saturating_add(self.ends.len() as u32));
        self.text.push_str(text);
        self.ends.push(self.text.len());
        self.table.insert_unique(widen(half), (id, half), |&(_, half)| widen(half));
        id
    }

    /// Roughly the memory in use.
    pub fn heap_bytes(&self) -> usize {
        self.text.capacity() + heap::of_list(&self.ends) + self.table.allocation_size()
    }
}

impl Index<StrId> for Strings {
    type Output = str;

    fn index(&self, id: StrId) -> &str {
        let id = id.position();
        &self.text[id.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[id]]
    }
}
