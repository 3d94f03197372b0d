//! The command line, defined once for parsing, help and completions.

mod capture;
mod convert;
mod record;
mod scope;
mod urls;
mod view;

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};
use clap_complete::Shell;
use steplens_analysis::{Report, TABLES, Table};

pub use self::capture::CaptureArguments;
pub use self::convert::{ConvertArguments, Measure, Target};
pub use self::record::{RecordArguments, RecordingArguments};
pub use self::scope::{Knowledge, Scope, Which};
pub use self::urls::command_line;
pub use self::view::ViewArguments;

/// Where does my step go? Records Python jobs, and reads traces of JAX, PyTorch and TensorFlow, in seconds at any size.
#[derive(Debug, Parser)]
#[command(
    name = "steplens",
    version,
    max_term_width = 120,
    after_help = "\
Examples:
  steplens record -- python train.py    Record time per line of a job
  steplens capture localhost:9012       Trace a job that has a profiler server
  steplens report logs/                 Summarise the newest run under logs/
  steplens view logs/                   Open the timeline and the tables in a browser
  steplens diff before/ after/          See what changed, and whether it is more than noise
  steplens show kernels trace.json.gz   List one table
  steplens tables logs/                 See which tables have data

Exit status: 0 done, 1 an input or the environment is at fault, 2 usage, 3 --fail-over tripped."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Run a Python job, or join one, and record time and memory per line
    #[command(after_help = "\
Examples:
  steplens record -- python train.py
  steplens record --memory -o run.steplens -- torchrun --nproc-per-node 2 train.py
  steplens record --delay 1m --duration 30s -- python train.py   Leave out the start; the job goes on afterwards
  steplens record --pid 4242 --duration 10s

The command keeps its input, output and exit status. Then: steplens report FILE, or steplens view FILE.")]
    Record(RecordArguments),

    /// Pause a recording that is being made
    Pause(RecordingArguments),

    /// Resume a recording that is paused or delayed
    Resume(RecordingArguments),

    /// Trace running JAX, TensorFlow or PyTorch/XLA jobs through their profiler servers
    #[command(after_help = "\
Examples:
  steplens capture localhost:9012                     After jax.profiler.start_server(9012) in the job
  steplens capture worker-0:9012 worker-1:9012 --duration 5s --logdir logs/
  steplens capture localhost:9012 --continuous --snapshot-every 1m
  steplens capture controller:9012 --pathways --logdir gs://bucket/logs

It prints each capture's folder. Ctrl-C keeps what was recorded. If a host fails, the others' data is kept and the exit \
status is 1. A pathwaysutils server is sent the token in PATHWAYS_PROFILING_AUTH_TOKEN.")]
    Capture(CaptureArguments),

    /// Fail if a Pathways capture has only its controller's file; `steplens.trace` asks this
    #[command(hide = true)]
    CheckWorkers {
        /// The capture's folder
        folder: PathBuf,
    },

    /// Diagnose a run: step time, where it goes, what is lost and in which line
    #[command(after_help = "\
Examples:
  steplens report logs/
  steplens report logs/ --steps 2-          Leave out two warm-up steps
  steplens report rank*.json.gz --ranks 0,3
  zstdcat trace.json.zst | steplens report - --format json")]
    Report(ReportArguments),

    /// Compare two runs: is the new one slower beyond noise, and where
    #[command(after_help = "\
Examples:
  steplens diff before/ after/
  steplens diff main/ branch/ --steps 2- --fail-over 5   In CI: exit 3 if a step takes over 5% longer")]
    Diff(DiffArguments),

    /// Open runs in the browser: overview, timeline, flame graph and tables
    #[command(after_help = "\
Examples:
  steplens view logs/
  steplens view logs/ --no-open --port 7837   Then, on your laptop: ssh -L 7837:localhost:7837 HOST
  steplens view logs/ --host 0.0.0.0          For others on the network; the URL has a token")]
    View(ViewArguments),

    /// Print one table of a run
    #[command(after_help = "\
Examples:
  steplens show steps logs/
  steplens show kernels logs/ --from 1.5s --to 2s --limit 50
  steplens show ops logs/ --set python=true --format csv
  steplens show events logs/ -o events.parquet      For DuckDB, Polars or pandas")]
    Show(ShowArguments),

    /// List the tables; with a path, those that have data
    #[command(after_help = "\
