//! Turns CUPTI's records into a stream's.
//!
//! A record says its kind but not its size or version. From CUDA 12.1 to 13.5 structs only grew at their end, so only
//! the part that all have is read, as plain integers, and CUPTI itself finds the next record.

#![allow(unsafe_code)]

use std::ffi::c_char;

use steplens_activity::*;

use crate::system;

pub mod kind {
    pub const MEMCPY: u32 = 1;
    pub const MEMSET: u32 = 2;
    pub const DRIVER: u32 = 4;
    pub const RUNTIME: u32 = 5;
    pub const DEVICE: u32 = 8;
    /// The concurrent one. Kind 3 would run kernels one at a time.
    pub const KERNEL: u32 = 10;
    pub const NAME: u32 = 11;
    pub const MARKER: u32 = 12;
    pub const MARKER_DATA: u32 = 13;
    pub const OVERHEAD: u32 = 17;
    pub const PEER_MEMCPY: u32 = 22;
}

/// `cudaGetLastError`, `cudaPeekAtLastError`, `cudaGetDevice` and `cudaDeviceGetAttribute`: very many, and never slow.
const TRIVIAL_CALLS: [u32; 4] = [10, 11, 17, 200];
/// `cudaMallocAsync`, `cudaFreeAsync` and `cudaMallocFromPoolAsync`, each for both kinds of default stream.
const ASYNC_ALLOCATIONS: [u32; 6] = [373, 374, 375, 376, 391, 392];

/// Adds the record at the start of `bytes` to the open frame, unless it is of no interest. Gives `None` if it is lost:
/// cut short, or flushed by force before it had its times.
///
/// # Safety
/// CUPTI wrote the record, and has not been finalized since, which would free its strings.
#[inline]
pub unsafe fn transcribe(bytes: &[u8], async_allocations: bool, encoder: &mut FrameEncoder) -> Option<()> {
    match Raw::<4>::new(bytes)?.u32(0) {
        kind @ (kind::DRIVER | kind::RUNTIME) => {
            let raw = Raw::new(bytes)?;
            let is_unwanted = |id| TRIVIAL_CALLS.contains(id) || !async_allocations && ASYNC_ALLOCATIONS.contains(id);
            if kind == kind::DRIVER || !is_unwanted(&raw.u32(4)) {
                encoder.push(&call(raw, if kind == kind::DRIVER { ApiKind::DRIVER } else { ApiKind::RUNTIME })?);
            }
        }
        kind::KERNEL => encoder.push(&kernel(Raw::new(bytes)?)?),
        kind::MEMCPY => encoder.push(&copy(Raw::new(bytes)?)?),
        kind::PEER_MEMCPY => encoder.push(&peer_copy(Raw::new(bytes)?)?),
        kind::MEMSET => encoder.push(&fill(Raw::new(bytes)?)?),
        kind::DEVICE => encoder.push(&device(Raw::new(bytes)?)),
        kind::OVERHEAD => encoder.push(&overhead(Raw::new(bytes)?)?),
        kind::MARKER => encoder.push(&marker(Raw::new(bytes)?)?),
        kind::MARKER_DATA => encoder.push(&marker_data(Raw::new(bytes)?)),
        kind::NAME => thread_name(Raw::new(bytes)?).iter().for_each(|name| encoder.push(name)),
        _ => {}
    }
    Some(())
}

/// The first `N` bytes of a record that CUPTI wrote. Every offset below lies within them.
#[derive(Clone, Copy)]
struct Raw<'a, const N: usize>(&'a [u8; N]);

impl<'a, const N: usize> Raw<'a, N> {
    #[inline]
    fn new(bytes: &'a [u8]) -> Option<Self> {
        bytes.first_chunk().map(Self)
    }

