//! Shares a question's passes over the ranks out among machines.
//!
//! Every machine asks the same question of the same run, with the results of the passes that are settled so far, and so
//! arrives at the same next pass. There it does its task and stops with [`Error::Handover`]. When no pass is left, the
//! question is answered. So a table needs no code of its own for a cluster.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Error;
use crate::merge::Merge;
use crate::messages::Remarks;

/// One machine's part in answering a question. Parts are of use only to the same version of steplens.
#[derive(Debug)]
pub struct Relay<'a> {
    settled: &'a [&'a [u8]],
    task: Task<'a>,
    passes: AtomicUsize,
}

/// What to do at the first pass that is not settled.
#[derive(Clone, Debug)]
pub enum Task<'a> {
    /// Nothing but to tell that there is one.
    Answer,
    /// Make a part of the files at these positions in the run.
    Reduce(Range<usize>),
    /// Make one part of several. That of all files settles the pass.
    Merge(&'a [&'a [u8]]),
}

/// What can be sent to another machine.
pub(crate) trait Portable: Serialize + DeserializeOwned + Send {}

impl<T: Serialize + DeserializeOwned + Send> Portable for T {}

impl<'a> Relay<'a> {
    /// `settled` has the part of all files for each pass so far. A relay serves one question once.
    pub fn new(settled: &'a [&'a [u8]], task: Task<'a>) -> Self {
        Self { settled, task, passes: AtomicUsize::new(0) }
    }

    /// The result of the next pass, if it is settled. `reduce` makes it for some files.
    pub(crate) fn pass<T: Merge + Default + Portable>(
        &self,
        remarks: &Remarks,
        reduce: impl FnOnce(Range<usize>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let open = |part: &[u8]| {
            let (messages, summary) = postcard::from_bytes(part).map_err(garbled)?;
            remarks.extend(messages);
            Ok(summary)
        };
        if let Some(part) = self.settled.get(self.passes.fetch_add(1, Relaxed)) {
            return open(part);
        }
        let summary = match &self.task {
            Task::Answer => return Err(Error::Handover(None)),
            Task::Reduce(files) => reduce(files.clone())?,
            Task::Merge(parts) => {
                parts.iter().try_fold(T::default(), |mut all, part| open(part).map(|it| all.merge(it)).map(|()| all))?
            }
        };
        Err(Error::Handover(Some(postcard::to_stdvec(&(remarks.take(), summary)).map_err(garbled)?)))
    }
}

fn garbled(error: postcard::Error) -> Error {
    Error::Input(io::Error::other(format!("a summary from another machine cannot be read: {error}")))
}

/// One of our own fixed words, in a summary. As an alias, serde does not take it for a borrow from the input.
pub(crate) type Word = &'static str;

/// Reads a [`Word`]. Each is kept for good, and there are a few dozen.
pub(crate) fn word<'de, D: Deserializer<'de>>(input: D) -> Result<Word, D::Error> {
    String::deserialize(input).map(kept)
}

pub(crate) fn optional_word<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Word>, D::Error> {
    Ok(Option::<String>::deserialize(input)?.map(kept))
}

fn kept(text: String) -> Word {
    static WORDS: Mutex<BTreeSet<Word>> = Mutex::new(BTreeSet::new());
    let mut words = WORDS.lock().unwrap_or_else(PoisonError::into_inner);
    let word = words.get(text.as_str()).copied().unwrap_or_else(|| text.leak());
    words.insert(word);
    word
}
