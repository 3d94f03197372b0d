//! Reads candidates, and keeps as many of their traces in memory as the budget allows.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use steplens_model::{Contents, FileInfo, Trace, TraceFile};

use super::candidates::Candidate;
use crate::{Cause, ReadError, ReadOptions, read_file};

/// A candidate that turned out to be a trace.
pub struct Loaded {
    pub candidate: Candidate,
    pub info: FileInfo,
    pub contents: Arc<dyn Contents>,
}

pub struct Loader<'a> {
    options: &'a ReadOptions,
    resident_bytes: AtomicUsize,
}

impl<'a> Loader<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        Self { options, resident_bytes: AtomicUsize::new(0) }
    }

    /// Reads the newest first, since those are the likeliest to be wanted.
    pub fn load(&self, mut candidates: Vec<Candidate>) -> (Vec<Loaded>, Vec<(Candidate, ReadError)>) {
        candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.modified));
        self.options.progress.expect(candidates.iter().map(|candidate| candidate.bytes).sum());
        // In batches, or a thread that waits within one file would start the next, and all would be open at once.
        let batches = candidates.chunks(2 * rayon::current_num_threads());
        let (mut loaded, mut failed) = (Vec::new(), Vec::new());
        for batch in batches {
            let results: Vec<_> = batch.par_iter().with_max_len(1).map(|candidate| self.load_one(candidate)).collect();
            for (candidate, result) in batch.iter().cloned().zip(results) {
                match result {
                    Ok((info, contents)) => loaded.push(Loaded { candidate, info, contents }),
                    Err(error) => failed.push((candidate, error)),
                }
            }
        }
        (loaded, failed)
    }

    fn load_one(&self, candidate: &Candidate) -> Result<(FileInfo, Arc<dyn Contents>), ReadError> {
        let TraceFile { info, traces } = read_file(&candidate.path, self.options).inspect_err(|_| {
            self.options.progress.advance(candidate.bytes);
        })?;
        // An open file per trace would run into the limit on descriptors long before the one on memory.
        let descriptor = if self.options.arguments { self.options.resident_bytes / 128 } else { 0 };
        let bytes = traces.iter().map(Trace::heap_bytes).sum::<usize>() + descriptor;
        let before = self.resident_bytes.fetch_add(bytes, Relaxed);
        if before == 0 || !candidate.is_file || before + bytes <= self.options.resident_bytes {
            return Ok((info, Arc::new(Arc::new(traces))));
        }
        Ok((info.clone(), Arc::new(OnDisk { info, options: self.options.clone() })))
    }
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