    #[inline(always)]
    fn array<const SIZE: usize>(self, offset: usize) -> [u8; SIZE] {
        self.0.get(offset..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; SIZE])
    }

    #[inline(always)]
    fn u8(self, offset: usize) -> u8 {
        u8::from_ne_bytes(self.array(offset))
    }

    #[inline(always)]
    fn u32(self, offset: usize) -> u32 {
        u32::from_ne_bytes(self.array(offset))
    }

    #[inline(always)]
    fn u64(self, offset: usize) -> u64 {
        u64::from_ne_bytes(self.array(offset))
    }

    /// Consecutive fields of 32 bits.
    #[inline(always)]
    fn u32s<const COUNT: usize>(self, offset: usize) -> [u32; COUNT] {
        std::array::from_fn(|index| self.u32(offset + 4 * index))
    }

    /// A start and an end, if it has both.
    #[inline(always)]
    fn times(self, offset: usize) -> Option<(u64, u64)> {
        Some((self.u64(offset), self.u64(offset + 8))).filter(|&(start, end)| start != 0 && end != 0)
    }

    #[inline(always)]
    fn text(self, offset: usize) -> Option<&'a [u8]> {
        // SAFETY: it is null or one of CUPTI's strings, as the caller of `transcribe` has promised.
        unsafe { system::text(self.u64(offset) as *const c_char) }
    }

    /// An object's kind, followed by its id.
    fn object(self, offset: usize) -> Option<ObjectId> {
        let [kind, first, second, third] = self.u32s(offset);
        let device = ObjectId { device_id: first, ..ObjectId::default() };
        match kind {
            1 => Some(ObjectId::thread(first, 0)),
            2 => Some(ObjectId::thread(first, second)),
            3 => Some(device),
            4 => Some(ObjectId { context_id: second, ..device }),
            5 => Some(ObjectId { context_id: second, stream_id: third, ..device }),
            _ => None,
        }
    }
}

#[inline]
fn call(raw: Raw<40>, kind: ApiKind) -> Option<Api> {
    let ((start, end), [process_id, thread_id, correlation_id, return_value]) = (raw.times(8)?, raw.u32s(24));
    Some(Api { kind, cbid: raw.u32(4), start, end, process_id, thread_id, correlation_id, return_value })
}

