//! Compiled XLA programs: their memory, graph and text.
