//! Gives each process the readings of the GPUs that it used.

use std::collections::BTreeMap;

use steplens_model::Ps;
use steplens_model::profile::{Gpu, GpuReading, Role};
use steplens_recording as wire;

use super::collect::Found;

/// No machine has more. It bounds what a damaged file can make of the readings that go to every rank.
const MOST_GPUS: u32 = 64;
const MOST_ASSUMED: usize = 1 << 24;

#[derive(Default)]
pub struct Gpus {
    names: BTreeMap<u32, String>,
    /// By the id of the process, and the GPU's index.
    used: BTreeMap<u32, BTreeMap<u32, Vec<GpuReading>>>,
    /// For each GPU, the processes in its last reading.
    users: BTreeMap<u32, Vec<u32>>,
    /// The readings that list no process.
    assumed: BTreeMap<u32, Vec<GpuReading>>,
}

impl Gpus {
    pub fn name(&mut self, gpu: wire::Gpu) {
        self.names.insert(gpu.index, gpu.name);
    }

    pub fn add(&mut self, time: Ps, record: &wire::GpuReading) -> Option<()> {
        let reading = GpuReading {
            time,
            busy_fraction: record.busy_percent.map(|percent| f64::from(percent.min(100)) / 100.0),
            used_bytes: record.used_bytes,
            own_bytes: None,
            watts: record.milliwatts.map(|power| f64::from(power) / 1000.0),
        };
        let gpu = Some(record.gpu).filter(|&gpu| gpu < MOST_GPUS)?;
        let before = self.users.insert(gpu, record.users.iter().map(|user| user.process).collect());
        let mut add = |process, own_bytes| {
            self.used.entry(process).or_default().entry(gpu).or_default().push(GpuReading { own_bytes, ..reading });
        };
        record.users.iter().for_each(|user| add(user.process, user.used_bytes));
        if record.users.is_empty() {
            before.into_iter().flatten().for_each(|process| add(process, Some(0)));
            self.assumed.entry(gpu).or_default().push(reading);
        }
        Some(())
    }

    /// Gives a note if it is only assumed that the GPUs are the job's.
    pub fn hand_out(mut self, processes: &mut [Found]) -> Option<String> {
        let is_assumed = self.used.is_empty() && !self.assumed.is_empty();
        let mut copies = MOST_ASSUMED / self.assumed.values().map(Vec::len).sum::<usize>().max(1) + 1;
        for Found { record, process } in processes {
            let gpus = if is_assumed && process.role == Role::Main && copies > 0 {
                copies -= 1;
                self.assumed.clone()
            } else {
                self.used.remove(&record.id).unwrap_or_default()
            };
            for (index, mut readings) in gpus {
                readings.sort_by_key(|reading| reading.time);
                let model = self.names.get(&index).filter(|name| !name.is_empty());
                let model = model.map(|name| name[..name.floor_char_boundary(100)].to_owned());
                process.gpus.push(Gpu { index, model, readings });
            }
        }
        let note = "NVML could not tell which GPUs are the job's, as in a container, so the counters and `gpu_fraction` \
                    are of all that it may use, and its own part of their memory is unknown";
        is_assumed.then(|| note.to_owned())
    }
}
