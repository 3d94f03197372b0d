//! Polls NVIDIA's management library for the GPUs that the job uses.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};
use steplens_recording::{Gpu, GpuReading, GpuUser};

use crate::clock::Clock;
use crate::system::procfs;

/// The driver itself averages over a sixth of a second or more.
const PERIOD: Duration = Duration::from_millis(100);
/// GPUs that the job is not known to use are asked only every so many periods.
const SEARCH_EVERY: u64 = 3;
/// The inode of the machine's own namespace of pids, which is the one that NVML speaks of.
const FIRST_PID_NAMESPACE: u64 = 0xEFFF_FFFC;

#[derive(Clone)]
pub struct Job {
    pub is_paused: bool,
    pub pids: Vec<u32>,
}

pub enum News {
    Gpu(Gpu),
    /// Its users have their pids in place of their ids.
    Reading(GpuReading),
    Note(String),
}

struct Watched<'a> {
    index: u32,
    device: Device<'a>,
    is_announced: bool,
    /// Whether it listed a process of the job at the last look.
    is_used: bool,
    /// Whether it is read for want of knowing better.
    is_assumed: bool,
}

/// Goes on until `look` gives no job.
pub fn watch(clock: Clock, look: impl Fn() -> Option<Job>, send: impl Fn(News)) {
    let nvml = match Nvml::init() {
        Ok(nvml) => nvml,
        // Most machines have no GPU, and some images have the library all the same.
        Err(NvmlError::LibloadingError(_) | NvmlError::DriverNotLoaded | NvmlError::LibraryNotFound) => return,
        Err(error) => return send(News::Note(format!("the GPUs' counters are not recorded: NVML says: {error}"))),
    };
    let open = |index| {
        let device = nvml.device_by_index(index).ok()?;
        Some(Watched { index, device, is_announced: false, is_used: false, is_assumed: false })
    };
    let mut gpus: Vec<_> = (0..nvml.device_count().unwrap_or(0)).filter_map(open).collect();
    let (mut is_blind, mut has_found_job) = (is_in_container(), false);
    for (round, job) in (0..).zip(std::iter::from_fn(look)) {
        let is_search = round % SEARCH_EVERY == 0;
        for gpu in gpus.iter_mut().filter(|gpu| !job.is_paused && (is_search || gpu.is_used || gpu.is_assumed)) {
            let users = gpu.users(&job.pids).inspect_err(|_| is_blind = true).unwrap_or_default();
            // One more reading shows that the job has let go of it.
            let was_used = std::mem::replace(&mut gpu.is_used, !users.is_empty());
            has_found_job |= gpu.is_used;
            gpu.is_assumed &= !has_found_job;
            if gpu.is_used || was_used || gpu.is_assumed {
                gpu.read(clock, users, &send);
            }
        }
        if is_search && is_blind && !has_found_job && !gpus.iter().any(|gpu| gpu.is_assumed) {
            job.pids.iter().filter(|&&pid| has_driver(pid)).for_each(|&pid| assume_visible(pid, &mut gpus));
        }
        std::thread::sleep(PERIOD);
    }
}

impl Watched<'_> {
    fn users(&self, pids: &[u32]) -> Result<Vec<GpuUser>, NvmlError> {
        let ours = self.device.running_compute_processes()?.into_iter().filter(|it| pids.contains(&it.pid));
        let bytes = |memory| if let UsedGpuMemory::Used(bytes) = memory { Some(bytes) } else { None };
        Ok(ours.map(|it| GpuUser { process: it.pid, used_bytes: bytes(it.used_gpu_memory) }).collect())
    }

    fn read(&mut self, clock: Clock, users: Vec<GpuUser>, send: impl Fn(News)) {
        let (device, memory) = (&self.device, self.device.memory_info().ok());
        if !std::mem::replace(&mut self.is_announced, true) {
            let (name, total_bytes) = (device.name().unwrap_or_default(), memory.as_ref().map(|it| it.total));
            send(News::Gpu(Gpu { index: self.index, name, total_bytes }));
        }
        send(News::Reading(GpuReading {
            gpu: self.index,
            time_ns: clock.now(),
            busy_percent: device.utilization_rates().ok().map(|it| it.gpu),
            used_bytes: memory.map(|it| it.used),
            milliwatts: device.power_usage().ok(),
            users,
        }));
    }
}

fn is_in_container() -> bool {
    std::fs::metadata("/proc/self/ns/pid").is_ok_and(|namespace| namespace.ino() != FIRST_PID_NAMESPACE)
}

fn has_driver(pid: u32) -> bool {
    procfs::maps(pid).is_ok_and(|maps| maps.contains("/libcuda.so"))
}

/// Takes the GPUs that a process was allowed at its start for the job's.
fn assume_visible(pid: u32, gpus: &mut [Watched<'_>]) {
    let environment = procfs::strings(pid, "environ");
    let visible = environment.iter().find_map(|variable| variable.strip_prefix("CUDA_VISIBLE_DEVICES="));
    for gpu in gpus {
        let (index, uuid) = (gpu.index.to_string(), gpu.device.uuid().unwrap_or_default());
        let names_it = |name: &str| name == index || name.starts_with("GPU-") && uuid.starts_with(name);
        gpu.is_assumed |= visible.is_none_or(|list| list.split(',').map(str::trim).any(names_it));
    }
}
