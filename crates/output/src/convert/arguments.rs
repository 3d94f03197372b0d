//! The arguments of a block of spans, read in file order and spelled as the output has them.

use std::io;
use std::ops::Range;

use foldhash::HashMap;
use steplens_model::{Argument, ArgumentSink, ArgumentSource};

/// The most that is remembered of the arguments which many spans share.
const MOST_SHARED_BYTES: usize = 4 << 20;

/// How a format writes an argument.
pub trait Spelling {
    /// What the writer must know of a span's arguments besides their bytes.
    type Note: Copy + Default;

    fn spell(&mut self, name: &str, value: Argument<'_>, note: &mut Self::Note, out: &mut Vec<u8>);
}

/// Serves one block after another, all of one trace.
#[derive(Default)]
pub struct Spelled<S: Spelling> {
    pub spelling: S,
    bytes: Vec<u8>,
    /// For each span of the block.
    records: Vec<(Range<usize>, S::Note)>,
    /// The spans that are still to come, the next one last.
    waiting: Vec<(u64, usize)>,
    /// Of the record at hand.
    start: usize,
    note: S::Note,
    shared_bytes: Vec<u8>,
    shared: HashMap<u64, (Range<usize>, S::Note)>,
}

impl<S: Spelling> Spelled<S> {
    pub fn load(&mut self, file: Option<&dyn ArgumentSource>, sources: impl Iterator<Item = u64>) -> io::Result<()> {
        self.waiting = sources.zip(0..).collect();
        self.records.clear();
        self.records.resize(self.waiting.len(), Default::default());
        let Some(file) = file else { return Ok(()) };
        self.waiting.sort();
        let sources: Vec<u64> = self.waiting.iter().map(|&(source, _)| source).collect();
        self.waiting.reverse();
        self.bytes.clear();
        self.start = 0;
        file.list(&sources, self)
    }

    /// Those of the span at `position` among the sources that were loaded.
    #[inline]
    pub fn of(&self, position: usize) -> (&[u8], S::Note) {
        let (range, note) = &self.records[position];
        (&self.bytes[range.clone()], *note)
    }
}

impl<S: Spelling> ArgumentSink for Spelled<S> {
    fn add(&mut self, name: &str, value: Argument<'_>) {
        self.spelling.spell(name, value, &mut self.note, &mut self.bytes);
    }

    fn end(&mut self) {
        let start = std::mem::replace(&mut self.start, self.bytes.len());
        if let Some((_, position)) = self.waiting.pop() {
            self.records[position] = (start..self.start, std::mem::take(&mut self.note));
        }
    }

    fn remember(&mut self, key: u64) {
        if self.shared_bytes.len() + 64 * self.shared.len() > MOST_SHARED_BYTES {
            self.shared_bytes.clear();
            self.shared.clear();
        }
        let start = self.shared_bytes.len();
        self.shared_bytes.extend_from_slice(&self.bytes[self.start..]);
        self.shared.insert(key, (start..self.shared_bytes.len(), self.note));
    }

    fn recall(&mut self, key: u64) -> bool {
        let Some((range, note)) = self.shared.get(&key) else { return false };
        self.bytes.extend_from_slice(&self.shared_bytes[range.clone()]);
        self.note = *note;
        true
    }
}
