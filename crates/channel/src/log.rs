//! A bounded pool of chunks, which many threads fill and one reader empties. Nobody ever waits.
//!
//! A thread takes the lowest free chunk, so the pages of the others are never touched while the reader keeps up. It
//! publishes each entry by raising the chunk's length, and seals a chunk that it is done with; the reader then frees it.
//! The log may be another process's memory, so the reader trusts nothing in it. All zeros is an empty log.

use std::ffi::CStr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use foldhash::HashMap;
use steplens_probe::wire::Content;

use crate::Entry;

const CHUNKS: usize = 4096;
/// With its head, a chunk has 16 KiB.
const CHUNK_WORDS: usize = 2045;
const CHUNK_BYTES: usize = CHUNK_WORDS * 8;

const OPEN: u32 = 0;
const SEALED: u32 = 1;
/// Sealed in the middle of an entry, which goes on in the thread's next chunk.
const CONTINUED: u32 = 2;

/// 64 MiB of address space.
#[repr(C)]
pub struct Log {
    chunks: [Chunk; CHUNKS],
    /// A bit for each chunk.
    taken: [AtomicU64; CHUNKS / 64],
    last_sequence: AtomicU64,
    /// Records for which there was no room. The reader takes the count.
    pub dropped: AtomicU64,
}

#[repr(C)]
struct Chunk {
    /// Its place among all chunks ever begun, from 1; 0 until it is begun.
    sequence: AtomicU64,
    tid: AtomicU32,
    state: AtomicU32,
    /// In words, as is `read`, which only the reader uses.
    length: AtomicU32,
    read: AtomicU32,
    words: [AtomicU64; CHUNK_WORDS],
}

#[allow(unsafe_code)]
// SAFETY: it has only atomic integers.
unsafe impl Content for Log {
    const FILE_NAME: &CStr = c"steplens-channel-1";
}

impl Log {
    /// One in this process's own memory, for the rest of its life: threads hold on to their chunks.
    #[allow(unsafe_code)]
    pub fn allocate() -> Option<&'static Self> {
        // SAFETY: the size is not 0, zeros are a valid log, and the memory is never freed.
        unsafe { std::alloc::alloc_zeroed(std::alloc::Layout::new::<Self>()).cast::<Self>().as_ref() }
    }

    fn take(&self) -> Option<usize> {
        self.taken.iter().enumerate().find_map(|(group, bits)| {
            let with_lowest_free = |bits: u64| bits.checked_add(1).map(|carried| bits | carried);
            let before = bits.fetch_update(Acquire, Relaxed, with_lowest_free).ok()?;
            Some(group * 64 + before.trailing_ones() as usize)
        })
    }

    fn free(&self, index: usize) {
        let chunk = &self.chunks[index];
        chunk.sequence.store(0, Relaxed);
        [&chunk.state, &chunk.length, &chunk.read].into_iter().for_each(|field| field.store(0, Relaxed));
        self.taken[index / 64].fetch_and(!(1 << (index % 64)), Release);
    }
}

/// One thread's end of a log. Dropping it does not touch the log, which after a fork is the parent's.
pub struct Writer {
    log: &'static Log,
    tid: u32,
    chunk: Option<&'static Chunk>,
    length: usize,
    encoded: Vec<u8>,
}

impl Writer {
    /// For the thread with this id.
    pub fn new(log: &'static Log, tid: u32) -> Self {
        Self { log, tid, chunk: None, length: 0, encoded: Vec::new() }
    }

    /// Appends all of an entry, or, if there is no room, nothing.
    #[inline]
    pub fn write(&mut self, entry: &Entry<'_>) -> bool {
        self.encoded.clear();
        entry.encode(&mut self.encoded);
        match self.chunk.filter(|_| self.length + self.encoded.len() / 8 <= CHUNK_WORDS) {
            Some(chunk) => {
                self.length = append(chunk, self.length, &self.encoded);
                true
            }
            None => self.write_to_new_chunks(),
        }
    }

    #[cold]
    fn write_to_new_chunks(&mut self) -> bool {
        self.seal();
        let needed = self.encoded.len().div_ceil(CHUNK_BYTES);
        let taken: Vec<usize> = std::iter::from_fn(|| self.log.take()).take(needed).collect();
        if taken.len() < needed {
            taken.into_iter().for_each(|index| self.log.free(index));
            return false;
        }
        for (index, piece) in taken.into_iter().zip(self.encoded.chunks(CHUNK_BYTES)) {
            let chunk = &self.log.chunks[index];
            if let Some(previous) = self.chunk.replace(chunk) {
                previous.state.store(CONTINUED, Release);
            }
            chunk.tid.store(self.tid, Relaxed);
            chunk.sequence.store(self.log.last_sequence.fetch_add(1, AcqRel).wrapping_add(1), Release);
            self.length = append(chunk, 0, piece);
        }
        true
    }

    /// Gives up the present chunk, as a thread must before it ends.
    pub fn seal(&mut self) {
        if let Some(chunk) = self.chunk.take() {
            chunk.state.store(SEALED, Release);
        }
    }
}

