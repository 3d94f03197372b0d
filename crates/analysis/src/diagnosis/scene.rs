//! One rank as diagnosis sees it: the time that counts, when its devices idle, and what its threads do meanwhile.

use std::cell::OnceCell;

use rayon::prelude::*;
use steplens_model::{Interval, Kind, KindSet, LabelId, Ps, SpanRef, Step, Trace, Track, WidePs};

use super::signs::Sign;
use crate::activity::Activity;
use crate::calls::{Calls, Sites};
use crate::input::waits::waits;
use crate::intervals::IntervalSet;
use crate::view::View;

pub struct Scene<'a> {
    pub view: &'a View<'a>,
    pub trace: &'a Trace,
    /// The steps with the time between them, or without steps the span of the work.
    pub wall: IntervalSet,
    /// Each selected step's position, and its time up to the next step.
    pub slots: Vec<(usize, Interval)>,
    /// The devices that do the work. Without any, the host is the only core.
    pub cores: Vec<Core<'a>>,
    pub has_device: bool,
    /// The threads that drive the job. Those that work while the main one waits for them come before it.
    pub threads: Vec<u32>,
    pub main_thread: Option<u32>,
    signs: Vec<Option<Sign>>,
    /// For each track, a bit for each sign on it.
    signs_on: Vec<u32>,
    calls: OnceCell<Calls<'a>>,
    sites: OnceCell<Sites<'a>>,
    input_waits: OnceCell<Vec<SpanRef>>,
}

pub struct Core<'a> {
    pub activity: Option<&'a Activity>,
    /// The part of the wall time with nothing on the device. On a host, with no compiled program running.
    pub idle: IntervalSet,
}

/// The selected steps whose work was recorded. A server waits for requests between its steps, which is no loss, and
/// the record of a graph tells nothing of the time between its steps.
pub fn slots(view: &View<'_>) -> Vec<(usize, Interval)> {
    let steps = &view.trace.steps;
    let is_served = steps.iter().any(|step| matches!(step.kind.as_deref(), Some("prefill" | "decode" | "mixed")));
    let is_gapless = !is_served && view.trace.graph.is_none();
    let slot = |(position, step): (usize, &Step)| {
        let next = steps.get(position + 1).filter(|next| next.is_whole && is_gapless).map(|next| next.window.start);
        (
            position,
            view.clipped(Interval {
                end: next.map_or(step.window.end, |next| next.max(step.window.end)),
                ..step.window
            }),
        )
    };
    view.steps().filter(|(_, step)| step.is_whole).map(slot).collect()
}

