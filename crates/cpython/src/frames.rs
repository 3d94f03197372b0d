//! Interpreters, their threads, frames and code.

use core::iter::successors;
use core::ops::Range;

use crate::memory::Head;
use crate::{Layout, Memory};

/// More interpreters or threads than this mean that a list has a loop.
const LONGEST_LIST: usize = 1 << 14;

/// A `PyThreadState`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadState {
    /// Where it is.
    pub address: u64,
    /// Its `pthread_t`.
    pub pthread: u64,
    /// The system's id of its thread. 3.10 has none, and after a fork it may be the parent's.
    pub native_id: Option<u32>,
    next: u64,
}

/// A call that has not returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Its caller's frame, or 0.
    pub previous: u64,
    /// Its code object.
    pub code: u64,
    /// The instruction that it is at, in bytes from the start of the code's; negative before the first.
    pub offset: i64,
    /// Whether it only marks an entry from C, and so has no code to read.
    pub is_shim: bool,
}

/// A code object. While it lives, none of this changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    /// Its type, which shows whether this is code at all.
    pub type_object: u64,
    /// A `str`.
    pub file: u64,
    /// A `str`.
    pub name: u64,
    /// A `bytes`, for [`Layout::line_at`].
    pub line_table: u64,
    /// Where it begins.
    pub first_line: u32,
}

impl Layout {
    /// Whether the interpreter has begun to tear itself down.
    pub fn is_finalizing(&self, memory: &impl Memory) -> Option<bool> {
        Some(memory.word(self.runtime, self.state.finalizing)? != 0)
    }

    /// The interpreters of the process, the main one last. There is none before Python has started.
    pub fn interpreters(&self, memory: &impl Memory) -> impl Iterator<Item = u64> {
        let first = memory.word(self.runtime, self.state.interpreters);
        let list = successors(first, |&interpreter| memory.word(interpreter, self.state.next_interpreter));
        list.take_while(|&interpreter| interpreter != 0).take(LONGEST_LIST)
    }

    /// The threads of an interpreter.
    pub fn threads(&self, memory: &impl Memory, interpreter: u64) -> impl Iterator<Item = ThreadState> {
        let (pthread, has_native_id) = (self.state.pthread, self.minor > 10);
        let read = move |address: u64| {
            let head = Head::<256>::read(memory, address, pthread.saturating_add(16))?;
            let native_id = head.word(pthread + 8).filter(|_| has_native_id).map(|id| id as u32);
            (head.word(16)? == interpreter).then_some(())?;
            Some(ThreadState { address, pthread: head.word(pthread)?, native_id, next: head.word(8)? })
        };
        let first = memory.word(interpreter, self.state.threads).and_then(read);
        successors(first, move |thread| read(thread.next)).take(LONGEST_LIST)
    }

    /// Where an interpreter's GIL lies, with the mutexes and condition variables on which threads wait for it.
    pub fn gil(&self, memory: &impl Memory, interpreter: u64) -> Option<Range<u64>> {
        let start = match self.minor {
            ..12 => self.runtime.wrapping_add(self.state.gil),
            _ => memory.word(interpreter, self.state.gil)?,
        };
        Some(start..start.saturating_add(224))
    }

    /// The thread state that holds the GIL at `gil`.
    pub fn gil_holder(&self, memory: &impl Memory, gil: u64) -> Option<u64> {
        let head = Head::<24>::read(memory, gil, 24)?;
        head.word(8).filter(|_| head.int(16) == Some(1))
    }

    /// The innermost frame of a thread, or 0 if it runs no Python.
    pub fn top_frame(&self, memory: &impl Memory, thread_state: u64) -> Option<u64> {
        let current = memory.word(thread_state, self.state.frame)?;
        match self.minor {
            11 => memory.word(current, 8),
            12 => memory.word(current, 0),
            _ => Some(current),
        }
    }

    /// The frame at `address`.
    pub fn frame(&self, memory: &impl Memory, address: u64) -> Option<Frame> {
        let at = &self.frame;
        let head = Head::<112>::read(memory, address, at.owner + 1)?;
        // From 3.14 on, the low bits of a reference are tags.
        let code = head.word(at.code)? & !3;
        let offset = match self.minor {
            10 => i64::from(head.int(at.instruction)?) * 2,
            _ => head.word(at.instruction)?.wrapping_sub(code).wrapping_sub(self.code.instructions) as i64,
        };
        let is_shim = self.minor >= 12 && head.byte(at.owner)? >= 3;
        Some(Frame { previous: head.word(at.previous)?, code, offset, is_shim })
    }

    /// The code object at `address`.
    pub fn code(&self, memory: &impl Memory, address: u64) -> Option<Code> {
        let at = &self.code;
        let head = Head::<144>::read(memory, address, at.line_table + 8)?;
        Some(Code {
            type_object: head.word(8)?,
            file: head.word(at.file)?,
            name: head.word(at.file + 8)?,
            line_table: head.word(at.line_table)?,
            first_line: u32::try_from(head.int(at.first_line)?).ok()?,
        })
    }

    /// An interpreter's `sys.modules`.
    pub fn modules(&self, memory: &impl Memory, interpreter: u64) -> Option<u64> {
        memory.word(interpreter, self.state.modules)
    }
}
