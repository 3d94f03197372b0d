//! The threads of one process, and which of them each of Python's thread states belongs to.

use std::io::ErrorKind;

use foldhash::{HashMap, HashSet};
use steplens_cpython::{Memory, ThreadState};

use super::interpreter::Interpreter;
use super::ledger::Ledger;
use super::thread::Thread;
use crate::journal::Journal;
use crate::system::procfs::{self, ThreadFiles};

/// Where glibc on x86-64, glibc on Arm and musl keep a thread's id in its `pthread_t`.
const ID_OFFSETS: [u64; 3] = [720, 208, 48];

fn possible_ids(state: &ThreadState, python: &Interpreter) -> impl Iterator<Item = u32> {
    let in_pthread = ID_OFFSETS.iter().filter_map(|&offset| python.memory.int(state.pthread, offset));
    state.native_id.into_iter().chain(in_pthread.map(|id| id as u32))
}

/// Whether one of the interpreter's threads is the main thread of `pid`.
pub fn has_main_thread_in(python: &Interpreter, pid: u32) -> bool {
    let Interpreter { layout, memory, .. } = python;
    let main = ThreadFiles::open(pid, pid).ok().and_then(|files| files.inner_id()).unwrap_or(pid);
    let mut states = layout.interpreters(memory).flat_map(|interpreter| layout.threads(memory, interpreter));
    states.any(|state| possible_ids(&state, python).any(|id| id == main))
}

pub struct Threads {
    pid: u32,
    /// By the id that their own process knows them by.
    pub all: HashMap<u32, Thread>,
    /// Whether the process began while we were sampling, so that all its CPU time counts.
    is_new: bool,
    last_listing: u64,
}

impl Threads {
    pub fn new(pid: u32, since: u64, is_new: bool) -> Self {
        Self { pid, all: HashMap::default(), is_new, last_listing: since }
    }

    /// Adds the threads that have begun, as threads of the process with the id `process`.
    pub fn list(&mut self, process: u32, now: u64, journal: &mut Journal) {
        let known: HashSet<u32> = self.all.values().map(|thread| thread.ledger.record.tid).collect();
        for tid in procfs::threads(self.pid).into_iter().filter(|tid| !known.contains(tid)) {
            let mut ledger = Ledger::new(tid, self.last_listing, self.is_new);
            ledger.record.process = process;
            match Thread::open(self.pid, ledger) {
                Ok(thread) => drop(self.all.insert(thread.files.inner_id().unwrap_or(tid), thread)),
                Err(error) if error.kind() == ErrorKind::NotFound || error.raw_os_error() == Some(nix::libc::ESRCH) => {
                }
                Err(error) => journal.warn(format!("some threads are left out: {error}")),
            }
        }
        (self.last_listing, self.is_new) = (now, true);
    }

    /// The key of the thread that a state belongs to.
    pub fn owner(&self, state: &ThreadState, python: &Interpreter) -> Option<u32> {
        possible_ids(state, python).find(|id| self.all.contains_key(id))
    }

    pub fn remove(&mut self, key: u32, journal: &mut Journal) {
        if let Some(mut thread) = self.all.remove(&key) {
            thread.ledger.flush(journal);
        }
    }

    /// Books the CPU time of those without Python frames, renames all, and forgets those that have ended.
    pub fn poll(&mut self, process_name: &str, now: u64, journal: &mut Journal) {
        let mut ended = Vec::new();
        for (&key, thread) in &mut self.all {
            let Some(stat) = thread.files.stat() else {
                ended.push(key);
                continue;
            };
            // A thread has its process's name until it gives itself another.
            let name = match &thread.purpose {
                _ if thread.ledger.record.tid == self.pid => "main",
                Some(purpose) if stat.name == process_name => purpose,
                _ => &stat.name,
            };
            thread.ledger.rename(name, journal);
            if !thread.runs_python {
                thread.ledger.book_cpu(&stat, now, journal);
            }
        }
        ended.into_iter().for_each(|key| self.remove(key, journal));
    }

    /// Leaves out all up to `now`.
    pub fn skip(&mut self, now: u64) {
        self.all.values_mut().for_each(|thread| thread.ledger.skip(now));
        (self.last_listing, self.is_new) = (now, false);
    }
}