impl<'a> Scene<'a> {
    pub fn new(view: &'a View<'a>, activities: &'a [Activity]) -> Self {
        let (trace, slots) = (view.trace, slots(view));
        let signs: Vec<_> = trace.catalog.labels().par_iter().map(|label| Sign::of(label, trace)).collect();
        let bits: Vec<u32> = signs.iter().map(|sign| sign.map_or(0, |sign| 1 << sign as u32)).collect();
        let on = |track: &Track| {
            let labels = if track.is_thread() { &track.spans.label[..] } else { &[] };
            labels.iter().fold(0, |all, &label| all | bits[label as usize])
        };
        let principal = Activity::principal(activities);
        let devices: Vec<_> = principal.iter().copied().filter(|activity| activity.device.is_some()).collect();
        let span = devices.iter().filter_map(|device| device.extent()).reduce(Interval::hull).or(trace.extent);
        let mut wall = match span {
            Some(span) if trace.steps.is_empty() => view.selected(span),
            _ => IntervalSet::of(slots.iter().map(|&(_, slot)| slot)),
        };
        if let Some(until) = devices.iter().filter_map(|device| device.known_until).min() {
            wall = wall.within(Interval { start: Ps::MIN, end: until }).collect();
        }
        let mut scene = Self {
            view,
            trace,
            wall,
            slots,
            cores: Vec::new(),
            has_device: !devices.is_empty(),
            threads: Vec::new(),
            main_thread: None,
            signs_on: trace.tracks.par_iter().map(on).collect(),
            signs,
            calls: OnceCell::new(),
            sites: OnceCell::new(),
            input_waits: OnceCell::new(),
        };
        let wall = &scene.wall;
        let core = |activity: &'a Activity| {
            // Without steps, nothing says that a device should have worked before its first work or after its last.
            let own = activity.extent().filter(|_| trace.steps.is_empty()).map(|span| wall.within(span).collect());
            let idle =
                own.as_ref().unwrap_or(wall).without(&activity.compute).without(&activity.comm).without(&activity.copy);
            Core { activity: Some(activity), idle }
        };
        scene.cores = if scene.has_device {
            devices.into_par_iter().map(core).collect()
        } else {
            let ops = scene.time_of(&view.find(|it| it.kinds.contains(Kind::HloOp), |label| label.kind == Kind::HloOp));
            let idle = scene.wall.without(&ops).without(&scene.time_of(&scene.signed(Sign::Running)));
            vec![Core { activity: principal.first().copied(), idle }]
        };
        scene.order_threads();
        scene
    }

    fn order_threads(&mut self) {
        const DRIVING: KindSet = KindSet::of(&[Kind::Step, Kind::Launch]);
        let tracks = || self.trace.tracks.iter().zip(0_u32..).filter(|(track, _)| track.is_thread());
        let weight = |&(thread, track): &(&Track, u32)| {
            let drives = [Sign::Program, Sign::Optimizer].map(|sign| self.has_sign(track, sign));
            let is_forward = self.has_sign(track, Sign::Forward) && !self.has_sign(track, Sign::Backward);
            (
                thread.kinds.contains(Kind::Step),
                drives,
                is_forward,
                thread.kinds.intersects(DRIVING),
                thread.spans.len(),
            )
        };
        let main = tracks().max_by_key(weight).map(|(_, track)| track);
        let others = || tracks().filter(|&(_, track)| Some(track) != main);
        let backward = others().filter(|&(_, track)| self.has_sign(track, Sign::Backward)).map(|(_, track)| track);
        let launching = others()
            .filter(|&(thread, track)| thread.kinds.intersects(DRIVING) && !self.has_sign(track, Sign::Backward));
        let threads = backward.chain(main).chain(launching.map(|(_, track)| track)).collect();
        (self.threads, self.main_thread) = (threads, main);
    }

    /// Built when first needed, since a healthy run needs none.
    pub fn calls(&self) -> &Calls<'a> {
        self.calls.get_or_init(|| Calls::or_warn(self.view))
    }

    pub fn sites(&self) -> &Sites<'a> {
        self.sites.get_or_init(|| Sites::sparse(self.calls()))
    }

    /// The selected calls in which a training thread waits for a known loader.
    pub fn input_waits(&self) -> &[SpanRef] {
        self.input_waits.get_or_init(|| waits(self.view))
    }

    /// Prepares for asking the site of most spans.
    pub fn with_all_sites(self) -> Self {
        self.sites.get_or_init(|| Sites::new(self.calls()));
        self
    }

    pub fn site(&self, span: SpanRef) -> Option<LabelId> {
        self.sites().of(self.calls(), span)
    }

    pub fn sign(&self, label: LabelId) -> Option<Sign> {
        self.signs[label as usize]
    }

    pub fn sign_of(&self, span: SpanRef) -> Option<Sign> {
        self.sign(self.trace.label_id(span))
    }

    pub fn has_sign(&self, track: u32, sign: Sign) -> bool {
        self.signs_on[track as usize] & 1 << sign as u32 != 0
    }

    /// The sound spans of all threads that have `sign`.
    pub fn signed(&self, sign: Sign) -> Vec<SpanRef> {
        let (tracks, signs) = (&self.trace.tracks, &self.signs);
        let threads: Vec<_> = (0..tracks.len() as u32).filter(|&track| self.has_sign(track, sign)).collect();
        let on = |track: u32| {
            let spans = tracks[track as usize].spans.sound_where(|label| signs[label as usize] == Some(sign));
            spans.map(move |(span, ..)| SpanRef { track, span: span as u32 })
        };
        threads.into_par_iter().flat_map_iter(on).collect()
    }

    pub fn time_of(&self, spans: &[SpanRef]) -> IntervalSet {
        IntervalSet::of(spans.iter().map(|&span| self.trace.interval(span)))
    }

    /// The mean over the cores of what `of` gives.
    pub fn mean(&self, of: impl Fn(&Core<'a>) -> Ps) -> WidePs {
        self.cores.iter().map(|core| WidePs::from(of(core))).sum::<WidePs>() / self.cores.len().max(1) as WidePs
    }
}
