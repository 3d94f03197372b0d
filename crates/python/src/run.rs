//! The questions that Python can ask of a run. Summaries cross as JSON and as styled text, both the command line's.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use steplens_analysis::diff::Diff;
use steplens_analysis::{Messages, Query, Report, Rules, Selection, TABLES, tables_with_rows};
use steplens_model::Need;
use steplens_output::request::read_rules;
use steplens_output::styled::{self, LEAST_WIDTH};
use steplens_output::{diff_json, report_json, table_json};
use steplens_server::export_html;

use crate::fault::Fault;
use crate::question::{self, Scope};
use crate::rows::Rows;
use crate::source::Source;
use crate::worker::call;

struct Opened {
    source: Source,
    rules: Rules,
}

impl Opened {
    fn ask<T>(
        &self,
        selection: &Selection,
        (need, arguments): (Need, bool),
        answer: impl FnOnce(&Query<'_>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        answer(&Query::new(&self.source.load(need, arguments)?.run, selection, &self.rules)?)
    }
}

const EVENTS: (Need, bool) = (Need::Everything, false);
const EVENTS_AND_ARGUMENTS: (Need, bool) = (Need::Everything, true);

#[pyclass(frozen, module = "steplens._native")]
pub struct Run(Arc<Opened>);

#[pymethods]
impl Run {
    #[new]
    fn new(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        name: Option<String>,
        rules: Option<PathBuf>,
        peak_tflops: Option<f64>,
        peak_gbps: Option<f64>,
    ) -> PyResult<Self> {
        call(py, move |_| {
            let rules = read_rules(rules.as_deref()).map_err(Fault::Input)?.with_peaks(peak_tflops, peak_gbps);
            Ok(Self(Arc::new(Opened { source: Source::open(paths, name)?, rules })))
        })
    }

    /// Its paths, as they hold in the present working folder.
    fn paths(&self) -> Vec<std::ffi::OsString> {
        self.0.source.paths().into_iter().map(PathBuf::into_os_string).collect()
    }

    /// Its name, and those of the other runs under its paths.
    fn names(&self, py: Python<'_>) -> PyResult<(String, Vec<String>)> {
        let opened = Arc::clone(&self.0);
        call(py, move |_| opened.source.any().map(|it| (it.run.name.clone(), it.others.clone())))
    }

    /// The tables with rows, and warnings.
    fn tables(&self, py: Python<'_>) -> PyResult<(Vec<&'static str>, Vec<String>)> {
        let opened = Arc::clone(&self.0);
        call(py, move |_| {
            opened.ask(&Selection::default(), EVENTS_AND_ARGUMENTS, |query| {
                let warnings = Messages::of(query).warnings;
                Ok((tables_with_rows(query)?.iter().map(|table| table.name).collect(), warnings))
            })
        })
    }

    fn table(
        &self,
        py: Python<'_>,
        name: &str,
        settings: Vec<(String, String)>,
        scope: Scope,
        limit: Option<usize>,
    ) -> PyResult<Rows> {
        let (opened, table, selection) = (Arc::clone(&self.0), question::table(name)?, scope.selection()?);
        let options = table.options(&settings).map_err(Fault::from)?;
        let reading = (table.need(&options, &selection), options.needs_arguments());
        call(py, move |call| {
            opened
                .ask(&selection, reading, |query| Rows::new(table, query, &options, limit.unwrap_or(usize::MAX), call))
        })
    }

    fn report(&self, py: Python<'_>, scope: Scope, limit: Option<usize>, width: usize) -> PyResult<(String, String)> {
        let (opened, selection) = (Arc::clone(&self.0), scope.selection()?);
        call(py, move |_| {
            opened.ask(&selection, EVENTS, |query| {
                let report = Report::new(query, limit.unwrap_or(Report::USUAL_TOP))?;
                Ok((report_json(&report).to_string(), styled::report(&report, &selection, width.max(LEAST_WIDTH))))
            })
        })
    }

    /// Takes this run as the base. Also tells whether `fail_over` trips.
    fn diff(
        &self,
        new: &Bound<'_, Self>,
        scope: Scope,
        limit: Option<usize>,
        fail_over: Option<f64>,
        measure: Option<String>,
        width: usize,
    ) -> PyResult<(String, String, bool)> {
        let (py, selection) = (new.py(), scope.selection()?);
        let (base, new) = (Arc::clone(&self.0), Arc::clone(&new.get().0));
        call(py, move |_| {
            let diff = base.ask(&selection, EVENTS, |base| {
                new.ask(&selection, EVENTS, |new| Ok(Diff::by(base, new, measure.as_deref())?))
            })?;
            Ok((
                diff_json(&diff, limit.unwrap_or(usize::MAX)).to_string(),
                styled::diff(&diff, limit.unwrap_or(Report::USUAL_TOP), width.max(LEAST_WIDTH)),
                fail_over.is_some_and(|percent| diff.exceeds(percent)),
            ))
        })
    }

    /// The viewer and the run as one page.
    fn page(&self, py: Python<'_>, max_bytes: usize) -> PyResult<String> {
        let opened = Arc::clone(&self.0);
        call(py, move |_| {
            opened.ask(&Selection::default(), EVENTS_AND_ARGUMENTS, |query| Ok(export_html(query, max_bytes)?))
        })
    }
}

/// Every table with its columns and options, as JSON.
#[pyfunction]
pub fn catalog() -> String {
    TABLES.iter().map(|table| table_json(table)).collect::<serde_json::Value>().to_string()
}
