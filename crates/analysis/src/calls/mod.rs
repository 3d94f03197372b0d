//! Who called what on a rank's threads: the way from device work to its launch, op, module and Python frame.

mod backward;
mod modules;
mod parents;
mod replays;
mod sites;

use std::io;

use foldhash::HashMap;
use rayon::prelude::*;
use steplens_model::{Catalog, Kind, KindSet, Label, LabelId, LaunchCalls, Ps, SpanRef, Trace, Track};

pub use self::modules::{InModule, Modules};
use self::parents::Parents;
pub use self::sites::Sites;
use crate::view::View;

/// Spans that lie across calls, or stand for none.
const NO_CALLS: KindSet = KindSet::of(&[Kind::Step, Kind::Memory, Kind::Instant, Kind::Profiler, Kind::Derived]);

pub fn is_call(kind: Kind) -> bool {
    !NO_CALLS.contains(kind)
}

/// Whether a span is an op that work is charged to. PyTorch wraps each collective's launch in one more op, only to
/// record its sizes.
pub fn is_op(label: &Label, catalog: &Catalog) -> bool {
    label.kind == Kind::Op && &catalog[label.name] != "record_param_comms"
}

/// The sound spans of all threads whose label `is_chosen`, track by track, whatever is selected.
pub fn on_threads(trace: &Trace, is_chosen: impl Fn(&Label) -> bool) -> Vec<SpanRef> {
    let (chosen, mut found): (Vec<bool>, _) = (trace.catalog.labels().iter().map(is_chosen).collect(), Vec::new());
    let is_any_chosen = chosen.contains(&true);
    for (thread, track) in trace.tracks.iter().zip(0..).filter(|(track, _)| is_any_chosen && track.is_thread()) {
        let spans = thread.spans.sound_among(&chosen);
        found.extend(spans.map(|(span, ..)| SpanRef { track, span: span as u32 }));
    }
    found
}

/// A value for each span of each thread.
#[derive(Clone, Debug)]
pub struct PerSpan<T>(pub Vec<Vec<T>>);

impl<T: Copy> PerSpan<T> {
    pub fn get(&self, span: SpanRef) -> Option<T> {
        self.0.get(span.track as usize)?.get(span.span as usize).copied()
    }
}

/// The call trees of one rank.
pub struct Calls<'a> {
    pub trace: &'a Trace,
    /// For each track.
    parents: Vec<Parents<'a>>,
    launches: LaunchCalls,
    captured: HashMap<SpanRef, SpanRef>,
    /// For each track, its spans of the backward pass in order, each with the call that it is charged to.
    origins: Vec<Vec<(u32, SpanRef)>>,
}

impl<'a> Calls<'a> {
    pub fn new(trace: &'a Trace) -> io::Result<Self> {
        let mut calls = Self::without_backward(trace);
        calls.link_backward()?;
        Ok(calls)
    }

    /// The same, but a file that cannot be read again only costs the ties between its passes.
    pub fn or_warn(view: &View<'a>) -> Self {
        let mut calls = Self::without_backward(view.trace);
        if let Err(error) = calls.link_backward() {
            view.warn_of(error);
        }
        calls
    }

    fn link_backward(&mut self) -> io::Result<()> {
        for (span, origin) in backward::origins(self)? {
            self.origins[span.track as usize].push((span.span, origin));
        }
        Ok(())
    }

    fn without_backward(trace: &'a Trace) -> Self {
        let parents = trace.tracks.iter().map(|track| Parents::new(track, &trace.catalog)).collect();
        let mut calls = Self {
            trace,
            parents,
            launches: LaunchCalls::of(trace, Track::is_thread),
            captured: HashMap::default(),
            origins: vec![Vec::new(); trace.tracks.len()],
        };
        calls.captured = replays::captured_launches(&calls);
        calls
    }

    /// The innermost call that holds all of `span`.
    pub fn parent(&self, span: SpanRef) -> Option<SpanRef> {
        self.parents[span.track as usize].of(span.span as usize).map(|parent| SpanRef { span: parent, ..span })
    }

