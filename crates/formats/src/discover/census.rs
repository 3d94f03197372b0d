//! Finds runs while other machines read the files.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::FileInfo;
use steplens_store::Fault;

use super::candidates::Candidate;
use super::loading::{Failed, Loaded, Loader, Outcome};
use super::{FoundRun, at_least_one, list, remote, sort_into_runs};
use crate::{Cause, OpenError, ReadError, ReadOptions};

/// A file to look at, and whether the user named it rather than a folder above it.
pub type Errand = (PathBuf, bool);

/// What a file turned out to be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline(Result<FileInfo, Refusal>);

/// A [`Cause`], with as much as tells whether a user would miss the file.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Refusal {
    NsightReport(String),
    Unusable(String),
    Bomb,
    Changed,
    Other(String),
}

/// The files under some paths, and what is known of them so far.
#[derive(Debug)]
pub struct Census {
    paths: Vec<PathBuf>,
    candidates: Vec<Candidate>,
    unlisted: Vec<Arc<ReadError>>,
    outlines: HashMap<PathBuf, Outline>,
}

impl Census {
    /// Lists the files, and reads none.
    pub fn new(paths: Vec<PathBuf>) -> Result<Self, OpenError> {
        let (candidates, unlisted) = list(&paths)?;
        if let Some(pipe) = candidates.iter().find(|candidate| !candidate.is_file) {
            let cause = Cause::Io(io::Error::other("other machines cannot read a pipe"));
            return Err(ReadError { path: pipe.path.clone(), cause }.into());
        }
        Ok(Self { paths, candidates, unlisted, outlines: HashMap::default() })
    }

    /// The files whose [`outlines`] are needed next. Some are needed only if others prove unreadable.
    pub fn errands(&self) -> Vec<Errand> {
        let mut errands = Vec::new();
        sort_into_runs(self.candidates.clone(), &[], |candidates| {
            if errands.is_empty() {
                let unseen = candidates.iter().filter(|it| !self.outlines.contains_key(&it.path));
                errands.extend(unseen.map(|it| (it.path.clone(), it.is_named)));
            }
            self.outcomes(candidates)
        });
        errands
    }

    /// Takes in what [`outlines`] found.
    pub fn add(&mut self, outlines: impl IntoIterator<Item = (PathBuf, Outline)>) {
        self.outlines.extend(outlines);
    }

    /// The runs that [`open_runs`](super::open_runs) gives, once no errand is left.
    pub fn runs(&self) -> Result<Vec<FoundRun>, OpenError> {
        let (runs, missed) = sort_into_runs(self.candidates.clone(), &self.unlisted, |it| self.outcomes(it));
        at_least_one(runs, missed, &self.paths)
    }

    fn outcomes(&self, candidates: Vec<Candidate>) -> Vec<Outcome> {
        let outcome = |candidate: Candidate| {
            Some(match self.outlines.get(&candidate.path)?.0.clone() {
                Ok(info) => Ok(Loaded::new(candidate, info, None)),
                Err(refusal) => {
                    let error = Arc::new(ReadError { path: candidate.path.clone(), cause: refusal.into() });
                    Err(Failed { candidate, error })
                }
            })
        };
        candidates.into_iter().filter_map(outcome).collect()
    }
}

/// Reads the files, and gives an outline of each. Fails only for what another try may mend, such as a lost connection.
pub fn outlines(errands: &[Errand]) -> Result<Vec<Outline>, OpenError> {
    let options = ReadOptions { resident_bytes: 0, packed_bytes: 0, ..ReadOptions::default() };
    let outline = |(path, is_named): &Errand| {
        // A file that only this machine lacks is a fault of the cluster, and must not just go missing from the run.
        let (found, _) = list(std::slice::from_ref(path))?;
        let found = found.into_iter().map(|it| Candidate { is_named: *is_named, ..it }).take(1).collect();
        Ok(Outline(match Loader::new(&options).load(found).pop() {
            Some(Ok(file)) => Ok(file.info),
            Some(Err(Failed { error, .. })) if remote::fault(&error).is_some_and(Fault::is_passing) => {
                return Err(OpenError::Unreadable(vec![error]));
            }
            Some(Err(Failed { error, .. })) => Err(Refusal::from(&error.cause)),
            None => Err(Refusal::Changed),
        }))
    };
    errands.iter().map(outline).collect()
}

impl From<&Cause> for Refusal {
    fn from(cause: &Cause) -> Self {
        match cause {
            Cause::NsightReport { file } => Self::NsightReport(file.clone()),
            Cause::Unusable(reason) => Self::Unusable(reason.clone()),
            Cause::Bomb => Self::Bomb,
            Cause::Changed => Self::Changed,
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<Refusal> for Cause {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::NsightReport(file) => Self::NsightReport { file },
            Refusal::Unusable(reason) => Self::Unusable(reason),
            Refusal::Bomb => Self::Bomb,
            Refusal::Changed => Self::Changed,
            Refusal::Other(message) => Self::Io(io::Error::other(message)),
        }
    }
}
