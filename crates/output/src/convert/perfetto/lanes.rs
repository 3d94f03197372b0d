//! Turns spans into begins and ends. On a track of Perfetto's they must nest, so one of ours may need several: its lanes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use steplens_model::{Interval, Ps};

/// The first lane takes whatever fits. Each of the others takes one span at a time.
#[derive(Default)]
pub struct Lanes {
    /// Whether a span may lie within another on the first lane.
    nests: bool,
    /// The ends of the spans that are open on the first lane.
    open: Vec<Ps>,
    busy: BinaryHeap<Reverse<(Ps, usize)>>,
    free: BinaryHeap<Reverse<usize>>,
}

impl Lanes {
    pub fn new(nests: bool) -> Self {
        Self { nests, ..Self::default() }
    }

    /// Gives `end` the lane and the end of each open span that does not last beyond `time`.
    #[inline]
    pub fn close(&mut self, time: Ps, mut end: impl FnMut(usize, Ps)) {
        while let Some(at) = self.open.pop_if(|at| *at <= time) {
            end(0, at);
        }
        while let Some(&Reverse((at, lane))) = self.busy.peek().filter(|first| first.0.0 <= time) {
            self.busy.pop();
            self.free.push(Reverse(lane));
            end(lane, at);
        }
    }

    /// The lane of the next span in start order, once all up to its start has been closed. Lanes count up from 0.
    #[inline]
    pub fn open(&mut self, span: Interval) -> usize {
        if self.open.last().is_none_or(|&end| self.nests && span.end <= end) {
            self.open.push(span.end);
            return 0;
        }
        let lane = self.free.pop().map_or(self.busy.len() + 1, |Reverse(lane)| lane);
        self.busy.push(Reverse((span.end, lane)));
        lane
    }
}
