//! Bitmaps over a buffer, so that the end of a string, a number or white space is one load away.

use super::classify::{Classes, classify};

/// The byte classes of one buffer. Positions past the buffer's end are in every class, which ends every search.
#[derive(Debug, Default)]
pub struct ByteIndex {
    special: Vec<[u8; 8]>,
    solid: Vec<[u8; 8]>,
    non_digit: Vec<[u8; 8]>,
}

/// Searches a [`ByteIndex`]. Each method gives the first position of its class at or after `from`.
#[derive(Clone, Copy)]
pub struct Finder<'a> {
    special: &'a [u8],
    solid: &'a [u8],
    non_digit: &'a [u8],
}

impl ByteIndex {
    /// Indexes `bytes`, reusing the memory of the previous buffer's index.
    pub fn build(&mut self, bytes: &[u8]) -> Finder<'_> {
        let (groups, rest) = bytes.as_chunks::<64>();
        for bitmap in [&mut self.special, &mut self.solid, &mut self.non_digit] {
            bitmap.resize(groups.len() + 2, [0; 8]);
        }
        let (special, solid, non_digit) = (&mut self.special[..], &mut self.solid[..], &mut self.non_digit[..]);
        let mut store = |position: usize, classes: Classes| {
            special[position] = classes.special.to_le_bytes();
            solid[position] = classes.solid.to_le_bytes();
            non_digit[position] = classes.non_digit.to_le_bytes();
        };
        classify(groups, &mut store);
        // A zero byte is in all three classes.
        let mut padding = [[0; 64]; 2];
        padding[0][..rest.len()].copy_from_slice(rest);
        classify(&padding, |position, classes| store(groups.len() + position, classes));
        Finder {
            special: self.special.as_flattened(),
            solid: self.solid.as_flattened(),
            non_digit: self.non_digit.as_flattened(),
        }
    }
}

impl Finder<'_> {
    #[inline(always)]
    pub fn special(&self, from: usize) -> usize {
        next_set(self.special, from)
    }

    #[inline(always)]
    pub fn solid(&self, from: usize) -> usize {
        next_set(self.solid, from)
    }

    #[inline(always)]
    pub fn non_digit(&self, from: usize) -> usize {
        next_set(self.non_digit, from)
    }
}

/// Loads by byte rather than by word, so that one load always covers the next 57 positions.
#[inline(always)]
fn next_set(bitmap: &[u8], mut from: usize) -> usize {
    while let Some(Ok(word)) = bitmap.get(from / 8..from / 8 + 8).map(<[u8; 8]>::try_from) {
        let bits = u64::from_le_bytes(word) >> (from % 8);
        if bits != 0 {
            return from + bits.trailing_zeros() as usize;
        }
        from = (from & !7) + 64;
    }
    from
}
