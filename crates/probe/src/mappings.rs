//! The job's anonymous mappings. Unlike blocks, they can be given back in part.

use core::ops::Range;

use crate::ledger::Share;
use crate::pages::Pages;

/// Start, end, and what it stands for.
type Mapping = (u64, u64, Share);

/// They do not overlap. The highest comes first, since the kernel hands out addresses downwards.
#[derive(Default)]
pub struct Mappings {
    slots: Pages<Mapping>,
    length: usize,
}

impl Mappings {
    fn all(&self) -> &[Mapping] {
        self.slots.get(..self.length).unwrap_or_default()
    }

    /// The index of the highest mapping that begins below `address`.
    fn below(&self, address: u64) -> usize {
        self.all().partition_point(|mapping| mapping.0 >= address)
    }

    /// Adds one that overlaps no other, unless memory has run out.
    pub fn insert(&mut self, range: Range<u64>, share: Share) -> Option<()> {
        if self.length == self.slots.len() {
            let mut larger = Pages::new((self.length * 2).max(128))?;
            larger.get_mut(..self.length)?.copy_from_slice(&self.slots);
            self.slots = larger;
        }
        let index = self.below(range.end);
        self.slots.copy_within(index..self.length, index + 1);
        *self.slots.get_mut(index)? = (range.start, range.end, share);
        self.length += 1;
        Some(())
    }

    /// Cuts `range` out of one mapping that overlaps it, and gives the share of the piece.
    pub fn cut(&mut self, range: &Range<u64>) -> Option<Share> {
        let index = self.below(range.end);
        let &(start, end, (stack, bytes)) =
            self.all().get(index).filter(|it| it.1 > range.start && !range.is_empty())?;
        self.slots.copy_within(index + 1..self.length, index);
        self.length -= 1;
        let mut freed = bytes;
        for kept in [start..range.start, range.end..end].into_iter().filter(|kept| !kept.is_empty()) {
            let part =
                (u128::from(bytes) * u128::from(kept.end - kept.start)).checked_div((end - start).into())? as u64;
            if self.insert(kept, (stack, part)).is_some() {
                freed -= part;
            }
        }
        Some((stack, freed))
    }
}

#[cfg(test)]
mod tests {
    use core::iter::from_fn;

    use super::*;
    use crate::sampler::Random;

    #[test]
    fn pieces_go_back_to_the_stacks_that_mapped_them() {
        let (mut mappings, mut stack_of_page, mut random) = (Mappings::default(), [0_u32; 4100], Random(5));
        for stack in 1..20_000 {
            let start = random.next() % 4000;
            let range = start..start + 1 + random.next() % 12;
            let pages = &mut stack_of_page[range.start as usize..range.end as usize];
            let pieces = from_fn(|| mappings.cut(&range));
            let freed: Vec<_> = pieces.flat_map(|(stack, bytes)| vec![stack; bytes as usize / 10]).collect();
            assert!(freed.iter().eq(pages.iter().rev().filter(|&&stack| stack != 0)));
            pages.fill(0);
            if random.next() % 3 != 0 {
                mappings.insert(range, (stack, pages.len() as u64 * 10)).unwrap();
                pages.fill(stack);
            }
        }
    }
}
