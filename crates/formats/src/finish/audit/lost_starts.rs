//! Spans whose start was lost, and written as 0.

use rayon::prelude::*;
use steplens_model::{Interval, Kind, Mark, PS_PER_MS, PS_PER_S, Ps, TIME_LIMIT, Trace, Track};

use crate::finish::Launch;

/// The clocks of a host and its device commonly disagree by this much.
const SKEW: Ps = PS_PER_MS;

/// No ordinary skew or pause explains this much.
const FAR: Ps = 100 * PS_PER_MS;

/// A span that reaches from time 0 to the others may be a real one, unless it is this long.
const TOO_LONG: Ps = 3600 * PS_PER_S;

/// `clock_zero` is the file's time 0 in the trace's time.
pub fn mark(trace: &mut Trace, clock_zero: Ps, launches: &[Launch]) {
    let body = body(trace, clock_zero);
    let lead = |launch: &Launch| trace.interval(launch.call).start - trace.interval(launch.work).start;
    let at_zero = |launch: &Launch| trace.interval(launch.work).start <= clock_zero;
    let mut early: Vec<_> =
        launches.par_iter().filter(|launch| lead(launch) > SKEW && (lead(launch) > FAR || at_zero(launch))).collect();
    // If most work precedes its launch, the two clocks are merely far apart.
    if early.len() > launches.len() / 2 {
        early.retain(|launch| at_zero(launch));
    }
    for launch in early {
        lose_start(&mut trace.tracks[launch.work.track as usize], launch.work.span as usize, body);
    }
    let modules = trace.tracks.iter().filter(|track| track.kinds.contains(Kind::Module));
    let first_modules: Vec<_> = modules.filter_map(|track| Some((track.device, track.extent?.start))).collect();
    for track in &mut trace.tracks {
        let first_module = first_modules.iter().find(|(device, _)| *device == track.device).map(|&(_, start)| start);
        let off_scale = track.spans.start.partition_point(|&start| start < TIME_LIMIT)..track.spans.len();
        let lost: Vec<_> =
            at_clock_zero(track, clock_zero, body).chain(0..piled_up(track, first_module)).chain(off_scale).collect();
        lost.into_iter().for_each(|index| lose_start(track, index, body));
    }
}

/// First to last start of the spans that begin after the file's time 0, with the end of the last.
pub fn body(trace: &Trace, clock_zero: Ps) -> Option<Interval> {
    let of_track = |track: &Track| {
        let starts = &track.spans.start;
        let first = starts.partition_point(|&start| start <= clock_zero);
        let last = starts.partition_point(|&start| start < TIME_LIMIT).checked_sub(1).filter(|&last| last >= first)?;
        Some(Interval { start: starts[first], end: track.spans.interval(last).end })
    };
    trace.tracks.iter().filter_map(of_track).reduce(Interval::hull)
}

/// Time 0 is a real start in a trace that counts from its own beginning. It is a lost one if all else is far away.
fn at_clock_zero(track: &Track, clock_zero: Ps, body: Option<Interval>) -> impl Iterator<Item = usize> {
    let (gap, length) = body.map_or((0, 0), |body| (body.start - clock_zero, body.duration()));
    // A host does sit idle for long after some first event; a device's first work has a launch just before it.
    let is_far = gap >= FAR && gap / if track.is_device_work() { 1 } else { 10 } > length;
    let candidates = 0..track.spans.start.partition_point(|&start| start <= clock_zero);
    candidates.filter(move |&index| {
        let stands_alone = track.spans.interval(index).end < clock_zero + gap / 2;
        let is_blank_work = track.is_device_work() && track.spans.duration[index] == 0 && gap >= FAR;
        (body.is_some() && clock_zero == -TIME_LIMIT) || is_blank_work || (is_far && (stands_alone || gap >= TOO_LONG))
    })
}

/// How many of a device's first spans lie in one place, far before the rest. XSpace counts from each line's own
/// start, so that is where its zeroed events land. One such span alone is suspect only before any program has run.
fn piled_up(track: &Track, first_module: Option<Ps>) -> usize {
    let starts = &track.spans.start;
    let pile = starts.partition_point(|&start| start == starts[0]);
    let is_far = |next: Ps| next - track.spans.interval(0).end >= FAR;
    let is_unexplained = if track.kinds.contains(Kind::HloOp) { first_module.is_some_and(is_far) } else { pile > 1 };
    if track.is_device_work() && starts.get(pile).copied().is_some_and(is_far) && is_unexplained { pile } else { 0 }
}

fn lose_start(track: &mut Track, index: usize, body: Option<Interval>) {
    let (duration, mark) = (track.spans.duration[index], &mut track.spans.mark[index]);
    let is_plausible = duration > 0 && body.is_some_and(|body| duration <= body.duration());
    *mark = match *mark {
        Mark::Sound if is_plausible => Mark::NoStart,
        Mark::Sound | Mark::LeftOpen => Mark::NoTimes,
        other => other,
    };
}
