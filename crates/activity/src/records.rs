//! The records, each field with its slot. Times are nanoseconds since 1970, and strings are bytes
//! as the program gave them.

use crate::enums::*;
use crate::fields::table;
use crate::{MAGIC, VERSION};

table! {
    /// The first frame of a stream.
    Header<'a> {
        0 magic: Option<&'a [u8]>,
        1 version: u32,
        2 writer_version: Option<&'a [u8]>,
        /// The name of the machine.
        64 host: Option<&'a [u8]>,
        /// The process that was profiled, or 0.
        65 process_id: u32,
    }
}

impl<'a> Header<'a> {
    /// The header of a stream that `writer` makes, which is a name and a version.
    pub fn new(writer: &'a str) -> Self {
        let writer_version = Some(writer.as_bytes());
        Self { magic: Some(MAGIC), version: VERSION, writer_version, ..Self::default() }
    }
}

table! {
    /// A thread, or with a process id of 0 a device, context or stream.
    ObjectId {
        0 process_id: u32, 1 thread_id: u32, 2 device_id: u32, 3 context_id: u32, 4 stream_id: u32,
    }
}

impl ObjectId {
    /// A thread of a process.
    pub fn thread(process_id: u32, thread_id: u32) -> Self {
        Self { process_id, thread_id, ..Self::default() }
    }
}

table! {
    /// A call of CUDA's runtime or driver.
    Api in 0 api {
        0 kind: ApiKind,
        /// Which function: see [`callback_name`](crate::callback_name).
        1 cbid: u32,
        2 start: u64, 3 end: u64, 4 process_id: u32, 5 thread_id: u32,
        /// Shared with the work on the device that the call caused.
        6 correlation_id: u32,
        7 return_value: u32,
    }
}

table! {
    /// A GPU and its limits.
    Device<'a> in 1 device {
        /// In kB/s.
        0 global_memory_bandwidth: u64,
        1 global_memory_size: u64, 2 constant_memory_size: u32, 3 l2_cache_size: u32,
        4 num_threads_per_warp: u32,
        /// In kHz.
        5 core_clock_rate: u32,
        6 num_memcpy_engines: u32, 7 num_multiprocessors: u32, 8 max_ipc: u32,
        9 max_warps_per_multiprocessor: u32, 10 max_blocks_per_multiprocessor: u32,
        11 max_shared_memory_per_multiprocessor: u32, 12 max_registers_per_multiprocessor: u32,
        13 max_registers_per_block: u32, 14 max_shared_memory_per_block: u32,
        15 max_threads_per_block: u32,
        16 max_block_dim_x: u32, 17 max_block_dim_y: u32, 18 max_block_dim_z: u32,
        19 max_grid_dim_x: u32, 20 max_grid_dim_y: u32, 21 max_grid_dim_z: u32,
        22 compute_capability_major: u32, 23 compute_capability_minor: u32,
        24 id: u32, 25 ecc_enabled: u32, 26 name: Option<&'a [u8]>,
    }
}

table! {
    /// Records that were lost since the last such count.
    Dropped in 2 dropped { 0 num_dropped: u64, }
}

table! {
    /// One execution of a kernel.
    Kernel<'a> in 3 kernel {
        /// The cache configuration that was asked for.
        0 requested: u8,
        /// The cache configuration that was used.
        1 executed: u8,
        2 shared_memory_config: u8, 3 registers_per_thread: u16,
        4 partitioned_global_cache_requested: PartitionedCache,
        5 partitioned_global_cache_executed: PartitionedCache,
        6 start: u64, 7 end: u64, 8 completed: u64,
        9 device_id: u32, 10 context_id: u32, 11 stream_id: u32,
        12 grid_x: i32, 13 grid_y: i32, 14 grid_z: i32,
        15 block_x: i32, 16 block_y: i32, 17 block_z: i32,
        18 static_shared_memory: i32, 19 dynamic_shared_memory: i32,
        20 local_memory_per_thread: u32, 21 local_memory_total: u32,
        22 correlation_id: u32, 23 grid_id: i64,
        /// Mangled.
        24 name: Option<&'a [u8]>,
        25 queued: u64, 26 submitted: u64, 27 launch_type: LaunchType,
        28 is_shared_memory_carveout_requested: u8, 29 shared_memory_carveout_requested: u8,
        30 shared_memory_executed: u32, 31 graph_node_id: u64, 32 shmem_limit_config: ShmemLimit,
        33 graph_id: u32, 34 channel_id: u32, 35 channel_type: ChannelType,
        36 cluster_x: u32, 37 cluster_y: u32, 38 cluster_z: u32, 39 cluster_scheduling_policy: u32,
        40 local_memory_total_v2: u64,
    }
}

