//! The arguments of `convert`.

use std::path::PathBuf;

use clap::{Args, ValueEnum, ValueHint};
use steplens_analysis::{Quantity, Selection};
use steplens_model::WidePs;
use steplens_output::request::time;

use super::scope::Part;
use super::{PATHS, Which, positive, setting};

#[derive(Debug, Args)]
pub struct ConvertArguments {
    #[arg(help = PATHS, value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// The form to write
    #[arg(long, value_enum, value_name = "FORMAT")]
    pub to: Target,
    /// The file to write, or - for standard output. For parquet, a folder
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::AnyPath)]
    pub output: PathBuf,
    /// For html: the most that the page may take. Short events merge, and long tables are cut, until it fits
    #[arg(long, value_name = "MB", default_value_t = 20.0, value_parser = positive)]
    pub max_mb: f64,
    /// For pprof: write only this [default: all that the run has]
    #[arg(long, value_enum, value_name = "WHAT")]
    pub measure: Option<Measure>,
    /// For parquet: set one of a table's own options, such as events.args=true
    #[arg(long = "set", value_name = "TABLE.KEY=VALUE", value_parser = setting)]
    pub settings: Vec<(String, String)>,
    #[command(flatten)]
    pub which: Which,
    #[command(flatten)]
    part: Part,
    /// Only up to this time after the run's start
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<WidePs>,
}

impl ConvertArguments {
    pub fn selection(&self) -> Selection {
        self.part.selection(self.until)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Target {
    /// The viewer and the run in one file, which needs no server
    Html,
    /// Trace Event JSON, for chrome://tracing and tools that read PyTorch's traces
    Chrome,
    /// Perfetto's own protobuf, which is much smaller than JSON
    Perfetto,
    /// Time and memory by stack, for go tool pprof
    Pprof,
    /// A folder with a file for each table that has rows, for DuckDB, Polars or pandas
    Parquet,
    /// Text that Nsight Systems' ImportNvtxt makes a report of
    Nvtxt,
    /// A spark-rapids stream's records, as its own converter prints them
    RapidsJson,
}

impl Target {
    pub fn is_of_events(self) -> bool {
        matches!(self, Self::Chrome | Self::Perfetto | Self::Nvtxt)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Measure {
    /// The time of threads, and where they were sampled, their time on a core
    Host,
    /// The time of kernels, copies and fills, under the calls that launched them
    Device,
    /// The bytes that were allocated, and those that were live at the peak
    Memory,
}

impl Measure {
    pub fn quantities(self) -> &'static [Quantity] {
        match self {
            Self::Host => &[Quantity::Host, Quantity::Cpu],
            Self::Device => &[Quantity::Device],
            Self::Memory => &[Quantity::Allocated, Quantity::Peak],
        }
    }
}