    /// The call that a span of the backward pass is charged to.
    pub fn forward_of(&self, span: SpanRef) -> Option<SpanRef> {
        let origins = &self.origins[span.track as usize];
        origins.binary_search_by_key(&span.span, |&(backward, _)| backward).ok().map(|position| origins[position].1)
    }

    /// `span` and the calls around it, from the inside out.
    pub fn stack(&self, span: SpanRef) -> impl Iterator<Item = SpanRef> {
        std::iter::successors(Some(span), |&span| self.parent(span))
    }

    /// The innermost call under way on a thread at `time`.
    pub fn at(&self, track: u32, time: Ps) -> Option<SpanRef> {
        let spans = &self.trace.tracks[track as usize].spans;
        let last = spans.start.partition_point(|&start| start <= time).checked_sub(1)?;
        let holds = |&span: &SpanRef| is_call(self.trace.label(span).kind) && self.trace.interval(span).end > time;
        self.stack(SpanRef { track, span: last as u32 }).find(holds)
    }

    /// The host's call that started some device work.
    pub fn launch_of(&self, work: SpanRef) -> Option<SpanRef> {
        self.launches.get(self.trace.track_of(work).spans.launch_id(work.span as usize)?)
    }

    /// The call that asked for some device work: its launch or, for a replayed kernel, the launch that was captured.
    pub fn origin_of(&self, work: SpanRef) -> Option<SpanRef> {
        self.captured.get(&work).copied().or_else(|| self.launch_of(work))
    }

    /// `value` for each span of each thread.
    fn filled<T: Copy>(&self, value: T) -> PerSpan<T> {
        let lengths: Vec<_> = self.parents.par_iter().map(|parents| parents.all().len()).collect();
        PerSpan(lengths.into_iter().map(|length| vec![value; length]).collect())
    }

    /// Passes values down the trees: `next` makes a span's from that of its parent.
    pub fn inherit<T: Copy>(&self, root: T, mut next: impl FnMut(T, SpanRef, LabelId) -> T) -> PerSpan<T> {
        let mut values = self.filled(root);
        (0..self.trace.tracks.len()).for_each(|track| self.pass(track, &mut values, root, &mut next, |_, _| None));
        values
    }

    /// The same, but a span of the backward pass continues from what `cross` makes of its origin's value.
    pub fn inherit_through_backward<T: Copy>(
        &self,
        root: T,
        mut next: impl FnMut(T, SpanRef, LabelId) -> T,
        cross: impl Fn(T) -> T,
    ) -> PerSpan<T> {
        let mut values = self.inherit(root, &mut next);
        for (track, origins) in self.origins.iter().enumerate().filter(|(_, origins)| !origins.is_empty()) {
            let mut origins = origins.iter().peekable();
            self.pass(track, &mut values, root, &mut next, |values, span| {
                origins.next_if(|origin| origin.0 == span).and_then(|origin| values.get(origin.1)).map(&cross)
            });
        }
        values
    }

    fn pass<T: Copy>(
        &self,
        track: usize,
        values: &mut PerSpan<T>,
        root: T,
        next: &mut impl FnMut(T, SpanRef, LabelId) -> T,
        mut instead: impl FnMut(&PerSpan<T>, u32) -> Option<T>,
    ) {
        let labels = &self.trace.tracks[track].spans.label;
        for ((&parent, &label), span) in self.parents[track].all().iter().zip(labels).zip(0..) {
            let above = instead(values, span).or(values.0[track].get(parent as usize).copied()).unwrap_or(root);
            values.0[track][span as usize] = next(above, SpanRef { track: track as u32, span }, label);
        }
    }

    /// For each span, the position of the innermost op that is it or holds it.
    pub fn ops(&self) -> PerSpan<Option<u32>> {
        let catalog = &*self.trace.catalog;
        let ops: Vec<bool> = catalog.labels().iter().map(|label| is_op(label, catalog)).collect();
        self.inherit(None, |op, span, label| if ops[label as usize] { Some(span.span) } else { op })
    }
}
