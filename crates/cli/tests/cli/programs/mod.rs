//! XLA programs, built from the format's rules. Those that JAX compiles for a CPU are in `tests/peers`.

pub mod build;
mod command_buffers;
mod costs;
mod graph;
mod malformed;
pub mod memory;
mod partial;
