//! What a reader of any answer should know about the run behind it.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use steplens_model::Diagnostics;
use steplens_model::words::counted;

use crate::{NumberSet, Query};

/// Warnings and notes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Messages {
    /// Damage, loss, and errors that the producer recorded. Each names its file.
    pub warnings: Vec<String>,
    /// What a sound trace cannot tell.
    pub notes: Vec<String>,
}

impl Messages {
    /// Those that hold for every table of `query`, and those of the tables that have been made of it since.
    pub fn of(query: &Query<'_>) -> Self {
        let mut warnings = query.run.unreadable.clone();
        warnings.extend(per_file(query, |diagnostics| &diagnostics.warnings));
        let mut notes = per_file(query, |diagnostics| &diagnostics.notes);
        let ranks = query.run.ranks();
        let world_size = query.run.files.iter().find_map(|file| file.info.world_size);
        if let Some(world_size) = world_size.filter(|&world_size| world_size as usize > ranks.len()) {
            let which = if ranks.len() == 1 { "rank" } else { "ranks" };
            notes.push(format!(
                "the job has {world_size} ranks; these figures are of {which} {} only",
                NumberSet::of(&ranks)
            ));
        }
        let remarks = query.remarks.take();
        warnings.extend(remarks.warnings);
        notes.extend(remarks.notes);
        Self { warnings, notes }
    }
}

/// What analyses have to say as they go, from any thread. Each message is kept once.
#[derive(Debug, Default)]
pub(crate) struct Remarks(Mutex<[BTreeSet<String>; 2]>);

impl Remarks {
    fn lists(&self) -> MutexGuard<'_, [BTreeSet<String>; 2]> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells of damage that only a closer reading showed.
    pub fn warn(&self, message: impl Into<String>) {
        self.lists()[0].insert(message.into());
    }

    /// Tells what the trace cannot.
    pub fn note(&self, message: impl Into<String>) {
        self.lists()[1].insert(message.into());
    }

    pub fn extend(&self, Messages { warnings, notes }: Messages) {
        self.lists().iter_mut().zip([warnings, notes]).for_each(|(list, more)| list.extend(more));
    }

    pub fn take(&self) -> Messages {
        let [warnings, notes] = std::mem::take(&mut *self.lists()).map(Vec::from_iter);
        Messages { warnings, notes }
    }
}

/// A message that many files share is given once.
fn per_file(query: &Query<'_>, list: fn(&Diagnostics) -> &Vec<String>) -> Vec<String> {
    let mut files_by_message: IndexMap<&str, Vec<_>> = IndexMap::new();
    for file in query.files() {
        for message in list(&file.info.diagnostics) {
            files_by_message.entry(message).or_default().push(file.info.path.display().to_string());
        }
    }
    let line = |(message, mut files): (&str, Vec<String>)| {
        files.dedup();
        match files.len() {
            ..=3 => format!("{}: {message}", files.join(", ")),
            count => format!("{} and {}: {message}", files[0], counted(count as u64 - 1, "other file")),
        }
    };
    files_by_message.into_iter().map(line).collect()
}
