//! The records, as Protocol Buffers messages.
//!
//! Times are nanoseconds since [`Header::start_unix_ns`]. Ids count from 1, and 0 is none. A record comes no later
//! than the batch that first names its id. The recorder's tables are bounded, so equal code or stacks may have
//! several ids.

use crate::{DeviceFrame, Gpu, GpuReading, Launches};

/// What was learnt since the last batch.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Batch {
    /// In the first batch.
    #[prost(message, optional, tag = "1")]
    pub header: Option<Header>,
    /// New ones, and those of which more is known now. The last record of an id holds.
    #[prost(message, repeated, tag = "2")]
    pub processes: Vec<Process>,
    /// Likewise.
    #[prost(message, repeated, tag = "3")]
    pub threads: Vec<Thread>,
    /// The user's files, when they are first seen on a stack.
    #[prost(message, repeated, tag = "4")]
    pub sources: Vec<Source>,
    /// New functions.
    #[prost(message, repeated, tag = "5")]
    pub codes: Vec<Code>,
    /// New stacks, each after its parent.
    #[prost(message, repeated, tag = "6")]
    pub stacks: Vec<Stack>,
    /// Each thread's are in time order and do not overlap.
    #[prost(message, repeated, tag = "7")]
    pub samples: Vec<Sample>,
    /// Suspended asyncio tasks.
    #[prost(message, repeated, tag = "8")]
    pub awaits: Vec<Await>,
    /// Each process's are in time order.
    #[prost(message, repeated, tag = "9")]
    pub allocations: Vec<Allocations>,
    /// Each process's are in time order.
    #[prost(message, repeated, tag = "10")]
    pub footprints: Vec<Footprint>,
    /// Stretches that were left out on request, once they are over.
    #[prost(message, repeated, tag = "11")]
    pub pauses: Vec<Pause>,
    /// What was lost.
    #[prost(string, repeated, tag = "12")]
    pub warnings: Vec<String>,
    /// What this recording cannot tell.
    #[prost(string, repeated, tag = "13")]
    pub notes: Vec<String>,
    /// The totals so far.
    #[prost(message, optional, tag = "14")]
    pub progress: Option<Progress>,
    /// In the last batch, unless the recorder was killed or is still running.
    #[prost(message, optional, tag = "15")]
    pub end: Option<End>,
    /// NVTX's and CUDA's activity.
    #[prost(message, repeated, tag = "16")]
    pub device_frames: Vec<DeviceFrame>,
    /// Where the calls of CUDA in those frames were made.
    #[prost(message, repeated, tag = "17")]
    pub launches: Vec<Launches>,
    /// Each before its first reading.
    #[prost(message, repeated, tag = "18")]
    pub gpus: Vec<Gpu>,
    /// Each GPU's are in time order.
    #[prost(message, repeated, tag = "19")]
    pub gpu_readings: Vec<GpuReading>,
    /// New names of Neuron's functions and models.
    #[prost(message, repeated, tag = "20")]
    pub neuron_names: Vec<crate::NeuronName>,
    /// Calls of Neuron's runtime that have returned.
    #[prost(message, repeated, tag = "21")]
    pub neuron_calls: Vec<crate::NeuronCall>,
    /// Events of its system trace, in no order.
    #[prost(message, repeated, tag = "22")]
    pub neuron_events: Vec<crate::NeuronEvent>,
    /// The states of those traces.
    #[prost(message, repeated, tag = "23")]
    pub neuron_traces: Vec<crate::NeuronTrace>,
    /// What its monitor has said.
    #[prost(message, repeated, tag = "24")]
    pub neuron_readings: Vec<crate::NeuronReading>,
}

/// How the recording was made.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Header {
    /// Time 0, since 1970.
    #[prost(uint64, tag = "1")]
    pub start_unix_ns: u64,
    /// The machine's name.
    #[prost(string, tag = "2")]
    pub host: String,
    /// What was run.
    #[prost(string, repeated, tag = "3")]
    pub command: Vec<String>,
    /// Samples a second.
    #[prost(uint32, tag = "4")]
    pub rate_hz: u32,
    /// Whether allocations were asked for.
    #[prost(bool, tag = "5")]
    pub has_memory: bool,
    /// The version of steplens.
    #[prost(string, tag = "6")]
    pub recorder: String,
}

