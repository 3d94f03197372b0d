//! Tells `free`, with one load, that a block is of no interest.

use core::sync::atomic::{AtomicU8, Ordering};

/// As in `c/probe.h`.
const SLOTS: usize = 1 << 20;

/// Counts the watched addresses of each slot. A count that reaches its limit stays there.
///
/// Any thread reads it; only the one that holds the process's lock writes.
#[repr(C)]
pub struct Filter([AtomicU8; SLOTS]);

impl Filter {
    pub const fn new() -> Self {
        Self([const { AtomicU8::new(0) }; SLOTS])
    }

    /// As in `c/probe.h`. Neighbours share cache lines here as they do in the heap.
    fn slot(&self, address: u64) -> &AtomicU8 {
        &self.0[(address >> 4 ^ address >> 24) as usize % SLOTS]
    }

    pub fn add(&self, address: u64) {
        let slot = self.slot(address);
        slot.store(slot.load(Ordering::Relaxed).saturating_add(1), Ordering::Relaxed);
    }

    pub fn remove(&self, address: u64) {
        let slot = self.slot(address);
        if let count @ 1..=254 = slot.load(Ordering::Relaxed) {
            slot.store(count - 1, Ordering::Relaxed);
        }
    }
}
