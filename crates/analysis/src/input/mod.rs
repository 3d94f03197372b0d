//! Input pipelines: where a job waits for them, what that costs its devices, and which stage is slow.

pub mod blocking;
pub mod bottleneck;
pub mod pipeline;
pub mod probe;
pub mod stalls;
pub mod transfers;
pub mod waits;
