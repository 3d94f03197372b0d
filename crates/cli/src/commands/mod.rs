//! The commands: each opens a run, asks the analyses, and picks a presentation.

mod capture;
mod convert;
mod diff;
#[cfg_attr(not(target_os = "linux"), path = "no_record.rs")]
mod record;
mod show;
mod tables;
mod upload;
mod view;

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;
use steplens_analysis::Report;

pub use self::capture::{capture, check_workers};
pub use self::convert::convert;
pub use self::diff::diff;
pub use self::record::{record, set_paused};
pub use self::show::show;
pub use self::tables::tables;
pub use self::upload::upload;
pub use self::view::view;
use crate::args::{Arguments, ReportArguments, SummaryFormat};
use crate::failure::Failure;
use crate::session::Session;
use crate::{output, terminal};

pub fn report(arguments: &ReportArguments) -> Result<(), Failure> {
    let session = Session::open(&arguments.paths, &arguments.scope.which, arguments.scope.selection(), false)?;
    let query = session.query()?;
    let report = Report::new(&query, arguments.limit);
    session.meter.stop();
    let report = report?;
    report.messages.warnings.iter().for_each(|warning| terminal::warning(warning));
    match arguments.format {
        SummaryFormat::Text => terminal::print(&terminal::report(&report, query.selection, terminal::width()))?,
        SummaryFormat::Json => output::print_json(&steplens_output::report_json(&report))?,
    }
    Ok(())
}

pub fn completions(shell: Shell) -> Result<(), Failure> {
    // The generator panics if it cannot write, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "steplens", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
