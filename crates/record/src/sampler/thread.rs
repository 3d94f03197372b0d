//! Samples one thread.
//!
//! A sleeping thread takes one look. A runnable one takes a [`Thread::glance`] at its stack, and after a short sleep
//! [`Thread::settle`] tells what it was doing there.

use std::io;
use std::ops::Range;

use nix::errno::Errno;
use nix::sched::sched_getcpu;
use steplens_recording::State;

use super::activity::{self, Place, Totals};
use super::functions::{Functions, LastStack};
use super::interpreter::Interpreter;
use super::ledger::Ledger;
use super::snapshot::{self, Call, READS, Snapshot};
use crate::clock::MS;
use crate::journal::Journal;
use crate::system::procfs::{self, Schedule, Stat, ThreadFiles};
use crate::system::pulse::{Pulse, Reading};
use crate::system::scheduling::on_core;

/// A tick takes longer only if the recorder was stopped within it, and no sample should stand for that time.
const LONGEST_TICK: u64 = 250 * MS;

/// What is needed to look at a thread of one interpreter.
pub struct Scene<'a, 'j> {
    pub python: &'a Interpreter,
    pub functions: &'a mut Functions,
    pub journal: &'a mut Journal<'j>,
    pub gil: Range<u64>,
    /// The time of the tick before this one.
    pub last_tick: u64,
    /// The time of this one.
    pub tick: u64,
    /// Turned off if the kernel refuses.
    pub may_use_perf: &'a mut bool,
}

pub struct Thread {
    pub files: ThreadFiles,
    pub ledger: Ledger,
    /// Whether it had Python frames when it was last looked at.
    pub runs_python: bool,
    /// For a thread of Python's, the function that it was started for.
    pub purpose: Option<String>,
    last_stack: LastStack,
    schedule: Option<Schedule>,
    /// Where it sleeps, for as long as `schedule` stays the same.
    asleep: Option<(u32, State)>,
    pulse: Option<Pulse>,
    totals: Totals,
    sighting: Option<Sighting>,
}

/// A runnable thread, between the glance and the verdict.
struct Sighting {
    time: u64,
    thread_state: u64,
    stack: u32,
    /// Its stack, for as long as it has not been seen to move.
    unmoved: Option<Vec<Call>>,
    gil: Range<u64>,
    holds_gil: bool,
    /// Whether it could run while we looked.
    is_elsewhere: bool,
    has_pulse: bool,
    place: Option<Place>,
}

impl Thread {
    pub fn open(pid: u32, ledger: Ledger) -> io::Result<Self> {
        Ok(Self {
            files: ThreadFiles::open(pid, ledger.record.tid)?,
            ledger,
            runs_python: false,
            purpose: None,
            last_stack: LastStack::default(),
            schedule: None,
            asleep: None,
            pulse: None,
            totals: Totals::default(),
            sighting: None,
        })
    }

    /// Looks at the thread, whose `PyThreadState` is at `thread_state`. None if it has ended.
    pub fn glance(&mut self, thread_state: u64, scene: &mut Scene<'_, '_>) -> Option<()> {
        let (schedule, time) = (self.files.schedule(), scene.journal.clock.now().min(scene.tick + LONGEST_TICK));
        scene.journal.progress.samples += 1;
        if let Some((stack, state)) = self.asleep.filter(|_| schedule.is_some() && schedule == self.schedule) {
            self.ledger.book(stack, state, time, scene.journal);
            return Some(());
        }
        let (stat, python) = (self.files.stat()?, scene.python);
        let holds_gil = python.layout.gil_holder(&python.memory, scene.gil.start) == Some(thread_state);
        let reads = if stat.is_runnable { READS } else { 2 };
        let snapshot = Snapshot::take(reads, || snapshot::read(python, thread_state));
        let is_elsewhere = sched_getcpu().is_ok_and(|core| core != stat.core);
        (self.schedule, self.asleep) = (schedule, None);
        if !std::mem::replace(&mut self.runs_python, true) {
            self.ledger.book_cpu(&stat, scene.last_tick, scene.journal);
        }
        self.ledger.pass_cpu(&stat);
        self.totals.count(time, &stat, schedule);
        let Some((snapshot, stack)) = snapshot.and_then(|it| self.name_stack(it, thread_state, &stat, scene)) else {
            // The next sample stands for this time too.
            scene.journal.progress.torn += 1;
            return Some(());
        };
        if stat.is_runnable {
            let (has_pulse, unmoved) = (self.start_pulse(scene).is_some(), snapshot.is_still.then_some(snapshot.calls));
            let (gil, is_elsewhere) = (scene.gil.clone(), is_elsewhere && self.totals.has_own_core);
            self.sighting = Some(Sighting {
                time,
                thread_state,
                stack,
                unmoved,
                gil,
                holds_gil,
                is_elsewhere,
                has_pulse,
                place: None,
            });
        } else {
            let state = if self.files.waits_within(&scene.gil) { State::Gil } else { State::Blocked };
            self.asleep = snapshot.is_still.then_some((stack, state));
            self.ledger.book(stack, state, time, scene.journal);
        }
        Some(())
    }

