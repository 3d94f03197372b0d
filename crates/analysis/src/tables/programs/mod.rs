//! Compiled XLA programs: their memory, graph and text.

use crate::Table;

pub static TABLES: &[&Table] = &[];
