//! `steplens convert`: writes a run in another form.

use std::io::Write;
use std::sync::Arc;

use steplens_analysis::{Messages, Query, Selection};
use steplens_formats::ReadOptions;
use steplens_formats::rapids::UnreadStreams;
use steplens_model::Format;
use steplens_output::convert::{Streams, chrome, nvtxt, rapids_json};
use steplens_server::{ExportError, export_html};

use crate::args::{ConvertArguments, Target};
use crate::failure::Failure;
use crate::output::Destination;
use crate::session::Session;
use crate::terminal;

pub fn convert(arguments: &ConvertArguments) -> Result<(), Failure> {
    let (paths, target) = (&arguments.paths, arguments.to);
    let mut destination = Destination::open(Some(arguments.output.as_path()).filter(|path| *path != "-"))?;
    let options = ReadOptions {
        arguments: target != Target::RapidsJson,
        unread_streams: (target != Target::Html).then(|| Arc::new(UnreadStreams::under(paths))),
        ..ReadOptions::default()
    };
    let session = Session::open_with(paths, &arguments.which, Selection::default(), options.clone())?;
    destination.refuse_inputs(session.inputs.iter().chain(paths)).inspect_err(|_| session.meter.stop())?;
    let query = session.query()?;
    if destination.is_stdout() && target != Target::Html {
        session.meter.stop();
    }
    let is_of_streams = query.run.files.iter().all(|file| file.info.format == Format::Rapids);
    let (written, messages) = match options.unread_streams.as_deref().filter(|_| is_of_streams) {
        Some(unread) => {
            let mut streams = Streams::new(query.run, unread, &options);
            let written = match target {
                Target::Chrome => chrome::of_streams(&mut streams, &mut destination),
                Target::Nvtxt => nvtxt::of_streams(&mut streams, &mut destination),
                _ => rapids_json::of_streams(&mut streams, &mut destination),
            };
            (written.map_err(Failure::from), streams.into_messages())
        }
        None => {
            (write_run(&query, arguments, &mut destination), Messages { notes: Vec::new(), ..Messages::of(&query) })
        }
    };
    session.meter.stop();
    messages.warnings.iter().for_each(|warning| terminal::warning(warning));
    messages.notes.iter().for_each(|note| terminal::note(note));
    written?;
    Ok(destination.commit()?)
}

fn write_run(query: &Query<'_>, arguments: &ConvertArguments, destination: &mut Destination) -> Result<(), Failure> {
    match arguments.to {
        Target::Html => {
            let page = export_html(query, (arguments.max_mb * 1e6) as usize).map_err(|error| match error {
                ExportError::Analysis(error) => Failure::from(error),
                ExportError::TooLarge(_) => Failure::Usage(format!("{error}; raise --max-mb")),
                ExportError::App(_) => Failure::Input(vec![error.to_string()]),
            })?;
            Ok(destination.write_all(page.as_bytes())?)
        }
        Target::Chrome => Ok(chrome::of_run(query.run, destination)?),
        Target::Nvtxt => Ok(nvtxt::of_run(query.run, destination)?),
        Target::RapidsJson => Err(Failure::Input(vec![format!(
            "{}: only a spark-rapids stream converts to rapids-json; any run converts to chrome or nvtxt",
            query.run.name
        )])),
    }
}
