//! Keeps finding the runs under some paths as captures come and go, reading as little as it can.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use rayon::iter::Either;
use rayon::prelude::*;
use steplens_store::Fault;

use super::candidates::{self, Candidate};
use super::loading::{Loaded, Loader, Outcome};
use super::{FoundRun, remote, sort_into_runs};
use crate::read::glance;
use crate::{ReadError, ReadOptions};

/// Remembers what each file is, for as long as its size and time stay the same.
#[derive(Debug)]
pub struct Watcher {
    paths: Vec<PathBuf>,
    known: HashMap<Candidate, Outcome>,
    /// What the stores held when they last answered.
    objects: Vec<Candidate>,
    /// Whether that was just now.
    is_listed: bool,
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
        Ok(Self { objects: remote::list(&paths)?, is_listed: true, paths, known: HashMap::default() })
    }

    /// Looks again. Links that lead out of the paths are not followed, since others may put files there.
    pub fn look(&mut self, options: &ReadOptions) -> Sighting {
        let (mut candidates, mut unlisted) = candidates::list(&self.paths);
        let roots: Vec<_> = self.paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let is_inside =
            |path: &Path| path.canonicalize().is_ok_and(|path| roots.iter().any(|root| path.starts_with(root)));
        candidates.retain(|candidate| candidate.is_named || is_inside(&candidate.path));
        if !std::mem::take(&mut self.is_listed) {
            match remote::list(&self.paths) {
                Ok(objects) => self.objects = objects,
                Err(error) => {
                    // The runs stay through an outage, or when the credentials expire.
                    self.objects.retain(|it| !(it.path.starts_with(&error.path) && is_missing(&error)));
                    unlisted.push(error);
                }
            }
        }
        candidates.extend(self.objects.iter().cloned());
        let unlisted: Vec<_> = unlisted.into_iter().map(Arc::new).collect();

        let (loader, mut before) = (Loader::new(options), std::mem::take(&mut self.known));
        let (runs, missed) = sort_into_runs(candidates, &unlisted, |candidates| {
            let (mut outcomes, mut unknown) = (Vec::new(), Vec::new());
            for candidate in candidates {
                match before.remove(&candidate).filter(|outcome| !is_worth_retrying(outcome)) {
                    Some(outcome) => outcomes.push(outcome),
                    None => unknown.push(candidate),
                }
            }
            let (glanced, unknown): (Vec<_>, Vec<_>) =
                unknown.into_par_iter().partition_map(|candidate| {
                    match candidate.is_file.then(|| glance(&candidate.path)).flatten() {
                        Some(info) => Either::Left(Ok(Loaded::new(candidate, info, None))),
                        None => Either::Right(candidate),
                    }
                });
            outcomes.extend(glanced);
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

fn is_missing(error: &ReadError) -> bool {
    matches!(remote::fault(error), Some(Fault::Missing(_)))
}

fn is_worth_retrying(outcome: &Outcome) -> bool {
    outcome.as_ref().is_err_and(|failed| remote::fault(&failed.error).is_some_and(Fault::is_passing))
}
