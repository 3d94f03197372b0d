//! Devices whose data stops while the job goes on, as when the profiler's buffers fill up.
//!
//! A device that merely has nothing left to do looks the same, so the evidence must come from the host: launches,
//! made after the last that the device answered, of which nothing was recorded.

use foldhash::HashSet;
use steplens_model::words::{counted, readable_time};
use steplens_model::{Catalog, Cutoff, Diagnostics, Kind, Ps, SpanRef, Trace, Track};

use crate::finish::Launch;

/// Fewer unanswered launches than this, or a shorter silence, is the ordinary ragged end of a recording.
const MIN_LAUNCHES: usize = 2;
const MIN_SILENCE_PERCENT: Ps = 5;

pub fn mark_devices(trace: &mut Trace, launches: &[Launch], diagnostics: &mut Diagnostics) {
    let Some(extent) = trace.extent else { return };
    if !trace.tracks.iter().any(Track::is_device_work) {
        let calls: usize = trace.tracks.iter().map(|track| launch_calls(track, &trace.catalog).count()).sum();
        // A profiler of hardware counters records a range for each launch in place of its kernel.
        let ranges: usize =
            trace.tracks.iter().filter(|track| track.device.is_some()).map(|track| track.spans.len()).sum();
        if calls >= MIN_LAUNCHES && ranges < calls / 2 {
            let calls = counted(calls as u64, "launch call");
            diagnostics.warnings.push(format!("the host made {calls}, but no work on any device was recorded"));
        }
    }
    for device in 0..trace.devices.len() {
        let tracks = trace.tracks.iter().filter(|track| track.device == Some(device) && track.is_device_work());
        let Some(end) = tracks.filter_map(|track| track.extent).map(|extent| extent.end).max() else { continue };
        if extent.end - end < extent.duration() / 100 * MIN_SILENCE_PERCENT {
            continue;
        }
        let unanswered = unanswered_launches(trace, launches, device);
        if let Some(&first) = unanswered.iter().min().filter(|_| unanswered.len() >= MIN_LAUNCHES) {
            trace.devices[device].cutoff = Some(Cutoff { last_work: end, first_lost_launch: first });
            diagnostics.warnings.push(format!(
                "the data of {} stops {} before the trace ends, with {} still to come; that time is unknown, not idle",
                trace.devices[device].name,
                readable_time(extent.end - end),
                counted(unanswered.len() as u64, "launch call"),
            ));
        }
    }
}

/// A thread's launches, without those that only record into a graph.
fn launch_calls<'a>(track: &'a Track, catalog: &'a Catalog) -> impl Iterator<Item = usize> + 'a {
    let mut is_capturing = false;
    let calls = track.spans.sound().take_while(|_| track.kinds.contains(Kind::Launch));
    calls.filter_map(move |(index, label, _)| {
        if catalog[label].kind == Kind::Runtime {
            let name = catalog.name(label);
            is_capturing = name.contains("BeginCapture") || (is_capturing && !name.contains("EndCapture"));
        }
        (catalog[label].kind == Kind::Launch && !is_capturing).then_some(index)
    })
}

/// The starts of the launches with no recorded work that followed the last to `device`, on the threads that fed it.
fn unanswered_launches(trace: &Trace, launches: &[Launch], device: usize) -> Vec<Ps> {
    let feeds_device = |launch: &Launch| trace.track_of(launch.work).device == Some(device);
    let call_start = |launch: &Launch| trace.interval(launch.call).start;
    let Some(last_fed) = launches.iter().filter(|launch| feeds_device(launch)).map(call_start).max() else {
        return Vec::new();
    };
    let mut last_answered: Vec<Option<(u32, bool)>> = vec![None; trace.tracks.len()];
    let mut feeds = vec![false; trace.tracks.len()];
    for launch in launches {
        let track = launch.call.track as usize;
        feeds[track] |= feeds_device(launch);
        last_answered[track] = last_answered[track].max(Some((launch.call.span, feeds_device(launch))));
    }
    let answered: HashSet<SpanRef> =
        launches.iter().filter(|launch| call_start(launch) > last_fed).map(|launch| launch.call).collect();

    let mut starts = Vec::new();
    for (position, track) in trace.tracks.iter().enumerate().filter(|&(position, _)| feeds[position]) {
        // If the thread went on to feed another device, the launches after its last answered one were for that.
        let until = match last_answered[position] {
            Some((span, false)) => span as usize,
            _ => usize::MAX,
        };
        let later =
            launch_calls(track, &trace.catalog).filter(|&span| span < until && track.spans.start[span] > last_fed);
        let lost = later.filter(|&span| !answered.contains(&SpanRef { track: position as u32, span: span as u32 }));
        starts.extend(lost.filter(|&span| track.spans.launch_id(span).is_some()).map(|span| track.spans.start[span]));
    }
    starts
}
