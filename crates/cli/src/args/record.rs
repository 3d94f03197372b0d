//! The flags of `record`, `pause` and `resume`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueHint, value_parser};

#[derive(Debug, Args)]
pub struct RecordArguments {
    /// The command to run
    #[arg(trailing_var_arg = true, required_unless_present = "pid", value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
    /// Join this running process and its children instead
    #[arg(short, long, conflicts_with_all = ["command", "memory", "cuda"], value_parser = value_parser!(u32).range(1..1 << 31))]
    pub pid: Option<u32>,
    /// The file to write [default: SCRIPT.steplens, numbered if that exists]
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
    /// Overwrite the file if it exists
    #[arg(long)]
    pub force: bool,
    /// Also record allocations, copies and leaks
    #[arg(long)]
    pub memory: bool,
    /// Also record CUDA's kernels, copies and calls. No other GPU profiler can run beside this
    #[arg(long)]
    pub cuda: bool,
    /// Do not record NVTX ranges, which are recorded by way of two environment variables
    #[arg(long)]
    pub no_nvtx: bool,
    /// Do not read the utilisation, memory and power of the job's GPUs
    #[arg(long)]
    pub no_nvml: bool,
    /// Record the use of AWS Neuron, even if no device or runtime is found
    #[arg(long, overrides_with = "no_neuron")]
    pub neuron: bool,
    /// Do not, even if one is: preload nothing for it, and start no neuron-monitor
    #[arg(long)]
    pub no_neuron: bool,
    /// Samples a second
    #[arg(long, value_name = "HZ", default_value_t = 100, value_parser = value_parser!(u32).range(1..=2000))]
    pub rate: u32,
    /// Begin to sample only after this time, such as 30s or 2m
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub delay: Option<Duration>,
    /// End the recording after this time of sampling. The job goes on
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub duration: Option<Duration>,
    /// Begin to sample only at `steplens resume`
    #[arg(long, conflicts_with = "delay")]
    pub paused: bool,
    /// Count files whose path holds this as your code, such as a package's name. May be repeated
    #[arg(long, value_name = "PART", value_hint = ValueHint::AnyPath)]
    pub include: Vec<String>,
    /// Charge files whose path holds this to the line that calls them. May be repeated
    #[arg(long, value_name = "PART", value_hint = ValueHint::AnyPath)]
    pub exclude: Vec<String>,
    /// Use no perf events. The split into Python, native and system time is then an estimate
    #[arg(long)]
    pub no_perf: bool,
}

#[derive(Debug, Args)]
pub struct RecordingArguments {
    /// The file that `steplens record` is writing
    #[arg(value_hint = ValueHint::FilePath)]
    pub recording: PathBuf,
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let units = [("ms", 0.001), ("s", 1.0), ("", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)];
    let seconds = units.iter().find(|(name, _)| *name == unit).zip(number.trim().parse::<f64>().ok());
    seconds
        .and_then(|((_, unit), number)| Duration::try_from_secs_f64(number * unit).ok())
        .ok_or("expected a number with a unit (ms, s, m or h), such as 30s")
}
