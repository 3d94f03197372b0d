//! Turns markers, and the work tied to them, into steps that share out the wall time.

use foldhash::HashMap;
use rayon::prelude::*;
use steplens_model::{Interval, Kind, KindSet, Mark, Ps, SpanRef, Step, StepId, Trace, Track};

use super::{Launch, infer};

/// A step before its work is known. Until [`assemble`], `Track::steps` holds positions in the list of these.
#[derive(Clone, Debug)]
pub struct Seed {
    pub name: String,
    pub host: Option<Interval>,
    pub inferred: bool,
}

impl Seed {
    /// A step that the producer marked.
    pub fn marked(name: String, host: Option<Interval>) -> Self {
        Self { name, host, inferred: false }
    }
}

/// What a seed's work amounts to.
#[derive(Clone, Debug, Default)]
pub struct Work {
    /// First start to last end on each device; on the host, of XLA's ops.
    extents: Vec<(Option<usize>, Interval)>,
    /// Whether it computes on a device, rather than only copying.
    pub computes: bool,
}

/// A step for each marker. Markers of one name that overlap, from several threads, are one.
/// Without markers, the steps of a job are inferred; what repeats in a browser's trace is no step.
pub fn find(trace: &mut Trace, launches: &[Launch], is_job: bool) {
    let mut seeds: Vec<Seed> = Vec::new();
    for marker in markers(trace) {
        let (name, interval) = (trace.name(marker), trace.interval(marker));
        match seeds.last_mut() {
            Some(Seed { name: last, host: Some(host), .. }) if last == name && host.contains(interval.start) => {
                *host = host.hull(interval)
            }
            _ => seeds.push(Seed::marked(name.to_owned(), Some(interval))),
        }
    }
    let shows_job = |track: &Track| track.is_device_work() || track.kinds.contains(Kind::Op);
    if seeds.is_empty() && (is_job || trace.tracks.iter().any(shows_job)) {
        seeds = infer::seeds(trace);
    }
    lay_out(trace, seeds, launches);
}

/// For formats in which nothing marks a step: they are inferred, from the ranges or else the kernels that repeat.
pub fn find_unmarked(trace: &mut Trace, launches: &[Launch]) {
    let seeds = infer::seeds(trace);
    lay_out(trace, seeds, launches);
}

fn lay_out(trace: &mut Trace, seeds: Vec<Seed>, launches: &[Launch]) {
    assign_by_launch_time(trace, &seeds, launches);
    let work = measure(trace, seeds.len());
    assemble(trace, seeds.into_iter().map(Some).collect(), &work);
}

/// The host's step markers, in time order. One that was left open counts if it has any length.
pub fn markers(trace: &Trace) -> Vec<SpanRef> {
    let mut markers = Vec::new();
    for (track, position) in trace.tracks.iter().zip(0..) {
        if track.device.is_none() && track.kinds.contains(Kind::Step) {
            let spans = &track.spans;
            let is_placed = |span: usize| {
                spans.mark[span] == Mark::Sound || (spans.mark[span] == Mark::LeftOpen && spans.duration[span] > 0)
            };
            let found =
                (0..spans.len()).filter(|&span| trace.catalog[spans.label[span]].kind == Kind::Step && is_placed(span));
            markers.extend(found.map(|span| SpanRef { track: position, span: span as u32 }));
        }
    }
    markers.sort_by_key(|&marker| trace.interval(marker).start);
    markers
}

/// Ties a span to a seed.
pub fn assign(track: &mut Track, span: usize, seed: StepId) {
    if track.steps.is_empty() {
        track.steps = vec![None; track.spans.len()];
    }
    track.steps[span] = Some(seed);
}

/// Ties device work to the seed whose marker holds the start of its launch, on any thread. `seeds` are in time order.
pub fn assign_by_launch_time(trace: &mut Trace, seeds: &[Seed], launches: &[Launch]) {
    let markers: Vec<_> = seeds.iter().enumerate().filter_map(|(i, seed)| Some((seed.host?, StepId::new(i)))).collect();
    let of_track = |launches: &[Launch]| {
        let (position, mut begun) = (launches[0].work.track as usize, &markers[..0]);
        let mut steps = vec![None; trace.tracks[position].spans.len()];
        for launch in launches {
            let time = trace.interval(launch.call).start;
            let has_begun = |(marker, _): &(Interval, StepId)| marker.start <= time;
            // Neighbours are mostly in one step.
            if !begun.last().is_none_or(has_begun) || markers.get(begun.len()).is_some_and(has_begun) {
                begun = &markers[..markers.partition_point(has_begun)];
            }
            if let Some(&(_, seed)) = begun.last().filter(|(marker, _)| marker.contains(time)) {
                steps[launch.work.span as usize] = Some(seed);
            }
        }
        steps.iter().any(Option::is_some).then_some((position, steps))
    };
    let found: Vec<_> = launches.par_chunk_by(|a, b| a.work.track == b.work.track).filter_map(of_track).collect();
    for (position, mut steps) in found {
        let track = &mut trace.tracks[position];
        steps.iter_mut().zip(&track.steps).for_each(|(step, &before)| *step = step.or(before));
        track.steps = steps;
    }
}

