//! An instruction. One message serves all opcodes.

use prost::Message;
use prost::bytes::Bytes;

use super::*;
use crate::hlo::origin::Origin;

#[derive(Message)]
pub struct Instruction {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub opcode: String,
    #[prost(message, optional, tag = "3")]
    pub shape: Option<Shape>,
    #[prost(message, optional, tag = "7")]
    pub origin: Option<Origin>,
    #[prost(bytes = "bytes", tag = "8")]
    pub literal: Bytes,
    #[prost(uint64, tag = "9")]
    pub parameter: u64,
    #[prost(string, tag = "11")]
    pub fusion_kind: String,
    #[prost(int64, tag = "13")]
    pub tuple_index: i64,
    #[prost(int64, repeated, tag = "14")]
    pub dimensions: Vec<i64>,
    #[prost(message, optional, tag = "15")]
    pub window: Option<Window>,
    #[prost(message, optional, tag = "16")]
    pub convolution: Option<ConvolutionAxes>,
    #[prost(message, repeated, tag = "17")]
    pub slice: Vec<Triple>,
    #[prost(int64, tag = "18")]
    pub exponent_bits: i64,
    #[prost(int64, tag = "19")]
    pub mantissa_bits: i64,
    #[prost(int64, repeated, tag = "20")]
    pub dynamic_slice_sizes: Vec<i64>,
    #[prost(message, optional, tag = "21")]
    pub padding: Option<Padding>,
    #[prost(uint64, tag = "23")]
    pub distribution: u64,
    #[prost(float, tag = "24")]
    pub epsilon: f32,
    #[prost(int64, tag = "25")]
    pub feature_index: i64,
    #[prost(int64, tag = "26")]
    pub channel: i64,
    #[prost(string, tag = "28")]
    pub target: String,
    #[prost(message, optional, tag = "30")]
    pub dot: Option<DotAxes>,
    #[prost(uint64, tag = "31")]
    pub fft_type: u64,
    #[prost(int64, repeated, tag = "32")]
    pub fft_length: Vec<i64>,
    #[prost(message, optional, tag = "33")]
    pub gather: Option<Indexing>,
    #[prost(int64, repeated, tag = "34")]
    pub slice_sizes: Vec<i64>,
    #[prost(uint64, tag = "35")]
    pub id: u64,
    #[prost(uint64, repeated, tag = "36")]
    pub operand_ids: Vec<u64>,
    #[prost(uint64, repeated, tag = "37")]
    pub after_ids: Vec<u64>,
    #[prost(uint64, repeated, tag = "38")]
    pub called_ids: Vec<u64>,
    #[prost(message, optional, tag = "40")]
    pub sharding: Option<Sharding>,
    #[prost(bytes = "bytes", tag = "43")]
    pub config: Bytes,
    #[prost(bool, tag = "47")]
    pub is_host_transfer: bool,
    #[prost(message, optional, tag = "48")]
    pub scatter: Option<Indexing>,
    #[prost(message, repeated, tag = "49")]
    pub replica_groups: Vec<Numbers>,
    #[prost(int64, tag = "50")]
    pub feature_groups: i64,
    #[prost(message, optional, tag = "51")]
    pub precision: Option<Precision>,
    #[prost(message, repeated, tag = "52")]
    pub source_targets: Vec<Triple>,
    #[prost(bool, tag = "56")]
    pub constrains_layout: bool,
    #[prost(message, repeated, tag = "57")]
    pub operand_layouts: Vec<Shape>,
    #[prost(int64, tag = "58")]
    pub batch_groups: i64,
    #[prost(message, optional, tag = "59")]
    pub solve: Option<Solve>,
    #[prost(bool, tag = "60")]
    pub is_stable: bool,
    #[prost(message, optional, tag = "62")]
    pub cholesky: Option<Cholesky>,
    #[prost(string, tag = "63")]
    pub direction: String,
    #[prost(bool, tag = "65")]
    pub has_side_effect: bool,
    #[prost(int64, tag = "66")]
    pub delta: i64,
    #[prost(bool, tag = "67")]
    pub indices_are_sorted: bool,
    #[prost(message, optional, tag = "68")]
    pub frontend: Option<Frontend>,
    #[prost(bool, tag = "69")]
    pub unique_indices: bool,
    #[prost(uint64, tag = "70")]
    pub rng_algorithm: u64,
    #[prost(bool, tag = "71")]
    pub uses_global_ids: bool,
    #[prost(string, tag = "72")]
    pub comparison: String,
    #[prost(message, repeated, tag = "74")]
    pub aliases: Vec<Alias>,
    #[prost(uint64, tag = "77")]
    pub api_version: u64,
    #[prost(string, tag = "79")]
    pub thread: String,
    #[prost(int64, tag = "81")]
    pub k: i64,
    #[prost(bool, tag = "85")]
    pub largest: bool,
    #[prost(message, optional, tag = "87")]
    pub device_list: Option<DeviceList>,
    #[prost(bool, tag = "89")]
    pub is_composite: bool,
    #[prost(message, optional, tag = "90")]
    pub ragged: Option<RaggedAxes>,
    #[prost(message, optional, tag = "92")]
    pub iota_groups: Option<IotaGroups>,
    #[prost(message, optional, tag = "93")]
    pub mesh_groups: Option<MeshGroups>,
    #[prost(message, optional, tag = "99")]
    pub payload: Option<Payload>,
}

/// Bytes, or their position among the module's payloads.
#[derive(Message)]
pub struct Payload {
    #[prost(bytes = "bytes", tag = "1")]
    pub bytes: Bytes,
    #[prost(uint64, optional, tag = "2")]
    pub position: Option<u64>,
}
