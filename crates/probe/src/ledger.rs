//! The sampled blocks that are still live, and the messages about them.
//!
//! Whatever the recorder was told of is taken back exactly once. A free for which the ring has no room is owed, not
//! dropped, since it would look like a leak.

use core::ops::Range;
use core::sync::atomic::Ordering;

use crate::filter::Filter;
use crate::mappings::Mappings;
use crate::sampler::{INTERVAL, Random};
use crate::table::Table;
use crate::{Message, Ring};

/// A stack, and the bytes that are booked to it for one block.
pub type Share = (u32, u64);

pub struct Ledger<'a> {
    ring: &'a Ring,
    filter: &'a Filter,
    blocks: Table<Share>,
    mappings: Mappings,
    /// Bytes and the number of frees, by stack plus one. They count as lost until they are sent.
    owed: Table<(u64, u64)>,
    random: Random,
}

impl<'a> Ledger<'a> {
    pub fn new(ring: &'a Ring, filter: &'a Filter, seed: u64) -> Self {
        let (blocks, mappings, owed) = Default::default();
        Self { ring, filter, blocks, mappings, owed, random: Random(seed) }
    }

    pub fn lose(&self) {
        self.ring.lost.fetch_add(1, Ordering::Relaxed);
    }

    /// The weight with which a sample is to be sent, if at all. As the ring fills, fewer samples stand for more.
    pub fn admit(&mut self, weight: u64) -> Option<u64> {
        let floor = match self.ring.eighths_used() {
            ..4 => {
                self.pay();
                return Some(weight);
            }
            4 => INTERVAL << 4,
            5 => INTERVAL << 7,
            6 => INTERVAL << 10,
            _ => {
                self.lose();
                return None;
            }
        };
        let weight = self.random.thin(weight, floor);
        self.ring.thinned.fetch_add(u64::from(weight == 0), Ordering::Relaxed);
        Some(weight).filter(|&weight| weight != 0)
    }

    /// Sends a sample. If it was resized from `old` on the same line, only the difference is news.
    fn announce(&mut self, (stack, bytes): Share, is_python: bool, old: Share) -> bool {
        let kept = if old.0 == stack { old.1.min(bytes) } else { 0 };
        self.give_back((old.0, old.1 - kept));
        let is_sent = bytes == kept || self.send(&Message::Allocated { stack, bytes: bytes - kept, is_python });
        if !is_sent {
            self.give_back((stack, kept));
        }
        is_sent
    }

    pub fn send(&self, message: &Message<'_>) -> bool {
        let is_sent = self.ring.push(message).is_some();
        if !is_sent {
            self.lose();
        }
        is_sent
    }

    pub fn allocated(&mut self, address: u64, share: Share, is_python: bool, old: Share) {
        if self.announce(share, is_python, old) {
            self.watch(address, share);
        }
    }

    /// Remembers a block that the recorder knows of.
    pub fn watch(&mut self, address: u64, share: Share) {
        // Only a free that went round the wrappers leaves an entry behind.
        if let Some(stale) = self.take(address) {
            self.give_back(stale);
        }
        if self.blocks.insert(address, share).is_some() {
            self.filter.add(address);
        } else {
            self.give_back(share);
        }
    }

    /// Stops watching a block, without a word to the recorder.
    pub fn take(&mut self, address: u64) -> Option<Share> {
        self.blocks.remove(address).inspect(|_| self.filter.remove(address))
    }

    /// Those that stand for no bytes are kept too, since they may be grown.
    pub fn mapped(&mut self, range: Range<u64>, share: Share) {
        if self.announce(share, false, (0, 0)) && self.mappings.insert(range, share).is_none() {
            self.give_back(share);
        }
    }

    /// Gives whether any of the range was known.
    pub fn unmapped(&mut self, range: &Range<u64>) -> bool {
        let mut was_known = false;
        while let Some(share) = self.mappings.cut(range) {
            self.give_back(share);
            was_known = true;
        }
        was_known
    }

    pub fn give_back(&mut self, (stack, bytes): Share) {
        if bytes != 0 && !self.send(&Message::Freed { stack, bytes }) {
            let key = u64::from(stack) + 1;
            let (owed, count) = self.owed.get(key).unwrap_or_default();
            self.owed.insert(key, (owed.saturating_add(bytes), count + 1));
        }
    }

    /// Sends the frees that are owed, if there is room again.
    pub fn pay(&mut self) {
        if self.owed.is_empty() || self.ring.eighths_used() >= 4 {
            return;
        }
        for (key, (bytes, count)) in core::mem::take(&mut self.owed).iter() {
            self.ring.lost.fetch_sub(count, Ordering::Relaxed);
            self.give_back(((key - 1) as u32, bytes));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pages::Pages;

    static FILTER: Filter = Filter::new();

    /// Adds the ring's allocated and freed bytes to `totals`.
    fn drain(ring: &Ring, totals: &mut (u64, u64)) {
        let mut bytes = Vec::new();
        ring.take(&mut bytes);
        let mut rest = &bytes[..];
        while let Some(message) = Message::decode(&mut rest) {
            match message {
                Message::Allocated { bytes, .. } => totals.0 += bytes,
                Message::Freed { bytes, .. } => totals.1 += bytes,
                _ => {}
            }
        }
    }

    #[test]
    fn a_stalled_recorder_gets_the_right_total_and_every_free() {
        const BLOCKS: u64 = 400_000;
        let ring = &Pages::<Ring>::new(1).unwrap()[0];
        let (mut ledger, mut totals) = (Ledger::new(ring, &FILTER, 1), (0, 0));
        for block in 1..=BLOCKS {
            if let Some(weight) = ledger.admit(INTERVAL) {
                ledger.allocated(block * 16, (block as u32 % 7, weight), false, (0, 0));
            }
        }
        assert_eq!(ring.lost.load(Ordering::Relaxed), 0);
        for block in 1..=BLOCKS {
            let share = ledger.take(block * 16).unwrap_or_default();
            ledger.give_back(share);
        }
        assert!(ring.lost.load(Ordering::Relaxed) > 0);
        drain(ring, &mut totals);
        ledger.pay();
        drain(ring, &mut totals);
        assert!(totals.0.abs_diff(BLOCKS * INTERVAL) < BLOCKS * INTERVAL / 50, "{totals:?}");
        assert_eq!((totals.1, ring.lost.load(Ordering::Relaxed)), (totals.0, 0));
    }

    #[test]
    fn a_block_that_grows_on_its_line_counts_once() {
        let ring = &Pages::<Ring>::new(1).unwrap()[0];
        let (mut ledger, mut totals) = (Ledger::new(ring, &FILTER, 1), (0, 0));
        ledger.allocated(16, (1, 100), true, (0, 0));
        for (from, to, share) in [(16, 32, (1, 150)), (32, 32, (1, 120)), (32, 48, (2, 200))] {
            let old = ledger.take(from).unwrap();
            ledger.allocated(to, share, true, old);
        }
        drain(ring, &mut totals);
        assert_eq!((totals, ledger.take(48)), ((150 + 200, 150), Some((2, 200))));
    }
}
