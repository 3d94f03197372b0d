//! The free pieces of an allocator's segments.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashSet;

#[derive(Debug, Default)]
pub struct Gaps {
    /// By their starts. They never overlap.
    ends: BTreeMap<u64, u64>,
    /// The length and the start of each.
    by_length: BTreeSet<(u64, u64)>,
    total: u64,
    /// Where a segment begins. No block lies across that, even if another segment ends there.
    pub walls: HashSet<u64>,
}

impl Gaps {
    pub fn add(&mut self, Range { mut start, mut end }: Range<u64>) {
        self.remove(start..end);
        if let Some((&before, &until)) = self.ends.range(..start).next_back()
            && until == start
            && !self.walls.contains(&start)
        {
            self.forget(before..until);
            start = before;
        }
        if let Some(&until) = self.ends.get(&end).filter(|_| !self.walls.contains(&end)) {
            self.forget(end..until);
            end = until;
        }
        self.keep(start..end);
    }

    pub fn remove(&mut self, range: Range<u64>) {
        while let Some((&start, &end)) = self.ends.range(..range.end).next_back()
            && end > range.start
            && !range.is_empty()
        {
            self.forget(start..end);
            self.keep(start..range.start);
            self.keep(range.end..end);
        }
    }

    /// The part of the free memory that lies outside the largest piece.
    pub fn fragmentation(&self) -> f64 {
        self.by_length.last().map_or(0.0, |&(largest, _)| (self.total - largest) as f64 / self.total as f64)
    }

    fn keep(&mut self, gap: Range<u64>) {
        if !gap.is_empty() {
            self.ends.insert(gap.start, gap.end);
            self.by_length.insert((gap.end - gap.start, gap.start));
            self.total += gap.end - gap.start;
        }
    }

    fn forget(&mut self, gap: Range<u64>) {
        self.ends.remove(&gap.start);
        self.by_length.remove(&(gap.end - gap.start, gap.start));
        self.total -= gap.end - gap.start;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn fragmentation_agrees_with_a_map_of_every_byte(
            changes in prop::collection::vec((any::<bool>(), 0..2_u64, 0..=16_u64, 0..=16_u64), 0..30),
        ) {
            let (mut gaps, mut free) = (Gaps { walls: [16].into_iter().collect(), ..Gaps::default() }, [false; 32]);
            for (is_freed, segment, a, b) in changes {
                let range = segment * 16 + a.min(b)..segment * 16 + a.max(b);
                free[range.start as usize..range.end as usize].fill(is_freed);
                if is_freed { gaps.add(range) } else { gaps.remove(range) }
                let pieces = || free.chunks(16).flat_map(|segment| segment.split(|&free| !free)).map(<[_]>::len);
                let (total, largest) = (pieces().sum::<usize>(), pieces().max().unwrap());
                prop_assert_eq!(gaps.fragmentation(), (total - largest) as f64 / total.max(1) as f64);
            }
        }
    }
}
