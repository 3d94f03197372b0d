//! The part of the report about AWS Neuron.

use anstyle::{AnsiColor, Style};
use steplens_analysis::NeuronSummary;
use steplens_model::words::{readable_bytes, readable_time};

use super::lines::with_code;
use super::parts::bar_line;
use super::text::paragraph;
use super::{BOLD, DIM};

const RUNTIME: Style = AnsiColor::Yellow.on_default();
const CORES: Style = AnsiColor::Blue.on_default();

/// The whole run's shares, and then the lines that have most of them.
pub fn blocks(neuron: &NeuronSummary, home: &str, width: usize) -> Vec<String> {
    let in_all = neuron.neuroncore_sum.filter(|&sum| Some(sum) > neuron.neuroncore);
    let on_cores =
        [neuron.neuroncore.map(readable_time), in_all.map(|it| format!("{} over all cores", readable_time(it)))];
    let parts = [
        ("NRT %", neuron.nrt_fraction(), RUNTIME, neuron.nrt.map(readable_time).unwrap_or_default()),
        ("NC time", neuron.neuroncore_fraction(), CORES, on_cores.into_iter().flatten().collect::<Vec<_>>().join(", ")),
        ("device unused", neuron.unused_fraction(), DIM, String::new()),
        ("utilization", neuron.utilization(), CORES, "the monitor's mean over cores".to_owned()),
    ];
    let bars =
        parts.iter().filter_map(|(name, share, style, remark)| Some(bar_line(name, (*share)?, *style, remark, width)));
    let memory =
        neuron.peak_device_bytes.map(|bytes| format!(": at most {} on the device", readable_bytes(bytes as f64)));
    let title = paragraph(BOLD, &format!("Neuron{}", memory.unwrap_or_default()), width);
    let columns = ["nrt_fraction", "nrt_us", "neuroncore_us", "device_unused_fraction", "neuron_estimate"];
    let lines = neuron
        .lines
        .as_ref()
        .map(|it| paragraph(BOLD, "Lines that use Neuron", width) + &with_code(it, &columns, home, width));
    [title + &bars.collect::<String>()].into_iter().chain(lines).collect()
}
