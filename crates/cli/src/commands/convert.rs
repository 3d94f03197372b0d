//! `steplens convert`: writes a run in another form.

use std::io::Write;

use steplens_analysis::{Messages, Selection};
use steplens_server::{ExportError, export_html};

use crate::args::{ConvertArguments, Target};
use crate::failure::Failure;
use crate::output::Destination;
use crate::session::Session;
use crate::terminal;

pub fn convert(arguments: &ConvertArguments) -> Result<(), Failure> {
    let mut destination = Destination::open(Some(arguments.output.as_path()).filter(|path| *path != "-"))?;
    let session = Session::open(&arguments.paths, &arguments.which, Selection::default(), true)?;
    destination.refuse_inputs(session.inputs.iter().chain(&arguments.paths)).inspect_err(|_| session.meter.stop())?;
    let query = session.query()?;
    let page = match arguments.to {
        Target::Html => export_html(&query, (arguments.max_mb * 1e6) as usize),
    };
    session.meter.stop();
    Messages::of(&query).warnings.iter().for_each(|warning| terminal::warning(warning));
    let page = page.map_err(|error| match error {
        ExportError::Analysis(error) => Failure::from(error),
        ExportError::TooLarge(_) => Failure::Usage(format!("{error}; raise --max-mb")),
        ExportError::App(_) => Failure::Input(vec![error.to_string()]),
    })?;
    destination.write_all(page.as_bytes())?;
    Ok(destination.commit()?)
}
