//! The library that CUDA, NVTX, a JVM or a C program loads.

#![cfg(target_os = "linux")]

mod config;

pub use config::{Config, Cuda, Error, Sink};
