//! A process, its threads, and what they were found doing.

use super::{Gpu, StackId};
use crate::{Interval, Ps};

/// What a process is to its job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    /// The command's own Python process, or a rank's first one.
    #[default]
    Main,
    /// A worker of PyTorch's `DataLoader`.
    LoaderWorker,
    /// Any other process that the job started.
    Child,
    /// It starts the ranks.
    Launcher,
}

impl Role {
    /// The name that tables show.
    pub fn name(self) -> &'static str {
        match self {
            Self::Main => "main",
            Self::LoaderWorker => "loader worker",
            Self::Child => "child",
            Self::Launcher => "launcher",
        }
    }
}

/// A process that runs Python, or another that used some CPU time.
#[derive(Clone, Debug, Default)]
pub struct Process {
    /// The system's id.
    pub pid: Option<u32>,
    /// That of its nearest ancestor that runs Python.
    pub parent_pid: Option<u32>,
    /// Its script or module.
    pub name: String,
    /// What it is to the job.
    pub role: Role,
    /// The rank that it is or works for.
    pub rank: Option<u32>,
    /// The interpreter's version.
    pub python: Option<String>,
    /// Whether its allocations were watched.
    pub has_memory: bool,
    /// Those with samples.
    pub threads: Vec<Thread>,
    /// In start order.
    pub awaits: Vec<Await>,
    /// In time order.
    pub allocations: Vec<Allocation>,
    /// In time order.
    pub footprints: Vec<Footprint>,
    /// Those that it used, where their counters were read.
    pub gpus: Vec<Gpu>,
}

impl Process {
    /// First start to last end of all that was seen.
    pub fn extent(&self) -> Option<Interval> {
        let ends = self.threads.iter().flat_map(|thread| [thread.samples.first(), thread.samples.last()]).flatten();
        let allocated = [self.allocations.first(), self.allocations.last()].map(|it| it.map(|it| it.time));
        let measured = [self.footprints.first(), self.footprints.last()].map(|it| it.map(|it| it.time));
        let read = self.gpus.iter().flat_map(|gpu| [gpu.readings.first(), gpu.readings.last()]);
        let points = allocated.into_iter().chain(measured).chain(read.map(|it| it.map(|it| it.time)));
        let points = points.flatten().map(|time| Interval { start: time, end: time });
        ends.map(|sample| sample.time).chain(points).reduce(Interval::hull)
    }

    /// The thread that it began with, else the first that ran Python.
    pub fn main_thread(&self) -> Option<&Thread> {
        let in_python = || self.threads.iter().filter(|thread| thread.runs_python);
        in_python().find(|thread| thread.tid == self.pid).or_else(|| in_python().next())
    }

    /// Moves all its times, which must stay within [`TIME_LIMIT`](crate::TIME_LIMIT).
    pub fn shift(&mut self, by: Ps) {
        let samples = self.threads.iter_mut().flat_map(|thread| &mut thread.samples).map(|sample| &mut sample.time);
        for time in samples.chain(self.awaits.iter_mut().map(|it| &mut it.time)) {
            *time = Interval { start: time.start + by, end: time.end + by };
        }
        self.allocations.iter_mut().for_each(|it| it.time += by);
        self.footprints.iter_mut().for_each(|it| it.time += by);
        self.gpus.iter_mut().flat_map(|gpu| &mut gpu.readings).for_each(|it| it.time += by);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let samples: usize = self.threads.iter().map(|thread| size_of_val(&thread.samples[..])).sum();
        let readings: usize = self.gpus.iter().map(|gpu| size_of_val(&gpu.readings[..])).sum();
        samples
            + readings
            + size_of_val(&self.awaits[..])
            + size_of_val(&self.allocations[..])
            + size_of_val(&self.footprints[..])
    }
}

/// A thread.
#[derive(Clone, Debug, Default)]
pub struct Thread {
    /// The system's id, which for the main thread is the pid.
    pub tid: Option<u32>,
    /// Its name, which may be empty.
    pub name: String,
    /// Whether any of its samples has a stack. Without one, only its CPU time is recorded.
    pub runs_python: bool,
    /// In time order, and not overlapping.
    pub samples: Vec<Sample>,
}

impl Thread {
    /// The samples that have a part in `window`.
    pub fn within(&self, window: Interval) -> &[Sample] {
        let rest = &self.samples[self.samples.partition_point(|sample| sample.time.end <= window.start)..];
        &rest[..rest.partition_point(|sample| sample.time.start < window.end)]
    }

    /// The sample that holds `time`.
    pub fn at(&self, time: Ps) -> Option<&Sample> {
        self.within(Interval { start: time, end: time + 1 }).first()
    }
}

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum State {
    /// Running bytecode.
    Python,
    /// Running compiled code.
    Native,
    /// Running in the kernel.
    System,
    /// Sleeping, or waiting for a lock, a file, a device or a peer.
    Blocked,
    /// Waiting for the GIL.
    Gil,
    /// Waiting for a core.
    Runnable,
}

impl State {
    /// Every state, in the order of their numbers.
    pub const ALL: [Self; 6] = [Self::Python, Self::Native, Self::System, Self::Blocked, Self::Gil, Self::Runnable];

    /// Whether the thread has a core.
    #[inline]
    pub fn is_running(self) -> bool {
        self <= Self::System
    }

    /// The name that the timeline shows.
    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "Python",
            Self::Native => "native",
            Self::System => "system",
            Self::Blocked => "blocked",
            Self::Gil => "waiting for the GIL",
            Self::Runnable => "waiting for a core",
        }
    }
}

/// A stretch for which a thread was found the same. The last look that found it so is at its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// Never empty.
    pub time: Interval,
    /// Absent if the thread had no Python frame.
    pub stack: Option<StackId>,
    /// What it did.
    pub state: State,
}

/// A stretch for which some asyncio tasks were found suspended in the same place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Await {
    /// Never empty.
    pub time: Interval,
    /// Their chain of coroutines.
    pub stack: Option<StackId>,
    /// How many.
    pub tasks: u32,
}

/// What one stack allocated and copied in a short window, in bytes. These are estimates from samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// The end of the window.
    pub time: Ps,
    /// Absent if the thread had no Python frame.
    pub stack: Option<StackId>,
    /// Through any allocator.
    pub allocated: u64,
    /// The part of that which went through Python's.
    pub through_python: u64,
    /// What was given back of all that the stack ever allocated. That stops when the interpreter shuts down.
    pub freed: u64,
    /// The most by which the stack's live bytes passed those at the window's start.
    pub rise: u64,
    /// Through `memcpy` and `memmove`.
    pub copied: u64,
}

/// How much memory a process has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// When.
    pub time: Ps,
    /// As the system counts it.
    pub resident_bytes: Option<u64>,
    /// The most that was allocated and not freed, since the last point that has this.
    pub live_bytes: Option<u64>,
}