Examples:
  steplens tables
  steplens tables logs/
  steplens tables --format json      With every column and its definition")]
    Tables(TablesArguments),

    /// Write a run, or a part of it, as one page to send to someone or in another tool's format
    #[command(after_help = "\
Examples:
  steplens convert logs/ --to html -o run.html
  steplens convert logs/ --to perfetto -o run.pftrace                    All ranks in one file
  steplens convert logs/ --to perfetto -o cut.pftrace --ranks 0,5 --steps 3
  steplens convert logs/ --to chrome -o cut.json --from 1.5s --until 2s
  steplens convert logs/ --to pprof -o device.pb.gz --measure device     Then: go tool pprof -http : device.pb.gz
  steplens convert logs/ --to parquet -o tables/
  steplens convert rapids-profile-app-0.bin.zstd --to nvtxt -o run.nvtxt")]
    Convert(ConvertArguments),

    /// Copy traces to an object store
    #[command(after_help = "\
Examples:
  steplens upload logs/ gs://bucket/logs
  steplens upload train.steplens s3://bucket/runs/")]
    Upload(UploadArguments),

    /// Print a script that completes steplens's commands in a shell
    #[command(after_help = "\
Examples:
  source <(steplens completions bash)
  steplens completions zsh > ~/.zfunc/_steplens
  steplens completions fish > ~/.config/fish/completions/steplens.fish")]
    Completions {
        /// The shell
        shell: Shell,
    },
}

const PATHS: &str = "Trace files, folders to search, gs://, s3:// or az:// URLs, or - for standard input";

#[derive(Debug, Args)]
pub struct ReportArguments {
    #[arg(help = PATHS, value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    pub format: SummaryFormat,
    /// Rows to give of each table
    #[arg(long, value_name = "N", default_value_t = Report::USUAL_TOP)]
    pub limit: usize,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Debug, Args)]
pub struct DiffArguments {
    /// The run to compare with: a trace, or a folder whose newest run is taken
    #[arg(value_hint = ValueHint::AnyPath)]
    pub base: PathBuf,
    /// The run to judge
    #[arg(value_hint = ValueHint::AnyPath)]
    pub new: PathBuf,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    pub format: SummaryFormat,
    /// Exit with 3 if the new run is slower beyond noise, and by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub fail_over: Option<f64>,
    /// Rows to give of each list [default: 8 in text, else all]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Compare two pprof profiles by this measure [default: the first that both have]
    #[arg(long, value_name = "NAME")]
    pub measure: Option<String>,
    /// Take this run under BASE, as --run does under NEW
    #[arg(long, value_name = "NAME")]
    pub base_run: Option<String>,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Debug, Args)]
pub struct ShowArguments {
    /// The table
    #[arg(value_parser = table_parser())]
    pub table: &'static Table,
    #[arg(help = PATHS, value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// How to write it [default: by the name of the output file, else text]
    #[arg(long, value_enum)]
    pub format: Option<TableFormat>,
    /// Give at most this many rows [default: 25 in text, else all]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Set one of the table's own options, which `steplens tables` lists
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    pub settings: Vec<(String, String)>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Debug, Args)]
pub struct TablesArguments {
    #[arg(help = PATHS, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// How to print them
    #[arg(long, value_enum, default_value_t)]
    pub format: SummaryFormat,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Debug, Args)]
pub struct UploadArguments {
    /// A file, or a folder whose files keep their names below the URL
    #[arg(value_hint = ValueHint::AnyPath)]
    pub path: PathBuf,
    /// Where it goes: gs://, s3:// or az://
    #[arg(value_hint = ValueHint::Url)]
    pub url: PathBuf,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum SummaryFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum TableFormat {
    Text,
    Json,
    Csv,
    Parquet,
}

fn table_parser() -> impl TypedValueParser<Value = &'static Table> {
    PossibleValuesParser::new(TABLES.iter().map(|table| PossibleValue::new(table.name).help(table.about)))
        .try_map(|name| TABLES.iter().copied().find(|table| table.name == name).ok_or("no such table"))
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&number: &f64| number > 0.0 && number < 1e9).ok_or("expected a number above 0")
}

fn percent(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|&percent: &f64| percent >= 0.0)
        .ok_or("expected a percentage, such as 5")
}
