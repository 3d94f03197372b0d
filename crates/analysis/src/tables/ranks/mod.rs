//! Collectives across ranks, and the critical path of a step.

use crate::Table;

pub static TABLES: &[&Table] = &[];