#[inline]
#[rustfmt::skip]
fn kernel(raw: Raw<'_, 200>) -> Option<Kernel<'_>> {
    let ((start, end), [device_id, context_id, stream_id]) = (raw.times(16)?, raw.u32s(40));
    let [grid_x, grid_y, grid_z, block_x, block_y, block_z, static_shared_memory, dynamic_shared_memory] =
        raw.u32s(52).map(|value| value as i32);
    let [local_memory_per_thread, local_memory_total, correlation_id] = raw.u32s(84);
    let [cluster_x, cluster_y, cluster_z, cluster_scheduling_policy] = raw.u32s(176);
    Some(Kernel {
        requested: raw.u8(4) & 15, executed: raw.u8(4) >> 4, shared_memory_config: raw.u8(5),
        registers_per_thread: u16::from_ne_bytes(raw.array(6)),
        partitioned_global_cache_requested: PartitionedCache(raw.u32(8) as u8),
        partitioned_global_cache_executed: PartitionedCache(raw.u32(12) as u8),
        start, end, completed: raw.u64(32), device_id, context_id, stream_id,
        grid_x, grid_y, grid_z, block_x, block_y, block_z, static_shared_memory, dynamic_shared_memory,
        local_memory_per_thread, local_memory_total, correlation_id, grid_id: raw.u64(96) as i64, name: raw.text(104),
        queued: raw.u64(120), submitted: raw.u64(128), launch_type: LaunchType(raw.u8(136)),
        is_shared_memory_carveout_requested: raw.u8(137), shared_memory_carveout_requested: raw.u8(138),
        shared_memory_executed: raw.u32(140), graph_node_id: raw.u64(144),
        shmem_limit_config: ShmemLimit(raw.u32(152) as u8), graph_id: raw.u32(156),
        channel_id: raw.u32(168), channel_type: ChannelType(raw.u32(172) as u8),
        cluster_x, cluster_y, cluster_z, cluster_scheduling_policy, local_memory_total_v2: raw.u64(192),
    })
}

/// What both kinds of copy share. `graph` is where the graph's node is, which the graph and the channel follow.
#[inline]
#[rustfmt::skip]
fn any_copy<const N: usize>(raw: Raw<N>, graph: usize) -> Option<Memcpy> {
    let ((start, end), [device_id, context_id, stream_id]) = (raw.times(16)?, raw.u32s(32));
    let [graph_id, channel_id, channel_type] = raw.u32s(graph + 8);
    Some(Memcpy {
        copy_kind: MemcpyKind(raw.u8(4)), src_kind: MemoryKind(raw.u8(5)), dst_kind: MemoryKind(raw.u8(6)),
        flags: TransferFlags(raw.u8(7)), bytes: raw.u64(8), start, end, device_id, context_id, stream_id,
        graph_node_id: raw.u64(graph), graph_id, channel_id, channel_type: ChannelType(channel_type as u8),
        ..Memcpy::default()
    })
}

fn copy(raw: Raw<84>) -> Option<Memcpy> {
    Some(Memcpy { correlation_id: raw.u32(44), runtime_correlation_id: raw.u32(48), ..any_copy(raw, 64)? })
}

fn peer_copy(raw: Raw<92>) -> Option<Memcpy> {
    let [src_device_id, _, dst_device_id, _, correlation_id] = raw.u32s(44);
    Some(Memcpy { src_device_id, dst_device_id, correlation_id, ..any_copy(raw, 72)? })
}

#[rustfmt::skip]
fn fill(raw: Raw<84>) -> Option<Memset> {
    let ((start, end), [device_id, context_id, stream_id, correlation_id]) = (raw.times(16)?, raw.u32s(32));
    let [flags, memory_kind] = [48, 50].map(|offset| u16::from_ne_bytes(raw.array(offset)) as u8);
    let [graph_id, channel_id, channel_type] = raw.u32s(72);
    Some(Memset {
        value: raw.u32(4), bytes: raw.u64(8), start, end, device_id, context_id, stream_id, correlation_id,
        flags: TransferFlags(flags), memory_kind: MemoryKind(memory_kind),
        graph_node_id: raw.u64(64), graph_id, channel_id, channel_type: ChannelType(channel_type as u8),
    })
}

#[rustfmt::skip]
fn device(raw: Raw<'_, 144>) -> Device<'_> {
    let at = |offset| raw.u32(offset);
    Device {
        global_memory_bandwidth: raw.u64(8), global_memory_size: raw.u64(16), constant_memory_size: at(24),
        l2_cache_size: at(28), num_threads_per_warp: at(32), core_clock_rate: at(36), num_memcpy_engines: at(40),
        num_multiprocessors: at(44), max_ipc: at(48), max_warps_per_multiprocessor: at(52),
        max_blocks_per_multiprocessor: at(56), max_shared_memory_per_multiprocessor: at(60),
        max_registers_per_multiprocessor: at(64), max_registers_per_block: at(68),
        max_shared_memory_per_block: at(72), max_threads_per_block: at(76),
        max_block_dim_x: at(80), max_block_dim_y: at(84), max_block_dim_z: at(88),
        max_grid_dim_x: at(92), max_grid_dim_y: at(96), max_grid_dim_z: at(100),
        compute_capability_major: at(104), compute_capability_minor: at(108), id: at(112), ecc_enabled: at(116),
        name: raw.text(136),
    }
}

fn overhead(raw: Raw<40>) -> Option<Overhead> {
    let overhead_kind = match (raw.u32(4) >> 16, raw.u32(4) as u16) {
        (0, 1) => OverheadKind::DRIVER_COMPILER,
        (1, 0) => OverheadKind::BUFFER_FLUSH,
        (2, 0) => OverheadKind::INSTRUMENTATION,
        (3, 0) => OverheadKind::RESOURCE,
        (4, 0) => OverheadKind::MODULE_LOADING,
        (5, 0) => OverheadKind::LAZY_FUNCTION_LOADING,
        (6, 0) => OverheadKind::COMMAND_BUFFER_FULL,
        (7, 0) => OverheadKind::BUFFER_REQUEST,
        (8, 0) => OverheadKind::UNIFIED_MEMORY_SETUP,
        _ => OverheadKind::UNKNOWN,
    };
    raw.times(24).map(|(start, end)| Overhead { overhead_kind, object_id: raw.object(8), start, end })
}

/// CUPTI has markers and names only where the user has made it NVTX's tool.
fn marker(raw: Raw<'_, 56>) -> Option<Marker<'_>> {
    let (flags, timestamp, id) = (MarkerFlags(raw.u32(4) as u8), raw.u64(8), raw.u32(16) as i32);
    let (object_id, name, domain) = (raw.object(20), raw.text(40), raw.text(48));
    (timestamp != 0).then_some(Marker { flags, timestamp, id, object_id, name, domain })
}

fn marker_data(raw: Raw<32>) -> MarkerData {
    // CUPTI has the kinds of its metrics here, and a payload of 0 for none.
    let payload_kind = match (raw.u32(12), raw.u64(16)) {
        (_, 0) => PayloadKind::NONE,
        (0, _) => PayloadKind::F64,
        (1, _) => PayloadKind::U64,
        (4, _) => PayloadKind::I64,
        _ => PayloadKind::NONE,
    };
    let (flags, id, [color, category]) = (MarkerFlags(raw.u32(4) as u8), raw.u32(8) as i32, raw.u32s(24));
    MarkerData { flags, id, color, category, payload_kind, payload: raw.u64(16) }
}

fn thread_name(raw: Raw<'_, 32>) -> Option<Name<'_>> {
    let id = raw.object(4).map(|object| object.thread_id).filter(|&id| id != 0)?;
    Some(Name { kind: NameKind::THREAD, id, name: Some(raw.text(24)?), domain: None })
}
