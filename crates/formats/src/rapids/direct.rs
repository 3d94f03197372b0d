//! Streams frame by frame, without the model, for conversions whose memory must not grow with their input.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use steplens_activity::Frame;
use steplens_model::{Datum, Diagnostics, Interval, PS_PER_NS, Process, Trace, WidePs, clamp_time};
use steplens_store::is_url;
use thiserror::Error;

use super::facts::Facts;
use super::frames::{Block, Splitter, Writer, of_file, of_stream};
use super::naming::Place;
use super::tally::Tally;
use super::walk::{Visit, Walk};
use crate::input::{Input, Source};
use crate::read::{Decoded, note_fault};
use crate::{Cause, ReadError, ReadOptions};

/// In [`ReadOptions::unread_streams`], keeps spark-rapids streams out of the model: their traces have no spans.
#[derive(Default)]
pub struct UnreadStreams {
    needs_times: bool,
    /// Those that cannot be opened a second time.
    pipes: Mutex<Vec<(PathBuf, Source)>>,
}

impl std::fmt::Debug for UnreadStreams {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("UnreadStreams").finish_non_exhaustive()
    }
}

/// Why a stream was not converted.
#[derive(Debug, Error)]
pub enum ConvertError {
    /// An input could not be read.
    #[error("{0}")]
    Input(Box<dyn std::error::Error + Send + Sync>),
    /// The output could not be written.
    #[error("{0}")]
    Output(#[from] io::Error),
}

impl UnreadStreams {
    /// For the streams under `paths`. If there can be several, each is skimmed for its time, to sort them into runs.
    pub fn under(paths: &[PathBuf]) -> Self {
        Self {
            needs_times: paths.len() > 1 || paths.iter().any(|path| path.is_dir() || is_url(path)),
            ..Self::default()
        }
    }

    fn pipes(&self) -> MutexGuard<'_, Vec<(PathBuf, Source)>> {
        self.pipes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Opens one of the streams that were found.
    pub fn open<'a>(&self, path: &'a Path, options: &'a ReadOptions) -> Result<StreamFile<'a>, ConvertError> {
        let kept = self.pipes().extract_if(.., |(other, _)| other == path).next();
        let source = match kept {
            Some((_, source)) => source,
            None => {
                options.progress.expect(path.metadata().map_or(0, |metadata| metadata.len()));
                Input::open(path, &options.progress).map_err(|cause| unreadable(path, cause))?.source
            }
        };
        Ok(StreamFile { path, source, block_bytes: options.block_bytes })
    }

    /// Just enough of a stream to place it in a run.
    pub(crate) fn outline(&self, path: &Path, source: Source, options: &ReadOptions) -> Result<Decoded, Cause> {
        let (mut trace, mut decoded) = (Trace::default(), Decoded::default());
        if path == Path::new(crate::input::STDIN) || !(path.is_file() || is_url(path)) {
            self.pipes().push((path.to_owned(), source));
        } else if self.needs_times {
            let (mut time, mut pids) = (None::<(u64, u64)>, std::collections::BTreeSet::new());
            let summary = StreamFile { path, source, block_bytes: options.block_bytes }.items(&mut |item, _| {
                if let (start @ 1.., end) = item.times() {
                    time = Some(time.map_or((start, end), |(first, last)| (first.min(start), last.max(end))));
                }
                pids.extend(if let (Place::Thread { pid, .. }, _) = item.lane() { Some(pid) } else { None });
                Ok(())
            });
            let Summary { writer, .. } = summary.map_err(|error| match error {
                ConvertError::Input(error) => error.downcast::<ReadError>().map_or(Cause::Changed, |it| it.cause),
                ConvertError::Output(error) => error.into(),
            })?;
            let ps = |ns: u64| WidePs::from(ns) * WidePs::from(PS_PER_NS);
            trace.origin = ps(time.map_or(0, |(start, _)| start));
            trace.extent =
                time.map(|(start, end)| Interval { start: 0, end: clamp_time(ps(end.saturating_sub(start))) });
            pids.extend(writer.pid);
            let id = |pid: u32| vec![("process_id".to_owned(), Datum::Integer(pid.into()))];
            trace.processes =
                pids.into_iter().map(|pid| Process { properties: id(pid), ..Process::default() }).collect();
            decoded.host = writer.host;
        }
        Ok(Decoded { traces: vec![trace], ..decoded })
    }
}

fn unreadable(path: &Path, cause: Cause) -> ConvertError {
    ConvertError::Input(Box::new(ReadError { path: path.to_owned(), cause }))
}

/// A spark-rapids stream that is still to be read.
pub struct StreamFile<'a> {
    path: &'a Path,
    source: Source,
    block_bytes: usize,
}

/// What reading a whole stream showed.
#[derive(Debug)]
pub struct Summary {
    /// What was wrong with it.
    pub diagnostics: Diagnostics,
    /// Its devices and names. Only [`StreamFile::items`] collects them.
    pub facts: Facts,
    writer: Writer,
}

impl Summary {
    /// The machine that it is from.
    pub fn host(&self) -> Option<&str> {
        self.writer.host.as_deref()
    }
}

impl<'a> StreamFile<'a> {
    /// Where it is.
    pub fn path(&self) -> &'a Path {
        self.path
    }

    /// Visits each frame of records. `visit` reads them through the tally, which counts the damaged ones.
    pub fn frames(
        mut self,
        visit: &mut dyn FnMut(&Frame<'_>, &mut Tally) -> io::Result<()>,
    ) -> Result<Summary, ConvertError> {
        self.read(|frame, _, tally| frame.map_or(Ok(()), |frame| visit(frame, tally)))
    }

    /// Visits everything that has a place on a timeline.
    pub fn items(mut self, visit: &mut Visit<'_>) -> Result<Summary, ConvertError> {
        let (mut walk, mut facts) = (Walk::default(), Facts::default());
        let summary = self.read(|frame, next, tally| match frame {
            Some(frame) => walk.frame(frame, next, tally, visit),
            None => std::mem::take(&mut walk).finish(tally, visit).map(|all| facts = all),
        })?;
        Ok(Summary { facts, ..summary })
    }

    /// Visits each frame together with the one that follows, and at the end with neither.
    fn read(
        &mut self,
        mut visit: impl FnMut(Option<&Frame<'_>>, Option<&Frame<'_>>, &mut Tally) -> io::Result<()>,
    ) -> Result<Summary, ConvertError> {
        let (mut tally, mut block, mut next) = (Tally::default(), Block::default(), Block::default());
        let fill = match &mut self.source {
            Source::Seekable(file) => of_file(file),
            Source::Stream(stream) => of_stream(stream),
        };
        let mut splitter = Splitter::new(fill, self.block_bytes);
        splitter.next(&mut next).map_err(|cause| unreadable(self.path, cause))?;
        while !next.frames.is_empty() {
            std::mem::swap(&mut block, &mut next);
            splitter.next(&mut next).map_err(|cause| unreadable(self.path, cause))?;
            let mut following = block.frames().chain(next.frames()).skip(1);
            for (frame, _) in block.frames() {
                tally.add_dropped(&frame);
                visit(Some(&frame), following.next().as_ref().map(|(frame, _)| frame), &mut tally)?;
            }
        }
        visit(None, None, &mut tally)?;
        let (writer, mut diagnostics) = super::conclude(splitter, &tally).map_err(|it| unreadable(self.path, it))?;
        if let Source::Stream(stream) = &self.source {
            note_fault(stream, &mut diagnostics);
        }
        Ok(Summary { diagnostics, facts: Facts::default(), writer })
    }
}
