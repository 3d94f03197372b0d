//! Turns what the collector in one process says into records.

use foldhash::HashMap;
use steplens_channel::Entry;
use steplens_recording::{DeviceFrame, Launches};

use super::listener::News;
use crate::journal::Journal;
use crate::neuron::Runtime;

/// From a thread's own ids to the recording's. It follows the thread's tables, which are bounded.
#[derive(Default)]
struct Ids {
    codes: HashMap<u32, u32>,
    stacks: HashMap<u32, u32>,
}

pub struct Lane {
    /// Its id in the recording.
    process: u32,
    threads: HashMap<u32, Ids>,
    /// The driver has loaded the collector, which then sends launches and frames, or a warning if it cannot.
    pub has_started_cuda: bool,
    pub neuron: Runtime,
}

impl Lane {
    pub fn new(process: u32) -> Self {
        Self { process, threads: HashMap::default(), has_started_cuda: false, neuron: Runtime::default() }
    }

    /// Gives the size of the news.
    pub fn enter(&mut self, news: News, journal: &mut Journal) -> usize {
        match news {
            News::Frame(frame) => {
                let size = frame.len();
                journal.batch.device_frames.push(DeviceFrame { process: self.process, frame });
                size
            }
            News::Entries(tid, bytes) => {
                let mut rest = bytes.as_slice();
                while let Some(entry) = Entry::decode(&mut rest) {
                    self.enter_entry(tid, entry, journal);
                }
                bytes.len()
            }
            News::Gone => 0,
        }
    }

    fn enter_entry(&mut self, tid: u32, entry: Entry<'_>, journal: &mut Journal) {
        let process = self.process;
        match entry {
            Entry::Code { id, first_line, file, function } => {
                self.threads.entry(tid).or_default().codes.insert(id, journal.code(file, function, first_line));
            }
            Entry::Stack { id, parent, code, line } => {
                let (parent, ids) = (self.stack(tid, parent), self.threads.entry(tid).or_default());
                ids.stacks.extend(ids.codes.get(&code).map(|&code| (id, journal.stack(parent, code, line))));
            }
            Entry::Forget => drop(self.threads.remove(&tid)),
            Entry::Launch { correlation, stack } => {
                self.has_started_cuda = true;
                let all = &mut journal.batch.launches;
                if all.last().is_none_or(|launches| launches.process != process) {
                    all.push(Launches { process, ..Launches::default() });
                }
                if let Some(launches) = all.last_mut() {
                    launches.correlations.push(correlation);
                    launches.stacks.push(self.stack(tid, stack));
                }
            }
            Entry::Frame(frame) => {
                self.has_started_cuda = true;
                journal.batch.device_frames.push(DeviceFrame { process, frame: frame.to_vec() });
            }
            Entry::Warning(text) => {
                self.has_started_cuda |= text.starts_with("CUDA");
                journal.warn(text);
            }
            Entry::Neuron(message) => {
                let ids = self.threads.get(&tid);
                let stack = |id| ids.and_then(|ids| ids.stacks.get(&id)).copied().unwrap_or(0);
                self.neuron.hear(message, (process, tid), stack, journal);
            }
            Entry::Begin { .. } | Entry::End { .. } | Entry::CategoryName { .. } | Entry::ThreadName { .. } => {}
        }
    }

    /// The recording's id for one of a thread's stacks, or 0.
    fn stack(&self, tid: u32, id: u32) -> u32 {
        self.threads.get(&tid).and_then(|ids| ids.stacks.get(&id)).copied().unwrap_or(0)
    }
}
