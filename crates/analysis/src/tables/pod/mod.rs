//! Many cores and hosts: their steps, and transfers between slices.

use crate::Table;

pub static TABLES: &[&Table] = &[];
