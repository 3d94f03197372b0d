//! Gives the calling thread's Python stack an id, and defines new ones to the recorder.
//!
//! The thread is inside a call, so its frames hold still and keep their code alive, with or without the GIL.

#![allow(unsafe_code)]

use foldhash::HashMap;
use steplens_channel::{Entry, Writer};
use steplens_cpython::{Bytes, Code, Layout, Memory, Version};
use steplens_probe::Readable;

use crate::fork::Abandonable;
use crate::system::symbol;

/// Of a deeper stack, the outer frames are left out.
const MOST_FRAMES: usize = 2048;
/// Both ends start afresh after this many, so that a job which keeps making code does not grow them.
const MOST_DEFINITIONS: u32 = 1 << 16;
const LONGEST_TEXT: usize = 4096;
const LARGEST_PART: u64 = 16 << 20;

/// Looked up once, since that waits for the loader.
static INTERPRETER: Abandonable<Option<Option<Interpreter>>> = Abandonable::new();

#[derive(Clone, Copy)]
struct Interpreter {
    layout: Layout,
    code_type: u64,
    /// `PyGILState_GetThisThreadState`, which needs no GIL.
    thread_state: extern "C" fn() -> u64,
}

impl Interpreter {
    fn get() -> Option<Self> {
        if let Some(known) = *INTERPRETER.lock() {
            return known;
        }
        // Not under our lock: a library's constructor may launch a kernel while it holds the loader's.
        let found = Self::find();
        *INTERPRETER.lock().insert(found)
    }

    fn find() -> Option<Self> {
        // New in 3.10.
        symbol(c"Py_NewRef")?;
        let memory = Readable::new()?;
        let version = symbol(c"Py_Version").and_then(|address| memory.word(address, 0));
        let version = version.map_or(Version::SOME_3_10, |version| Version(version as u32));
        let layout = Layout::new(version, symbol(c"_PyRuntime")?, &memory).ok()?;
        let function = symbol(c"PyGILState_GetThisThreadState")? as *const ();
        // SAFETY: it takes nothing and gives a pointer, in every version.
        let thread_state = unsafe { std::mem::transmute::<*const (), extern "C" fn() -> u64>(function) };
        Some(Self { layout, code_type: symbol(c"PyCode_Type")?, thread_state })
    }
}

pub fn forked() {
    INTERPRETER.abandon_if_locked();
}

/// A code object can be freed and another made in its place, with its parts in theirs. So their bytes are compared.
struct Function {
    id: u32,
    object: Code,
    /// Its file, its name and its table of lines.
    parts: [(Bytes, Box<[u8]>); 3],
}

pub struct Stacks {
    python: Interpreter,
    memory: Readable,
    /// By address.
    functions: HashMap<u64, Function>,
    /// By parent, function and instruction.
    stacks: HashMap<(u32, u32, i64), u32>,
    last_id: u32,
    /// The code and the instruction of each frame, innermost first.
    walked: Vec<(u64, i64)>,
}

impl Stacks {
    /// Gives `None` in a process without an interpreter that can be read.
    pub fn for_this_thread() -> Option<Self> {
        let (python, (functions, stacks, walked)) = (Interpreter::get()?, Default::default());
        Some(Self { python, memory: Readable::new()?, functions, stacks, last_id: 0, walked })
    }

    /// Gives `None` if the frames make no sense or could not be defined.
    pub fn current(&mut self, writer: &mut Writer) -> Option<u32> {
        if self.last_id >= MOST_DEFINITIONS {
            writer.write(&Entry::Forget).then_some(())?;
            (self.functions, self.stacks, self.last_id) = Default::default();
        }
        self.walk()?;
        let mut stack = 0;
        while let Some((address, offset)) = self.walked.pop() {
            stack = self.extend(stack, address, offset, writer)?;
        }
        Some(stack)
    }

    fn walk(&mut self) -> Option<()> {
        let (Interpreter { layout, thread_state, .. }, memory) = (&self.python, &self.memory);
        self.walked.clear();
        // From then on, the states of daemon threads are freed under them.
        (!layout.is_finalizing(memory)?).then_some(())?;
        let mut address = layout.top_frame(memory, thread_state())?;
        for _ in 0..MOST_FRAMES {
            let Some(frame) = layout.frame(memory, address) else { break };
            // A frame that has not begun to run is still its caller's work.
            if !frame.is_shim && frame.offset >= 0 {
                self.walked.push((frame.code, frame.offset));
            }
            address = frame.previous;
        }
        Some(())
    }

    fn extend(&mut self, parent: u32, address: u64, offset: i64, writer: &mut Writer) -> Option<u32> {
        let (layout, memory) = (&self.python.layout, &self.memory);
        let object = layout.code(memory, address).filter(|code| code.type_object == self.python.code_type)?;
        let is_same = |(at, bytes): &(Bytes, Box<[u8]>)| memory.slice(at.address, at.length) == Some(bytes);
        let function = match self.functions.get(&address) {
            Some(known) if known.object == object && known.parts.iter().all(is_same) => known,
            _ => {
                self.last_id += 1;
                let function = self.define(self.last_id, object, writer)?;
                self.functions.entry(address).insert_entry(function).into_mut()
            }
        };
        if function.id == 0 {
            return Some(parent);
        }
        let key = (parent, function.id, offset);
        if let Some(&id) = self.stacks.get(&key) {
            return Some(id);
        }
        self.last_id += 1;
        let [.., (_, table)] = &function.parts;
        let line = layout.line_at(table, object.first_line, offset).unwrap_or(object.first_line);
        writer.write(&Entry::Stack { id: self.last_id, parent, code: function.id, line }).then_some(())?;
        self.stacks.insert(key, self.last_id);
        Some(self.last_id)
    }

    /// Its id is 0 for the code with which the interpreter calls `__init__`, which is no function of the program.
    #[cold]
    fn define(&self, id: u32, object: Code, writer: &mut Writer) -> Option<Function> {
        let (layout, memory) = (&self.python.layout, &self.memory);
        let copy = |at: Bytes| Some((at, memory.slice(at.address, at.length.min(LARGEST_PART))?.into()));
        // With the zero that ends it, or a longer text could pass for it.
        let copy_text = |text| {
            let (at, width) = layout.characters(memory, text)?;
            copy(Bytes { length: at.length.saturating_add(width as u64), ..at })
        };
        let parts = [copy_text(object.file)?, copy_text(object.name)?, copy(layout.bytes(memory, object.line_table)?)?];
        let (mut file, mut function) = (vec![0; LONGEST_TEXT], vec![0; LONGEST_TEXT]);
        let file = layout.text(memory, object.file, &mut file)?;
        if file == "__init__" {
            return Some(Function { id: 0, object, parts });
        }
        let function = layout.text(memory, object.name, &mut function)?;
        writer.write(&Entry::Code { id, first_line: object.first_line, file, function }).then_some(())?;
        Some(Function { id, object, parts })
    }
}
