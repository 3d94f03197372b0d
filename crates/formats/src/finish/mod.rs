//! What every reader does once it has its spans: order them, join launches, mark false times and lay out steps.

mod audit;
pub mod infer;
mod kinds;
mod launches;
mod phases;
pub mod steps;

use std::ops::Range;

use rayon::prelude::*;
use steplens_model::{Catalog, Diagnostics, Interval, Kind, KindSet, Mark, Ps, Trace, Track};

pub use audit::is_timed_without_host;
pub use launches::{Launch, join_launches};

/// Establishes the model's invariants for everything but steps. `clock_zero` is the file's time 0 in the trace's time.
pub fn settle(trace: &mut Trace, clock_zero: Ps, diagnostics: &mut Diagnostics) -> Vec<Launch> {
    let catalog = &*trace.catalog;
    trace.tracks.par_iter_mut().for_each(|track| {
        track.spans.sort();
        survey(track, catalog);
    });
    let launches = join_launches(trace);
    audit::mark_false_times(trace, clock_zero, &launches, diagnostics);
    measure(trace);
    audit::mark_devices(trace, &launches, diagnostics);
    launches
}

/// The same for a trace that was settled before it was stored, and whose spans are in order.
pub fn settle_as_marked(trace: &mut Trace, diagnostics: &mut Diagnostics) {
    let catalog = &*trace.catalog;
    trace.tracks.par_iter_mut().for_each(|track| survey(track, catalog));
    audit::report_marks(trace, diagnostics);
    measure(trace);
}

/// The same for one whose marks were stored, but not its order or where its devices stop.
pub fn settle_with_own_marks(trace: &mut Trace, diagnostics: &mut Diagnostics) -> Vec<Launch> {
    trace.tracks.par_iter_mut().for_each(|track| drop(track.spans.sort()));
    settle_as_marked(trace, diagnostics);
    let launches = join_launches(trace);
    audit::mark_devices(trace, &launches, diagnostics);
    launches
}

/// Orders the counters and finds the extent.
fn measure(trace: &mut Trace) {
    let recorded = trace.tracks.iter().filter(|track| track.kinds != KindSet::of(&[Kind::Profiler]));
    trace.extent = recorded.filter_map(|track| track.extent).reduce(Interval::hull);
    for counter in &mut trace.counters {
        counter.samples.sort_by_key(|&(time, _)| time);
    }
    if trace.extent.is_none() {
        let times = trace.counters.iter().flat_map(|counter| &counter.samples);
        trace.extent = times.map(|&(time, _)| Interval { start: time, end: time }).reduce(Interval::hull);
    }
}

/// Brings a track's kinds and extent up to date.
pub fn survey(track: &mut Track, catalog: &Catalog) {
    let spans = &track.spans;
    let of_part = |part: Range<usize>| {
        let kinds = spans.label[part.clone()].iter().fold(KindSet::default(), |all, &it| all.with(catalog[it].kind));
        let times = spans.start[part.clone()].iter().zip(&spans.duration[part.clone()]).zip(&spans.mark[part]);
        (kinds, times.filter(|&(_, &mark)| mark == Mark::Sound).map(|((start, duration), _)| start + duration).max())
    };
    let (kinds, end) = spans.parts().map(of_part).reduce(Default::default, |a, b| (a.0.union(b.0), a.1.max(b.1)));
    let start = spans.mark.iter().position(|&mark| mark == Mark::Sound).map(|first| spans.start[first]);
    track.kinds = kinds;
    track.extent = start.zip(end).map(|(start, end)| Interval { start, end });
}
