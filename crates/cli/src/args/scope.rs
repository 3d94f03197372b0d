//! The flags that several commands share: which run, which part of it, and by which rules.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use steplens_analysis::{NumberSet, Selection};
use steplens_model::WidePs;
use steplens_output::request::time;

use super::positive;

const RULES: &str = "A TOML file of further rules on which kernels and ops are communication, and of peaks";

/// Which run a command is about, and by which rules.
#[derive(Debug, Args)]
#[command(next_help_heading = "What to look at")]
pub struct Which {
    /// Take this run rather than the newest: its name, or any part that only its name has
    #[arg(long, value_name = "NAME")]
    pub run: Option<String>,
    #[command(flatten)]
    pub knowledge: Knowledge,
}

/// What the user knows that no trace tells.
#[derive(Clone, Debug, Args)]
pub struct Knowledge {
    #[arg(help = RULES, long, value_name = "FILE", env = "STEPLENS_RULES", value_hint = ValueHint::FilePath)]
    pub rules: Option<PathBuf>,
    /// The peak of one device in TFLOP/s, for every precision, in place of the built-in figures
    #[arg(long, value_name = "N", value_parser = positive)]
    pub peak_tflops: Option<f64>,
    /// The peak bandwidth of its memory in GB/s
    #[arg(long, value_name = "N", value_parser = positive)]
    pub peak_gbps: Option<f64>,
}

/// Which part of which run a command is about.
#[derive(Debug, Args)]
#[command(next_help_heading = "What to look at")]
pub struct Scope {
    #[command(flatten)]
    pub which: Which,
    #[command(flatten)]
    part: Part,
    /// Only up to this time after the run's start
    #[arg(long, alias = "until", value_name = "TIME", value_parser = time)]
    to: Option<WidePs>,
}

impl Scope {
    pub fn selection(&self) -> Selection {
        self.part.selection(self.to)
    }
}

/// The ranks, the steps and the start. The end is apart, since `--to` is the format in `convert`.
#[derive(Debug, Args)]
#[command(next_help_heading = "What to look at")]
pub struct Part {
    /// Only these ranks, such as 0,2 or 4-7
    #[arg(long, alias = "rank", value_name = "LIST")]
    ranks: Option<NumberSet>,
    /// Only these steps, by position from 0, such as 3 or 2-
    #[arg(long, alias = "step", value_name = "LIST")]
    steps: Option<NumberSet>,
    /// Only from this time after the run's start, such as 250ms or 1.5s
    #[arg(long, value_name = "TIME", value_parser = time)]
    from: Option<WidePs>,
}

impl Part {
    pub fn selection(&self, to: Option<WidePs>) -> Selection {
        Selection { ranks: self.ranks.clone(), steps: self.steps.clone(), from: self.from, to }
    }
}
