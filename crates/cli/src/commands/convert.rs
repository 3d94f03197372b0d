//! `steplens convert`: writes a run, or a part of it, in another form.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use steplens_analysis::{Messages, Quantity, Query};
use steplens_formats::ReadOptions;
use steplens_formats::rapids::UnreadStreams;
use steplens_model::Format;
use steplens_output::convert::parquet::Tables;
use steplens_output::convert::{Streams, chrome, nvtxt, perfetto, pprof, rapids_json};
use steplens_server::{ExportError, export_html};

use crate::args::{ConvertArguments, Measure, Target};
use crate::failure::Failure;
use crate::output::{Destination, Folder};
use crate::session::Session;
use crate::terminal;

pub fn convert(arguments: &ConvertArguments) -> Result<(), Failure> {
    check(arguments)?;
    if arguments.to == Target::Parquet { to_folder(arguments) } else { to_file(arguments) }
}

fn check(arguments: &ConvertArguments) -> Result<(), Failure> {
    let (target, is_stdout) = (arguments.to, arguments.output.as_os_str() == "-");
    let fault = match target {
        _ if arguments.measure.is_some() && target != Target::Pprof => "--measure goes only with --to pprof",
        _ if !arguments.settings.is_empty() && target != Target::Parquet => "--set goes only with --to parquet",
        Target::RapidsJson if arguments.selection().narrows_time() => {
            "rapids-json gives a stream's frames as they are, so it can be cut only by --ranks; try --to chrome"
        }
        Target::Parquet if is_stdout => "Parquet takes a file for each table; give them a folder with -o FOLDER",
        Target::Perfetto | Target::Pprof if is_stdout && io::stdout().is_terminal() => {
            "this format is binary; give it a file with -o FILE"
        }
        _ => return Ok(()),
    };
    Err(Failure::Usage(fault.to_owned()))
}

fn announce(messages: &Messages) {
    terminal::warnings(&messages.warnings);
    terminal::notes(&messages.notes);
}

fn to_folder(arguments: &ConvertArguments) -> Result<(), Failure> {
    let tables = Tables::new(&arguments.settings)?;
    let folder = Folder::open(&arguments.output, Tables::is_own_file)?;
    let session = Session::open(&arguments.paths, &arguments.which, arguments.selection(), true)?;
    folder.refuse_inputs(&session.inputs).inspect_err(|_| session.meter.stop())?;
    let written = tables.write(&session.query()?, folder.unfinished());
    session.meter.stop();
    announce(&Messages { notes: Vec::new(), ..written? });
    Ok(folder.commit()?)
}

fn to_file(arguments: &ConvertArguments) -> Result<(), Failure> {
    let (paths, target, selection) = (&arguments.paths, arguments.to, arguments.selection());
    let mut destination = Destination::open(Some(arguments.output.as_path()).filter(|path| *path != "-"))?;
    let goes_by_frames =
        matches!(target, Target::Chrome | Target::Nvtxt | Target::RapidsJson) && !selection.narrows_time();
    let options = ReadOptions {
        arguments: target != Target::RapidsJson,
        unread_streams: goes_by_frames.then(|| Arc::new(UnreadStreams::under(paths))),
        ..ReadOptions::default()
    };
    let session = Session::open_with(paths, &arguments.which, selection, options.clone())?;
    destination.refuse_inputs(&session.inputs).inspect_err(|_| session.meter.stop())?;
    let query = session.query()?;
    if destination.is_stdout() && target != Target::Html {
        session.meter.stop();
    }
    let is_of_streams = query.run.files.iter().all(|file| file.info.format == Format::Rapids);
    let (written, messages) = match options.unread_streams.as_deref().filter(|_| is_of_streams) {
        Some(unread) => {
            let run = query.cut()?;
            let mut streams = Streams::new(&run, unread, &options);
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
    announce(&messages);
    if !is_of_streams && target.is_of_events() && query.run.start().is_none() {
        terminal::note("the run has no events in time; `--to pprof` writes what it has by stack");
    }
    written?;
    Ok(destination.commit()?)
}

fn write_run(query: &Query<'_>, arguments: &ConvertArguments, destination: &mut Destination) -> Result<(), Failure> {
    let unfit = |why: &str| Err(Failure::input(format!("{}: {why}", query.run.name)));
    match arguments.to {
        Target::Html => {
            let page = export_html(query, (arguments.max_mb * 1e6) as usize).map_err(|error| match error {
                ExportError::Analysis(error) => Failure::from(error),
                ExportError::TooLarge(_) => Failure::Usage(format!("{error}; raise --max-mb")),
                ExportError::App(_) => Failure::input(error),
            })?;
            Ok(destination.write_all(page.as_bytes())?)
        }
        Target::Chrome => Ok(chrome::of_run(&query.cut()?, destination)?),
        Target::Perfetto => Ok(perfetto::of_run(&query.cut()?, destination)?),
        Target::Nvtxt => Ok(nvtxt::of_run(&query.cut()?, destination)?),
        Target::Pprof => {
            let wanted = arguments.measure.map_or(&Quantity::ALL[..], Measure::quantities);
            match arguments.measure {
                _ if !pprof::of_query(query, wanted, destination)?.is_empty() => Ok(()),
                Some(Measure::Host) => unfit("there is no time on the host to write"),
                Some(Measure::Device) => unfit("there is no work on a device to write"),
                Some(Measure::Memory) => {
                    unfit("there is no allocation to write; `steplens show allocators` tells how to record them")
                }
                None => unfit("there is no time and no allocation to write"),
            }
        }
        Target::RapidsJson | Target::Parquet => {
            unfit("only a spark-rapids stream converts to rapids-json; any run converts to chrome or nvtxt")
        }
    }
}
