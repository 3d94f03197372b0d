//! The column that tells where spans' records lie. It takes four bytes a span until a value needs more.

use std::ops::Range;

use crate::heap;

/// A column of [`Span::source`](crate::Span::source), as the two halves of each value.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    low: Vec<u32>,
    /// Empty if all are 0, else as long as `low`.
    high: Vec<u32>,
}

/// Some rows of [`Sources`], for a reader to fill.
#[derive(Debug)]
pub struct SourceRows<'a> {
    low: &'a mut [u32],
    high: &'a mut [u32],
}

impl Sources {
    /// `len` zeros, which can be replaced by values up to `most`.
    pub fn blank(len: usize, most: u64) -> Self {
        Self { low: vec![0; len], high: vec![0; if most > u32::MAX.into() { len } else { 0 }] }
    }

    /// The value of one span.
    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        u64::from(self.high.get(index).copied().unwrap_or(0)) << 32 | u64::from(self.low[index])
    }

    /// The values of some spans.
    pub fn among(&self, indices: Range<usize>) -> impl ExactSizeIterator<Item = u64> + Clone {
        indices.map(|index| self.get(index))
    }

    /// Every value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = u64> + Clone {
        self.among(0..self.low.len())
    }

    /// Adds a value.
    #[inline(always)]
    pub fn push(&mut self, source: u64) {
        let high = (source >> 32) as u32;
        if high != 0 && self.high.is_empty() {
            self.widen();
        }
        if high != 0 || !self.high.is_empty() {
            self.high.push(high);
        }
        self.low.push(source as u32);
    }

    /// Adds all of `other`.
    pub fn append(&mut self, other: &Self) {
        if !other.high.is_empty() {
            self.widen();
            self.high.extend_from_slice(&other.high);
        }
        self.low.extend_from_slice(&other.low);
        if !self.high.is_empty() {
            self.widen();
        }
    }

    #[cold]
    fn widen(&mut self) {
        self.high.reserve(self.low.capacity() - self.high.len());
        self.high.resize(self.low.len(), 0);
    }

    /// Removes every value, and keeps the memory.
    pub fn clear(&mut self) {
        self.low.clear();
        self.high.clear();
    }

    /// All rows.
    pub fn rows(&mut self) -> SourceRows<'_> {
        SourceRows { low: &mut self.low, high: &mut self.high }
    }

    pub(crate) fn reserve(&mut self, more: usize) {
        self.low.reserve(more);
        self.high.reserve(if self.high.is_empty() { 0 } else { more });
    }

    /// The halves that are stored.
    pub(crate) fn columns(&mut self) -> impl Iterator<Item = &mut Vec<u32>> {
        [&mut self.low, &mut self.high].into_iter().filter(|column| !column.is_empty())
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap::of_list(&self.low) + heap::of_list(&self.high)
    }
}

impl PartialEq for Sources {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for Sources {}

impl SourceRows<'_> {
    /// Splits off the first `len` rows.
    pub fn take(&mut self, len: usize) -> Self {
        let [low, high] = [&mut self.low, &mut self.high].map(|half| half.split_off_mut(..len).unwrap_or_default());
        Self { low, high }
    }

    /// Fills a row, with a value that [`Sources::blank`] made room for.
    #[inline]
    pub fn set(&mut self, row: usize, source: u64) {
        self.low[row] = source as u32;
        if let Some(high) = self.high.get_mut(row) {
            *high = (source >> 32) as u32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTS: [&[u64]; 5] = [&[], &[1, u32::MAX as u64], &[1 << 32, 2], &[3, u64::MAX, 4], &[5, 6 << 32]];

    fn pushed(values: &[u64]) -> Sources {
        let mut sources = Sources::default();
        values.iter().for_each(|&value| sources.push(value));
        sources
    }

    #[test]
    fn narrow_and_wide_values_join_in_any_order() {
        for (first, second) in LISTS.into_iter().flat_map(|first| LISTS.map(|second| (first, second))) {
            let mut sources = pushed(first);
            sources.append(&pushed(second));
            sources.push(7);
            sources.push(8 << 32);
            assert_eq!(Vec::from_iter(sources.iter()), [first, second, &[7, 8 << 32]].concat());
        }
        assert!(pushed(LISTS[1]).high.is_empty());
    }

    #[test]
    fn rows_are_filled_in_parts() {
        for values in &LISTS[1..] {
            let mut sources = Sources::blank(values.len(), *values.iter().max().unwrap());
            let mut rest = sources.rows();
            values.iter().for_each(|&value| rest.take(1).set(0, value));
            assert_eq!(sources, pushed(values));
        }
    }
}
