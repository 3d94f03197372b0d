//! Gives the calling thread's Python stack an id, and defines new ones to the recorder.
//!
//! Code is known by its address, and so is forgotten when that is freed.

use crate::filter::Filter;
use crate::pages::Pages;
use crate::python::Python;
use crate::readable::Readable;
use crate::sampler::mix;
use crate::table::Table;
use crate::{Message, Ring};

/// Of a deeper stack, the outer frames are left out.
const MOST_FRAMES: usize = 512;
/// Both ends start afresh after this many, so that a job which keeps making code does not grow them.
const MOST_DEFINITIONS: u32 = 1 << 17;
const LONGEST_FILE: usize = 4096;
const LONGEST_NAME: usize = 256;
const LONGEST_LINE_TABLE: u64 = 1 << 26;

/// The address of some code, and an offset in it.
type Place = (u64, u64);

pub struct Stacks {
    pub memory: Readable,
    python: Python,
    ring: &'static Ring,
    filter: &'static Filter,
    codes: Table<u32>,
    /// By a hash of parent, code and offset.
    stacks: Table<u32>,
    last_id: u32,
    definitions: u32,
    /// The frames of the present walk, innermost first.
    walked: Pages<Place>,
    /// The frames of the last one with their ids, outermost first. Most of them are the same the next time.
    path: Pages<(Place, u32)>,
    path_length: usize,
    names: Pages<u8>,
}

impl Stacks {
    pub fn new(python: Python, ring: &'static Ring, filter: &'static Filter) -> Option<Self> {
        Some(Self {
            memory: Readable::new()?,
            python,
            ring,
            filter,
            codes: Table::default(),
            stacks: Table::default(),
            last_id: 0,
            definitions: 0,
            walked: Pages::new(MOST_FRAMES)?,
            path: Pages::new(MOST_FRAMES)?,
            path_length: 0,
            names: Pages::new(LONGEST_FILE + LONGEST_NAME)?,
        })
    }

    pub fn is_finalizing(&self) -> bool {
        self.python.layout.is_finalizing(&self.memory) != Some(false)
    }

    /// The id of this thread's stack; `None` if its frames make no sense or could not be defined.
    pub fn current(&mut self) -> Option<u32> {
        if self.definitions >= MOST_DEFINITIONS {
            self.forget()?;
        }
        let depth = self.walk()?;
        let mut stack = 0;
        for level in 0..depth {
            let place = *self.walked.get(depth - 1 - level)?;
            let (known_place, known_stack) = *self.path.get(level)?;
            if level < self.path_length && place == known_place {
                stack = known_stack;
            } else {
                stack = self.stack(stack, place)?;
                *self.path.get_mut(level)? = (place, stack);
                self.path_length = level + 1;
            }
        }
        Some(stack)
    }

    /// To be called when a block is freed that may be a code object.
    pub fn freed(&mut self, address: u64) {
        if self.codes.remove(address).is_some() {
            self.filter.remove(address);
            self.path_length = 0;
        }
    }

    fn walk(&mut self) -> Option<usize> {
        let (layout, thread_state) = (&self.python.layout, (self.python.symbols.thread_state)());
        let mut address = if thread_state == 0 { 0 } else { layout.top_frame(&self.memory, thread_state)? };
        let mut depth = 0;
        for _ in 0..MOST_FRAMES {
            if address == 0 {
                break;
            }
            let frame = layout.frame(&self.memory, address)?;
            // A frame that has not begun to run is still its caller's work.
            if !frame.is_shim && frame.offset >= 0 {
                *self.walked.get_mut(depth)? = (frame.code, frame.offset as u64);
                depth += 1;
            }
            address = frame.previous;
        }
        Some(depth)
    }

    fn stack(&mut self, parent: u32, (address, offset): Place) -> Option<u32> {
        let code = self.codes.get(address).or_else(|| self.define_code(address))?;
        let key = mix(mix(u64::from(parent) << 32 | u64::from(code)) ^ offset);
        if let Some(id) = self.stacks.get(key) {
            return Some(id);
        }
        let (id, line) = (self.next_id(), self.line(address, offset)?);
        self.ring.push(&Message::Stack { id, parent, code, line })?;
        self.stacks.insert(key, id)?;
        Some(id)
    }

    #[cold]
    fn line(&self, address: u64, offset: u64) -> Option<u32> {
        let layout = &self.python.layout;
        let code = layout.code(&self.memory, address)?;
        let table = layout.bytes(&self.memory, code.line_table).filter(|table| table.length < LONGEST_LINE_TABLE)?;
        let table = self.memory.slice(table.address, table.length)?;
        Some(layout.line_at(table, code.first_line, offset as i64).unwrap_or(code.first_line))
    }

    #[cold]
    fn define_code(&mut self, address: u64) -> Option<u32> {
        let id = self.next_id();
        let (Python { symbols, layout }, memory) = (&self.python, &self.memory);
        let code = layout.code(memory, address).filter(|code| code.type_object == symbols.code_type)?;
        let split = layout.text(memory, code.file, self.names.get_mut(..LONGEST_FILE)?)?.len();
        let end = split + layout.text(memory, code.name, self.names.get_mut(split..split + LONGEST_NAME)?)?.len();
        let names = core::str::from_utf8(self.names.get(..end)?).ok()?;
        self.ring.push(&Message::Code { id, first_line: code.first_line, names, split: split as u32 })?;
        self.codes.insert(address, id)?;
        self.filter.add(address);
        Some(id)
    }

    fn next_id(&mut self) -> u32 {
        self.definitions += 1;
        self.last_id = self.last_id.checked_add(1).unwrap_or(1);
        self.last_id
    }

    #[cold]
    fn forget(&mut self) -> Option<()> {
        self.ring.push(&Message::Forget)?;
        core::mem::take(&mut self.codes).iter().for_each(|(address, _)| self.filter.remove(address));
        (self.stacks, self.definitions, self.path_length) = (Table::default(), 0, 0);
        Some(())
    }
}
