//! What allocators hold over time.

mod kineto;
mod snapshot;
mod xla;
