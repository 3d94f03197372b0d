//! Finds trace files and reads them into the model.
//!
//! [`open_runs`] goes from paths to runs, and [`read_file`] from one file to its traces. Both keep what is usable
//! of damaged input and count what is not.

mod attributes;
mod beside;
mod chrome;
mod discover;
mod error;
mod finish;
mod folded;
mod hlo;
mod input;
mod json;
mod limits;
mod memory;
mod neuron;
mod nsys;
mod options;
pub mod perfetto;
pub mod pprof;
pub mod rapids;
mod read;
mod recording;
mod scalene;
mod split;
mod stacks;
mod text;
mod tfprof;
mod turns;
mod wire;
mod xla;
mod xspace;

pub use chrome::export;
pub use discover::{Census, Errand, FoundRun, Outline, Sighting, Surveyed, Watcher, open_runs, outlines, survey};
pub use error::{Cause, OpenError, ReadError};
pub use input::detect::format as detect_format;
pub use options::{Progress, ReadOptions, Wanted};
pub use read::read_file;
pub use steplens_store::public as public_path;

#[cfg(test)]
mod testing {
    use proptest::test_runner::{Config, RngSeed};

    pub fn seeded(cases: u32) -> Config {
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
    }
}
