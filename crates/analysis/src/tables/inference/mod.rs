//! Requests to a server, and their batches.

use crate::Table;

pub static TABLES: &[&Table] = &[];
