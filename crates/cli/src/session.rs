//! Opens the run that a command is about.

use std::path::{Path, PathBuf};

use steplens_analysis::{Query, Rules, Selection};
use steplens_formats::{ReadOptions, Wanted, open_runs};
use steplens_model::Run;
use steplens_model::words::counted;

use crate::args::{Knowledge, Which};
use crate::failure::Failure;
use crate::terminal::{self, Meter};

/// The most runs to name in one message.
const NAMED_RUNS: usize = 20;

pub struct Session {
    run: Run,
    selection: Selection,
    rules: Rules,
    /// The files of all runs under the paths.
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
        let inputs = runs.iter().flat_map(|run| &run.files).map(|file| file.info.path.clone()).collect();
        let run = runs.remove(which.run.as_deref().map_or(Ok(0), |name| position_of(name, &runs))?);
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
    let path = knowledge.rules.as_deref();
    let failed = |error: &dyn std::fmt::Display| {
        let (path, error) = (path.unwrap_or(Path::new("rules")).display(), error.to_string());
        Failure::Input(vec![format!("{path}: {}", error.split_whitespace().collect::<Vec<_>>().join(" "))])
    };
    let own = path.map(steplens_store::read_text).transpose().map_err(|error| failed(&error))?;
    let rules = Rules::new(&own.unwrap_or_default()).map_err(|error| failed(&error))?;
    Ok(rules.with_peaks(knowledge.peak_tflops, knowledge.peak_gbps))
}

/// The run called `name`, else the only one whose name ends in it, else the only one whose name has it.
fn position_of(name: &str, runs: &[Run]) -> Result<usize, Failure> {
    let tests: [&dyn Fn(&str) -> bool; 3] =
        [&|run| Path::new(run) == Path::new(name), &|run| Path::new(run).ends_with(name), &|run| run.contains(name)];
    for test in tests {
        match (0..runs.len()).filter(|&position| test(&runs[position].name)).collect::<Vec<_>>()[..] {
            [] => {}
            [position] => return Ok(position),
            _ => return Err(Failure::Usage(format!("`{name}` fits more than one run; there are: {}", names(runs)))),
        }
    }
    Err(Failure::Usage(format!("no run is called `{name}`; there are: {}", names(runs))))
}

fn names(runs: &[Run]) -> String {
    let mut names: Vec<_> = runs.iter().take(NAMED_RUNS).map(|run| run.name.clone()).collect();
    names.extend((runs.len() > NAMED_RUNS).then(|| format!("and {} older", runs.len() - NAMED_RUNS)));
    names.join(", ")
}
