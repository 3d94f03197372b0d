//! One input file: what it is, what was wrong with it, and its traces.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Trace, WidePs};

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// The protobuf that XLA's and TensorFlow's profiler writes.
    XSpace,
    /// Trace Event JSON.
    Chrome,
    /// The pickle of PyTorch's memory snapshot.
    Snapshot,
    /// What `steplens record` writes.
    Recording,
    /// The stream of CUDA and NVTX activity that spark-rapids and our collector write.
    Rapids,
    /// The profile context of TensorFlow's TFProf.
    TfProf,
    /// Scalene's JSON.
    Scalene,
    /// The JSON of AWS Neuron's system profile.
    NeuronProfile,
    /// What `neuron-monitor` prints.
    NeuronMonitor,
    /// The SQLite export of NVIDIA Nsight Systems.
    Nsight,
    /// Perfetto's protobuf.
    Perfetto,
    /// pprof's protobuf.
    Pprof,
    /// Lines of stacks and counts.
    Folded,
}

impl Format {
    /// Whether such a file is often put beside a trace, and then is not the run that is meant.
    pub fn is_aside(self) -> bool {
        matches!(self, Self::Snapshot | Self::Pprof | Self::Folded)
    }

    /// The name that tables show.
    pub fn name(self) -> &'static str {
        match self {
            Self::XSpace => "xspace",
            Self::Chrome => "chrome",
            Self::Snapshot => "snapshot",
            Self::Recording => "recording",
            Self::Rapids => "spark-rapids",
            Self::TfProf => "tfprof",
            Self::Scalene => "scalene",
            Self::NeuronProfile => "neuron-profile",
            Self::NeuronMonitor => "neuron-monitor",
            Self::Nsight => "nsys",
            Self::Perfetto => "perfetto",
            Self::Pprof => "pprof",
            Self::Folded => "folded",
        }
    }
}

/// The software that a trace is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Framework {
    PyTorch,
    TensorFlow,
    Jax,
    /// XLA under a front end that the trace does not name.
    Xla,
}

impl Framework {
    /// Every one.
    pub const ALL: [Self; 4] = [Self::PyTorch, Self::TensorFlow, Self::Jax, Self::Xla];

    /// Its usual name.
    pub fn name(self) -> &'static str {
        match self {
            Self::PyTorch => "PyTorch",
            Self::TensorFlow => "TensorFlow",
            Self::Jax => "JAX",
            Self::Xla => "XLA",
        }
    }
}

/// What a user should know about a file before trusting its figures.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostics {
    /// Records that were damaged and are kept.
    pub repaired: u64,
    /// Records that were lost, by the producer or by the reader.
    pub dropped: u64,
    /// Spans whose times cannot be trusted.
    pub suspect: u64,
    /// Damage, loss, and errors that the producer recorded.
    pub warnings: Vec<String>,
    /// What a sound file cannot tell.
    pub notes: Vec<String>,
}

/// The facts of one rank that outlive its [`Trace`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RankInfo {
    /// The rank that the producer recorded.
    pub rank: Option<u32>,
    /// [`Trace::extent`] on the file's own clock.
    pub time: Option<Range<WidePs>>,
    /// The number of its steps.
    pub steps: usize,
    /// The system's ids of its processes, as far as they are recorded.
    pub pids: Vec<u32>,
}

/// The facts of a file that outlive its traces: enough to place it in a run and to list it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileInfo {
    /// As the user named it, or as found under a folder that they named.
    pub path: PathBuf,
    /// Its format, by content.
    pub format: Format,
    /// Its size as stored.
    pub bytes: u64,
    /// The software that it is of.
    pub framework: Option<Framework>,
    /// The machine that it is from.
    pub host: Option<String>,
    /// The number of ranks in its job.
    pub world_size: Option<u32>,
    /// One for each trace.
    pub ranks: Vec<RankInfo>,
    /// Events as stored.
    pub records: u64,
    /// If each of a producer's files repeats the steps of the one before, a hash of each step's events, sorted.
    pub step_digests: Vec<u64>,
    /// What was wrong with it.
    pub diagnostics: Diagnostics,
    /// The memory snapshots that were taken of its process, whose allocators its trace gives too.
    pub snapshots: Vec<FileInfo>,
}

impl FileInfo {
    /// First start to last end over its ranks, on its own clock.
    pub fn time(&self) -> Option<Range<WidePs>> {
        let times = self.ranks.iter().filter_map(|rank| rank.time.clone());
        times.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
    }
}

/// A file that has been read.
#[derive(Clone, Debug)]
pub struct TraceFile {
    /// What it is.
    pub info: FileInfo,
    /// One for each rank in it; at least one.
    pub traces: Vec<Trace>,
}
