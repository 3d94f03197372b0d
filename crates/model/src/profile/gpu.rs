//! What the driver said now and then about a GPU that a process used.

use crate::Ps;

/// A GPU, as one process saw it.
#[derive(Clone, Debug, Default)]
pub struct Gpu {
    /// The driver's number for it, which need not be CUDA's.
    pub index: u32,
    /// Its product name.
    pub model: Option<String>,
    /// In time order.
    pub readings: Vec<GpuReading>,
}

/// All but `own_bytes` is of the whole device, whoever else uses it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GpuReading {
    /// When.
    pub time: Ps,
    /// The share of the time just before in which a kernel ran.
    pub busy_fraction: Option<f64>,
    /// Of its memory.
    pub used_bytes: Option<u64>,
    /// The process's part of that.
    pub own_bytes: Option<u64>,
    /// Its power.
    pub watts: Option<f64>,
}