    /// Gives a snapshot its id, after a closer look if the user's innermost line depends on its fleeting frames.
    fn name_stack(
        &mut self,
        mut snapshot: Snapshot,
        thread_state: u64,
        stat: &Stat,
        Scene { python, functions, journal, .. }: &mut Scene<'_, '_>,
    ) -> Option<(Snapshot, u32)> {
        let mut codes: Vec<u64> = snapshot.fleeting.iter().map(|call| call.code).collect();
        codes.sort_unstable();
        codes.dedup();
        let mut is_whole = !codes.iter().any(|&code| functions.get(python, code, journal).is_some_and(|it| it.is_user));
        if !is_whole {
            let still = on_core(stat.core, || snapshot.complete(|| snapshot::read(python, thread_state)));
            if let Some(calls) = still {
                (snapshot.calls, is_whole) = (calls, true);
            }
        }
        let (stack, is_named) = self.last_stack.update(&snapshot.calls, python, functions, journal);
        if stack == 0 && !snapshot.calls.is_empty() {
            return None;
        }
        journal.progress.torn += u64::from(!(is_whole && is_named));
        if self.purpose.is_none() {
            let is_plumbing = |file: &str| file.ends_with("/threading.py");
            self.purpose = snapshot.calls.iter().take(8).find_map(|call| {
                functions
                    .get(python, call.code, journal)
                    .filter(|it| !is_plumbing(&it.file))
                    .map(|it| format!("{}()", it.name))
            });
        }
        Some((snapshot, stack))
    }

    fn start_pulse(&mut self, scene: &mut Scene<'_, '_>) -> Option<()> {
        if self.pulse.is_none() && *scene.may_use_perf {
            match Pulse::open(self.ledger.record.tid) {
                Ok(pulse) => self.pulse = Some(pulse),
                Err(error) if error.raw_os_error() == Some(Errno::ESRCH as i32) => {}
                Err(error) => {
                    *scene.may_use_perf = false;
                    scene.journal.note(without_perf(&error));
                }
            }
        }
        self.pulse.as_mut()?.start()
    }

    pub fn is_unsettled(&self) -> bool {
        self.sighting.is_some()
    }

    /// Books the last glance, unless it is worth another look and there will be one.
    pub fn settle(&mut self, python: &Interpreter, is_last_look: bool, journal: &mut Journal) {
        let Some(mut seen) = self.sighting.take() else { return };
        let place = *seen.place.get_or_insert_with(|| {
            let pulse = self.pulse.as_mut().filter(|_| seen.has_pulse).and_then(Pulse::stop).map(|pulse| match pulse {
                // A thread that waits for the GIL wakes every 5 ms to ask for it, and has to queue for that moment.
                _ if !seen.holds_gil && self.files.waits_within(&seen.gil) => Place::Nowhere,
                Reading::At(address) if python.owns(address) => Place::Interpreter,
                Reading::At(_) => Place::Library,
                Reading::Kernel => Place::Kernel,
                Reading::Nothing => Place::Nowhere,
                Reading::Brief => Place::Unknown,
            });
            self.totals.place(pulse, self.ledger.unbooked(seen.time))
        });
        // On our core or a crowded one it may have stood still for want of a turn, so it has to be seen still after one.
        let is_in_doubt = !seen.is_elsewhere && activity::state(place, seen.holds_gil, false) == State::Python;
        if is_in_doubt && seen.unmoved.is_some() {
            let has_run =
                place == Place::Interpreter || self.files.schedule().is_none_or(|now| Some(now) != self.schedule);
            seen.unmoved.take_if(|calls| !has_run || snapshot::read(python, seen.thread_state).as_ref() != Some(calls));
            if seen.unmoved.is_some() && !is_last_look {
                self.sighting = Some(seen);
                return;
            }
        }
        let state = activity::state(place, seen.holds_gil, seen.unmoved.is_some());
        self.ledger.book(seen.stack, state, seen.time, journal);
    }

    /// Takes note that it has no Python frames now, so that only its CPU time counts.
    pub fn leave_python(&mut self) {
        (self.runs_python, self.asleep) = (false, None);
    }
}

fn without_perf(error: &io::Error) -> String {
    let remedy = match procfs::kernel_setting("perf_event_paranoid") {
        Some(3..) => "run `sudo sysctl kernel.perf_event_paranoid=2`",
        _ => "in a container, add `--cap-add PERFMON`",
    };
    format!(
        "the kernel refuses perf events ({}), so the split into Python, native and system time is an estimate; \
         for a better one, {remedy}",
        error.kind()
    )
}
