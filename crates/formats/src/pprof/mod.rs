//! Reads pprof profiles.

pub mod proto;
