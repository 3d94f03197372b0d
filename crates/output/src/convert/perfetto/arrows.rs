//! Launches, links and flows as the flow ids of slices.
//!
//! Perfetto draws an arrow from each slice with an id to the next with the same, so a launch has an id for each piece
//! of its work.

use std::hash::{BuildHasher, Hash};

use rayon::prelude::*;
use steplens_model::{FlowPhase, FlowPoint, Link, LinkSide, LinkSpace, Ps, SpanRef, Spans, Trace, partition_near};

use super::wire::push_fixed;

/// Fields of `TrackEvent`.
const FLOW: u32 = 47;
const TERMINATING_FLOW: u32 = 48;

pub struct Arrows {
    /// Of the trace within the file.
    position: u32,
    /// Both ends of all launches, in order.
    launches: Vec<(u64, LinkSide, SpanRef)>,
    /// The spans that the points of flows lie in, in order, with the flow's id and whether it ends there.
    points: Vec<(SpanRef, u64, bool)>,
}

/// Where the last search ended. The next one is mostly near.
#[derive(Default)]
pub struct Near {
    launch: usize,
    point: usize,
}

impl Arrows {
    pub fn new(trace: &Trace, position: u32) -> Self {
        let mut this = Self { position, launches: Vec::new(), points: Vec::new() };
        for (spans, track) in trace.tracks.iter().map(|track| &track.spans).zip(0..) {
            let links = spans.links.iter().filter(|link| link.space == LinkSpace::LAUNCH);
            let placed = links.filter(|link| spans.mark[link.span as usize].has_start());
            this.launches.extend(placed.map(|link| (link.id, link.side, SpanRef { track, span: link.span })));
        }
        this.launches.par_sort_unstable();

        let mut points: Vec<&FlowPoint> = trace.flows.iter().collect();
        points.par_sort_by_key(|point| (point.track, point.time));
        for points in points.chunk_by(|a, b| a.track == b.track) {
            let mut finder = Finder { spans: &trace.tracks[points[0].track as usize].spans, next: 0, open: Vec::new() };
            for &&FlowPoint { category, id, phase, track, time } in points {
                let span = if phase == FlowPhase::EndAtNext { finder.at_or_after(time) } else { finder.around(time) };
                let (id, is_last) = (this.id((category, id)), matches!(phase, FlowPhase::End | FlowPhase::EndAtNext));
                this.points.extend(span.map(|span| (SpanRef { track, span: span as u32 }, id, is_last)));
            }
        }
        this.points.par_sort_unstable();
        this
    }

    fn id(&self, key: impl Hash) -> u64 {
        foldhash::quality::FixedState::default().hash_one((self.position, key)).max(1)
    }

    /// Adds the flow ids of a span, whose own `links` are given, and tells how many of the first only draw its launch.
    #[inline]
    pub fn push(&self, span: SpanRef, links: &[Link], launch: Option<u64>, near: &mut Near, out: &mut Vec<u8>) -> u32 {
        near.point = partition_near(&self.points, near.point, |point| point.0 < span);
        let points = self.points[near.point..].iter().take_while(|point| point.0 == span);
        let links = links.iter().filter(|link| link.space != LinkSpace::LAUNCH);
        let mut count = 0;
        if let Some(id) = launch {
            near.launch = partition_near(&self.launches, near.launch, |end| end.0 < id);
            // Of several calls with one id, the first is the launch.
            if let [(first, LinkSide::Cause, call), ref rest @ ..] = self.launches[near.launch..]
                && first == id
            {
                let work = &rest[partition_near(rest, 0, |end| (end.0, end.1) == (id, LinkSide::Cause))..];
                let work = &work[..partition_near(work, 0, |end| end.0 == id)];
                if call == span {
                    work.iter().for_each(|&(.., work)| push_fixed(out, FLOW, self.id((id, work))));
                    count = work.len() as u32;
                } else if work.binary_search_by_key(&span, |end| end.2).is_ok() {
                    // It must come first, and terminating ids come last.
                    let is_alone = points.clone().next().is_none() && links.clone().next().is_none();
                    push_fixed(out, if is_alone { TERMINATING_FLOW } else { FLOW }, self.id((id, span)));
                    count = 1;
                }
            }
        }
        links.for_each(|link| push_fixed(out, FLOW, self.id((link.space, link.id, 0_u8))));
        points.for_each(|&(_, id, is_last)| push_fixed(out, if is_last { TERMINATING_FLOW } else { FLOW }, id));
        count
    }
}

/// Finds the spans of a track at times that only rise.
struct Finder<'a> {
    spans: &'a Spans,
    next: usize,
    open: Vec<usize>,
}

impl Finder<'_> {
    fn around(&mut self, time: Ps) -> Option<usize> {
        let spans = self.spans;
        while let Some(&start) = spans.start.get(self.next).filter(|&&start| start <= time) {
            while self.open.pop_if(|span| spans.interval(*span).end < start).is_some() {}
            self.open.extend(spans.mark[self.next].has_start().then_some(self.next));
            self.next += 1;
        }
        while self.open.pop_if(|span| spans.interval(*span).end < time).is_some() {}
        self.open.last().copied()
    }

    fn at_or_after(&self, time: Ps) -> Option<usize> {
        Some(self.spans.start.partition_point(|&start| start < time)).filter(|&span| span < self.spans.len())
    }
}
