//! Finds devices whose data stops while the job goes on, as when the profiler's buffers fill up.
//!
//! A device that merely has nothing left to do looks the same, so the evidence must come from the host: launches,
//! made after the device's last work, of which nothing was recorded.

use foldhash::{HashMap, HashSet};
use steplens_model::words::{counted, readable_time};
use steplens_model::{Diagnostics, Kind, LinkSide, Ps, SpanRef, Trace};

use super::Launch;

/// Fewer unanswered launches than this, or a shorter silence, is the ordinary ragged end of a recording.
const MIN_LAUNCHES: u64 = 2;
const MIN_SILENCE_PERCENT: Ps = 5;

pub fn mark_devices(trace: &mut Trace, launches: &[Launch], diagnostics: &mut Diagnostics) {
    let Some(extent) = trace.extent else { return };
    for device in 0..trace.devices.len() {
        let tracks = trace.tracks.iter().filter(|track| track.device == Some(device) && track.is_device_work());
        let Some(end) = tracks.filter_map(|track| track.extent).map(|extent| extent.end).max() else { continue };
        if extent.end - end < extent.duration() / 100 * MIN_SILENCE_PERCENT {
            continue;
        }
        let unanswered = unanswered_launches(trace, launches, device, end);
        if unanswered >= MIN_LAUNCHES {
            trace.devices[device].recorded_until = Some(end);
            diagnostics.warnings.push(format!(
                "the data of {} stops {} before the trace ends, with {} still to come; that time is unknown, not idle",
                trace.devices[device].name,
                readable_time(extent.end - end),
                counted(unanswered, "launch call"),
            ));
        }
    }
}

/// Launches after `end`, with no recorded work, by the threads that had been feeding `device`.
fn unanswered_launches(trace: &Trace, launches: &[Launch], device: usize, end: Ps) -> u64 {
    let feeds_device = |launch: &Launch| trace.track_of(launch.work).device == Some(device);
    let mut last_answered: Vec<Option<(u32, bool)>> = vec![None; trace.tracks.len()];
    let mut feeds = vec![false; trace.tracks.len()];
    let mut answered_later: HashMap<u32, HashSet<u32>> = HashMap::default();
    for launch in launches {
        let SpanRef { track, span } = launch.call;
        feeds[track as usize] |= feeds_device(launch);
        last_answered[track as usize] = last_answered[track as usize].max(Some((span, feeds_device(launch))));
        if trace.interval(launch.call).start > end {
            answered_later.entry(track).or_default().insert(span);
        }
    }
    let mut count = 0;
    for (position, track) in trace.tracks.iter().enumerate().filter(|&(position, _)| feeds[position]) {
        // If the thread went on to feed another device, the launches after its last answered one were for that.
        let until = match last_answered[position] {
            Some((span, false)) => span,
            _ => u32::MAX,
        };
        let answered = answered_later.get(&(position as u32));
        let calls = track.spans.launch_links(LinkSide::Cause).map(|link| link.span).filter(|&span| span < until);
        count += calls
            .filter(|&span| track.spans.start[span as usize] > end)
            .filter(|&span| trace.catalog[track.spans.label[span as usize]].kind == Kind::Launch)
            .filter(|span| answered.is_none_or(|answered| !answered.contains(span)))
            .count() as u64;
    }
    count
}
