//! The fields of Perfetto's messages that are read or written. A trace is a series of [`TracePacket`]s, each as field
//! [`PACKET`]. Enumerations are plain numbers, and the members of a `oneof` are optional fields.
#![allow(missing_docs)]

use prost::Message;

use super::own;

pub const PACKET: u32 = 1;

/// Bits of [`TracePacket::sequence_flags`].
pub const STATE_CLEARED: u32 = 1;
pub const NEEDS_STATE: u32 = 2;

/// Values of [`TrackEvent::phase`].
pub const BEGIN: i32 = 1;
pub const END: i32 = 2;
pub const INSTANT: i32 = 3;
pub const COUNTER: i32 = 4;
pub const STATE: i32 = 5;

/// Clocks. Without a word on it, times are of `BOOT_TIME`.
pub const REAL_TIME: u32 = 1;
pub const BOOT_TIME: u32 = 6;

/// The value of [`TrackDescriptor::child_ordering`] by which `sibling_order_rank` counts.
pub const EXPLICIT_ORDER: i32 = 3;

#[derive(Clone, PartialEq, Message)]
pub struct TracePacket {
    #[prost(message, optional, tag = "6")]
    pub clock_snapshot: Option<ClockSnapshot>,
    #[prost(uint64, optional, tag = "8")]
    pub timestamp: Option<u64>,
    #[prost(uint32, optional, tag = "10")]
    pub sequence_id: Option<u32>,
    #[prost(message, optional, tag = "11")]
    pub track_event: Option<TrackEvent>,
    #[prost(message, optional, tag = "12")]
    pub interned_data: Option<InternedData>,
    #[prost(uint32, optional, tag = "13")]
    pub sequence_flags: Option<u32>,
    #[prost(uint32, optional, tag = "58")]
    pub clock_id: Option<u32>,
    #[prost(message, optional, tag = "59")]
    pub defaults: Option<PacketDefaults>,
    #[prost(message, optional, tag = "60")]
    pub track_descriptor: Option<TrackDescriptor>,
    #[prost(message, optional, tag = "9900")]
    pub rank: Option<own::Rank>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TrackEvent {
    #[prost(uint64, repeated, packed = "false", tag = "3")]
    pub category_iids: Vec<u64>,
    #[prost(message, repeated, tag = "4")]
    pub annotations: Vec<Annotation>,
    #[prost(int32, optional, tag = "9")]
    pub phase: Option<i32>,
    #[prost(uint64, optional, tag = "10")]
    pub name_iid: Option<u64>,
    #[prost(uint64, optional, tag = "11")]
    pub track_uuid: Option<u64>,
    #[prost(string, repeated, tag = "22")]
    pub categories: Vec<String>,
    #[prost(string, optional, tag = "23")]
    pub name: Option<String>,
    #[prost(int64, optional, tag = "30")]
    pub counter_value: Option<i64>,
    #[prost(double, optional, tag = "44")]
    pub double_counter_value: Option<f64>,
    #[prost(fixed64, repeated, packed = "false", tag = "47")]
    pub flow_ids: Vec<u64>,
    #[prost(fixed64, repeated, packed = "false", tag = "48")]
    pub terminating_flow_ids: Vec<u64>,
    #[prost(message, optional, tag = "9900")]
    pub span: Option<own::Span>,
}

/// An argument of an event.
#[derive(Clone, PartialEq, Message)]
pub struct Annotation {
    #[prost(uint64, optional, tag = "1")]
    pub name_iid: Option<u64>,
    #[prost(bool, optional, tag = "2")]
    pub boolean: Option<bool>,
    #[prost(uint64, optional, tag = "3")]
    pub unsigned: Option<u64>,
    #[prost(int64, optional, tag = "4")]
    pub integer: Option<i64>,
    #[prost(double, optional, tag = "5")]
    pub real: Option<f64>,
    #[prost(string, optional, tag = "6")]
    pub text: Option<String>,
    #[prost(string, optional, tag = "9")]
    pub json: Option<String>,
    #[prost(string, optional, tag = "10")]
    pub name: Option<String>,
    #[prost(message, repeated, tag = "11")]
    pub members: Vec<Annotation>,
    #[prost(message, repeated, tag = "12")]
    pub items: Vec<Annotation>,
    #[prost(uint64, optional, tag = "17")]
    pub text_iid: Option<u64>,
}

/// Texts that the later packets of a sequence refer to by number.
#[derive(Clone, PartialEq, Message)]
pub struct InternedData {
    #[prost(message, repeated, tag = "1")]
    pub categories: Vec<Interned>,
    #[prost(message, repeated, tag = "2")]
    pub names: Vec<Interned>,
    #[prost(message, repeated, tag = "3")]
    pub annotation_names: Vec<Interned>,
    #[prost(message, repeated, tag = "29")]
    pub annotation_texts: Vec<Interned>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Interned {
    /// Never 0.
    #[prost(uint64, tag = "1")]
    pub iid: u64,
    #[prost(bytes = "vec", tag = "2")]
    pub text: Vec<u8>,
    /// Only among [`InternedData::names`].
    #[prost(message, optional, tag = "9900")]
    pub label: Option<own::Label>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TrackDescriptor {
    #[prost(uint64, tag = "1")]
    pub uuid: u64,
    #[prost(string, optional, tag = "2")]
    pub name: Option<String>,
    #[prost(message, optional, tag = "3")]
    pub process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = "4")]
    pub thread: Option<ThreadDescriptor>,
    #[prost(uint64, optional, tag = "5")]
    pub parent_uuid: Option<u64>,
    #[prost(message, optional, tag = "8")]
    pub counter: Option<CounterDescriptor>,
    #[prost(string, optional, tag = "10")]
    pub static_name: Option<String>,
    #[prost(int32, optional, tag = "11")]
    pub child_ordering: Option<i32>,
    #[prost(int32, optional, tag = "12")]
    pub sibling_order_rank: Option<i32>,
    #[prost(string, optional, tag = "13")]
    pub atrace_name: Option<String>,
    /// 1 shows siblings of one name as one track, 2 keeps them apart, and 3 goes by `sibling_merge_key`.
    #[prost(int32, optional, tag = "15")]
    pub sibling_merge_behavior: Option<i32>,
    #[prost(uint64, optional, tag = "17")]
    pub sibling_merge_key: Option<u64>,
    #[prost(message, optional, tag = "9900")]
    pub place: Option<own::Place>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ProcessDescriptor {
    #[prost(int32, optional, tag = "1")]
    pub pid: Option<i32>,
    #[prost(string, repeated, tag = "2")]
    pub command_line: Vec<String>,
    #[prost(int32, optional, tag = "3")]
    pub sort_index: Option<i32>,
    #[prost(string, optional, tag = "6")]
    pub name: Option<String>,
    #[prost(string, repeated, tag = "8")]
    pub labels: Vec<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ThreadDescriptor {
    #[prost(int32, optional, tag = "1")]
    pub pid: Option<i32>,
    #[prost(int64, optional, tag = "2")]
    pub tid: Option<i64>,
    #[prost(int32, optional, tag = "3")]
    pub sort_index: Option<i32>,
    #[prost(string, optional, tag = "5")]
    pub name: Option<String>,
    /// What the first of its events' time deltas counts from.
    #[prost(int64, optional, tag = "6")]
    pub reference_time_us: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct CounterDescriptor {
    /// 1 is a thread's CPU time, and 2 its instructions.
    #[prost(int32, optional, tag = "1")]
    pub builtin: Option<i32>,
    /// 1 is nanoseconds, 2 a count and 3 bytes.
    #[prost(int32, optional, tag = "3")]
    pub unit: Option<i32>,
    #[prost(int64, optional, tag = "4")]
    pub multiplier: Option<i64>,
    #[prost(bool, optional, tag = "5")]
    pub is_incremental: Option<bool>,
    #[prost(string, optional, tag = "6")]
    pub unit_name: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PacketDefaults {
    #[prost(message, optional, tag = "11")]
    pub event: Option<EventDefaults>,
    #[prost(uint32, optional, tag = "58")]
    pub clock_id: Option<u32>,
}

#[derive(Clone, PartialEq, Message)]
pub struct EventDefaults {
    #[prost(uint64, optional, tag = "11")]
    pub track_uuid: Option<u64>,
    #[prost(uint64, repeated, packed = "false", tag = "31")]
    pub counter_uuids: Vec<u64>,
    #[prost(uint64, repeated, packed = "false", tag = "45")]
    pub double_counter_uuids: Vec<u64>,
}

/// What several clocks read at one moment.
#[derive(Clone, PartialEq, Message)]
pub struct ClockSnapshot {
    #[prost(message, repeated, tag = "1")]
    pub clocks: Vec<Clock>,
    #[prost(uint32, optional, tag = "2")]
    pub primary: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Clock {
    #[prost(uint32, tag = "1")]
    pub id: u32,
    #[prost(uint64, optional, tag = "2")]
    pub timestamp: Option<u64>,
    #[prost(bool, optional, tag = "3")]
    pub is_incremental: Option<bool>,
    #[prost(uint64, optional, tag = "4")]
    pub unit_ns: Option<u64>,
}
