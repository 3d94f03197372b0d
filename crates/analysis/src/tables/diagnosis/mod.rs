//! Why time is lost, and in which lines.

use crate::Table;

pub static TABLES: &[&Table] = &[];
