//! Reads Perfetto's protobuf traces of track events.

pub mod own;
pub mod proto;
