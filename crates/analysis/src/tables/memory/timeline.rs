//! Each allocator's use over time.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use steplens_model::WidePs;
use steplens_model::memory::{Action, Detail, Level, LiveBlocks, Site};

use super::{ALLOCATOR, ONLY, WHEN_EMPTY, rows};
use crate::allocators::Selected;
use crate::tables::RANK;
use crate::{Column, Error, Setting, Table, Takes, Unit, Value};

pub static TABLE: Table = Table {
    name: "memory-timeline",
    about: "Each event of each allocator, with what was in use after it",
    columns: &COLUMNS,
    settings: &[ONLY, POINTS],
    needs_arguments: true,
    when_empty: WHEN_EMPTY,
    rows: |query, options, sink| {
        for row in rows(query, options, |selected| of_allocator(selected, options.number(POINTS)))? {
            if sink.row(&row.cells()).map_err(Error::Output)? == ControlFlow::Break(()) {
                break;
            }
        }
        Ok(())
    },
};

const POINTS: Setting = Setting::new(
    "points",
    Takes::Number,
    "At most this many rows for an allocator: of each run of equally many events, the one with most in use",
);

const COLUMNS: [Column; 10] = [
    RANK,
    ALLOCATOR,
    Column::new("time_us", Unit::Time, "When, after the start of the run; null in a snapshot without times"),
    Column::new("used_bytes", Unit::Bytes, "What was in use afterwards, counted as `peak_bytes` is"),
    Column::new("reserved_bytes", Unit::Bytes, "What was reserved afterwards, in the producer's sense"),
    Column::detail("fragmentation_fraction", Unit::Fraction, "The part of the free memory outside its largest piece"),
    Column::new("change_bytes", Unit::Bytes, "The size of the block: negative for a free, and null for other actions"),
    Column::new("op", Unit::Text, "The op that made the block, or the request"),
    Column::detail(
        "action",
        Unit::Text,
        "`allocate`, `free`, `out-of-memory`, or a snapshot's `begin`, `reserve` or `release`",
    ),
    Column::detail("position", Unit::Number, "Its position among all events of its allocator"),
];

#[derive(Serialize, Deserialize)]
struct Row {
    rank: u32,
    allocator: Arc<str>,
    position: usize,
    time: Option<WidePs>,
    action: Action,
    bytes: Option<u64>,
    level: Level,
    site: Arc<Site>,
}

fn of_allocator(selected: &Selected<'_>, points: Option<u64>) -> io::Result<Vec<Row>> {
    let Selected { view, allocator, chosen } = selected;
    let count = points.map_or(chosen.len(), |points| points.min(chosen.len() as u64) as usize);
    let edge = |bucket: usize| (bucket as u128 * chosen.len() as u128 / count as u128) as usize;
    let kept: Vec<_> = (0..count).map(|bucket| selected.highest(&chosen[edge(bucket)..edge(bucket + 1)])).collect();

    let (mut live, mut sizes, mut origins) = (LiveBlocks::new(allocator), Vec::new(), Vec::new());
    for (position, event) in allocator.events.iter().enumerate() {
        let freed = live.apply(event);
        if kept.get(sizes.len()) == Some(&position) {
            let made = if event.action == Action::Free { freed } else { Some(&event.block) };
            sizes.push(event.block.bytes.or_else(|| made?.bytes));
            origins.push(made.map(|block| block.origin.clone()).unwrap_or_default());
        }
    }
    let name: Arc<str> = allocator.name.as_str().into();
    let row = |((position, bytes), site): ((usize, _), _)| {
        let event = &allocator.events[position];
        let (time, action, level) = (event.time.map(|time| view.since_start(time)), event.action, event.level);
        Row { rank: view.rank, allocator: Arc::clone(&name), position, time, action, bytes, level, site }
    };
    Ok(kept.into_iter().zip(sizes).zip(selected.sites(&origins, Detail::Op)?).map(row).collect())
}

impl Row {
    fn cells(&self) -> [Value<'_>; COLUMNS.len()] {
        let change = match self.action {
            Action::Allocate => self.bytes.map(i128::from),
            Action::Free => self.bytes.map(|bytes| -i128::from(bytes)),
            _ => None,
        };
        [
            Value::Integer(self.rank.into()),
            Value::text(Some(&*self.allocator)),
            Value::time(self.time),
            Value::Integer(self.level.used.into()),
            Value::integer(self.level.reserved),
            Value::real(self.level.fragmentation),
            Value::integer(change),
            Value::text(self.site.op.as_deref()),
            Value::Text(self.action.name().into()),
            Value::Integer(self.position as i128),
        ]
    }
}
