//! Gathers what is learnt into batches, and gives out the ids that they use.

mod output;
mod user_code;

use foldhash::{HashMap, HashSet};
use steplens_recording::{Batch, Code, Progress, Source, Stack};

pub use self::output::Output;
pub use self::user_code::UserCode;
use crate::clock::Clock;
use crate::options::Message;

/// A table with more entries is emptied. What is met again then gets a new id, and memory stays flat.
const MOST_ENTRIES: usize = 200_000;
const MOST_MESSAGES: usize = 50;

pub struct Journal<'a> {
    pub clock: Clock,
    /// What has not been written yet.
    pub batch: Batch,
    pub progress: Progress,
    user_code: UserCode,
    tell: &'a dyn Fn(Message<'_>),
    told: HashSet<String>,
    codes: HashMap<(String, String, u32), u32>,
    stacks: HashMap<(u32, u32, u32), u32>,
    sources: HashSet<String>,
    last: LastIds,
}

#[derive(Default)]
struct LastIds {
    process: u32,
    thread: u32,
    code: u32,
    stack: u32,
}

fn next(last: &mut u32) -> u32 {
    *last = last.saturating_add(1);
    *last
}

impl<'a> Journal<'a> {
    pub fn new(clock: Clock, user_code: UserCode, tell: &'a dyn Fn(Message<'_>)) -> Self {
        Self {
            clock,
            batch: Batch::default(),
            progress: Progress::default(),
            user_code,
            tell,
            told: HashSet::default(),
            codes: HashMap::default(),
            stacks: HashMap::default(),
            sources: HashSet::default(),
            last: LastIds::default(),
        }
    }

    pub fn new_process_id(&mut self) -> u32 {
        next(&mut self.last.process)
    }

    pub fn new_thread_id(&mut self) -> u32 {
        next(&mut self.last.thread)
    }

    pub fn is_user(&self, file: &str) -> bool {
        self.user_code.holds(&self.user_code.whole_path(file))
    }

    /// The id of a function.
    pub fn code(&mut self, file: &str, function: &str, first_line: u32) -> u32 {
        let key = (file.to_owned(), function.to_owned(), first_line);
        if let Some(&id) = self.codes.get(&key) {
            return id;
        }
        if self.codes.len() + self.sources.len() >= MOST_ENTRIES {
            self.codes.clear();
            self.sources.clear();
        }
        let (id, file) = (next(&mut self.last.code), self.user_code.whole_path(file));
        let is_user = self.user_code.holds(&file);
        if is_user && self.sources.insert(file.clone()) {
            self.batch.sources.extend(self.user_code.read(&file).map(|text| Source { path: file.clone(), text }));
        }
        self.batch.codes.push(Code { id, file, function: function.to_owned(), first_line, is_user });
        self.codes.insert(key, id);
        id
    }

    /// The id of the stack in which `parent`, or 0, calls `code`, and that is at `line`.
    pub fn stack(&mut self, parent: u32, code: u32, line: u32) -> u32 {
        if self.stacks.len() >= MOST_ENTRIES {
            self.stacks.clear();
        }
        *self.stacks.entry((parent, code, line)).or_insert_with(|| {
            let id = next(&mut self.last.stack);
            self.batch.stacks.push(Stack { id, parent, code, line });
            id
        })
    }

    /// Tells of a loss, once, now and in the recording.
    pub fn warn(&mut self, text: impl Into<String>) {
        if let Some(text) = self.if_new(text.into()) {
            (self.tell)(Message::Warning(&text));
            self.batch.warnings.push(text);
        }
    }

    /// Tells of a limit, likewise.
    pub fn note(&mut self, text: impl Into<String>) {
        if let Some(text) = self.if_new(text.into()) {
            (self.tell)(Message::Note(&text));
            self.batch.notes.push(text);
        }
    }

    fn if_new(&mut self, text: String) -> Option<String> {
        (self.told.len() < MOST_MESSAGES && self.told.insert(text.clone())).then_some(text)
    }
}
