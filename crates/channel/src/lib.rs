//! The way from a job's threads to whoever writes their records.
//!
//! Each thread appends [`Entry`]s to a [`Log`], and one [`Reader`] takes them out. In a process that profiles itself
//! the reader is the collector's writer thread. Under `steplens record` the log is a lane of a file that is shared with
//! the recorder, so NVTX needs no thread in the job, and nothing is lost when the job is killed or calls `_exit`.

#![cfg(target_os = "linux")]

mod entry;
mod log;
mod markers;
pub mod neuron;

pub use entry::{Attributes, Entry};
pub use log::{Log, Reader, Writer};
pub use markers::transcribe;

/// The environment variable that has the path of the recorder's file.
pub const VARIABLE: &str = "STEPLENS_CHANNEL";
/// The start of the name of any file that holds the collector under `steplens record`.
pub const LIBRARY_PREFIX: &str = "steplens-collector-";
/// The variable from which NVTX learns which tool to load.
pub const NVTX_VARIABLE: &str = "NVTX_INJECTION64_PATH";

/// Whether a path names a copy of the collector, as the variables of a nested job do.
pub fn is_collector(path: &std::path::Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(LIBRARY_PREFIX) || name.contains("steplens_collector")
}

/// The values of a directory's `paused`.
pub mod switch {
    /// Records are wanted.
    pub const ON: u32 = 0;
    /// Not now.
    pub const PAUSED: u32 = 1;
    /// Never again.
    pub const OVER: u32 = 2;
}
