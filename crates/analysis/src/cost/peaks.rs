//! The most that a device can compute and move in a second.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use steplens_model::{DataPath, DeviceKind, Process, Trace};

use super::{Cost, Precision};

type Rates = BTreeMap<Precision, f64>;

/// A product, in the built-in table or in the user's rules.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Product {
    name: Option<String>,
    /// A pattern on the name in the trace.
    pub model: String,
    source: Option<String>,
    gbps: Option<f64>,
    #[serde(default)]
    tflops: Rates,
    /// Compiled when first needed, and not for each rank again.
    #[serde(skip)]
    pattern: OnceLock<Option<Regex>>,
}

#[derive(Debug, Deserialize)]
struct Family {
    vendor: String,
    capability: (u64, u64),
    halved_below_gbps: Option<f64>,
    flops: Rates,
}

#[derive(Debug, Default, Deserialize)]
struct BuiltIn {
    device: Vec<Product>,
    family: Vec<Family>,
}

static BUILT_IN: LazyLock<BuiltIn> = LazyLock::new(|| toml::from_str(include_str!("peaks.toml")).unwrap_or_default());

/// Peaks that the user gave.
#[derive(Debug, Default)]
pub struct OwnPeaks {
    pub products: Vec<Product>,
    /// For every precision.
    pub tflops: Option<f64>,
    pub gbps: Option<f64>,
}

/// The peaks of one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Peaks {
    pub model: Option<String>,
    pub flops: Rates,
    /// For each [`DataPath`].
    pub bytes: [Option<f64>; DataPath::ALL.len()],
    /// Where the figures are from.
    pub origin: String,
}

impl Peaks {
    /// Those of the first device of a rank that has work, or of its host.
    pub fn of(trace: &Trace, own: &OwnPeaks) -> Self {
        let tracks = trace.tracks.iter().filter(|track| track.is_device_work());
        let first = tracks.filter_map(|track| Some((&trace.devices[track.device?], track.process)));
        let first = first.min_by_key(|(device, _)| (device.kind, device.name.len(), &device.name));
        let model = first.map_or(Some("CPU"), |(device, _)| device.model.as_deref());
        let listed =
            |products: &[Product]| products.iter().find(|it| it.is(model.unwrap_or_default())).map(Product::peaks);

        let mut peaks = listed(&own.products)
            .or_else(|| {
                let (device, process) = first?;
                let (process, listed) = (&trace.processes[process], listed(&BUILT_IN.device));
                match device.kind {
                    DeviceKind::Gpu => listed.or_else(|| recorded(process, None)).or_else(|| of_family(process)),
                    _ => recorded(process, listed.as_ref()).or(listed),
                }
            })
            .unwrap_or_default();
        peaks.model = model.map(str::to_owned);
        let mut origins: Vec<String> = Some(peaks.origin).filter(|origin| !origin.is_empty()).into_iter().collect();
        if let Some(tflops) = own.tflops {
            peaks.flops = Rates::from([(Precision::Bf16, tflops * 1e12)]);
            origins.push("flops from --peak-tflops".to_owned());
        }
        if let Some(gbps) = own.gbps {
            peaks.bytes[DataPath::Main as usize] = Some(gbps * 1e9);
            origins.push("bandwidth from --peak-gbps".to_owned());
        }
        Self { origin: origins.join("; "), ..peaks }
    }

    pub fn is_known(&self) -> bool {
        !self.flops.is_empty() && self.bandwidth().is_some()
    }

    /// Of the main memory.
    pub fn bandwidth(&self) -> Option<f64> {
        self.bytes[DataPath::Main as usize]
    }

