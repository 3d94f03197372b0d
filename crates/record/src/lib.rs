//! The recorder: starts or joins a job, samples its Python processes from outside, and writes a recording.
//!
//! The job comes first. Once it runs, nothing that goes wrong here may stop it, and it is sent no signal but those
//! that were meant for it. Only Linux is supported; elsewhere this crate is empty.

#![cfg(target_os = "linux")]

mod clock;
mod control;
mod device;
mod job;
mod journal;
mod library;
mod memory;
mod neuron;
mod options;
mod sampler;
mod session;
mod shared;
mod supervisor;
mod system;

pub use control::{Request, ask};
pub use job::end_like;
pub use options::{Error, Message, Options, Outcome, Target};
pub use supervisor::record;
