//! What allocators hold over time.

mod kineto;
pub mod snapshot;
mod xla;
