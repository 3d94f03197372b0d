//! Power, energy and hardware counters.

use steplens_model::Ps;

use crate::Table;
use crate::intervals::IntervalSet;

pub static TABLES: &[&Table] = &[];

pub(super) fn is_within(times: &IntervalSet, time: Ps) -> bool {
    let intervals = times.intervals();
    intervals.get(intervals.partition_point(|interval| interval.end <= time)).is_some_and(|next| next.contains(time))
}
