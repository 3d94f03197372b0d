//! Strings, dictionaries and sets.

use crate::memory::Head;
use crate::{Layout, Memory};

/// A larger table is taken for garbage.
const MOST_ENTRIES: u64 = 1 << 24;
const TYPE_FLAGS: u64 = 168;
const SUBCLASS_OF_STR: u64 = 1 << 28;

/// The content of a `bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes {
    /// Where it begins.
    pub address: u64,
    /// Its length.
    pub length: u64,
}

/// The table of a `dict`, in the order of insertion, or of a `set`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entries {
    /// Where the first entry's key is.
    pub address: u64,
    /// The number of entries, vacant ones included.
    pub count: u64,
    /// The bytes from one to the next.
    pub stride: u64,
}

impl Entries {
    /// The key of an entry, which is 0 if it is vacant.
    pub fn key(&self, memory: &impl Memory, index: u64) -> Option<u64> {
        memory.word(self.address, index * self.stride)
    }

    /// The value of an entry of a dictionary that does not share its keys.
    pub fn value(&self, memory: &impl Memory, index: u64) -> Option<u64> {
        memory.word(self.address, index * self.stride + 8)
    }
}

/// A freed object keeps its type, but in place of its count of references it has 0 or the address of another free block.
/// The top 16 bits are flags in 3.14.
fn is_count(first_word: u64) -> bool {
    (1..=u64::from(u32::MAX)).contains(&(first_word << 16 >> 16))
}

impl Layout {
    /// The type of an object.
    pub fn type_of(&self, memory: &impl Memory, object: u64) -> Option<u64> {
        memory.word(object, 8)
    }

    /// Whether an object has not been freed.
    pub fn is_alive(&self, memory: &impl Memory, object: u64) -> bool {
        memory.word(object, 0).is_some_and(is_count)
    }

    /// The content of a `bytes`.
    pub fn bytes(&self, memory: &impl Memory, object: u64) -> Option<Bytes> {
        Some(Bytes { address: object.wrapping_add(32), length: memory.word(object, 16)? })
    }

    /// The characters of a `str` as they are stored, and the bytes that each takes.
    pub fn characters(&self, memory: &impl Memory, object: u64) -> Option<(Bytes, usize)> {
        let head = Head::<40>::read(memory, object, 40)?;
        // Judged by the same read as its length and form, since the block may hold another object a moment later.
        (is_count(head.word(0)?) && memory.word(head.word(8)?, TYPE_FLAGS)? & SUBCLASS_OF_STR != 0).then_some(())?;
        let (length, state) = (head.word(16)?, head.byte(32)?);
        let (width, is_compact, is_ascii) = (usize::from(state >> 2 & 7), state & 0x20 != 0, state & 0x40 != 0);
        let (short_header, long_header) = if self.minor < 12 { (48, 72) } else { (40, 56) };
        let address = match (is_compact, is_ascii) {
            (true, true) => object.wrapping_add(short_header),
            (true, false) => object.wrapping_add(long_header),
            (false, _) => memory.word(object, long_header)?,
        };
        matches!(width, 1 | 2 | 4).then_some(())?;
        Some((Bytes { address, length: length.saturating_mul(width as u64) }, width))
    }

    /// As much of a `str` as fits into `buffer`.
    pub fn text<'a>(&self, memory: &impl Memory, object: u64, buffer: &'a mut [u8]) -> Option<&'a str> {
        let (Bytes { mut address, length }, width) = self.characters(memory, object)?;
        let (mut left, mut used, mut piece) = ((length as usize / width).min(buffer.len()) * width, 0, [0; 256]);
        while left > 0 {
            let piece = piece.get_mut(..left.min(256))?;
            memory.read(address, piece)?;
            (address, left) = (address.wrapping_add(256), left - piece.len());
            for unit in piece.chunks_exact(width) {
                let unit = unit.iter().rev().fold(0, |unit, &byte| unit << 8 | u32::from(byte));
                let letter = char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER);
                let Some(room) = buffer.get_mut(used..used + letter.len_utf8()) else {
                    left = 0;
                    break;
                };
                used += letter.encode_utf8(room).len();
            }
        }
        core::str::from_utf8(buffer.get(..used)?).ok()
    }

    /// The table of a `dict`.
    pub fn dict_entries(&self, memory: &impl Memory, dict: u64) -> Option<Entries> {
        let keys = memory.word(dict, 32)?;
        let head = Head::<40>::read(memory, keys, 40)?;
        let (indices_end, count, has_hashes) = if self.minor == 10 {
            let slots = head.word(8).filter(|&slots| slots <= MOST_ENTRIES)?;
            let width = [(0xff, 1), (0xffff, 2)].iter().find(|(most, _)| slots <= *most).map_or(4, |(_, width)| *width);
            (40 + slots * width, head.word(32)?, true)
        } else {
            (32 + 1_u64.checked_shl(head.byte(9)?.into())?, head.word(24)?, head.byte(10)? == 0)
        };
        let (key, stride) = if has_hashes { (8, 24) } else { (0, 16) };
        (count <= MOST_ENTRIES).then_some(Entries { address: keys.wrapping_add(indices_end + key), count, stride })
    }

    /// The value of `name` in a dictionary that does not share its keys, looking at the entries from `first` on.
    pub fn find(&self, memory: &impl Memory, entries: Entries, first: u64, name: &str) -> Option<u64> {
        let is_named =
            |key| memory.word(key, 16) == Some(name.len() as u64) && self.text(memory, key, &mut [0; 64]) == Some(name);
        let index = (first..entries.count).find(|&index| entries.key(memory, index).is_some_and(is_named))?;
        entries.value(memory, index)
    }

    /// A global of a module.
    pub fn global(&self, memory: &impl Memory, module: u64, name: &str) -> Option<u64> {
        self.find(memory, self.dict_entries(memory, memory.word(module, 16)?)?, 0, name)
    }

    /// The table of a `set`.
    pub fn set_entries(&self, memory: &impl Memory, set: u64) -> Option<Entries> {
        let head = Head::<48>::read(memory, set, 48)?;
        let mask = head.word(32).filter(|&mask| mask < MOST_ENTRIES)?;
        Some(Entries { address: head.word(40)?, count: mask + 1, stride: 16 })
    }
}
