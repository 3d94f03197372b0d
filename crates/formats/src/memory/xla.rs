//! The events of XLA's and TensorFlow's allocators. Each states the whole level after it.

use std::io;

use steplens_model::memory::{Action, Allocator, Block, Event, Level, Origin, Site};
use steplens_model::{Attribute, Datum, Trace};

pub const EVENTS: [&str; 2] = ["MemoryAllocation", "MemoryDeallocation"];

const KEYS: [&str; 10] = [
    "allocator_name",
    "index_on_host",
    "device_ordinal",
    "bytes_allocated",
    "bytes_reserved",
    "bytes_available",
    "fragmentation",
    "addr",
    "allocation_bytes",
    "requested_bytes",
];

pub fn allocators(trace: &Trace) -> io::Result<Vec<Allocator>> {
    super::gather(trace, &EVENTS, &KEYS, |span, values, allocator| {
        let [name, index, ordinal, allocated, reserved, available, fragmentation, address, bytes, requested] = values
        else {
            return None;
        };
        allocator.push_str(&[name, index, ordinal].into_iter().find_map(Datum::text).unwrap_or("(unnamed)".into()));
        let (allocated, reserved) = (allocated.unsigned()?, reserved.unsigned());
        let used = allocated.saturating_add(reserved.unwrap_or(0));
        Some(Event {
            time: Some(trace.interval(span).start),
            action: if trace.name(span) == EVENTS[0] { Action::Allocate } else { Action::Free },
            block: Block {
                address: address.integer().map(|address| address as u64),
                bytes: bytes.unsigned(),
                requested: requested.unsigned(),
                origin: Origin::Span(span),
            },
            level: Level {
                used,
                allocated,
                reserved,
                capacity: available.unsigned().and_then(|available| available.checked_add(used)),
                fragmentation: fragmentation.real(),
            },
        })
    })
}

/// What [`site`] is made of.
pub const SITE: [Attribute; 4] = [
    Attribute::Named("tf_op"),
    Attribute::Named("shape"),
    Attribute::Named("data_type"),
    Attribute::Named("region_type"),
];

/// What an event itself says of its maker.
pub fn site(values: &[Datum<'_>]) -> Site {
    let text = |slot: usize| values[slot].text().filter(|text| text != "(null)" && text != "dummy").map(String::from);
    let typed = |shape: String| match values[2].unsigned().and_then(type_name) {
        Some(name) if shape.starts_with('[') => format!("{name}{shape}"),
        _ => shape,
    };
    Site { op: text(0), shape: text(1).map(typed), region: text(3), ..Site::default() }
}

/// TensorFlow's `DataType`, in XLA's short words. A reference to a type is 100 more.
fn type_name(number: u64) -> Option<&'static str> {
    const NAMES: &str = "f32 f64 s32 u8 s16 s8 string c64 s64 pred qint8 quint8 qint32 bf16 qint16 quint16 u16 c128 \
                         f16 resource variant u32 u64 f8e5m2 f8e4m3fn";
    NAMES.split(' ').nth((number % 100).checked_sub(1)? as usize)
}
