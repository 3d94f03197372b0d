//! A run that has been found but need not be in memory.

use std::hash::{BuildHasher, Hash, Hasher};
use std::io;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use steplens_model::{Contents, FileInfo, Run, RunFile, Trace, WidePs};

use super::loading::{Loaded, Loader};
use crate::{Cause, OpenError, ReadError, ReadOptions, read_file};

/// The files of one run.
#[derive(Clone, Debug)]
pub struct FoundRun {
    /// See [`Run::name`].
    pub name: String,
    /// In name order; at least one.
    pub(super) files: Vec<Loaded>,
    pub(super) unreadable: Vec<Arc<ReadError>>,
}

impl FoundRun {
    /// The number of its files.
    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    /// The size of its files as stored.
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.info.bytes).sum()
    }

    /// When it began, if its clock tells the date.
    pub fn start_since_epoch(&self) -> Option<WidePs> {
        let start = self.files.iter().filter_map(|file| file.info.time()).map(|time| time.start).min();
        start.filter(|&start| Run::is_since_epoch(start))
    }

    /// Changes when one of its files does, or when one comes or goes.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        self.files.iter().for_each(|file| file.candidate.hash(&mut hasher));
        hasher.finish()
    }

    /// Lets go of the traces that finding it left in memory, except those of a pipe.
    pub fn release(&mut self) {
        self.files.iter_mut().filter(|file| file.candidate.is_file).for_each(|file| file.traces = None);
    }

    /// The run with all its traces in memory.
    pub fn load(mut self, options: &ReadOptions) -> Result<Run, OpenError> {
        let on_disk = self.files.extract_if(.., |file| file.traces.is_none()).map(|file| file.candidate).collect();
        for outcome in Loader::new(&ReadOptions { resident_bytes: usize::MAX, ..options.clone() }).load(on_disk) {
            outcome.map_or_else(|failed| self.unreadable.push(failed.error), |file| self.files.push(file));
        }
        if self.files.is_empty() {
            return Err(OpenError::Unreadable(self.unreadable));
        }
        sort_by_name(&mut self.files);
        Ok(self.into_run(options))
    }

    /// The run, which reads the files that are not in memory whenever it needs them.
    pub(super) fn into_run(self, options: &ReadOptions) -> Run {
        let run_file = |(Loaded { info, traces, .. }, position): (Loaded, u32)| RunFile {
            ranks: info.ranks.iter().map(|rank| rank.rank.unwrap_or(position)).collect(),
            contents: match traces {
                Some(traces) => Arc::new(traces),
                None => Arc::new(OnDisk { info: info.clone(), options: options.clone() }),
            },
            info,
        };
        let mut files: Vec<_> = self.files.into_iter().zip(0..).map(run_file).collect();
        files.sort_by_key(|file| file.ranks.first().copied());
        Run {
            name: self.name,
            files,
            unreadable: self.unreadable.iter().map(|error| format!("{error}; left out")).collect(),
        }
    }

    /// Later for a newer run: by the traces' own clock if it tells the date, else by the files'. An empty run
    /// is the least of all.
    pub(super) fn recency(&self) -> impl Ord + use<> {
        let modified =
            self.files.iter().filter_map(|file| file.candidate.modified?.duration_since(UNIX_EPOCH).ok()).max();
        let modified = modified.map(|since| since.as_nanos() as WidePs * 1000);
        let has_events = self.files.iter().any(|file| file.info.time().is_some());
        (has_events, self.start_since_epoch().or(modified), modified, self.files[0].info.path.clone())
    }
}

pub fn sort_by_name(files: &mut [Loaded]) {
    files.sort_by(|a, b| (a.info.path.file_name(), &a.info.path).cmp(&(b.info.path.file_name(), &b.info.path)));
}

/// A file that is read again whenever its traces are needed.
#[derive(Debug)]
struct OnDisk {
    info: FileInfo,
    options: ReadOptions,
}

impl Contents for OnDisk {
    fn traces(&self) -> io::Result<Arc<Vec<Trace>>> {
        self.options.progress.expect(self.info.bytes);
        let file = read_file(&self.info.path, &self.options).map_err(io::Error::other)?;
        if file.info.records != self.info.records || file.info.ranks != self.info.ranks {
            return Err(io::Error::other(ReadError { path: file.info.path, cause: Cause::Changed }));
        }
        Ok(Arc::new(file.traces))
    }
}
