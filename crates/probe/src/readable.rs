//! Our own memory, read without trusting the pointers.
//!
//! A thread's frames hold still while it allocates, but they are not always sound: `greenlet` copies one stack over
//! another with `memcpy`. So the kernel is asked about each page before its first use.

#![allow(unsafe_code)]

use core::cell::Cell;
use core::ops::Range;

use steplens_cpython::Memory;

use crate::pages::Pages;
use crate::system;

/// The smallest size of a page, as a power of two.
const PAGE_BITS: u32 = 12;
const SLOTS: usize = 1 << 12;

/// The numbers of pages that were found readable, each in the slot of its low bits.
pub struct Readable(Pages<Cell<u64>>);

impl Readable {
    /// Gives `None` if there is no memory for its table.
    pub fn new() -> Option<Self> {
        Pages::new(SLOTS).map(Self)
    }

    #[inline]
    fn has(&self, page: u64) -> bool {
        let Some(slot) = self.0.get(page as usize % SLOTS).filter(|_| page != 0) else { return false };
        if slot.get() != page && system::is_readable(page << PAGE_BITS) {
            slot.set(page);
        }
        slot.get() == page
    }

    /// To be called before a range is unmapped.
    pub fn forget(&mut self, range: &Range<u64>) {
        for page in (range.start >> PAGE_BITS..=range.end >> PAGE_BITS).take(SLOTS) {
            if let Some(slot) =
                self.0.get(page as usize % SLOTS).filter(|slot| range.contains(&(slot.get() << PAGE_BITS)))
            {
                slot.set(0);
            }
        }
    }

    /// The bytes at `address`, in place.
    #[inline]
    pub fn slice(&self, address: u64, length: u64) -> Option<&[u8]> {
        let last = address.checked_add(length.saturating_sub(1))?;
        (address >> PAGE_BITS..(last >> PAGE_BITS) + 1).all(|page| self.has(page)).then_some(())?;
        // SAFETY: the pages are mapped, and `munmap` waits for the lock under which this is borrowed.
        Some(unsafe { core::slice::from_raw_parts(address as *const u8, length as usize) })
    }
}

impl Memory for Readable {
    #[inline]
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        into.copy_from_slice(self.slice(address, into.len() as u64)?);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wild_pointers_are_refused() {
        let (memory, value) = (Readable::new().unwrap(), Box::new(0x1234_5678_u64));
        assert_eq!(memory.word(&raw const *value as u64, 0), Some(0x1234_5678));
        for address in [8, 0x1008, 0xdead_beef_dead_beef, u64::MAX - 3] {
            assert_eq!(memory.word(address, 0), None);
        }
    }
}
