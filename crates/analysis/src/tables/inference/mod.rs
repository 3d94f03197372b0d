//! Requests to a server, and their batches.

mod batches;
mod claims;
mod models;
mod phases;
mod requests;
mod roles;
mod serving;

use crate::{Column, Table, Unit};

pub static TABLES: &[&Table] = &[&models::TABLE, &requests::TABLE, &batches::TABLE];

const MODEL: Column = Column::new("model", Unit::Text, "The model's id, if one was recorded");

const NO_REQUESTS: &str = "no request was recorded; TensorFlow Serving, sessions and Orbax mark theirs, and any \
    other server can with a trace annotation that has `_r=-1`";

/// In parts of 10,000.
const PERCENTILES: [usize; 6] = [5000, 7500, 9000, 9900, 9990, 9999];

/// The position among `count` values in order of the first that `percentile` of them do not exceed.
fn at_percentile(percentile: usize, count: usize) -> usize {
    (percentile * count).div_ceil(10_000).saturating_sub(1)
}
