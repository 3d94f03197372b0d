//! One thing on a stream's timeline, and its arguments.

use std::borrow::Cow;

use steplens_activity::{Api, Kernel, MarkerData, Memcpy, Memset, Overhead, Payload, callback_name};
use steplens_model::{Mark, Ps};

use super::naming::{Lane, Place, Subject, text};
use super::part::duration;

/// An NVTX range or mark, with all that the stream tells of it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Annotation<'a> {
    pub name: &'a str,
    /// Empty for the default one.
    pub domain: &'a str,
    pub place: Place,
    pub start: u64,
    pub end: u64,
    pub extent: Extent,
    pub data: Option<MarkerData>,
    pub category_name: Option<&'a str>,
}

/// How an [`Annotation`] lies in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// It is a point.
    Mark,
    /// Within the ranges that it began in.
    Nested,
    /// It outlasts one of those, or another thread ended it.
    Crossing,
    /// It has no end, and is given that of the stream.
    Unfinished,
}

/// A record, or for a range all of its records.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Item<'a> {
    Call(Api),
    Kernel(Kernel<'a>),
    Copy(Memcpy),
    Fill(Memset),
    Overhead(Overhead),
    Annotation(Annotation<'a>),
}

/// The value of an argument.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Argument<'a> {
    Integer(i128),
    Real(f64),
    Text(Cow<'a, str>),
    Dimensions([i64; 3]),
}

impl Argument<'_> {
    /// As any format's argument. `json` holds the text of a list.
    #[inline]
    pub fn general<'a>(&'a self, json: &'a mut Vec<u8>) -> steplens_model::Argument<'a> {
        use steplens_model::Argument::{Integer, Json, Real, Text};
        match self {
            &Self::Integer(integer) => Integer(integer),
            &Self::Real(real) => Real(real),
            Self::Text(text) => Text(text),
            Self::Dimensions(dimensions) => {
                json.clear();
                // Writing to memory cannot fail.
                let _ = serde_json::to_writer(&mut *json, dimensions);
                Json(json)
            }
        }
    }
}

impl<'a> Item<'a> {
    /// What it is.
    pub fn subject(&self) -> Subject<Cow<'a, str>> {
        match self {
            Self::Call(it) => Subject::Call(it.kind, it.cbid),
            Self::Kernel(it) => Subject::Kernel(text(it.name)),
            Self::Copy(it) => Subject::Copy(it.copy_kind, it.src_kind, it.dst_kind),
            Self::Fill(it) => Subject::Fill(it.memory_kind),
            Self::Overhead(it) => Subject::Overhead(it.overhead_kind),
            Self::Annotation(it) if it.extent == Extent::Mark => Subject::Mark(it.name.into()),
            Self::Annotation(it) => Subject::Range(it.name.into()),
        }
    }

    /// Its track.
    pub fn lane(&self) -> (Place, Lane) {
        match *self {
            Self::Call(it) => (Place::Thread { pid: it.process_id, tid: it.thread_id }, Lane::Main),
            Self::Kernel(Kernel { device_id: device, stream_id: stream, .. })
            | Self::Copy(Memcpy { device_id: device, stream_id: stream, .. })
            | Self::Fill(Memset { device_id: device, stream_id: stream, .. }) => {
                (Place::Stream { device, stream }, Lane::Main)
            }
            Self::Overhead(it) => (Place::of(it.object_id), Lane::Overhead),
            Self::Annotation(it) => {
                (it.place, Lane::of_marker(it.place, matches!(it.extent, Extent::Mark | Extent::Nested)))
            }
        }
    }

    /// Its start and end in nanoseconds, as recorded.
    pub fn times(&self) -> (u64, u64) {
        match *self {
            Self::Call(Api { start, end, .. })
            | Self::Kernel(Kernel { start, end, .. })
            | Self::Copy(Memcpy { start, end, .. })
            | Self::Fill(Memset { start, end, .. })
            | Self::Overhead(Overhead { start, end, .. })
            | Self::Annotation(Annotation { start, end, .. }) => (start, end),
        }
    }

    /// How long it lasted, and whether its times can be trusted.
    pub fn length(&self) -> (Ps, Mark) {
        let (start, end) = self.times();
        match (self, duration(start, end)) {
            (Self::Annotation(it), (length, _)) if it.extent == Extent::Unfinished => (length, Mark::LeftOpen),
            (_, length) => length,
        }
    }

    /// What a call has in common with the work that it caused.
    pub fn correlation(&self) -> Option<u32> {
        let id = match self {
            Self::Call(it) => it.correlation_id,
            Self::Kernel(it) => it.correlation_id,
            Self::Copy(it) => it.launched_by(),
            Self::Fill(it) => it.correlation_id,
            Self::Overhead(_) | Self::Annotation(_) => 0,
        };
        (id != 0).then_some(id)
    }

    /// Lists its arguments, under Kineto's names where that has the same.
    pub fn arguments(&self, visit: &mut dyn FnMut(&'static str, Argument<'a>)) {
        let mut list = List(visit);
        if let (Place::Stream { device, stream }, _) = self.lane() {
            list.number("device", device).number("stream", stream);
        }
        list.unless_zero("correlation", self.correlation().unwrap_or(0));
        match self {
            Self::Call(it) => list.word("function", callback_name(it.kind, it.cbid)).number("result", it.return_value),
            Self::Kernel(it) => list.kernel(it).in_graph(it.context_id, it.graph_id, it.graph_node_id),
            Self::Copy(it) => {
                if it.src_device_id != it.dst_device_id {
                    list.number("fromDevice", it.src_device_id).number("toDevice", it.dst_device_id);
                }
                list.number("bytes", it.bytes).number("async", it.flags.is_async());
                list.in_graph(it.context_id, it.graph_id, it.graph_node_id)
            }
            Self::Fill(it) => {
                list.number("bytes", it.bytes).number("value", it.value).number("async", it.flags.is_async());
                list.in_graph(it.context_id, it.graph_id, it.graph_node_id)
            }
            Self::Overhead(_) => &mut list,
            Self::Annotation(it) => list.annotation(it),
        };
    }
}

