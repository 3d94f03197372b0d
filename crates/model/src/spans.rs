//! The spans of one track, in columns.
//!
//! A span costs 29 bytes. Its arguments stay in the file and its parent is not stored: in start order, longer
//! first, a span's descendants are the spans that follow it and start before its end.

use std::cmp::Reverse;

use crate::{Interval, LabelId, Ps, partition_near};

/// Why a span's times cannot be taken as recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Mark {
    /// They can.
    #[default]
    Sound,
    /// A sum over several occurrences, which has no start.
    Aggregate,
    /// The start was lost; the duration is plausible.
    NoStart,
    /// Both the start and the duration were lost.
    NoTimes,
    /// The end was never recorded.
    LeftOpen,
    /// Device work that lasts across the work queued behind it.
    Runaway,
}

impl Mark {
    /// Whether the span's start is known.
    #[inline]
    pub fn has_start(self) -> bool {
        matches!(self, Self::Sound | Self::LeftOpen | Self::Runaway)
    }

    /// Whether the span's duration is known.
    #[inline]
    pub fn has_duration(self) -> bool {
        matches!(self, Self::Sound | Self::Aggregate | Self::NoStart)
    }

    /// The name that tables show; none for a sound span.
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::Sound => None,
            Self::Aggregate => Some("aggregate"),
            Self::NoStart => Some("no-start"),
            Self::NoTimes => Some("no-times"),
            Self::LeftOpen => Some("left-open"),
            Self::Runaway => Some("runaway"),
        }
    }

    /// The reverse of [`Self::name`].
    pub fn named(name: &[u8]) -> Self {
        let marks = [Self::Aggregate, Self::NoStart, Self::NoTimes, Self::LeftOpen, Self::Runaway];
        marks.into_iter().find(|mark| mark.name().map(str::as_bytes) == Some(name)).unwrap_or_default()
    }
}

/// A family of link ids. Equal ids join spans only within one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LinkSpace(pub u16);

impl LinkSpace {
    /// Joins a host call to the device work that it started.
    pub const LAUNCH: Self = Self(u16::MAX);
}

/// Which end of a link a span is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LinkSide {
    /// The span that hands work over.
    Cause,
    /// A span that does the work.
    Effect,
}

/// One end of a link. A cause may have many effects, as a graph launch does, and either end may be missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// The position of the span on its track.
    pub span: u32,
    /// Which end the span is.
    pub side: LinkSide,
    /// The family of `id`.
    pub space: LinkSpace,
    /// What the ends have in common.
    pub id: u64,
}

/// One row of [`Spans`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// When it began.
    pub start: Ps,
    /// How long it lasted; never negative.
    pub duration: Ps,
    /// What it is.
    pub label: LabelId,
    /// Where its record lies in the uncompressed file.
    pub source: u64,
    /// Whether its times can be trusted.
    pub mark: Mark,
}

/// Spans in columns of equal length, with the fields of [`Span`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Spans {
    pub start: Vec<Ps>,
    pub duration: Vec<Ps>,
    pub label: Vec<LabelId>,
    pub source: Vec<u64>,
    pub mark: Vec<Mark>,
    /// The ends of links, in span order. Most spans have none.
    pub links: Vec<Link>,
}

impl Spans {
    /// `len` blank spans, for a reader to fill in place.
    pub fn blank(len: usize) -> Self {
        Self {
            start: vec![0; len],
            duration: vec![0; len],
            label: vec![0; len],
            source: vec![0; len],
            mark: vec![Mark::Sound; len],
            links: Vec::new(),
        }
    }

    /// The number of spans.
    #[inline]
    pub fn len(&self) -> usize {
        self.start.len()
    }

    /// Whether there is no span.
    pub fn is_empty(&self) -> bool {
        self.start.is_empty()
    }

    /// The times of a span as recorded.
    #[inline]
    pub fn interval(&self, index: usize) -> Interval {
        let start = self.start[index];
        Interval { start, end: start + self.duration[index] }
    }

