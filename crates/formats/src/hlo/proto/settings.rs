//! The attributes of instructions that are messages of their own.

use std::collections::BTreeMap;

use prost::Message;

use super::Numbers;

/// A slice's start, limit and stride; padding before, after and between; or a source and its target.
#[derive(Message)]
pub struct Triple {
    #[prost(int64, tag = "1")]
    pub first: i64,
    #[prost(int64, tag = "2")]
    pub second: i64,
    #[prost(int64, tag = "3")]
    pub third: i64,
}

#[derive(Message)]
pub struct Padding {
    #[prost(message, repeated, tag = "1")]
    pub axes: Vec<Triple>,
}

#[derive(Message)]
pub struct Window {
    #[prost(message, repeated, tag = "1")]
    pub axes: Vec<WindowAxis>,
}

#[derive(Message)]
pub struct WindowAxis {
    #[prost(uint64, tag = "1")]
    pub size: u64,
    #[prost(uint64, tag = "2")]
    pub stride: u64,
    #[prost(int64, tag = "3")]
    pub low: i64,
    #[prost(int64, tag = "4")]
    pub high: i64,
    #[prost(uint64, tag = "5")]
    pub dilation: u64,
    #[prost(uint64, tag = "6")]
    pub input_dilation: u64,
    #[prost(bool, tag = "7")]
    pub is_reversed: bool,
}

#[derive(Message)]
pub struct ConvolutionAxes {
    #[prost(int64, tag = "3")]
    pub kernel_input: i64,
    #[prost(int64, tag = "4")]
    pub kernel_output: i64,
    #[prost(int64, repeated, tag = "6")]
    pub kernel_spatial: Vec<i64>,
    #[prost(int64, tag = "7")]
    pub input_batch: i64,
    #[prost(int64, tag = "8")]
    pub input_feature: i64,
    #[prost(int64, tag = "9")]
    pub output_batch: i64,
    #[prost(int64, tag = "10")]
    pub output_feature: i64,
    #[prost(int64, repeated, tag = "11")]
    pub input_spatial: Vec<i64>,
    #[prost(int64, repeated, tag = "12")]
    pub output_spatial: Vec<i64>,
}

#[derive(Message)]
pub struct DotAxes {
    #[prost(int64, repeated, tag = "1")]
    pub lhs_contracting: Vec<i64>,
    #[prost(int64, repeated, tag = "2")]
    pub rhs_contracting: Vec<i64>,
    #[prost(int64, repeated, tag = "3")]
    pub lhs_batch: Vec<i64>,
    #[prost(int64, repeated, tag = "4")]
    pub rhs_batch: Vec<i64>,
}

#[derive(Message)]
pub struct RaggedAxes {
    #[prost(message, optional, tag = "1")]
    pub dot: Option<DotAxes>,
    #[prost(int64, repeated, tag = "2")]
    pub lhs_ragged: Vec<i64>,
    #[prost(int64, repeated, tag = "3")]
    pub rhs_group: Vec<i64>,
}

/// The dimensions of a gather or a scatter.
#[derive(Message)]
pub struct Indexing {
    #[prost(int64, repeated, tag = "1")]
    pub window: Vec<i64>,
    #[prost(int64, repeated, tag = "2")]
    pub collapsed: Vec<i64>,
    #[prost(int64, repeated, tag = "3")]
    pub index_map: Vec<i64>,
    #[prost(int64, tag = "4")]
    pub index_vector: i64,
    #[prost(int64, repeated, tag = "5")]
    pub operand_batch: Vec<i64>,
    #[prost(int64, repeated, tag = "6")]
    pub index_batch: Vec<i64>,
}

#[derive(Message)]
pub struct Precision {
    #[prost(uint64, repeated, tag = "1")]
    pub operands: Vec<u64>,
    #[prost(uint64, tag = "2")]
    pub algorithm: u64,
}

#[derive(Message)]
pub struct Solve {
    #[prost(bool, tag = "1")]
    pub left_side: bool,
    #[prost(bool, tag = "2")]
    pub lower: bool,
    #[prost(bool, tag = "3")]
    pub unit_diagonal: bool,
    #[prost(uint64, tag = "4")]
    pub transpose: u64,
}

#[derive(Message)]
pub struct Cholesky {
    #[prost(bool, tag = "1")]
    pub lower: bool,
}

#[derive(Message)]
pub struct Frontend {
    #[prost(btree_map = "string, string", tag = "1")]
    pub entries: BTreeMap<String, String>,
}

#[derive(Message)]
pub struct Alias {
    #[prost(int64, repeated, tag = "1")]
    pub output_path: Vec<i64>,
    #[prost(int64, tag = "2")]
    pub operand: i64,
    #[prost(int64, repeated, tag = "3")]
    pub operand_path: Vec<i64>,
}

#[derive(Message)]
pub struct Sharding {
    #[prost(uint64, tag = "1")]
    pub kind: u64,
    #[prost(int64, repeated, tag = "3")]
    pub tiles: Vec<i64>,
    #[prost(int64, repeated, tag = "4")]
    pub devices: Vec<i64>,
    #[prost(message, repeated, tag = "5")]
    pub parts: Vec<Sharding>,
    #[prost(bool, tag = "6")]
    pub replicates_last: bool,
    #[prost(uint64, repeated, tag = "8")]
    pub last_kinds: Vec<u64>,
    #[prost(int64, repeated, tag = "9")]
    pub iota_shape: Vec<i64>,
    #[prost(int64, repeated, tag = "10")]
    pub iota_order: Vec<i64>,
}

#[derive(Message)]
pub struct DeviceList {
    #[prost(message, repeated, tag = "1")]
    pub groups: Vec<Numbers>,
    #[prost(message, optional, tag = "2")]
    pub iota: Option<IotaGroups>,
}

#[derive(Message)]
pub struct IotaGroups {
    #[prost(int64, tag = "1")]
    pub groups: i64,
    #[prost(int64, tag = "2")]
    pub size: i64,
    #[prost(int64, repeated, tag = "3")]
    pub shape: Vec<i64>,
    #[prost(int64, repeated, tag = "4")]
    pub order: Vec<i64>,
}

#[derive(Message)]
pub struct MeshGroups {
    #[prost(message, optional, tag = "1")]
    pub mesh: Option<Mesh>,
    #[prost(message, repeated, tag = "2")]
    pub axes: Vec<MeshAxisUse>,
}

#[derive(Message)]
pub struct Mesh {
    #[prost(message, repeated, tag = "1")]
    pub axes: Vec<MeshAxis>,
}

#[derive(Message)]
pub struct MeshAxis {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int64, tag = "2")]
    pub size: i64,
}

#[derive(Message)]
pub struct MeshAxisUse {
    #[prost(uint64, tag = "1")]
    pub axis: u64,
    #[prost(message, optional, tag = "2")]
    pub part: Option<Triple>,
}
