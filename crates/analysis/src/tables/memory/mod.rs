//! What allocators hold over time.

use crate::Table;

pub static TABLES: &[&Table] = &[];
