//! The chain of work that decides how long a step takes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use steplens_model::WidePs;

use crate::ranks::path::{Segment, critical_path};
use crate::table::send;
use crate::{Column, Error, Options, Query, RowSink, Setting, Table, Takes, Unit, Value};

pub static TABLE: Table = Table {
    name: "critical-path",
    about: "The chain of work across threads, streams and ranks that decides a step's length, in time order",
    columns: &COLUMNS,
    settings: &[STEP, BY],
    needs_arguments: true,
    when_empty: "no work on any thread or device was recorded",
    rows,
};

const STEP: Setting =
    Setting::new("step", Takes::Number, "The step; by default one of median length, or without steps the whole trace");

const BY: Setting = Setting::new(
    "by",
    Takes::Choice(&["segment", "class", "name"]),
    "A row for each segment; or their sums for each class, or for each name within a class, the largest first",
);

const COLUMNS: [Column; 10] = [
    Column::detail("step", Unit::Number, "The step's position"),
    Column::new("rank", Unit::Number, "The rank that the path is on; in a sum, the one with most of the time"),
    Column::new("track", Unit::Text, "The thread or the stream"),
    Column::new("name", Unit::Symbol, "The innermost span; in a sum, the one with most of the time"),
    Column::new(
        "class",
        Unit::Text,
        "`host`, `input`, `launch`, `queue`, `compute`, `communication`, `copy`, `sync` or `idle`",
    ),
    Column::new("start_us", Unit::Time, "Its start, on the timeline's clock; none for a sum"),
    Column::new("duration_us", Unit::Time, "Its length. These add up to the step"),
    Column::new("step_fraction", Unit::Fraction, "That over the step"),
    Column::detail("count", Unit::Count, "The segments in the row"),
    Column::new("source", Unit::Text, "`file:line` of the code behind it"),
];

fn rows(query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let path = critical_path(query, options.number(STEP))?;
    let whole: WidePs = path.segments.iter().map(|segment| segment.duration).sum();
    let row = |segment: &Segment, start: Option<WidePs>, duration: WidePs, count: usize| {
        [
            Value::integer(path.step.map(|step| step as u64)),
            Value::Integer(segment.rank.into()),
            Value::Text(segment.track_name.clone().into()),
            Value::Text(segment.name.clone().into()),
            Value::Text(segment.class.name().into()),
            Value::time(start),
            Value::Time(duration),
            Value::fraction(Some(duration), whole),
            Value::Integer(count as i128),
            Value::text(segment.source.clone()),
        ]
    };
    let by = options.choice(BY);
    if by == "segment" {
        return send(path.segments.iter().map(|segment| row(segment, Some(segment.start), segment.duration, 1)), sink);
    }
    let mut groups: BTreeMap<_, Vec<&Segment>> = BTreeMap::new();
    for segment in &path.segments {
        groups.entry((segment.class, (by == "name").then_some(&segment.name))).or_default().push(segment);
    }
    let total = |segments: &[&Segment]| segments.iter().map(|segment| segment.duration).sum::<WidePs>();
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_cached_key(|segments| Reverse(total(segments)));
    send(
        groups.iter().filter_map(|segments| Some(row(heaviest(segments)?, None, total(segments), segments.len()))),
        sink,
    )
}

/// A segment of the rank, name and line that have most of the time.
fn heaviest<'a>(segments: &[&'a Segment]) -> Option<&'a Segment> {
    let mut sums = IndexMap::new();
    for &segment in segments {
        sums.entry((segment.rank, &segment.name, &segment.source)).or_insert((segment, 0)).1 += segment.duration;
    }
    sums.into_values().max_by_key(|&(_, time)| time).map(|(segment, _)| segment)
}
