//! Marks spans whose times are valid numbers but cannot be true, so that analyses leave them out.

mod early_stop;
mod left_open;
mod lost_starts;
mod runaways;

use std::collections::BTreeMap;

use rayon::prelude::*;
use steplens_model::words::{counted, readable_time};
use steplens_model::{Diagnostics, Layout, LinkSide, Mark, Ps, SpanRef, Trace, Track};

pub use self::early_stop::mark_devices;
use super::{Launch, survey};

pub fn mark_false_times(trace: &mut Trace, clock_zero: Ps, launches: &[Launch], diagnostics: &mut Diagnostics) {
    lost_starts::mark(trace, clock_zero, launches);
    let catalog = &*trace.catalog;
    let host_end =
        trace.tracks.iter().filter(|track| track.device.is_none()).filter_map(|track| Some(track.extent?.end)).max();
    let marked = trace.tracks.par_iter_mut().enumerate().flat_map_iter(|(position, track)| {
        if track.is_device_work() {
            runaways::mark(track, catalog, host_end);
        } else if track.device.is_none() && track.layout == Layout::Nested {
            left_open::mark(track, catalog);
        }
        if track.spans.mark.iter().fold(false, |any, &mark| any | (mark != Mark::Sound)) {
            survey(track, catalog);
            suspects(position, track).collect()
        } else {
            Vec::new()
        }
    });
    report(&marked.collect::<Vec<_>>(), trace, diagnostics);
}

/// Warns of the spans that are marked already.
pub fn report_marks(trace: &Trace, diagnostics: &mut Diagnostics) {
    let marked = trace.tracks.iter().enumerate().flat_map(|(position, track)| suspects(position, track));
    report(&marked.collect::<Vec<_>>(), trace, diagnostics);
}

fn suspects(position: usize, track: &Track) -> impl Iterator<Item = (Mark, SpanRef)> {
    let marks = track.spans.mark.iter().zip(0..).filter(|&(&mark, _)| mark > Mark::Aggregate);
    marks.map(move |(&mark, span)| (mark, SpanRef { track: position as u32, span }))
}

/// For a trace of devices alone: whether no mark that the host's events might add or lift could change the time that its
/// work adds up to.
pub fn is_timed_without_host(trace: &Trace, clock_zero: Ps) -> bool {
    // A launch can take a kernel's start from it. On a stream that leaves its duration, if that is plausible.
    let longest = lost_starts::body(trace, clock_zero).map_or(0, |body| body.duration().min(runaways::RUNAWAY - 1));
    let is_timed = |track: &Track| {
        let spans = &track.spans;
        let is_launched =
            spans.launch_links(LinkSide::Effect).chain(spans.launch_links(LinkSide::Cause)).next().is_some();
        let keeps_time = || track.layout == Layout::Stream && spans.duration.iter().all(|&it| it <= longest);
        !track.is_device_work() || !is_launched || keeps_time()
    };
    let is_plain = |track: &Track| {
        track.spans.start.first().is_none_or(|&start| start > clock_zero)
            && track.spans.mark.iter().all(|&mark| mark <= Mark::Aggregate)
    };
    trace.tracks.iter().all(|track| is_plain(track) && is_timed(track))
}

fn report(marked: &[(Mark, SpanRef)], trace: &Trace, diagnostics: &mut Diagnostics) {
    // An async span that is still in flight when the recording stops is ordinary.
    let suspects =
        marked.iter().filter(|(mark, span)| *mark != Mark::LeftOpen || trace.track_of(*span).layout != Layout::Async);
    let mut by_mark: BTreeMap<Mark, (u64, SpanRef)> = BTreeMap::new();
    for &(mark, span) in suspects {
        let mark = if mark == Mark::NoTimes { Mark::NoStart } else { mark };
        by_mark.entry(mark).or_insert((0, span)).0 += 1;
    }
    for (mark, (count, example)) in by_mark {
        let (spans, name) = (counted(count, "span"), trace.name(example).chars().take(60).collect::<String>());
        diagnostics.suspect += count;
        diagnostics.warnings.push(match mark {
            Mark::Runaway => format!(
                "{spans} lasting across later work on the same stream (`{name}`, {}); counted, but given no time",
                readable_time(trace.interval(example).duration())
            ),
            Mark::LeftOpen => format!("{spans} left open, with no recorded end (`{name}`); counted, but given no time"),
            _ => format!("{spans} at time 0 or off the clock (`{name}`); counted, but not placed in time"),
        });
    }
}
