//! The events of one of Perfetto's tracks. Begins and ends are paired as they come, so a slice takes the memory of one span.

use steplens_model::{FlowPhase, LabelId, Mark, Span, Spans, StepId, StrId};

/// Which track an event is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Described(u64),
    Thread {
        pid: i32,
        tid: i64,
    },
    /// Legacy events that are paired by an id, which without a process is global.
    Async {
        pid: Option<i32>,
        id: u64,
        category: Option<StrId>,
    },
    /// A legacy counter.
    Counter {
        pid: i32,
        name: StrId,
    },
}

/// In [`Lane::ends`], of a span that one event gave, and of one that has not ended.
const WHOLE: u64 = u64::MAX;
const OPEN: u64 = u64::MAX - 1;

/// Set in the source of an end that has arguments.
const HAS_ARGUMENTS: u64 = 1 << 62;

#[derive(Clone, Copy, Debug)]
pub struct Flow {
    pub id: u64,
    pub time: i64,
    /// None if only its place among the others tells whether it begins the flow.
    pub phase: Option<FlowPhase>,
    /// Legacy ids hold only within a category.
    pub category: Option<StrId>,
}

/// Times are the trace's nanoseconds, or with `origin_ns` picoseconds since then.
#[derive(Debug, Default)]
pub struct Lane {
    /// Set if steplens wrote it, and so in order.
    pub origin_ns: Option<i64>,
    pub spans: Spans,
    /// Empty, or up to the last span that has one.
    pub steps: Vec<Option<StepId>>,
    pub flows: Vec<Flow>,
    pub samples: Vec<(i64, f64)>,
    /// The time and the source of each end without a begin.
    pub strays: Vec<(i64, u64)>,
    /// Whether its slices are states, which are no work.
    pub has_states: bool,
    /// Each span's end's source, unless steplens wrote it.
    ends: Vec<u64>,
    /// With the mark that each has once it ends.
    open: Vec<(u32, Mark)>,
    last: i64,
    is_disordered: bool,
}

impl Lane {
    /// Adds a slice, which without a duration has only begun, and gives its position.
    #[inline]
    pub fn add(&mut self, start: i64, duration: Option<i64>, label: LabelId, source: u64, mark: Mark) -> u32 {
        let so_far = if duration.is_some() { mark } else { Mark::LeftOpen };
        let span = self.spans.push(Span { start, duration: duration.unwrap_or(0), label, source, mark: so_far });
        if self.origin_ns.is_none() {
            self.ends.push(if duration.is_some() { WHOLE } else { OPEN });
        }
        if duration.is_none() {
            self.pass(start);
            self.open.push((span, mark));
        }
        span
    }

    /// Ends the innermost slice, and gives its start.
    #[inline]
    pub fn end(&mut self, time: i64, source: u64, has_arguments: bool) -> Option<i64> {
        let source = source | if has_arguments { HAS_ARGUMENTS } else { 0 };
        self.pass(time);
        let Some((span, mark)) = self.open.pop() else {
            self.strays.push((time, source));
            return None;
        };
        let (span, start) = (span as usize, self.spans.start[span as usize]);
        (self.spans.duration[span], self.spans.mark[span]) = (time - start, mark);
        self.ends.get_mut(span).into_iter().for_each(|end| *end = source);
        Some(start)
    }

    pub fn end_state(&mut self, time: i64, source: u64) {
        self.has_states = true;
        if !self.open.is_empty() {
            self.end(time, source, false);
        }
    }

    /// Whole slices may come in any order. A step back within one, or after a lone end, means that pairs are wrong.
    #[inline]
    fn pass(&mut self, time: i64) {
        self.is_disordered |= time < self.last && !(self.open.is_empty() && self.strays.is_empty());
        self.last = time;
    }

    /// Pairs again by time if need be, and lets what never ended last until `last`. Adds the sources of each begin and of
    /// its end, where that has arguments, to `pairs`.
    pub fn close(&mut self, last: i64, pairs: &mut Vec<(u64, u64)>) {
        // An end before its begin in the file leaves both alone.
        if self.origin_ns.is_none() && (self.is_disordered || !(self.open.is_empty() || self.strays.is_empty())) {
            self.pair_by_time();
        }
        let last = if self.origin_ns.is_some() { self.last } else { last };
        for (span, _) in std::mem::take(&mut self.open) {
            self.spans.duration[span as usize] = last - self.spans.start[span as usize];
        }
        let both = self.spans.source.iter().zip(std::mem::take(&mut self.ends));
        pairs.extend(
            both.filter(|&(_, end)| end < OPEN && end & HAS_ARGUMENTS != 0).map(|(it, end)| (it, end ^ HAS_ARGUMENTS)),
        );
    }

    fn pair_by_time(&mut self) {
        let mut edges: Vec<_> = self.strays.drain(..).map(|(time, source)| (time, source, None)).collect();
        for (span, end) in self.ends.iter_mut().enumerate().filter(|(_, end)| **end != WHOLE) {
            let start = self.spans.start[span];
            edges.push((start, self.spans.source.get(span), Some(span as u32)));
            edges.extend((*end != OPEN).then(|| (start + self.spans.duration[span], *end, None)));
            (*end, self.spans.mark[span]) = (OPEN, Mark::LeftOpen);
        }
        edges.sort_unstable_by_key(|&(time, source, begun)| (time, source & !HAS_ARGUMENTS, begun));
        self.open.clear();
        for (time, source, begun) in edges {
            match begun {
                Some(span) => self.open.push((span, Mark::Sound)),
                None => drop(self.end(time, source, false)),
            }
        }
    }
}
