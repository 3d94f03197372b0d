//! Decodes XLA's modules.
