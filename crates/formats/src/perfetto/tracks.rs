//! Lays out the lanes of other writers as processes, devices and tracks.

use foldhash::{HashMap, HashSet};
use steplens_model::{
    Catalog, Counter, Device, DeviceKind, KindSet, Layout, Mark, PS_PER_NS, Process, TIME_LIMIT, ThreadId, Trace,
    Track, WidePs, clamp_time,
};

use super::directory::Directory;
use super::lane::{Key, Lane};
use super::links::{self, Flows};
use super::proto::TrackDescriptor;

const LONGEST_NAME: usize = 256;

/// What becomes a process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    Process(i32),
    /// A track at the top that has others below it.
    Tree(u64),
    Rest,
}

/// What becomes a track of its group. Like Perfetto, it shows siblings of one name as one.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Row {
    Thread(i32, i64),
    /// With what keeps it apart from others of that name.
    Named(String, Option<u64>),
    InFlight,
}

struct Builder<'a> {
    directory: &'a Directory,
    catalog: &'a Catalog,
    trace: Trace,
    parents: HashSet<u64>,
    processes: HashMap<Group, usize>,
    tracks: HashMap<(usize, Row), usize>,
    devices: HashMap<usize, usize>,
}

/// The trace, not yet settled and without its catalog.
pub fn lay_out(lanes: Vec<(Key, Lane)>, directory: &Directory, catalog: &mut Catalog) -> Trace {
    let busiest = lanes.iter().map(|(_, lane)| lane).max_by_key(|lane| (lane.spans.len(), lane.samples.len()));
    let middle = |lane: &Lane| lane.spans.start.get(lane.spans.len() / 2).copied().or(Some(lane.samples.first()?.0));
    let origin = busiest.and_then(middle).unwrap_or(0);
    let in_ps = |ns: i64| clamp_time(WidePs::from(ns) * WidePs::from(PS_PER_NS));

    let mut flows = Flows::new(catalog);
    let mut builder = Builder {
        directory,
        catalog,
        trace: Trace { origin: WidePs::from(origin) * WidePs::from(PS_PER_NS), ..Trace::default() },
        parents: directory.tracks.values().filter_map(|track| track.parent_uuid).collect(),
        processes: HashMap::default(),
        tracks: HashMap::default(),
        devices: HashMap::default(),
    };
    for (key, Lane { mut spans, flows: points, samples, has_states, .. }) in lanes {
        if !samples.is_empty() {
            builder.counter(key, samples.into_iter().map(|(time, value)| (in_ps(time - origin), value)).collect());
        }
        if spans.is_empty() && points.is_empty() {
            continue;
        }
        spans.start.iter_mut().for_each(|start| *start = in_ps(*start - origin));
        for (duration, mark) in spans.duration.iter_mut().zip(&mut spans.mark) {
            *duration = in_ps(*duration);
            if !(0..TIME_LIMIT).contains(duration) {
                (*duration, *mark) = (0, Mark::LeftOpen);
            }
        }
        let is_work = spans.label.iter().any(|&label| KindSet::DEVICE_WORK.contains(builder.catalog[label].kind));
        let track = builder.track(key, is_work);
        if has_states && builder.trace.tracks[track].thread.is_none() {
            builder.trace.tracks[track].layout = Layout::Async;
        }
        flows.add(track, points, |time| in_ps(time - origin));
        builder.trace.tracks[track].spans.append(spans);
    }
    links::finish(&mut builder.trace, flows);
    builder.trace
}