    /// The rate that work like `cost` could reach. Only matrix products use the units for low precisions.
    pub fn flop_rate(&self, cost: &Cost) -> Option<f64> {
        use Precision::*;
        let choices: &[Precision] = match cost.precision {
            Some(Fp64) => &[Fp64, Fp32, Bf16],
            _ if !cost.is_matrix => &[Fp32, Bf16, Fp16],
            Some(Fp32) => &[Fp32, Bf16],
            Some(Tf32) => &[Tf32, Fp32, Bf16],
            Some(Bf16) => &[Bf16, Fp32],
            Some(Fp16) | None => &[Fp16, Bf16, Fp32],
            Some(Fp8) => &[Fp8, Bf16, Fp16, Fp32],
            Some(Int8) => &[Int8, Bf16, Fp16, Fp32],
            Some(Fp4) => &[Fp4, Fp8, Int8, Bf16, Fp16, Fp32],
        };
        choices.iter().find_map(|precision| self.flops.get(precision)).copied().filter(|&rate| rate > 0.0)
    }
}

impl Product {
    fn is(&self, model: &str) -> bool {
        let compile = || RegexBuilder::new(&self.model).case_insensitive(true).unicode(false).build().ok();
        self.pattern.get_or_init(compile).as_ref().is_some_and(|pattern| pattern.is_match(model.as_bytes()))
    }

    fn peaks(&self) -> Peaks {
        let origin = match (&self.source, &self.name) {
            (Some(source), Some(name)) => format!("{source} for the {name}"),
            (source, _) => source.as_deref().unwrap_or("your rules").to_owned(),
        };
        with_bandwidth(scaled(&self.tflops, 1e12), self.gbps.map(|gbps| gbps * 1e9), origin)
    }
}

fn scaled(rates: &Rates, factor: f64) -> Rates {
    rates.iter().map(|(&precision, rate)| (precision, rate * factor)).collect()
}

fn with_bandwidth(flops: Rates, bandwidth: Option<f64>, origin: String) -> Peaks {
    Peaks { model: None, flops, bytes: [bandwidth.filter(|&rate| rate > 0.0), None, None, None, None], origin }
}

fn positive(process: &Process, name: &str) -> Option<f64> {
    process.property(name).real().filter(|&value| value > 0.0)
}

/// A recorded rate is that of 16 bits. The listed product, if any, tells how the others relate to it.
fn recorded(process: &Process, listed: Option<&Peaks>) -> Option<Peaks> {
    let rate = positive(process, "peak_teraflops_per_second")? * 1e12;
    let related = listed.and_then(|listed| Some(scaled(&listed.flops, rate / listed.flops.get(&Precision::Bf16)?)));
    let bytes = ["hbm", "cmem_rd", "cmem_wr", "vmem_rd", "vmem_wr"]
        .map(|path| positive(process, &format!("peak_{path}_bw_gigabytes_per_second")).map(|gbps| gbps * 1e9));
    let flops = related.unwrap_or_else(|| Rates::from([(Precision::Bf16, rate)]));
    let mut peaks = Peaks { model: None, flops, bytes, origin: "the trace".to_owned() };
    peaks.bytes[0] = peaks.bytes[0].or(positive(process, "memory_bandwidth"));
    Some(peaks)
}

fn of_family(process: &Process) -> Option<Peaks> {
    let vendor = process.property("device_vendor").text().unwrap_or("NVIDIA".into());
    let part = |name| process.property(name).unsigned();
    let capability = (part("compute_cap_major")?, part("compute_cap_minor").unwrap_or(0));
    let is_it = |family: &&Family| family.vendor.eq_ignore_ascii_case(&vendor) && family.capability <= capability;
    let family = BUILT_IN.family.iter().find(is_it)?;
    let cycles = positive(process, "core_count")? * positive(process, "clock_rate")? * 1e3;
    let bandwidth = positive(process, "memory_bandwidth");
    let (factor, origin) = match bandwidth.zip(family.halved_below_gbps) {
        Some((recorded, limit)) if recorded < limit * 1e9 => {
            (2.0, "the trace's cores and clock, and twice its bandwidth")
        }
        _ => (1.0, "the trace's cores, clock and bandwidth"),
    };
    Some(with_bandwidth(scaled(&family.flops, cycles), bandwidth.map(|rate| rate * factor), origin.to_owned()))
}
