//! What was live at each allocator's peak.

use std::cmp::Reverse;
use std::io;

use steplens_model::Ps;
use steplens_model::memory::{Detail, Site};

use super::{ALLOCATOR, ONLY, WHEN_EMPTY, key, rows};
use crate::allocators::Selected;
use crate::merge::{Merge, merge_by_key};
use crate::table::send;
use crate::tables::RANK;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "memory-peak",
    about: "What was live at each allocator's peak, by the op, shape and line that made it, largest first",
    columns: &COLUMNS,
    settings: &[ONLY],
    needs_arguments: true,
    when_empty: WHEN_EMPTY,
    rows: |query, options, sink| send(rows(query, options, of_allocator)?, sink),
};

const COLUMNS: [Column; 12] = [
    RANK,
    ALLOCATOR,
    Column::new("op", Unit::Text, "The op that made the blocks. `(not recorded)` and `(reserved)` are the rest"),
    Column::new("shape", Unit::Text, "For XLA, the tensor's; for PyTorch, those of the op's inputs"),
    Column::new("source", Unit::Text, "`file:line` of the innermost frame of the user's code, else of a package's"),
    Column::new("count", Unit::Count, "How many blocks"),
    Column::new("size_bytes", Unit::Bytes, "Their size together"),
    Column::new("size_fraction", Unit::Fraction, "Their share of the peak"),
    Column::detail("requested_bytes", Unit::Bytes, "What was asked for, before the allocator rounded it up"),
    Column::detail("start_us", Unit::Time, "When the first of them was allocated"),
    Column::detail("module", Unit::Text, "The innermost `nn.Module` around the op, or around its forward op"),
    Column::detail("region", Unit::Text, "TensorFlow's word for their purpose, such as `output` or `temp`"),
];

struct Blocks {
    count: Option<u64>,
    bytes: i128,
    requested: Option<i128>,
    first: Option<Ps>,
}

impl Merge for Blocks {
    fn merge(&mut self, other: Self) {
        self.count = self.count.zip(other.count).map(|(a, b)| a + b);
        self.bytes += other.bytes;
        self.requested = self.requested.zip(other.requested).map(|(a, b)| a + b);
        self.first = self.first.min(other.first);
    }
}

fn of_allocator(selected: &Selected<'_>) -> io::Result<Vec<[Value<'static>; COLUMNS.len()]>> {
    let (view, (level, live)) = (selected.view, selected.at_peak());
    let origins: Vec<_> = live.iter().map(|(block, _)| block.origin.clone()).collect();
    let sites = selected.sites(&origins, Detail::All)?;
    let blocks = live.iter().map(|&(block, first)| {
        let (bytes, requested) = (block.bytes.unwrap_or(0).into(), block.requested.map(i128::from));
        Blocks { count: Some(1), bytes, requested, first }
    });
    let merged = merge_by_key(sites.iter().map(|site| &**site).zip(blocks));
    let mut groups: Vec<(Site, Blocks)> = merged.into_iter().map(|(site, blocks)| (site.clone(), blocks)).collect();

    let unexplained = i128::from(level.allocated) - groups.iter().map(|(_, blocks)| blocks.bytes).sum::<i128>();
    if unexplained < 0 {
        view.remarks.note(format!(
            "the blocks of {} add up to more than its peak, so some frees were not recorded, or not in order",
            selected.allocator.name
        ));
    }
    for (name, bytes) in [("(not recorded)", unexplained), ("(reserved)", (level.used - level.allocated).into())] {
        let site = Site { op: Some(name.to_owned()), ..Site::default() };
        groups.extend((bytes > 0).then_some((site, Blocks { count: None, bytes, requested: None, first: None })));
    }
    groups.sort_unstable_by(|a, b| (Reverse(a.1.bytes), &a.0).cmp(&(Reverse(b.1.bytes), &b.0)));
    let cells = |(site, blocks): (Site, Blocks)| {
        let [rank, allocator] = key(selected);
        [
            rank,
            allocator,
            Value::text(site.op),
            Value::text(site.shape),
            Value::text(site.source),
            Value::integer(blocks.count),
            Value::Integer(blocks.bytes),
            Value::fraction(Some(blocks.bytes), level.used),
            Value::integer(blocks.requested),
            Value::time(blocks.first.map(|time| view.since_start(time))),
            Value::text(site.module),
            Value::text(site.region),
        ]
    };
    Ok(groups.into_iter().map(cells).collect())
}
