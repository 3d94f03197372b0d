//! Reads the memory snapshots of PyTorch's caching allocator: its segments at one moment, and what led up to that.

mod gaps;
mod records;
mod replay;
mod stacks;

use std::io;
use std::sync::Arc;

use rayon::prelude::*;
use steplens_model::memory::{Allocator, AllocatorSource, Detail, Origin, Site};
use steplens_model::words::counted;
use steplens_model::{Diagnostics, Interval, PS_PER_US, Trace, WidePs, clamp_time, heap};

use self::records::Device;
use super::pickle::Machine;
use crate::Cause;
use crate::read::Decoded;

pub const OTHER_PICKLE: &str = "it is a pickle, but no PyTorch memory snapshot";

/// Asks for a pickle that names what only a snapshot has, so that a checkpoint is never read to its end.
pub fn recognises(head: &[u8]) -> bool {
    let has = |key: &&str| memchr::memmem::find(head, key.as_bytes()).is_some();
    let has_segment = has(&"total_size") && ["segments", "blocks", "segment_type"].iter().any(has);
    (has_segment || ["device_traces", "allocator_settings", "external_annotations"].iter().any(has))
        && Machine::recognises(head)
}

/// A snapshot does not record its rank.
pub fn read(rank: Option<u32>, bytes: Vec<u8>) -> Result<Decoded, Cause> {
    let pickle = Machine::new(&bytes)
        .run()
        .map_err(|(fault, at)| Cause::Unusable(format!("the memory snapshot {fault} at byte {at}")))?;
    drop(bytes);
    let records::Records { devices, count, dropped } = records::read(&pickle)
        .map_err(|fault| Cause::Unusable(format!("the memory snapshot {fault}")))?
        .ok_or(Cause::NotATrace(OTHER_PICKLE))?;

    let times = || devices.iter().flat_map(|device| &device.history).filter_map(|entry| entry.time_us).map(to_ps);
    let origin = times().min().unwrap_or(0);
    let extent = times().max().map(|last| Interval { start: 0, end: clamp_time(last - origin) });
    let mut diagnostics = Diagnostics { dropped, ..Diagnostics::default() };
    diagnostics.notes.push(NO_OPS.to_owned());
    if dropped > 0 {
        diagnostics.warnings.push(format!("dropped {} without an address or a size", counted(dropped, "record")));
    }
    let trace = Trace { rank, origin, extent, allocators: Some(Arc::new(Snapshot(devices))), ..Trace::default() };
    Ok(Decoded { traces: vec![trace], records: count, diagnostics, ..Decoded::default() })
}

const NO_OPS: &str =
    "a PyTorch memory snapshot has no ops or steps; `allocators`, `memory-timeline` and `memory-peak` show what it has";

fn to_ps(microseconds: i64) -> WidePs {
    WidePs::from(microseconds) * WidePs::from(PS_PER_US)
}

#[derive(Debug)]
struct Snapshot(Vec<Device>);

impl AllocatorSource for Snapshot {
    fn heap_bytes(&self) -> usize {
        let of_device =
            |it: &Device| heap::of_list(&it.segments) + heap::of_list(&it.blocks) + heap::of_list(&it.history);
        self.0.iter().map(of_device).sum()
    }

    fn allocators(&self, trace: &Trace) -> io::Result<Vec<Allocator>> {
        Ok(self.0.par_iter().map(|device| replay::allocator(device, trace.origin)).collect())
    }

    fn sites(&self, trace: &Trace, origins: &[Origin], detail: Detail) -> io::Result<Vec<Arc<Site>>> {
        super::sites::of(trace, origins, detail)
    }
}
