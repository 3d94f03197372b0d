//! The fields of XLA's messages that are read. Enumerations are plain numbers, so that new values do no harm.

mod instruction;
mod settings;

use prost::Message;
use prost::bytes::Bytes;

pub use self::instruction::*;
pub use self::settings::*;

/// The assignment stays encoded, so that a fault in it spares the module.
#[derive(Message)]
pub struct Embedded {
    #[prost(message, optional, tag = "1")]
    pub module: Option<Module>,
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub assignment: Option<Bytes>,
}

#[derive(Message)]
pub struct Module {
    #[prost(string, tag = "2")]
    pub entry_name: String,
    #[prost(message, repeated, tag = "3")]
    pub computations: Vec<Computation>,
    #[prost(message, optional, tag = "4")]
    pub signature: Option<Signature>,
    #[prost(uint64, tag = "6")]
    pub entry_id: u64,
    #[prost(message, optional, tag = "7")]
    pub schedule: Option<Schedule>,
    #[prost(bytes = "bytes", repeated, tag = "22")]
    pub payloads: Vec<Bytes>,
}

/// A decoded instruction is large, so they are decoded one at a time.
#[derive(Message)]
pub struct Computation {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub instructions: Vec<Bytes>,
    #[prost(uint64, tag = "5")]
    pub id: u64,
    #[prost(uint64, tag = "6")]
    pub root_id: u64,
}

#[derive(Message)]
pub struct Signature {
    #[prost(message, repeated, tag = "1")]
    pub parameters: Vec<Shape>,
    #[prost(message, optional, tag = "2")]
    pub result: Option<Shape>,
}

#[derive(Message)]
pub struct Schedule {
    #[prost(message, repeated, tag = "1")]
    pub entries: Vec<ScheduleEntry>,
}

#[derive(Message)]
pub struct ScheduleEntry {
    #[prost(uint64, tag = "1")]
    pub computation_id: u64,
    #[prost(message, optional, tag = "2")]
    pub sequence: Option<Numbers>,
}

/// Any message that is one list of numbers.
#[derive(Message)]
pub struct Numbers {
    #[prost(int64, repeated, tag = "1")]
    pub values: Vec<i64>,
}

#[derive(Message)]
pub struct Shape {
    #[prost(uint64, tag = "2")]
    pub element: u64,
    #[prost(int64, repeated, tag = "3")]
    pub dimensions: Vec<i64>,
    #[prost(message, repeated, tag = "4")]
    pub parts: Vec<Shape>,
    #[prost(message, optional, tag = "5")]
    pub layout: Option<Layout>,
    #[prost(bool, repeated, tag = "6")]
    pub is_dynamic: Vec<bool>,
}

#[derive(Message)]
pub struct Layout {
    #[prost(int64, repeated, tag = "1")]
    pub minor_to_major: Vec<i64>,
    #[prost(message, repeated, tag = "6")]
    pub tiles: Vec<Numbers>,
    #[prost(uint64, tag = "7")]
    pub element_bits: u64,
    #[prost(uint64, tag = "8")]
    pub space: u64,
    #[prost(uint64, tag = "16")]
    pub tail_alignment: u64,
}
