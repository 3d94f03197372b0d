//! XLA programs, built from the format's rules. Those that JAX compiles for a CPU are in `tests/peers`.

mod build;
mod command_buffers;
mod costs;
mod graph;
mod malformed;
mod memory;
mod partial;
