//! Splits the latency of a request into its phases.

use foldhash::HashMap;
use steplens_model::{Interval, LinkSide, Ps, SpanRef, Trace};

use super::claims::Claim;
use super::roles::Role;
use crate::input::transfers::Transfer;
use crate::intervals::{IntervalSet, covered};

/// When a request or a batch did what.
#[derive(Default)]
pub struct Work {
    /// Of the device, or of the host's ops if there is none.
    pub device: IntervalSet,
    to_device: IntervalSet,
    from_device: IntervalSet,
    runtime: IntervalSet,
    scheduled: Option<Ps>,
    /// When a batch begins to join its inputs.
    formed: Option<Ps>,
    last_callback: Option<Ps>,
}

impl Work {
    pub fn of(trace: &Trace, claim: &Claim, has_device: bool) -> Self {
        let spans = |wanted: Role| claim.spans.iter().filter(move |(role, _)| *role == wanted).map(|&(_, span)| span);
        let times = |wanted: Role| spans(wanted).map(|span| trace.interval(span));
        let first = |wanted: Role| times(wanted).map(|interval| interval.start).min();

        // The start and the end of a TPU's transfer are effects of one cause.
        let cause_of = |span: SpanRef| {
            let links = trace.track_of(span).spans.links_of(span.span as usize);
            links.iter().find(|link| link.side == LinkSide::Effect).map(|link| (link.space, link.id))
        };
        let ends: HashMap<_, _> =
            spans(Role::Done).filter_map(|done| Some((cause_of(done)?, trace.interval(done).end))).collect();
        let transfers = |direction| {
            IntervalSet::of(spans(Role::Transfer(direction)).map(|span| {
                let (issue, end) = (trace.interval(span), cause_of(span).and_then(|cause| ends.get(&cause)));
                Interval { end: end.map_or(issue.end, |&end| end.max(issue.end)), ..issue }
            }))
        };
        Self {
            device: IntervalSet::of(times(if has_device { Role::DeviceWork } else { Role::HostWork })),
            to_device: transfers(Transfer::ToDevice),
            from_device: transfers(Transfer::FromDevice),
            runtime: match first(Role::Execute) {
                Some(called) => between(Some(called), first(Role::Launch).or(Some(called))),
                None => IntervalSet::of(times(Role::Launch)),
            },
            scheduled: first(Role::Schedule),
            formed: first(Role::Concat).or(first(Role::Batch)),
            last_callback: times(Role::Callback).map(|callback| callback.start).max(),
        }
    }
}

fn between(start: Option<Ps>, end: Option<Ps>) -> IntervalSet {
    start.zip(end).filter(|(start, end)| start <= end).map(|(start, end)| Interval { start, end }).into_iter().collect()
}

/// Preprocessing, batching, runtime, to the device, on it, from it, postprocessing and idle. They add up to `window`.
pub fn split(window: Interval, own: &Work, batches: &[&Work], has_device: bool) -> [Ps; 8] {
    // Without a device, the ops around a batch are the request's pre- and postprocessing.
    let works = || batches.iter().copied().chain((has_device || batches.is_empty()).then_some(own));
    let all = |part: fn(&Work) -> &IntervalSet| IntervalSet::of(works().flat_map(|work| part(work).within(window)));
    let (device, runtime) = (all(|work| &work.device), all(|work| &work.runtime));
    let handed_over = runtime.hull().or(device.hull()).map(|hull| hull.start);
    let handed_back = works().filter_map(|work| work.last_callback).max().or(device.hull().map(|hull| hull.end));
    let formed = batches.iter().filter_map(|batch| batch.formed).min();

    let by_precedence = [
        (4, device),
        (5, all(|work| &work.from_device)),
        (3, all(|work| &work.to_device)),
        (2, runtime),
        (1, between(own.scheduled, formed)),
        (6, between(handed_back, Some(window.end))),
        (0, between(Some(window.start), handed_over)),
        (7, between(Some(window.start), Some(window.end))),
    ];
    let (mut times, mut so_far, mut counted) = ([0; 8], IntervalSet::default(), 0);
    for (phase, time) in by_precedence {
        so_far = so_far.union(time);
        times[phase] = covered(so_far.within(window)) - counted;
        counted += times[phase];
    }
    times
}
