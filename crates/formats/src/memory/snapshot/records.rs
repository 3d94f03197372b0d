//! Takes the segments, blocks and history of each device out of a snapshot's pickle.

use std::collections::BTreeMap;
use std::ops::Range;

use steplens_model::memory::{Action, Origin};

use super::stacks::Stacks;
use crate::memory::pickle::{Fault, Pickle, Value};

#[derive(Debug, Default)]
pub struct Records {
    /// Those with a segment or a history.
    pub devices: Vec<Device>,
    /// Blocks and entries, as stored.
    pub count: u64,
    pub dropped: u64,
}

#[derive(Debug, Default)]
pub struct Device {
    pub ordinal: u64,
    /// As they were at the dump, like `blocks`.
    pub segments: Vec<Range<u64>>,
    /// Those that are in use.
    pub blocks: Vec<UsedBlock>,
    pub history: Vec<Entry>,
}

#[derive(Debug)]
pub struct UsedBlock {
    pub place: Range<u64>,
    pub requested: u64,
    pub origin: Origin,
}

#[derive(Debug)]
pub struct Entry {
    pub action: Action,
    /// Whether it maps or unmaps pages of an expandable segment, which join those beside them.
    pub is_mapping: bool,
    pub address: u64,
    /// Of a block, what was asked for.
    pub bytes: u64,
    /// Since 1970. PyTorch records it from 2.2 on.
    pub time_us: Option<i64>,
    pub origin: Origin,
}

struct Reader<'a> {
    pickle: &'a Pickle,
    stacks: Stacks<'a>,
    devices: BTreeMap<u64, Device>,
    records: Records,
}

/// None if the pickle is of something else.
pub fn read(pickle: &Pickle) -> Result<Option<Records>, Fault> {
    let [segments, histories] = match pickle.root {
        // `torch.cuda.memory_snapshot` gives the segments alone.
        Value::List(_) => [pickle.root, Value::Opaque],
        root => pickle.fields(root, ["segments", "device_traces"])?,
    };
    let mut reader =
        Reader { pickle, stacks: Stacks::new(pickle), devices: BTreeMap::new(), records: Records::default() };
    for &segment in pickle.items(segments)? {
        reader.segment(segment)?;
    }
    for (&history, ordinal) in pickle.items(histories)?.iter().zip(0..) {
        for &entry in pickle.items(history)? {
            reader.entry(entry, ordinal)?;
        }
    }
    let devices: Vec<_> = reader.devices.into_iter().map(|(ordinal, device)| Device { ordinal, ..device }).collect();
    let is_snapshot = !devices.is_empty() || matches!((segments, histories), (Value::List(_), Value::List(_)));
    Ok(is_snapshot.then_some(Records { devices, ..reader.records }))
}

impl Reader<'_> {
    fn segment(&mut self, segment: Value) -> Result<(), Fault> {
        let pickle = self.pickle;
        let [ordinal, address, size, blocks] = pickle.fields(segment, ["device", "address", "total_size", "blocks"])?;
        let (Some(mut at), Some(size)) = (address.integer().map(|address| address as u64), size.size()) else {
            self.records.dropped += 1;
            return Ok(());
        };
        let device = self.devices.entry(ordinal.size().unwrap_or(0)).or_default();
        device.segments.push(at..at.saturating_add(size));
        for &block in pickle.items(blocks)? {
            self.records.count += 1;
            let [address, size, requested, state, frames, history] =
                pickle.fields(block, ["address", "size", "requested_size", "state", "frames", "history"])?;
            let Some(size) = size.size() else {
                self.records.dropped += 1;
                continue;
            };
            // Older blocks have no address, and keep their stack and their requested size under `history`.
            let newest = pickle.items(history)?.first().copied().unwrap_or_default();
            let [real_size, old_frames] = pickle.fields(newest, ["real_size", "frames"])?;
            let start = address.integer().map_or(at, |address| address as u64);
            at = start.saturating_add(size);
            if pickle.text(state).is_some_and(|state| state.starts_with("active")) {
                device.blocks.push(UsedBlock {
                    place: start..at,
                    requested: requested.size().or(real_size.size()).unwrap_or(size),
                    origin: self.stacks.origin(if frames == Value::Opaque { old_frames } else { frames })?,
                });
            }
        }
        Ok(())
    }

    fn entry(&mut self, entry: Value, ordinal: u64) -> Result<(), Fault> {
        self.records.count += 1;
        let [name, address, size, time, frames] =
            self.pickle.fields(entry, ["action", "addr", "size", "time_us", "frames"])?;
        let name = self.pickle.text(name).unwrap_or_default();
        // A block that another stream still uses cannot be handed out between `free_requested` and `free_completed`.
        let action = match name {
            "alloc" => Action::Allocate,
            "free_completed" | "free" => Action::Free,
            "segment_alloc" | "segment_map" => Action::Reserve,
            "segment_free" | "segment_unmap" => Action::Release,
            "oom" => Action::OutOfMemory,
            _ => return Ok(()),
        };
        let address = address.integer().or((action == Action::OutOfMemory).then_some(0));
        let (Some(address), Some(bytes)) = (address, size.size()) else {
            self.records.dropped += 1;
            return Ok(());
        };
        self.devices.entry(ordinal).or_default().history.push(Entry {
            action,
            is_mapping: name.ends_with("map"),
            address: address as u64,
            bytes,
            time_us: time.integer().filter(|&time| time > 0),
            origin: if action == Action::Free { Origin::Unknown } else { self.stacks.origin(frames)? },
        });
        Ok(())
    }
}
