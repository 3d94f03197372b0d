//! What the collector is asked, and what it answers.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

/// Takes the stream. It is called and dropped on the collector's writer thread alone.
pub trait Sink: Send {
    /// Takes one whole frame, the header first. After an error nothing more is written.
    fn write(&mut self, frame: &[u8]) -> Result<(), String>;

    /// Called once, last, also after an error and when `init` fails after the header.
    fn close(&mut self) -> Result<(), String>;
}

/// What to do about CUPTI.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cuda {
    /// Where there is no driver or no CUPTI, or another tool holds it, record NVTX alone.
    #[default]
    IfAvailable,
    /// Fail instead.
    Required,
    /// Leave it alone.
    Off,
}

/// How to collect.
#[derive(Clone, Debug)]
pub struct Config {
    /// A frame is closed once it has this size. CUPTI's buffers have it too, within limits.
    pub buffer_bytes: usize,
    /// How long a record may wait for its frame to be written. Without it, until the frame is full or `stop`.
    pub flush_period: Option<Duration>,
    /// Whether calls of `cudaMallocAsync`, `cudaFreeAsync` and their like are kept.
    pub async_allocations: bool,
    /// What to do about CUPTI.
    pub cuda: Cuda,
    /// The libcupti to use. By default `STEPLENS_CUPTI`, or the one that a search finds.
    pub cupti_path: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            buffer_bytes: 1 << 20,
            flush_period: Some(Duration::from_secs(1)),
            async_allocations: false,
            cuda: Cuda::default(),
            cupti_path: None,
        }
    }
}

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// `init` was called twice without a `shutdown`.
    AlreadyInitialized,
    /// `start` or `stop` was called without `init`.
    NotInitialized,
    /// The sink called the collector, which would wait for the sink.
    CalledFromSink,
    /// [`Cuda::Required`] could not be met, for this reason.
    NoCuda(String),
    /// The sink's first error.
    Sink(String),
    /// The system refused memory or a thread.
    System(String),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AlreadyInitialized => write!(out, "the profiler is already initialized"),
            Self::NotInitialized => write!(out, "the profiler is not initialized"),
            Self::CalledFromSink => write!(out, "the profiler cannot be called from its own writer"),
            Self::NoCuda(reason) => write!(out, "CUDA activity cannot be collected: {reason}"),
            Self::Sink(reason) => write!(out, "the profile could not be written: {reason}"),
            Self::System(reason) => write!(out, "the profiler failed: {reason}"),
        }
    }
}

impl std::error::Error for Error {}
