//! Describes a trace's processes, threads, streams and counters as Perfetto's tracks.

use steplens_formats::perfetto::own::Place;
use steplens_formats::perfetto::proto::{self, ProcessDescriptor, ThreadDescriptor, TracePacket, TrackDescriptor};
use steplens_model::{Counter, Trace};

use super::wire::push_packet;
use crate::convert::ids::{self, Ids, Row};
use crate::convert::ranked;

/// The value of `sibling_merge_behavior` that shows the lanes of one track together, and no others of that name.
const MERGE_BY_KEY: i32 = 3;

/// What must be unique among all traces of a file.
pub struct Numbering {
    ids: Ids,
    last_uuid: u64,
}

impl Numbering {
    pub fn new() -> Self {
        let mut ids = Ids::up_to(i32::MAX as u32);
        // Perfetto takes process 0 for the kernel's idle task.
        ids.process(Some(0));
        Self { ids, last_uuid: 0 }
    }
}

pub struct Tracks<'a> {
    trace: &'a Trace,
    /// Of the trace within the file.
    position: u32,
    numbering: &'a mut Numbering,
    /// The uuid of each process.
    processes: Vec<u64>,
    rows: Vec<Row>,
}

fn narrow(sort_index: i64) -> Option<i32> {
    Some(sort_index.clamp(i32::MIN.into(), i32::MAX.into()) as i32)
}

impl<'a> Tracks<'a> {
    /// Describes the processes. `rank` goes into their names.
    pub fn new(
        trace: &'a Trace,
        position: u32,
        rank: Option<u32>,
        numbering: &'a mut Numbering,
        out: &mut Vec<u8>,
    ) -> Self {
        let (pids, rows) = ids::of_trace(trace, &mut numbering.ids);
        let mut this = Self { trace, position, numbering, processes: Vec::new(), rows };
        for (process, pid) in trace.processes.iter().zip(pids) {
            let (pid, name) = (Some(pid as i32), Some(ranked(&process.name, rank)));
            let process = Some(ProcessDescriptor { pid, name, ..Default::default() });
            let child_ordering = Some(proto::EXPLICIT_ORDER);
            let uuid = this.add(TrackDescriptor { process, child_ordering, ..Default::default() }, out);
            this.processes.push(uuid);
        }
        this
    }

    fn add(&mut self, descriptor: TrackDescriptor, out: &mut Vec<u8>) -> u64 {
        self.numbering.last_uuid += 1;
        let track_descriptor = Some(TrackDescriptor { uuid: self.numbering.last_uuid, ..descriptor });
        let sequence_id = Some(super::sequence(self.position));
        push_packet(out, &TracePacket { sequence_id, track_descriptor, ..Default::default() });
        self.numbering.last_uuid
    }

    fn of_track(&self, position: usize) -> TrackDescriptor {
        let track = &self.trace.tracks[position];
        TrackDescriptor {
            name: Some(track.name.clone()),
            parent_uuid: Some(self.processes[track.process]),
            sibling_order_rank: narrow(track.sort_index),
            place: Some(Place::of_track(self.position, position as u32, track)),
            ..Default::default()
        }
    }

    /// Describes a lane of the track at `position`, and gives its uuid. `first` is that of its first, unless this is it.
    pub fn lane(&mut self, position: usize, first: Option<u64>, out: &mut Vec<u8>) -> u64 {
        let (track, Row { pid, tid }) = (&self.trace.tracks[position], self.rows[position]);
        let (plain, is_thread) = (self.of_track(position), track.is_thread() && track.thread.is_some() && tid != 0);
        let descriptor = match first {
            None if is_thread => {
                let (pid, tid) = (Some(pid as i32), Some(tid.into()));
                let thread = Some(ThreadDescriptor { pid, tid, name: plain.name, ..Default::default() });
                TrackDescriptor { thread, place: plain.place, ..Default::default() }
            }
            _ => TrackDescriptor {
                parent_uuid: first.filter(|_| is_thread).or(plain.parent_uuid),
                sibling_merge_behavior: Some(MERGE_BY_KEY),
                sibling_merge_key: Some(position as u64),
                ..plain
            },
        };
        self.add(descriptor, out)
    }

    /// The same for the lane of its spans that have no start.
    pub fn unplaced(&mut self, position: usize, out: &mut Vec<u8>) -> u64 {
        let name = Some(format!("{} (start unknown)", self.trace.tracks[position].name));
        self.add(TrackDescriptor { name, ..self.of_track(position) }, out)
    }

    pub fn counter(&mut self, counter: &Counter, out: &mut Vec<u8>) -> u64 {
        let descriptor = TrackDescriptor {
            name: Some(counter.name.clone()),
            parent_uuid: self.processes.get(counter.process).copied(),
            sibling_order_rank: Some(i32::MAX),
            counter: Some(Default::default()),
            place: Some(Place::of_counter(self.position, counter)),
            ..Default::default()
        };
        self.add(descriptor, out)
    }
}
