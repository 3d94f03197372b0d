//! `steplens report`: diagnoses a run.

use steplens_analysis::Report;

use crate::args::{ReportArguments, SummaryFormat};
use crate::failure::Failure;
use crate::session::Session;
use crate::{output, terminal};

pub fn report(arguments: &ReportArguments) -> Result<(), Failure> {
    let session = Session::open(&arguments.paths, &arguments.scope.which, arguments.scope.selection(), false)?;
    let query = session.query()?;
    let report = Report::new(&query, arguments.limit);
    session.meter.stop();
    let report = report?;
    terminal::warnings(&report.messages.warnings);
    match arguments.format {
        SummaryFormat::Text => terminal::print(&terminal::report(&report, query.selection, terminal::width()))?,
        SummaryFormat::Json => output::print_json(&steplens_output::report_json(&report))?,
    }
    Ok(())
}