/// What a process is to its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, prost::Enumeration)]
pub enum Role {
    /// The command's own Python process, or a rank's first one.
    Main = 0,
    /// It starts the ranks, as `torchrun` does.
    Launcher = 1,
    /// A worker of PyTorch's `DataLoader`.
    LoaderWorker = 2,
    /// Any other process that the job started.
    Child = 3,
}

/// A process that runs Python, or another that used some CPU time. After an `exec` it is a new one.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Process {
    /// Its id.
    #[prost(uint32, tag = "1")]
    pub id: u32,
    /// The system's id.
    #[prost(uint32, tag = "2")]
    pub pid: u32,
    /// The id of its nearest ancestor that runs Python.
    #[prost(uint32, tag = "3")]
    pub parent: u32,
    /// Its script or module.
    #[prost(string, tag = "4")]
    pub name: String,
    /// What it is to the job.
    #[prost(enumeration = "Role", tag = "5")]
    pub role: i32,
    /// The rank that it is or works for.
    #[prost(uint32, optional, tag = "6")]
    pub rank: Option<u32>,
    /// The number of ranks in its job.
    #[prost(uint32, optional, tag = "7")]
    pub world_size: Option<u32>,
    /// Such as `3.12.4`; empty if its stacks were not read.
    #[prost(string, tag = "8")]
    pub python: String,
    /// When it was first seen.
    #[prost(uint64, tag = "9")]
    pub start_ns: u64,
    /// When it was found gone.
    #[prost(uint64, optional, tag = "10")]
    pub end_ns: Option<u64>,
    /// Whether its allocations were seen.
    #[prost(bool, tag = "11")]
    pub has_memory: bool,
}

/// A thread.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Thread {
    /// Its id.
    #[prost(uint32, tag = "1")]
    pub id: u32,
    /// The id of its process.
    #[prost(uint32, tag = "2")]
    pub process: u32,
    /// The system's id, which for the main thread is the pid.
    #[prost(uint32, tag = "3")]
    pub tid: u32,
    /// `main`, the name that it gave itself, or the function that it was started for.
    #[prost(string, tag = "4")]
    pub name: String,
}

/// One of the user's files.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Source {
    /// As in [`Code::file`].
    #[prost(string, tag = "1")]
    pub path: String,
    /// All of it.
    #[prost(string, tag = "2")]
    pub text: String,
}

/// A function.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Code {
    /// Its id.
    #[prost(uint32, tag = "1")]
    pub id: u32,
    /// As the interpreter has it.
    #[prost(string, tag = "2")]
    pub file: String,
    /// Without its class.
    #[prost(string, tag = "3")]
    pub function: String,
    /// Where it begins.
    #[prost(uint32, tag = "4")]
    pub first_line: u32,
    /// Whether time is charged to it, after `--include` and `--exclude`.
    #[prost(bool, tag = "5")]
    pub is_user: bool,
}

/// A line, and the calls that led to it.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct Stack {
    /// Its id.
    #[prost(uint32, tag = "1")]
    pub id: u32,
    /// The stack of its caller, which has a lower id.
    #[prost(uint32, tag = "2")]
    pub parent: u32,
    /// The id of its function.
    #[prost(uint32, tag = "3")]
    pub code: u32,
    /// The line that is running.
    #[prost(uint32, tag = "4")]
    pub line: u32,
}

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, prost::Enumeration)]
pub enum State {
    /// Running bytecode.
    Python = 0,
    /// Running compiled code.
    Native = 1,
    /// Running in the kernel.
    System = 2,
    /// Sleeping, or waiting for a lock, a file, a device or a peer.
    Blocked = 3,
    /// Waiting for the GIL.
    Gil = 4,
    /// Waiting for a core.
    Runnable = 5,
}

