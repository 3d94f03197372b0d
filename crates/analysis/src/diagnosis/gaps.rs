//! Why a device is idle.
//!
//! Time that a known activity of the host explains, such as input, is cut out of a gap first. The rest has one cause,
//! found from the work that ends the gap and from when that was launched.

use steplens_model::{Interval, Kind, KindSet, Label, Layout, PS_PER_US, Ps, SpanRef, Trace};

use super::scene::{Core, Scene};
use super::signs::Sign;
use crate::intervals::{IntervalSet, covered};
use crate::rules::Class;

/// Dispatching one op takes a framework tens of microseconds. A longer gap is other code.
const LONGEST_DISPATCH: Ps = 250 * PS_PER_US;

/// A device takes a few microseconds to begin work that is queued. Any longer, and it waits for something.
const LONGEST_START: Ps = 30 * PS_PER_US;

/// A copy that returns later than this has waited.
const LONGEST_ENQUEUE: Ps = 100 * PS_PER_US;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cause {
    Input,
    Compilation,
    HostCode,
    LaunchOverhead,
    Synchronisation,
    OtherRank,
    /// The launch of the next work was not recorded.
    Unknown,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Compilation => "compilation",
            Self::HostCode => "host code",
            Self::LaunchOverhead => "launch overhead",
            Self::Synchronisation => "synchronisation",
            Self::OtherRank => "another rank",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub time: Interval,
    pub cause: Cause,
    /// The host's call that let the queue run dry.
    pub sync: Option<SpanRef>,
}

/// The calls in which the host waits for its device, in order of their ends.
fn blocking_calls(scene: &Scene<'_>) -> Vec<SpanRef> {
    let slow_copies =
        scene.signed(Sign::Copy).into_iter().filter(|&it| scene.trace.interval(it).duration() > LONGEST_ENQUEUE);
    let mut calls: Vec<_> =
        slow_copies.chain(scene.signed(Sign::Sync)).filter(|it| scene.threads.contains(&it.track)).collect();
    calls.sort_by_key(|&call| scene.trace.interval(call).end);
    calls
}

/// The time in which the host is in a collective of its own, as with gloo.
fn host_collectives(scene: &Scene<'_>) -> IntervalSet {
    let (view, catalog) = (scene.view, &*scene.trace.catalog);
    let is_collective = |label: &Label| {
        label.kind == Kind::Annotation && view.rules.classify(label, catalog) == Some(Class::Communication)
    };
    scene.time_of(&view.find(|track| track.device.is_none() && track.kinds.contains(Kind::Annotation), is_collective))
}

/// Finds the work that ends each gap, for gaps in time order.
struct NextWork<'a> {
    trace: &'a Trace,
    /// For each of the device's tracks, its first span that has not begun.
    ahead: Vec<SpanRef>,
}

impl NextWork<'_> {
    fn after(&mut self, time: Ps) -> Option<SpanRef> {
        let trace = self.trace;
        for next in &mut self.ahead {
            let (spans, from) = (&trace.track_of(*next).spans, next.span as usize);
            next.span += spans.start[from..].iter().take_while(|&&start| start < time).count() as u32;
        }
        let left = self.ahead.iter().copied().filter(|next| (next.span as usize) < trace.track_of(*next).spans.len());
        left.min_by_key(|&next| trace.interval(next).start)
    }
}

/// Calls `each` with every gap of a device in time order, but for the parts in `explained`.
pub fn each_gap(scene: &Scene<'_>, core: &Core<'_>, explained: &IntervalSet, mut each: impl FnMut(Gap)) {
    let (trace, calls, device) = (scene.trace, scene.calls(), core.activity.and_then(|activity| activity.device));
    let of_device = |kinds: KindSet| {
        let tracks = trace
            .tracks
            .iter()
            .zip(0..)
            .filter(move |(track, _)| track.device == device && track.kinds.intersects(kinds));
        tracks
            .filter(|(track, _)| track.layout != Layout::Async)
            .map(|(_, track)| SpanRef { track, span: 0 })
            .collect::<Vec<_>>()
    };
    let mut work = NextWork { trace, ahead: of_device(KindSet::DEVICE_WORK) };
    // A TPU's launches are of whole programs.
    let mut programs = NextWork { trace, ahead: of_device(KindSet::of(&[Kind::Module])) };
    let (syncs, collectives) = (blocking_calls(scene), host_collectives(scene));
    let mut syncs = syncs.into_iter().peekable();
    // How far the host would be ahead had it not waited, and the call that it waited in.
    let mut lead: (Ps, Option<SpanRef>) = (0, None);

    for &whole in core.idle.intervals() {
        while let Some(sync) = syncs.next_if(|&sync| trace.interval(sync).end <= whole.end) {
            let time = trace.interval(sync);
            let waited = time.duration() - covered(core.idle.within(time));
            lead = if waited >= lead.0 { (waited, Some(sync)) } else { lead };
        }
        let (next, program) = (work.after(whole.end), programs.after(whole.start));
        let program = program.filter(|&program| trace.interval(program).start <= whole.end);
        let launch = next.and_then(|next| calls.launch_of(program.unwrap_or(next))).map(|call| trace.interval(call));
        let is_collective = || {
            next.is_some_and(|next| {
                scene.view.rules.classify(trace.label(next), &trace.catalog) == Some(Class::Communication)
            })
        };
        let cause = match launch {
            None if whole.duration() <= LONGEST_START && next.is_some() => Cause::LaunchOverhead,
            None if next.is_some_and(|next| trace.interval(next).start == whole.end) => Cause::Unknown,
            Some(launch) if launch.end <= whole.start => match whole.duration() {
                ..=LONGEST_START => Cause::LaunchOverhead,
                _ if is_collective() => Cause::OtherRank,
                _ => Cause::Synchronisation,
            },
            _ if covered(collectives.within(whole)) > whole.duration() / 2 => Cause::OtherRank,
            _ if whole.duration() <= LONGEST_DISPATCH => Cause::LaunchOverhead,
            _ => Cause::HostCode,
        };
        let is_host_late =
            matches!(cause, Cause::LaunchOverhead | Cause::HostCode) && launch.is_none_or(|it| it.end > whole.start);
        let mut rest = |time: Interval| {
            let hidden = if is_host_late { lead.0.min(time.duration()) } else { 0 };
            lead.0 -= hidden;
            let (first, second) =
                (Interval { end: time.start + hidden, ..time }, Interval { start: time.start + hidden, ..time });
            let parts = [
                Gap { time: first, cause: Cause::Synchronisation, sync: lead.1 },
                Gap { time: second, cause, sync: None },
            ];
            parts.into_iter().filter(|gap| gap.time.duration() > 0).for_each(&mut each);
        };
        let mut start = whole.start;
        for cut in explained.within(whole) {
            rest(Interval { start, end: cut.start });
            start = cut.end;
        }
        rest(Interval { start, ..whole });
    }
}
