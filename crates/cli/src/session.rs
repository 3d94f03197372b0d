//! Opens the run that a command is about.

use std::path::PathBuf;

use steplens_analysis::{Query, Rules, Selection};
use steplens_formats::{ReadOptions, Wanted, open_runs};
use steplens_model::Run;
use steplens_model::words::counted;
use steplens_output::request::{names, position_of, read_rules};

use crate::args::{Knowledge, Which};
use crate::failure::Failure;
use crate::terminal::{self, Meter};

pub struct Session {
    run: Run,
    selection: Selection,
    rules: Rules,
    /// What no output may replace: the paths, the files of all runs under them, and the rules.
    pub inputs: Vec<PathBuf>,
    /// Shows until it is stopped, since a large run is read again as it is analysed.
    pub meter: Meter,
}

impl Session {
    /// The session lasts until the process ends: freeing gigabytes just before that would only take time.
    pub fn open(
        paths: &[PathBuf],
        which: &Which,
        selection: Selection,
        arguments: bool,
    ) -> Result<&'static Self, Failure> {
        Self::open_with(paths, which, selection, ReadOptions { arguments, ..ReadOptions::default() })
    }

    pub fn open_with(
        paths: &[PathBuf],
        which: &Which,
        selection: Selection,
        options: ReadOptions,
    ) -> Result<&'static Self, Failure> {
        let rules = load_rules(&which.knowledge)?;
        let meter = Meter::start(options.progress.clone());
        let mut runs = open_runs(paths, &ReadOptions { wanted: Wanted::one(which.run.as_deref()), ..options })?;
        let files =
            runs.iter().flat_map(|run| &run.files).flat_map(|file| file.info.snapshots.iter().chain([&file.info]));
        let named = paths.iter().map(|path| if path == "-" { "/dev/stdin".into() } else { path.clone() });
        let inputs = named.chain(files.map(|file| file.path.clone())).chain(which.knowledge.rules.clone()).collect();
        let run =
            runs.remove(which.run.as_deref().map_or(Ok(0), |name| position_of(name, &runs)).map_err(Failure::Usage)?);
        if which.run.is_none() && !runs.is_empty() {
            let others = counted(runs.len() as u64, "other");
            meter.aside(|| {
                terminal::note(&format!(
                    "taking the newest run, {}; --run chooses among {others}: {}",
                    run.name,
                    names(&runs)
                ))
            });
        }
        Ok(Box::leak(Box::new(Self { run, selection, rules, inputs, meter })))
    }

    pub fn query(&self) -> Result<Query<'_>, Failure> {
        Query::new(&self.run, &self.selection, &self.rules).inspect_err(|_| self.meter.stop()).map_err(Failure::from)
    }
}

pub fn load_rules(knowledge: &Knowledge) -> Result<Rules, Failure> {
    let rules = read_rules(knowledge.rules.as_deref()).map_err(Failure::input)?;
    Ok(rules.with_peaks(knowledge.peak_tflops, knowledge.peak_gbps))
}
