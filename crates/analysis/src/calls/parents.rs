//! The call around each span of a thread: the nearest call before it that lasts until its end.
//!
//! Findings ask about a few thousand spans, and a search answers those with next to no memory. Whoever asks about many
//! gets them all from one sweep.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use steplens_model::{Catalog, Kind, Mark, Ps, Spans, Track};

use super::is_call;

const NO_PARENT: u32 = u32::MAX;

const FAN_OUT: usize = 32;

/// A search costs about as much as sweeping this many spans.
const SPANS_PER_SEARCH: usize = 32;

pub struct Parents<'a> {
    spans: &'a Spans,
    catalog: &'a Catalog,
    /// That of `spans`, or 0 if they are not a thread's.
    len: usize,
    searches: AtomicUsize,
    /// The latest end in each group of spans, then in each group of those groups, and so on.
    latest_ends: OnceLock<Vec<Vec<Ps>>>,
    all: OnceLock<Vec<u32>>,
}

impl<'a> Parents<'a> {
    pub fn new(track: &'a Track, catalog: &'a Catalog) -> Self {
        let (spans, len) = (&track.spans, if track.is_thread() { track.spans.len() } else { 0 });
        Self { spans, catalog, len, searches: AtomicUsize::new(0), latest_ends: OnceLock::new(), all: OnceLock::new() }
    }

    #[inline]
    pub fn of(&self, span: usize) -> Option<u32> {
        if self.all.get().is_none()
            && span < self.len
            && self.searches.fetch_add(1, Relaxed) < self.len / SPANS_PER_SEARCH
        {
            return self.search(span);
        }
        self.all().get(span).copied().filter(|&parent| parent != NO_PARENT)
    }

    pub fn all(&self) -> &[u32] {
        self.all.get_or_init(|| {
            let mut open = Vec::<(Ps, u32)>::new();
            let parent = |span: usize| {
                let Some((holds_others, until)) = self.needs(span) else { return NO_PARENT };
                while open.pop_if(|&mut (end, _)| end < until).is_some() {}
                let parent = open.last().map_or(NO_PARENT, |&(_, parent)| parent);
                open.extend(holds_others.then(|| (self.spans.interval(span).end, span as u32)));
                parent
            };
            (0..self.len).map(parent).collect()
        })
    }

    /// For a span with a start: whether it can be a parent, and until when its own must last.
    #[inline]
    fn needs(&self, span: usize) -> Option<(bool, Ps)> {
        let (time, mark) = (self.spans.interval(span), self.spans.mark[span]);
        let kind = self.catalog[self.spans.label[span]].kind;
        // A frame that was open when the recording ended still holds all that it called.
        let holds_others = is_call(kind) && (mark == Mark::Sound || kind == Kind::Frame);
        // An annotation begins inside the call that opens it, but belongs to whatever holds all of it.
        let until = if holds_others { time.end.max(time.start + 1) } else { time.start + 1 };
        mark.has_start().then_some((holds_others, until))
    }

    fn search(&self, span: usize) -> Option<u32> {
        let ((_, until), levels) = (self.needs(span)?, self.latest_ends());
        // Back through the span's own group, then through the groups before that one, and so on up.
        (0..=levels.len()).find_map(|level| {
            let own = span / FAN_OUT.pow(level as u32);
            (own / FAN_OUT * FAN_OUT..own).rev().find_map(|node| self.last_within(levels, level, node, until))
        })
    }

    /// The last call under a node that lasts `until` then. At level 0, a node is a span.
    fn last_within(&self, levels: &[Vec<Ps>], level: usize, node: usize, until: Ps) -> Option<u32> {
        let Some(below) = level.checked_sub(1) else {
            let is_parent = self.spans.interval(node).end >= until && self.needs(node).is_some_and(|(holds, _)| holds);
            return is_parent.then_some(node as u32);
        };
        let mut children = (levels[below][node] >= until).then(|| (node * FAN_OUT..(node + 1) * FAN_OUT).rev())?;
        children.find_map(|child| self.last_within(levels, below, child, until))
    }

    /// Only of whole groups, since no search looks into the one that it starts from.
    fn latest_ends(&self) -> &[Vec<Ps>] {
        if let Some(levels) = self.latest_ends.get() {
            return levels;
        }
        // Outside the lock: a thread that waits for its helpers may take up another search meanwhile.
        let groups = self.spans.start.par_chunks_exact(FAN_OUT).zip(self.spans.duration.par_chunks_exact(FAN_OUT));
        let latest = |(starts, durations): (&[Ps], &[Ps])| {
            starts.iter().zip(durations).map(|(start, duration)| start + duration).fold(Ps::MIN, Ps::max)
        };
        let above = |ends: &Vec<Ps>| {
            (ends.len() >= FAN_OUT)
                .then(|| ends.chunks_exact(FAN_OUT).flat_map(|it| it.iter().max()).copied().collect())
        };
        let levels = std::iter::successors(Some(groups.with_min_len(4096).map(latest).collect()), above).collect();
        self.latest_ends.get_or_init(|| levels)
    }
}

#[cfg(test)]
mod tests {
    use steplens_model::{Label, Span};

    use super::*;

    #[test]
    fn a_search_finds_what_the_sweep_does() {
        let mut catalog = Catalog::default();
        let labels = [Kind::Op, Kind::Frame, Kind::Step].map(|kind| {
            let name = catalog.text("call");
            catalog.label(Label::new(name, kind))
        });
        for len in [0, 31, 32, 33, 1024, 1025, 3000] {
            let mut spans = Spans::default();
            for number in 0..len {
                let noise = (number + 1_u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24;
                let mark = [Mark::LeftOpen, Mark::NoStart].get(noise as usize % 23).copied().unwrap_or_default();
                let duration = if number == 1 { 9000 } else { (noise >> 8) % (4 << (noise.trailing_zeros() % 10)) };
                let (start, label) = ((number - number % 2) as Ps, labels[(noise >> 20) as usize % 3]);
                spans.push(Span { start, duration: duration as Ps, label, source: number, mark });
            }
            spans.sort();
            let (searches, latest_ends, all) = Default::default();
            let parents = Parents { spans: &spans, catalog: &catalog, len: spans.len(), searches, latest_ends, all };
            let found: Vec<_> = (0..spans.len()).map(|span| parents.search(span).unwrap_or(NO_PARENT)).collect();
            assert_eq!(found, parents.all());
        }
    }
}
