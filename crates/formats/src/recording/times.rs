//! The nanoseconds of a recording as the model's time, unless they lie beyond its limit.

use steplens_model::{Interval, PS_PER_NS, Ps, TIME_LIMIT};

pub fn time(ns: u64) -> Option<Ps> {
    Ps::try_from(ns).ok()?.checked_mul(PS_PER_NS).filter(|&time| time <= TIME_LIMIT)
}

pub fn stretch(start_ns: u64, duration_ns: u64) -> Option<Interval> {
    Some(Interval { start: time(start_ns)?, end: time(start_ns.checked_add(duration_ns)?)? })
}
