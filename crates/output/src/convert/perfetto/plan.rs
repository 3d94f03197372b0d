//! Goes through a trace's spans once, and decides all that depends on what came before. The blocks that it gives can
//! then be encoded in any order.

use steplens_formats::perfetto::proto;
use steplens_model::{Interval, LabelId, Layout, Mark, Ps, TIME_LIMIT, Trace};

use super::lanes::Lanes;
use super::tracks::Tracks;
use crate::convert::is_point;
use crate::convert::relay::SPANS_PER_BLOCK;

/// Events of one track.
pub struct Block {
    pub track: usize,
    /// The packets that describe the lanes which it is the first to use.
    pub descriptors: Vec<u8>,
    /// The labels which it is the first to use.
    pub labels: Vec<LabelId>,
    pub edges: Vec<Edge>,
}

/// A begin, an end or an instant.
pub struct Edge {
    pub phase: i32,
    /// Means nothing for an end.
    pub span: u32,
    pub uuid: u64,
    pub time: Ps,
}

pub struct Plan<'a, 'b> {
    trace: &'a Trace,
    tracks: &'a mut Tracks<'b>,
    /// The file's time 0, before which nothing can be.
    earliest: Ps,
    is_interned: Vec<bool>,
    track: usize,
    next_span: usize,
    lanes: Lanes,
    /// By lane.
    uuids: Vec<u64>,
    /// Spans without a start lie end to end on a lane of their own. This is that, and the end of the last.
    unplaced: Option<(u64, Ps)>,
}

impl<'a, 'b> Plan<'a, 'b> {
    pub fn new(trace: &'a Trace, tracks: &'a mut Tracks<'b>, earliest: Ps) -> Self {
        let is_interned = vec![false; trace.catalog.labels().len()];
        let (lanes, uuids) = Default::default();
        Self { trace, tracks, earliest, is_interned, track: 0, next_span: 0, lanes, uuids, unplaced: None }
    }

    fn close(&mut self, time: Ps, block: &mut Block) {
        let end = |lane: usize, time| Edge { phase: proto::END, span: 0, uuid: self.uuids[lane], time };
        self.lanes.close(time, |lane, time| block.edges.push(end(lane, time)));
    }

    fn add(&mut self, index: usize, block: &mut Block) {
        let (spans, span) = (&self.trace.tracks[self.track].spans, index as u32);
        let (label, mark, duration) = (spans.label[index], spans.mark[index], spans.duration[index]);
        if !std::mem::replace(&mut self.is_interned[label as usize], true) {
            block.labels.push(label);
        }
        if !mark.has_start() {
            return self.add_unplaced(span, if mark == Mark::NoTimes { 0 } else { duration }, block);
        }
        let start = spans.start[index].max(self.earliest);
        self.close(start, block);
        let (phase, lane) = match is_point(self.trace.catalog[label].kind, duration) {
            true => (proto::INSTANT, 0),
            false => (proto::BEGIN, self.lanes.open(Interval { start, end: start + duration })),
        };
        if lane == self.uuids.len() {
            self.uuids.push(self.tracks.lane(self.track, self.uuids.first().copied(), &mut block.descriptors));
        }
        block.edges.push(Edge { phase, span, uuid: self.uuids[lane], time: start });
    }

    fn add_unplaced(&mut self, span: u32, duration: Ps, block: &mut Block) {
        let (uuid, start) = *self.unplaced.get_or_insert_with(|| {
            let start = self.trace.extent.map_or(0, |extent| extent.start).max(self.earliest);
            (self.tracks.unplaced(self.track, &mut block.descriptors), start)
        });
        let edge = |phase, time| Edge { phase, span, uuid, time };
        block.edges.extend([edge(proto::BEGIN, start), edge(proto::END, start + duration)]);
        self.unplaced = Some((uuid, (start + duration).min(TIME_LIMIT)));
    }
}

impl Iterator for Plan<'_, '_> {
    type Item = Block;

    fn next(&mut self) -> Option<Block> {
        while self.next_span == self.trace.tracks.get(self.track)?.spans.len() {
            (self.track, self.next_span) = (self.track + 1, 0);
        }
        let (track, first) = (&self.trace.tracks[self.track], self.next_span);
        if first == 0 {
            (self.lanes, self.uuids, self.unplaced) = (Lanes::new(track.layout == Layout::Nested), Vec::new(), None);
        }
        self.next_span = track.spans.len().min(first + SPANS_PER_BLOCK);
        let edges = Vec::with_capacity(2 * (self.next_span - first) + 64);
        let mut block = Block { track: self.track, descriptors: Vec::new(), labels: Vec::new(), edges };
        (first..self.next_span).for_each(|index| self.add(index, &mut block));
        if self.next_span == track.spans.len() {
            self.close(Ps::MAX, &mut block);
        }
        Some(block)
    }
}
