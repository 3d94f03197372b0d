//! Decodes a module's buffer assignment.

use foldhash::HashMap;
use prost::Message;
use steplens_model::hlo::{Allocation, Assignment, Buffer, HeapChange, HeapEvent, Module, NodeId, Purpose};

/// No memory is that large, and a negative size reads as larger still.
const MAX_BYTES: u64 = 1 << 60;

#[derive(Message)]
struct Encoded {
    #[prost(message, repeated, tag = "1")]
    buffers: Vec<EncodedBuffer>,
    #[prost(message, repeated, tag = "3")]
    allocations: Vec<EncodedAllocation>,
    #[prost(message, repeated, tag = "4")]
    heaps: Vec<Heap>,
}

#[derive(Message)]
struct EncodedBuffer {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    size: u64,
    #[prost(message, optional, tag = "3")]
    place: Option<Place>,
}

#[derive(Message)]
struct Place {
    #[prost(string, tag = "2")]
    name: String,
    #[prost(uint64, repeated, tag = "3")]
    path: Vec<u64>,
    #[prost(uint64, tag = "4")]
    id: u64,
}

#[derive(Message)]
struct EncodedAllocation {
    #[prost(uint64, tag = "2")]
    size: u64,
    #[prost(bool, tag = "3")]
    is_thread_local: bool,
    #[prost(bool, tag = "5")]
    is_parameter: bool,
    #[prost(bool, tag = "7")]
    is_output: bool,
    #[prost(uint64, tag = "8")]
    space: u64,
    #[prost(message, repeated, tag = "9")]
    assigned: Vec<Assigned>,
    #[prost(bool, tag = "12")]
    is_constant: bool,
}

#[derive(Message)]
struct Assigned {
    #[prost(uint64, tag = "1")]
    buffer: u64,
}

#[derive(Message)]
struct Heap {
    #[prost(message, repeated, tag = "1")]
    events: Vec<Event>,
}

#[derive(Message)]
struct Event {
    #[prost(uint64, tag = "1")]
    kind: u64,
    #[prost(uint64, tag = "2")]
    buffer: u64,
    #[prost(string, tag = "4")]
    instruction: String,
    #[prost(uint64, tag = "5")]
    shared: u64,
}

/// `ids` has the recorded id of each of the module's instructions.
pub fn decode(bytes: &[u8], module: &Module, ids: &[u64]) -> Result<Assignment, String> {
    let encoded = Encoded::decode(bytes).map_err(|_| "its buffers cannot be decoded")?;
    let nodes: HashMap<u64, NodeId> = ids.iter().copied().zip((0..).map(NodeId)).collect();
    let positions: HashMap<u64, usize> = encoded.buffers.iter().map(|buffer| buffer.id).zip(0..).collect();
    let position = |id: u64| positions.get(&id).copied().ok_or_else(|| format!("there is no buffer {id}"));
    let size = |size: u64| if size <= MAX_BYTES { Ok(size) } else { Err("a buffer has an impossible size") };

    let mut assignment = Assignment::default();
    for buffer in encoded.buffers {
        let place = buffer.place.unwrap_or_default();
        // Older files name the instruction, and newer ones give its id.
        let node = if place.name.is_empty() { nodes.get(&place.id).copied() } else { module.find(&place.name) };
        let node = node.ok_or_else(|| format!("no instruction makes buffer {}", buffer.id))?;
        let path = place.path.iter().map(|&part| part as usize).collect();
        assignment.buffers.push(Buffer { size: size(buffer.size)?, node, path, allocation: None });
    }
    for allocation in &encoded.allocations {
        for assigned in &allocation.assigned {
            assignment.buffers[position(assigned.buffer)?].allocation = Some(assignment.allocations.len());
        }
        let (space, purpose) = (allocation.space, allocation.purpose());
        assignment.allocations.push(Allocation { size: size(allocation.size)?, space, purpose });
    }
    let event = |event: &Event| {
        let change = match event.kind {
            0 => HeapChange::Allocate,
            1 => HeapChange::Free,
            2 => HeapChange::Share(position(event.shared)?),
            kind => return Err(format!("a heap has an event of unknown kind {kind}")),
        };
        let buffer = position(event.buffer)?;
        Ok(HeapEvent {
            change,
            buffer,
            node: module.find(&event.instruction).unwrap_or(assignment.buffers[buffer].node),
        })
    };
    let heaps = encoded.heaps.iter().map(|heap| heap.events.iter().map(event).collect());
    Ok(Assignment { heaps: heaps.collect::<Result<_, String>>()?, ..assignment })
}

impl EncodedAllocation {
    fn purpose(&self) -> Purpose {
        match self {
            Self { is_thread_local: true, .. } => Purpose::ThreadLocal,
            Self { is_parameter: true, .. } => Purpose::Parameter,
            Self { is_constant: true, .. } => Purpose::Constant,
            Self { is_output: true, .. } => Purpose::Output,
            _ => Purpose::Temporary,
        }
    }
}
