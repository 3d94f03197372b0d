//! Samples one process, from its start or `exec` to its end or the next.

use foldhash::HashSet;
use steplens_recording::{self as recording, Footprint, Role};

use super::functions::Functions;
use super::interpreter::{Interpreter, Obstacle, Symbols};
use super::role::{Standing, program_name};
use super::tasks::Tasks;
use super::thread::Scene;
use super::threads::{Threads, has_main_thread_in};
use crate::clock::{Chore, MS};
use crate::journal::Journal;
use crate::system::procfs::{self, Stat};
use crate::system::remote::explain_denial;

const POLL_INTERVAL: u64 = 100 * MS;
const TASK_INTERVAL: u64 = 25 * MS;
/// A program may load an interpreter at any time, but the older it is the less likely that gets.
const LONGEST_SEARCH_INTERVAL: u64 = 2000 * MS;

pub struct Process {
    /// Its id is 0 until it has something to show.
    pub record: recording::Process,
    /// The record as the recording has it.
    written: Option<recording::Process>,
    pub parent_pid: u32,
    pub standing: Standing,
    identity: [u64; 3],
    pub python: Option<Interpreter>,
    pub threads: Threads,
    functions: Functions,
    tasks: Tasks,
    next_search: Option<u64>,
    polling: Chore,
    awaiting: Chore,
    awaits_until: u64,
    resident_bytes: Option<u64>,
}

impl Process {
    /// For one that has been running since `since`, or if it is not new, for longer.
    pub fn new(pid: u32, since: u64, is_new: bool) -> Option<Self> {
        let stat = Stat::of_living(pid)?;
        let name = program_name(&procfs::strings(pid, "cmdline")).to_owned();
        Some(Self {
            record: recording::Process { pid, name, role: Role::Child as i32, start_ns: since, ..Default::default() },
            written: None,
            parent_pid: stat.parent,
            standing: Standing::in_environment(&procfs::strings(pid, "environ")),
            identity: stat.identity,
            python: None,
            threads: Threads::new(pid, since, is_new),
            functions: Functions::default(),
            tasks: Tasks::default(),
            next_search: Some(0),
            polling: Chore::default(),
            awaiting: Chore::default(),
            awaits_until: since,
            resident_bytes: None,
        })
    }

    /// Looks for its interpreter, if that is due.
    pub fn search(&mut self, now: u64, symbols: &mut Symbols, journal: &mut Journal) {
        if self.next_search.take_if(|next| *next <= now).is_none() {
            return;
        }
        let pid = self.record.pid;
        match Interpreter::find(pid, symbols) {
            Ok(python) => (self.record.python, self.python) = (python.version.to_string(), Some(python)),
            Err(Obstacle::Unsupported(text)) => journal.warn(text),
            Err(Obstacle::Denied) if self.stat().is_some_and(|stat| stat.name.starts_with("python")) => {
                journal.warn(explain_denial(pid, true));
            }
            Err(_) => {
                let age = now.saturating_sub(self.record.start_ns);
                self.next_search = Some(now + (age / 4).min(LONGEST_SEARCH_INTERVAL));
            }
        }
    }

    /// None once it has ended or become another program.
    pub fn stat(&self) -> Option<Stat> {
        Stat::of_living(self.record.pid).filter(|stat| stat.identity == self.identity)
    }

    /// Whether it should be in the recording: it runs Python, or has used some CPU time. In the midst of an `exec` it has
    /// no name yet, and after a `vfork` the interpreter that it seems to have is its parent's.
    pub fn is_worth_showing(&self, stat: &Stat) -> bool {
        let pid = self.record.pid;
        let runs_python = || self.python.as_ref().is_some_and(|python| has_main_thread_in(python, pid));
        let is_busy = || stat.user_ns + stat.system_ns >= 50 * MS || procfs::threads(pid).len() > 1;
        !self.record.name.is_empty() && (runs_python() || is_busy())
    }

    /// Looks at each thread that has Python frames.
    pub fn glance(&mut self, last_tick: u64, now: u64, may_use_perf: &mut bool, journal: &mut Journal) {
        let Some(python) = &self.python else { return };
        let Interpreter { layout, memory, .. } = python;
        let (mut seen, mut has_listed) = (HashSet::default(), false);
        for interpreter in layout.interpreters(memory) {
            let gil = layout.gil(memory, interpreter).unwrap_or_default();
            let mut scene =
                Scene { python, functions: &mut self.functions, journal, gil, last_tick, tick: now, may_use_perf };
            for state in
                layout.threads(memory, interpreter).filter(|it| layout.top_frame(memory, it.address) != Some(0))
            {
                let key = self.threads.owner(&state, python).or_else(|| {
                    (!std::mem::replace(&mut has_listed, true)).then_some(())?;
                    self.threads.list(self.record.id, now, scene.journal);
                    self.threads.owner(&state, python)
                });
                let Some(key) = key.filter(|&key| seen.insert(key)) else { continue };
                if self.threads.all.get_mut(&key).and_then(|thread| thread.glance(state.address, &mut scene)).is_none()
                {
                    self.threads.remove(key, scene.journal);
                }
            }
        }
        self.threads
            .all
            .iter_mut()
            .filter(|(key, _)| !seen.contains(key))
            .for_each(|(_, thread)| thread.leave_python());
    }

    pub fn unsettled(&self) -> usize {
        self.threads.all.values().filter(|thread| thread.is_unsettled()).count()
    }

    pub fn settle(&mut self, is_last_look: bool, journal: &mut Journal) {
        if let Some(python) = &self.python {
            self.threads.all.values_mut().for_each(|thread| thread.settle(python, is_last_look, journal));
        }
    }

    /// Does what need not be done at every tick.
    pub fn do_chores(&mut self, stat: &Stat, now: u64, journal: &mut Journal) {
        let (pid, process) = (self.record.pid, self.record.id);
        if self.polling.is_due(now) {
            self.polling.run(now, POLL_INTERVAL, || {
                self.threads.list(process, now, journal);
                self.threads.poll(&stat.name, now, journal);
            });
            let resident_bytes = procfs::resident_bytes(pid);
            if resident_bytes.is_some() && std::mem::replace(&mut self.resident_bytes, resident_bytes) != resident_bytes
            {
                journal.batch.footprints.push(Footprint { process, time_ns: now, resident_bytes, live_bytes: None });
            }
        }
        if let Some(python) = self.python.as_ref().filter(|_| self.awaiting.is_due(now)) {
            let since = std::mem::replace(&mut self.awaits_until, now).min(now);
            self.awaiting.run(now, TASK_INTERVAL, || {
                self.tasks.look(python, (pid, process), (since, now), &mut self.functions, journal)
            });
        }
    }

    /// Leaves out all up to `now`.
    pub fn skip(&mut self, now: u64) {
        self.threads.skip(now);
        self.awaits_until = now;
    }

    /// Puts all that is known into the batch.
    pub fn flush(&mut self, journal: &mut Journal) {
        if self.functions.has_loader_loop {
            self.record.set_role(Role::LoaderWorker);
        }
        if self.record.id != 0 && self.written.as_ref() != Some(&self.record) {
            journal.batch.processes.push(self.written.insert(self.record.clone()).clone());
        }
        self.threads.all.values_mut().for_each(|thread| thread.ledger.flush(journal));
    }
}
