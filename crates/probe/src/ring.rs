//! A queue from one process to the recorder.
//!
//! There is one writer at a time and one reader. A message shows only once all of it is written, so a process that is
//! killed leaves no part of one behind.

use core::sync::atomic::{AtomicU64, Ordering};

use crate::Message;

/// 2 MiB, which holds 131,072 samples.
const WORDS: usize = 1 << 18;

/// On a cache line of its own, since reader and writer each change one.
#[repr(C, align(128))]
struct Position(AtomicU64);

/// Messages on their way.
#[repr(C)]
pub struct Ring {
    written: Position,
    read: Position,
    /// Samples that did not get through.
    pub lost: AtomicU64,
    /// Samples that were left to others to stand for, because the ring was filling up.
    pub thinned: AtomicU64,
    words: [AtomicU64; WORDS],
}

impl Ring {
    fn word(&self, position: u64) -> &AtomicU64 {
        &self.words[position as usize % WORDS]
    }

    fn used(&self) -> u64 {
        self.written.0.load(Ordering::Relaxed).wrapping_sub(self.read.0.load(Ordering::Acquire))
    }

    /// How many eighths are in use, rounded down.
    pub fn eighths_used(&self) -> u64 {
        self.used() / (WORDS as u64 / 8)
    }

    /// Appends all of a message, or nothing if there is no room.
    pub fn push(&self, message: &Message<'_>) -> Option<()> {
        let (head, text) = message.encode();
        let length = (head.len() + text.len().div_ceil(8)) as u64;
        (self.used().saturating_add(length) <= WORDS as u64).then_some(())?;
        let packed = text.chunks(8).map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
        let mut position = self.written.0.load(Ordering::Relaxed);
        for word in head.into_iter().chain(packed) {
            self.word(position).store(word, Ordering::Relaxed);
            position = position.wrapping_add(1);
        }
        self.written.0.store(position, Ordering::Release);
        Some(())
    }

    /// Moves what has been written to `into`, for [`Message::decode`].
    pub fn take(&self, into: &mut impl Extend<u8>) {
        let (read, written) = (self.read.0.load(Ordering::Relaxed), self.written.0.load(Ordering::Acquire));
        // The job can scribble over the positions.
        for ahead in 0..written.wrapping_sub(read).min(WORDS as u64) {
            into.extend(self.word(read.wrapping_add(ahead)).load(Ordering::Relaxed).to_le_bytes());
        }
        self.read.0.store(written, Ordering::Release);
    }
}

#[cfg(test)]
#[allow(unsafe_code)]
// SAFETY: it is made of atomic integers.
unsafe impl crate::pages::Zeroable for Ring {}

#[cfg(test)]
mod tests {
    use core::iter::from_fn;

    use super::*;
    use crate::pages::Pages;

    /// Lengths vary, so that messages lie across the ring's end.
    fn numbered<'a>(number: u32) -> Message<'a> {
        match number % 3 {
            0 => Message::Code { id: number, first_line: 7, names: &"a/b/café.py"[number as usize % 5..], split: 2 },
            _ => Message::Freed { stack: number, bytes: u64::from(number) << 20 },
        }
    }

    #[test]
    fn a_reader_gets_every_message_whole_and_in_order() {
        const COUNT: u32 = 4 * WORDS as u32;
        let pages = Pages::<Ring>::new(1).unwrap();
        let ring = &pages[0];
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for number in 0..COUNT {
                    while ring.push(&numbered(number)).is_none() {
                        std::thread::yield_now();
                    }
                }
            });
            let mut next = 0;
            while next < COUNT {
                let mut bytes = Vec::new();
                ring.take(&mut bytes);
                let mut rest = &bytes[..];
                while !rest.is_empty() {
                    assert_eq!(Message::decode(&mut rest), Some(numbered(next)));
                    next += 1;
                }
                std::thread::yield_now();
            }
        });
    }

    #[test]
    fn a_full_ring_refuses_and_keeps_what_it_has() {
        let ring = &Pages::<Ring>::new(1).unwrap()[0];
        let accepted = (0..).take_while(|&number| ring.push(&numbered(number)).is_some()).count() as u32;
        assert!(ring.eighths_used() >= 7);
        let mut bytes = Vec::new();
        ring.take(&mut bytes);
        let mut rest = &bytes[..];
        assert!(from_fn(|| Message::decode(&mut rest)).eq((0..accepted).map(numbered)));
        assert_eq!((ring.eighths_used(), ring.push(&Message::Forget)), (0, Some(())));
    }

    #[test]
    fn a_wild_position_costs_the_reader_one_lap() {
        let ring = &Pages::<Ring>::new(1).unwrap()[0];
        ring.written.0.store(u64::MAX / 2, Ordering::Relaxed);
        let mut bytes = Vec::new();
        ring.take(&mut bytes);
        assert_eq!((bytes.len(), ring.eighths_used()), (WORDS * 8, 0));
    }
}
