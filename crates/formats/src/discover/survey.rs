//! Tells which traces are under some paths, from the first bytes of each file.

use std::path::PathBuf;
use std::time::SystemTime;

use rayon::prelude::*;
use steplens_model::Format;

use super::candidates::{self, Candidate};
use crate::input::{Input, Source};

/// A file that begins like a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Surveyed {
    /// As a [`FileInfo`](steplens_model::FileInfo) would have it.
    pub path: PathBuf,
    /// What it begins like.
    pub format: Format,
    /// Whether it is compressed or otherwise encoded.
    pub is_wrapped: bool,
    /// Its size as stored.
    pub bytes: u64,
    /// When it last changed.
    pub modified: Option<SystemTime>,
}

/// Gives nothing if there is a pipe or a URL among them, where a look has its price. Faults are left for
/// [`open_runs`](super::open_runs) to tell.
pub fn survey(paths: &[PathBuf]) -> Vec<Surveyed> {
    let (candidates, _) = candidates::list(paths);
    if paths.iter().any(|path| steplens_store::is_url(path)) || !candidates.iter().all(|candidate| candidate.is_file) {
        return Vec::new();
    }
    let look = |Candidate { path, bytes, modified, is_named, .. }| {
        let Input { format, source } = Input::open_as(&path, is_named, &Default::default()).ok()?;
        Some(Surveyed { path, format, is_wrapped: matches!(source, Source::Stream(_)), bytes, modified })
    };
    candidates.into_par_iter().filter_map(look).collect()
}
