//! Chrome JSON from the model.

use std::hash::BuildHasher;
use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;
use steplens_formats::export;
use steplens_formats::rapids::ConvertError;
use steplens_model::{
    Argument, DeviceKind, FileInfo, Format, Kind, KindSet, Label, Link, LinkSide, LinkSpace, Ps, Run, Trace, WidePs,
};

use super::events::{Events, Span, causes_work, push_argument, scoped, title};
use super::{Document, Job};
use crate::convert::arguments::{Spelled, Spelling};
use crate::convert::ids::{self, Row, ordinal};
use crate::convert::relay::{SPANS_PER_BLOCK, relay};
use crate::convert::{base_before, each_trace, only_rank, ranked};

/// Writes the spans, arguments, links, flows and counters of every rank.
pub fn of_run(run: &Run, out: &mut dyn Write) -> Result<(), ConvertError> {
    let (mut document, base) = (Document::new(out)?, base_before(run.start().unwrap_or(0)));
    let (mut position, mut serial, only_rank) = (0, 0, only_rank(run));
    each_trace(run, |trace, rank, file| {
        let (pids, rows) = ids::of_trace(trace, &mut document.ids);
        let styles = trace.catalog.labels().par_iter().map(|label| Style::of(label, trace, file)).collect();
        let writer = TraceWriter { trace, position, shift: trace.origin - base, pids, rows, styles };
        document.own.add_rank(trace, rank.or(only_rank), writer.shift);
        writer.names(rank, &mut document)?;
        let blocks = trace.tracks.iter().enumerate().flat_map(|(position, track)| {
            let (len, first_serial) = (track.spans.len(), serial);
            serial += len as u64;
            let block = move |first| (position, first..len.min(first + SPANS_PER_BLOCK), first_serial);
            (0..len).step_by(SPANS_PER_BLOCK).map(block)
        });
        let encode = |(track, spans, serial), spelled: &mut _, text: &mut Vec<u8>| {
            let mut events = Events { text: std::mem::take(text) };
            writer.spans(track, spans, serial, spelled, &mut events)?;
            *text = events.text;
            Ok(())
        };
        // The name of its track has come before any span, so each may follow a comma.
        relay(blocks, |_| Spelled::default(), |_| {}, encode, file, document.out)?;
        position += 1;
        Ok(writer.series(&mut document)?)
    })?;
    let infos = || run.files.iter().map(|file| &file.info);
    let job = Job {
        host: infos().find_map(|info| info.host.as_deref()).filter(|_| run.ranks().len() == 1),
        rank: only_rank,
        world_size: infos().find_map(|info| info.world_size),
    };
    Ok(document.finish(base, infos().find_map(|info| info.framework), job)?)
}

/// What is written alike for all spans of a label.
struct Style {
    title: Vec<u8>,
    /// Whether Kineto's arguments link and place them.
    is_like_kineto: bool,
    causes_work: bool,
}

impl Style {
    /// The events of XLA and of Chrome JSON keep their category or their lack of one, which tells their dialect.
    fn of(label: &Label, trace: &Trace, file: &FileInfo) -> Self {
        let (name, own) = (&trace.catalog[label.name], trace.catalog.optional(label.category));
        let is_as_recorded = matches!(file.format, Format::Chrome | Format::XSpace) && label.kind != Kind::Sample;
        let category = if is_as_recorded { own } else { Some(export::category(label.kind, own, name)) };
        let causes_work = causes_work(label.kind, name);
        Self { title: title(name, category), is_like_kineto: category.is_some(), causes_work }
    }
}

/// Arguments as the members of an object.
#[derive(Default)]
struct Members;

/// Which of Kineto's arguments a span has of its own.
#[derive(Clone, Copy, Default)]
struct Recorded {
    /// Held back, since the model may know the launch by another id.
    correlation: Option<u64>,
    has_stack: bool,
    has_device: bool,
}

impl Spelling for Members {
    type Note = Recorded;

    #[inline]
    fn spell(&mut self, name: &str, value: Argument<'_>, recorded: &mut Recorded, out: &mut Vec<u8>) {
        match (name, value) {
            (export::SUSPECT, _) => return,
            ("correlation", Argument::Integer(id)) if let Ok(id) = id.try_into() => {
                recorded.correlation = Some(id);
                return;
            }
            ("Call stack" | "stack" | "stack_trace", _) => recorded.has_stack = true,
            ("device", _) => recorded.has_device = true,
            _ => {}
        }
        push_argument(out, name, value);
    }
}

