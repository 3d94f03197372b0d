//! Reads CUDA and NVTX activity: spark-rapids streams, and the same frames inside a recording.
//!
//! Analyses get them through the model. Conversions take them [item by item](StreamFile), with the same names and
//! arguments.

mod arguments;
mod collect;
mod direct;
mod facts;
mod frames;
mod item;
mod naming;
mod pairs;
mod part;
mod tally;
mod tracks;
mod walk;

use std::path::Path;
use std::sync::Arc;

use steplens_activity::{MAGIC, frame_size};
use steplens_model::{Datum, Diagnostics, Trace, clamp_time};

pub(crate) use self::arguments::beside;
use self::arguments::{RecordArguments, Segment, Store};
use self::collect::{Collected, Index, Setting, collect};
pub use self::direct::{ConvertError, StreamFile, Summary, UnreadStreams};
pub use self::facts::{DeviceFacts, Facts};
use self::frames::{Fill, Splitter, Writer};
pub use self::item::{Annotation, Argument, Extent, Item};
pub use self::naming::{Lane, NVTX, Place, Subject, process_title, unknown_call};
pub(crate) use self::naming::{describe_call, executor_in_name};
pub use self::tally::Tally;
pub(crate) use self::tracks::Layer;
use crate::finish::{self, steps};
use crate::input::{Seekable, Stream};
use crate::read::Decoded;
use crate::{Cause, ReadOptions};

/// Whether `head` begins with a short frame that has the format's name in it.
pub(crate) fn recognises(head: &[u8]) -> bool {
    let first = frame_size(head).filter(|&size| size < 1 << 16).map(|size| &head[..size.min(head.len())]);
    first.is_some_and(|frame| memchr::memmem::find(frame, MAGIC).is_some())
}

pub(crate) fn read_seekable(path: &Path, file: Seekable, options: &ReadOptions) -> Result<Decoded, Cause> {
    let read = read(path, frames::of_file(&file), file.len(), options)?;
    Ok(with_arguments(read, options.arguments.then_some(file)))
}

pub(crate) fn read_stream(path: &Path, stream: &mut Stream, options: &ReadOptions) -> Result<Decoded, Cause> {
    if options.arguments {
        stream.keep_copy()?;
    }
    let read = read(path, frames::of_stream(stream), 0, options)?;
    Ok(with_arguments(read, stream.take_copy()?))
}

fn with_arguments((mut decoded, index, facts): (Decoded, Index, Facts), file: Option<Seekable>) -> Decoded {
    let segment = file.map(|file| Segment { first_source: 0, store: Store::File(file), index, facts });
    decoded.traces[0].arguments = segment.map(|segment| Arc::new(RecordArguments::new(vec![segment])) as _);
    decoded
}

fn read(path: &Path, fill: Fill<'_>, bytes: u64, options: &ReadOptions) -> Result<(Decoded, Index, Facts), Cause> {
    let (mut trace, setting) =
        (Trace::default(), Setting { arguments: options.arguments, bytes, ..Setting::default() });
    let mut splitter = Splitter::new(fill, options.block_bytes);
    let Collected { setting, lanes, index, facts, tally, .. } =
        collect(&mut splitter, setting, Arc::make_mut(&mut trace.catalog))?;
    let (writer, mut diagnostics) = conclude(splitter, &tally)?;

    let (mut layer, title) = (Layer::default(), |pid| process_title(path, pid));
    if let Some(pid) = writer.pid {
        layer.host(&mut trace, pid, &title);
    }
    layer.add(&mut trace, lanes, &facts, &title);
    if let Some(process) = trace.processes.first_mut() {
        let (application, executor) = executor_in_name(path).unzip();
        let known = [("writer", writer.version.as_deref()), ("application", application), ("executor", executor)];
        let property = |(name, text): (&str, Option<&str>)| Some((name.into(), Datum::Text(text?.to_owned().into())));
        process.properties.extend(known.into_iter().filter_map(property));
    }
    trace.origin = setting.origin.unwrap_or(0);
    let clock_zero = clamp_time(-trace.origin);
    let launches = finish::settle(&mut trace, clock_zero, &mut diagnostics);
    steps::find_unmarked(&mut trace, &launches);
    let (traces, records) = (vec![trace], tally.records);
    Ok((Decoded { traces, host: writer.host, records, diagnostics, ..Decoded::default() }, index, facts))
}

fn conclude(splitter: Splitter<'_>, tally: &Tally) -> Result<(Writer, Diagnostics), Cause> {
    if splitter.writer.is_none() && tally.records == 0 {
        return Err(Cause::Unusable("the stream's header is cut short or damaged".to_owned()));
    }
    let mut diagnostics = Diagnostics::default();
    tally.report(splitter.damage, &mut diagnostics);
    Ok((splitter.writer.unwrap_or_default(), diagnostics))
}

/// The activity of one process, as another file holds it.
#[derive(Debug)]
pub struct Embedded {
    /// The system's id of the process.
    pub pid: u32,
    /// What to call it.
    pub name: String,
    /// Frames back to back, each with its length word.
    pub frames: Vec<u8>,
}

/// The id of the links between a call and its work, for the process at `position` among those of [`add_embedded`].
pub fn launch_id(position: usize, correlation_id: u32) -> u64 {
    (position as u64) << 32 | u64::from(correlation_id)
}

/// Adds the processes' tracks, devices and arguments to a trace that has its origin and is yet to be settled. Gives
/// the number of records.
pub fn add_embedded(trace: &mut Trace, processes: Vec<Embedded>, diagnostics: &mut Diagnostics) -> u64 {
    let (mut layer, mut segments, mut first_source, mut records) = (Layer::default(), Vec::new(), 0, 0);
    for (position, Embedded { pid, name, frames }) in processes.into_iter().enumerate() {
        let (origin, first_link) = (Some(trace.origin), launch_id(position, 0));
        let setting = Setting { origin, first_source, first_link, arguments: true, bytes: frames.len() as u64 };
        let mut splitter = Splitter::new(frames::of_memory(&frames), ReadOptions::default().block_bytes);
        let collected = collect(&mut splitter, setting, Arc::make_mut(&mut trace.catalog));
        let damage = splitter.damage;
        drop(splitter);
        match collected {
            Ok(Collected { lanes, index, facts, tally, .. }) => {
                tally.report(damage, diagnostics);
                layer.add(trace, lanes, &facts, &|id| if id == pid { name.clone() } else { format!("process {id}") });
                let len = frames.len() as u64;
                segments.push(Segment { first_source, store: Store::Memory(frames), index, facts });
                (first_source, records) = (first_source + len, records + tally.records);
            }
            Err(cause) => diagnostics.warnings.push(format!("the device activity of {name}: {cause}")),
        }
    }
    if !segments.is_empty() {
        trace.arguments = Some(beside(Arc::new(RecordArguments::new(segments)), trace.arguments.take()));
    }
    records
}
