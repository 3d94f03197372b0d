//! Samples every process of a job.

mod activity;
mod family;
mod functions;
mod interpreter;
mod ledger;
mod process;
mod role;
mod snapshot;
mod tasks;
mod thread;
mod threads;

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;
use steplens_recording::{self as recording, Role};

use self::family::Family;
use self::interpreter::{Interpreter, Obstacle, Symbols};
use self::process::Process;
pub use self::role::program_name;
use crate::clock::SECOND;
use crate::journal::Journal;
use crate::system::procfs::Stat;
use crate::system::pulse::PERIOD_NS;
use crate::system::remote::explain_denial;

/// Long enough for a running thread's pulse to beat twice.
const SETTLING: Duration = Duration::from_nanos(PERIOD_NS * 5 / 2);
/// Threads that share one such sleep. With more, the first would be far from where it was seen.
const MOST_UNSETTLED: usize = 4;
/// How long the pid of a process that has ended still means that process.
const REMEMBERED: u64 = 5 * SECOND;

pub struct Sampler {
    family: Family,
    processes: BTreeMap<u32, Process>,
    /// The id and the end of each process that ended lately.
    departed: HashMap<u32, (u32, u64)>,
    symbols: Symbols,
    may_use_perf: bool,
    last_tick: u64,
    /// Whether the last tick was a moment ago, so that a process which was not there is new.
    is_continuous: bool,
    /// A child of ours that is no part of the job.
    pub bystander: Option<u32>,
    pub has_seen_python: bool,
}

/// Why a running process cannot be recorded, if it cannot.
pub fn refusal(pid: u32) -> Option<String> {
    if Stat::of_living(pid).is_none() {
        return Some(format!("there is no process {pid}"));
    }
    match Interpreter::find(pid, &mut Symbols::default()) {
        Err(Obstacle::Denied) => Some(explain_denial(pid, false)),
        _ => None,
    }
}

impl Sampler {
    /// For the process `root` and its descendants. If `root` is this process, only for those.
    pub fn new(root: u32, may_use_perf: bool) -> Self {
        let is_ours = root == std::process::id();
        let mut family = Family::of(root);
        // A job may start its own recorder, which is no part of it.
        if !is_ours {
            family.disown(std::process::id());
        }
        Self {
            family,
            processes: Process::new(root, 0, false).filter(|_| !is_ours).map(|it| (root, it)).into_iter().collect(),
            departed: HashMap::default(),
            symbols: Symbols::default(),
            may_use_perf,
            last_tick: 0,
            is_continuous: is_ours,
            bystander: None,
            has_seen_python: false,
        }
    }

    /// Takes one sample of every thread.
    pub fn tick(&mut self, journal: &mut Journal) {
        let now = journal.clock.now();
        self.welcome(now, false);
        let mut present = Vec::new();
        for pid in Vec::from_iter(self.processes.keys().copied()) {
            present.extend(self.refresh(pid, now, journal).map(|stat| (pid, stat)));
        }
        let mut unsettled = 0;
        for (pid, _) in &present {
            let Some(process) = self.processes.get_mut(pid) else { continue };
            process.glance(self.last_tick, now, &mut self.may_use_perf, journal);
            unsettled += process.unsettled();
            if unsettled >= MOST_UNSETTLED {
                self.settle(journal);
                unsettled = 0;
            }
        }
        self.settle(journal);
        for (pid, stat) in &present {
            self.processes.entry(*pid).and_modify(|process| process.do_chores(stat, now, journal));
        }
        (self.last_tick, self.is_continuous) = (now, true);
    }

    fn welcome(&mut self, now: u64, is_urgent: bool) {
        let newcomers = self.family.newcomers(now, is_urgent).into_iter().filter(|&pid| Some(pid) != self.bystander);
        let new = |pid| Some((pid, Process::new(pid, self.last_tick, self.is_continuous)?));
        self.processes.extend(newcomers.filter_map(new));
    }

    /// Follows a process through `exec` and to its end. Gives its `stat` if it is to be sampled.
    fn refresh(&mut self, pid: u32, now: u64, journal: &mut Journal) -> Option<Stat> {
        let stat = self.processes.get(&pid)?.stat().or_else(|| {
            self.see_off(pid, now, journal);
            self.processes.entry(pid).or_insert(Process::new(pid, self.last_tick, false)?).stat()
        })?;
        let process = self.processes.get_mut(&pid)?;
        process.search(now, &mut self.symbols, journal);
        self.has_seen_python |= process.python.is_some();
        if process.record.id == 0 {
            process.is_worth_showing(&stat).then_some(())?;
            self.introduce(pid, journal);
        }
        Some(stat)
    }