struct TraceWriter<'a> {
    trace: &'a Trace,
    /// Among the traces of the run.
    position: u64,
    /// From the trace's time to `ts`.
    shift: WidePs,
    pids: Vec<u32>,
    rows: Vec<Row>,
    /// By label.
    styles: Vec<Style>,
}

impl TraceWriter<'_> {
    fn time(&self, time: Ps) -> WidePs {
        self.shift + WidePs::from(time)
    }

    fn names(&self, rank: Option<u32>, document: &mut Document<'_>) -> io::Result<()> {
        let (trace, mut events) = (self.trace, Events::default());
        let mut order: Vec<_> = trace.processes.iter().zip(&self.pids).collect();
        order.sort_by_key(|(process, _)| process.sort_index);
        for ((process, &pid), place) in order.into_iter().zip(self.position as i64 * 1000..) {
            events.name("process", Row { pid, tid: 0 }, &ranked(&process.name, rank), place);
        }
        for (track, &row) in trace.tracks.iter().zip(&self.rows) {
            events.name("thread", row, &track.name, track.sort_index);
            let Some(device) = track.device.map(|device| &trace.devices[device]) else { continue };
            document.own.add_device(row.pid, row.tid, device);
            if let (DeviceKind::Gpu, Some(id)) = (device.kind, ordinal(&device.name)) {
                document.describe_device(id, device.model.as_deref(), &trace.processes[track.process].properties);
            }
        }
        document.take(&mut events)
    }

    fn spans(
        &self,
        position: usize,
        indices: Range<usize>,
        first_serial: u64,
        spelled: &mut Spelled<Members>,
        events: &mut Events,
    ) -> io::Result<()> {
        let (trace, track, mut added) = (self.trace, &self.trace.tracks[position], Vec::new());
        spelled.load(trace.arguments_on(track), track.spans.source.among(indices.clone()))?;
        let device = track.device.and_then(|device| ordinal(&trace.devices[device].name));
        for (place, index) in indices.enumerate() {
            let (label, mark) = (track.spans.label[index], track.spans.mark[index]);
            let (style, label, links) =
                (&self.styles[label as usize], &trace.catalog[label], track.spans.links_of(index));
            let (members, mut recorded) = spelled.of(place);
            added.clear();
            if style.is_like_kineto {
                let launch = links.iter().find(|link| link.space == LinkSpace::LAUNCH);
                recorded.correlation = launch.map(|link| link.id).or(recorded.correlation);
                if let Some(stack) = trace.catalog.optional(label.stack).filter(|_| !recorded.has_stack) {
                    push_argument(&mut added, "Call stack", Argument::Text(stack));
                }
                if let Some(id) = device.filter(|_| KindSet::DEVICE_WORK.contains(label.kind) && !recorded.has_device) {
                    push_argument(&mut added, "device", Argument::Integer(id.into()));
                }
            }
            if let Some(id) = recorded.correlation {
                push_argument(&mut added, "correlation", Argument::Integer(id.into()));
            }
            // What has no start goes just before the rest, rather than years away.
            let start =
                if mark.has_start() { track.spans.start[index] } else { trace.extent.map_or(0, |it| it.start - 1) };
            let span = Span {
                row: self.rows[position],
                layout: track.layout,
                title: &style.title,
                kind: label.kind,
                start: self.time(start),
                duration: track.spans.duration[index],
                mark,
                serial: first_serial + index as u64,
                arguments: [members, &added],
            };
            events.span(&span);
            for &Link { side, space, id, .. } in links {
                if space != LinkSpace::LAUNCH {
                    let id = foldhash::quality::FixedState::default().hash_one((space, id, self.position)) >> 11;
                    events.link(&span, false, side, id);
                } else if side == LinkSide::Effect || style.causes_work {
                    events.link(&span, true, side, scoped(id, self.position));
                }
            }
        }
        Ok(())
    }

    fn series(&self, document: &mut Document<'_>) -> io::Result<()> {
        let (trace, mut events) = (self.trace, Events::default());
        for points in trace.flows.chunks(SPANS_PER_BLOCK) {
            for point in points {
                let (row, category) = (self.rows[point.track as usize], &trace.catalog[point.category]);
                events.flow(row, self.time(point.time), category, point.phase, scoped(point.id, self.position));
            }
            document.take(&mut events)?;
        }
        for counter in &trace.counters {
            for samples in counter.samples.chunks(SPANS_PER_BLOCK) {
                for &(time, value) in samples.iter().filter(|(_, value)| value.is_finite()) {
                    events.sample(self.pids[counter.process], self.time(time), &counter.name, value);
                }
                document.take(&mut events)?;
            }
        }
        Ok(())
    }
}
