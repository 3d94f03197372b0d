//! Writes a spark-rapids stream of a given size, shaped like an executor's: `stream OUT MEGABYTES [FRAME_MEGABYTES]`.
//!
//! Eight threads each run batches on a stream of their own. A batch is nested ranges around a copy, a fill and twenty
//! kernels out of two hundred. Every field that CUPTI fills is set, so records have their real sizes.

use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use steplens_activity::*;

const THREADS: u32 = 8;
const PID: u32 = 48_213;

#[derive(Default)]
struct Executor {
    encoder: FrameEncoder,
    kernels: Vec<String>,
    correlation_id: u32,
    marker_id: i32,
    /// The thread whose turn it is, and the time on it.
    thread: u32,
    now: u64,
}

impl Executor {
    fn thread_id(&self) -> u32 {
        0xd27f_c700 - 0x80_1000 * self.thread
    }

    fn range(&mut self, name: &str, inside: impl FnOnce(&mut Self)) {
        self.marker_id += 1;
        let (id, object_id) = (self.marker_id, Some(ObjectId::thread(PID, self.thread_id())));
        let marker = Marker { id, object_id, ..Marker::default() };
        let (name, domain) = (Some(name.as_bytes()), Some(&b"libcudf"[..]));
        self.encoder.push(&Marker { timestamp: self.now, name, domain, ..marker });
        self.now += 200;
        inside(self);
        self.encoder.push(&Marker { timestamp: self.now, flags: MarkerFlags::END, ..marker });
        self.now += 200;
    }

    /// Makes a call, and gives the times of its work.
    fn call(&mut self, cbid: u32) -> (u64, u64) {
        self.correlation_id += 1;
        let (start, correlation_id, thread_id) = (self.now, self.correlation_id, self.thread_id());
        let (end, process_id) = (start + 4_000 + u64::from(correlation_id % 997), PID);
        self.encoder.push(&Api { cbid, start, end, process_id, thread_id, correlation_id, ..Api::default() });
        self.now += 9_000;
        (end + 1_000, end + 2_000 + u64::from(correlation_id % 4_999))
    }

    fn kernel(&mut self, position: usize) {
        let (start, end) = self.call(211);
        self.encoder.push(&Kernel {
            start,
            end,
            name: Some(self.kernels[position % self.kernels.len()].as_bytes()),
            context_id: 1,
            stream_id: 13 + self.thread,
            correlation_id: self.correlation_id,
            grid_id: self.correlation_id.into(),
            grid_x: 864,
            grid_y: 1,
            grid_z: 1,
            block_x: 256,
            block_y: 1,
            block_z: 1,
            registers_per_thread: 32,
            shared_memory_config: 1,
            shared_memory_executed: 32_768,
            partitioned_global_cache_requested: PartitionedCache::OFF,
            partitioned_global_cache_executed: PartitionedCache::OFF,
            local_memory_total: 127_401_984,
            local_memory_total_v2: 127_401_984,
            channel_id: 7,
            channel_type: ChannelType::COMPUTE,
            ..Kernel::default()
        });
    }

    fn transfers(&mut self) {
        let (context_id, stream_id, bytes, flags) = (1, 13 + self.thread, 1 << 20, TransferFlags::ASYNC);
        let ((start, end), correlation_id) = (self.call(41), self.correlation_id);
        let (copy_kind, src_kind, dst_kind) = (MemcpyKind::HTOD, MemoryKind::PINNED, MemoryKind::DEVICE);
        let copy = Memcpy { copy_kind, src_kind, dst_kind, channel_id: 12, ..Memcpy::default() };
        self.encoder.push(&Memcpy { start, end, context_id, stream_id, correlation_id, bytes, flags, ..copy });
        let ((start, end), correlation_id) = (self.call(51), self.correlation_id);
        let fill = Memset { memory_kind: MemoryKind::DEVICE, channel_id: 7, ..Memset::default() };
        self.encoder.push(&Memset { start, end, context_id, stream_id, correlation_id, bytes, flags, ..fill });
    }

    fn batch(&mut self, number: u64) {
        self.thread = (number % u64::from(THREADS)) as u32;
        self.now = 1_716_897_600_000_000_000 + number * 30_000;
        self.range("batch", |this| {
            this.range("read_parquet", Self::transfers);
            for (position, operator) in ["filter", "hash_join", "groupby", "sort"].into_iter().enumerate() {
                let first = number as usize / THREADS as usize * 20 + position * 5;
                this.range(operator, |this| (first..first + 5).for_each(|kernel| this.kernel(kernel)));
            }
            this.call(131);
        });
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, size, frame @ ..] = &arguments[..] else { Err("usage: stream OUT MEGABYTES [FRAME_MEGABYTES]")? };
    let bytes = |megabytes: &str| megabytes.parse().map(|megabytes: f64| (megabytes * 1e6) as usize);
    let (size, frame) = (bytes(size)?, frame.first().map_or(Ok(8 << 20), |frame| bytes(frame))?);

    let kernel = |number| format!("_ZN4cudf6detail14scatter_kernelIlLi{number}ELb1EEEvNS_18column_device_viewEPKiii");
    let mut executor = Executor { kernels: (1..=200).map(kernel).collect(), ..Executor::default() };
    executor.encoder.push(&Device { name: Some(b"NVIDIA A100-SXM4-40GB"), ..Device::default() });
    let mut file = File::create(path)?;
    file.write_all(&Header::new("steplens benchmark").encode())?;
    let (mut written, mut records, mut batches, mut encoding) = (0, 0, 0, Duration::ZERO);
    while written < size {
        let start = Instant::now();
        while executor.encoder.len() < frame.min(size - written).max(1) {
            executor.batch(batches);
            batches += 1;
        }
        records += executor.encoder.records();
        let bytes = executor.encoder.finish();
        encoding += start.elapsed();
        file.write_all(bytes)?;
        written += bytes.len();
    }
    let (millions, kernels) = (records as f64 / 1e6, batches * 20);
    let rate = millions / encoding.as_secs_f64();
    println!("{millions:.1} million records, {kernels} kernels; encoded at {rate:.1} million records a second");
    Ok(())
}
