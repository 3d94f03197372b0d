//! Decodes one block into columns, knowing nothing of the others, so that any thread can do it.

use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use steplens_activity::{
    Api, Device, Dropped, Frame, Kernel, Marker, MarkerData, Memcpy, Memset, Name, Overhead, Record, Table,
};
use steplens_model::{Link, LinkSide, LinkSpace, Mark, PS_PER_NS, Ps, Span, Spans, TIME_LIMIT};

use super::arguments::source;
use super::facts::Facts;
use super::frames::Block;
use super::naming::{Lane, Place, Subject};
use super::pairs::Edge;
use super::tally::Tally;

/// A marker, which has to wait for the blocks before it.
#[derive(Clone, Copy, Debug)]
pub struct MarkerRow {
    pub edge: Edge,
    pub id: i32,
    pub time: u64,
    pub place: Place,
    pub label: u32,
    pub source: u64,
}

/// The records of a block. Its memory is reused.
#[derive(Default)]
pub struct Part {
    /// Starts are still nanoseconds as stored, labels are positions in `subjects`, and link ids are correlation ids.
    pub lanes: IndexMap<(Place, Lane), Spans, RandomState>,
    /// Texts are positions in `texts`.
    pub subjects: Vec<Subject<u32>>,
    /// Places in the block.
    pub texts: Vec<Range<usize>>,
    pub markers: Vec<MarkerRow>,
    /// The marker's id and the source of each `MarkerData`.
    pub marker_data: Vec<(i32, u64)>,
    pub facts: Facts,
    pub tally: Tally,
}

/// The length and the mark of a span from `start` to `end`. A time of 0 is one that CUPTI never learned.
#[inline]
pub fn duration(start: u64, end: u64) -> (Ps, Mark) {
    match end.checked_sub(start).filter(|&ns| ns < (TIME_LIMIT / PS_PER_NS) as u64) {
        _ if start == 0 => (0, Mark::NoTimes),
        Some(ns) => (ns as Ps * PS_PER_NS, Mark::Sound),
        None => (0, Mark::LeftOpen),
    }
}

impl Part {
    /// Replaces the contents by those of `block`, whose stream begins at `base` among the sources.
    pub fn decode(&mut self, block: &Block, base: u64) {
        self.lanes.retain(|_, spans| !spans.is_empty());
        self.lanes.values_mut().for_each(clear);
        self.subjects.clear();
        self.texts.clear();
        self.markers.clear();
        self.marker_data.clear();
        let (mut tally, mut facts) = Default::default();
        let (bytes, (labels, by_address, by_content)) = (&block.bytes, Default::default());
        let mut decoder =
            Decoder { part: self, bytes, frame: 0, last_lane: None, labels, by_address, by_content, budget: 0 };
        for (frame, place) in block.frames() {
            (decoder.frame, decoder.budget) = (base + block.offset + place.start as u64, place.len());
            decoder.add(&frame, &mut tally, &mut facts);
        }
        (self.tally, self.facts) = (tally, facts);
    }
}

fn clear(spans: &mut Spans) {
    spans.start.clear();
    spans.duration.clear();
    spans.label.clear();
    spans.source.clear();
    spans.mark.clear();
    spans.links.clear();
}

struct Decoder<'a> {
    part: &'a mut Part,
    bytes: &'a [u8],
    /// The place of the current frame among the sources.
    frame: u64,
    last_lane: Option<((Place, Lane), usize)>,
    /// Positions in the part's subjects, by [`key`].
    labels: HashMap<u64, u32>,
    /// Writers store a name once in a frame, so its address mostly saves reading it.
    by_address: HashMap<usize, u32>,
    by_content: HashMap<&'a [u8], u32>,
    /// The bytes of text that the frame can still hold. Only strings that overlap each other can exceed it.
    budget: usize,
}

