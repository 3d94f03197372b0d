//! Sees through the replay of a CUDA or HIP graph, where its capture is in the trace too.
//!
//! A replay's kernels all have the graph's launch as theirs. While the graph was captured, each was launched by its
//! own op without running. So a replay with as many kernels as a capture has launches is matched with it in order.

use foldhash::HashMap;
use steplens_model::{Kind, Label, LinkSide, SpanRef, Track};

use super::Calls;

/// For each replayed kernel whose capture is known, the launch that was captured.
pub fn captured_launches(calls: &Calls<'_>) -> HashMap<SpanRef, SpanRef> {
    let captures = captures(calls);
    if captures.is_empty() {
        return HashMap::default();
    }
    let (trace, mut replays) = (calls.trace, HashMap::<SpanRef, Vec<SpanRef>>::default());
    for (stream, track) in trace.tracks.iter().zip(0..).filter(|(track, _)| Track::is_device_work(track)) {
        for kernel in stream.spans.launch_links(LinkSide::Effect).map(|link| SpanRef { track, span: link.span }) {
            let launch = calls.launch_of(kernel).filter(|&launch| trace.name(launch).contains("GraphLaunch"));
            if let Some(launch) = launch.filter(|_| trace.label(kernel).kind == Kind::Kernel) {
                replays.entry(launch).or_default().push(kernel);
            }
        }
    }
    // Captures of one size are usually one model at several batch sizes. Once one is not, none is chosen.
    let ops = |capture: &[SpanRef]| {
        capture.iter().map(|&call| Some(trace.label(calls.parent(call)?).name)).collect::<Vec<_>>()
    };
    let count_alike = |all: &[Vec<SpanRef>]| {
        let first = ops(&all[0]);
        all.iter().take_while(|capture| ops(capture) == first).count()
    };
    let alike: HashMap<usize, usize> = captures.iter().map(|(&size, all)| (size, count_alike(all))).collect();
    let mut origins = HashMap::default();
    for (launch, mut kernels) in replays {
        let Some(fitting) = captures.get(&kernels.len()) else { continue };
        let before = fitting.partition_point(|capture| trace.interval(capture[0]).start < trace.interval(launch).start);
        if (1..=alike[&kernels.len()]).contains(&before) {
            kernels.sort_by_key(|&kernel| (trace.interval(kernel).start, kernel));
            origins.extend(kernels.into_iter().zip(fitting[before - 1].iter().copied()));
        }
    }
    origins
}

/// The kernel launches of each capture, by their number and then in time order.
fn captures(calls: &Calls<'_>) -> HashMap<usize, Vec<Vec<SpanRef>>> {
    let (trace, catalog) = (calls.trace, &*calls.trace.catalog);
    let is_call = |label: &Label, name: &str| label.kind == Kind::Runtime && catalog[label.name].contains(name);
    let mut captures: HashMap<usize, Vec<Vec<SpanRef>>> = HashMap::default();
    if !catalog.labels().iter().any(|label| is_call(label, "StreamBeginCapture")) {
        return captures;
    }
    // The backward pass is launched from another thread.
    let mut calls_in_order: Vec<SpanRef> = Vec::new();
    for (thread, track) in trace.tracks.iter().zip(0..).filter(|(track, _)| track.is_thread()) {
        let wanted =
            thread.spans.sound().filter(|&(_, label, _)| matches!(catalog[label].kind, Kind::Launch | Kind::Runtime));
        calls_in_order.extend(wanted.map(|(span, ..)| SpanRef { track, span: span as u32 }));
    }
    calls_in_order.sort_by_key(|&call| trace.interval(call).start);
    let mut open: Option<Vec<SpanRef>> = None;
    for call in calls_in_order {
        let is_nested = calls.parent(call).is_some_and(|parent| trace.label(parent).kind == Kind::Launch);
        match trace.label(call) {
            label if is_call(label, "StreamBeginCapture") => open = Some(Vec::new()),
            label if is_call(label, "StreamEndCapture") => {
                let capture = open.take().filter(|launches| !launches.is_empty());
                capture.into_iter().for_each(|launches| captures.entry(launches.len()).or_default().push(launches));
            }
            label if label.kind == Kind::Launch && !is_nested => {
                open.iter_mut().for_each(|launches| launches.push(call))
            }
            _ => {}
        }
    }
    captures
}
