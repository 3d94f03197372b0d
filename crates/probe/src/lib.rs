//! The library that `steplens record --memory` preloads into a job.
//!
//! The wrappers in `c/` count bytes and call [`entry`] for the few that are sampled. That finds the thread's Python
//! stack and tells the recorder through a [`Ring`] in shared memory. All of it runs inside other people's allocators,
//! so it uses no heap, never waits for the recorder, and gives up a sample rather than fail.
//!
//! The recorder links this crate for [`wire`], [`Message`] and [`Ring`]. Its build script makes the shared library,
//! from `preloaded.rs`. The collector links it for [`Lane`] and [`Readable`].

#![cfg_attr(not(test), no_std)]
#![cfg(target_os = "linux")]

pub mod entry;
mod filter;
mod lane;
mod ledger;
mod mappings;
mod message;
mod pages;
mod process;
mod python;
mod readable;
mod ring;
mod sampler;
mod stacks;
mod system;
mod table;
pub mod wire;

pub use lane::Lane;
pub use message::{BlindSpot, Message};
pub use readable::Readable;
pub use ring::Ring;
pub use sampler::INTERVAL;
