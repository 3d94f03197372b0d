//! Spans whose end the profiler missed, and which it closed when it stopped.
//!
//! The outermost frames last to the end of their thread as well. But they are there from its start, they do not
//! outlive a caller, and they do not dwarf their own other calls.

use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;
use steplens_model::{Catalog, Interval, Kind, LabelId, Mark, PS_PER_MS, PS_PER_US, Ps, Spans, Track};

use crate::rapids::NVTX;

/// Times rounded to microseconds can be off by this much.
const ROUNDING: Ps = 2 * PS_PER_US;

/// The longest closed call of a label, and the start of the last.
type Calls = (Ps, Ps);

pub fn mark(track: &mut Track, catalog: &Catalog) {
    let Some(extent) = track.extent else { return };
    let spans = &mut track.spans;
    let last_start = spans.start.last().copied().unwrap_or(extent.start);
    // Python frames and the framework's own spans come from two tracers and overlap each other freely.
    let mut caller_end = [None; 2];
    let (mut left_open, mut latecomers, mut markers) = (Vec::new(), Vec::new(), Vec::new());
    let parts: Vec<_> = spans.parts().map(|part| lasting(spans, part, catalog, extent.end - ROUNDING)).collect();
    for (ended, index) in parts.into_iter().flatten() {
        caller_end = [0, 1].map(|layer: usize| ended[layer].max(caller_end[layer]));
        let Some(index) = index else { continue };
        let (label, time) = (spans.label[index], spans.interval(index));
        let kind = catalog[label].kind;
        let layer = usize::from(kind == Kind::Frame);
        if catalog.optional(catalog[label].category) == Some(NVTX) {
            // Nothing closes these but the program.
        } else if kind == Kind::Step {
            markers.push(index);
        } else if caller_end[layer].is_some_and(|end| outlives(time, kind, end, last_start)) {
            left_open.push(index);
        } else if caller_end != [None; 2] && time.duration() > extent.duration() / 20 {
            latecomers.push(index);
        }
    }
    if !latecomers.is_empty() {
        let calls = closed_calls(spans, &latecomers, extent.end - ROUNDING);
        let dwarfs_later_calls = |&index: &usize| {
            calls
                .get(&spans.label[index])
                .is_some_and(|&(longest, last)| last > spans.start[index] && spans.duration[index] / 4 > longest)
        };
        left_open.extend(latecomers.into_iter().filter(dwarfs_later_calls));
    }
    left_open.into_iter().for_each(|index| spans.mark[index] = Mark::LeftOpen);
    markers.into_iter().take(64).for_each(|index| end_at_next_marker(spans, index, catalog));
}

/// Each span of `part` that lasts `until` then, and last none, with the latest ends by layer of the others before it.
fn lasting(spans: &Spans, part: Range<usize>, catalog: &Catalog, until: Ps) -> Vec<([Option<Ps>; 2], Option<usize>)> {
    let (mut found, mut ended) = (Vec::new(), [Ps::MIN; 2]);
    let known = |ended: [Ps; 2]| ended.map(|end| (end > Ps::MIN).then_some(end));
    for index in part.filter(|&index| spans.mark[index] == Mark::Sound) {
        let end = spans.interval(index).end;
        if end >= until {
            found.push((known(ended), Some(index)));
        } else if catalog[spans.label[index]].kind == Kind::Frame {
            ended[1] = ended[1].max(end);
        } else {
            ended[0] = ended[0].max(end);
        }
    }
    found.push((known(ended), None));
    found
}

/// Spans of one thread may overlap a little. This one goes far past its caller, over later spans or for very long.
fn outlives(time: Interval, kind: Kind, caller_end: Ps, last_start: Ps) -> bool {
    let (inside, beyond) = (caller_end - time.start, time.end - caller_end);
    let is_inside = inside > if inside % PS_PER_US == 0 { ROUNDING } else { 0 };
    let is_very_long = kind != Kind::Annotation && beyond >= PS_PER_MS && beyond / 100 > inside;
    is_inside && beyond / 2 > inside && (caller_end <= last_start || is_very_long)
}

fn closed_calls(spans: &Spans, of: &[usize], closed_before: Ps) -> HashMap<LabelId, Calls> {
    let mut calls: HashMap<LabelId, Calls> = of.iter().map(|&index| (spans.label[index], (0, Ps::MIN))).collect();
    for (_, label, time) in spans.sound().filter(|(_, _, time)| time.end < closed_before) {
        calls
            .entry(label)
            .and_modify(|(longest, last)| (*longest, *last) = (time.duration().max(*longest), time.start));
    }
    calls
}

/// A marker that holds the next step's is still a step, and is known to end by then.
fn end_at_next_marker(spans: &mut Spans, index: usize, catalog: &Catalog) {
    let stem = |span: usize| catalog.name(spans.label[span]).trim_end_matches(|c: char| c.is_ascii_digit());
    let next = (index + 1..spans.len())
        .find(|&other| catalog[spans.label[other]].kind == Kind::Step && stem(other) == stem(index));
    if let Some(next) = next.filter(|&next| {
        spans.start[next] > spans.start[index] && spans.start[next] < spans.interval(index).end - ROUNDING
    }) {
        (spans.duration[index], spans.mark[index]) = (spans.start[next] - spans.start[index], Mark::LeftOpen);
    }
}
