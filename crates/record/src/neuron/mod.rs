//! AWS Neuron: preloads the wrappers of its runtime into a command, and reads its monitor while the job uses it.

mod installation;
mod monitor;
mod runtime;

use std::env;
use std::ffi::OsStr;
use std::process::Command;

use foldhash::HashSet;
use steplens_neuron::monitor::Report;
use steplens_recording::NeuronReading;

use self::monitor::Monitor;
pub use self::runtime::Runtime;
use crate::clock::{Chore, MS, SECOND};
use crate::journal::Journal;
use crate::library::{preload_list, preloaded_except, unpack};
use crate::options::{Options, Target};
use crate::sampler::Sampler;

const WRAPPERS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/neuron.so"));
/// Tells the wrappers where the collector is.
pub const VARIABLE: &str = "STEPLENS_NEURON";
const SEARCH_INTERVAL: u64 = 250 * MS;
const POLL_INTERVAL: u64 = 50 * MS;
/// After a longer silence of ours, as by Ctrl-Z, it is not known when any report but the last was made.
const LONGEST_GAP: u64 = 2 * SECOND;

/// Whether `options` ask for Neuron on this machine.
pub fn is_wanted(options: &Options) -> bool {
    options.neuron.unwrap_or_else(installation::is_present)
}

/// Puts the wrappers last in the command's `LD_PRELOAD`, in place of those of a recorder around this one.
pub fn preload(command: &mut Command) -> Result<(), String> {
    let ours = unpack("neuron", WRAPPERS)?;
    let set = command.get_envs().find(|(name, _)| *name == "LD_PRELOAD").and_then(|(_, value)| value);
    let theirs = set.map(OsStr::to_owned).or_else(|| env::var_os("LD_PRELOAD")).unwrap_or_default();
    command.env("LD_PRELOAD", preload_list(preloaded_except(&theirs, "steplens-neuron-").into_iter().chain([&*ours])));
    Ok(())
}

/// Waits for the job to load the runtime, and from then on records what the monitor says of its processes.
#[derive(Default)]
pub struct Watch {
    /// Whether a wrapper has spoken, which is the surest sign of the runtime.
    pub has_heard_calls: bool,
    pub is_paused: bool,
    /// Only a command that we start has the wrappers.
    is_wrapped: bool,
    is_loaded: bool,
    has_ended: bool,
    search: Chore,
    monitor: Option<Monitor>,
    last_poll: u64,
    has_readings: bool,
}

impl Watch {
    pub fn new(options: &Options) -> Self {
        let is_wrapped = matches!(options.target, Target::Command(_));
        Self { is_wrapped, is_paused: options.starts_paused(), ..Self::default() }
    }

    pub fn work(&mut self, journal: &mut Journal, sampler: &mut Sampler) {
        let now = journal.clock.now();
        if !self.is_loaded && !self.is_paused && !self.has_ended && self.search.is_due(now) {
            let search = || sampler.pids().any(installation::is_loaded_in);
            self.is_loaded = self.has_heard_calls || self.search.run(now, SEARCH_INTERVAL, search);
            self.monitor = self.is_loaded.then(installation::monitor).flatten().map(Monitor::new);
        }
        let Some(monitor) = self.monitor.as_mut().filter(|_| now >= self.last_poll + POLL_INTERVAL) else { return };
        let mut reports = monitor.poll(journal, sampler);
        if now > std::mem::replace(&mut self.last_poll, now) + LONGEST_GAP {
            reports.drain(..reports.len().saturating_sub(1));
        }
        for report in reports.into_iter().filter(|_| !self.is_paused) {
            self.has_readings |= enter(report, now, journal, sampler);
        }
    }

    /// Stops the monitor. So does dropping this.
    pub fn end(&mut self) {
        (self.monitor, self.has_ended) = (None, true);
    }

    /// Says what was missed.
    pub fn sum_up(&self, journal: &mut Journal) {
        if !self.is_loaded && !self.has_heard_calls {
            return;
        }
        if !self.has_heard_calls {
            journal.note(match self.is_wrapped {
                true => {
                    "the job loaded Neuron's runtime, but no call of it was seen; one that is looked up in the \
                     library's own handle, as by ctypes, cannot be"
                }
                false => "the calls of Neuron's runtime are seen only in a command that steplens starts",
            });
        }
        if !self.has_readings {
            journal.note(match installation::monitor() {
                Some(_) => "there are no Neuron counters: neuron-monitor reported nothing of the job while it ran",
                None => "there are no Neuron counters: neuron-monitor is neither in PATH nor in /opt/aws/neuron/bin",
            });
        }
    }
}

/// Keeps what is about the job, and tells whether any was.
fn enter(report: Report, time_ns: u64, journal: &mut Journal, sampler: &mut Sampler) -> bool {
    let (ours, before): (HashSet<u32>, _) = (sampler.pids().collect(), journal.batch.neuron_readings.len());
    report.error.into_iter().for_each(|error| journal.warn(format!("neuron-monitor said: {error}")));
    for runtime in report.runtimes {
        let Some(pid) = runtime.pid.filter(|pid| ours.contains(pid)) else { continue };
        if !runtime.errors.is_empty() {
            // Its messages may differ each time, and a recording has room for few.
            journal.warn("neuron-monitor could not read some figures of the job, which are left out");
        }
        if let Some(reading) = runtime.reading {
            let process = sampler.identify(pid, journal);
            journal.batch.neuron_readings.push(NeuronReading { process, time_ns, ..reading });
        }
    }
    journal.batch.neuron_readings.len() > before
}
