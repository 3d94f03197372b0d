//! Copies and fills, with their bandwidth.

use steplens_model::{Attribute, Kind, KindSet};

use super::owners::groups;
use crate::table::send;
use crate::tables::{HLO_OP, PROGRAM_ID, SOURCE};
use crate::{Column, Error, Options, Query, RowSink, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "copies",
    about: "Each kind of copy or fill on a GPU, for each op that asked for it, by total time",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "no copy or fill on a GPU was recorded",
    rows,
};

const COLUMNS: [Column; 10] = [
    Column::new("name", Unit::Text, "Its direction, and whether the host's memory was pinned, in the producer's words"),
    Column::new("op", Unit::Text, "The framework op that asked for it"),
    Column::new("count", Unit::Count, "How often it ran"),
    Column::new("total_us", Unit::Time, "The sum of its durations"),
    Column::new("bytes", Unit::Bytes, "What all of them moved"),
    Column::new("bytes_per_s", Unit::ByteRate, "That over their time"),
    Column::detail("max_us", Unit::Time, "Its longest duration"),
    SOURCE,
    HLO_OP,
    PROGRAM_ID,
];

fn rows(query: &Query<'_>, _: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let kinds = KindSet::of(&[Kind::Copy, Kind::Fill]);
    let groups = groups(query, kinds, &[Attribute::CopiedBytes], |values| ((), values[0].unsigned()))?;
    let cells = groups.iter().map(|(key, group)| {
        [
            Value::Text(key.name.as_str().into()),
            Value::text(key.op.as_deref()),
            Value::Integer(group.totals.count.into()),
            Value::time(group.totals.total()),
            Value::integer(group.moved.0),
            Value::rate(group.moved.0, Some(group.moved.1)),
            Value::time(group.totals.max()),
            Value::text(group.source.text()),
            Value::text(key.hlo_op.as_deref()),
            Value::id(key.program_id),
        ]
    });
    send(cells, sink)
}
