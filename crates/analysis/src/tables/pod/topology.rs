//! Where a core is in its pod, as far as the trace tells.

use serde::{Deserialize, Serialize};
use steplens_model::Trace;

use super::wire;

#[derive(Serialize, Deserialize)]
pub struct Location {
    pub host: Option<String>,
    /// Among all chips of the slice.
    pub chip: u64,
    /// Among all cores of the slice.
    pub core: u64,
    pub chip_on_host: u64,
    pub core_on_chip: u64,
}

impl Location {
    pub fn of(trace: &Trace, device: usize) -> Option<Self> {
        let process = trace.tracks.iter().find(|track| track.device == Some(device))?.process;
        let details = trace.processes[process].property("core_details").bytes()?;
        let host = wire::payloads(details, 1).last().filter(|name| !name.is_empty());
        Some(Self {
            host: host.map(|name| String::from_utf8_lossy(name).into_owned()),
            core_on_chip: wire::number(details, 3),
            chip_on_host: wire::number(details, 4),
            chip: wire::number(details, 5),
            core: wire::number(details, 6),
        })
    }
}
