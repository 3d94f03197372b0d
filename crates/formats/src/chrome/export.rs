//! What steplens adds to the Chrome JSON that it writes, so that it reads back the same.

use serde_json::{Map, Value, json};
use steplens_model::{Device, DeviceKind, Framework, Kind, Trace, WidePs};

pub use super::kineto::DEVICE_PROPERTIES;

/// The top-level member that holds a [`Member`].
pub const MEMBER: &str = "steplens";

/// The argument that has the name of a span's [`Mark`](steplens_model::Mark).
pub const SUSPECT: &str = "steplens_suspect";

/// The category of arrows that only repeat what the arguments at their ends say. Launches have Kineto's.
pub const LINK_FLOW: &str = "steplens_link";

/// The category under which a span reads back as of `kind`: `own` if that will do, else Kineto's if it has one.
pub fn category<'a>(kind: Kind, own: Option<&'a str>, name: &str) -> &'a str {
    match kind {
        _ if let Some(own) = own.filter(|_| super::kineto::kind(own, name) == Some(kind)) => own,
        Kind::Kernel => "kernel",
        Kind::Copy => "gpu_memcpy",
        Kind::Fill => "gpu_memset",
        Kind::Launch | Kind::Runtime => "runtime",
        _ => own.unwrap_or(kind.name()),
    }
}

/// What the events cannot tell.
#[derive(Debug, Default)]
pub struct Member {
    /// By row. Kineto's conventions know only numbered GPUs, and one of each number.
    devices: Map<String, Value>,
    ranks: Map<String, Value>,
}

impl Member {
    /// Tells that the events of `pid` and `tid` are on `device`.
    pub fn add_device(&mut self, pid: u32, tid: u32, device: &Device) {
        self.devices.insert(format!("{pid} {tid}"), json!([device.kind.name(), device.name, device.model]));
    }

    /// Tells of a trace's steps, and that its false times are marked. `shift` leads from its time to that of `ts`.
    pub fn add_rank(&mut self, trace: &Trace, rank: Option<u32>, shift: WidePs) {
        self.ranks.extend([super::settled::entry(trace, rank, shift)]);
    }

    /// With the version of the writer, and the framework that the run is of.
    pub fn finish(self, framework: Option<Framework>) -> Value {
        let (version, framework) = (env!("CARGO_PKG_VERSION"), framework.map(Framework::name));
        json!({"version": version, "framework": framework, "devices": self.devices, "ranks": self.ranks})
    }
}

pub(super) fn device(member: &Value, pid: i64, tid: i64) -> Option<Device> {
    let entry = member["devices"].get(format!("{pid} {tid}"))?;
    let kinds = [DeviceKind::Gpu, DeviceKind::Tpu, DeviceKind::SparseCore, DeviceKind::NeuronCore];
    let (kind, text) = (kinds.into_iter().find(|kind| entry[0] == kind.name())?, |at: usize| entry[at].as_str());
    Some(Device { kind, name: text(1)?.to_owned(), model: text(2).map(str::to_owned), cutoff: None })
}

/// The rank and the own name of a process in a file of several ranks.
pub(super) fn ranked(name: &str) -> Option<(u32, &str)> {
    let (rank, name) = name.strip_prefix("rank ")?.split_once(": ")?;
    Some((rank.parse().ok()?, name))
}

pub(super) fn framework(member: &Value) -> Option<Framework> {
    Framework::ALL.into_iter().find(|framework| member["framework"] == framework.name())
}
