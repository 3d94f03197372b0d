//! What a reader of any answer should know about the run behind it.

use indexmap::IndexMap;
use steplens_model::Diagnostics;
use steplens_model::words::counted;

use crate::{NumberSet, Query};

/// Warnings and notes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Messages {
    /// Damage, loss, and errors that the producer recorded. Each names its file.
    pub warnings: Vec<String>,
    /// What a sound trace cannot tell.
    pub notes: Vec<String>,
}

impl Messages {
    /// Those that hold for every table of `query`.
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
        Self { warnings, notes }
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
