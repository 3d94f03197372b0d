//! How near the work comes to what the hardware can do.

use crate::Table;

pub static TABLES: &[&Table] = &[];
