//! Why a device is idle.
//!
//! Time that a known activity of the host explains, such as input, is cut out of a gap first. The rest is the
//! host's until the work that ends the gap is launched, and from then on the device's.

use foldhash::HashSet;
use steplens_model::{
    Interval, Kind, KindSet, Label, LabelId, Layout, LinkSide, PS_PER_US, Ps, SpanRef, Trace, Track, partition_near,
};

use super::scene::{Core, Scene};
use super::signs::Sign;
use crate::calls::Calls;
use crate::intervals::{IntervalSet, covered};
use crate::rules::Class;
use crate::view::View;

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
    /// The launch of the next work was not recorded, or the device may not have been idle at all.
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

/// The calls in which the host waits for its device, with their times, in order of their ends.
fn blocking_calls(scene: &Scene<'_>) -> Vec<(SpanRef, Interval)> {
    let slow_copies =
        scene.signed(Sign::Copy).into_iter().filter(|&it| scene.trace.interval(it).duration() > LONGEST_ENQUEUE);
    let calls = slow_copies.chain(scene.signed(Sign::Sync)).chain(scene.signed(Sign::Allocate));
    let driving = calls.filter(|call| scene.threads.contains(&call.track));
    let mut calls: Vec<_> = driving.map(|call| (call, scene.trace.interval(call))).collect();
    calls.sort_by_key(|(_, time)| time.end);
    calls
}

/// The time in which the host is in a collective of its own, as with gloo.
fn host_collectives(scene: &Scene<'_>) -> IntervalSet {
    let (view, catalog) = (scene.view, &*scene.trace.catalog);
    let is_collective =
        |label: LabelId| catalog[label].kind == Kind::Annotation && view.class(label) == Some(Class::Communication);
    let has_ranges = |track: &Track| track.device.is_none() && track.kinds.contains(Kind::Annotation);
    scene.time_of(&view.find_by_id(has_ranges, is_collective))
}

/// Whether graphs were replayed whose kernels the profiler did not record.
fn hides_graphs(scene: &Scene<'_>) -> bool {
    let (trace, catalog) = (scene.trace, &*scene.trace.catalog);
    let is_replay = |label: &Label| label.kind == Kind::Launch && catalog[label.name].contains("GraphLaunch");
    let replays = scene.view.find(|track| track.kinds.contains(Kind::Launch), is_replay);
    let ids: HashSet<u64> =
        replays.iter().filter_map(|&it| trace.track_of(it).spans.launch_id(it.span as usize)).collect();
    let mut work = trace.tracks.iter().flat_map(|track| track.spans.launch_links(LinkSide::Effect));
    !ids.is_empty() && !work.any(|link| ids.contains(&link.id))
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
            next.span += partition_near(&spans.start[from..], 0, |&start| start < time) as u32;
        }
        let left = self.ahead.iter().copied().filter(|next| (next.span as usize) < trace.track_of(*next).spans.len());
        left.min_by_key(|&next| trace.interval(next).start)
    }
}

/// What the host did, which is the same for the gaps of all its devices.
pub struct Judge<'a> {
    view: &'a View<'a>,
    calls: &'a Calls<'a>,
    syncs: Vec<(SpanRef, Interval)>,
    collectives: IntervalSet,
    waiting: IntervalSet,
    hides_graphs: bool,
}

impl<'a> Judge<'a> {
    pub fn new(scene: &'a Scene<'_>) -> Self {
        let hides_graphs = hides_graphs(scene);
        if hides_graphs {
            scene.view.remarks.note("the kernels of replayed graphs were not recorded, so their time shows as idle");
        }
        Self {
            view: scene.view,
            calls: scene.calls(),
            syncs: blocking_calls(scene),
            collectives: host_collectives(scene),
            waiting: scene.time_of(&scene.signed(Sign::Sync)),
            hides_graphs,
        }
    }

    /// Calls `each` with every gap of a device in time order, but for the parts in `explained`.
    pub fn each_gap(&self, core: &Core<'_>, explained: &IntervalSet, mut each: impl FnMut(Gap)) {
        let &Self { view, calls, ref syncs, ref collectives, ref waiting, hides_graphs } = self;
        let (trace, device) = (view.trace, core.activity.and_then(|activity| activity.device));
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
        let first_work = core.activity.and_then(|activity| activity.extent()).map(|extent| extent.start);
        let (mut syncs, mut near_sync, mut near) = (syncs.iter().copied().peekable(), 0, 0);
        // How far the host would be ahead had it not waited, and the call that it waited in.
        let mut lead: (Ps, Option<SpanRef>) = (0, None);

        for &whole in core.idle.intervals() {
            while let Some((sync, time)) = syncs.next_if(|(_, time)| time.end <= whole.end) {
                let waited = time.duration() - covered(core.idle.within_near(time, &mut near_sync));
                lead = if waited >= lead.0 { (waited, Some(sync)) } else { lead };
            }
            // Most gaps are so short that they are overhead whenever their work was launched, which spares looking it up.
            let is_overhead = whole.duration() <= LONGEST_START && lead.0 == 0 && collectives.hull().is_none();
            let (next, program) =
                if is_overhead { (None, None) } else { (work.after(whole.end), programs.after(whole.start)) };
            let program = program.filter(|&program| trace.interval(program).start <= whole.end);
            let launch =
                next.and_then(|next| calls.launch_of(program.unwrap_or(next))).map(|call| trace.interval(call));
            let is_collective = |next| view.class(trace.label_id(next)) == Some(Class::Communication);
            // Until then the host was late. From then on the work was queued.
            let launched = match launch {
                Some(launch) if launch.end > whole.start && whole.end - launch.end <= LONGEST_START => whole.end,
                Some(launch) => launch.end.clamp(whole.start, whole.end),
                None if next.is_some_and(|next| trace.interval(next).start == whole.end) => whole.start,
                None => whole.end,
            };
            let (late, queued) = (Interval { end: launched, ..whole }, Interval { start: launched, ..whole });
            let is_mostly = |time: &IntervalSet| covered(time.within(late)) > late.duration() / 2;
            let of_host = match late.duration() {
                0 => Cause::Unknown,
                _ if is_mostly(collectives) => Cause::OtherRank,
                ..=LONGEST_DISPATCH => Cause::LaunchOverhead,
                _ if is_mostly(waiting) => Cause::Synchronisation,
                _ => Cause::HostCode,
            };
            let of_queue = match queued.duration() {
                ..=LONGEST_START => Cause::LaunchOverhead,
                // Before its first work, a device may be doing what was launched before the recording.
                _ if launch.is_none() || hides_graphs || Some(whole.end) == first_work => Cause::Unknown,
                _ if next.is_some_and(is_collective) => Cause::OtherRank,
                _ => Cause::Synchronisation,
            };
            let mut rest = |Interval { start, end }| {
                let launched = launched.clamp(start, end);
                let hidden = if matches!(of_host, Cause::LaunchOverhead | Cause::HostCode) {
                    lead.0.min(launched - start)
                } else {
                    0
                };
                lead.0 -= hidden;
                let parts = [
                    (start, start + hidden, Cause::Synchronisation, lead.1),
                    (start + hidden, launched, of_host, None),
                    (launched, end, of_queue, None),
                ];
                for (start, end, cause, sync) in parts.into_iter().filter(|(start, end, ..)| start < end) {
                    each(Gap { time: Interval { start, end }, cause, sync });
                }
            };
            let mut start = whole.start;
            for cut in explained.within_near(whole, &mut near) {
                rest(Interval { start, end: cut.start });
                start = cut.end;
            }
            rest(Interval { start, ..whole });
        }
    }
}