impl<'a> Decoder<'a> {
    fn add(&mut self, frame: &Frame<'a>, tally: &mut Tally, facts: &mut Facts) {
        let stream = |device, stream| (Place::Stream { device, stream }, Lane::Main);
        tally.each(frame, |it: Api, table| {
            let lane = (Place::Thread { pid: it.process_id, tid: it.thread_id }, Lane::Main);
            self.span::<Api>(table, lane, Subject::Call(it.kind, it.cbid), it.start..it.end, it.correlation_id);
        });
        tally.each(frame, |it: Kernel, table| {
            let (lane, subject) = (stream(it.device_id, it.stream_id), Subject::Kernel(self.text(it.name)));
            self.span::<Kernel>(table, lane, subject, it.start..it.end, it.correlation_id);
        });
        tally.each(frame, |it: Memcpy, table| {
            let (lane, subject) =
                (stream(it.device_id, it.stream_id), Subject::Copy(it.copy_kind, it.src_kind, it.dst_kind));
            self.span::<Memcpy>(table, lane, subject, it.start..it.end, it.launched_by());
        });
        tally.each(frame, |it: Memset, table| {
            let (lane, subject) = (stream(it.device_id, it.stream_id), Subject::Fill(it.memory_kind));
            self.span::<Memset>(table, lane, subject, it.start..it.end, it.correlation_id);
        });
        tally.each(frame, |it: Overhead, table| {
            let lane = (Place::of(it.object_id), Lane::Overhead);
            self.span::<Overhead>(table, lane, Subject::Overhead(it.overhead_kind), it.start..it.end, 0);
        });
        tally.each(frame, |it: Marker, table| self.marker(&it, table));
        tally.each(frame, |it: MarkerData, table| {
            self.part.marker_data.push((it.id, source::<MarkerData>(self.frame, table)));
        });
        tally.each(frame, |it: Device, _| facts.add_device(&it));
        tally.each(frame, |it: Name, _| facts.add_name(&it));
        tally.each(frame, |_: Dropped, _| {});
        tally.add_dropped(frame);
    }

    #[inline(always)]
    fn span<R: Record<'a>>(
        &mut self,
        table: &Table<'a>,
        lane: (Place, Lane),
        subject: Subject<u32>,
        time: Range<u64>,
        correlation: u32,
    ) {
        let (label, source) = (self.label(subject), source::<R>(self.frame, table));
        let position = match self.last_lane {
            Some((last, position)) if last == lane => position,
            _ => {
                let entry = self.part.lanes.entry(lane);
                let position = entry.index();
                entry.or_default();
                self.last_lane.insert((lane, position)).1
            }
        };
        let (spans, (duration, mark)) = (&mut self.part.lanes[position], duration(time.start, time.end));
        let span = spans.push(Span { start: time.start as Ps, duration, label, source, mark });
        if correlation != 0 {
            let side = if matches!(subject, Subject::Call(..)) { LinkSide::Cause } else { LinkSide::Effect };
            spans.links.push(Link { span, side, space: LinkSpace::LAUNCH, id: correlation.into() });
        }
    }

    #[inline]
    fn marker(&mut self, marker: &Marker<'a>, table: &Table<'a>) {
        let edge = Edge::of(marker.flags);
        let subject = match edge {
            Edge::Start => Some(Subject::Range(self.text(marker.name))),
            Edge::Mark => Some(Subject::Mark(self.text(marker.name))),
            Edge::End => None,
        };
        let (label, source) = (subject.map_or(0, |it| self.label(it)), source::<Marker>(self.frame, table));
        let (id, time, place) = (marker.id, marker.timestamp, Place::of(marker.object_id));
        self.part.markers.push(MarkerRow { edge, id, time, place, label, source });
    }

    #[inline(always)]
    fn label(&mut self, subject: Subject<u32>) -> u32 {
        self.labels.get(&key(subject)).copied().unwrap_or_else(|| self.new_label(subject))
    }

    #[cold]
    fn new_label(&mut self, subject: Subject<u32>) -> u32 {
        let label = self.part.subjects.len() as u32;
        self.part.subjects.push(subject);
        self.labels.insert(key(subject), label);
        label
    }

    #[inline]
    fn text(&mut self, text: Option<&'a [u8]>) -> u32 {
        let mut text = text.unwrap_or(&self.bytes[..0]);
        let start = text.as_ptr().addr() - self.bytes.as_ptr().addr();
        if let Some(&known) = self.by_address.get(&start) {
            return known;
        }
        *self.by_address.entry(start).or_insert_with(|| {
            text = &text[..text.len().min(self.budget)];
            self.budget -= text.len();
            *self.by_content.entry(text).or_insert_with(|| {
                self.part.texts.push(start..start + text.len());
                self.part.texts.len() as u32 - 1
            })
        })
    }
}

/// A subject as one number, which is hashed and compared in a register.
#[inline(always)]
fn key(subject: Subject<u32>) -> u64 {
    let (bytes, number) = match subject {
        Subject::Call(api, id) => ([0, api.0, 0, 0], id),
        Subject::Kernel(name) => ([1, 0, 0, 0], name),
        Subject::Copy(direction, from, to) => ([2, direction.0, from.0, to.0], 0),
        Subject::Fill(memory) => ([3, memory.0, 0, 0], 0),
        Subject::Overhead(kind) => ([4, kind.0, 0, 0], 0),
        Subject::Range(name) => ([5, 0, 0, 0], name),
        Subject::Mark(name) => ([6, 0, 0, 0], name),
    };
    u64::from(u32::from_le_bytes(bytes)) << 32 | u64::from(number)
}
