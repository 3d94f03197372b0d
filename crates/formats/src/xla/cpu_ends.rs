//! Gives XLA's ops on a CPU their true ends.
//!
//! An op that hands its work to a pool of threads returns at once. Whichever thread finishes it records `end: NAME`.

use foldhash::HashMap;
use steplens_model::{Interval, Kind, Ps, SpanRef, TIME_LIMIT, Trace};

const END: &str = "end: ";

/// A time, whether it is an end, and else the op that starts. At one time, an op sorts before an end.
type Moment = (Ps, bool, Option<SpanRef>);

/// Extends each op to the first end of its name that follows it.
pub fn extend_ops(trace: &mut Trace) {
    let catalog = &*trace.catalog;
    if !trace.tracks.iter().any(|track| track.device.is_none() && track.kinds.contains(Kind::HloOp)) {
        return;
    }
    let mut by_name: HashMap<&str, Vec<Moment>> = HashMap::default();
    for (thread, track) in trace.tracks.iter().zip(0..).filter(|(track, _)| track.device.is_none()) {
        for (span, label, time) in thread.spans.sound() {
            let (name, op) = (catalog.name(label), SpanRef { track, span: span as u32 });
            match name.strip_prefix(END) {
                Some(name) => by_name.entry(name).or_default().push((time.start, true, None)),
                None if catalog[label].kind == Kind::HloOp => {
                    by_name.entry(name).or_default().push((time.start, false, Some(op)))
                }
                None => {}
            }
        }
    }
    let mut ends = Vec::new();
    for mut events in by_name.into_values() {
        events.sort_unstable();
        let mut open = Vec::new();
        for (time, _, op) in events {
            match op {
                Some(op) => open.push(op),
                None => ends.extend(open.pop().map(|op| (op, time))),
            }
        }
    }
    for (op, end) in ends {
        let (track, span) = (&mut trace.tracks[op.track as usize], op.span as usize);
        let start = track.spans.start[span];
        track.spans.duration[span] = track.spans.duration[span].max((end - start).min(TIME_LIMIT));
        Interval { start, end: start + track.spans.duration[span] }.add_to(&mut track.extent);
    }
}
