//! The records of AWS Neuron. Their times and ids are as in the other records.

/// The name of a function of the runtime, or of a model.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct NeuronName {
    /// The id of the process that uses it.
    #[prost(uint32, tag = "1")]
    pub process: u32,
    /// Its id within that process.
    #[prost(uint32, tag = "2")]
    pub id: u32,
    /// The name.
    #[prost(string, tag = "3")]
    pub text: String,
}

/// A call into the runtime, other than one that the runtime made itself.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct NeuronCall {
    /// The id of the process.
    #[prost(uint32, tag = "1")]
    pub process: u32,
    /// The system's id of the thread.
    #[prost(uint32, tag = "2")]
    pub tid: u32,
    /// The id of that thread's Python stack.
    #[prost(uint32, tag = "3")]
    pub stack: u32,
    /// The id of the function's name.
    #[prost(uint32, tag = "4")]
    pub function: u32,
    /// When it began.
    #[prost(uint64, tag = "5")]
    pub start_ns: u64,
    /// How long it lasted.
    #[prost(uint64, tag = "6")]
    pub duration_ns: u64,
    /// What it moved, allocated or loaded.
    #[prost(uint64, optional, tag = "7")]
    pub bytes: Option<u64>,
    /// The id of its model's name.
    #[prost(uint32, tag = "8")]
    pub model: u32,
    /// What it returned; 0 is success.
    #[prost(uint32, tag = "9")]
    pub status: u32,
}

/// The events of the runtime's system trace that are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, prost::Enumeration)]
pub enum NeuronEventKind {
    /// The host gives an execution to the device.
    Handover = 0,
    /// A core runs a model.
    Execution = 1,
    /// A collective runs.
    Collective = 2,
}

/// An event of the system trace.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct NeuronEvent {
    /// The id of the process.
    #[prost(uint32, tag = "1")]
    pub process: u32,
    /// What it is.
    #[prost(enumeration = "NeuronEventKind", tag = "2")]
    pub kind: i32,
    /// When it began, by the host's clock.
    #[prost(uint64, tag = "3")]
    pub start_ns: u64,
    /// How long it lasted, by the device's clock if that is given.
    #[prost(uint64, tag = "4")]
    pub duration_ns: u64,
    /// What the events of one execution have in common.
    #[prost(uint64, optional, tag = "5")]
    pub execution: Option<u64>,
    /// What the runtime calls the thread.
    #[prost(uint64, optional, tag = "6")]
    pub thread: Option<u64>,
    /// The physical core.
    #[prost(uint32, optional, tag = "7")]
    pub core: Option<u32>,
    /// The logical core, which may be several physical ones.
    #[prost(uint32, optional, tag = "8")]
    pub logical_core: Option<u32>,
    /// The id of its model's name.
    #[prost(uint32, tag = "9")]
    pub model: u32,
}

/// Tells that a process's system trace was started. The last record of a process holds.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct NeuronTrace {
    /// The id of the process.
    #[prost(uint32, tag = "1")]
    pub process: u32,
    /// When it was given up, while the runtime went on; 0 if none of it could be read.
    #[prost(uint64, optional, tag = "2")]
    pub until_ns: Option<u64>,
    /// The events so far of which only one end came, or whose time cannot be true.
    #[prost(uint64, tag = "3")]
    pub lost: u64,
}

/// What one report of `neuron-monitor` says of one process.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct NeuronReading {
    /// The id of the process.
    #[prost(uint32, tag = "1")]
    pub process: u32,
    /// When the report came.
    #[prost(uint64, tag = "2")]
    pub time_ns: u64,
    /// Its logical cores, in order.
    #[prost(message, repeated, tag = "3")]
    pub cores: Vec<NeuronCore>,
    /// The host's memory that the runtime uses.
    #[prost(uint64, optional, tag = "4")]
    pub host_bytes: Option<u64>,
    /// The devices' memory that it uses.
    #[prost(uint64, optional, tag = "5")]
    pub device_bytes: Option<u64>,
    /// The executions that ended well since the last report.
    #[prost(uint64, optional, tag = "6")]
    pub completed: Option<u64>,
    /// Those that did not.
    #[prost(uint64, optional, tag = "7")]
    pub failed: Option<u64>,
    /// Such as `trainium2`; empty if it is not told.
    #[prost(string, tag = "8")]
    pub device_type: String,
}

/// One core in a [`NeuronReading`].
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct NeuronCore {
    /// Its number.
    #[prost(uint32, tag = "1")]
    pub index: u32,
    /// In millionths.
    #[prost(uint32, optional, tag = "2")]
    pub utilization_ppm: Option<u32>,
    /// The device's memory that is used for it.
    #[prost(uint64, optional, tag = "3")]
    pub bytes: Option<u64>,
}
