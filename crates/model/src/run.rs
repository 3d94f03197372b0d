//! One job's files from one time.
//!
//! A run lists its files but need not hold their traces, so memory stays flat in the number of ranks.

use std::fmt::Debug;
use std::io;
use std::sync::Arc;

use crate::{FileInfo, PS_PER_S, Trace, WidePs};

/// Gives a file's traces, from memory or by reading the file again.
pub trait Contents: Debug + Send + Sync {
    /// One trace for each of [`RunFile::ranks`].
    fn traces(&self) -> io::Result<Arc<Vec<Trace>>>;

    /// The same, if they are in memory.
    fn resident(&self) -> Option<Arc<Vec<Trace>>> {
        None
    }
}

impl Contents for Arc<Vec<Trace>> {
    fn traces(&self) -> io::Result<Arc<Vec<Trace>>> {
        Ok(Arc::clone(self))
    }

    fn resident(&self) -> Option<Arc<Vec<Trace>>> {
        Some(Arc::clone(self))
    }
}

/// A file within a [`Run`].
#[derive(Clone, Debug)]
pub struct RunFile {
    /// What it is.
    pub info: FileInfo,
    /// The rank of each of its traces: their own, else the file's position in name order. The ranks of a recording
    /// that have moved into a framework's traces are not among them.
    pub ranks: Vec<u32>,
    /// Its traces.
    pub contents: Arc<dyn Contents>,
}

/// One job's files from one time. Runs are never added up.
#[derive(Clone, Debug)]
pub struct Run {
    /// Its folder or its first file, whichever tells it from the other runs.
    pub name: String,
    /// In rank order, but the recordings that traces were written during come last.
    pub files: Vec<RunFile>,
    /// Names the files that may belong to it but could not be read.
    pub unreadable: Vec<String>,
}

impl Run {
    /// The earliest sound time of any rank, on the files' clock. Tables count time from here.
    pub fn start(&self) -> Option<WidePs> {
        self.files.iter().filter_map(|file| file.info.time()).map(|time| time.start).min()
    }

    /// [`Self::start`], if the files' clock counts from 1970.
    pub fn start_since_epoch(&self) -> Option<WidePs> {
        self.start().filter(|&start| Self::is_since_epoch(start))
    }

    /// Whether `time` can only be a date: no clock that counts from boot or from a recording's start reaches 30 years.
    pub fn is_since_epoch(time: WidePs) -> bool {
        time > 1_000_000_000 * WidePs::from(PS_PER_S)
    }

    /// Every rank that is present, in order.
    pub fn ranks(&self) -> Vec<u32> {
        let mut ranks: Vec<u32> = self.files.iter().flat_map(|file| file.ranks.iter().copied()).collect();
        ranks.sort_unstable();
        ranks
    }
}
