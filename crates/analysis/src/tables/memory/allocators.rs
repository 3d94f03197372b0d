//! The peak of each allocator.

use steplens_model::memory::Action;

use super::{ALLOCATOR, WHEN_EMPTY, key, rows};
use crate::allocators::Selected;
use crate::table::send;
use crate::tables::RANK;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "allocators",
    about: "Each allocator of each rank, with its peak",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: WHEN_EMPTY,
    rows: |query, options, sink| send(rows(query, options, |selected| Ok(vec![cells(selected)]))?, sink),
};

const COLUMNS: [Column; 12] = [
    RANK,
    ALLOCATOR,
    Column::new(
        "peak_bytes",
        Unit::Bytes,
        "The most that was in use: its blocks, and for XLA what it had reserved too",
    ),
    Column::new("peak_at_us", Unit::Time, "When it was last at that peak, after the start of the run"),
    Column::detail("allocated_at_peak_bytes", Unit::Bytes, "Its blocks at the peak"),
    Column::new(
        "reserved_at_peak_bytes",
        Unit::Bytes,
        "For XLA, what it had set aside beside its blocks; for PyTorch, all that it had taken from the device",
    ),
    Column::new("capacity_bytes", Unit::Bytes, "The most that it could have handed out"),
    Column::new(
        "fragmentation_fraction",
        Unit::Fraction,
        "The part of its free memory that lay outside the largest free piece, at the peak",
    ),
    Column::new("allocations", Unit::Count, "How many blocks it handed out"),
    Column::new("frees", Unit::Count, "How many it took back"),
    Column::detail("failures", Unit::Count, "How often it is recorded to have run out of memory"),
    Column::detail("peak_reserved_bytes", Unit::Bytes, "The most that it had reserved at any time"),
];

fn cells(selected: &Selected<'_>) -> [Value<'static>; COLUMNS.len()] {
    let peak = &selected.allocator.events[selected.highest(&selected.chosen)];
    let count = |action| Value::Integer(selected.events().filter(|event| event.action == action).count() as i128);
    let [rank, allocator] = key(selected);
    [
        rank,
        allocator,
        Value::Integer(peak.level.used.into()),
        Value::time(peak.time.map(|time| selected.view.since_start(time))),
        Value::Integer(peak.level.allocated.into()),
        Value::integer(peak.level.reserved),
        Value::integer(peak.level.capacity),
        Value::real(peak.level.fragmentation),
        count(Action::Allocate),
        count(Action::Free),
        count(Action::OutOfMemory),
        Value::integer(selected.events().filter_map(|event| event.level.reserved).max()),
    ]
}
