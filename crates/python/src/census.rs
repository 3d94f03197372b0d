//! Finding a run on a cluster. What crosses between machines is bytes, which Python only carries.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use steplens_formats::{Errand, Outline, ReadOptions};
use steplens_output::request::{position_of, rules_text};

use crate::fault::Fault;
use crate::plan::Plan;
use crate::worker::call;

#[pyclass(frozen, module = "steplens._native")]
pub struct Census(Arc<Mutex<steplens_formats::Census>>);

fn lock<T>(census: &Mutex<T>) -> MutexGuard<'_, T> {
    census.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pymethods]
impl Census {
    #[new]
    fn new(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<Self> {
        call(py, move |_| Ok(Self(Arc::new(Mutex::new(steplens_formats::Census::new(paths)?)))))
    }

    /// The files to give to `outlines` next.
    fn errands(&self, py: Python<'_>) -> PyResult<Vec<(OsString, bool)>> {
        let census = Arc::clone(&self.0);
        call(py, move |_| Ok(lock(&census).errands().into_iter().map(|(path, it)| (path.into(), it)).collect()))
    }

    /// Takes in what `outlines` gave for those errands.
    fn add(&self, errands: Vec<Errand>, outlines: &[u8]) -> PyResult<()> {
        let outlines: Vec<Outline> = postcard::from_bytes(outlines).map_err(Fault::from)?;
        lock(&self.0).add(errands.into_iter().map(|(path, _)| path).zip(outlines));
        Ok(())
    }

    /// The [`Plan`] of the newest run or of the one called `name`, and the number of its files.
    fn plan(
        &self,
        py: Python<'_>,
        name: Option<String>,
        rules: Option<PathBuf>,
        peak_tflops: Option<f64>,
        peak_gbps: Option<f64>,
    ) -> PyResult<(Vec<u8>, usize)> {
        let census = Arc::clone(&self.0);
        call(py, move |_| {
            let rules = rules_text(rules.as_deref()).map_err(Fault::Input)?;
            let mut found = lock(&census).runs()?;
            let runs: Vec<_> = found.iter().map(|run| run.clone().into_run(&ReadOptions::default())).collect();
            let position = name.map_or(Ok(0), |name| position_of(&name, &runs)).map_err(Fault::Usage)?;
            let run = found.remove(position);
            let plan =
                Plan { run, others: found.into_iter().map(|run| run.name).collect(), rules, peak_tflops, peak_gbps };
            Ok((postcard::to_stdvec(&plan)?, runs[position].files.len()))
        })
    }
}

/// Reads the files of some errands.
#[pyfunction]
pub fn outlines(py: Python<'_>, errands: Vec<Errand>) -> PyResult<Vec<u8>> {
    call(py, move |_| Ok(postcard::to_stdvec(&steplens_formats::outlines(&errands)?)?))
}