/// The work of each of `seeds` seeds.
pub fn measure(trace: &Trace, seeds: usize) -> Vec<Work> {
    const COMPUTE: KindSet = KindSet::of(&[Kind::Kernel, Kind::HloOp, Kind::Module, Kind::Step]);
    let of_track = |track: &Track| {
        let counts = if track.device.is_some() {
            COMPUTE.with(Kind::Copy).with(Kind::Fill)
        } else {
            KindSet::of(&[Kind::HloOp])
        };
        let mut found: HashMap<StepId, (Interval, bool)> = HashMap::default();
        let join = |a: (Interval, bool), b: (Interval, bool)| (a.0.hull(b.0), a.1 || b.1);
        let of_span = |index: usize| {
            let kind = trace.catalog[track.spans.label[index]].kind;
            (counts.contains(kind) && track.spans.mark[index] == Mark::Sound)
                .then(|| (track.spans.interval(index), COMPUTE.contains(kind)))
        };
        let mut next = 0;
        for neighbours in track.steps.chunk_by(|a, b| a == b).take_while(|_| track.kinds.intersects(counts)) {
            let spans = next..next + neighbours.len();
            next = spans.end;
            if let Some(seed) = neighbours[0]
                && let Some(work) = spans.filter_map(of_span).reduce(join)
            {
                found.entry(seed).and_modify(|so_far| *so_far = join(*so_far, work)).or_insert(work);
            }
        }
        (track.device, found)
    };
    let mut work = vec![Work::default(); seeds];
    for (device, found) in trace.tracks.par_iter().map(of_track).collect::<Vec<_>>() {
        for (seed, (extent, computes)) in found {
            let work = &mut work[seed.position()];
            work.computes |= computes && device.is_some();
            match work.extents.iter_mut().find(|(other, _)| *other == device) {
                Some((_, so_far)) => *so_far = so_far.hull(extent),
                None => work.extents.push((device, extent)),
            }
        }
    }
    work
}

/// Makes `trace.steps` of the seeds that are `Some`.
pub fn assemble(trace: &mut Trace, seeds: Vec<Option<Seed>>, work: &[Work]) {
    let mut renumbered = vec![None; seeds.len()];
    let step_of = |(position, seed): (usize, Option<Seed>)| {
        let (Seed { name, host, inferred }, extents) = (seed?, &work[position].extents);
        let all = extents.iter().map(|&(_, extent)| extent).chain(host).reduce(Interval::hull)?;
        let window = Interval { start: host.map_or(all.start, |host| host.start), end: all.end };
        let device_duration = extents.iter().filter(|(device, _)| device.is_some()).map(|(_, e)| e.duration()).max();
        Some((position, Step { name, kind: None, window, host, device_duration, is_whole: true, inferred }))
    };
    let mut steps: Vec<(usize, Step)> = seeds.into_iter().enumerate().filter_map(step_of).collect();
    steps.sort_by_key(|(_, step)| step.window.start);

    let first_lost_launch = trace.devices.iter().filter_map(|device| Some(device.cutoff?.first_lost_launch)).min();
    // The end of the last whole step's marker, and of its work.
    let mut before: Option<(Ps, Ps)> = None;
    for (position, mut step) in steps {
        if let Some(host) = step.host {
            // Markers that overlap, as requests to a server do, are not waiting for each other.
            let waits_until = before
                .filter(|&(marker_end, _)| marker_end <= host.start)
                .map_or(host.start, |(_, end)| end.max(host.start));
            let is_overshadowed = waits_until > step.window.end && step.device_duration.is_none();
            step.is_whole = !is_overshadowed && first_lost_launch.is_none_or(|lost| host.end <= lost);
            if !step.is_whole {
                step.window = host;
            } else {
                step.window.start = if step.window.contains(waits_until) { waits_until } else { host.start };
                before = Some((host.end, step.window.end));
            }
        }
        renumbered[position] = Some(StepId::new(trace.steps.len()));
        trace.steps.push(step);
    }
    if renumbered.iter().enumerate().any(|(position, &step)| step != Some(StepId::new(position))) {
        trace.tracks.par_iter_mut().flat_map(|track| &mut track.steps).for_each(|step| {
            *step = step.and_then(|seed| renumbered[seed.position()]);
        });
    }
    super::kinds::class_steps(trace);
}
