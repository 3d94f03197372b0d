//! The reports of `neuron-monitor`. Of their `instance_info`, which identifies a cloud account's machine, nothing is read.

use std::collections::BTreeMap;

use prost::Message;
use serde_json::Value;
use steplens_recording::{NeuronCore, NeuronReading};

use crate::{real, text, unsigned};

/// The fewest groups that give a [`NeuronReading`], at the shortest period that AWS shows in any example.
pub const CONFIG: &str = r#"{"period": "1s", "system_metrics": [], "neuron_runtimes": [{"tag_filter": ".*", "metrics":
  [{"type": "neuroncore_counters"}, {"type": "memory_used"}, {"type": "execution_stats"}]}]}
"#;

/// The member that every report has.
pub const KEY: &str = "neuron_runtime_data";

const LONGEST_TEXT: usize = 200;
const FAILURES: [&str; 5] =
    ["completed_with_err", "completed_with_num_err", "timed_out", "incorrect_input", "failed_to_queue"];

/// What is kept of one report. Recorders pass it to each other as a message.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct Report {
    /// Every process of the machine that uses the runtime.
    #[prost(message, repeated, tag = "1")]
    pub runtimes: Vec<Runtime>,
    /// The longest time that any of its groups covers. A report has no time of its own.
    #[prost(uint64, optional, tag = "2")]
    pub period_ns: Option<u64>,
    /// What is wrong with the hardware or its driver.
    #[prost(string, optional, tag = "3")]
    pub error: Option<String>,
}

/// One process in a [`Report`].
#[derive(Clone, PartialEq, Eq, Message)]
pub struct Runtime {
    /// The system's id.
    #[prost(uint32, optional, tag = "1")]
    pub pid: Option<u32>,
    /// Without its process and its time. Absent if no group is sound.
    #[prost(message, optional, tag = "2")]
    pub reading: Option<NeuronReading>,
    /// One for each group that failed. The zeros beside such a message are left out.
    #[prost(string, repeated, tag = "3")]
    pub errors: Vec<String>,
}

impl Report {
    /// Of one line of the monitor's output, if that is a report.
    pub fn parse(line: &[u8]) -> Option<Self> {
        Self::of(&serde_json::from_slice(line).ok()?)
    }

    /// Of JSON that has been read, if that is a report.
    pub fn of(report: &Value) -> Option<Self> {
        let runtimes = report.get(KEY)?.as_array().map_or(&[][..], Vec::as_slice);
        let hardware = &report["neuron_hardware_info"];
        let device_type = text(&hardware["neuron_device_type"], LONGEST_TEXT).unwrap_or_default();
        let groups =
            runtimes.iter().map(|runtime| &runtime["report"]).chain([&report["system_data"]]).flat_map(members);
        let periods = groups.filter_map(|(_, group)| real(&group["period"])).filter(|&seconds| seconds > 0.0);
        Some(Self {
            runtimes: runtimes.iter().map(|runtime| Runtime::of(runtime, device_type)).collect(),
            period_ns: periods.map(|seconds| (seconds * 1e9).round() as u64).max(),
            error: error_of(hardware),
        })
    }

    /// As a message.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.encode_to_vec()
    }

    /// Of what [`Self::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Self::decode(bytes).ok()
    }
}

impl Runtime {
    fn of(runtime: &Value, device_type: &str) -> Self {
        let pid = unsigned(&runtime["pid"]).and_then(|pid| pid.try_into().ok());
        if let Some(error) = error_of(runtime) {
            return Self { pid, reading: None, errors: vec![error] };
        }
        let mut errors = Vec::new();
        let mut group = |name: &str| {
            let group = runtime["report"].get(name)?;
            let error = error_of(group);
            let is_sound = error.is_none();
            errors.extend(error);
            is_sound.then_some(group)
        };
        let counters = group("neuroncore_counters").unwrap_or_default();
        let used = &group("memory_used").unwrap_or_default()["neuron_runtime_used_bytes"];
        let stats = group("execution_stats").or_else(|| group("inference_stats")).unwrap_or_default();
        let summary = stats.get("execution_summary").unwrap_or(&stats["inference_summary"]);
        let reading = NeuronReading {
            cores: cores(&counters["neuroncores_in_use"], &used["usage_breakdown"]["neuroncore_memory_usage"]),
            host_bytes: unsigned(&used["host"]),
            device_bytes: unsigned(&used["neuron_device"]),
            completed: unsigned(&summary["completed"]),
            failed: sum(FAILURES.iter().map(|name| &summary[name])),
            ..NeuronReading::default()
        };
        let is_any = reading != NeuronReading::default();
        Self { pid, reading: is_any.then(|| NeuronReading { device_type: device_type.to_owned(), ..reading }), errors }
    }
}

fn cores(in_use: &Value, memory: &Value) -> Vec<NeuronCore> {
    let numbered = |all| members(all).filter_map(|(index, core)| Some((index.parse::<u32>().ok()?, core)));
    let mut cores: BTreeMap<u32, NeuronCore> = BTreeMap::new();
    for (index, core) in numbered(in_use) {
        let percent = real(&core["neuroncore_utilization"]).filter(|&percent| percent >= 0.0);
        cores.entry(index).or_default().utilization_ppm = percent.map(|it| (it.min(100.0) * 1e4).round() as u32);
    }
    for (index, core) in numbered(memory) {
        cores.entry(index).or_default().bytes = sum(members(core).map(|(_, bytes)| bytes));
    }
    let known = cores.into_iter().filter(|(_, core)| *core != NeuronCore::default());
    known.map(|(index, core)| NeuronCore { index, ..core }).collect()
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn sum<'a>(values: impl Iterator<Item = &'a Value>) -> Option<u64> {
    values.filter_map(unsigned).reduce(u64::saturating_add)
}

fn error_of(object: &Value) -> Option<String> {
    text(&object["error"], LONGEST_TEXT).map(str::to_owned)
}
