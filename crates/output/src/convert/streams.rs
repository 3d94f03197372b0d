//! What the converters of spark-rapids streams share.

use foldhash::HashMap;
use steplens_analysis::Messages;
use steplens_formats::ReadOptions;
use steplens_formats::rapids::{ConvertError, StreamFile, Summary, UnreadStreams};
use steplens_model::Run;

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
    pub(super) fn each(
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

/// Remembers what was made of kernels' names, up to a fixed size.
#[derive(Default)]
pub struct Memo {
    made: HashMap<Box<[u8]>, Vec<u8>>,
    bytes: usize,
}

impl Memo {
    const MOST_BYTES: usize = 16 << 20;

    pub fn get(&mut self, name: &[u8], make: impl FnOnce() -> Vec<u8>) -> &[u8] {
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
