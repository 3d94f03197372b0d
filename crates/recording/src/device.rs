//! The records about NVTX and NVIDIA's GPUs.

/// Some of one process's NVTX and CUDA activity.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct DeviceFrame {
    /// The id of the process.
    #[prost(uint32, tag = "1")]
    pub process: u32,
    /// A frame of records of a spark-rapids stream, with its length word. Its times count from 1970.
    #[prost(bytes = "vec", tag = "2")]
    pub frame: Vec<u8>,
}

/// Calls of CUDA that gave a device work or waited for it, from threads with Python frames.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Launches {
    /// The id of their process.
    #[prost(uint32, tag = "1")]
    pub process: u32,
    /// CUPTI's id of each.
    #[prost(uint32, repeated, tag = "2")]
    pub correlations: Vec<u32>,
    /// The id of each one's stack.
    #[prost(uint32, repeated, tag = "3")]
    pub stacks: Vec<u32>,
}

/// A GPU, as NVML knows it.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Gpu {
    /// NVML's number, from 0, which `nvidia-smi` shows too. CUDA may give it another.
    #[prost(uint32, tag = "1")]
    pub index: u32,
    /// Its model.
    #[prost(string, tag = "2")]
    pub name: String,
    /// Its memory.
    #[prost(uint64, optional, tag = "3")]
    pub total_bytes: Option<u64>,
}

/// A GPU's counters. They are of the whole device, whoever else uses it.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct GpuReading {
    /// Its index.
    #[prost(uint32, tag = "1")]
    pub gpu: u32,
    /// When.
    #[prost(uint64, tag = "2")]
    pub time_ns: u64,
    /// The share of the driver's last period in which a kernel ran.
    #[prost(uint32, optional, tag = "3")]
    pub busy_percent: Option<u32>,
    /// Of its memory.
    #[prost(uint64, optional, tag = "4")]
    pub used_bytes: Option<u64>,
    /// Its power.
    #[prost(uint32, optional, tag = "5")]
    pub milliwatts: Option<u32>,
    /// The job's processes on it. There are none if it has just let go of it, or if NVML cannot tell.
    #[prost(message, repeated, tag = "6")]
    pub users: Vec<GpuUser>,
}

/// A process on a GPU.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct GpuUser {
    /// Its id.
    #[prost(uint32, tag = "1")]
    pub process: u32,
    /// Its own part of the memory.
    #[prost(uint64, optional, tag = "2")]
    pub used_bytes: Option<u64>,
}
