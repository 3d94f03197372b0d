//! Traces in a third of their memory. Unpacking them takes far less than reading their file again.

use prost::encoding::{decode_varint, encode_varint};
use rayon::prelude::*;
use steplens_model::{Link, LinkSide, LinkSpace, Mark, PS_PER_NS, Sources, Spans, StepId, Trace, Track};

/// A file's traces without their tracks' long columns, and those as differences in varints.
#[derive(Debug)]
pub struct Packed {
    shells: Vec<Trace>,
    columns: Vec<Columns>,
}

#[derive(Debug)]
struct Columns {
    /// What all times are multiples of. Most clocks count nanoseconds.
    tick: i64,
    start: Column,
    duration: Column,
    label: Column,
    source: Column,
    /// Those that are not sound.
    marks: Vec<(u32, Mark)>,
    steps: Column,
    link_span: Column,
    link_end: Column,
    link_id: Column,
}

#[derive(Debug)]
struct Column {
    len: usize,
    bytes: Box<[u8]>,
}

impl Packed {
    pub fn new(mut traces: Vec<Trace>) -> Self {
        let columns = tracks_of(&mut traces).map(Columns::take).collect();
        Self { shells: traces, columns }
    }

    pub fn unpack(&self) -> Vec<Trace> {
        let mut traces = self.shells.clone();
        tracks_of(&mut traces).zip(&self.columns).for_each(|(track, columns)| columns.fill(track));
        traces
    }

    pub fn heap_bytes(&self) -> usize {
        self.shells.iter().map(Trace::heap_bytes).chain(self.columns.iter().map(Columns::heap_bytes)).sum()
    }
}

fn tracks_of(traces: &mut [Trace]) -> impl IndexedParallelIterator<Item = &mut Track> {
    Vec::from_iter(traces.iter_mut().flat_map(|trace| &mut trace.tracks)).into_par_iter()
}

impl Columns {
    fn take(track: &mut Track) -> Self {
        let Spans { start, duration, label, source, mark, links } = std::mem::take(&mut track.spans);
        let tick = if start.iter().chain(&duration).all(|time| time % PS_PER_NS == 0) { PS_PER_NS } else { 1 };
        let step = |step: Option<StepId>| step.map_or(-1, |step| step.position() as i64);
        let end = |link: &Link| i64::from(link.space.0) << 1 | i64::from(link.side == LinkSide::Effect);
        Self {
            tick,
            start: Column::of(start.iter().map(|time| time / tick)),
            duration: Column::of(duration.iter().map(|time| time / tick)),
            label: Column::of(label.into_iter().map(i64::from)),
            source: Column::of(source.iter().map(u64::cast_signed)),
            marks: (0..).zip(mark).filter(|&(_, mark)| mark != Mark::Sound).collect(),
            steps: Column::of(std::mem::take(&mut track.steps).into_iter().map(step)),
            link_span: Column::of(links.iter().map(|link| link.span.into())),
            link_end: Column::of(links.iter().map(end)),
            link_id: Column::of(links.iter().map(|link| link.id.cast_signed())),
        }
    }

    fn fill(&self, track: &mut Track) {
        let (mut source, mut mark) = (Sources::default(), vec![Mark::Sound; self.start.len]);
        self.source.values().for_each(|value| source.push(value.cast_unsigned()));
        self.marks.iter().for_each(|&(span, other)| mark[span as usize] = other);
        let link = |((span, end), id): ((i64, i64), i64)| Link {
            span: span as u32,
            side: if end & 1 == 1 { LinkSide::Effect } else { LinkSide::Cause },
            space: LinkSpace((end >> 1) as u16),
            id: id.cast_unsigned(),
        };
        let links = self.link_span.values().zip(self.link_end.values()).zip(self.link_id.values()).map(link).collect();
        let [start, duration] =
            [&self.start, &self.duration].map(|times| times.values().map(|time| time * self.tick).collect());
        let label = self.label.values().map(|label| label as u32).collect();
        track.spans = Spans { start, duration, label, source, mark, links };
        track.steps = self.steps.values().map(|step| usize::try_from(step).ok().map(StepId::new)).collect();
    }

    fn heap_bytes(&self) -> usize {
        let Self { start, duration, label, source, marks, steps, link_span, link_end, link_id, .. } = self;
        let columns = [start, duration, label, source, steps, link_span, link_end, link_id];
        size_of::<Self>() + size_of_val(&marks[..]) + columns.iter().map(|column| column.bytes.len()).sum::<usize>()
    }
}

impl Column {
    fn of(values: impl ExactSizeIterator<Item = i64>) -> Self {
        let (len, mut bytes, mut last) = (values.len(), Vec::with_capacity(4 * values.len()), 0);
        for value in values {
            let difference = value.wrapping_sub(std::mem::replace(&mut last, value));
            // The sign goes last, so that a small step back is short too.
            encode_varint((difference << 1 ^ difference >> 63).cast_unsigned(), &mut bytes);
        }
        // A copy, since blocks that shrink in place leave holes between them.
        Self { len, bytes: bytes[..].into() }
    }

    fn values(&self) -> impl ExactSizeIterator<Item = i64> {
        let (mut rest, mut last) = (&self.bytes[..], 0_i64);
        (0..self.len).map(move |_| {
            let folded = decode_varint(&mut rest).unwrap_or(0);
            last = last.wrapping_add((folded >> 1).cast_signed() ^ -(folded & 1).cast_signed());
            last
        })
    }
}

#[cfg(test)]
mod tests {
    use steplens_model::{Layout, Span};

    use super::*;

    fn track(len: u64, value: impl Fn(u64) -> u64) -> Track {
        let mut track = Track::new("thread".to_owned(), 0, Layout::Nested);
        for number in 0..len {
            let (it, time) = (value(number), value(number).cast_signed());
            let mark = [Mark::Sound, Mark::Runaway, Mark::Aggregate][it as usize % 3];
            let span =
                track.spans.push(Span { start: time, duration: time & i64::MAX, label: it as u32, source: it, mark });
            let link = |side| Link { span, side, space: LinkSpace(it as u16), id: it };
            track.spans.links.extend([LinkSide::Effect, LinkSide::Cause].map(link).iter().take(number as usize % 3));
            track.steps.push((number % 2 == 0).then(|| StepId::new(it as u16 as usize)));
        }
        track
    }

    #[test]
    fn tracks_come_back_as_they_were() {
        let ends = |number| [0, u64::MAX, 1 << 63, (1 << 63) - 1, 1 << 63, 1 << 32][number as usize];
        let noise = |number: u64| number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (number % 64);
        let tracks = [vec![track(6, ends), track(0, ends)], vec![track(500, noise), track(500, |it| it * 3000)]];
        let packed = Packed::new(tracks.clone().map(|tracks| Trace { tracks, ..Trace::default() }).into());
        assert_eq!(Vec::from_iter(packed.unpack().into_iter().map(|trace| trace.tracks)), tracks);
    }
}
