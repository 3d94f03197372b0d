//! The use of each allocator, as counters.

use foldhash::HashSet;
use steplens_model::memory::{Allocator, Level};
use steplens_model::{Counter, Kind, Trace};

/// Each event is read again from the file. Past this many in a run, the first view would have to wait for that.
const MOST_EVENTS: usize = 50_000;

pub fn is_quick<'a>(traces: impl Iterator<Item = &'a Trace>) -> bool {
    let tracks = traces.flat_map(|trace| trace.tracks.iter().map(move |track| (trace, track)));
    let mut events = tracks.filter(|(_, track)| track.kinds.contains(Kind::Memory)).flat_map(|(trace, track)| {
        track.spans.label.iter().filter(|&&label| trace.catalog[label].kind == Kind::Memory)
    });
    events.nth(MOST_EVENTS).is_none()
}

/// The use of each allocator over time, unless the trace has that among its own counters. There are none if they cannot
/// be read; the memory tables tell why.
pub fn counters(trace: &Trace) -> Vec<Counter> {
    // A graph's trace comes with counters of its own.
    let source = trace.allocators.as_ref().filter(|_| trace.graph.is_none());
    let allocators = source.and_then(|source| source.allocators(trace).ok()).unwrap_or_default();
    let series = |allocator: &Allocator, what: &str, bytes: fn(&Level) -> Option<u64>| {
        let mut samples: Vec<_> =
            allocator.events.iter().filter_map(|event| Some((event.time?, bytes(&event.level)? as f64))).collect();
        samples.sort_by_key(|&(time, _)| time);
        Counter { name: format!("{} bytes {what}", allocator.name), process: 0, samples }
    };
    let both = |allocator| {
        [series(allocator, "in use", |level| Some(level.used)), series(allocator, "reserved", |level| level.reserved)]
    };
    let own: HashSet<&str> = trace.counters.iter().map(|counter| counter.name.as_str()).collect();
    let is_news = |it: &Counter| !own.contains(it.name.as_str()) && it.samples.iter().any(|&(_, bytes)| bytes > 0.0);
    allocators.iter().flat_map(both).filter(is_news).collect()
}
