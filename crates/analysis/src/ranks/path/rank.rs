//! One rank's part of a step, indexed for walking back through it.

use std::cell::OnceCell;
use std::io;

use foldhash::HashMap;
use rayon::prelude::*;
use steplens_model::{Interval, Kind, KindSet, Label, Layout, LinkSide, LinkSpace, Ps, SpanRef, Trace, Track, WidePs};

use super::syncs::Syncs;
use super::{Class, Move, Place, Segment};
use crate::calls::{Calls, Sites, is_call};
use crate::input::waits;
use crate::nesting::share_out;
use crate::ranks::issuers::Dispatches;
use crate::{Rules, demangle, rules};

/// Begin the names of the spans that show a thread to run the program's graph: in autograd, and in TensorFlow.
const EXECUTORS: [&str; 2] = ["autograd::engine::", "ExecutorState::Process"];

/// A stretch of one span, with nothing else inside it.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub span: SpanRef,
    pub time: Interval,
}

/// Pieces in the order of their ends.
#[derive(Default)]
pub struct Pieces(pub Vec<Piece>);

impl Pieces {
    fn new(mut pieces: Vec<Piece>) -> Self {
        pieces.sort_by_key(|piece| piece.time.end);
        Self(pieces)
    }

    /// Those that have ended by `time`, the latest first. No real trace hides the wanted one behind more.
    pub fn ended(&self, time: Ps) -> impl Iterator<Item = Piece> {
        self.0[..self.0.partition_point(|piece| piece.time.end <= time)].iter().rev().take(256).copied()
    }

    /// Those that are under way just before `time`, among the next few to end.
    pub fn running(&self, time: Ps) -> impl Iterator<Item = Piece> {
        let rest = self.0[self.0.partition_point(|piece| piece.time.end < time)..].iter().take(16);
        rest.copied().filter(move |piece| piece.time.start < time)
    }
}

pub struct Rank<'a> {
    pub trace: &'a Trace,
    pub window: Interval,
    pub calls: Calls<'a>,
    pub syncs: Syncs,
    pub dispatches: Dispatches,
    /// The thread that runs the program.
    pub main: Option<u32>,
    /// When the last member joined each of the rank's collectives.
    pub joined: HashMap<SpanRef, Ps>,
    /// For each device that has one, the track of its programs.
    pub programs: HashMap<usize, u32>,
    pub device_work: Pieces,
    /// What a thread can wait for without a call that says so: backward ops, collectives, XLA's ops, and any
    /// device work if the runtime's calls were not recorded.
    pub handed_over: Pieces,
    /// For each thread, when work that another thread sent began, and the span that sent it.
    pub received: HashMap<u32, Vec<(Ps, SpanRef)>>,
    input_waits: Vec<SpanRef>,
    sites: Sites<'a>,
    classes: Vec<Option<rules::Class>>,
    pieces: Vec<OnceCell<Pieces>>,
}

