//! What the recorder is asked, and what it answers.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use steplens_recording::Progress;

/// What to record.
#[derive(Clone, Debug)]
pub enum Target {
    /// A program and its arguments, which are run.
    Command(Vec<OsString>),
    /// A process that runs already.
    Pid(u32),
}

/// How to record.
#[derive(Clone, Debug)]
pub struct Options {
    /// What, with all its children.
    pub target: Target,
    /// Where to; by default a new file in the current folder.
    pub output: Option<PathBuf>,
    /// Whether `output` may be overwritten.
    pub force: bool,
    /// Whether to load the probe, which sees allocations.
    pub memory: bool,
    /// Whether to be the job's NVTX tool.
    pub nvtx: bool,
    /// Whether to collect CUDA's activity through CUPTI.
    pub cuda: bool,
    /// Whether to read the counters of the job's GPUs through NVML.
    pub nvml: bool,
    /// Whether to record the use of AWS Neuron; by default, if the machine has it.
    pub neuron: Option<bool>,
    /// Samples a second.
    pub rate_hz: u32,
    /// How long to wait before the first sample.
    pub delay: Duration,
    /// How long to go on after that.
    pub duration: Option<Duration>,
    /// Whether to wait for [`Request::Resume`](crate::Request::Resume).
    pub paused: bool,
    /// Parts of paths that count as the user's code.
    pub include: Vec<String>,
    /// Parts of paths that do not. These win.
    pub exclude: Vec<String>,
    /// Whether perf events may be used.
    pub perf: bool,
}

impl Options {
    /// Whether nothing is to be recorded at first.
    pub(crate) fn starts_paused(&self) -> bool {
        self.paused || !self.delay.is_zero()
    }
}

/// Something for the user, while the job runs.
#[derive(Clone, Copy, Debug)]
pub enum Message<'a> {
    /// Something is lost.
    Warning(&'a str),
    /// Something is worth knowing.
    Note(&'a str),
}

/// How a recording went.
#[derive(Debug)]
pub struct Outcome {
    /// The recording, unless none could be begun.
    pub path: Option<PathBuf>,
    /// Whether all of it was written.
    pub is_whole: bool,
    /// Its totals.
    pub progress: Progress,
    /// How the command ended, if one was run.
    pub status: Option<ExitStatus>,
}

/// Why nothing was recorded. No job was started.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The output is there already.
    #[error("{} exists; give another name with -o, or --force to overwrite it", .0.display())]
    Exists(PathBuf),
    /// The output cannot be made.
    #[error("cannot write {}: {}", .0.display(), .1)]
    Output(PathBuf, io::Error),
    /// The command cannot be started.
    #[error("cannot run {}: {}", .0.display(), .1)]
    Command(OsString, io::Error),
    /// The process cannot be read.
    #[error("{0}")]
    Attach(String),
    /// The system refused something basic.
    #[error("cannot record: {0}")]
    System(#[from] io::Error),
}

impl From<nix::Error> for Error {
    fn from(error: nix::Error) -> Self {
        Self::System(error.into())
    }
}
