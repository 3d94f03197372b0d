//! One row of a track, with an index that gives any zoom level in time proportional to the pixels.
//!
//! The index is a tree over the row's spans. A query stops at a node that is narrower than a pixel. Nodes break at
//! the widest gaps rather than at a fixed count, so a burst of work is one node and is not opened to find its edges.

use std::ops::Range;

use steplens_model::{Interval, LabelId, Layout, Mark, Ps, Spans};

/// More rows than this share the last.
const MAX_ROWS: usize = 512;
const MAX_ASYNC_ROWS: usize = 64;

const MAX_CHILDREN: usize = 16;

/// About one gap in this many ends a node.
const MEAN_CHILDREN: usize = 12;

/// A span, or neighbours that are too short to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub time: Interval,
    /// The sum of the spans' durations.
    pub covered: Ps,
    /// That of the span which covers most, roughly.
    pub label: LabelId,
    pub is_single: bool,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    time: Interval,
    covered: Ps,
    label: LabelId,
    /// Its children run from here to where those of the next node begin.
    first: u32,
}

#[derive(Debug, Default)]
pub struct Row {
    /// Positions on the track, in order.
    pub spans: Vec<u32>,
    /// From the parents of the spans up to the root's children.
    levels: Vec<Vec<Node>>,
}

/// Where a span is drawn. One without a trustworthy end is an instant.
#[inline]
pub fn drawn(spans: &Spans, index: usize) -> Interval {
    let interval = spans.interval(index);
    if spans.mark[index] == Mark::Sound { interval } else { Interval { end: interval.start, ..interval } }
}

/// Deals out a track's spans so that none in a row overlap: by depth on a thread, else to the first row with room.
pub fn rows(spans: &Spans, layout: Layout) -> Vec<Row> {
    let (mut rows, mut ends): (Vec<Vec<u32>>, Vec<Ps>) = (Vec::new(), Vec::new());
    for index in (0..spans.len()).filter(|&index| spans.mark[index].has_start()) {
        let time = drawn(spans, index);
        let row = if layout == Layout::Nested {
            while ends.pop_if(|end| *end <= time.start).is_some() {}
            ends.len().min(MAX_ROWS - 1)
        } else {
            ends.iter().position(|&end| end <= time.start).unwrap_or(ends.len().min(MAX_ASYNC_ROWS - 1))
        };
        match ends.get_mut(row) {
            Some(end) => *end = time.end.max(*end),
            None => ends.push(time.end),
        }
        if row == rows.len() {
            rows.push(Vec::new());
        }
        rows[row].push(index as u32);
    }
    rows.into_iter().map(|row| Row::new(row, spans)).collect()
}

impl Row {
    pub fn new(mut members: Vec<u32>, spans: &Spans) -> Self {
        members.shrink_to_fit();
        let mut levels: Vec<Vec<Node>> = Vec::new();
        if members.len() > MAX_CHILDREN {
            levels.push(group(members.len(), |position| leaf(spans, members[position])));
        }
        while let Some(below) = levels.last().filter(|level| level.len() > MAX_CHILDREN) {
            levels.push(group(below.len(), |position| below[position]));
        }
        Self { spans: members, levels }
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&self.spans[..]) + self.levels.iter().map(|level| size_of_val(&level[..])).sum::<usize>()
    }

    /// How many spans begin before `time`.
    pub fn begun(&self, spans: &Spans, time: Ps) -> usize {
        self.spans.partition_point(|&span| spans.start[span as usize] < time)
    }

    /// Calls `visit` in time order with pieces that hold every span that touches `window`. Those of several spans
    /// last at most `grain`.
    pub fn visit(&self, spans: &Spans, window: Interval, grain: Ps, visit: &mut impl FnMut(Piece)) {
        let top = self.levels.len();
        self.descend(&Search { spans, window, grain }, top, 0..self.len_of(top), visit);
    }

    /// Level 0 is the spans.
    fn len_of(&self, level: usize) -> usize {
        level.checked_sub(1).map_or(self.spans.len(), |level| self.levels[level].len())
    }

    fn descend(&self, search: &Search<'_>, level: usize, range: Range<usize>, visit: &mut impl FnMut(Piece)) {
        let touches = |node: &Node| node.time.end >= search.window.start && node.time.start <= search.window.end;
        let piece = |Node { time, covered, label, .. }, is_single| Piece { time, covered, label, is_single };
        let Some(below) = level.checked_sub(1) else {
            let leaves = self.spans[range].iter().map(|&span| leaf(search.spans, span));
            return leaves.filter(touches).for_each(|leaf| visit(piece(leaf, true)));
        };
        let nodes = &self.levels[below];
        for position in range.filter(|&position| touches(&nodes[position])) {
            let node = nodes[position];
            let children =
                node.first as usize..nodes.get(position + 1).map_or(self.len_of(below), |next| next.first as usize);
            if children.len() > 1 && node.time.duration() <= search.grain {
                visit(piece(node, false));
            } else {
                self.descend(search, below, children, visit);
            }
        }
    }
}

struct Search<'a> {
    spans: &'a Spans,
    window: Interval,
    grain: Ps,
}

#[inline]
fn leaf(spans: &Spans, span: u32) -> Node {
    let time = drawn(spans, span as usize);
    Node { time, covered: time.duration(), label: spans.label[span as usize], first: span }
}

/// The parents of `len` nodes, of which there are at least two.
fn group(len: usize, child: impl Fn(usize) -> Node) -> Vec<Node> {
    // The sample's stride is irregular, or it could fall in step with a repeating workload.
    let sampled = (0..len.min(512)).map(|sample| (sample as u64 * 2_654_435_761 % (len as u64 - 1)) as usize);
    let mut distances: Vec<Ps> =
        sampled.map(|position| child(position + 1).time.start - child(position).time.start).collect();
    let rank = distances.len() - 1 - distances.len() / MEAN_CHILDREN;
    let wide = *distances.select_nth_unstable(rank).1;

    let mut parents: Vec<Node> = Vec::with_capacity(len / 6);
    let (mut previous_start, mut most_covered) = (0, 0);
    for position in 0..len {
        let node = child(position);
        // Each level must shrink, however the gaps fall.
        let may_break = parents.len() <= position / 2;
        match parents.last_mut() {
            Some(parent)
                if position - (parent.first as usize) < MAX_CHILDREN
                    && !(may_break && node.time.start - previous_start > wide) =>
            {
                parent.time.end = parent.time.end.max(node.time.end);
                parent.covered = parent.covered.saturating_add(node.covered);
                if node.covered > most_covered {
                    (parent.label, most_covered) = (node.label, node.covered);
                }
            }
            _ => {
                parents.push(Node { first: position as u32, ..node });
                most_covered = node.covered;
            }
        }
        previous_start = node.time.start;
    }
    parents.shrink_to_fit();
    parents
}
