//! The figures of a line or a function, in the model's units.

use serde_json::Value;
use steplens_model::WidePs;
use steplens_model::profile::Measures;

use super::fields::{amount, bytes, list, percentage, time};

/// What the whole profile tells about its figures.
pub struct Scale {
    /// Scalene gives times as shares of this, and copies as a rate over it.
    pub seconds: Option<f64>,
    /// Scalene writes zeros for what it did not measure.
    pub has_memory: bool,
    pub has_gpu: bool,
    pub has_awaits: bool,
}

impl Scale {
    pub fn of(document: &Value) -> Self {
        let any = |key: &str| {
            let files = document["files"].as_object().into_iter().flat_map(|files| files.values());
            files.flat_map(|file| list(&file["lines"])).any(|line| amount(&line[key]).is_some_and(|it| it > 0.0))
        };
        Self {
            seconds: amount(&document["elapsed_time_sec"]),
            has_memory: document["memory"].as_bool().unwrap_or_else(|| any("n_malloc_mb")),
            has_gpu: document["gpu"] == true || any("n_gpu_percent") || any("n_gpu_peak_memory_mb"),
            has_awaits: any("n_async_await_percent"),
        }
    }

    /// `leak` is the line's entry in its file's `leaks`, or null.
    pub fn measures(&self, entry: &Value, leak: &Value) -> Measures {
        let share = |key: &str| Some(WidePs::from(time(percentage(&entry[key])? * self.seconds?)));
        let milliseconds = |key: &str| amount(&entry[key]).map(|it| WidePs::from(time(it / 1e3)));
        let memory = |key: &str| amount(&entry[key]).filter(|_| self.has_memory);
        let size = |mebibytes: Option<f64>| mebibytes.map(|it| i128::from(bytes(it)));
        let product = |a: Option<f64>, b: Option<f64>| size(a.zip(b).map(|(a, b)| a * b));
        let await_fraction = percentage(&entry["n_async_await_percent"]).filter(|_| self.has_awaits);
        let count = |key: &str| amount(&entry[key]).map(|count| i128::from(count as u64));
        let samples = count("cpu_samples_nc_overlap_count").zip(count("cpu_samples_total_count"));
        Measures {
            python: share("n_cpu_percent_python"),
            native: share("n_cpu_percent_c"),
            system: share("n_sys_percent"),
            await_fraction,
            await_tasks: amount(&entry["n_async_concurrency_mean"]).filter(|&tasks| tasks > 0.0),
            alloc_bytes: size(memory("n_malloc_mb")),
            python_alloc_bytes: product(memory("n_malloc_mb"), memory("n_python_fraction").map(|it| it.min(1.0))),
            // `n_growth_mb` is only another name for this.
            peak_bytes: size(memory("n_peak_mb")),
            copy_bytes: product(memory("n_copy_mb_s"), self.seconds),
            leak: (self.has_memory || leak.is_object()).then_some(leak.is_object()),
            leak_bytes_per_s: amount(&leak["velocity_mb_s"]).map(|rate| bytes(rate) as f64),
            gpu_fraction: percentage(&entry["n_gpu_percent"]).filter(|_| self.has_gpu),
            gpu_peak_bytes: size(amount(&entry["n_gpu_peak_memory_mb"]).filter(|_| self.has_gpu)),
            nrt: milliseconds("nrt_time_ms").or_else(|| milliseconds("neuron_time_ms")),
            // The script that merges these adds up parallel cores, and keeps no union.
            neuroncore: milliseconds("nc_time_ms"),
            neuroncore_sum: milliseconds("nc_time_ms"),
            neuron_watched: samples.map(|(_, all)| all),
            neuron_unused: samples.map(|(overlapping, all)| all - overlapping.min(all)),
            ..Measures::default()
        }
    }
}

/// Whether anything was found there. Scalene lists every line of a file.
pub fn is_active(it: &Measures) -> bool {
    let amounts = [it.wall(), it.alloc_bytes, it.peak_bytes, it.copy_bytes, it.gpu_peak_bytes, it.nrt, it.neuroncore];
    amounts.into_iter().flatten().any(|amount| amount > 0)
        || [it.await_fraction, it.gpu_fraction].into_iter().flatten().any(|share| share > 0.0)
        || it.leak == Some(true)
        || it.neuron_watched > Some(0)
}