struct List<'a, 'v>(&'v mut dyn FnMut(&'static str, Argument<'a>));

impl<'a> List<'a, '_> {
    fn add(&mut self, name: &'static str, value: Option<Argument<'a>>) -> &mut Self {
        value.into_iter().for_each(|value| (self.0)(name, value));
        self
    }

    fn number(&mut self, name: &'static str, value: impl Into<i128>) -> &mut Self {
        self.add(name, Some(Argument::Integer(value.into())))
    }

    fn unless_zero(&mut self, name: &'static str, value: impl Into<i128>) -> &mut Self {
        self.add(name, Some(value.into()).filter(|&value| value != 0).map(Argument::Integer))
    }

    fn word(&mut self, name: &'static str, value: Option<&'a str>) -> &mut Self {
        self.add(name, value.filter(|text| !text.is_empty()).map(|text| Argument::Text(text.into())))
    }

    fn dimensions(&mut self, name: &'static str, value: [impl Into<i64>; 3]) -> &mut Self {
        self.add(name, Some(value.map(Into::into)).filter(|&value| value != [0; 3]).map(Argument::Dimensions))
    }

    fn in_graph(&mut self, context: u32, graph: u32, node: u64) -> &mut Self {
        self.unless_zero("context", context).unless_zero("graph id", graph).unless_zero("graph node id", node)
    }

    fn kernel(&mut self, it: &Kernel<'_>) -> &mut Self {
        self.dimensions("grid", [it.grid_x, it.grid_y, it.grid_z])
            .dimensions("block", [it.block_x, it.block_y, it.block_z])
            .dimensions("cluster", [it.cluster_x, it.cluster_y, it.cluster_z])
            .unless_zero("registers per thread", it.registers_per_thread)
            .number("shared memory", i64::from(it.static_shared_memory) + i64::from(it.dynamic_shared_memory))
            .unless_zero("dynamic shared memory", it.dynamic_shared_memory)
            .unless_zero("local memory per thread", it.local_memory_per_thread)
            .word("launch type", it.launch_type.name().filter(|_| it.launch_type != Default::default()))
            .unless_zero("queued", it.queued)
            .unless_zero("submitted", it.submitted)
    }

    fn annotation(&mut self, it: &Annotation<'a>) -> &mut Self {
        self.word("domain", Some(it.domain));
        let Some(data) = it.data else { return self };
        let payload = |payload| match payload {
            Payload::Unsigned(number) => Argument::Integer(number.into()),
            Payload::Signed(number) => Argument::Integer(number.into()),
            Payload::Float(number) if number.is_finite() => Argument::Real(number),
            Payload::Float(number) => Argument::Text(number.to_string().into()),
        };
        self.unless_zero("category", data.category)
            .word("category name", it.category_name)
            .add("color", data.argb().map(|argb| Argument::Text(format!("#{:06x}", argb & 0xff_ffff).into())))
            .add("payload", data.number().map(payload))
    }
}
