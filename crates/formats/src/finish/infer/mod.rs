//! Finds the steps of a trace without markers, from what repeats.
//!
//! First comes an event that happens once in each step, the anchor. Then each step is taken to begin, before its
//! anchor, with the same event as the first.

mod anchors;
mod boundaries;
mod periods;

use steplens_model::{Interval, Kind, Label, LabelId, Layout, Mark, Ps, StepId, Trace, Track, partition_near};

use super::phases::{self, Phase};
use super::steps::{Seed, assign};

/// An event on the track that drives the job.
#[derive(Clone, Copy, Debug)]
struct Call {
    label: LabelId,
    time: Interval,
}

/// The track that drives the job, and the times of its anchors in order.
struct Anchors {
    track: usize,
    times: Vec<Ps>,
}

/// The seeds of a trace's steps in time order; none if nothing repeats. Where the host was not recorded, the device's
/// spans are tied to them here.
pub fn seeds(trace: &mut Trace) -> Vec<Seed> {
    let phases = phases::of_labels(trace);
    let served = served(trace, &phases);
    if !served.is_empty() {
        return served;
    }
    let name = |position: usize| format!("step {position}");
    if let Some(count) = by_programs_on_devices(trace) {
        return (0..count).map(|position| Seed { name: name(position), host: None, inferred: true }).collect();
    }
    let numbered = numbered(trace, &phases);
    if numbered.len() >= 2 {
        return numbered;
    }
    let Some(anchors) = anchors::find(trace, &phases) else { return Vec::new() };
    let (times, is_on_device) = (boundaries::steps(trace, &anchors), trace.tracks[anchors.track].device.is_some());
    for track in trace.tracks.iter_mut().filter(|track| is_on_device && track.device.is_some()) {
        tie_by_time(track, &times);
    }
    let seed = |(position, time)| Seed { name: name(position), host: (!is_on_device).then_some(time), inferred: true };
    times.into_iter().enumerate().map(seed).collect()
}

/// A TPU lists the programs that it runs, which is surer than a host that enqueues them long after their calls. The
/// n-th run of the heaviest program on every core is step n. Gives the number of steps.
fn by_programs_on_devices(trace: &mut Trace) -> Option<usize> {
    let mut count = None;
    for track in 0..trace.tracks.len() {
        if let Some(anchors) = anchors::heaviest_program(trace, track) {
            let times = boundaries::steps(trace, &anchors);
            tie_by_time(&mut trace.tracks[track], &times);
            count = count.max(Some(times.len()));
        }
    }
    count
}

/// Ties each span of a track to the step under way when it begins.
pub fn tie_by_time(track: &mut Track, steps: &[Interval]) {
    let mut step = 0;
    for span in 0..track.spans.len() {
        let start = track.spans.start[span];
        step += steps[step..].iter().take_while(|time| time.end <= start).count();
        if steps.get(step).is_some_and(|time| time.contains(start)) {
            assign(track, span, StepId::new(step));
        }
    }
}

/// Servers of language models annotate each step of their engine, which is as good as a marker.
fn served(trace: &Trace, phases: &[Option<Phase>]) -> Vec<Seed> {
    annotated(trace, &Vec::from_iter(phases.iter().map(|phase| matches!(phase, Some(Phase::Serving(_))))), false)
}

/// Ranges such as `iteration 7`. A framework's own phases are surer, since these may count the parts of a step.
fn numbered(trace: &Trace, phases: &[Option<Phase>]) -> Vec<Seed> {
    let is_step = |label: &Label| {
        let name = &trace.catalog[label.name];
        let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
        let word = stem.rsplit(|it: char| !it.is_ascii_alphabetic()).find(|word| !word.is_empty());
        let is_it = |word: &str| ["step", "iter", "iteration", "batch"].iter().any(|it| word.eq_ignore_ascii_case(it));
        stem.len() < name.len() && word.is_some_and(is_it)
    };
    if phases.iter().any(|phase| matches!(phase, Some(Phase::Backward | Phase::Program | Phase::Optimizer))) {
        return Vec::new();
    }
    let chosen: Vec<bool> =
        trace.catalog.labels().iter().map(|it| it.kind == Kind::Annotation && is_step(it)).collect();
    annotated(trace, &chosen, true)
}

/// The outermost annotations that are steps, on the thread that has most.
fn annotated(trace: &Trace, is_step: &[bool], inferred: bool) -> Vec<Seed> {
    if !is_step.contains(&true) {
        return Vec::new();
    }
    let threads = trace.tracks.iter().filter(|track| track.is_thread() && track.kinds.contains(Kind::Annotation));
    let steps = threads.map(|thread| outermost_among(thread, is_step)).max_by_key(Vec::len);
    let seed = |call: Call| Seed { name: trace.catalog.name(call.label).to_owned(), host: Some(call.time), inferred };
    steps.into_iter().flatten().map(seed).collect()
}

/// The spans that `is_chosen` and that lie in no other such span.
fn outermost(track: &Track, is_chosen: impl Fn(LabelId, Interval) -> bool) -> Vec<Call> {
    let (spans, mut index, mut calls) = (&track.spans, 0, Vec::new());
    // Columns of one known length need no checks, so those that `is_chosen` does not look at are not read.
    let len = spans.len();
    let (starts, durations, labels) = (&spans.start[..len], &spans.duration[..len], &spans.label[..len]);
    while index < len {
        let call = Call {
            label: labels[index],
            time: Interval { start: starts[index], end: starts[index] + durations[index] },
        };
        index += 1;
        if is_chosen(call.label, call.time) && spans.mark[index - 1] == Mark::Sound {
            calls.push(call);
            if track.layout == Layout::Nested {
                index += partition_near(&starts[index..], 0, |&start| start < call.time.end);
            }
        }
    }
    calls
}

/// The same by label alone, which is faster where those labels are rare.
fn outermost_among(track: &Track, is_chosen: &[bool]) -> Vec<Call> {
    let mut covered_until = Ps::MIN;
    let outer = |(_, label, time): (usize, LabelId, Interval)| {
        (time.start >= covered_until || track.layout != Layout::Nested).then(|| {
            covered_until = time.end;
            Call { label, time }
        })
    };
    track.spans.sound_among(is_chosen).filter_map(outer).collect()
}
