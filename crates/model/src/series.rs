//! Records that are no spans: counters and flows.

use crate::{Ps, StrId};

/// A value over time.
#[derive(Clone, Debug, PartialEq)]
pub struct Counter {
    /// What is counted.
    pub name: String,
    /// Its position in [`Trace::processes`](crate::Trace::processes).
    pub process: usize,
    /// The times at which it took each value, in order.
    pub samples: Vec<(Ps, f64)>,
}

/// The part that a point plays in its flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlowPhase {
    /// The flow leaves the span around this point.
    Start,
    /// It passes through the span around this point.
    Step,
    /// It ends in the span around this point.
    End,
    /// It ends in the next span that starts on the track.
    EndAtNext,
}

/// A point on an arrow between spans. Unlike a [`Link`](crate::Link), it is tied to a time rather than to a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlowPoint {
    /// With `id`, what the points of one flow have in common.
    pub category: StrId,
    /// See `category`.
    pub id: u64,
    /// Its part in the flow.
    pub phase: FlowPhase,
    /// Its position in [`Trace::tracks`](crate::Trace::tracks).
    pub track: u32,
    /// When.
    pub time: Ps,
}
