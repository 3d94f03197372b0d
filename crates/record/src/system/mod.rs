//! What Linux tells of another process.

pub mod image;
pub mod procfs;
pub mod pulse;
pub mod remote;
pub mod scheduling;
