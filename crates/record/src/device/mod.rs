//! What accelerators do: has NVTX and CUDA load the collector into a command, and turns what it says into records.

mod gpus;
mod lane;
mod listener;
mod nvml;

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::process::Command;

use steplens_channel::{NVTX_VARIABLE, VARIABLE, is_collector};
use steplens_probe::wire::Owner;

use self::gpus::Gpus;
use self::lane::Lane;
use self::listener::{Listener, News};
use crate::clock::MS;
use crate::journal::Journal;
use crate::library::unpack;
use crate::neuron::{self, Watch};
use crate::options::Options;
use crate::sampler::Sampler;

const COLLECTOR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/collector.so"));
const CUDA_VARIABLE: &str = "CUDA_INJECTION64_PATH";
/// Once a process has spoken, news is taken at least this often, whatever the rate of sampling.
const LONGEST_WAIT: u64 = 25 * MS;
/// A batch with more in its frames is written early, which bounds what waits for the disk.
const LARGE_BATCH: usize = 2 << 20;
/// Collectors go by the system's clock, and samples by one that nobody can set.
const NOTABLE_STEP: u64 = 50 * MS;

/// The recorder's end of the collectors in all of a job's processes, and of NVML.
#[derive(Default)]
pub struct Devices {
    listener: Option<Listener>,
    lanes: BTreeMap<Owner, Lane>,
    gpus: Option<Gpus>,
    neuron: Option<Watch>,
    last_drain: u64,
    /// Whether CUDA was asked for, and no process has said a word about it.
    awaits_cuda: bool,
}

impl Devices {
    /// Sets up the command's environment. What cannot be had is told, and left out.
    pub fn prepare(&mut self, command: &mut Command, options: &Options, journal: &mut Journal) {
        // NVTX is on unless it is turned off, so a job may well have none to lose.
        let mut tell = |what: &str, reason: &str| match format!("{what} is not recorded: {reason}") {
            text if what == "NVTX" => journal.note(text),
            text => journal.warn(text),
        };
        let wishes = [(options.nvtx, "NVTX", NVTX_VARIABLE), (options.cuda, "CUDA activity", CUDA_VARIABLE)];
        let mut wanted = Vec::new();
        for (_, what, variable) in wishes.into_iter().filter(|(is_wanted, ..)| *is_wanted) {
            match env::var_os(variable).filter(|path| !path.is_empty() && !is_collector(Path::new(path))) {
                Some(_) => tell(what, &format!("{variable} names another tool, which keeps it")),
                None => wanted.push((what, variable)),
            }
        }
        match neuron::is_wanted(options).then(|| neuron::preload(command)) {
            Some(Ok(())) => wanted.push(("Neuron's runtime", neuron::VARIABLE)),
            Some(Err(reason)) => tell("Neuron's runtime", &reason),
            None => {}
        }
        if wanted.is_empty() {
            return;
        }
        let listen =
            || Listener::start(options.starts_paused()).map_err(|error| format!("no memory could be shared: {error}"));
        match unpack("collector", COLLECTOR).and_then(|library| Ok((library, listen()?))) {
            Ok((library, listener)) => {
                command.envs(wanted.iter().map(|(_, variable)| (variable, &library))).env(VARIABLE, listener.path());
                self.awaits_cuda = wanted.iter().any(|&(_, variable)| variable == CUDA_VARIABLE);
                self.listener = Some(listener);
            }
            Err(reason) => wanted.iter().for_each(|(what, _)| tell(what, &reason)),
        }
    }

    /// Begins to read the counters of the job's GPUs, if the machine has any.
    pub fn watch_gpus(&mut self, options: &Options, journal: &Journal) {
        self.gpus = options.nvml.then(|| Gpus::start(journal.clock, options.starts_paused())).flatten();
    }

    /// Likewise for Neuron, once the job has loaded its runtime.
    pub fn watch_neuron(&mut self, options: &Options) {
        self.neuron = neuron::is_wanted(options).then(|| Watch::new(options));
    }

    pub fn set_paused(&mut self, is_paused: bool) {
        self.neuron.iter_mut().for_each(|neuron| neuron.is_paused = is_paused);
        self.listener.iter().for_each(|listener| listener.set_paused(is_paused));
        self.gpus.iter().for_each(|gpus| gpus.set_paused(is_paused));
    }

    /// When [`Self::drain`] is to be called at the latest.
    pub fn deadline(&self) -> u64 {
        if self.lanes.is_empty() { u64::MAX } else { self.last_drain + LONGEST_WAIT }
    }

    /// Takes what has come. If the batch has grown large it stops early and tells so: write that, and call again.
    pub fn drain(&mut self, journal: &mut Journal, sampler: &mut Sampler) -> bool {
        self.gpus.take_if(|gpus| !gpus.drain(journal, sampler));
        self.neuron.iter_mut().for_each(|neuron| neuron.work(journal, sampler));
        let mut bytes: usize = journal.batch.device_frames.iter().map(|it| it.frame.len()).sum();
        while bytes < LARGE_BATCH {
            let Some(news) = self.listener.as_ref().and_then(Listener::next) else {
                self.last_drain = journal.clock.now();
                return false;
            };
            bytes += self.enter(news, journal, sampler);
        }
        true
    }

    /// Tells the collectors that the recording is over. [`Self::drain`] then waits for all that they have said.
    pub fn end(&mut self) {
        self.listener.iter_mut().for_each(Listener::end);
        self.neuron.iter_mut().for_each(Watch::end);
    }

    /// Says what was missed, after the last [`Self::drain`].
    pub fn sum_up(&mut self, journal: &mut Journal) {
        self.lanes.values_mut().for_each(|lane| lane.neuron.finish(journal));
        self.neuron.iter().for_each(|neuron| neuron.sum_up(journal));
        if let Some(count @ 1..) = self.listener.as_ref().map(Listener::turned_away) {
            journal.warn(format!("NVTX and CUDA are not recorded in {count} processes: too many ran at once"));
        }
        if self.awaits_cuda {
            journal.note("there is no CUDA activity: no process of the job started an NVIDIA driver");
        }
    }

    /// Gives the size of the news.
    fn enter(&mut self, (owner, news): (Owner, News), journal: &mut Journal, sampler: &mut Sampler) -> usize {
        if matches!(news, News::Gone) {
            self.lanes.remove(&owner).into_iter().for_each(|mut lane| lane.neuron.finish(journal));
            return 0;
        }
        if journal.clock.step() > NOTABLE_STEP {
            journal
                .warn("the system's clock was set during the recording, which moves NVTX and CUDA against the samples");
        }
        let lane = self.lanes.entry(owner).or_insert_with(|| Lane::new(sampler.identify(owner.pid, journal)));
        let size = lane.enter(news, journal);
        self.neuron.iter_mut().for_each(|neuron| neuron.has_heard_calls |= lane.neuron.has_spoken);
        self.awaits_cuda &= !lane.has_started_cuda;
        size
    }
}
