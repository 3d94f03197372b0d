//! Writes whole runs in other profilers' formats.
//!
//! A run goes through the model, one file at a time. Spark-rapids streams go frame by frame instead, so that their
//! size does not matter and their records keep their order.

mod arguments;
pub mod chrome;
mod ids;
pub mod nvtxt;
pub mod parquet;
pub mod perfetto;
pub mod pprof;
pub mod rapids_json;
mod relay;

use std::io::{self, Write};

use foldhash::HashMap;
use steplens_analysis::Messages;
use steplens_formats::ReadOptions;
use steplens_formats::rapids::{ConvertError, StreamFile, Summary, UnreadStreams};
use steplens_model::{FileInfo, Kind, PS_PER_NS, PS_PER_S, Ps, Run, Trace, WidePs};

/// The streams of a run that was opened with [`ReadOptions::unread_streams`].
#[derive(Debug)]
pub struct Streams<'a> {
    run: &'a Run,
    unread: &'a UnreadStreams,
    options: &'a ReadOptions,
    messages: Messages,
}

impl<'a> Streams<'a> {
    /// `unread` and `options` are those that `run` was opened with.
    pub fn new(run: &'a Run, unread: &'a UnreadStreams, options: &'a ReadOptions) -> Self {
        Self { run, unread, options, messages: Messages { warnings: run.unreadable.clone(), notes: Vec::new() } }
    }

    /// What was wrong with those that have been converted.
    pub fn into_messages(self) -> Messages {
        self.messages
    }

    /// Has each converted in turn. It comes with its rank if there are several.
    fn each(
        &mut self,
        mut convert: impl FnMut(StreamFile<'_>, Option<u32>) -> Result<Summary, ConvertError>,
    ) -> Result<(), ConvertError> {
        for file in &self.run.files {
            let (path, rank) = (&file.info.path, file.ranks.first().copied().filter(|_| self.run.files.len() > 1));
            let diagnostics = convert(self.unread.open(path, self.options)?, rank)?.diagnostics;
            let named = |message| format!("{}: {message}", path.display());
            self.messages.warnings.extend(diagnostics.warnings.into_iter().map(named));
            self.messages.notes.extend(diagnostics.notes.into_iter().map(named));
        }
        Ok(())
    }
}

/// Visits each trace, with its rank if there are several.
fn each_trace(
    run: &Run,
    mut visit: impl FnMut(&Trace, Option<u32>, &FileInfo) -> Result<(), ConvertError>,
) -> Result<(), ConvertError> {
    let has_several = run.ranks().len() > 1;
    for file in &run.files {
        let traces = file.contents.traces().map_err(|error| ConvertError::Input(error.into()))?;
        for (trace, &rank) in traces.iter().zip(&file.ranks) {
            visit(trace, has_several.then_some(rank), &file.info)?;
        }
    }
    Ok(())
}

/// The number of a run's only rank, unless that is 0 merely for want of one.
fn only_rank(run: &Run) -> Option<u32> {
    let [rank] = run.ranks()[..] else { return None };
    (rank != 0 || run.files.iter().flat_map(|file| &file.info.ranks).any(|it| it.rank.is_some())).then_some(rank)
}

fn unreadable(file: &FileInfo, error: &io::Error) -> ConvertError {
    ConvertError::Input(format!("{}: {error}", file.path.display()).into())
}

/// What times count from: for a date, the start of the day before. Viewers read a time as a double, which would round a
/// date to a quarter of a microsecond.
fn base_before(time: WidePs) -> WidePs {
    let day = 86_400 * WidePs::from(PS_PER_S);
    let latest = WidePs::from(i64::MAX) * WidePs::from(PS_PER_NS);
    if Run::is_since_epoch(time) { (time.min(latest) / day - 1) * day } else { 0 }
}

/// Whether a span stands for a moment, rather than for something that took no time.
fn is_point(kind: Kind, duration: Ps) -> bool {
    duration == 0 && matches!(kind, Kind::Instant | Kind::Memory | Kind::Profiler)
}

/// The name of a process in a file that may hold several ranks.
fn ranked(name: &str, rank: Option<u32>) -> String {
    rank.map_or_else(|| name.to_owned(), |rank| format!("rank {rank}: {name}"))
}

/// Hands `text` on once there is enough of it.
#[inline]
fn drain(text: &mut Vec<u8>, out: &mut dyn Write) -> io::Result<()> {
    if text.len() >= 256 << 10 {
        out.write_all(text)?;
        text.clear();
    }
    Ok(())
}

#[inline]
fn push_number(text: &mut Vec<u8>, number: impl itoa::Integer) {
    text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// Remembers what was made of kernels' names, up to a fixed size.
#[derive(Default)]
struct Memo {
    made: HashMap<Box<[u8]>, Vec<u8>>,
    bytes: usize,
}

impl Memo {
    const MOST_BYTES: usize = 16 << 20;

    fn get(&mut self, name: &[u8], make: impl FnOnce() -> Vec<u8>) -> &[u8] {
        if !self.made.contains_key(name) {
            if self.bytes > Self::MOST_BYTES {
                *self = Self::default();
            }
            let made = make();
            self.bytes += 64 + name.len() + made.len();
            self.made.insert(name.into(), made);
        }
        &self.made[name]
    }
}