    /// Gives a process its id, its rank and its role.
    fn introduce(&mut self, pid: u32, journal: &mut Journal) -> Option<u32> {
        let parent = |process: &&Process| self.processes.get(&process.parent_pid);
        let ancestors = std::iter::successors(self.processes.get(&pid), parent).skip(1).take(self.processes.len());
        let parent = ancestors.filter(|it| it.python.is_some()).map(|it| (it.record.clone(), it.standing)).next();
        let Process { record, standing, python, .. } = self.processes.get_mut(&pid)?;
        let role = if python.is_some() { standing.role_under(parent.as_ref().map(|it| it.1)) } else { Role::Child };
        let inherited = parent.as_ref().filter(|_| role == Role::Child).map(|(it, _)| (it.rank, it.world_size));
        (record.rank, record.world_size) = inherited.unwrap_or((standing.rank, standing.world_size));
        (record.id, record.parent) = (journal.new_process_id(), parent.as_ref().map_or(0, |(it, _)| it.id));
        record.set_role(role);
        let id = record.id;
        if let Some(launcher) =
            parent.filter(|_| role == Role::Main).and_then(|(it, _)| self.processes.get_mut(&it.pid))
        {
            (launcher.record.rank, launcher.record.world_size) = (None, None);
            launcher.record.set_role(Role::Launcher);
        }
        Some(id)
    }

    fn see_off(&mut self, pid: u32, now: u64, journal: &mut Journal) {
        if let Some(mut process) = self.processes.remove(&pid).filter(|process| process.record.id != 0) {
            process.record.end_ns = Some(now);
            process.flush(journal);
            self.departed.insert(pid, (process.record.id, now));
        }
    }

    fn settle(&mut self, journal: &mut Journal) {
        for is_last_look in [false, false, true] {
            if self.processes.values().all(|process| process.unsettled() == 0) {
                return;
            }
            std::thread::sleep(SETTLING);
            self.processes.values_mut().for_each(|process| process.settle(is_last_look, journal));
        }
    }

    /// The id of the process in which the probe has seen an allocation.
    pub fn allocating(&mut self, pid: u32, journal: &mut Journal) -> u32 {
        self.heard_from(pid, true, journal)
    }

    /// The id of a process of the job that has something to show.
    pub fn identify(&mut self, pid: u32, journal: &mut Journal) -> u32 {
        self.heard_from(pid, false, journal)
    }

    /// Takes note of a child that we have just started, which is no part of the job.
    pub fn disown(&mut self, pid: u32) {
        self.family.disown(pid);
    }

    /// The processes that were running at the last look.
    pub fn pids(&self) -> impl Iterator<Item = u32> {
        self.processes.keys().copied()
    }

    /// It gets an id even if it lived too briefly to be sampled.
    fn heard_from(&mut self, pid: u32, has_memory: bool, journal: &mut Journal) -> u32 {
        let now = journal.clock.now();
        if !self.processes.contains_key(&pid) && !self.departed.contains_key(&pid) {
            self.welcome(now, true);
        }
        // Its word may be the first sign of an `exec`.
        self.refresh(pid, now, journal);
        if let Some(process) = self.processes.get_mut(&pid) {
            process.record.has_memory |= has_memory;
            return Some(process.record.id).filter(|&id| id != 0).or_else(|| self.introduce(pid, journal)).unwrap_or(0);
        }
        let unseen = || {
            let (id, role) = (journal.new_process_id(), Role::Child as i32);
            let (start_ns, end_ns) = (self.last_tick, Some(now));
            let record = recording::Process { id, pid, role, start_ns, end_ns, has_memory, ..Default::default() };
            journal.batch.processes.push(record);
            (id, now)
        };
        self.departed.entry(pid).or_insert_with(unseen).0
    }

    /// The processes that run Python, and in which the probe has seen no allocation so far.
    pub fn without_memory(&self) -> impl Iterator<Item = &recording::Process> {
        self.processes.values().filter(|it| it.python.is_some() && !it.record.has_memory).map(|it| &it.record)
    }

    /// Leaves out all up to `now`.
    pub fn skip(&mut self, now: u64) {
        self.processes.values_mut().for_each(|process| process.skip(now));
        (self.last_tick, self.is_continuous) = (now, false);
    }

    /// Puts all that is known into the batch.
    pub fn flush(&mut self, journal: &mut Journal) {
        let now = journal.clock.now();
        self.departed.retain(|_, (_, end)| now < *end + REMEMBERED);
        let ended = self.processes.iter().filter(|(_, it)| Stat::of_living(it.record.pid).is_none());
        Vec::from_iter(ended.map(|(&pid, _)| pid)).into_iter().for_each(|pid| self.see_off(pid, now, journal));
        self.processes.values_mut().for_each(|process| process.flush(journal));
    }
}
