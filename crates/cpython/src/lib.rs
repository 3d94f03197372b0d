//! Reads the state of a 64-bit CPython 3.10 to 3.14 from its memory, without its help.
//!
//! The recorder uses this from outside the process and the probe from within an allocator, so nothing here allocates.
//! Memory may change while it is read: every pointer and size is distrusted, and every walk is bounded.

#![cfg_attr(not(test), no_std)]

mod frames;
mod layout;
mod lines;
mod memory;
mod objects;
mod tasks;

pub use frames::{Code, Frame, ThreadState};
pub use layout::{Layout, Unsupported, Version};
pub use memory::Memory;
pub use objects::{Bytes, Entries};
pub use tasks::Suspended;
