//! A run that a cluster found, as each of its machines knows it.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::{Deserialize, Serialize};
use steplens_analysis::{Query, Relay, Rules, Task};
use steplens_formats::{FoundRun, ReadOptions};

use crate::fault::Fault;
use crate::source::Loaded;

/// All that a machine needs besides the files themselves.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub run: FoundRun,
    pub others: Vec<String>,
    pub rules: String,
    pub peak_tflops: Option<f64>,
    pub peak_gbps: Option<f64>,
}

impl Plan {
    pub fn rules(&self) -> Result<Rules, Fault> {
        let rules = Rules::new(&self.rules).map_err(|error| Fault::Input(error.to_string()))?;
        Ok(rules.with_peaks(self.peak_tflops, self.peak_gbps))
    }

    /// The run, of which no file is read until it is needed.
    pub fn load(&self, arguments: bool) -> Arc<Loaded> {
        let run = self.run.clone().into_run(&ReadOptions { arguments, ..ReadOptions::default() });
        Arc::new(Loaded::whole(run, self.others.clone(), arguments))
    }
}

/// A [`Relay`] as Python passes it: the settled parts, and either the files to reduce or the parts to merge.
#[derive(FromPyObject)]
pub struct Turn(Vec<PyBackedBytes>, Option<(usize, usize)>, Vec<PyBackedBytes>);

impl Turn {
    pub fn take<T>(&self, query: Query<'_>, answer: impl FnOnce(&Query<'_>) -> T) -> T {
        let [settled, parts] = [&self.0, &self.2].map(|parts| Vec::from_iter(parts.iter().map(|part| &**part)));
        let task = match self.1 {
            Some((first, end)) => Task::Reduce(first..end),
            None if parts.is_empty() => Task::Answer,
            None => Task::Merge(&parts),
        };
        answer(&query.through(&Relay::new(&settled, task)))
    }
}
