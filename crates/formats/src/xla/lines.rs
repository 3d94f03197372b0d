//! What a plane and its lines hold, from their names.

use steplens_model::{Device, DeviceKind, Layout};

/// What a plane is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlaneKind {
    Host,
    /// With its ordinal on the host.
    Device(DeviceKind, u64),
    /// Interconnects, metrics and the like: kept for their events, but neither host nor device time.
    Other,
}

impl PlaneKind {
    pub fn of(name: &str) -> Self {
        let ordinal = |prefix| {
            let (_, rest) = name.split_once(prefix)?;
            rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
        };
        match (ordinal("/device:GPU:"), ordinal("/device:TPU:")) {
            (Some(gpu), _) => Self::Device(DeviceKind::Gpu, gpu),
            (_, Some(tpu)) if name.contains("SparseCore") => Self::Device(DeviceKind::SparseCore, tpu),
            (_, Some(tpu)) => Self::Device(DeviceKind::Tpu, tpu),
            _ if (name.contains("/host:") && !name.contains("tfstreamz")) || name == "Host Threads" => Self::Host,
            _ => Self::Other,
        }
    }

    /// The device of a plane called `name`.
    pub fn device(self, name: &str, model: Option<String>) -> Option<Device> {
        let Self::Device(kind, ordinal) = self else { return None };
        let name = match (kind, name.split_once("SparseCore")) {
            (DeviceKind::SparseCore, Some((_, core))) => format!("TPU {ordinal} SparseCore{core}"),
            _ => format!("{} {ordinal}", kind.name()),
        };
        Some(Device { kind, name, model, cutoff: None })
    }
}

/// What a line holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Thread,
    Stream,
    TpuOps,
    TpuAsyncOps,
    TpuModules,
    TpuSteps,
    /// Computed from other lines by a tool, and stored in old files.
    Derived,
    /// Any other line of a device.
    DeviceDetail,
    /// A line of a plane that is neither host nor device.
    Foreign,
}

const DERIVED_NAMES: [&str; 11] = [
    "Steps",
    "TensorFlow Ops",
    "TensorFlow Name Scope",
    "Framework Ops",
    "Framework Name Scope",
    "XLA Modules",
    "XLA Ops",
    "XLA TraceMe",
    "Source code",
    "Source Code",
    "Launch Stats",
];

impl Role {
    pub fn of(plane: PlaneKind, id: i64, name: &str) -> Self {
        // Derived lines count up from 0xdeadbeef, which is written both signed and unsigned.
        let has_derived_id = [0xdead_beef, -0x2152_4111].iter().any(|&first| (first..first + 390).contains(&id));
        let has_derived_name = DERIVED_NAMES.iter().any(|derived| name.starts_with(derived));
        match (plane, name) {
            (PlaneKind::Other, _) => Self::Foreign,
            (PlaneKind::Host, _) if has_derived_id && has_derived_name => Self::Derived,
            (PlaneKind::Host, _) => Self::Thread,
            (PlaneKind::Device(DeviceKind::Gpu, _), _) if has_derived_id || has_derived_name => Self::Derived,
            (PlaneKind::Device(DeviceKind::Gpu, _), _) if name.contains("NVTX") || name.contains("ounters") => {
                Self::DeviceDetail
            }
            (PlaneKind::Device(DeviceKind::Gpu, _), _) => Self::Stream,
            (_, "XLA Ops" | "Sparse Core Ops") => Self::TpuOps,
            (_, "Async XLA Ops") => Self::TpuAsyncOps,
            (_, "XLA Modules" | "Sparse Core Modules") => Self::TpuModules,
            (_, "Steps" | "Sparse Core Steps") => Self::TpuSteps,
            (_, "XLA TraceMe") => Self::DeviceDetail,
            _ if has_derived_id || has_derived_name => Self::Derived,
            _ => Self::DeviceDetail,
        }
    }

    pub fn layout(self) -> Layout {
        match self {
            Self::Stream => Layout::Stream,
            Self::TpuAsyncOps | Self::Foreign => Layout::Async,
            _ => Layout::Nested,
        }
    }
}
