//! Chrome JSON from the model.

use std::hash::BuildHasher;
use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;
use steplens_formats::export;
use steplens_formats::rapids::ConvertError;
use steplens_model::{
    Arguments, DeviceKind, FileInfo, Format, Kind, KindSet, Label, Link, LinkSide, LinkSpace, Ps, Run, Trace, Track,
    WidePs,
};

use super::events::{Events, Span, causes_work, push_key, scoped, title};
use super::{Document, Job, base_before};
use crate::convert::ids::{self, Row, ordinal};
use crate::convert::{each_trace, ranked};

/// Decoding arguments takes most of the time, so spans are written in parallel, this many to a task.
const SPANS_PER_TASK: usize = 2048;

/// Writes the spans, arguments, links, flows and counters of every rank.
pub fn of_run(run: &Run, out: &mut dyn Write) -> Result<(), ConvertError> {
    let (mut document, base) = (Document::new(out)?, base_before(run.start().unwrap_or(0)));
    let (mut position, mut serial) = (0, 0);
    each_trace(run, |trace, rank, file| {
        let (pids, rows) = ids::of_trace(trace, &mut document.ids);
        let titles = trace.catalog.labels().par_iter().map(|label| title_of(label, trace, file)).collect();
        let writer = TraceWriter { trace, position, shift: trace.origin - base, pids, rows, titles };
        writer.names(rank, &mut document)?;
        let mut tasks = Vec::new();
        for (index, track) in trace.tracks.iter().enumerate() {
            for first in (0..track.spans.len()).step_by(SPANS_PER_TASK) {
                tasks.push((index, first..track.spans.len().min(first + SPANS_PER_TASK), serial));
            }
            serial += track.spans.len() as u64;
        }
        for batch in tasks.chunks(4 * rayon::current_num_threads()) {
            let written = batch.par_iter().map(|(track, spans, serial)| writer.spans(*track, spans.clone(), *serial));
            let unreadable = |error| ConvertError::Input(format!("{}: {error}", file.path.display()).into());
            for mut events in written.collect::<io::Result<Vec<_>>>().map_err(unreadable)? {
                document.take(&mut events)?;
            }
        }
        position += 1;
        Ok(writer.series(&mut document)?)
    })?;
    let (infos, ranks) = (|| run.files.iter().map(|file| &file.info), run.ranks());
    let own_rank = infos().flat_map(|info| &info.ranks).find_map(|rank| rank.rank);
    let job = Job {
        host: infos().find_map(|info| info.host.as_deref()).filter(|_| ranks.len() == 1),
        rank: own_rank.filter(|_| ranks.len() == 1),
        world_size: infos().find_map(|info| info.world_size),
    };
    Ok(document.finish(base, infos().find_map(|info| info.framework), job)?)
}

/// The events of XLA and of Chrome JSON keep their category or their lack of one, which tells their dialect.
fn title_of(label: &Label, trace: &Trace, file: &FileInfo) -> Vec<u8> {
    let (name, own) = (&trace.catalog[label.name], trace.catalog.optional(label.category));
    let is_as_recorded = matches!(file.format, Format::Chrome | Format::XSpace) && label.kind != Kind::Sample;
    title(name, if is_as_recorded { own } else { Some(export::category(label.kind, own, name)) })
}

struct TraceWriter<'a> {
    trace: &'a Trace,
    /// Among the traces of the run.
    position: u64,
    /// From the trace's time to `ts`.
    shift: WidePs,
    pids: Vec<u32>,
    rows: Vec<Row>,
    titles: Vec<Vec<u8>>,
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
            if let Some(device) = track.device.map(|device| &trace.devices[device])
                && let (DeviceKind::Gpu, Some(id)) = (device.kind, ordinal(&device.name))
            {
                document.describe_device(id, device.model.as_deref(), &trace.processes[track.process].properties);
            }
        }
        document.take(&mut events)
    }

    fn spans(&self, position: usize, indices: Range<usize>, first_serial: u64) -> io::Result<Events> {
        let (trace, track) = (self.trace, &self.trace.tracks[position]);
        let (mut events, mut members) = (Events::default(), Vec::new());
        for index in indices {
            let (label, mark) = (track.spans.label[index], track.spans.mark[index]);
            members.clear();
            for (name, value) in self.arguments(track, index)? {
                push_key(&mut members, &name);
                serde_json::to_writer(&mut members, &value)?;
            }
            // What has no start goes just before the rest, rather than years away.
            let start =
                if mark.has_start() { track.spans.start[index] } else { trace.extent.map_or(0, |it| it.start - 1) };
            let span = Span {
                row: self.rows[position],
                layout: track.layout,
                title: &self.titles[label as usize],
                kind: trace.catalog[label].kind,
                start: self.time(start),
                duration: track.spans.duration[index],
                mark,
                serial: first_serial + index as u64,
                arguments: &members,
            };
            events.span(&span);
            for &Link { side, space, id, .. } in track.spans.links_of(index) {
                if space != LinkSpace::LAUNCH {
                    let id = foldhash::quality::FixedState::default().hash_one((space, id, self.position)) >> 11;
                    events.link(&span, false, side, id);
                } else if side == LinkSide::Effect || causes_work(span.kind, trace.catalog.name(label)) {
                    events.link(&span, true, side, scoped(id, self.position));
                }
            }
        }
        Ok(events)
    }

    /// Those that the producer recorded, and those by which Kineto's conventions link and place a span.
    fn arguments(&self, track: &Track, index: usize) -> io::Result<Arguments> {
        let source = self.trace.arguments_on(track);
        let mut arguments = source.map(|it| it.arguments(track.spans.source[index])).transpose()?.unwrap_or_default();
        arguments.shift_remove(export::SUSPECT);
        let label = &self.trace.catalog[track.spans.label[index]];
        if label.category.is_some() {
            if let Some(id) = track.spans.launch_id(index) {
                arguments.insert("correlation".to_owned(), id.into());
            }
            let has_stack = ["Call stack", "stack", "stack_trace"].iter().any(|&key| arguments.contains_key(key));
            if let Some(stack) = self.trace.catalog.optional(label.stack).filter(|_| !has_stack) {
                arguments.insert("Call stack".to_owned(), stack.into());
            }
            let device = track.device.filter(|_| KindSet::DEVICE_WORK.contains(label.kind));
            if let Some(id) = device.and_then(|device| ordinal(&self.trace.devices[device].name)) {
                arguments.entry("device").or_insert(id.into());
            }
        }
        Ok(arguments)
    }

    fn series(&self, document: &mut Document<'_>) -> io::Result<()> {
        let (trace, mut events) = (self.trace, Events::default());
        for points in trace.flows.chunks(SPANS_PER_TASK) {
            for point in points {
                let (row, category) = (self.rows[point.track as usize], &trace.catalog[point.category]);
                events.flow(row, self.time(point.time), category, point.phase, scoped(point.id, self.position));
            }
            document.take(&mut events)?;
        }
        for counter in &trace.counters {
            for samples in counter.samples.chunks(SPANS_PER_TASK) {
                for &(time, value) in samples.iter().filter(|(_, value)| value.is_finite()) {
                    events.sample(self.pids[counter.process], self.time(time), &counter.name, value);
                }
                document.take(&mut events)?;
            }
        }
        Ok(())
    }
}
