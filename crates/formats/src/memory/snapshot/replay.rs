//! Works out a device's level at each entry of its history.
//!
//! The history is the end of a ring buffer and may begin anywhere. Only the state at the dump is whole, so the
//! entries are undone one by one from there.

use std::ops::Range;

use foldhash::HashMap;
use steplens_model::memory::{Action, Allocator, Block, Event, Level, Origin};
use steplens_model::{WidePs, clamp_time};

use super::gaps::Gaps;
use super::records::{Device, Entry};
use super::to_ps;

/// Every block is a multiple of this. A history has only the sizes that were asked for.
const GRAIN: u64 = 512;

const NO_HISTORY: &str = "the snapshot has no history, so the peak is the moment of the dump; \
                          call `torch.cuda.memory._record_memory_history()` before the work";
const NO_TIMES: &str = "the snapshot has the order of its events but not their times";

#[derive(Default)]
struct State {
    /// By address, each with its end.
    live: HashMap<u64, (Block, u64)>,
    allocated: u128,
    reserved: i128,
    gaps: Gaps,
}

/// Times count from `origin`.
pub fn allocator(device: &Device, origin: WidePs) -> Allocator {
    let mut state = State::at_dump(device);
    let mut events = Vec::with_capacity(device.history.len() + 1);
    for entry in device.history.iter().rev() {
        events.push(Event {
            time: entry.time_us.map(|time| clamp_time(to_ps(time) - origin)),
            action: entry.action,
            block: block(entry.address, entry.bytes, entry.origin.clone()),
            level: state.level(),
        });
        state.undo(entry);
    }
    let time = events.last().and_then(|first| first.time);
    events.push(Event { time, action: Action::Begin, block: Block::default(), level: state.level() });
    events.reverse();
    Allocator {
        name: format!("GPU {}", device.ordinal),
        held: state.live.into_values().map(|(block, _)| block).collect(),
        caveat: if device.history.is_empty() { Some(NO_HISTORY) } else { time.is_none().then_some(NO_TIMES) },
        events,
    }
}

fn block(address: u64, bytes: u64, origin: Origin) -> Block {
    Block { address: Some(address), bytes: Some(bytes), requested: Some(bytes), origin }
}

impl State {
    fn at_dump(device: &Device) -> Self {
        let mut state = Self::default();
        state.gaps.walls.extend(device.segments.iter().map(|segment| segment.start));
        for segment in &device.segments {
            state.reserved += i128::from(segment.end - segment.start);
            state.gaps.add(segment.clone());
        }
        for used in &device.blocks {
            state.occupy(used.place.clone(), block(used.place.start, used.requested, used.origin.clone()));
        }
        state
    }

    fn undo(&mut self, &Entry { action, is_mapping, address, bytes, .. }: &Entry) {
        let range = |bytes: u64| address..address.saturating_add(bytes);
        match action {
            Action::Allocate => self.vacate(address),
            Action::Free => self.occupy(range(bytes.next_multiple_of(GRAIN)), block(address, bytes, Origin::Unknown)),
            Action::Reserve => {
                self.reserved -= i128::from(bytes);
                self.gaps.remove(range(bytes));
                self.gaps.walls.remove(&address);
            }
            Action::Release => {
                self.reserved += i128::from(bytes);
                if is_mapping {
                    // The pages that followed began a segment of their own only while these were missing.
                    self.gaps.walls.remove(&range(bytes).end);
                } else {
                    self.gaps.walls.insert(address);
                }
                self.gaps.add(range(bytes));
            }
            Action::Begin | Action::OutOfMemory => {}
        }
    }

    fn occupy(&mut self, place: Range<u64>, block: Block) {
        self.vacate(place.start);
        self.allocated += u128::from(block.bytes.unwrap_or(0));
        self.live.insert(place.start, (block, place.end));
        self.gaps.remove(place);
    }

    fn vacate(&mut self, address: u64) {
        if let Some((block, end)) = self.live.remove(&address) {
            self.allocated -= u128::from(block.bytes.unwrap_or(0));
            self.gaps.add(address..end);
        }
    }

    fn level(&self) -> Level {
        let allocated = self.allocated.try_into().unwrap_or(u64::MAX);
        // A history that leaves out the segments' entries does not add up, and then tells nothing of them.
        let reserved = u64::try_from(self.reserved).ok().filter(|&reserved| reserved >= allocated);
        let fragmentation = reserved.map(|_| self.gaps.fragmentation());
        Level { used: allocated, allocated, reserved, capacity: None, fragmentation }
    }
}
