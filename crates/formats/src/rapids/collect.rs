//! Gathers the blocks of one process. Threads decode them side by side, and take turns to append them in order.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Mutex;

use foldhash::HashMap;
use steplens_activity::{Api, Kernel, Marker, Memcpy, Memset, Overhead};
use steplens_model::{Catalog, Label, LabelId, Link, Mark, PS_PER_NS, Ps, Span, Spans, TIME_LIMIT, WidePs, clamp_time};

use super::facts::Facts;
use super::frames::{Block, Splitter};
use super::naming::{Lane, Place, Subject, text};
use super::pairs::{Edge, Pair, Pairs, Start};
use super::part::{Part, duration};
use super::tally::Tally;
use crate::Cause;
use crate::turns::{in_turns, lock};

/// How a process's records fit into a trace.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setting {
    /// The trace's origin, if it has one already.
    pub origin: Option<WidePs>,
    /// Added to places in the stream to make sources, and to correlation ids to make link ids.
    pub first_source: u64,
    pub first_link: u64,
    /// Whether to keep what it takes to find arguments later.
    pub arguments: bool,
    /// The length of the stream, or 0 if that is not known.
    pub bytes: u64,
}

/// Where the frames and the `MarkerData` of a stream are.
#[derive(Debug, Default)]
pub struct Index {
    pub frames: Vec<Range<u64>>,
    /// In order of the marker's id, and then of the source.
    pub marker_data: Vec<(i32, u64)>,
}

#[derive(Default)]
pub struct Collected {
    pub setting: Setting,
    pub lanes: HashMap<(Place, Lane), Spans>,
    pub index: Index,
    pub facts: Facts,
    pub tally: Tally,
    pairs: Pairs<(LabelId, u64)>,
}

pub fn collect(splitter: &mut Splitter<'_>, setting: Setting, catalog: &mut Catalog) -> Result<Collected, Cause> {
    let all = Collected { setting, ..Collected::default() };
    let input = Mutex::new((splitter, 0));
    let decode = |(block, part): &mut (Block, Part)| {
        let (number, was_read) = {
            let (splitter, count) = &mut *lock(&input);
            *count += 1;
            (*count - 1, splitter.next(block))
        };
        (number, was_read.map(|()| part.decode(block, setting.first_source)))
    };
    let (mut all, _) =
        in_turns(rayon::current_num_threads(), (all, catalog), decode, |(all, catalog), (block, part), ()| {
            all.append(block, part, catalog);
            Ok(!block.frames.is_empty())
        })?;
    all.finish();
    Ok(all)
}

#[inline]
fn local_time(ns: u64, origin: WidePs) -> Ps {
    clamp_time(WidePs::from(ns) * WidePs::from(PS_PER_NS) - origin)
}

/// A time among most others of the first frame that has any, whatever a few damaged ones say.
fn typical_time(block: &Block) -> Option<WidePs> {
    block.frames().find_map(|(frame, _)| {
        let (mut times, mut tally) = (Vec::new(), Tally::default());
        tally.each(&frame, |it: Api, _| times.push(it.start));
        tally.each(&frame, |it: Kernel, _| times.push(it.start));
        tally.each(&frame, |it: Marker, _| times.push(it.timestamp));
        tally.each(&frame, |it: Memcpy, _| times.push(it.start));
        tally.each(&frame, |it: Memset, _| times.push(it.start));
        tally.each(&frame, |it: Overhead, _| times.push(it.start));
        times.retain(|&time| time != 0);
        let middle = times.len().checked_sub(1)? / 2;
        Some(WidePs::from(*times.select_nth_unstable(middle).1) * WidePs::from(PS_PER_NS))
    })
}

/// Gives a long track the room that it will need if it goes on as it began, which spares copying it as it grows.
fn make_room(spans: &mut Spans, new: &Spans, growth: f64) {
    const LONG: usize = 1 << 15;
    if spans.len() >= LONG && spans.len() + 2 * new.len() > spans.start.capacity() {
        let more = |len: usize| (len as f64 * (growth * 1.1 - 1.0).min(40.0)) as usize;
        spans.reserve(more(spans.len()));
        spans.links.reserve(more(spans.links.len()));
    }
}