impl<'a> Rank<'a> {
    pub fn new(trace: &'a Trace, rules: &Rules, window: Interval, joined: HashMap<SpanRef, Ps>) -> io::Result<Self> {
        let calls = Calls::new(trace)?;
        let threads = trace.tracks.iter().zip(0..).filter(|(track, _)| track.is_thread());
        let programs = trace.tracks.iter().zip(0..).filter(|(track, _)| track.kinds.contains(Kind::Module));
        let importance = |track: &Track| {
            let has = |kind| track.kinds.contains(kind);
            (has(Kind::Step), has(Kind::Op), has(Kind::Frame), has(Kind::Launch), track.extent.map(Interval::duration))
        };
        let mut rank = Self {
            trace,
            window,
            sites: Sites::new(&calls),
            calls,
            syncs: Syncs::new(trace)?,
            dispatches: Dispatches::new(trace),
            main: threads.max_by_key(|(track, _)| importance(track)).map(|(_, track)| track),
            joined,
            programs: programs.filter_map(|(track, position)| Some((track.device?, position))).collect(),
            device_work: Pieces::default(),
            handed_over: Pieces::default(),
            received: received(trace),
            input_waits: waits::of_trace(trace),
            classes: trace.catalog.labels().par_iter().map(|label| rules.classify(label, &trace.catalog)).collect(),
            pieces: trace.tracks.iter().map(|_| OnceCell::new()).collect(),
        };
        let (mut device_work, mut handed_over) = (Vec::new(), Vec::new());
        let has_calls = trace.tracks.iter().any(|it| it.kinds.intersects(KindSet::of(&[Kind::Launch, Kind::Runtime])));
        let is_executor = |label: &Label| EXECUTORS.iter().any(|name| trace.catalog[label.name].starts_with(name));
        let executors: Vec<bool> = trace.catalog.labels().iter().map(is_executor).collect();
        for (track, position) in trace.tracks.iter().zip(0..) {
            if track.is_device_work() {
                device_work.extend(&rank.pieces(position).0);
                let is_silent = |piece: &&Piece| !has_calls || trace.label(piece.span).hlo.is_some();
                handed_over.extend(rank.pieces(position).0.iter().filter(is_silent));
            } else if track.is_thread() && Some(position) != rank.main && !track.is_input_pool() {
                let executes = track.spans.label.iter().any(|&label| executors[label as usize]);
                let is_handed_over = |piece: &&Piece| match trace.label(piece.span).kind {
                    Kind::HloOp => true,
                    _ => executes || rank.joined.contains_key(&piece.span),
                };
                handed_over.extend(rank.pieces(position).0.iter().filter(is_handed_over));
            }
        }
        (rank.device_work, rank.handed_over) = (Pieces::new(device_work), Pieces::new(handed_over));
        Ok(rank)
    }

    /// A track's work within the window, by the innermost span.
    pub fn pieces(&self, position: u32) -> &Pieces {
        self.pieces[position as usize].get_or_init(|| {
            let (track, mut pieces, mut whole_until) = (&self.trace.tracks[position as usize], Vec::new(), Ps::MIN);
            let spans = track.spans.sound().filter_map(|(span, label, mut time)| {
                let (span, kind) = (SpanRef { track: position, span: span as u32 }, self.trace.catalog[label].kind);
                let counts = if track.device.is_some() { KindSet::DEVICE_WORK.contains(kind) } else { is_call(kind) };
                if !counts || time.duration() == 0 || time.clip(self.window).is_none() {
                    return None;
                }
                if track.device.is_none() {
                    // What runs inside a collective or a runtime call is its own affair.
                    if time.end <= whole_until {
                        return None;
                    }
                    time.start = time.start.max(whole_until);
                    if matches!(kind, Kind::Runtime | Kind::Launch) || self.joined.contains_key(&span) {
                        whole_until = time.end;
                    }
                }
                Some((span, time))
            });
            match track.layout {
                Layout::Nested => share_out(spans, |span, time| pieces.push(Piece { span, time })),
                _ => pieces.extend(spans.map(|(span, time)| Piece { span, time })),
            }
            Pieces::new(pieces)
        })
    }

    /// Where the window ends: in work that outlasts the program's thread, or else on that thread.
    pub fn last_place(&self, step: Option<usize>) -> Option<Place> {
        let host_end = match step {
            Some(step) => self.trace.steps[step].host.map(|host| host.end),
            None => self.main.and_then(|main| self.pieces(main).0.last()).map(|piece| piece.time.end),
        };
        let lasts = [&self.device_work, &self.handed_over].map(|work| work.ended(self.window.end).next());
        let last = lasts.into_iter().flatten().max_by_key(|piece| piece.time.end);
        let outlasting = last.filter(|piece| host_end.is_none_or(|end| piece.time.end >= end));
        outlasting.map(|piece| self.place_of(piece.span)).or(self.main.map(Place::Thread))
    }

