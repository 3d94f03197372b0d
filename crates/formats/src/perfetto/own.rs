//! What steplens adds to the Perfetto traces that it writes, so that they read back as the same run. Each message is
//! field 9900 of one of Perfetto's, which other readers pass over.
//!
//! A time here is in picoseconds since [`Rank::origin_ns`].
#![allow(missing_docs)]

use prost::Message;
use steplens_model as model;
use steplens_model::{Catalog, Datum, FileInfo, Interval, Layout, Mark, Ps, Trace};

/// A packet for each trace, before its tracks.
#[derive(Clone, PartialEq, Message)]
pub struct Rank {
    /// Tells the traces of one file apart.
    #[prost(uint32, tag = "1")]
    pub trace: u32,
    #[prost(uint32, optional, tag = "2")]
    pub rank: Option<u32>,
    #[prost(uint32, optional, tag = "3")]
    pub world_size: Option<u32>,
    #[prost(string, optional, tag = "4")]
    pub host: Option<String>,
    #[prost(string, optional, tag = "5")]
    pub framework: Option<String>,
    /// On the clock of the packets.
    #[prost(sint64, tag = "6")]
    pub origin_ns: i64,
    #[prost(message, repeated, tag = "7")]
    pub processes: Vec<Process>,
    #[prost(message, repeated, tag = "8")]
    pub devices: Vec<Device>,
    #[prost(message, repeated, tag = "9")]
    pub steps: Vec<Step>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Process {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(sint64, tag = "2")]
    pub sort_index: i64,
    #[prost(message, repeated, tag = "3")]
    pub properties: Vec<Property>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Property {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub value: String,
    #[prost(bool, tag = "3")]
    pub is_number: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Device {
    #[prost(string, tag = "1")]
    pub kind: String,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(string, optional, tag = "3")]
    pub model: Option<String>,
    /// The last work and the first lost launch, or nothing.
    #[prost(sint64, repeated, tag = "4")]
    pub cutoff: Vec<Ps>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Step {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, optional, tag = "2")]
    pub kind: Option<String>,
    /// A start and an end.
    #[prost(sint64, repeated, tag = "3")]
    pub window: Vec<Ps>,
    /// The same, or nothing.
    #[prost(sint64, repeated, tag = "4")]
    pub host: Vec<Ps>,
    #[prost(sint64, optional, tag = "5")]
    pub device_duration: Option<Ps>,
    #[prost(bool, tag = "6")]
    pub is_whole: bool,
    #[prost(bool, tag = "7")]
    pub inferred: bool,
}

/// On the descriptor of each track that has events. Slices must nest, so one of our tracks can take several of
/// Perfetto's, which then have equal places.
#[derive(Clone, PartialEq, Message)]
pub struct Place {
    /// As in [`Rank::trace`].
    #[prost(uint32, tag = "1")]
    pub trace: u32,
    /// A position in [`Rank::processes`].
    #[prost(uint32, tag = "2")]
    pub process: u32,
    /// Its position among the tracks of the trace. A counter has none.
    #[prost(uint32, optional, tag = "3")]
    pub track: Option<u32>,
    #[prost(string, tag = "4")]
    pub name: String,
    /// A position in [`Rank::devices`].
    #[prost(uint32, optional, tag = "5")]
    pub device: Option<u32>,
    /// A position in [`LAYOUTS`].
    #[prost(uint32, tag = "6")]
    pub layout: u32,
    #[prost(sint64, tag = "7")]
    pub sort_index: i64,
    #[prost(uint32, optional, tag = "8")]
    pub pid: Option<u32>,
    #[prost(uint32, optional, tag = "9")]
    pub tid: Option<u32>,
}

/// On an interned name. Labels of one name are interned apart.
#[derive(Clone, PartialEq, Message)]
pub struct Label {
    #[prost(string, tag = "1")]
    pub kind: String,
    /// As recorded, if the interned name is another, such as a demangled one.
    #[prost(string, optional, tag = "2")]
    pub name: Option<String>,
    #[prost(string, optional, tag = "3")]
    pub category: Option<String>,
    #[prost(string, optional, tag = "4")]
    pub op: Option<String>,
    #[prost(string, optional, tag = "5")]
    pub title: Option<String>,
    #[prost(string, optional, tag = "6")]
    pub stack: Option<String>,
    #[prost(string, optional, tag = "7")]
    pub group: Option<String>,
    #[prost(message, optional, boxed, tag = "8")]
    pub hlo: Option<Box<HloOp>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct HloOp {
    #[prost(uint64, optional, tag = "1")]
    pub program_id: Option<u64>,
    #[prost(string, optional, tag = "2")]
    pub module: Option<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, optional, tag = "4")]
    pub category: Option<String>,
    #[prost(string, optional, tag = "5")]
    pub source: Option<String>,
    #[prost(uint64, optional, tag = "6")]
    pub flops: Option<u64>,
    #[prost(uint64, optional, tag = "7")]
    pub bytes: Option<u64>,
}

