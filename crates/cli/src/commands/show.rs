//! `steplens show`: streams one table to a writer of the chosen format.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;

use clap::ValueEnum;
use steplens_analysis::{Messages, Value};
use steplens_formats::ReadOptions;
use steplens_output::request::why_empty;
use steplens_output::{CsvWriter, JsonWriter, ParquetWriter, TableWriter};

use crate::args::{ShowArguments, TableFormat};
use crate::failure::Failure;
use crate::output::{Destination, TextWriter};
use crate::session::Session;
use crate::terminal;

const TEXT_ROWS: usize = 25;

pub fn show(arguments: &ShowArguments) -> Result<(), Failure> {
    let (table, path) = (arguments.table, arguments.output.as_deref().filter(|path| *path != "-"));
    let by_name = || TableFormat::from_str(path?.extension()?.to_str()?, true).ok();
    let format = arguments.format.or_else(by_name).unwrap_or(TableFormat::Text);
    let is_on_screen = path.is_none() && io::stdout().is_terminal();
    if format == TableFormat::Parquet && is_on_screen {
        return Err(Failure::Usage("Parquet is binary; give it a file with -o FILE".to_owned()));
    }
    let options = table.options(&arguments.settings)?;
    let mut destination = Destination::open(path)?;
    let selection = arguments.scope.selection();
    let need = table.need(&options, &selection);
    let reading = ReadOptions { arguments: options.needs_arguments(), need, ..ReadOptions::default() };
    let session = Session::open_with(&arguments.paths, &arguments.scope.which, selection, reading)?;
    let query = session.query()?;
    destination.refuse_inputs(&session.inputs).inspect_err(|_| session.meter.stop())?;

    let mut writer: Box<dyn TableWriter + '_> = match format {
        TableFormat::Text => {
            Box::new(TextWriter::new(table, &options, arguments.limit.unwrap_or(TEXT_ROWS), &mut destination))
        }
        TableFormat::Json => Box::new(JsonWriter::new(table, &mut destination)?),
        TableFormat::Csv => Box::new(CsvWriter::new(table, is_on_screen, &mut destination)?),
        TableFormat::Parquet => Box::new(ParquetWriter::new(table, &mut destination)?),
    };
    // Text says how many rows there are, so it sees them all.
    let limit = arguments.limit.filter(|_| format != TableFormat::Text).unwrap_or(usize::MAX);
    let mut rows = 0;
    let sent = table.rows(&query, &options, &mut |row: &[Value<'_>]| {
        if rows == 0 && is_on_screen {
            session.meter.stop();
        }
        rows += 1;
        if rows <= limit {
            writer.row(row)?;
        }
        Ok(if rows < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    });
    session.meter.stop();
    let mut messages = Messages::of(&query);
    terminal::warnings(&messages.warnings);
    if let (Err(_), 0) = (&sent, rows) {
        drop(writer);
        destination.abandon();
        return Ok(sent?);
    }
    sent?;

    if rows == 0 {
        messages.notes.push(why_empty(table, query.selection));
    }
    terminal::notes(&messages.notes);
    writer.finish(&messages)?;
    Ok(destination.commit()?)
}
