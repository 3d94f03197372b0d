//! Power, energy and hardware counters.

use crate::Table;

pub static TABLES: &[&Table] = &[];
