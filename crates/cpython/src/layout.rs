//! Where each version keeps its fields.
//!
//! Objects and frames keep their shape within a minor version. The runtime's and the interpreter's state need not,
//! so from 3.13 on their offsets come from the table with which `_PyRuntime` begins.

use core::fmt;

use crate::Memory;

/// A version, as in `PY_VERSION_HEX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub u32);

impl Version {
    /// For 3.10, which has no `Py_Version` to tell the rest.
    pub const SOME_3_10: Self = Self(0x030a_0000);

    /// The 12 of 3.12.4.
    pub fn minor(self) -> u8 {
        self.0.to_be_bytes()[1]
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.to_be_bytes() {
            [major, minor, _, 0] => write!(out, "{major}.{minor}"),
            [major, minor, patch, _] => write!(out, "{major}.{minor}.{patch}"),
        }
    }
}

/// Why an interpreter cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsupported {
    /// It is older than 3.10 or newer than 3.14.
    Version,
    /// It is built without the GIL, which changes the shape of every object.
    FreeThreaded,
    /// Its table of offsets could not be read.
    Unreadable,
}

/// The offsets of one interpreter.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub(crate) minor: u8,
    pub(crate) runtime: u64,
    pub(crate) state: StateOffsets,
    pub(crate) frame: FrameOffsets,
    pub(crate) code: CodeOffsets,
}

/// Within the runtime, an interpreter and a thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StateOffsets {
    pub finalizing: u64,
    pub interpreters: u64,
    pub next_interpreter: u64,
    pub threads: u64,
    pub modules: u64,
    /// Before 3.12 the GIL lies within the runtime; since then an interpreter points to it.
    pub gil: u64,
    /// In 3.11 and 3.12 this leads to a struct on the C stack, which has the frame.
    pub frame: u64,
    pub pthread: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FrameOffsets {
    pub previous: u64,
    pub code: u64,
    pub instruction: u64,
    /// In 3.10, the frame's state.
    pub owner: u64,
    pub locals: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CodeOffsets {
    pub first_line: u64,
    /// The name follows it.
    pub file: u64,
    pub line_table: u64,
    /// In 3.10 frames count instructions themselves, and this is 0.
    pub instructions: u64,
}

impl Layout {
    /// For the interpreter whose `_PyRuntime` is at `runtime`.
    pub fn new(version: Version, runtime: u64, memory: &impl Memory) -> Result<Self, Unsupported> {
        let minor = if version.0 >> 24 == 3 { version.minor() } else { 0 };
        let (state, frame, code) = match minor {
            10 => ([16, 32, 0, 8, 856, 352, 24, 176], [24, 32, 96, 108, 352], [40, 104, 120, 0]),
            11 => ([24, 40, 0, 16, 888, 360, 56, 152], [48, 32, 56, 69, 72], [72, 112, 136, 184]),
            12 => ([24, 40, 0, 72, 944, 384, 56, 136], [8, 0, 56, 70, 72], [68, 112, 136, 192]),
            13 => (published(memory, runtime, [4, 5, 8, 9, 11, 14, 23, 24])?, [8, 0, 56, 70, 72], [68, 112, 136, 200]),
            14 => (published(memory, runtime, [4, 5, 8, 9, 12, 15, 26, 27])?, [8, 0, 56, 74, 80], [68, 112, 136, 208]),
            _ => return Err(Unsupported::Version),
        };
        let [finalizing, interpreters, next_interpreter, threads, modules, gil, current, pthread] = state;
        let [previous, frame_code, instruction, owner, locals] = frame;
        let [first_line, file, line_table, instructions] = code;
        Ok(Self {
            minor,
            runtime,
            state: StateOffsets {
                finalizing,
                interpreters,
                next_interpreter,
                threads,
                modules,
                gil,
                frame: current,
                pthread,
            },
            frame: FrameOffsets { previous, code: frame_code, instruction, owner, locals },
            code: CodeOffsets { first_line, file, line_table, instructions },
        })
    }

    /// The 12 of 3.12.4.
    pub fn minor(&self) -> u8 {
        self.minor
    }
}

/// The given entries of `_Py_DebugOffsets`, whose first three are a cookie, the version and a flag.
fn published(memory: &impl Memory, runtime: u64, mut entries: [u64; 8]) -> Result<[u64; 8], Unsupported> {
    let entry = |index: u64| memory.word(runtime, index * 8).ok_or(Unsupported::Unreadable);
    if entry(0)?.to_ne_bytes() != *b"xdebugpy" {
        return Err(Unsupported::Unreadable);
    }
    if entry(2)? != 0 {
        return Err(Unsupported::FreeThreaded);
    }
    for index in &mut entries {
        *index = entry(*index)?;
    }
    Ok(entries)
}
