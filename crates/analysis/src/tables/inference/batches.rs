//! Each batch of requests, with its padding.

use super::MODEL;
use super::serving::{Batch, Serving};
use crate::table::send;
use crate::tables::RANK;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "inference-batches",
    about: "Each batch that a server made of its requests, in time order on each rank",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "no batch was recorded; the batch schedulers of TensorFlow and Orbax mark theirs",
    rows: |query, _, sink| send(Serving::of_query(query)?.batches.iter().map(cells), sink),
};

const COLUMNS: [Column; 11] = [
    RANK,
    MODEL,
    Column::new("batch", Unit::Number, "Its position among the rank's batches, from 0"),
    Column::detail("start_us", Unit::Time, "Its start, after the start of the run"),
    Column::new("duration_us", Unit::Time, "How long the scheduler took to process it"),
    Column::new("device_us", Unit::Time, "Time in which the device computes for it; without a device, the host's ops"),
    Column::new("requests", Unit::Count, "The recorded requests that are part of it"),
    Column::new("size", Unit::Count, "Its examples, padding included"),
    Column::new("padding", Unit::Count, "The examples that were added to reach an allowed size"),
    Column::new("efficiency_fraction", Unit::Fraction, "The share of its size that is no padding"),
    Column::detail("delay_us", Unit::Time, "From the start of its first request to its own"),
];

fn cells(batch: &Batch) -> [Value<'_>; COLUMNS.len()] {
    let size = batch.size.unwrap_or(0);
    [
        Value::Integer(batch.rank.into()),
        Value::text(batch.model.as_deref()),
        Value::Integer(batch.number as i128),
        Value::Time(batch.start),
        Value::Time(batch.duration.into()),
        Value::time(batch.device),
        Value::Integer(batch.requests.into()),
        Value::integer(batch.size),
        Value::integer(batch.padding),
        Value::fraction(batch.padding.and_then(|padding| size.checked_sub(padding)), size),
        Value::time(batch.delay),
    ]
}
