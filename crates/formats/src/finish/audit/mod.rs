//! Marks spans whose times are valid numbers but cannot be true, so that analyses leave them out.

mod early_stop;
mod left_open;
mod lost_starts;
mod runaways;

use std::collections::BTreeMap;

use rayon::prelude::*;
use steplens_model::words::{counted, readable_time};
use steplens_model::{Diagnostics, Layout, Mark, Ps, SpanRef, Trace};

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
            let marks = track.spans.mark.iter().zip(0..).filter(|&(&mark, _)| mark > Mark::Aggregate);
            marks.map(|(&mark, span)| (mark, SpanRef { track: position as u32, span })).collect()
        } else {
            Vec::new()
        }
    });
    report(&marked.collect::<Vec<_>>(), trace, diagnostics);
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
