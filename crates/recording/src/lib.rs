//! The file that `steplens record` writes.
//!
//! A recording is a signature and a version, then [`Batch`]es, each in a block with its length and a checksum. It is
//! only ever appended to, so any prefix of one is a recording too. `docs/recording-format.md` describes the bytes.

mod blocks;
mod device;
mod neuron;
mod records;

pub use blocks::{Batches, Damage, MARKER, Unreadable, VERSION, block, frame, opening, recognises};
pub use device::*;
pub use neuron::*;
pub use records::*;
