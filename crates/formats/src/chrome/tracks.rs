//! Lays out a whole file's records as the processes, devices and tracks of each rank.

use std::collections::BTreeMap;

use foldhash::HashMap;
use steplens_model::{
    Counter, Device, DeviceKind, FlowPoint, Layout, LinkSide, LinkSpace, Process, Spans, ThreadId, Trace, Track,
    WidePs, clamp_time,
};

use super::document::Header;
use super::labels::Translator;
use super::processes::{Dialect, Directory};
use super::records::{Id, Lane, Part, Point, Records, Stamp, Thread};
use super::{export, kineto};
use crate::xla::{Hint, PlaneKind, Role};

/// The traces of a file, not yet settled.
pub struct Laid {
    pub traces: Vec<Trace>,
    /// Their time 0 on the clock of `ts`.
    pub origin: WidePs,
    pub dialects: Vec<Dialect>,
}

pub fn lay_out(records: Records, header: &Header) -> Laid {
    let is_merged_by_us = header.contains_key(export::MEMBER) && kineto::distributed(header, "rank").is_none();
    let directory = Directory::new(&records, is_merged_by_us);
    let threads: Vec<Thread> = records.threads.into_iter().collect();
    let meanings: Vec<_> = threads.iter().map(|thread| directory.dialect(thread)).collect();
    let has_device = records.lanes.keys().any(|lane| matches!(meanings[lane.thread as usize].1, PlaneKind::Device(..)));
    let mut translator = Translator::new(records.labels, has_device);

    let mut by_era: BTreeMap<WidePs, usize> = BTreeMap::new();
    for (lane, spans) in &records.lanes {
        *by_era.entry(lane.origin()).or_default() += spans.start.iter().filter(|&&start| start != 0).count();
    }
    let busiest = by_era.into_iter().max_by_key(|&(_, spans)| spans).map(|(origin, _)| origin);
    let origin = busiest.or(records.points.first().map(|(stamp, _)| stamp.time)).unwrap_or(0);

    let mut ranks: BTreeMap<Option<u32>, Builder> = BTreeMap::new();
    // In a merged file, a process of no rank goes with the first.
    let first_rank = directory.ranks.values().min().copied();
    let rank_of = |thread: &Thread| directory.ranks.get(&thread.pid).copied().or(first_rank);
    let context = |thread: u32| {
        let (dialect, plane) = meanings[thread as usize];
        Context { thread: &threads[thread as usize], dialect, plane, directory: &directory, header }
    };
    let mut lanes: Vec<_> = records.lanes.into_iter().collect();
    // Work goes first, so that a process is known to be a device by the time its remarks come.
    lanes.sort_by_key(|(lane, _)| !matches!(lane.part, Part::Work(..)));
    for (lane, mut spans) in lanes {
        let context = context(lane.thread);
        translator.translate(context.dialect, &mut spans.label);
        move_to_origin(&mut spans, lane, origin);
        let builder = ranks.entry(rank_of(context.thread)).or_default();
        let track = builder.track(&context, lane.part);
        adjust_links(&mut spans, &context, builder.trace.tracks[track].device.is_some());
        builder.trace.tracks[track].spans.append(spans);
    }
    for (stamp, point) in records.points {
        let context = context(stamp.thread);
        ranks.entry(rank_of(context.thread)).or_default().point(&context, stamp, point, origin, &mut translator);
    }

    let catalog = std::sync::Arc::new(translator.catalog);
    if ranks.is_empty() {
        ranks.insert(None, Builder::default());
    }
    let traces =
        ranks.into_iter().map(|(rank, builder)| Trace { rank, catalog: catalog.clone(), ..builder.trace }).collect();
    Laid { traces, origin, dialects: meanings.into_iter().map(|(dialect, _)| dialect).collect() }
}

fn move_to_origin(spans: &mut Spans, lane: Lane, origin: WidePs) {
    let shift = lane.origin() - origin;
    if shift != 0 {
        spans.start.iter_mut().for_each(|start| *start = clamp_time(shift + WidePs::from(*start)));
    }
}

/// The collector filed an exported XSpace's links before it could tell a device from a thread.
fn adjust_links(spans: &mut Spans, context: &Context<'_>, is_device: bool) {
    match context.dialect {
        Dialect::Xla(Role::Stream | Role::TpuModules | Role::TpuSteps) => {
            spans
                .links
                .iter_mut()
                .filter(|link| link.space == LinkSpace::LAUNCH)
                .for_each(|link| link.side = LinkSide::Effect);
        }
        Dialect::Xla(_) if is_device => spans.links.clear(),
        Dialect::Xla(_) => {}
        _ => spans.links.retain(|link| !Hint::is_hint(link)),
    }
}

/// A thread and all that is known of it.
struct Context<'a> {
    thread: &'a Thread,
    dialect: Dialect,
    plane: PlaneKind,
    directory: &'a Directory,
    header: &'a Header,
}

impl Context<'_> {
    fn exported_device(&self) -> Option<Device> {
        let (&Id::Number(pid), &Id::Number(tid)) = (&self.thread.pid, &self.thread.tid) else { return None };
        export::device(self.header.get(export::MEMBER)?, pid, tid)
    }
}

#[derive(Default)]
struct Builder {
    trace: Trace,
    /// By id, and by whether it is a host process that shares its id with a device.
    processes: HashMap<(Id, bool), usize>,
    devices: HashMap<String, usize>,
    /// The device of each process that has device work.
    device_of: HashMap<Id, usize>,
    tracks: HashMap<(Thread, Part), usize>,
    counters: HashMap<(usize, u32), usize>,
}

