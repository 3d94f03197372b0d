//! Why an input cannot be used.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use thiserror::Error;

use crate::limits::{FREE_EXPANSION, MAX_EXPANSION};

/// What is wrong with a file, without its name.
#[derive(Debug, Error)]
pub enum Cause {
    /// The system could not read it.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// It has no bytes.
    #[error("the file is empty")]
    Empty,
    /// It stands in for a file that was never fetched.
    #[error("this is a Git LFS pointer, not the trace itself; fetch that with `git lfs pull`")]
    LfsPointer,
    /// It is a report of Nsight Systems, which only that can read.
    #[error(
        "this is a report of Nsight Systems, in NVIDIA's own format; run `nsys export --type sqlite {file}` and open \
         the .sqlite file that it writes"
    )]
    NsightReport {
        /// Its path, as a word for a shell.
        file: String,
    },
    /// It is something else.
    #[error("not a trace: {0}")]
    NotATrace(&'static str),
    /// It expands beyond reason.
    #[error(
        "it expands more than {MAX_EXPANSION} times and past {} MiB, like a compression bomb; \
         if it is a real trace, decompress it first",
        FREE_EXPANSION >> 20
    )]
    Bomb,
    /// It began as a trace, but nothing can be had from it.
    #[error("no event could be read: {0}")]
    Unusable(String),
    /// Two passes over it disagree.
    #[error("the file changed while it was being read; try again when it is complete")]
    Changed,
}

impl From<steplens_store::Fault> for Cause {
    fn from(fault: steplens_store::Fault) -> Self {
        Self::Io(fault.into())
    }
}

/// The error for any fault in a record that was sound when it was first read.
pub fn changed<T>(_: T) -> io::Error {
    io::Error::other(Cause::Changed)
}

/// A file and what is wrong with it.
#[derive(Debug, Error)]
#[error("{}: {cause}", path.display())]
pub struct ReadError {
    /// The file.
    pub path: PathBuf,
    /// The fault.
    pub cause: Cause,
}

/// Why no run could be opened.
#[derive(Debug, Error)]
pub enum OpenError {
    /// Every candidate failed; there is at least one.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
    Unreadable(Vec<Arc<ReadError>>),
    /// There was no candidate.
    #[error(
        "{0}: no trace found; looked for XSpace (*.xplane.pb), Chrome JSON, TFProf contexts, Nsight Systems exports, Perfetto traces, pprof profiles, *.folded, recordings, spark-rapids streams and PyTorch memory snapshots, plain or compressed"
    )]
    NoTrace(String),
}

impl From<ReadError> for OpenError {
    fn from(error: ReadError) -> Self {
        Self::Unreadable(vec![Arc::new(error)])
    }
}