/// Gives the new length.
#[inline]
fn append(chunk: &Chunk, length: usize, bytes: &[u8]) -> usize {
    let (words, _) = bytes.as_chunks();
    chunk.words[length..].iter().zip(words).for_each(|(slot, word)| slot.store(u64::from_le_bytes(*word), Relaxed));
    chunk.length.store((length + words.len()) as u32, Release);
    length + words.len()
}

/// The other end. A log has one at a time.
#[derive(Default)]
pub struct Reader {
    /// By thread, the start of an entry whose end is still to come.
    unfinished: HashMap<u32, Vec<u8>>,
    bytes: Vec<u8>,
}

impl Reader {
    /// Gives each new entry with its thread's id. Those of one thread come in their order.
    pub fn read(&mut self, log: &Log, mut visit: impl FnMut(u32, Entry<'_>)) {
        // A chunk that is begun during the search could be found without the one before it.
        let begun = 1..=log.last_sequence.load(Acquire);
        let groups = log.taken.iter().map(|bits| bits.load(Acquire)).enumerate().filter(|&(_, bits)| bits != 0);
        let taken = groups
            .flat_map(|(group, bits)| (0..64).filter(move |bit| bits >> bit & 1 != 0).map(move |bit| group * 64 + bit));
        let mut order: Vec<_> = taken.map(|index| (log.chunks[index].sequence.load(Acquire), index)).collect();
        order.sort_unstable();
        for (_, index) in order.into_iter().filter(|(sequence, _)| begun.contains(sequence)) {
            let chunk = &log.chunks[index];
            let (state, length) = (chunk.state.load(Acquire), chunk.length.load(Acquire));
            let words = chunk.words.get(chunk.read.swap(length, Relaxed) as usize..length as usize);
            let tid = chunk.tid.load(Relaxed);
            let mut bytes = self.unfinished.remove(&tid).unwrap_or_else(|| std::mem::take(&mut self.bytes));
            bytes.extend(words.unwrap_or_default().iter().flat_map(|word| word.load(Relaxed).to_le_bytes()));
            if state != OPEN {
                log.free(index);
            }
            let mut rest = bytes.as_slice();
            while let Some(entry) = Entry::decode(&mut rest) {
                visit(tid, entry);
            }
            let left = rest.len();
            if left != 0 && state != SEALED && left <= CHUNKS * CHUNK_BYTES {
                bytes.drain(..bytes.len() - left);
                self.unfinished.insert(tid, bytes);
            } else {
                log.dropped.fetch_add(u64::from(left != 0), Relaxed);
                bytes.clear();
                self.bytes = bytes;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its length varies from nothing to several chunks.
    fn message(number: usize) -> Vec<u8> {
        vec![number as u8; if number.is_multiple_of(500) { number * 7 } else { number % 90 }]
    }

    #[test]
    fn each_thread_is_read_whole_and_in_order_while_it_writes() {
        let (log, mut reader, mut counts) = (Log::allocate().unwrap(), Reader::default(), [0; 4]);
        std::thread::scope(|scope| {
            for tid in 0..4 {
                scope.spawn(move || {
                    let mut writer = Writer::new(log, tid);
                    (0..20_000).for_each(|number| assert!(writer.write(&Entry::Frame(&message(number)))));
                    writer.seal();
                });
            }
            while counts != [20_000; 4] {
                reader.read(log, |tid, entry| {
                    assert_eq!(entry, Entry::Frame(&message(counts[tid as usize])));
                    counts[tid as usize] += 1;
                });
            }
        });
        reader.read(log, |_, _| panic!());
        assert!(log.taken.iter().chain([&log.dropped]).all(|bits| bits.load(Relaxed) == 0));
    }

    #[test]
    fn a_full_log_refuses_whole_entries_until_it_is_read() {
        let (log, frame) = (Log::allocate().unwrap(), vec![7; 10 << 20]);
        let (mut writer, mut read) = (Writer::new(log, 1), Vec::new());
        assert_eq!((0..8).filter(|_| writer.write(&Entry::Frame(&frame))).count(), 6);
        assert!(writer.write(&Entry::Forget));
        Reader::default().read(log, |_, entry| read.push(entry == Entry::Frame(&frame)));
        assert_eq!(read, [true, true, true, true, true, true, false]);
        assert!(writer.write(&Entry::Frame(&frame)));
    }

    #[test]
    fn a_chunk_that_was_overwritten_is_counted_and_passed_over() {
        let (log, mut read) = (Log::allocate().unwrap(), 0);
        let mut writer = Writer::new(log, 1);
        for _ in 0..3 {
            writer.write(&Entry::Forget);
            writer.seal();
        }
        log.chunks[0].words[0].store(u64::MAX, Relaxed);
        log.chunks[1].length.store(u32::MAX, Relaxed);
        Reader::default().read(log, |_, _| read += 1);
        assert_eq!((read, log.dropped.load(Relaxed)), (1, 1));
    }
}
