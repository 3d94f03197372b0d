//! The spans of one track, in columns.
//!
//! A span costs 25 bytes, or 29. Its arguments stay in the file and its parent is not stored: in start order, longer
//! first, a span's descendants are the spans that follow it and start before its end.

use std::ops::Range;

use rayon::prelude::*;

use crate::{Interval, LabelId, Ps, Sources, heap, partition_near};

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
    pub source: Sources,
    pub mark: Vec<Mark>,
    /// The ends of links, in span order. Most spans have none.
    pub links: Vec<Link>,
}

impl Spans {
    /// `len` blank spans, for a reader to fill in place from the first `bytes` of a file.
    pub fn blank(len: usize, bytes: u64) -> Self {
        Self {
            start: vec![0; len],
            duration: vec![0; len],
            label: vec![0; len],
            source: Sources::blank(len, bytes),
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

    /// The same for rare labels. They are looked for in parallel, since one thread often has most of a trace's spans.
    pub fn sound_among(&self, is_chosen: &[bool]) -> impl Iterator<Item = (usize, LabelId, Interval)> {
        let of_part = |part: Range<usize>| {
            let mut found = Vec::new();
            for (index, &label) in part.clone().zip(&self.label[part]) {
                if is_chosen[label as usize] && self.mark[index] == Mark::Sound {
                    found.push(index as u32);
                }
            }
            found
        };
        let found = self.parts().map(of_part).collect::<Vec<_>>().into_iter().flatten();
        found.map(|index| (index as usize, self.label[index as usize], self.interval(index as usize)))
    }

    /// The positions of the spans, in stretches that are worth a task each.
    pub fn parts(&self) -> impl IndexedParallelIterator<Item = Range<usize>> + use<> {
        const PART: usize = 1 << 16;
        let len = self.len();
        (0..len.div_ceil(PART)).into_par_iter().map(move |part| part * PART..len.min((part + 1) * PART))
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
    #[inline(always)]
    pub fn push(&mut self, span: Span) -> u32 {
        self.start.push(span.start);
        self.duration.push(span.duration);
        self.label.push(span.label);
        self.source.push(span.source);
        self.mark.push(span.mark);
        (self.len() - 1) as u32
    }

    /// Makes room for `more` spans.
    pub fn reserve(&mut self, more: usize) {
        self.start.reserve(more);
        self.duration.reserve(more);
        self.label.reserve(more);
        self.source.reserve(more);
        self.mark.reserve(more);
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
        self.source.append(&other.source);
        self.mark.extend(other.mark);
    }

    /// Roughly the memory in use.
    pub fn heap_bytes(&self) -> usize {
        let times = heap::of_list(&self.start) + heap::of_list(&self.duration);
        let others = heap::of_list(&self.label) + self.source.heap_bytes() + heap::of_list(&self.mark);
        times + others + heap::of_list(&self.links)
    }
}
