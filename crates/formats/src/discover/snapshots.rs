//! Joins memory snapshots to the traces of the processes that they were taken of.

use std::sync::Arc;

use steplens_model::{Contents, FileInfo, Format, Framework, Trace};

use super::candidates::{file_name, folder, rank_in_name};
use super::loading::Loaded;
use crate::memory::join_snapshots;

/// Moves each snapshot into the one file of `files` that has its rank and overlaps its time. The others stay.
pub fn join(files: &mut Vec<Loaded>) {
    let snapshots: Vec<_> = files.extract_if(.., |file| file.info.format == Format::Snapshot).collect();
    let mut alone = Vec::new();
    for snapshot in snapshots {
        let mut fitting: Vec<_> = files.iter_mut().filter(|file| belongs(&snapshot.info, &file.info)).collect();
        if fitting.len() > 1 {
            fitting.retain(|file| folder(&file.info.path) == folder(&snapshot.info.path));
        }
        match &mut fitting[..] {
            [file] => file.snapshots.push(snapshot),
            _ => alone.push(snapshot),
        }
    }
    files.extend(alone);
}

fn belongs(snapshot: &FileInfo, file: &FileInfo) -> bool {
    let ([own], [other], Some(Framework::PyTorch)) = (&snapshot.ranks[..], &file.ranks[..], file.framework) else {
        return false;
    };
    let is_same_rank = match (own.rank, other.rank.or_else(|| rank_in_name(&file.path)?.parse().ok())) {
        (Some(own), Some(other)) => own == other,
        (Some(own), None) => own == 0,
        (None, _) => file.world_size.is_none_or(|size| size == 1),
    };
    is_same_rank
        && file.format != Format::Recording
        && own.time.as_ref().zip(other.time.as_ref()).is_some_and(|(a, b)| a.start <= b.end && b.start <= a.end)
}

/// The snapshots of one file.
#[derive(Debug, Default)]
pub struct Joined(Vec<(String, Arc<dyn Contents>)>);

impl Joined {
    pub fn add(&mut self, info: &FileInfo, contents: Arc<dyn Contents>) {
        self.0.push((file_name(&info.path), contents));
    }

    pub fn attach(&self, mut traces: Arc<Vec<Trace>>) -> Arc<Vec<Trace>> {
        if !self.0.is_empty() {
            Arc::make_mut(&mut traces).iter_mut().for_each(|trace| join_snapshots(trace, self.0.clone()));
        }
        traces
    }
}