impl Builder<'_> {
    fn place(&mut self, key: Key) -> (usize, Row) {
        let (group, row) = match key {
            Key::Thread { pid, tid } => (Group::Process(pid), Row::Thread(pid, tid)),
            Key::Async { pid, .. } => (pid.map_or(Group::Rest, Group::Process), Row::InFlight),
            Key::Counter { pid, name } => (Group::Process(pid), Row::Named(self.catalog[name].to_owned(), None)),
            Key::Described(uuid) if let Some((pid, tid)) = self.directory.thread(uuid) => {
                (Group::Process(pid), Row::Thread(pid, tid))
            }
            Key::Described(uuid) => self.place_described(uuid),
        };
        let process = *self.processes.entry(group).or_insert_with(|| {
            let (name, sort_index) = match group {
                Group::Process(pid) => {
                    let named = self.directory.processes.get(&pid).cloned().unwrap_or_default();
                    (named.name.unwrap_or_else(|| format!("process {pid}")), named.sort_index.unwrap_or(pid.into()))
                }
                Group::Tree(uuid) => {
                    let top = &self.directory.tracks[&uuid];
                    (own_name(top).unwrap_or("tracks").to_owned(), top.sibling_order_rank.unwrap_or(0).into())
                }
                Group::Rest => ("global".to_owned(), i64::MIN),
            };
            self.trace.processes.push(Process { name, sort_index, properties: Vec::new() });
            self.trace.processes.len() - 1
        });
        (process, row)
    }

    /// The name of a track has those of the tracks between it and its group.
    fn place_described(&self, uuid: u64) -> (Group, Row) {
        let mut path: Vec<_> = self.directory.ancestry(uuid).take_while(|track| track.process.is_none()).collect();
        let group = match (self.directory.pid(uuid), path.last()) {
            (Some(pid), _) => Group::Process(pid),
            (None, Some(top)) if self.parents.contains(&top.uuid) => Group::Tree(top.uuid),
            (None, _) => Group::Rest,
        };
        path.truncate(if matches!(group, Group::Tree(_)) { path.len().max(2) - 1 } else { path.len() });
        let thread_name =
            |track: &TrackDescriptor| self.directory.threads.get(&self.directory.thread(track.uuid)?)?.name.as_deref();
        let names: Vec<&str> =
            path.iter().rev().filter_map(|track| thread_name(track).map(short).or(own_name(track))).collect();
        let row = match path.first() {
            Some(track) if track.name.is_some() => {
                let is_apart = track.sibling_merge_behavior == Some(2) || track.counter.is_some();
                Row::Named(names.join(" / "), if is_apart { Some(uuid) } else { track.parent_uuid })
            }
            // Chromium has a nameless track for each thing in flight.
            Some(track) if track.parent_uuid.is_some() && track.counter.is_none() => Row::InFlight,
            None if group != Group::Rest || uuid == 0 => Row::Named("events".to_owned(), None),
            _ => Row::Named(format!("track {uuid}"), None),
        };
        (group, row)
    }

    fn counter(&mut self, key: Key, mut samples: Vec<(i64, f64)>) {
        let (process, row) = self.place(key);
        let mut name = if let Row::Named(name, _) = row { name } else { "counter".to_owned() };
        let described = if let Key::Described(uuid) = key { self.directory.tracks.get(&uuid) } else { None };
        if let Some(counter) = described.and_then(|track| track.counter.as_ref()) {
            let multiplier = counter.multiplier.filter(|&it| it != 0).unwrap_or(1) as f64;
            samples.iter_mut().for_each(|(_, value)| *value *= multiplier);
            let unit = counter.unit.and_then(|unit| [(1, "ns"), (3, "bytes")].into_iter().find(|it| it.0 == unit));
            name.extend(counter.unit_name.as_deref().or(unit.map(|it| it.1)).map(|unit| format!(" ({unit})")));
        }
        samples.retain(|(_, value)| value.is_finite());
        self.trace.counters.push(Counter { name, process, samples });
    }

    /// The position of the track that a lane goes on.
    fn track(&mut self, key: Key, is_work: bool) -> usize {
        let (process, row) = self.place(key);
        let known = self.tracks.get(&(process, row.clone())).copied();
        let position = known.unwrap_or(self.trace.tracks.len());
        match (&row, known) {
            // Lanes that are shown as one were split because their slices overlap.
            (Row::Named(..), Some(_)) if self.trace.tracks[position].device.is_none() => {
                self.trace.tracks[position].layout = Layout::Async;
            }
            (_, Some(_)) => {}
            (_, None) => self.trace.tracks.push(self.new_track(key, &row, process)),
        }
        self.tracks.insert((process, row), position);
        if is_work {
            let device = *self.devices.entry(process).or_insert_with(|| {
                let name = self.trace.processes[process].name.clone();
                self.trace.devices.push(Device { kind: DeviceKind::Gpu, name, model: None, cutoff: None });
                self.trace.devices.len() - 1
            });
            let track = &mut self.trace.tracks[position];
            (track.device, track.layout, track.thread) = (Some(device), Layout::Stream, None);
        }
        position
    }

    fn new_track(&self, key: Key, row: &Row, process: usize) -> Track {
        let described = if let Key::Described(uuid) = key { self.directory.tracks.get(&uuid) } else { None };
        let rank = described.and_then(|track| track.sibling_order_rank).map(i64::from);
        match *row {
            Row::Thread(pid, tid) => {
                let named = self.directory.threads.get(&(pid, tid)).cloned().unwrap_or_default();
                Track {
                    thread: tid.try_into().ok().map(|tid| ThreadId { pid: pid.try_into().ok(), tid }),
                    sort_index: rank.or(named.sort_index).unwrap_or(tid),
                    ..Track::new(named.name.unwrap_or_else(|| format!("thread {tid}")), process, Layout::Nested)
                }
            }
            Row::Named(ref name, _) => {
                Track { sort_index: rank.unwrap_or(0), ..Track::new(name.clone(), process, Layout::Nested) }
            }
            Row::InFlight => Track::new("async".to_owned(), process, Layout::Async),
        }
    }
}

/// Any number of tracks may be below one with a huge name.
fn short(name: &str) -> &str {
    &name[..name.floor_char_boundary(LONGEST_NAME)]
}

fn own_name(track: &TrackDescriptor) -> Option<&str> {
    track.name.as_deref().map(short)
}
