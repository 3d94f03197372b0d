//! Coroutines, and the weak set in which asyncio keeps its tasks before 3.14.

use crate::{Frame, Layout, Memory};

/// A coroutine that waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Suspended {
    /// Where it stopped.
    pub frame: Frame,
    /// The object that it awaits.
    pub awaited: u64,
}

impl Layout {
    /// A coroutine or a generator, if it is suspended in an `await`.
    pub fn suspended(&self, memory: &impl Memory, coroutine: u64) -> Option<Suspended> {
        const SUSPENDED: u8 = -1_i8 as u8;
        let (address, state) = match self.minor {
            10 => memory.word(coroutine, 16).map(|frame| (frame, memory.byte(frame, self.frame.owner)))?,
            11 => (coroutine.wrapping_add(80), memory.byte(coroutine, 75)),
            _ => (coroutine.wrapping_add(72), memory.byte(coroutine, 67)),
        };
        (state? == SUSPENDED).then_some(())?;
        let past = |base: u64, depth: i32| base.wrapping_add_signed(i64::from(depth) * 8);
        let stack_end = match self.minor {
            10 => past(memory.word(address, 64)?, memory.int(address, 80)?),
            11..=13 => past(address.wrapping_add(self.frame.locals), memory.int(address, 64)?),
            _ => memory.word(address, 64)?,
        };
        Some(Suspended {
            frame: self.frame(memory, address)?,
            awaited: memory.word(stack_end.wrapping_sub(8), 0)? & !3,
        })
    }

    /// The `set` of references in a `WeakSet`, which is the first attribute that it gives itself.
    pub fn weak_set_references(&self, memory: &impl Memory, weak_set: u64) -> Option<u64> {
        let before = |bytes: u64| memory.word(weak_set.wrapping_sub(bytes), 0);
        let of_dict = |dict: u64| match memory.word(dict, 40)? {
            0 => self.dict_entries(memory, dict)?.value(memory, 0),
            values => memory.word(values, 0),
        };
        match self.minor {
            10 => of_dict(memory.word(weak_set, 16)?),
            11 => memory.word(before(32)?, 0).or_else(|| of_dict(before(24)?)),
            12 => match before(24)? {
                tagged if tagged & 1 == 1 => memory.word(tagged.wrapping_add(1), 0),
                dict => of_dict(dict),
            },
            _ => memory.word(weak_set, 24),
        }
    }

    /// What a weak reference points to; `None` of Python's if that is gone.
    pub fn referent(&self, memory: &impl Memory, reference: u64) -> Option<u64> {
        memory.word(reference, 16)
    }
}
