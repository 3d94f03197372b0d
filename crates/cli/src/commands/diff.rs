//! `steplens diff`: compares two runs, and can gate CI.

use std::mem::ManuallyDrop;
use std::slice;

use steplens_analysis::diff::Diff;
use steplens_analysis::{Report, Unit};

use crate::args::{DiffArguments, SummaryFormat, Which};
use crate::failure::Failure;
use crate::session::Session;
use crate::{output, terminal};

pub fn diff(arguments: &DiffArguments) -> Result<(), Failure> {
    let (scope, which) = (&arguments.scope, &arguments.scope.which);
    let of_base = Which { run: arguments.base_run.clone(), knowledge: which.knowledge.clone() };
    let base = Session::open(slice::from_ref(&arguments.base), &of_base, scope.selection(), false)?;
    base.meter.stop();
    let new = Session::open(slice::from_ref(&arguments.new), which, scope.selection(), false)?;
    let diff = Diff::by(&base.query().inspect_err(|_| new.meter.stop())?, &new.query()?, arguments.measure.as_deref());
    new.meter.stop();
    // The process is about to end, and freeing a million names takes a while.
    let diff = ManuallyDrop::new(diff?);
    terminal::warnings(&diff.messages.warnings);
    let printed = match arguments.format {
        SummaryFormat::Text => {
            terminal::print(&terminal::diff(&diff, arguments.limit.unwrap_or(Report::USUAL_TOP), terminal::width()))
        }
        SummaryFormat::Json => {
            output::print_json(&steplens_output::diff_json(&diff, arguments.limit.unwrap_or(usize::MAX)))
        }
    };
    // The gate holds even if nobody reads the output.
    match arguments.fail_over.filter(|&percent| diff.exceeds(percent)) {
        Some(percent) => {
            let worse = if diff.unit == Unit::Time { "slower" } else { "larger" };
            Err(Failure::Regression(format!("{} is more than {percent}% {worse}", diff.runs[1])))
        }
        None => Ok(printed?),
    }
}
