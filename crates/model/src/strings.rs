//! Interned strings: each distinct text is stored once, end to end in one buffer.

use std::hash::BuildHasher;
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// A handle on a text in [`Strings`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StrId(u32);

/// A set of texts, addressed by [`StrId`].
#[derive(Clone, Debug, Default)]
pub struct Strings {
    text: String,
    ends: Vec<usize>,
    table: HashTable<StrId>,
    hasher: RandomState,
}

impl Strings {
    /// The handle on `text`, which is added if it is new.
    pub fn intern(&mut self, text: &str) -> StrId {
        let hash = self.hasher.hash_one(text);
        if let Some(&id) = self.table.find(hash, |&id| &self[id] == text) {
            return id;
        }
        let id = StrId(self.ends.len() as u32);
        self.text.push_str(text);
        self.ends.push(self.text.len());
        self.table.insert_unique(hash, id, |&id| self.hasher.hash_one(slice(&self.text, &self.ends, id)));
        id
    }

    /// Roughly the memory in use.
    pub fn heap_bytes(&self) -> usize {
        self.text.len() + self.ends.len() * 16
    }
}

impl Index<StrId> for Strings {
    type Output = str;

    fn index(&self, id: StrId) -> &str {
        slice(&self.text, &self.ends, id)
    }
}

fn slice<'a>(text: &'a str, ends: &[usize], StrId(id): StrId) -> &'a str {
    let id = id as usize;
    &text[id.checked_sub(1).map_or(0, |previous| ends[previous])..ends[id]]
}
