//! Marks spans whose times are valid numbers but cannot be true, so that analyses leave them out.

use std::collections::BTreeMap;

use foldhash::HashMap;
use rayon::prelude::*;
use steplens_model::words::{counted, readable_time};
use steplens_model::{
    Catalog, Diagnostics, Interval, Kind, KindSet, Layout, Mark, PS_PER_MS, PS_PER_S, PS_PER_US, Ps, SpanRef,
    TIME_LIMIT, Trace, Track,
};

use super::{Launch, survey};

/// Kernels do overlap on a stream, by dependent launch or as branches of a graph, but not for this long.
const RUNAWAY: Ps = 500 * PS_PER_MS;

/// Times rounded to microseconds can make neighbours overlap by this much.
const ROUNDING: Ps = 2 * PS_PER_US;

/// The clocks of a host and its device can disagree by this much.
const SKEW: Ps = PS_PER_MS;

pub fn mark_false_times(trace: &mut Trace, clock_zero: Ps, launches: &[Launch], diagnostics: &mut Diagnostics) {
    let body = body(trace, clock_zero);
    for launch in launches {
        let (call, work) = (trace.interval(launch.call), trace.interval(launch.work));
        if work.start <= clock_zero && call.start - work.start > SKEW {
            lose_start(&mut trace.tracks[launch.work.track as usize], launch.work.span as usize, body);
        }
    }
    let catalog = &*trace.catalog;
    let marked = trace.tracks.par_iter_mut().enumerate().flat_map_iter(|(position, track)| {
        mark_lost_starts(track, clock_zero, body);
        match track.layout {
            Layout::Stream => mark_runaways(track, catalog),
            Layout::Nested if track.device.is_none() => mark_left_open(track, catalog),
            _ => {}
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

/// First to last start of the spans that begin after the file's time 0, with the end of the last.
fn body(trace: &Trace, clock_zero: Ps) -> Option<Interval> {
    let of_track = |track: &Track| {
        let starts = &track.spans.start;
        let first = starts.partition_point(|&start| start <= clock_zero);
        let last = starts.partition_point(|&start| start < TIME_LIMIT).checked_sub(1).filter(|&last| last >= first)?;
        Some(Interval { start: starts[first], end: track.spans.interval(last).end })
    };
    trace.tracks.iter().filter_map(of_track).reduce(Interval::hull)
}

/// Time 0 is a real start in a trace that counts from its own beginning. It is a lost one if all else is far away.
fn mark_lost_starts(track: &mut Track, clock_zero: Ps, body: Option<Interval>) {
    let starts = &track.spans.start;
    let at_zero = starts.partition_point(|&start| start <= clock_zero);
    let off_scale = starts.partition_point(|&start| start < TIME_LIMIT)..starts.len();
    if let Some(body) =
        body.filter(|body| (body.start - clock_zero) / 10 > body.duration() || clock_zero == -TIME_LIMIT)
    {
        let gap = body.start - clock_zero;
        for index in 0..at_zero {
            let stands_alone = track.spans.interval(index).end < clock_zero + gap / 2;
            if gap >= 60 * PS_PER_S || (stands_alone && gap >= 100 * PS_PER_MS) {
                lose_start(track, index, Some(body));
            }
        }
    }
    off_scale.for_each(|index| lose_start(track, index, body));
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

fn mark_runaways(track: &mut Track, catalog: &Catalog) {
    let spans = &mut track.spans;
    for index in 0..spans.len() {
        if spans.duration[index] < RUNAWAY || spans.mark[index] != Mark::Sound {
            continue;
        }
        let (end, launch) = (spans.interval(index).end, spans.launch_id(index));
        let is_work = |other: usize| KindSet::DEVICE_WORK.contains(catalog[spans.label[other]].kind);
        let is_same_graph = |other: usize| launch.is_some() && spans.launch_id(other) == launch;
        let mut successors =
            (index + 1..spans.len()).take(64).take_while(|&other| spans.start[other] < end - RUNAWAY / 2);
        if is_work(index) && successors.any(|other| is_work(other) && !is_same_graph(other)) {
            spans.mark[index] = Mark::Runaway;
        }
    }
}

/// A profiler that misses an end closes the span when it stops. The outermost frames are open to the end as well,
/// but they never outlive a caller, and they are there from the start.
fn mark_left_open(track: &mut Track, catalog: &Catalog) {
    let Some(extent) = track.extent else { return };
    let spans = &mut track.spans;
    let last_start = spans.start.last().copied().unwrap_or(extent.start);
    // Python frames and the framework's own spans come from two tracers and overlap each other freely.
    let mut caller_end = [None; 2];
    let (mut left_open, mut latecomers) = (Vec::new(), HashMap::<_, Vec<usize>>::default());
    for (index, label, interval) in spans.sound() {
        let kind = catalog[label].kind;
        let layer = usize::from(kind == Kind::Frame);
        if interval.end < extent.end - ROUNDING {
            caller_end[layer] = caller_end[layer].max(Some(interval.end));
            // A span that began mid-way and holds later calls of itself has missed its return. A lone inner call
            // that takes most of its time is the ordinary kind.
            if let Some(outer) = latecomers.get(&label)
                && interval.duration() < (extent.end - spans.start[outer[0]]) / 2
            {
                left_open.extend(latecomers.remove(&label).into_iter().flatten());
            }
        } else if kind != Kind::Step && caller_end != [None; 2] {
            if caller_end[layer].is_some_and(|end| end > interval.start + ROUNDING && end <= last_start) {
                left_open.push(index);
            } else if kind == Kind::Frame && interval.duration() > extent.duration() / 10 {
                latecomers.entry(label).or_default().push(index);
            }
        }
    }
    left_open.into_iter().for_each(|index| spans.mark[index] = Mark::LeftOpen);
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
            _ => format!("{spans} at time 0 or off the clock (`{name}`); counted, but left out of spans and idle time"),
        });
    }
}
