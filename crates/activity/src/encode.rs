//! Writing frames.

use flatbuffers::{FlatBufferBuilder, UOffsetT, WIPOffset};
use foldhash::HashMap;

use crate::fields::{Fields, Record};
use crate::{FIRST_OWN_SLOT, Header, ObjectId};

/// Collects records into one frame after another, reusing its memory.
///
/// A flatbuffer cannot pass 2 GiB: finish a frame long before, going by [`len`](Self::len).
pub struct FrameEncoder {
    builder: FlatBufferBuilder<'static>,
    /// The tables of each list, by its slot.
    lists: Vec<Vec<WIPOffset<()>>>,
    records: usize,
    /// Strings and objects are stored once in a frame.
    texts: HashMap<Box<[u8]>, UOffsetT>,
    objects: HashMap<ObjectId, UOffsetT>,
    /// Whether the builder still holds the frame that was last handed out.
    finished: bool,
}

impl Default for FrameEncoder {
    fn default() -> Self {
        Self::new()
    }
}

impl FrameEncoder {
    /// An encoder with an empty frame.
    pub fn new() -> Self {
        Self {
            builder: FlatBufferBuilder::new(),
            lists: vec![Vec::new(); usize::from(FIRST_OWN_SLOT) + 1],
            records: 0,
            texts: HashMap::default(),
            objects: HashMap::default(),
            finished: false,
        }
    }

    /// Adds a record. What is not UTF-8 in its strings becomes U+FFFD.
    #[inline]
    pub fn push<'a, R: Record<'a>>(&mut self, record: &R) {
        self.reopen();
        let table = record.write(self);
        self.lists[usize::from(R::SLOT)].push(WIPOffset::new(table));
        self.records += 1;
    }

    /// The number of records in the open frame.
    pub fn records(&self) -> usize {
        self.records
    }

    /// Whether the open frame has no records.
    pub fn is_empty(&self) -> bool {
        self.records == 0
    }

    /// The size of the open frame, to within 300 bytes.
    #[inline]
    pub fn len(&self) -> usize {
        if self.finished { 0 } else { self.builder.unfinished_data().len() + 4 * self.records }
    }

    /// Closes the frame and gives its bytes, with the length word. The next record opens another.
    pub fn finish(&mut self) -> &[u8] {
        self.reopen();
        let mut vectors = Vec::new();
        for (slot, list) in (0u16..).zip(&mut self.lists).filter(|(_, list)| !list.is_empty()) {
            vectors.push((4 + 2 * slot, self.builder.create_vector(list)));
            list.clear();
        }
        let root = self.builder.start_table();
        for (vtable_offset, vector) in vectors {
            self.builder.push_slot_always(vtable_offset, vector);
        }
        let root = self.builder.end_table(root);
        self.close(root.value())
    }

    fn close(&mut self, root: UOffsetT) -> &[u8] {
        self.builder.finish_size_prefixed(WIPOffset::<()>::new(root), None);
        self.records = 0;
        self.finished = true;
        self.builder.finished_data()
    }

    #[inline]
    fn reopen(&mut self) {
        if self.finished {
            self.finished = false;
            self.builder.reset();
            self.texts.clear();
            self.objects.clear();
        }
    }

    #[inline]
    pub(crate) fn builder(&mut self) -> &mut FlatBufferBuilder<'static> {
        &mut self.builder
    }

    pub(crate) fn text(&mut self, text: &[u8]) -> UOffsetT {
        if let Some(&offset) = self.texts.get(text) {
            return offset;
        }
        let offset = self.builder.create_string(&String::from_utf8_lossy(text)).value();
        self.texts.insert(text.into(), offset);
        offset
    }

    pub(crate) fn object(&mut self, object: ObjectId) -> UOffsetT {
        if let Some(&offset) = self.objects.get(&object) {
            return offset;
        }
        let offset = object.write(self);
        self.objects.insert(object, offset);
        offset
    }
}

impl Header<'_> {
    /// The frame that starts a stream.
    pub fn encode(&self) -> Vec<u8> {
        let mut encoder = FrameEncoder::new();
        let root = self.write(&mut encoder);
        encoder.close(root).to_vec()
    }
}
