//! A hash table from numbers other than 0, with linear probing.

use crate::pages::{Pages, Zeroable};

const FEWEST_SLOTS: usize = 1 << 10;

/// The slots are a power of two in number, and at most half of them are taken.
pub struct Table<V> {
    slots: Pages<(u64, V)>,
    length: usize,
}

impl<V> Default for Table<V> {
    fn default() -> Self {
        Self { slots: Pages::default(), length: 0 }
    }
}

impl<V: Zeroable + Copy> Table<V> {
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, V)> {
        self.slots.iter().copied().filter(|slot| slot.0 != 0)
    }

    fn wrap(&self, index: usize) -> usize {
        index & self.slots.len().wrapping_sub(1)
    }

    fn home(&self, key: u64) -> usize {
        self.wrap(crate::sampler::mix(key) as usize)
    }

    /// The slot that has `key`, or else the vacant one where it belongs.
    fn place(&self, key: u64) -> Option<usize> {
        let mut index = self.home(key);
        while ![0, key].contains(&self.slots.get(index)?.0) {
            index = self.wrap(index + 1);
        }
        Some(index)
    }

    pub fn get(&self, key: u64) -> Option<V> {
        self.slots.get(self.place(key)?).filter(|slot| slot.0 != 0).map(|slot| slot.1)
    }

    /// Sets the value of `key`, unless memory has run out.
    pub fn insert(&mut self, key: u64, value: V) -> Option<()> {
        (key != 0).then_some(())?;
        if self.length >= self.slots.len() / 2 {
            let mut larger = Self { slots: Pages::new(FEWEST_SLOTS.max(self.slots.len() * 2))?, length: 0 };
            self.iter().try_for_each(|(key, value)| larger.insert(key, value))?;
            *self = larger;
        }
        let index = self.place(key)?;
        let slot = self.slots.get_mut(index)?;
        self.length += usize::from(slot.0 == 0);
        *slot = (key, value);
        Some(())
    }

    pub fn remove(&mut self, key: u64) -> Option<V> {
        let mut hole = self.place(key)?;
        let &(_, value) = self.slots.get(hole).filter(|slot| slot.0 != 0)?;
        // Later entries move up, so that no search stops at the hole.
        let mut index = self.wrap(hole + 1);
        while let Some(&later) = self.slots.get(index).filter(|slot| slot.0 != 0) {
            if self.wrap(index.wrapping_sub(self.home(later.0))) >= self.wrap(index.wrapping_sub(hole)) {
                *self.slots.get_mut(hole)? = later;
                hole = index;
            }
            index = self.wrap(index + 1);
        }
        self.slots.get_mut(hole)?.0 = 0;
        self.length -= 1;
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::sampler::Random;

    #[test]
    fn it_agrees_with_the_standard_one() {
        let (mut table, mut model, mut random) = (Table::default(), HashMap::new(), Random(3));
        for value in 0..300_000_u64 {
            let key = (random.next() % 8000 + 1) * 16;
            assert_eq!(table.get(key), model.get(&key).copied());
            if random.next() % 2 == 0 {
                table.insert(key, value).unwrap();
                model.insert(key, value);
            } else {
                assert_eq!(table.remove(key), model.remove(&key));
            }
        }
        assert_eq!(table.iter().collect::<HashMap<_, _>>(), model);
        assert_eq!((table.length, table.get(0), table.remove(0)), (model.len(), None, None));
    }
}