    pub fn place_of(&self, span: SpanRef) -> Place {
        if self.trace.track_of(span).device.is_some() { Place::Work(span) } else { Place::Thread(span.track) }
    }

    /// Whether a thread is waiting for its next batch just before `time`.
    pub fn waits_for_input(&self, track: u32, time: Ps) -> bool {
        let begun = self.input_waits.partition_point(|&it| (it.track, self.trace.interval(it).start) < (track, time));
        self.input_waits[..begun].last().is_some_and(|&it| it.track == track && self.trace.interval(it).end >= time)
    }

    pub fn class_of(&self, span: SpanRef) -> Class {
        let label = self.trace.label_id(span);
        match (self.classes[label as usize], self.trace.catalog[label].kind) {
            (Some(rules::Class::Communication), kind) if kind != Kind::Op || self.joined.contains_key(&span) => {
                Class::Communication
            }
            (_, Kind::Launch) => Class::Launch,
            (_, Kind::Input) => Class::Input,
            (Some(rules::Class::Copy), _) => Class::Copy,
            (Some(rules::Class::Wait), _) => Class::Sync,
            // With a device, the host's ops only give it work.
            (Some(rules::Class::Compute), kind) if kind != Kind::Op || self.device_work.0.is_empty() => Class::Compute,
            _ => Class::Host,
        }
    }

    pub fn segment(&self, rank: u32, made: Move, start: WidePs, duration: WidePs) -> Segment {
        let (trace, span) = (self.trace, made.span.map(|span| SpanRef { track: made.track, span }));
        let track = &trace.tracks[made.track as usize];
        let name = match (span, made.class) {
            (Some(span), _) => demangle(trace.name(span)).into_owned(),
            (None, Class::Launch) => "(from launch to start)".to_owned(),
            (None, Class::Queue) => "(between queued work)".to_owned(),
            (None, _) => "(nothing recorded)".to_owned(),
        };
        let track_name = match track.device {
            Some(device) => format!("{} {}", trace.devices[device].name, track.name),
            None => track.name.clone(),
        };
        let source = span.and_then(|span| self.source(span));
        Segment {
            rank,
            track: made.track,
            track_name,
            span: made.span,
            name,
            class: made.class,
            start,
            duration,
            source,
        }
    }

    fn source(&self, span: SpanRef) -> Option<String> {
        let catalog = &*self.trace.catalog;
        let compiled = self.trace.label(span).hlo.and_then(|hlo| catalog.optional(catalog[hlo].source));
        let dispatch = || self.joined.get(&span).and(self.dispatches.before(self.trace.interval(span).start));
        let site = || match self.trace.track_of(span).device {
            Some(_) => self.sites.of(&self.calls, span),
            None => self.sites.of(&self.calls, span).or_else(|| self.sites.of(&self.calls, dispatch()?)),
        };
        compiled.map(str::to_owned).or_else(|| self.sites.source(site()))
    }
}

fn received(trace: &Trace) -> HashMap<u32, Vec<(Ps, SpanRef)>> {
    let ends = |side: LinkSide| {
        let threads = trace.tracks.iter().zip(0..).filter(|(track, _)| track.is_thread());
        threads.flat_map(move |(thread, track)| {
            let links = thread.spans.links.iter().filter(move |it| it.side == side && it.space != LinkSpace::LAUNCH);
            links.map(move |link| ((link.space, link.id), SpanRef { track, span: link.span }))
        })
    };
    let causes: HashMap<_, _> = ends(LinkSide::Cause).collect();
    let mut received: HashMap<u32, Vec<_>> = HashMap::default();
    for (id, effect) in ends(LinkSide::Effect) {
        let began = trace.interval(effect).start;
        let cause = causes.get(&id).filter(|it| it.track != effect.track && trace.interval(**it).start < began);
        received.entry(effect.track).or_default().extend(cause.map(|&cause| (began, cause)));
    }
    received
}
