//! Keeps finding the runs under some paths as captures come and go, reading as little as it can.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::candidates::{self, Candidate};
use super::loading::{Loaded, Loader, Outcome};
use super::{FoundRun, sort_into_runs};
use crate::read::glance;
use crate::{ReadError, ReadOptions};

/// Remembers what each file is, for as long as its size and time stay the same.
#[derive(Debug)]
pub struct Watcher {
    paths: Vec<PathBuf>,
    known: HashMap<Candidate, Outcome>,
}

/// What is under the paths now.
#[derive(Debug, Default)]
pub struct Sighting {
    /// Newest first.
    pub runs: Vec<FoundRun>,
    /// The files that should be traces and are not, each with its fault.
    pub problems: Vec<String>,
}

impl Watcher {
    /// A watcher that knows nothing yet. The paths must exist now; one that goes later is just a problem.
    pub fn new(paths: Vec<PathBuf>) -> Result<Self, ReadError> {
        candidates::check_exist(&paths)?;
        Ok(Self { paths, known: HashMap::default() })
    }

    /// Looks again. Links that lead out of the paths are not followed, since others may put files there.
    pub fn look(&mut self, options: &ReadOptions) -> Sighting {
        let (mut candidates, unlisted) = candidates::list(&self.paths);
        let roots: Vec<_> = self.paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let is_inside =
            |path: &Path| path.canonicalize().is_ok_and(|path| roots.iter().any(|root| path.starts_with(root)));
        candidates.retain(|candidate| candidate.is_named || is_inside(&candidate.path));

        let (loader, mut before) = (Loader::new(options), std::mem::take(&mut self.known));
        let (runs, missed) = sort_into_runs(candidates, unlisted, |candidates| {
            let (mut outcomes, mut unknown) = (Vec::new(), Vec::new());
            for candidate in candidates {
                let at_a_glance = || Some(Ok(Loaded::new(candidate.clone(), glance(&candidate.path)?, None)));
                match before.remove(&candidate).or_else(|| candidate.is_file.then(at_a_glance)?) {
                    Some(outcome) => outcomes.push(outcome),
                    None => unknown.push(candidate),
                }
            }
            outcomes.extend(loader.load(unknown));
            self.known.extend(outcomes.iter().map(|outcome| match outcome.clone() {
                Ok(file) => (
                    file.candidate.clone(),
                    Ok(Loaded { traces: file.traces.filter(|_| !file.candidate.is_file), ..file }),
                ),
                Err(failed) => (failed.candidate.clone(), Err(failed)),
            }));
            outcomes
        });
        Sighting { runs, problems: missed.iter().map(ToString::to_string).collect() }
    }
}
