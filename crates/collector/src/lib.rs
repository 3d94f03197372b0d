//! The library that CUDA, NVTX, a JVM or a C program loads.
//!
//! A process profiles itself with [`init`], [`start`], [`stop`] and [`shutdown`], and gets a stream through its
//! [`Sink`]. Under `steplens record`, NVTX and CUDA load the library on their own, and all goes to the recorder.
//!
//! It lives in other people's programs. So their threads never wait for ours, memory is bounded and what does not fit is
//! counted, no panic leaves an entry point, and a forked child leaves all that was its parent's alone.

#![cfg(target_os = "linux")]

mod c_api;
mod config;
mod cupti;
mod fork;
mod injection;
mod jni;
mod link;
mod neuron;
mod nvtx;
mod python;
mod session;
mod system;
mod target;
mod thread;
mod writer;

use config::{Config, Cuda, Error, Sink};
use session::{init, shutdown, start, stop};
