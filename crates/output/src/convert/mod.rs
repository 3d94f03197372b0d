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
mod streams;

use std::io::{self, Write};

use steplens_formats::rapids::ConvertError;
use steplens_model::{FileInfo, Kind, PS_PER_NS, PS_PER_S, Ps, Run, Trace, WidePs};

use self::streams::Memo;
pub use self::streams::Streams;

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
