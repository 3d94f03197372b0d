//! The messages of `tensorflow.ProfilerService`, with the fields that we use.

use std::collections::BTreeMap;

use prost::bytes::Bytes;
use prost::{Message, Oneof};

#[derive(Clone, PartialEq, Message)]
pub struct ProfileRequest {
    /// Read only by old TPU servers.
    #[prost(uint64, tag = "1")]
    pub duration_ms: u64,
    #[prost(message, optional, tag = "4")]
    pub options: Option<ProfileOptions>,
    /// With the next two, where a server that does not know `emit_xspace` writes its file.
    #[prost(string, tag = "5")]
    pub repository_root: String,
    #[prost(string, tag = "6")]
    pub session_id: String,
    #[prost(string, tag = "7")]
    pub host_name: String,
    #[prost(bool, tag = "9")]
    pub emit_xspace: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct ProfileOptions {
    #[prost(bool, tag = "1")]
    pub include_dataset_ops: bool,
    #[prost(uint32, tag = "2")]
    pub host_tracer_level: u32,
    #[prost(uint32, tag = "3")]
    pub device_tracer_level: u32,
    #[prost(uint32, tag = "4")]
    pub python_tracer_level: u32,
    /// With 0, a server silently takes its defaults for the levels and the start.
    #[prost(uint32, tag = "5")]
    pub version: u32,
    #[prost(bool, tag = "7")]
    pub enable_hlo_proto: bool,
    #[prost(uint64, tag = "8")]
    pub start_timestamp_ns: u64,
    #[prost(uint64, tag = "9")]
    pub duration_ms: u64,
    #[prost(string, tag = "10")]
    pub repository_path: String,
    #[prost(btree_map = "string, message", tag = "12")]
    pub advanced_configuration: BTreeMap<String, AdvancedValue>,
    #[prost(bool, tag = "13")]
    pub raise_error_on_start_failure: bool,
    #[prost(string, tag = "14")]
    pub session_id: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct AdvancedValue {
    #[prost(oneof = "Value", tags = "1, 2, 3")]
    pub value: Option<Value>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum Value {
    #[prost(string, tag = "1")]
    Text(String),
    #[prost(bool, tag = "2")]
    Flag(bool),
    #[prost(int64, tag = "3")]
    Number(i64),
}

#[derive(Clone, PartialEq, Message)]
pub struct ProfileResponse {
    #[prost(bool, tag = "7")]
    pub empty_trace: bool,
    /// Byte for byte an `.xplane.pb` file, so it is never decoded here.
    #[prost(bytes = "bytes", optional, tag = "8")]
    pub xspace: Option<Bytes>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TerminateRequest {
    #[prost(string, tag = "1")]
    pub session_id: String,
}
