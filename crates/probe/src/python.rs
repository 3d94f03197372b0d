//! The interpreter in this process.

use steplens_cpython::{Layout, Version};

use crate::readable::Readable;

/// What the wrappers looked up; `struct interpreter` in `c/probe.h`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Symbols {
    /// `Py_Version`, or 0 before 3.11.
    pub version: u64,
    /// The address of `_PyRuntime`.
    pub runtime: u64,
    /// The address of `PyCode_Type`.
    pub code_type: u64,
    /// `PyGILState_GetThisThreadState`, which needs no GIL.
    pub thread_state: extern "C" fn() -> u64,
}

#[derive(Clone, Copy)]
pub struct Python {
    pub symbols: Symbols,
    pub layout: Layout,
}

impl Python {
    /// Gives `None` for an interpreter whose frames cannot be read.
    pub fn new(symbols: Symbols) -> Option<Self> {
        let version = if symbols.version == 0 { Version::SOME_3_10 } else { Version(symbols.version as u32) };
        Some(Self { symbols, layout: Layout::new(version, symbols.runtime, &Readable::new()?).ok()? })
    }
}
