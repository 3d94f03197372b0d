//! The values over time of each GPU: its sampled metrics, and the memory that a process has on it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use steplens_model::Ps;

use super::collect::Collected;
use super::database::Database;
use super::tables::ids;

pub type Samples = Vec<(Ps, f64)>;

#[derive(Default)]
pub struct Counters {
    /// By Nsight's number for the GPU, each with its name.
    pub metrics: BTreeMap<u32, Vec<(String, Samples)>>,
    /// By process and CUDA's number for the device.
    pub memory: BTreeMap<(u32, u32), Samples>,
}

impl Counters {
    pub fn of(database: &mut Database, collected: &mut Collected) -> Self {
        let (mut this, mut metrics) = (Self::default(), HashMap::<_, Samples>::default());
        database.scan("GPU_METRICS", &["typeId", "metricId", "timestamp", "value"], |row| {
            let value = row.number(3).map(|value| value as f64).or(row.value(3).as_f64().ok());
            let sample = row.number(2).map(|time| collected.time(time)).zip(value);
            metrics.entry((row.number(0), row.number(1))).or_default().extend(sample);
            collected.records += 1;
        });
        database.scan("TARGET_INFO_GPU_METRICS", &["typeId", "metricId", "metricName"], |row| {
            let samples = metrics.remove(&(row.number(0), row.number(1)));
            let gpu = row.number(0).unwrap_or(0) as u32 & 0xff;
            this.metrics.entry(gpu).or_default().extend(row.text(2).map(Into::into).zip(samples));
        });

        let columns = ["globalPid", "deviceId", "start", "bytes", "memoryOperationType", "memKind"];
        database.scan("CUDA_GPU_MEMORY_USAGE_EVENTS", &columns, |row| {
            collected.records += 1;
            let is_on_host = matches!(row.number(5), Some(0 | 1));
            if let (Some(time), Some(bytes), false) = (row.number(2), row.number(3), is_on_host) {
                let change = if row.number(4) == Some(1) { -(bytes as f64) } else { bytes as f64 };
                let owner = (ids(row.number(0).unwrap_or(0)).0, row.id(1).unwrap_or(0));
                this.memory.entry(owner).or_default().push((collected.time(time), change));
            }
        });
        for samples in this.memory.values_mut() {
            samples.sort_by_key(|&(time, _)| time);
            let mut level = 0.0;
            for (_, value) in samples {
                level += *value;
                *value = level;
            }
        }
        this
    }
}