    /// The position, label and times of each sound span.
    #[inline]
    pub fn sound(&self) -> impl Iterator<Item = (usize, LabelId, Interval)> + '_ {
        let times = self.start.iter().zip(&self.duration);
        let rows = times.zip(self.label.iter().zip(&self.mark)).enumerate();
        rows.filter_map(|(index, ((&start, &duration), (&label, &mark)))| {
            (mark == Mark::Sound).then_some((index, label, Interval { start, end: start + duration }))
        })
    }

    /// The same, of those whose label `is_chosen`. Of the others it reads nothing but the label.
    #[inline]
    pub fn sound_where(&self, is_chosen: impl Fn(LabelId) -> bool) -> impl Iterator<Item = (usize, LabelId, Interval)> {
        let chosen = self.label.iter().enumerate().filter(move |&(_, &label)| is_chosen(label));
        chosen
            .filter(|&(index, _)| self.mark[index] == Mark::Sound)
            .map(|(index, &label)| (index, label, self.interval(index)))
    }

    /// The id that joins a span to its launch or to the work that it launched.
    pub fn launch_id(&self, index: usize) -> Option<u64> {
        self.links_of(index).iter().find(|link| link.space == LinkSpace::LAUNCH).map(|link| link.id)
    }

    /// The link ends of one span.
    pub fn links_of(&self, index: usize) -> &[Link] {
        // Links are spread evenly enough that a span's place among the spans tells its place among them.
        let guess = index.saturating_mul(self.links.len()) / self.len().max(1);
        let rest = &self.links[partition_near(&self.links, guess, |link| (link.span as usize) < index)..];
        &rest[..rest.iter().take_while(|link| link.span as usize == index).count()]
    }

    /// The ends of launch links on one side.
    pub fn launch_links(&self, side: LinkSide) -> impl Iterator<Item = &Link> {
        self.links.iter().filter(move |link| link.space == LinkSpace::LAUNCH && link.side == side)
    }

    /// Adds a span and gives its position.
    #[inline]
    pub fn push(&mut self, span: Span) -> u32 {
        self.start.push(span.start);
        self.duration.push(span.duration);
        self.label.push(span.label);
        self.source.push(span.source);
        self.mark.push(span.mark);
        (self.len() - 1) as u32
    }

    /// Adds all of `other`, with its links.
    pub fn append(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
            return;
        }
        let shift = self.len() as u32;
        self.links.extend(other.links.iter().map(|link| Link { span: link.span + shift, ..*link }));
        self.start.extend(other.start);
        self.duration.extend(other.duration);
        self.label.extend(other.label);
        self.source.extend(other.source);
        self.mark.extend(other.mark);
    }

    /// Puts the spans in start order, longer first, then in file order. If any moved, gives each one's new position.
    pub fn sort(&mut self) -> Option<Vec<u32>> {
        let keys = || self.start.iter().zip(&self.duration).map(|(&start, &duration)| (start, Reverse(duration)));
        if keys().is_sorted() {
            return None;
        }
        let mut order: Vec<(Ps, u32)> = self.start.iter().copied().zip(0..).collect();
        if !sort_if_nearly_sorted(&mut order) {
            // Other producers write a few long sorted runs, which the stable sort merges in near-linear time.
            order.sort_by_key(|&(start, _)| start);
        }
        for ties in order.chunk_by_mut(|a, b| a.0 == b.0).filter(|ties| ties.len() > 1) {
            ties.sort_by_key(|&(_, old)| (Reverse(self.duration[old as usize]), self.source[old as usize]));
        }

        let mut moved_to = vec![0; order.len()];
        for (new, &(start, old)) in order.iter().enumerate() {
            self.start[new] = start;
            moved_to[old as usize] = new as u32;
        }
        gather(&mut self.duration, &order);
        gather(&mut self.label, &order);
        gather(&mut self.source, &order);
        gather(&mut self.mark, &order);
        for link in &mut self.links {
            link.span = moved_to[link.span as usize];
        }
        self.links.sort_by_key(|link| link.span);
        Some(moved_to)
    }

    /// Roughly the memory in use.
    pub fn heap_bytes(&self) -> usize {
        self.len() * 29 + size_of_val(&self.links[..])
    }
}

/// A stable sort by insertion, which gives up once spans have to move more than a few places each.
fn sort_if_nearly_sorted(order: &mut [(Ps, u32)]) -> bool {
    const MOVES_PER_SPAN: usize = 8;
    let mut moves = 0;
    for from in 1..order.len() {
        let (item, mut to) = (order[from], from);
        while to > 0 && order[to - 1].0 > item.0 {
            order[to] = order[to - 1];
            to -= 1;
        }
        order[to] = item;
        moves += from - to;
        if moves / MOVES_PER_SPAN > from + 1024 {
            return false;
        }
    }
    true
}

fn gather<T: Copy>(column: &mut Vec<T>, order: &[(Ps, u32)]) {
    *column = order.iter().map(|&(_, old)| column[old as usize]).collect();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slight_and_great_disorder_sort_as_a_plain_sort_does() {
        for jitter in [3, 40, 100_000] {
            let mut spans = Spans::default();
            for source in 0..5000_u64 {
                let noise = source.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
                let (start, duration) = ((source + noise % jitter) as Ps, (noise / jitter % 3) as Ps);
                spans.push(Span { start, duration, label: 0, source, mark: Mark::Sound });
            }
            let mut want = spans.source.clone();
            want.sort_by_key(|&old| (spans.start[old as usize], Reverse(spans.duration[old as usize])));
            spans.sort();
            assert_eq!(spans.source, want);
        }
    }
}