impl Collected {
    fn append(&mut self, block: &Block, part: &mut Part, catalog: &mut Catalog) {
        self.setting.origin = self.setting.origin.or_else(|| typical_time(block));
        // Until there is an origin all times are 0, which is to come before any other.
        let (origin, first_link) = (self.setting.origin.unwrap_or(WidePs::from(Ps::MAX)), self.setting.first_link);
        let name = |position: u32| text(Some(&block.bytes[part.texts[position as usize].clone()]));
        let labels: Vec<_> = part.subjects.iter().map(|subject| label(subject.map(name), catalog)).collect();
        for (&lane, new) in part.lanes.iter().filter(|(_, spans)| !spans.is_empty()) {
            let spans = self.lanes.entry(lane).or_default();
            make_room(spans, new, self.setting.bytes as f64 / block.offset.max(1) as f64);
            let shift = spans.len() as u32;
            spans.links.extend(new.links.iter().map(|it| Link {
                span: it.span + shift,
                id: it.id + first_link,
                ..*it
            }));
            spans.start.extend(new.start.iter().map(|&ns| local_time(ns as u64, origin)));
            spans.label.extend(new.label.iter().map(|&label| labels[label as usize]));
            spans.duration.extend_from_slice(&new.duration);
            spans.source.append(&new.source);
            spans.mark.extend_from_slice(&new.mark);
        }
        for it in &part.markers {
            let start =
                || Start { id: it.id, time: it.time, place: it.place, facts: (labels[it.label as usize], it.source) };
            let pair = match it.edge {
                Edge::Start => self.pairs.start(start()),
                Edge::End => self.pairs.end(it.id, it.time, it.place),
                Edge::Mark => Some(Pair { start: start(), end: it.time, is_nested: true }),
            };
            if let Some(Pair { start, end, is_nested }) = pair {
                self.add_range(&start, origin, duration(start.time, end), is_nested);
            }
        }
        if self.setting.arguments {
            let first = self.setting.first_source + block.offset;
            self.index.frames.extend(block.frames.iter().map(|it| first + it.start as u64..first + it.end as u64));
            self.index.marker_data.extend_from_slice(&part.marker_data);
        }
        self.facts.add(std::mem::take(&mut part.facts));
        self.tally.add(part.tally);
    }

    #[inline]
    fn add_range(&mut self, start: &Start<(LabelId, u64)>, origin: WidePs, length: (Ps, Mark), is_nested: bool) {
        let ((label, source), (duration, mark)) = (start.facts, length);
        let spans = self.lanes.entry((start.place, Lane::of_marker(start.place, is_nested))).or_default();
        spans.push(Span { start: local_time(start.time, origin), duration, label, source, mark });
    }

    /// Collection starts and stops without regard to ranges, so one that is left open is no fault.
    fn finish(&mut self) {
        let (unfinished, unopened) = std::mem::take(&mut self.pairs).finish();
        (self.tally.unfinished, self.tally.unopened) = (unfinished.len() as u64, unopened);
        let origin = *self.setting.origin.get_or_insert(0);
        let last_end = |spans: &Spans| spans.sound().map(|(_, _, time)| time.end).filter(|&end| end < TIME_LIMIT).max();
        let last = if unfinished.is_empty() { None } else { self.lanes.values().filter_map(last_end).max() };
        for start in &unfinished {
            let length = last.map_or(0, |last| clamp_time((last - local_time(start.time, origin)).max(0).into()));
            self.add_range(start, origin, (length, Mark::LeftOpen), false);
        }
        self.index.marker_data.sort_unstable();
    }
}

fn label(subject: Subject<Cow<'_, str>>, catalog: &mut Catalog) -> LabelId {
    let (name, kind, category) = subject.describe();
    let label = Label { category: Some(catalog.text(category)), ..Label::new(catalog.text(&name), kind) };
    catalog.label(label)
}
