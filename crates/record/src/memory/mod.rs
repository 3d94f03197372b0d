//! `--memory`: preloads the probe into a command, and turns what it says into records.

mod blind;
mod books;
mod lane;
mod preload;

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::sync::atomic::Ordering;

use steplens_probe::Ring;
use steplens_probe::wire::{Owner, VARIABLE};

use self::lane::Lane;
use crate::clock::{Chore, MS};
use crate::journal::Journal;
use crate::sampler::Sampler;
use crate::shared::{Shared, is_gone};
use crate::system::procfs::Stat;

const WINDOW: u64 = 50 * MS;
/// Rings are emptied at least this often, whatever the rate of sampling.
const LONGEST_WAIT: u64 = 25 * MS;
const ROLL_CALL_INTERVAL: u64 = 200 * MS;
/// A probe speaks up before Python has used this much CPU time.
const STARTING_CPU: u64 = 100 * MS;

/// The recorder's end of the probes in all of a job's processes.
pub struct Probe {
    shared: Shared<Ring>,
    /// Oldest first.
    lanes: BTreeMap<Owner, Lane>,
    buffer: Vec<u8>,
    last_drain: u64,
    window_start: u64,
    roll_call: Chore,
    has_heard_any: bool,
    /// By the processes that have gone.
    lost: u64,
}

impl Probe {
    /// Sets up the command's environment. After an error the command is as it was.
    pub fn prepare(command: &mut Command, is_paused: bool) -> Result<Self, String> {
        let preload = preload::preload(&env::var_os("LD_PRELOAD").unwrap_or_default())?;
        let shared = Shared::new().map_err(|error| format!("no memory could be shared with the job: {error}"))?;
        shared.directory.paused.store(is_paused.into(), Ordering::Relaxed);
        command.env("LD_PRELOAD", preload).env(OsStr::from_bytes(VARIABLE.to_bytes()), shared.path());
        let (lanes, buffer, roll_call) = Default::default();
        Ok(Self { shared, lanes, buffer, last_drain: 0, window_start: 0, roll_call, has_heard_any: false, lost: 0 })
    }

    /// While paused, known blocks are still freed, but nothing new is sampled.
    pub fn set_paused(&self, is_paused: bool) {
        self.shared.directory.paused.store(is_paused.into(), Ordering::Relaxed);
    }

    /// When [`Self::drain`] is to be called at the latest.
    pub fn deadline(&self) -> u64 {
        self.last_drain + LONGEST_WAIT
    }

    /// Empties the rings, and writes records if a window is over.
    pub fn drain(&mut self, journal: &mut Journal, sampler: &mut Sampler) {
        self.listen(journal, sampler);
        if self.last_drain >= self.window_start + WINDOW {
            self.close_window(journal, sampler);
        }
        if self.roll_call.is_due(self.last_drain) {
            self.roll_call.run(self.last_drain, ROLL_CALL_INTERVAL, || call_the_roll(&self.shared, journal, sampler));
        }
    }

    /// Writes what is left. Processes that go on are sampled no more.
    pub fn finish(&mut self, journal: &mut Journal, sampler: &mut Sampler) {
        self.set_paused(true);
        self.listen(journal, sampler);
        self.close_window(journal, sampler);
        self.lanes.values().for_each(|lane| lane.sum_up(journal));
        if let count @ 1.. = self.shared.directory.turned_away.load(Ordering::Relaxed) {
            journal.warn(format!("the allocations of {count} processes are not seen: too many ran at once"));
        }
        if !self.has_heard_any {
            journal.warn(
                "no allocations were seen: the probe started in none of the job's processes. It needs CPython 3.10 to \
                 3.14 with the GIL, linked dynamically and not setuid",
            );
        }
    }

    fn listen(&mut self, journal: &mut Journal, sampler: &mut Sampler) {
        self.last_drain = journal.clock.now();
        for (owner, index) in self.shared.directory.owners() {
            if !self.lanes.contains_key(&owner)
                && let Ok(ring) = self.shared.lane(index)
            {
                self.lanes.insert(owner, Lane::new(index, owner.pid, ring));
                self.has_heard_any = true;
            }
        }
        self.lanes.values_mut().for_each(|lane| lane.listen(&mut self.buffer, journal, sampler));
    }

    fn close_window(&mut self, journal: &mut Journal, sampler: &mut Sampler) {
        self.window_start = journal.clock.now();
        // After an `exec`, a process takes another lane.
        let newest: BTreeMap<_, _> = self.lanes.keys().map(|&owner| (owner.pid, owner)).collect();
        self.lanes.retain(|owner, lane| {
            let is_over = newest.get(&owner.pid) != Some(owner) || is_gone(owner.pid);
            if is_over {
                lane.listen(&mut self.buffer, journal, sampler);
                lane.sum_up(journal);
            }
            lane.close_window(self.window_start, journal);
            let lost = lane.lost();
            let is_released = is_over && self.shared.release(lane.index).is_ok();
            self.lost = self.lost.saturating_add(if is_released { lost } else { 0 });
            !is_released
        });
        journal.progress.lost_allocations = self.lanes.values().map(Lane::lost).fold(self.lost, u64::saturating_add);
    }
}

/// Warns of the Python processes that have run for a while without taking a lane.
fn call_the_roll(shared: &Shared<Ring>, journal: &mut Journal, sampler: &Sampler) {
    let has_run = |pid| Stat::of(pid).is_some_and(|stat| stat.user_ns + stat.system_ns >= STARTING_CPU);
    let has_lane = |pid| shared.directory.owners().any(|(owner, _)| owner.pid == pid);
    for process in sampler.without_memory().filter(|process| has_run(process.pid) && !has_lane(process.pid)) {
        blind::tell_of_silence(process, journal);
    }
}