impl Builder {
    /// Kineto numbers devices from 0 among the process ids, and in a container the program is process 1.
    fn process(&mut self, context: &Context<'_>, is_thread: bool) -> usize {
        let pid = &context.thread.pid;
        let shares_id = is_thread && context.dialect == Dialect::Plain && self.device_of.contains_key(pid);
        *self.processes.entry((pid.clone(), shares_id)).or_insert_with(|| {
            let named = context.directory.processes.get(pid).filter(|_| !shares_id).cloned().unwrap_or_default();
            let name = match (named.name, named.labels) {
                (Some(name), Some(labels)) => format!("{name} ({labels})"),
                (name, labels) => name.or(labels).unwrap_or_else(|| pid.describe("process")),
            };
            let by_id = if let Id::Number(number) = pid { *number } else { i64::MAX };
            let is_device = !is_thread && self.device_of.contains_key(pid);
            let mut properties = if is_device { kineto::device_properties(context.header, by_id) } else { Vec::new() };
            if self.trace.processes.is_empty() {
                properties.extend(kineto::job_properties(context.header));
            }
            self.trace.processes.push(Process { name, sort_index: named.sort_index.unwrap_or(by_id), properties });
            self.trace.processes.len() - 1
        })
    }

    fn device(&mut self, context: &Context<'_>, part: Part) -> Option<usize> {
        let pid = &context.thread.pid;
        let device = match (part, self.device_of.get(pid)) {
            _ if let Some(device) = context.exported_device() => device,
            (Part::Work(Some(ordinal), _), _) => kineto_device(context.header, &Id::Number(ordinal.into())),
            (Part::Work(..) | Part::Remarks, Some(&device)) => return Some(device),
            (Part::Work(..) | Part::Remarks, None) => kineto_device(context.header, pid),
            _ => context.plane.device(context.directory.process_name(pid).unwrap_or_default(), None)?,
        };
        let position = *self.devices.entry(device.name.clone()).or_insert_with(|| {
            self.trace.devices.push(device);
            self.trace.devices.len() - 1
        });
        self.device_of.insert(pid.clone(), position);
        Some(position)
    }

    fn track(&mut self, context: &Context<'_>, part: Part) -> usize {
        let mut thread = context.thread.clone();
        match part {
            Part::Work(_, Some(stream)) => thread.tid = Id::Number(stream.into()),
            Part::Async => thread.tid = Id::Number(0),
            _ => {}
        }
        let key = (thread, part);
        if let Some(&position) = self.tracks.get(&key) {
            return position;
        }
        let (tid, named) = (&key.0.tid, context.directory.threads.get(context.thread).cloned().unwrap_or_default());
        let or_id = |noun| named.name.clone().unwrap_or_else(|| tid.describe(noun));
        let (name, layout) = match (part, context.dialect) {
            (Part::Work(_, Some(stream)), _) => (format!("stream {stream}"), Layout::Stream),
            (Part::Work(..), _) | (Part::Main, Dialect::TensorFlowStream) => (or_id("stream"), Layout::Stream),
            (Part::Remarks, _) => (format!("{} (annotations)", or_id("stream")), Layout::Nested),
            (Part::Async, _) => ("async".to_owned(), Layout::Async),
            (Part::Main, Dialect::Xla(role)) => (or_id("thread"), role.layout()),
            (Part::Main, _) => (or_id("thread"), Layout::Nested),
        };
        let sort_index = named.sort_index.unwrap_or(if let Id::Number(number) = tid { *number } else { 0 });
        let track = Track {
            device: self.device(context, part),
            thread: (part == Part::Main && context.dialect == Dialect::Plain)
                .then(|| system_id(context.thread))
                .flatten(),
            sort_index,
            ..Track::new(name, self.process(context, part == Part::Main), layout)
        };
        self.trace.tracks.push(track);
        self.tracks.insert(key, self.trace.tracks.len() - 1);
        self.trace.tracks.len() - 1
    }

    fn point(
        &mut self,
        context: &Context<'_>,
        stamp: Stamp,
        point: Point,
        origin: WidePs,
        translator: &mut Translator<'_>,
    ) {
        let time = clamp_time(stamp.time - origin);
        match point {
            Point::Flow { id, phase } => {
                let category = translator.category(stamp.label);
                let track = self.track(context, Part::Main) as u32;
                self.trace.flows.push(FlowPoint { category, id, phase, track, time });
            }
            Point::Sample(value) => {
                let process = self.process(context, false);
                let position = *self.counters.entry((process, stamp.label)).or_insert_with(|| {
                    self.trace.counters.push(Counter {
                        name: translator.name(stamp.label).to_owned(),
                        process,
                        samples: Vec::new(),
                    });
                    self.trace.counters.len() - 1
                });
                self.trace.counters[position].samples.push((time, value));
            }
            _ => {}
        }
    }
}

fn system_id(thread: &Thread) -> Option<ThreadId> {
    let number = |id: &Id| if let &Id::Number(number) = id { u32::try_from(number).ok() } else { None };
    Some(ThreadId { pid: number(&thread.pid), tid: number(&thread.tid)? })
}

fn kineto_device(header: &Header, ordinal: &Id) -> Device {
    let model = if let Id::Number(number) = ordinal { kineto::device_model(header, *number) } else { None };
    Device { kind: DeviceKind::Gpu, name: ordinal.describe("GPU"), model, cutoff: None }
}
