//! The run that was opened: which it is, and as much of it as has been needed.
//!
//! Small inputs, pipes and URLs are read whole at once. Of others, a question reads only what the command line would.
//! Either way the run stays the one that was meant at the opening, whatever is written under its paths later.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use steplens_formats::{ReadOptions, Surveyed, Wanted, open_runs, survey};
use steplens_model::{Format, Need, Run};
use steplens_output::request::position_of;
use steplens_store::is_url;

use crate::fault::Fault;

/// Read in about a tenth of a second.
const SMALL_BYTES: u64 = 64 << 20;
const USUAL_EXPANSION: u64 = 16;
const NEEDS: [Need; 4] = [Need::NoEvents, Need::Work, Need::NoSteps, Need::Everything];

pub struct Source {
    paths: Vec<PathBuf>,
    name: Option<String>,
    /// The working folder at the opening.
    home: PathBuf,
    /// The traces at the opening, by their paths from the root.
    traces: HashMap<PathBuf, Surveyed>,
    loaded: Mutex<Option<Arc<Loaded>>>,
}

pub struct Loaded {
    pub run: Run,
    /// The names of the other runs, newest first.
    pub others: Vec<String>,
    need: Need,
    has_arguments: bool,
    /// Whether it may read files again, by paths that hold only in the working folder of the opening.
    is_bound_to_home: bool,
}

impl Loaded {
    /// Of files whose paths hold in any working folder.
    pub fn whole(run: Run, others: Vec<String>, has_arguments: bool) -> Self {
        Self { run, others, need: Need::Everything, has_arguments, is_bound_to_home: false }
    }
}

impl Source {
    pub fn open(paths: Vec<PathBuf>, name: Option<String>) -> Result<Self, Fault> {
        let home = working_folder();
        let traces = survey(&paths);
        // A trace keeps its file open, and a job can have more ranks than the usual limit.
        if traces.len() > 100 {
            let _ = rlimit::increase_nofile_limit(4 * traces.len() as u64 + 1024);
        }
        let size = |trace: &Surveyed| trace.bytes.saturating_mul(if trace.is_wrapped { USUAL_EXPANSION } else { 1 });
        let is_small = traces.iter().map(size).fold(0, u64::saturating_add) <= SMALL_BYTES;
        let traces = traces.into_iter().map(|trace| (home.join(&trace.path), trace)).collect();
        let mut source = Self { paths, name, home, traces, loaded: Mutex::default() };
        if is_small {
            let wanted = Wanted::one(source.name.as_deref());
            let runs = open_runs(&source.paths, &ReadOptions { arguments: true, wanted, ..ReadOptions::default() })?;
            source.loaded = Mutex::new(Some(source.choose(runs, Need::Everything, true, true)?));
        } else if let Some(missing) = source.paths.iter().find(|path| !path.exists()) {
            open_runs(std::slice::from_ref(missing), &ReadOptions::default())?;
        }
        Ok(source)
    }

    /// The paths as they hold in the present working folder.
    pub fn paths(&self) -> Vec<PathBuf> {
        let is_at_home = working_folder() == self.home;
        let here = |path: &PathBuf| if is_at_home || is_url(path) { path.clone() } else { self.home.join(path) };
        self.paths.iter().map(here).collect()
    }

    /// The run as far as it has been read. If it has not, all of it: a notebook asks for its name and then its report.
    pub fn any(&self) -> Result<Arc<Loaded>, Fault> {
        let loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner).clone();
        loaded.map_or_else(|| self.load(Need::Everything, false), Ok)
    }

    /// The run with at least this much read.
    pub fn load(&self, need: Need, arguments: bool) -> Result<Arc<Loaded>, Fault> {
        let mut slot = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let paths = self.paths();
        let is_at_home = paths == self.paths;
        // Only the reader of XSpace can leave anything out.
        let has_spaces = self.traces.values().any(|trace| trace.format == Format::XSpace);
        let mut need = if has_spaces { need } else { Need::Everything };
        let mut arguments = arguments || self.has_free_arguments();
        if let Some(loaded) = &*slot {
            need = NEEDS.into_iter().rfind(|&most| most == need || most == loaded.need).unwrap_or_default();
            arguments |= loaded.has_arguments;
            if (need, arguments) == (loaded.need, loaded.has_arguments) && (is_at_home || !loaded.is_bound_to_home) {
                return Ok(Arc::clone(loaded));
            }
        }
        if let Some(changed) = self.first_changed(&paths) {
            return Err(Fault::Input(format!(
                "{}: changed or gone since it was opened; open it again",
                changed.display()
            )));
        }
        // Or both would be in memory at once.
        *slot = None;
        let mut runs = open_runs(&paths, &ReadOptions { need, arguments, ..ReadOptions::default() })?;
        runs.retain(|run| self.files_of(run).any(|path| self.traces.contains_key(&path)));
        Ok(Arc::clone(slot.insert(self.choose(runs, need, arguments, is_at_home)?)))
    }

    /// Of any run, since that may change which is the newest.
    fn first_changed(&self, paths: &[PathBuf]) -> Option<&Path> {
        let now: HashMap<_, _> = survey(paths).into_iter().map(|trace| (self.home.join(&trace.path), trace)).collect();
        let is_same = |then: &Surveyed, now: &Surveyed| match then.format {
            // It may still be growing.
            Format::Recording => now.bytes > then.bytes || now.modified == then.modified,
            _ => (now.bytes, now.modified) == (then.bytes, then.modified),
        };
        let changed = self.traces.iter().filter(|&(path, then)| !now.get(path).is_some_and(|now| is_same(then, now)));
        changed.map(|(_, then)| then.path.as_path()).min()
    }

    fn choose(&self, mut runs: Vec<Run>, need: Need, arguments: bool, is_at_home: bool) -> Result<Arc<Loaded>, Fault> {
        if runs.is_empty() {
            return Err(Fault::Input("none of the traces that were opened can be read".to_owned()));
        }
        let position = self.name.as_deref().map_or(Ok(0), |name| position_of(name, &runs)).map_err(Fault::Usage)?;
        let run = runs.remove(position);
        Ok(Arc::new(Loaded {
            is_bound_to_home: is_at_home && run.files.iter().any(|file| file.contents.resident().is_none()),
            has_arguments: arguments || run.files.iter().all(|file| file.info.format == Format::XSpace),
            run,
            others: runs.into_iter().map(|run| run.name).collect(),
            need,
        }))
    }

    /// Whether keeping them costs only an open file, which spares a second reading if they are wanted after all.
    fn has_free_arguments(&self) -> bool {
        self.traces.values().all(|trace| trace.format == Format::Chrome && !trace.is_wrapped)
    }

    fn files_of(&self, run: &Run) -> impl Iterator<Item = PathBuf> {
        // Runs can share a recording, so their traces tell them apart.
        let has_traces = run.files.iter().any(|file| file.info.format != Format::Recording);
        let own = run.files.iter().filter(move |file| !has_traces || file.info.format != Format::Recording);
        own.map(|file| self.home.join(&file.info.path))
    }
}

fn working_folder() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}
