//! What a program names once and uses later, perhaps in a later session or in a forked child.

use std::collections::BTreeMap;

use foldhash::HashMap;
use steplens_channel::Entry;

use crate::fork::Abandonable;
use crate::target::Target;
use crate::thread;

/// Names beyond this many are sent, but not kept for later.
const MOST_KEPT: usize = 1 << 12;

static NAMES: Abandonable<Names> = Abandonable::new();

/// What the handle of a domain or a registered string points to. NVTX never takes the latter back, so it is never
/// freed, and equal texts share one.
pub struct Handle(pub &'static [u8]);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Category { domain: &'static [u8], category: u32 },
    Thread(u32),
}

#[derive(Default)]
struct Names {
    handles: HashMap<&'static [u8], &'static Handle>,
    given: BTreeMap<Subject, Vec<u8>>,
}

pub fn handle(text: &[u8]) -> &'static Handle {
    let handles = &mut NAMES.lock().handles;
    handles.get(text).copied().unwrap_or_else(|| {
        let handle: &Handle = Box::leak(Box::new(Handle(Box::leak(text.into()))));
        handles.insert(handle.0, handle);
        handle
    })
}

pub fn give(subject: Subject, name: &[u8]) {
    let mut names = NAMES.lock();
    if names.given.len() < MOST_KEPT || names.given.contains_key(&subject) {
        names.given.insert(subject, name.to_vec());
    }
    drop(names);
    if let Some(target) = Target::get().filter(|target| !target.is_over()) {
        thread::send(target, &entry(subject, name));
    }
}

/// Tells a new target all names so far.
pub fn repeat(target: &'static Target) {
    for (&subject, name) in &NAMES.lock().given {
        thread::send(target, &entry(subject, name));
    }
}

fn entry(subject: Subject, name: &[u8]) -> Entry<'_> {
    match subject {
        Subject::Category { domain, category } => Entry::CategoryName { category, name, domain },
        Subject::Thread(tid) => Entry::ThreadName { tid, name },
    }
}

pub fn forked() {
    NAMES.abandon_if_locked();
}