/// On an event, where any of it is not the default. An end has only `extra_ps`.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Span {
    /// What the packet's nanoseconds leave of the time.
    #[prost(uint32, tag = "1")]
    pub extra_ps: u32,
    /// A position in [`MARKS`].
    #[prost(uint32, tag = "2")]
    pub mark: u32,
    /// The step that caused it: 1 more than its position in [`Rank::steps`].
    #[prost(uint32, tag = "3")]
    pub step: u32,
    /// What joins a launch, on the host, to its work, on a device.
    #[prost(uint64, optional, tag = "4")]
    pub launch: Option<u64>,
    /// How many of the event's flow ids, from the first and with the terminating ones last, only draw that launch.
    #[prost(uint32, tag = "5")]
    pub launch_flows: u32,
}

pub const LAYOUTS: [Layout; 3] = [Layout::Nested, Layout::Stream, Layout::Async];
pub const MARKS: [Mark; 6] =
    [Mark::Sound, Mark::Aggregate, Mark::NoStart, Mark::NoTimes, Mark::LeftOpen, Mark::Runaway];

impl Rank {
    /// `origin_ns` and `extra_ps` together are where the trace's time 0 lies on the clock of the packets.
    pub fn of(position: u32, trace: &Trace, rank: Option<u32>, file: &FileInfo, origin_ns: i64, extra_ps: Ps) -> Self {
        let times = |it: Interval| vec![it.start + extra_ps, it.end + extra_ps];
        let property = |(name, value): &(String, Datum<'_>)| {
            let is_number = matches!(value, Datum::Integer(_) | Datum::Real(_));
            Some(Property { name: name.clone(), value: value.text()?.into_owned(), is_number })
        };
        let process = |it: &model::Process| Process {
            name: it.name.clone(),
            sort_index: it.sort_index,
            properties: it.properties.iter().filter_map(property).collect(),
        };
        let device = |it: &model::Device| Device {
            kind: it.kind.name().to_owned(),
            name: it.name.clone(),
            model: it.model.clone(),
            cutoff: it
                .cutoff
                .iter()
                .flat_map(|it| [it.last_work + extra_ps, it.first_lost_launch + extra_ps])
                .collect(),
        };
        let step = |it: &model::Step| Step {
            name: it.name.clone(),
            kind: it.kind.clone(),
            window: times(it.window),
            host: it.host.map(times).unwrap_or_default(),
            device_duration: it.device_duration,
            is_whole: it.is_whole,
            inferred: it.inferred,
        };
        Self {
            trace: position,
            rank,
            world_size: file.world_size,
            host: file.host.clone(),
            framework: file.framework.map(|framework| framework.name().to_owned()),
            origin_ns,
            processes: trace.processes.iter().map(process).collect(),
            devices: trace.devices.iter().map(device).collect(),
            steps: trace.steps.iter().map(step).collect(),
        }
    }
}

impl Place {
    pub fn of_track(trace: u32, position: u32, track: &model::Track) -> Self {
        Self {
            trace,
            process: track.process as u32,
            track: Some(position),
            name: track.name.clone(),
            device: track.device.map(|device| device as u32),
            layout: LAYOUTS.iter().position(|&layout| layout == track.layout).unwrap_or(0) as u32,
            sort_index: track.sort_index,
            pid: track.thread.and_then(|thread| thread.pid),
            tid: track.thread.map(|thread| thread.tid),
        }
    }

    pub fn of_counter(trace: u32, counter: &model::Counter) -> Self {
        Self { trace, process: counter.process as u32, name: counter.name.clone(), ..Self::default() }
    }
}

impl Label {
    /// `shown` is the name that is interned.
    pub fn of(label: &model::Label, catalog: &Catalog, shown: &str) -> Self {
        let text = |id| catalog.optional(id).map(str::to_owned);
        let hlo = label.hlo.map(|op| catalog[op]).map(|op| HloOp {
            program_id: op.program_id,
            module: text(op.module),
            name: catalog[op.name].to_owned(),
            category: text(op.category),
            source: text(op.source),
            flops: op.flops,
            bytes: op.bytes,
        });
        Self {
            kind: label.kind.name().to_owned(),
            name: text(Some(label.name)).filter(|name| name != shown),
            category: text(label.category),
            op: text(label.op),
            title: text(label.title),
            stack: text(label.stack),
            group: text(label.group),
            hlo: hlo.map(Box::new),
        }
    }
}
