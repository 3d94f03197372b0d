//! The questions that Python can ask of a run. Summaries cross as JSON and as styled text, both the command line's.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use steplens_analysis::diff::Diff;
use steplens_analysis::{Messages, Query, Report, Rules, Selection, TABLES, tables_with_rows};
use steplens_model::Need;
use steplens_output::request::read_rules;
use steplens_output::styled::{self, LEAST_WIDTH};
use steplens_output::{diff_json, report_json, table_json};
use steplens_server::export_html;

use crate::fault::Fault;
use crate::plan::{Plan, Turn};
use crate::question::{self, Scope};
use crate::rows::Rows;
use crate::source::Source;
use crate::worker::call;

enum Origin {
    Here(Source),
    Cluster(Plan, Vec<PathBuf>),
}

struct Opened {
    origin: Origin,
    rules: Rules,
}

impl Opened {
    fn ask<T>(
        &self,
        selection: &Selection,
        (need, arguments): (Need, bool),
        turn: Option<Turn>,
        answer: impl FnOnce(&Query<'_>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let loaded = match &self.origin {
            Origin::Here(source) => source.load(need, arguments)?,
            Origin::Cluster(plan, _) => plan.load(arguments),
        };
        let query = Query::new(&loaded.run, selection, &self.rules)?;
        match turn {
            Some(turn) => turn.take(query, answer),
            None => answer(&query),
        }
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
            Ok(Self(Arc::new(Opened { origin: Origin::Here(Source::open(paths, name)?), rules })))
        })
    }

    /// The run that a `Census` of `paths` found.
    #[staticmethod]
    fn planned(py: Python<'_>, plan: PyBackedBytes, paths: Vec<PathBuf>) -> PyResult<Self> {
        call(py, move |_| {
            let plan: Plan = postcard::from_bytes(&plan)?;
            Ok(Self(Arc::new(Opened { rules: plan.rules()?, origin: Origin::Cluster(plan, paths) })))
        })
    }

    /// Its paths, as they hold in the present working folder.
    fn paths(&self) -> Vec<std::ffi::OsString> {
        let paths = match &self.0.origin {
            Origin::Here(source) => source.paths(),
            Origin::Cluster(_, paths) => paths.clone(),
        };
        paths.into_iter().map(PathBuf::into_os_string).collect()
    }

    /// Its name, and those of the other runs under its paths.
    fn names(&self, py: Python<'_>) -> PyResult<(String, Vec<String>)> {
        let opened = Arc::clone(&self.0);
        call(py, move |_| match &opened.origin {
            Origin::Here(source) => source.any().map(|it| (it.run.name.clone(), it.others.clone())),
            Origin::Cluster(plan, _) => Ok((plan.run.name.clone(), plan.others.clone())),
        })
    }

    /// The tables with rows, and warnings.
    fn tables(&self, py: Python<'_>) -> PyResult<(Vec<&'static str>, Vec<String>)> {
        let opened = Arc::clone(&self.0);
        call(py, move |_| {
            opened.ask(&Selection::default(), EVENTS_AND_ARGUMENTS, None, |query| {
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
        turn: Option<Turn>,
    ) -> PyResult<Rows> {
        let (opened, table, selection) = (Arc::clone(&self.0), question::table(name)?, scope.selection()?);
        let options = table.options(&settings).map_err(Fault::from)?;
        let reading = (table.need(&options, &selection), options.needs_arguments());
        call(py, move |call| {
            opened.ask(&selection, reading, turn, |query| {
                Rows::new(table, query, &options, limit.unwrap_or(usize::MAX), call)
            })
        })
    }

    fn report(
        &self,
        py: Python<'_>,
        scope: Scope,
        limit: Option<usize>,
        width: usize,
        turn: Option<Turn>,
    ) -> PyResult<(String, String)> {
        let (opened, selection) = (Arc::clone(&self.0), scope.selection()?);
        call(py, move |_| {
            opened.ask(&selection, EVENTS, turn, |query| {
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
            let diff = base.ask(&selection, EVENTS, None, |base| {
                new.ask(&selection, EVENTS, None, |new| Ok(Diff::by(base, new, measure.as_deref())?))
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
            opened.ask(&Selection::default(), EVENTS_AND_ARGUMENTS, None, |query| Ok(export_html(query, max_bytes)?))
        })
    }
}

/// Every table with its columns and options, as JSON.
#[pyfunction]
pub fn catalog() -> String {
    TABLES.iter().map(|table| table_json(table)).collect::<serde_json::Value>().to_string()
}
