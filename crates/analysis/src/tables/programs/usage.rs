//! Replays the compiler's plan for a program's memory.

use std::cmp::Reverse;

use steplens_model::hlo::{Assignment, Buffer, HeapChange, HeapEvent, Module, NodeId, Purpose, Shape};

/// A stretch of the program for which some memory is taken.
pub struct Tenancy<'a> {
    /// The value in it. A block that the compiler keeps for itself has none.
    pub buffer: Option<&'a Buffer>,
    pub purpose: Purpose,
    pub size: i128,
    pub unpadded: i128,
    pub first: usize,
    pub last: usize,
}

/// The memory in use after one event of the heap.
#[derive(Clone, Copy)]
pub struct Level {
    pub node: Option<NodeId>,
    pub used: i128,
    pub unpadded: i128,
}

/// The use of one memory space.
pub struct Usage<'a> {
    /// At least one.
    pub levels: Vec<Level>,
    /// The first position with the most in use.
    pub peak: usize,
    /// What is live then, largest first.
    pub at_peak: Vec<Tenancy<'a>>,
}

impl<'a> Usage<'a> {
    pub fn new(module: &Module, assignment: &'a Assignment, space: u64) -> Result<Self, &'static str> {
        let events = heap_of(assignment, space);
        let last = events.len().saturating_sub(1);
        let tenancy = |buffer: Option<&'a Buffer>, purpose, size: u64, first| {
            let unpadded = match buffer.and_then(|buffer| module[buffer.node].shape.at(&buffer.path)) {
                Some(Shape::Array(array)) => array.bytes().min(size),
                _ => size,
            };
            Tenancy { buffer, purpose, size: size.into(), unpadded: unpadded.into(), first, last }
        };

        let mut tenancies = Vec::new();
        for (block, largest) in assignment.allocations.iter().zip(largest_buffers(assignment)) {
            if block.space == space && !matches!(block.purpose, Purpose::Temporary | Purpose::ThreadLocal) {
                tenancies.push(tenancy(largest, block.purpose, block.size, 0));
            }
        }
        let (used, unpadded) = tenancies.iter().fold((0, 0), |sums, it| (sums.0 + it.size, sums.1 + it.unpadded));
        let mut level = Level { node: None, used, unpadded };

        // Buffers that share memory count as references to the one that first had it.
        let mut owners: Vec<usize> = (0..assignment.buffers.len()).collect();
        let mut holds = vec![Hold::default(); owners.len()];
        let mut levels = Vec::with_capacity(events.len());
        for (position, &HeapEvent { change, buffer, node }) in events.iter().enumerate() {
            if let HeapChange::Share(other) = change {
                owners[buffer] = owners[other];
            }
            let hold = &mut holds[owners[buffer]];
            let sign = if change == HeapChange::Free {
                hold.references = hold.references.checked_sub(1).ok_or("a buffer is freed twice")?;
                tenancies[hold.tenancy].last = if hold.references == 0 { position } else { last };
                -i128::from(hold.references == 0)
            } else {
                hold.references += 1;
                if hold.references == 1 {
                    hold.tenancy = tenancies.len();
                    let size = assignment.buffers[owners[buffer]].size;
                    tenancies.push(tenancy(Some(&assignment.buffers[buffer]), Purpose::Temporary, size, position));
                }
                i128::from(hold.references == 1)
            };
            let Tenancy { size, unpadded, .. } = tenancies[hold.tenancy];
            level =
                Level { node: Some(node), used: level.used + sign * size, unpadded: level.unpadded + sign * unpadded };
            levels.push(level);
        }
        levels.extend(events.is_empty().then_some(level));

        let peak = (0..levels.len()).min_by_key(|&position| Reverse(levels[position].used)).unwrap_or(0);
        tenancies.retain(|tenancy| (tenancy.first..=tenancy.last).contains(&peak));
        tenancies.sort_by_key(|tenancy| Reverse(tenancy.size));
        Ok(Self { levels, peak, at_peak: tenancies })
    }

    /// The bytes that serve `purpose` at the peak.
    pub fn bytes_for(&self, purpose: Purpose) -> i128 {
        self.at_peak.iter().filter(|tenancy| tenancy.purpose == purpose).map(|tenancy| tenancy.size).sum()
    }
}

#[derive(Clone, Copy, Default)]
struct Hold {
    references: usize,
    /// The position of its latest.
    tenancy: usize,
}

/// For each block, the value that it is sized for.
fn largest_buffers(assignment: &Assignment) -> Vec<Option<&Buffer>> {
    let mut largest: Vec<Option<&Buffer>> = vec![None; assignment.allocations.len()];
    for buffer in &assignment.buffers {
        if let Some(block) = buffer.allocation.filter(|&block| largest[block].is_none_or(|it| it.size < buffer.size)) {
            largest[block] = Some(buffer);
        }
    }
    largest
}

/// The events of the space's temporary block. The block that a heap itself names is not reliable.
fn heap_of(assignment: &Assignment, space: u64) -> &[HeapEvent] {
    let weigh = |events: &'_ Vec<HeapEvent>| {
        let block = &assignment.allocations[assignment.buffers[events.first()?.buffer].allocation?];
        (block.space == space && block.purpose == Purpose::Temporary).then_some(block.size)
    };
    let heaps = assignment.heaps.iter().filter_map(|events| Some((weigh(events)?, events)));
    heaps.max_by_key(|&(size, _)| size).map_or(&[], |(_, events)| events)
}