table! {
    /// An NVTX mark, or one end of a range. Both ends have the same id; only the start has a name.
    Marker<'a> in 4 marker {
        0 flags: MarkerFlags, 1 timestamp: u64, 2 id: i32, 3 object_id: Option<ObjectId>,
        4 name: Option<&'a [u8]>,
        /// Absent or empty for the default domain.
        5 domain: Option<&'a [u8]>,
    }
}

table! {
    /// More about the marker with this id.
    MarkerData in 5 marker_data {
        /// [`MarkerFlags::COLOR`], which is the default, or [`MarkerFlags::NO_COLOR`].
        0 flags: MarkerFlags,
        1 id: i32,
        /// ARGB.
        2 color: u32,
        3 category: u32,
        64 payload_kind: PayloadKind,
        /// The payload's bits. One of 32 bits is in the low half.
        65 payload: u64,
    }
}

/// The number that an NVTX range or mark carries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Payload {
    /// Of 32 or 64 bits.
    Unsigned(u64),
    /// Of 32 or 64 bits.
    Signed(i64),
    /// A float or a double.
    Float(f64),
}

impl MarkerData {
    /// The colour, if one was given.
    pub fn argb(&self) -> Option<u32> {
        (self.color != 0 || self.flags.contains(MarkerFlags::COLOR)).then_some(self.color)
    }

    /// The payload, if one was given.
    pub fn number(&self) -> Option<Payload> {
        let (bits, low) = (self.payload, self.payload as u32);
        Some(match self.payload_kind {
            PayloadKind::U64 => Payload::Unsigned(bits),
            PayloadKind::I64 => Payload::Signed(bits as i64),
            PayloadKind::F64 => Payload::Float(f64::from_bits(bits)),
            PayloadKind::U32 => Payload::Unsigned(low.into()),
            PayloadKind::I32 => Payload::Signed((low as i32).into()),
            PayloadKind::F32 => Payload::Float(f32::from_bits(low).into()),
            _ => return None,
        })
    }
}

table! {
    /// A copy.
    Memcpy in 6 memcpy {
        0 copy_kind: MemcpyKind, 1 src_kind: MemoryKind, 2 dst_kind: MemoryKind,
        3 flags: TransferFlags, 4 bytes: u64, 5 start: u64, 6 end: u64,
        7 device_id: u32, 8 context_id: u32, 9 stream_id: u32,
        10 correlation_id: u32, 11 runtime_correlation_id: u32,
        12 graph_node_id: u64, 13 graph_id: u32, 14 channel_id: u32, 15 channel_type: ChannelType,
        /// Of a copy between peers. If it equals the destination, neither is known.
        64 src_device_id: u32,
        65 dst_device_id: u32,
    }
}

impl Memcpy {
    /// The correlation id of the call that asked for it.
    #[inline]
    pub fn launched_by(&self) -> u32 {
        if self.correlation_id != 0 { self.correlation_id } else { self.runtime_correlation_id }
    }
}

table! {
    /// A fill.
    Memset in 7 memset {
        0 value: u32, 1 bytes: u64, 2 start: u64, 3 end: u64,
        4 device_id: u32, 5 context_id: u32, 6 stream_id: u32, 7 correlation_id: u32,
        8 flags: TransferFlags, 9 memory_kind: MemoryKind,
        10 graph_node_id: u64, 11 graph_id: u32, 12 channel_id: u32, 13 channel_type: ChannelType,
    }
}

table! {
    /// Time that the driver or CUPTI took for itself.
    Overhead in 8 overhead {
        0 overhead_kind: OverheadKind, 1 object_id: Option<ObjectId>, 2 start: u64, 3 end: u64,
    }
}

table! {
    /// The name of a thread or an NVTX category. It holds for the whole stream; the last one wins.
    Name<'a> in 64 name {
        0 kind: NameKind,
        /// The thread's or category's.
        1 id: u32,
        2 name: Option<&'a [u8]>,
        /// Of a category.
        3 domain: Option<&'a [u8]>,
    }
}
