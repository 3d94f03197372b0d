//! Reads candidates, and keeps as many of their traces in memory as the budgets allow.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steplens_model::{FileInfo, Trace, TraceFile};

use super::candidates::Candidate;
use super::packed::Packed;
use super::remote;
use crate::read::read_candidate;
use crate::{ReadError, ReadOptions};

/// A candidate that turned out to be a trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loaded {
    pub candidate: Candidate,
    pub info: FileInfo,
    /// Absent if they are not in memory.
    #[serde(skip)]
    pub traces: Option<Arc<Vec<Trace>>>,
    /// The same, if there was room for them only so.
    #[serde(skip)]
    pub packed: Option<Arc<Packed>>,
    /// The memory snapshots that were taken of its process.
    pub snapshots: Vec<Loaded>,
}

impl Loaded {
    pub fn new(candidate: Candidate, info: FileInfo, traces: Option<Arc<Vec<Trace>>>) -> Self {
        Self { candidate, info, traces, packed: None, snapshots: Vec::new() }
    }

    /// Lets go of its traces, unless they came from a pipe.
    pub fn release(&mut self) {
        self.traces.take_if(|_| self.candidate.is_file);
        self.packed = None;
        self.snapshots.iter_mut().for_each(Self::release);
    }
}

/// One that did not.
#[derive(Clone, Debug)]
pub struct Failed {
    pub candidate: Candidate,
    pub error: Arc<ReadError>,
}

pub type Outcome = Result<Loaded, Failed>;

pub struct Loader<'a> {
    options: &'a ReadOptions,
    resident_bytes: AtomicUsize,
    packed_bytes: AtomicUsize,
    /// How many more of the traces that are kept may hold their files open.
    spare_files: AtomicUsize,
    /// What is known of files that were read before. Once the budget is spent, reading them again would gain nothing.
    known: HashMap<Candidate, FileInfo>,
}

impl<'a> Loader<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        Self::resume(options, 0, HashMap::default())
    }

    /// Goes on after traces of `resident_bytes` have been kept.
    pub fn resume(options: &'a ReadOptions, resident_bytes: usize, known: HashMap<Candidate, FileInfo>) -> Self {
        let [resident_bytes, packed_bytes, spare_files] = [resident_bytes, 0, most_open_files()].map(AtomicUsize::new);
        Self { options, resident_bytes, packed_bytes, spare_files, known }
    }

    /// Reads the newest first, since those are the likeliest to be wanted.
    pub fn load(&self, candidates: Vec<Candidate>) -> Vec<Outcome> {
        let (mut candidates, passed_over) = remote::screen(candidates);
        candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.modified));
        self.options.progress.expect(candidates.iter().map(|candidate| candidate.bytes).sum());
        // In batches, or a thread that waits within one file would start the next, and all would be open at once.
        let batches = candidates.chunks(2 * rayon::current_num_threads());
        batches
            .flat_map(|batch| {
                batch.par_iter().with_max_len(1).map(|one| self.load_one(one.clone())).collect::<Vec<_>>()
            })
            .chain(passed_over.into_iter().map(Err))
            .collect()
    }

    fn load_one(&self, candidate: Candidate) -> Outcome {
        let is_spent = self.resident_bytes.load(Relaxed) > self.options.resident_bytes;
        if let Some(info) = self.known.get(&candidate).filter(|_| is_spent) {
            self.options.progress.advance(candidate.bytes);
            return Ok(Loaded::new(candidate, info.clone(), None));
        }
        let TraceFile { info, traces } =
            read_candidate(&candidate.path, candidate.is_named, self.options).map_err(|error| {
                self.options.progress.advance(candidate.bytes);
                Failed { candidate: candidate.clone(), error: Arc::new(error) }
            })?;
        let take_file = || self.spare_files.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(1)).is_ok();
        if candidate.is_file && traces.iter().any(|trace| trace.arguments.is_some()) && !take_file() {
            return Ok(Loaded::new(candidate, info, None));
        }
        let bytes = traces.iter().map(Trace::heap_bytes).sum::<usize>();
        let before = self.resident_bytes.fetch_add(bytes, Relaxed);
        if before == 0 || !candidate.is_file || before + bytes <= self.options.resident_bytes {
            return Ok(Loaded::new(candidate, info, Some(Arc::new(traces))));
        }
        Ok(Loaded { packed: self.pack(traces, bytes), ..Loaded::new(candidate, info, None) })
    }

    /// Packs traces of `bytes`, if there is room for that.
    fn pack(&self, traces: Vec<Trace>, bytes: usize) -> Option<Arc<Packed>> {
        let fits = |before: usize, more: usize| before + more < self.options.packed_bytes;
        // No trace shrinks to less than this, and packing it in vain would take time.
        let packed = fits(self.packed_bytes.load(Relaxed), bytes / 8).then(|| Packed::new(traces))?;
        fits(self.packed_bytes.fetch_add(packed.heap_bytes(), Relaxed), packed.heap_bytes()).then(|| Arc::new(packed))
    }
}

/// A quarter of the process's limit. `diff` has two runs, and passes, sockets and output need some too.
fn most_open_files() -> usize {
    #[cfg(unix)]
    if let Ok(limit) = rlimit::Resource::NOFILE.get_soft() {
        return usize::try_from(limit / 4).unwrap_or(usize::MAX);
    }
    usize::MAX
}
