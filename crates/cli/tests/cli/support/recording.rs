//! Writes recordings. Times are milliseconds, and a process or a thread has its system id as its id.

use std::collections::HashMap;

use steplens_recording::*;
pub use steplens_recording::{Role, State};

use super::Folder;

pub const EPOCH_SECONDS: i64 = 1_800_000_000;
pub const MAIN: u32 = 40;
pub const MB: u64 = 1_000_000;
const NS_PER_MS: u64 = 1_000_000;

/// A backward pass, a forward pass and a wait for a loader, to go after the frame that calls them.
pub const BACKWARD: &str = "torch/_tensor.py:600:backward torch/autograd/graph.py:800:_engine_run_backward";
pub const FORWARD: &str = "torch/nn/modules/module.py:1700:_call_impl torch/nn/modules/linear.py:120:forward";
pub const LOADER: &str = "torch/utils/data/dataloader.py:700:__next__";
pub const FETCH: &str = "torch/utils/data/_utils/fetch.py:50:fetch";
pub const IMPORT: &str = "<import>:1:_find_and_load";

#[derive(Clone)]
pub struct Recording {
    pub batch: Batch,
    clocks: HashMap<u32, u64>,
    stacks: HashMap<String, u32>,
}

impl Recording {
    /// Of one process, [`MAIN`].
    pub fn new() -> Self {
        let mut this = Self::empty();
        this.process(MAIN, 0, Role::Main, None);
        this
    }

    pub fn empty() -> Self {
        let header = Header {
            start_unix_ns: EPOCH_SECONDS as u64 * 1_000_000_000,
            host: "node1".into(),
            command: ["python", "train.py", "--name", "a b"].map(String::from).into(),
            rate_hz: 100,
            has_memory: false,
            recorder: "1.0".into(),
        };
        let batch = Batch { header: Some(header), end: Some(End { status: Some(0) }), ..Batch::default() };
        Self { batch, clocks: HashMap::new(), stacks: HashMap::new() }
    }

    /// With its main thread.
    pub fn process(&mut self, pid: u32, parent: u32, role: Role, rank: Option<u32>) -> &mut Self {
        let (name, python, world_size) = ("train.py".into(), "3.12.1".into(), rank.map(|_| 2));
        let process =
            Process { id: pid, pid, parent, name, role: role.into(), rank, world_size, python, ..Process::default() };
        self.batch.processes.push(process);
        self.thread(pid, pid, "main")
    }

    pub fn thread(&mut self, pid: u32, tid: u32, name: &str) -> &mut Self {
        self.batch.threads.push(Thread { id: tid, process: pid, tid, name: name.into() });
        self
    }

    /// The text of `train.py`.
    pub fn source(&mut self, text: &str) -> &mut Self {
        self.batch.sources.push(Source { path: "/job/train.py".into(), text: text.into() });
        self
    }

    /// Frames are `file:line:function`, outermost first, with spaces between. A file without a folder is the user's, and
    /// `line:function` is in `train.py`. A function begins at the last multiple of 10. Equal code gets several ids.
    pub fn stack(&mut self, frames: &str) -> u32 {
        if let Some(&id) = self.stacks.get(frames).or(frames.is_empty().then_some(&0)) {
            return id;
        }
        let (callers, frame) = frames.rsplit_once(' ').unwrap_or(("", frames));
        let (parent, mut parts) = (self.stack(callers), frame.rsplit(':'));
        let (function, line) = (parts.next().unwrap().into(), parts.next().unwrap().parse::<u32>().unwrap());
        let (file, is_user) = match parts.next().unwrap_or("train.py") {
            "<import>" => ("<frozen importlib._bootstrap>".into(), false),
            file if file.contains('/') => (format!("/env/site-packages/{file}"), false),
            file => (format!("/job/{file}"), true),
        };
        let id = self.stacks.len() as u32 + 1;
        self.batch.codes.push(Code { id, file, function, first_line: (line / 10 * 10).max(1), is_user });
        self.batch.stacks.push(Stack { id, parent, code: id, line });
        self.stacks.insert(frames.into(), id);
        id
    }

    /// The end of a thread's last sample.
    pub fn now(&self, tid: u32) -> u64 {
        self.clocks.get(&tid).copied().unwrap_or(0)
    }

    pub fn skip(&mut self, tid: u32, ms: u64) -> &mut Self {
        *self.clocks.entry(tid).or_default() += ms;
        self
    }

    /// Adds a sample after the thread's last.
    pub fn on(&mut self, tid: u32, ms: u64, state: State, frames: &str) -> &mut Self {
        let (stack, start_ns) = (self.stack(frames), self.now(tid) * NS_PER_MS);
        self.batch.samples.push(Sample {
            thread: tid,
            stack,
            state: state.into(),
            start_ns,
            duration_ns: ms * NS_PER_MS,
        });
        self.skip(tid, ms)
    }

    pub fn main(&mut self, ms: u64, state: State, frames: &str) -> &mut Self {
        self.on(MAIN, ms, state, frames)
    }

    /// A step of `main` that takes 100 ms, on lines 13 to 15.
    pub fn train(&mut self, tid: u32) -> &mut Self {
        self.on(tid, 30, State::Native, &format!("13:main {FORWARD}"));
        self.on(tid, 60, State::Native, &format!("14:main {BACKWARD}"));
        self.on(tid, 10, State::Native, "15:main torch/optim/optimizer.py:400:wrapper")
    }

    pub fn awaits(&mut self, from: u64, to: u64, tasks: u32, frames: &str) -> &mut Self {
        let (stack, start_ns, duration_ns) = (self.stack(frames), from * NS_PER_MS, (to - from) * NS_PER_MS);
        self.batch.awaits.push(Await { process: MAIN, stack, tasks, start_ns, duration_ns });
        self
    }

    /// Allocates and then frees, in the window that ends at `at`.
    pub fn memory(&mut self, pid: u32, at: u64, frames: &str, allocated: u64, freed: u64) -> &mut Allocations {
        let stack = self.stack(frames);
        self.batch.allocations.push(Allocations {
            process: pid,
            stack,
            time_ns: at * NS_PER_MS,
            allocated_bytes: allocated,
            freed_bytes: freed,
            rise_bytes: allocated,
            ..Allocations::default()
        });
        self.batch.allocations.last_mut().unwrap()
    }

    pub fn footprint(&mut self, at: u64, resident_bytes: Option<u64>, live_bytes: Option<u64>) -> &mut Self {
        self.batch.footprints.push(Footprint { process: MAIN, time_ns: at * NS_PER_MS, resident_bytes, live_bytes });
        self
    }

    /// A block of all but the samples, one for each sample, and one with the end.
    pub fn blocks(&self) -> Vec<Vec<u8>> {
        let first = Batch { samples: Vec::new(), end: None, ..self.batch.clone() };
        let samples = self.batch.samples.iter().map(|&sample| Batch { samples: vec![sample], ..Batch::default() });
        let last = Batch { end: self.batch.end, ..Batch::default() };
        [first].into_iter().chain(samples).chain([last]).map(|batch| block(&batch)).collect()
    }

    pub fn bytes(&self) -> Vec<u8> {
        [opening(), self.blocks().concat()].concat()
    }

    pub fn folder(&self) -> Folder {
        Folder::of(self.bytes())
    }
}