/// A stretch for which a thread was found the same.
///
/// A thread without a Python frame has no stack, and only its CPU time is recorded: that of each round of polling, as
/// one stretch from the round's start.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct Sample {
    /// The id of the thread.
    #[prost(uint32, tag = "1")]
    pub thread: u32,
    /// The id of its stack.
    #[prost(uint32, tag = "2")]
    pub stack: u32,
    /// What it did.
    #[prost(enumeration = "State", tag = "3")]
    pub state: i32,
    /// When it began.
    #[prost(uint64, tag = "4")]
    pub start_ns: u64,
    /// How long it lasted.
    #[prost(uint64, tag = "5")]
    pub duration_ns: u64,
}

/// A stretch for which some tasks were found suspended in the same place.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct Await {
    /// The id of their process.
    #[prost(uint32, tag = "1")]
    pub process: u32,
    /// The id of their chain of coroutines.
    #[prost(uint32, tag = "2")]
    pub stack: u32,
    /// How many.
    #[prost(uint32, tag = "3")]
    pub tasks: u32,
    /// When it began.
    #[prost(uint64, tag = "4")]
    pub start_ns: u64,
    /// How long it lasted.
    #[prost(uint64, tag = "5")]
    pub duration_ns: u64,
}

/// What one stack allocated and copied in a short window. Sizes are estimates from samples.
///
/// Frees are booked to the stack that allocated, and stop when the interpreter begins to shut down.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct Allocations {
    /// The id of the process.
    #[prost(uint32, tag = "1")]
    pub process: u32,
    /// The id of the stack.
    #[prost(uint32, tag = "2")]
    pub stack: u32,
    /// The end of the window.
    #[prost(uint64, tag = "3")]
    pub time_ns: u64,
    /// Through any allocator.
    #[prost(uint64, tag = "4")]
    pub allocated_bytes: u64,
    /// The part of that which went through Python's.
    #[prost(uint64, tag = "5")]
    pub python_bytes: u64,
    /// What was given back.
    #[prost(uint64, tag = "6")]
    pub freed_bytes: u64,
    /// The most by which the stack's live bytes passed those at the window's start.
    #[prost(uint64, tag = "7")]
    pub rise_bytes: u64,
    /// Through `memcpy` and `memmove`.
    #[prost(uint64, tag = "8")]
    pub copied_bytes: u64,
}

/// How much memory a process has.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct Footprint {
    /// Its id.
    #[prost(uint32, tag = "1")]
    pub process: u32,
    /// When.
    #[prost(uint64, tag = "2")]
    pub time_ns: u64,
    /// As the system counts it.
    #[prost(uint64, optional, tag = "3")]
    pub resident_bytes: Option<u64>,
    /// The most that was allocated and not freed, since the last record that has this.
    #[prost(uint64, optional, tag = "4")]
    pub live_bytes: Option<u64>,
}

/// A stretch without samples.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct Pause {
    /// When it began.
    #[prost(uint64, tag = "1")]
    pub start_ns: u64,
    /// When it ended.
    #[prost(uint64, tag = "2")]
    pub end_ns: u64,
}

/// What the recorder has done, lost and cost since the start.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct Progress {
    /// Now.
    #[prost(uint64, tag = "1")]
    pub time_ns: u64,
    /// The recorder's own CPU time.
    #[prost(uint64, tag = "2")]
    pub cpu_ns: u64,
    /// The recorder's own peak of resident memory.
    #[prost(uint64, tag = "3")]
    pub peak_bytes: u64,
    /// Looks at a Python thread.
    #[prost(uint64, tag = "4")]
    pub samples: u64,
    /// Those whose innermost frames, or all, were dropped because they changed while they were read.
    #[prost(uint64, tag = "5")]
    pub torn: u64,
    /// Rounds of looks that were left out because the recorder fell behind.
    #[prost(uint64, tag = "6")]
    pub late: u64,
    /// Samples of memory for which there was no room.
    #[prost(uint64, tag = "7")]
    pub lost_allocations: u64,
}

/// How the recording ended.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct End {
    /// The command's exit status, or minus the signal that killed it. None if it went on.
    #[prost(sint32, optional, tag = "1")]
    pub status: Option<i32>,
}
