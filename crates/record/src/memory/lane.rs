//! Listens to the probe in one process.

use std::sync::atomic::Ordering;

use steplens_probe::{Message, Ring};

use super::blind;
use super::books::Books;
use crate::journal::Journal;
use crate::sampler::Sampler;
use crate::shared::Mapped;

/// Less than this on threads without a Python frame is not worth a note, and nor is less than a quarter of all.
const NOTABLE_BYTES: u64 = 256 << 20;

pub struct Lane {
    pub index: usize,
    pid: u32,
    ring: Mapped<Ring>,
    books: Books,
    /// Its id in the recording, once it has something to show.
    process: Option<u32>,
}

impl Lane {
    pub fn new(index: usize, pid: u32, ring: Mapped<Ring>) -> Self {
        Self { index, pid, ring, books: Books::default(), process: None }
    }

    pub fn lost(&self) -> u64 {
        self.ring.lost.load(Ordering::Relaxed)
    }

    /// Empties the ring, by way of `buffer`.
    pub fn listen(&mut self, buffer: &mut Vec<u8>, journal: &mut Journal, sampler: &mut Sampler) {
        buffer.clear();
        self.ring.take(buffer);
        let mut rest = buffer.as_slice();
        while let Some(message) = Message::decode(&mut rest) {
            if let Some(spot) = self.books.enter(message, journal) {
                blind::tell(spot, self.pid, journal);
            }
        }
        if !rest.is_empty() {
            self.ring.lost.fetch_add(rest.len().div_ceil(16) as u64, Ordering::Relaxed);
        }
        if self.process.is_none() && self.books.has_news() {
            self.process = Some(sampler.allocating(self.pid, journal));
        }
    }

    pub fn close_window(&mut self, now: u64, journal: &mut Journal) {
        if let Some(process) = self.process.filter(|_| self.books.has_news()) {
            self.books.close_window(process, now, journal);
        }
    }

    /// Notes what the reader of its figures should know.
    pub fn sum_up(&self, journal: &mut Journal) {
        if self.ring.thinned.load(Ordering::Relaxed) != 0 {
            journal.note("the recorder fell behind the job's allocations, so for a while their estimates are coarser");
        }
        if self.books.stackless_bytes > NOTABLE_BYTES.max(self.books.allocated_bytes / 4) {
            journal.note(
                "much was allocated by threads that run no Python, and so is on no line. For JAX on a CPU, \
                 jax.config.update(\"jax_cpu_enable_async_dispatch\", False) puts results on the line that asks",
            );
        }
    }
}
